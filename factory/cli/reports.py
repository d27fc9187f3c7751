"""What each command has to say, as JSON and as tables."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

from blockfactory.cli.coverage_report import covered
from blockfactory.cli.terminal import Result, table
from blockfactory.recipe.model import VALIDATION, Recipe

if TYPE_CHECKING:
    from blockfactory.build.forecast import Forecast
    from blockfactory.build.pipeline import BuildReport
    from blockfactory.build.replay import ReplayReport


def built(recipe: Recipe, out: Path, report: "BuildReport") -> Result:
    summary = report.summary
    made = {(cell.entry, cell.region): cell for cell in summary.cells}
    cells, rows = [], []
    for asked in recipe.cells():
        cell = made.get((asked.entry, asked.region))
        episodes, frames, attempts = (cell.episodes, cell.frames, cell.attempts) if cell else (0, 0, 0)
        names = {"entry": asked.entry, "skill": asked.skill.name, "region": asked.region}
        totals = {"episodes": episodes, "frames": frames, "attempts": attempts}
        cells.append(
            names | totals | {"asked": float(asked.share), "failures": cell.failures if cell else {}}
        )
        shares = float(asked.share), episodes / summary.episodes, frames / summary.frames
        kept = f"{episodes / attempts:.1%}" if attempts else "-"
        rows.append([*names.values(), str(episodes), *(f"{share:.1%}" for share in shares), kept])
    duration = summary.frames / recipe.fps
    data = {
        "out": str(out),
        "split": recipe.split,
        "episodes": summary.episodes,
        "renders_per_episode": recipe.renders_per_episode,
        "frames": summary.frames,
        "attempts": summary.attempts,
        "simulated": report.simulated,
        "rendered": report.rendered,
        "seconds": round(report.seconds, 3),
        "dataset_seconds": duration,
        "cpu_seconds": {stage: round(seconds, 3) for stage, seconds in report.cpu_seconds.items()},
        "cells": cells,
    }
    figures = "episodes", "asked\nshare", "built, by\nepisodes", "built, by\nframes", "yield"
    coverage = covered(report.coverage)
    parts = [
        table(("entry", "skill", "region"), figures, rows),
        *coverage.parts,
        f"\n{_episodes(summary.episodes, recipe)} and {summary.frames} frames ({_duration(duration)})"
        f" are in {out}.",
        f"Yield {summary.episodes / summary.attempts:.1%} of {summary.attempts} attempts."
        f" Simulated {report.simulated} and rendered {report.rendered}; the rest came from the cache.",
        f"Took {_duration(report.seconds)}: {duration / report.seconds:.1f}x real time,"
        f" {summary.episodes / report.seconds * 60:.0f} episodes a minute.",
    ]
    return Result(data | coverage.data, parts)


def planned(forecast: "Forecast", recipe: Recipe | None = None) -> Result:
    cells = forecast.cells
    episodes = sum(cell.episodes for cell in cells)
    to_simulate = episodes - sum(cell.simulated for cell in cells)
    to_render = forecast.to_render
    data = {"episodes": episodes, "to_simulate": to_simulate, "to_render": to_render} | asdict(forecast)
    rows = (
        [
            c.entry,
            c.skill,
            c.region,
            str(c.episodes),
            f"{c.episodes / episodes:.1%}",
            str(c.simulated),
            str(c.filmed),
        ]
        for c in cells
    )
    took = "in a time that depends on the device"
    if forecast.seconds is not None:
        took = f"in {_duration(forecast.seconds)} with {forecast.workers} worker(s)"
    return Result(
        data,
        [
            table(
                ("entry", "skill", "region"),
                ("episodes", "share", "cached\ntrajectories", "cached\nclips"),
                rows,
            ),
            f"\n{_episodes(episodes, recipe)}: {to_simulate} to simulate and {to_render} to render.",
            f"About {forecast.frames} frames and {decimal(forecast.bytes)}, {took}.",
        ],
    )


def verified(folder: str, faults: list[str], replayed: "ReplayReport | None") -> Result:
    data: dict[str, Any] = {"ok": not faults, "faults": faults}
    parts = [*faults]
    if replayed:
        data["replay"] = {key: value for key, value in asdict(replayed).items() if key != "faults"}
        parts.append(
            f"Replayed {replayed.episodes} episodes, {replayed.exact} of them exactly, on {replayed.device}."
        )
        if replayed.exact < replayed.episodes:
            why = (
                ""
                if replayed.must_be_exact
                else " It need not be exact: only MuJoCo is, on the platform and version that built it."
            )
            blocks, joints = replayed.block_drift * 1000, replayed.joint_drift
            parts.append(f"Blocks drift by up to {blocks:.3g} mm, and joints by {joints:.3g} rad.{why}")
    parts.append(f"{folder} has {len(faults)} fault(s)." if faults else f"{folder} is sound.")
    return Result(data, parts)


def kept_apart(recipe: Recipe) -> Result:
    """What the checks of a sound dataset have shown about its holdouts."""
    data = {"split": recipe.split, "holdouts": list(recipe.holdout)}
    if recipe.held_out:
        return Result(data, [f"Every episode lies in the holdout {recipe.held_out}."])
    return Result(
        data, [f"No episode lies in a holdout ({', '.join(recipe.holdout)})."] * bool(recipe.holdout)
    )


def _episodes(count: int, recipe: Recipe | None) -> str:
    which = f" of the holdout {recipe.held_out}" if recipe and recipe.held_out else ""
    purpose = "validation " if recipe and recipe.split == VALIDATION else ""
    renders = recipe.renders_per_episode if recipe else 1
    return f"{count} {purpose}episodes{which}" + (f" (each filmed {renders} times)" if renders > 1 else "")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
