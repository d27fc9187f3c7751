"""`blockfactory build`: makes a dataset, and reports its mixture, yield and speed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from blockfactory.cli.shared import options, terminal
from blockfactory.cli.shared.sources import default_out, in_split, released, unchecked_recipe_of
from blockfactory.cli.shared.words import CELL, duration, episodes_of

if TYPE_CHECKING:
    from blockfactory.build.pipeline import BuildReport
    from blockfactory.dataset.axis_yield import AxisYield
    from blockfactory.hub.fetch import Match
    from blockfactory.hub.state import Release
    from blockfactory.recipe.load import Check
    from blockfactory.recipe.model import Recipe

_MOST_LISTED = 6
# With so many values, and no bearing on physics, their yields say little unless a test has found a skew.
_APPEARANCE = ("colors", "letters", "digits", "icons")


def build(
    source: options.Source,
    out: options.Out = None,
    episodes: options.Episodes = None,
    overrides: options.Overrides = None,
    backend: options.Backend = None,
    renderer: options.Renderer = None,
    workers: options.Workers = None,
    device: options.Device = None,
    envs: options.Envs = None,
    ray: options.Ray = None,
    no_cache: options.NoCache = False,
    replace: options.Replace = False,
    holdout: options.Holdout = None,
    validation: options.Validation = False,
    as_json: options.Json = False,
) -> None:
    """Make a dataset."""
    from blockfactory.runtime.processes import collector_paused, keep_freed_memory, preload_workers

    keep_freed_memory()
    if ray is None:
        preload_workers()
    with collector_paused():
        from blockfactory.build.cache.receipt import was_built
        from blockfactory.cli.shared.building import against_training, run_build

        release = released(source)
        typed, check = unchecked_recipe_of(
            release or source, overrides, episodes=episodes, backend=backend, renderer=renderer
        )
    with _postponed(lambda: None if not no_cache and was_built(typed) else check()) as checked:
        recipe = in_split(typed, holdout, validation)
        out = out or default_out(release or source, recipe=recipe)
        made = run_build(recipe, out, workers, device, envs, None, not no_cache, ray, replace, checked)
    result = report(recipe, out, made) + against_training(release or source, recipe, out)
    if release is None or overrides or episodes or backend or renderer or recipe.split != typed.split:
        terminal.show(result, as_json)
        return
    from blockfactory.hub.fetch import match

    found = match(out, release)
    terminal.show(result + _matched(release, recipe, found), as_json)
    raise typer.Exit(1 if found.differing_episodes else 0)


@contextmanager
def _postponed(check: "Check") -> Iterator["Check"]:
    """Gives a function that runs it once. If the block fails before that, it may know the true cause."""
    pending = [check]

    def run() -> None:
        if pending:
            pending.pop()()

    try:
        yield run
    except Exception:
        run()
        raise


def report(recipe: "Recipe", out: Path, made: "BuildReport") -> terminal.Result:
    """The mixture that was asked for and built, the yield, and the time taken."""
    summary, coverage = made.summary, _coverage(made.coverage)
    episodes, frames, attempts = summary.episodes, summary.frames, summary.attempts
    length, cells, rows = frames / recipe.fps, _cells(recipe, made), []
    data = {
        "out": str(out),
        "split": recipe.split,
        "episodes": episodes,
        "renders_per_episode": recipe.renders_per_episode,
        "frames": frames,
        "attempts": attempts,
        "simulated": made.simulated,
        "rendered": made.rendered,
        "up_to_date": made.up_to_date,
        "replaced": list(made.replaced),
        "seconds": (seconds := round(made.seconds, 3)),
        "dataset_seconds": length,
        "cpu_seconds": {stage: round(spent, 3) for stage, spent in made.cpu_seconds.items()},
        "cells": cells,
    }
    for cell in cells:
        shares = cell["asked"], cell["episodes"] / episodes, cell["frames"] / frames
        kept = f"{cell['episodes'] / cell['attempts']:.1%}" if cell["attempts"] else "-"
        rows.append([*(str(cell[key]) for key in (*CELL, "episodes")), *(f"{s:.1%}" for s in shares), kept])
    figures = "episodes", "asked\nshare", "built, by\nepisodes", "built, by\nframes", "yield"
    is_all_new = made.simulated == episodes and made.rendered >= episodes
    reused = "." if is_all_new else "; the rest came from the cache."
    parts: terminal.Parts = [
        terminal.table(CELL, figures, rows),
        *coverage.parts,
        *_repeats(recipe, made),
        f"\n{episodes_of(episodes, recipe.split, recipe.renders_per_episode)} and {frames} frames"
        f" ({duration(length)}) are in {out}.",
        f"Yield {episodes / attempts:.1%} of {attempts} attempts."
        f" Simulated {made.simulated} and rendered {made.rendered}"
        + (": the dataset was up to date." if made.up_to_date else reused),
    ]
    if not made.up_to_date:
        pace = f"{length / seconds:.1f}x real time, {episodes / seconds * 60:.0f} episodes a minute"
        parts.append(f"Took {duration(seconds)}: {pace}.")
    return terminal.Result(data | coverage.data, parts)


def _cells(recipe: "Recipe", made: "BuildReport") -> list[dict[str, Any]]:
    built, cells = {(cell.entry, cell.region): cell for cell in made.summary.cells}, []
    for asked in recipe.cells():
        cell = built.get((asked.entry, asked.region))
        names = {"entry": asked.entry, "skill": asked.skill.name, "region": asked.region}
        totals = {key: getattr(cell, key) if cell else 0 for key in ("episodes", "frames", "attempts")}
        cells.append(
            names | totals | {"asked": float(asked.share), "failures": cell.failures if cell else {}}
        )
    return cells


def _repeats(recipe: "Recipe", made: "BuildReport") -> Iterator[str]:
    """More episodes, or a higher weight, give no new corrections."""
    for name, entry in recipe.skills.items():
        episodes = sum(cell.episodes for cell in made.summary.cells if cell.entry == name)
        if entry.corrections and episodes > (states := sum(entry.corrections.states.values())):
            yield f"The entry {name} has {episodes} episodes from {states} failure states, so some repeat."


def _coverage(axes: Sequence["AxisYield"]) -> terminal.Result:
    """People get one row for each axis of a region and each parameter of an entry; JSON has each cell's."""
    data = {"coverage": list(map(asdict, axes)), "warnings": [axis.warning for axis in axes if axis.warning]}
    if all(axis.kept == axis.attempts for axis in axes):
        return terminal.Result(data, ["\nYield is 100% across every axis."] if axes else [])
    groups: dict[tuple[bool, str], dict[str, list[AxisYield]]] = defaultdict(lambda: defaultdict(list))
    for axis in axes:
        groups[axis.is_parameter, axis.entry if axis.is_parameter else axis.region][axis.axis].append(axis)
    rows = []
    for (is_parameter, name), its_axes in sorted(groups.items()):
        title = f"{'entry' if is_parameter else 'region'} {name}"
        for key, cells in its_axes.items():
            is_uneven = any(cell.warning for cell in cells)
            if is_parameter or key not in _APPEARANCE or is_uneven:
                rows.append([title, key, _yields(cells), "uneven" if is_uneven else ""])
                title = ""
    return terminal.Result(
        data, ["", terminal.table(("", "axis", "yield across it, low to high", ""), (), rows)]
    )


