"""Runs a build in a terminal, for `build` and `release`.

This loads numeric libraries, so commands import it when they run.
"""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import BuildReport, build_with
from blockfactory.cli.shared import terminal
from blockfactory.cli.shared.comparison import shift_parts
from blockfactory.cli.shared.sources import default_out
from blockfactory.cli.shared.terminal import say
from blockfactory.compare import holdouts
from blockfactory.dataset.reader import read_recipe
from blockfactory.recipe.load import Check
from blockfactory.recipe.model import Recipe

if TYPE_CHECKING:
    from blockfactory.hub.state import Release


def run_build(
    recipe: Recipe,
    out: Path,
    workers: int | None,
    device: str | None,
    envs: int | None,
    base: Path | None = None,
    keep_cache: bool = True,
    ray: str | None = None,
    replace: bool = False,
    check: Check = lambda: None,
) -> BuildReport:
    """Builds a dataset, with its resources, progress and warnings on stderr."""
    resources = BuildResources.for_recipe(recipe, workers, device, envs, ray)
    if resources.physics or resources.cameras or resources.ray:  # these are too slow to start in vain
        check()
    for stage, engines in (("Physics", resources.physics), ("Cameras", resources.cameras)):
        for engine, count in Counter(engines).items():
            say(f"{stage}: {engine.name} on {engine.device}, {count} process(es) of {engine.worlds} world(s)")
    if any(engine.device == "cpu" for engine in resources.cameras):
        say("On a CPU these take minutes an episode; --renderer embedded takes a second.")
    again = "carries on from the finished episodes" if keep_cache else "starts again"
    with (
        terminal.if_stopped(f"Nothing half-made is in {out}; the same command {again}."),
        terminal.progress(recipe.episodes - (read_recipe(base).episodes if base else 0)) as advance,
    ):
        report = build_with(resources, recipe, out, advance, base, keep_cache, replace, check)
    for line in report.replaced:
        say(line)
    if not report.up_to_date:
        from blockfactory.recipe.cameras.visibility import glyph_warning  # it imports numba

        if warning := glyph_warning(recipe):
            say(f"warning: {warning}")
    for axis in report.coverage:
        if axis.warning:
            say(f"warning: {axis.warning}")
    return report


def against_training(source: "str | Release", recipe: Recipe, out: Path) -> terminal.Result:
    """The distribution shift from training to the holdout in `out`. Empty for any other split."""
    if not recipe.held_out:
        return terminal.Result({}, [])
    usual = default_out(source, recipe=holdouts.training_of(recipe))
    with terminal.working("Comparing with the training split"):
        found = holdouts.against_training(recipe, out, [out.parent / usual.name, usual])
    return terminal.Result(
        {"distributions": asdict(found)}, ["", *shift_parts(found, "training", "the holdout")]
    )
