"""What differs between two recipes once weights are shares, and every region has inherited its axes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from blockfactory.recipe.assets.kept import kept_assets
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.mixture import Cell
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.outputs import Camera
from blockfactory.runtime.fingerprint import digest

type Effect = Literal["mixture", "problems", "wordings", "physics", "pictures", "columns", "no episode"]
type Flat = dict[str, Any]  # by dotted key

_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(("episodes", "weight_by"), "mixture"),
    "seed": "problems",
    "split": "problems",
    **dict.fromkeys(("backend", "fps", "action_space", "action_noise", "disturbances"), "physics"),
    "controller": "physics",
    "robot": "physics",
    **dict.fromkeys(("renderer", "cameras", "renders_per_episode", "video"), "pictures"),
    **dict.fromkeys(("include", "gripper", "like"), "columns"),
    **dict.fromkeys(("holdout", "description", "notes", "citation", "publish", "origin"), "no episode"),
}
_ORDER = get_args(Effect.__value__)


@dataclass(frozen=True)
class RecipeChange:
    """One setting that differs between two recipes, and what it affects in the dataset."""

    key: str
    before: Any  # JSON values; None where that side has none
    after: Any
    effect: Effect
    is_share: bool = False  # the values are fractions, or fractions by region


def changes(before: Recipe, after: Recipe) -> list[RecipeChange]:
    """Every difference in meaning between two recipes, grouped by its effect."""
    cells = before.cells(), after.cells()
    found = [*_settings(before, after), *_entries(*cells), *_regions(*cells), *_axes(*cells)]
    found += _reframing(before, after)
    return sorted(found, key=lambda change: _ORDER.index(change.effect))


def _settings(before: Recipe, after: Recipe) -> Iterator[RecipeChange]:
    old, new = _top_level(before), _top_level(after)
    for key, effect in _EFFECTS.items():
        for change in _differences(key, old.get(key), new.get(key), effect):
            is_name = key == "cameras" and change.key.count(".") == 2 and change.key.endswith(".key")
            is_name |= change.key.startswith(("robot.units", "robot.calibration", "robot.wrist_zero"))
            yield replace(change, effect="columns") if is_name else change


def _reframing(before: Recipe, after: Recipe) -> Iterator[RecipeChange]:
    """The front camera frames all regions and holdouts, so it can move though `cameras` is the same."""
    front = before.cameras.get("front")
    if front and front == after.cameras.get("front") and front.mounted_on("front") == "world":
        old, new = (Viewpoint(recipe).cameras(recipe.cells()[0])["front"] for recipe in (before, after))
        yield from _differences("cameras.front", _rounded(old), _rounded(new), "pictures")


def _rounded(camera: Camera) -> Flat:
    return {key: np.round(getattr(camera, key), 3).tolist() for key in ("position", "look_at", "fov")}


def _top_level(recipe: Recipe) -> Flat:
    data = recipe.model_dump(mode="json")
    if recipe.like:  # its whole description would drown the rest
        data["like"] = f"a dataset of {recipe.like.robot_type} with the layout {digest(recipe.like.info)[:8]}"
    data["video"] = dict(recipe.video)  # with the default, which is not stored
    data["robot"] = {"name": None} | data["robot"]
    if kept_assets([recipe.robot.name]):
        data["robot"]["name"] = f"{recipe.embodiment.title} ({Path(recipe.robot.name).stem[:8]})"
    if not recipe.disturbances.chance:
        data["disturbances"] = None
    for holdout in data["holdout"].values():
        entries = {name: entry for name, entry in (holdout.get("skills") or {}).items() if entry["weight"]}
        weights = {name: Fraction(repr(entry.pop("weight"))) for name, entry in entries.items()}
        for name, entry in entries.items():
            entry["share"] = float(weights[name] / sum(weights.values()))
        if entries:
            holdout["skills"] = entries
    return data


def _differences(key: str, old: Any, new: Any, effect: Effect) -> Iterator[RecipeChange]:
    """A map that only one side has is one change, and not one for each of its keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _differences(f"{key}.{inner}", old.get(inner), new.get(inner), effect)
    elif old != new:
        yield RecipeChange(key, old, new, effect)