def _yields(cells: Sequence["AxisYield"]) -> str:
    attempts, kept = Counter[str](), Counter[str]()
    for cell in cells:
        attempts.update(dict(zip(cell.values, cell.attempts, strict=True)))
        kept.update(dict(zip(cell.values, cell.kept, strict=True)))
    shares = {value: f"{kept[value] / count:.0%}" if count else "-" for value, count in attempts.items()}
    if cells[0].is_range:
        return f"{' '.join(f'{share:>4}' for share in shares.values())}  ({cells[0].spanned(slice(None))})"
    listed = sorted(shares, key=lambda value: kept[value] / attempts[value])
    more = f", and {len(listed) - _MOST_LISTED} more" if listed[_MOST_LISTED:] else ""
    return ", ".join(f"{value} {shares[value]}" for value in listed[:_MOST_LISTED]) + more


def _matched(release: "Release", recipe: "Recipe", match: "Match") -> terminal.Result:
    from blockfactory.hub.software import advice

    data = {"release": release.name, "matches": not match.differing_files, "comparison": asdict(match)}
    if not match.differing_files:
        return terminal.Result(data, [f"\nThe hashes of all {match.files} files match {release.name}."])
    episodes = f"all {match.episodes:,} episodes record the same; only keys or metadata differ"
    if match.differing_episodes:
        episodes = f"so do {match.differing_episodes:,} of {match.episodes:,} episodes"
    lines = advice(release.build.provenance, recipe, release.history)
    if (recipe.backend, recipe.renderer) != ("mujoco", "embedded"):
        lines.append("Only MuJoCo with the embedded renderer promises the same bytes.")
    summary = (
        f"\n{len(match.differing_files)} of {match.files} files differ from {release.name}, and {episodes}."
    )
    return terminal.Result(data | {"advice": lines}, [summary, *lines])
