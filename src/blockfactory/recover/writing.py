"""Writes a recipe with corrections. Its failure states go into the folder `assets` beside it."""

import inspect
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from blockfactory.build.fingerprints.plugins import plugins_of
from blockfactory.dataset.write.staging import check_outside_datasets
from blockfactory.errors import InputError
from blockfactory.recipe.assets.kept import kept_assets
from blockfactory.recipe.assets.store import assets_of, stored_content
from blockfactory.recipe.files import files_of, is_stored
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.yaml.canonical import canonical_yaml
from blockfactory.runtime.files import write_file
from blockfactory.skills.axes.appearance import Asset

_MOST_EXTENDED = 12  # files; a longer chain is cut, well short of the limit


def check_out(out: Path, source: str | None, may_replace: bool) -> None:
    """Refuses an `out` that cannot be written, or that would replace the recipe `source` or any file."""
    check_outside_datasets(out, out)
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is the new recipe's file, such as corrected.yaml; not {out}")
    try:
        if out.exists() and source and any(out.samefile(file) for file in files_of(source)):
            raise InputError(f"--out {out} is the recipe itself or one that it extends; choose another")
        if out.is_dir():
            raise InputError(f"--out {out} is a folder; name a file")
        if os.path.lexists(out) and not may_replace:
            raise InputError(f"{out} exists; choose another --out, or add --replace, which keeps a copy")
        folder = next(
            path for path in (out.parent / "assets", *out.absolute().parents) if os.path.lexists(path)
        )
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from None
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write {out}: {folder} is no folder that may be written in")


def write_recipe(recipe: Recipe, out: Path, before: Recipe, source: str | None = None) -> Path | None:
    """Writes `recipe`, which is `before` with corrections. Returns where a file that was at `out` is kept.

    It extends `source`, if that gives `before` and can be relied on. Otherwise it stands alone.
    """
    files = files_of(source) if source else []
    # A dataset's recipe is replaced when the dataset is.
    if files and len(files) < _MOST_EXTENDED and not any(map(is_stored, files)):
        added = {name: entry for name, entry in recipe.skills.items() if name not in before.skills}
        parent = before.source.name
        data: dict[str, Any] = {
            "extends": parent if isinstance(parent, str) else _from(out, parent),
            "episodes": recipe.episodes,
            "skills": {name: _brief(recipe, name) for name in added},
        }
        assets: list[Asset] = [*kept_assets(e.corrections.file for e in added.values() if e.corrections)]
    else:
        data, assets = _whole(recipe, out), assets_of(recipe)
    for asset in assets:
        content, path = stored_content(asset), out.parent / asset
        if not path.is_file() or path.read_bytes() != content:  # named by its content, so it is damaged
            write_file(path, content)
    kept = _kept_aside(out)
    write_file(out, canonical_yaml(data).encode())
    return kept


def _brief(recipe: Recipe, name: str) -> dict[str, Any]:
    """Without what is a default, or follows from the file."""
    entry = recipe.skills[name]
    assert entry.corrections
    own = {"skill": entry.skill.name, "weight": entry.weight, "corrections": entry.corrections.file}
    own |= {"controller": entry.controller} if entry.controller else {}
    kind, parameters = type(entry.skill), entry.skill.model_dump(mode="json")
    has_defaults = not any(field.is_required() for field in kind.model_fields.values())
    usual = kind().model_dump(mode="json") if has_defaults else {}
    return own | {key: value for key, value in parameters.items() if (key, value) not in usual.items()}


def _whole(recipe: Recipe, out: Path) -> dict[str, Any]:
    data = recipe.to_data()
    data["publish"].pop("repo", None)  # it belongs to the other recipe, as with `extends`
    held = (each.get("skills") or {} for each in data["holdout"].values())
    files = dict(_skill_files(recipe, out))
    for entry in (entry for entries in (data["skills"], *held) for entry in entries.values()):
        entry["skill"] = files.get(entry["skill"], entry["skill"])
    return data


def _skill_files(recipe: Recipe, out: Path) -> Iterator[tuple[str, str]]:
    """For each skill that no installed package has, its file and class."""
    splits = [recipe, *(recipe.model_copy(update={"split": name}) for name in recipe.holdout)]
    origins = {name: origin for each in splits for name, origin in plugins_of(each).items()}
    for kind in {type(entry.skill) for entry in recipe.entries_of_all_splits()}:
        if ".py:" in origins.get(kind.name, ""):
            yield kind.name, f"{_from(out, Path(inspect.getfile(kind)))}:{kind.__name__}"


def _from(out: Path, file: Path) -> str:
    """A path that starts with a dot, so that it cannot be taken for a shipped recipe's name."""
    path = os.path.relpath(file.resolve(), out.parent.resolve())
    return path if path.startswith("../") else f"./{path}"


def _kept_aside(out: Path) -> Path | None:
    if not os.path.lexists(out):
        return None
    places = (out.with_suffix(f".replaced-{number}{out.suffix}") for number in count(1))
    return out.rename(next(place for place in places if not os.path.lexists(place)))