def _by_entry(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    entries = defaultdict(list)
    for cell in cells:
        entries[cell.entry].append(cell)
    return dict(entries)


def _share(cells: Sequence[Cell]) -> Fraction:
    return sum((cell.share for cell in cells), Fraction())


def _task(cells: Sequence[Cell]) -> Flat:
    return _kind(cells[0]) | cells[0].skill.model_dump(mode="json")


def _kind(cell: Cell) -> Flat:
    return {"skill": cell.skill.name} | ({"corrections": cell.corrections} if cell.corrections else {})


def _entries(before: Sequence[Cell], after: Sequence[Cell]) -> Iterator[RecipeChange]:
    old, new = _by_entry(before), _by_entry(after)
    for name in sorted(old | new):
        was, now = old.get(name, ()), new.get(name, ())
        if _share(was) != _share(now):
            shares = [float(_share(cells)) if cells else None for cells in (was, now)]
            yield RecipeChange(f"skills.{name}", shares[0], shares[1], "mixture", is_share=True)
        if was and now:
            controllers = dict(was[0].controller), dict(now[0].controller)
            yield from _differences(f"skills.{name}.controller", *controllers, "physics")
        if was and now and was[0].skill.name == now[0].skill.name:
            for change in _differences(f"skills.{name}", _task(was), _task(now), "problems"):
                is_wording = change.key.endswith(".instructions") and now[0].skill.is_rewordable
                yield replace(change, effect="wordings") if is_wording else change
        elif was and now:
            yield RecipeChange(f"skills.{name}", _task(was), _task(now), "problems")
        elif (typed := _unusual(was or now)) != {"skill": name}:
            yield RecipeChange(f"skills.{name}", typed if was else None, typed if now else None, "problems")


def _unusual(cells: Sequence[Cell]) -> Flat:
    """An entry's skill, and those of its parameters that are not the defaults."""
    return _kind(cells[0]) | cells[0].skill.model_dump(mode="json", exclude_defaults=True)


def _regions(before: Sequence[Cell], after: Sequence[Cell]) -> Iterator[RecipeChange]:
    """How each entry is split among the regions. Entries whose splits changed alike make one change."""
    old, new = _by_entry(before), _by_entry(after)
    common, groups = sorted(old.keys() & new.keys()), defaultdict(list)
    for name in common:
        was, now = (
            tuple((c.region, c.share / _share(side[name])) for c in side[name]) for side in (old, new)
        )
        if was != now:
            groups[was, now].append(name)
    for pair, names in groups.items():
        key = "regions" if names == common else f"regions of {', '.join(names)}"
        splits = [{region: float(share) for region, share in split} for split in pair]
        yield RecipeChange(key, splits[0], splits[1], "mixture", is_share=True)


def _axes(before: Sequence[Cell], after: Sequence[Cell]) -> Iterator[RecipeChange]:
    old, new = _domains(before), _domains(after)
    for key in next(iter(old.values())):
        was, now = ({region: axes[key] for region, axes in side.items()} for side in (old, new))
        effect: Effect = "pictures" if key.startswith("look.") else "problems"
        if _is_uniform(was) and _is_uniform(now):
            yield from _differences(f"domain.{key}", _collapsed(was), _collapsed(now), effect)
        elif was.keys() != now.keys():
            yield RecipeChange(f"domain.{key}", _collapsed(was), _collapsed(now), effect)
        else:
            for region in was:
                yield from _differences(f"regions.{region}.{key}", was[region], now[region], effect)


def _domains(cells: Sequence[Cell]) -> dict[str, Flat]:
    domains = {cell.region: cell.domain for cell in cells}
    return {region: _flat(domains[region].model_dump(mode="json")) for region in sorted(domains)}


def _flat(data: Mapping[str, Any], prefix: str = "") -> Flat:
    """The workspace stays whole, since it may be one box or a list of them."""
    flat: Flat = {}
    for key, value in data.items():
        is_group = isinstance(value, dict) and key != "workspace"
        flat |= _flat(value, f"{prefix}{key}.") if is_group else {prefix + key: value}
    return flat


def _is_uniform(by_region: Flat) -> bool:
    first, *others = by_region.values()
    return all(other == first for other in others)


def _collapsed(by_region: Flat) -> Any:
    return next(iter(by_region.values())) if _is_uniform(by_region) else by_region
