"""`blockfactory plan`: forecasts a build."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from blockfactory.cli.shared import options, terminal
from blockfactory.cli.shared.sources import default_out, in_split, recipe_of, released
from blockfactory.cli.shared.words import CELL, duration, episodes_of

if TYPE_CHECKING:
    from blockfactory.build.estimates.forecast import Forecast
    from blockfactory.recipe.model import Recipe
    from blockfactory.recipe.outputs import Compression


def plan(
    source: options.Source,
    out: options.Out = None,
    episodes: options.Episodes = None,
    overrides: options.Overrides = None,
    backend: options.Backend = None,
    renderer: options.Renderer = None,
    workers: options.Workers = None,
    holdout: options.Holdout = None,
    validation: options.Validation = False,
    as_json: options.Json = False,
) -> None:
    """Show what a build would make, reuse and cost."""
    from blockfactory.build.estimates.forecast import forecast_levels
    from blockfactory.recipe.outputs import COMPRESSIONS

    origin = released(source) or source
    recipe = recipe_of(origin, overrides, episodes=episodes, backend=backend, renderer=renderer)
    recipe = in_split(recipe, holdout, validation)
    out = out or default_out(origin, recipe=recipe)
    with terminal.working("Estimating"):
        found = forecast_levels(recipe, COMPRESSIONS, workers, out)
    terminal.show(_report(found, recipe, out), as_json)


def _report(levels: "dict[Compression, Forecast]", recipe: "Recipe", out: Path) -> terminal.Result:
    from rich.filesize import decimal

    forecast = levels[recipe.video.compression]
    cells = forecast.cells
    episodes = sum(cell.episodes for cell in cells)
    data = {"episodes": episodes, "out": str(out)} | asdict(forecast)
    data["compression"] = recipe.video.compression
    data["compressions"] = {
        level: {"bytes": each.bytes, "seconds": each.seconds, "to_render": each.to_render}
        for level, each in levels.items()
    }
    rows = []
    for cell in cells:
        figures = cell.episodes, f"{cell.episodes / episodes:.1%}", cell.simulated, cell.filmed
        rows.append([cell.entry, cell.skill, cell.region, *map(str, figures)])
    took = "in a time that depends on the device"
    if forecast.seconds is not None:
        took = f"in {duration(forecast.seconds)} with {forecast.workers} worker(s)"
    work = f"{forecast.to_simulate} to simulate and {forecast.to_render} to render"
    cost = f"About {forecast.frames} frames and {decimal(forecast.bytes)}, {took}."
    parts: terminal.Parts = [
        terminal.table(CELL, ("episodes", "share", "cached\ntrajectories", "cached\nclips"), rows),
        f"\n{episodes_of(episodes, recipe.split, recipe.renders_per_episode)}: {work}.",
        f"{out} is up to date, so a build would leave it as it is." if forecast.up_to_date else cost,
        "",
        terminal.table(("video.compression",), ("size", "time"), _level_rows(levels, recipe)),
    ]
    return terminal.Result(data, parts)


def _level_rows(levels: "dict[Compression, Forecast]", recipe: "Recipe") -> list[list[str]]:
    from rich.filesize import decimal

    return [
        [
            level + " (this recipe)" * (level == recipe.video.compression),
            decimal(each.bytes),
            "unknown" if each.seconds is None else duration(each.seconds),
        ]
        for level, each in levels.items()
    ]
