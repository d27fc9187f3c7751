"""`blockfactory experiment`: trains a policy on each arm's data, and compares their scores."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blockfactory.cli.shared import options, terminal
from blockfactory.errors import InputError
from blockfactory.experiment.watcher import Watcher

if TYPE_CHECKING:
    from rich.console import RenderableType

    from blockfactory.evaluate.intervals import Estimate
    from blockfactory.experiment.findings import Measure
    from blockfactory.experiment.report import Report

_SOURCES = "Recipes, datasets or releases. The others are compared with the first."
_VARY = "Makes an arm of each value, as in skills.stack.weight=1,4,16 or episodes=50,100,200."
_TRAINER = (
    "`state` for the built-in policy; or a LeRobot policy's type, such as act, or a checkpoint to fine-tune."
)
_ROUNDS = "Corrects each policy's failures and trains again, this often. A control gets as many fresh frames."
_TEST = "A recipe to draw the test problems from. Repeatable.  [default: every arm's own]"
_SPLIT = "Tests on this holdout, or on `train` for the training regions. Repeatable.  [default: all]"
_LONGEST_NAME = 100


def experiment(
    sources: Annotated[list[str], typer.Argument(metavar="A B [...]", help=_SOURCES)],
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=a,b,c", help=_VARY)] = None,
    seeds: Annotated[int, typer.Option(help="How many; each draws other data, and trains on it.")] = 3,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="For every arm, in place of its recipe's.")
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Changes every arm. Repeatable.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=0, help=_ROUNDS)] = 0,
    rollouts: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Problems that a policy tries in a round.  [default: 100]"),
    ] = None,
    trainer: Annotated[str, typer.Option(metavar="NAME", help=_TRAINER)] = "state",
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps, the same for every arm.")] = 10_000,
    arguments: Annotated[
        list[str] | None,
        typer.Option(
            "--train-arg", metavar="KEY=VALUE", help="For lerobot-train, as in batch_size=32. Repeatable."
        ),
    ] = None,
    tests: Annotated[list[str] | None, typer.Option("--test", metavar="RECIPE", help=_TEST)] = None,
    splits: Annotated[
        list[str] | None, typer.Option("--split", "--holdout", metavar="NAME", help=_SPLIT)
    ] = None,
    problems: Annotated[int, typer.Option(min=1, max=100_000, help="How many in each test.")] = 100,
    max_seconds: Annotated[
        float | None, typer.Option(help="Simulated time for each goal.  [default: as in `eval`]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            parser=options.typed_path, metavar="DIR", help="Its folder.  [default: out/experiments/A-B]"
        ),
    ] = None,
    backend: options.Backend = None,
    workers: options.Workers = None,
    device: options.Device = None,
    envs: options.Envs = None,
    as_json: options.Json = False,
) -> None:
    """Train a policy on each recipe, and compare them."""
    from blockfactory.dataset.write.loadable import check_loadable
    from blockfactory.evaluate.options import EvalOptions
    from blockfactory.experiment.design import ROLLOUTS, design
    from blockfactory.experiment.run import run_experiment
    from blockfactory.experiment.sweep import Sweep
    from blockfactory.experiment.trainers import TrainingResources, trainer_named
    from blockfactory.recipe.naming import recipe_name
    from blockfactory.runtime.processes import available_cores

    if out:
        check_loadable(out / "runs")  # before the recipes are tried
    if vary and vary[1:]:
        raise InputError("--vary sweeps one key; for a second, give a recipe for each of its values")
    if rollouts and not rounds:
        raise InputError("--rollouts is the size of a round of corrections; add --rounds 1")
    sweep = Sweep.parse(vary[0]) if vary else None
    flags = {key: value for key, value in (("episodes", episodes), ("backend", backend)) if value}
    if sweep and sweep.key in flags:
        raise InputError(f"--{sweep.key} and --vary both set {sweep.key}; choose one")
    scoring = EvalOptions(episodes=problems, max_seconds=max_seconds, device=device, envs=envs)
    changes = [*(overrides or ()), *[f"episodes={episodes}"] * bool(episodes)]
    with terminal.working("Checking"):
        planned = design(
            sources, changes, sweep, seeds, tests or (), splits or (), backend, rounds, rollouts or ROLLOUTS
        )
        chosen = trainer_named(trainer, steps, arguments or ())
    names = [*dict.fromkeys(arm.source for arm in planned.arms), *([recipe_name(sweep.key)] if sweep else [])]
    out = out or Path("out", "experiments", "-".join(names)[:_LONGEST_NAME])
    machine = TrainingResources(workers or available_cores(), device, envs)
    with terminal.if_stopped(f"The same command carries on from the finished policies and scores in {out}."):
        found = run_experiment(planned, chosen, scoring, out, machine, _Terminal())
    terminal.show(report(found, out), as_json)


class _Terminal(Watcher):
    def say(self, line: str) -> None:
        terminal.say(line)

    def counting(self, total: int) -> AbstractContextManager[Callable[[str], None]]:
        return terminal.progress(total)

    def working(self, what: str) -> AbstractContextManager[None]:
        return terminal.working(what, compiles=False)


def report(found: "Report", out: Path) -> terminal.Result:
    """Each arm against the first, and the success of every arm on each test."""
    from blockfactory.cli.shared.comparison import changes_table, shares_table
    from blockfactory.experiment import words
    from blockfactory.experiment.page import PAGE

    names = [arm.name for arm in found.arms]
    parts: terminal.Parts = [shares_table("skill", found.shares["skill"], names)]
    for place, arm in enumerate(found.arms[1:], 1):
        parts += ["", changes_table(arm.changes, names[0], arm.name)]
        figures = names[0], arm.name, "difference", "95% interval", ""
        for split in found.splits:
            whole, *groups = split.groups
            rows = [_row(words.label(key), key, measures, place) for key, measures in whole.metrics.items()]
            rows += [
                _row(f"success: {words.group(g)}", "success", g.metrics["success"], place) for g in groups
            ]
            parts += ["", terminal.table([words.group(whole)], figures, rows)]
    parts.append("The difference in time to success counts the problems that both policies solved.")
    parts += ["", _headline(found), "", *([_rounds(found), ""] if found.rounds else [])]
    parts += [words.method(found), *words.conclusions(found), *words.round_conclusions(found)]
    parts.append(f"The report is {out / PAGE}.")
    return terminal.Result({"out": str(out)} | found.to_json(), parts)


def _row(heading: str, metric: str, measures: Sequence["Measure"], place: int) -> list[str]:
    from blockfactory.experiment import words

    difference, verdict = measures[place].difference, measures[place].verdict
    values = (words.value(metric, each.estimate) for each in (measures[0], measures[place]))
    spread = words.interval(metric, difference, True)
    return [heading, *values, words.value(metric, difference, True), spread, verdict or ""]


def _headline(found: "Report") -> "RenderableType":
    """A row for each arm on each test. Arms go down, since a sweep may have many."""
    from blockfactory.experiment import words

    rows = []
    for place, arm in enumerate(found.arms):
        for number, (exam, group) in enumerate(found.tests):
            estimate = group.metrics["success"][place].estimate
            row = ["" if number else arm.name, words.test(exam), *_figures(estimate, False)]
            gaps = [gap for gap in found.gaps if gap.holdout == exam.name]
            for gap in gaps:
                measure = gap.metrics["success"][place]
                rows.append([*row, *_figures(measure.estimate, True), gap.training, measure.gap_verdict])
                row = [""] * len(row)
            rows += [row] * (not gaps)
    of_gaps = ["gap, points", "95% interval", "from", ""] * bool(found.gaps)
    return terminal.table(["arm", "test"], ["success", "95% interval", *of_gaps], rows)


def _rounds(found: "Report") -> "RenderableType":
    from blockfactory.experiment import words

    rows = (
        _row(words.round_name(found, each), "success", each.metrics["success"], 1) for each in found.rounds
    )
    return terminal.table(
        ["success"], ["fresh frames", "corrections", "difference", "95% interval", ""], rows
    )


def _figures(estimate: "Estimate | None", is_difference: bool) -> tuple[str, str]:
    from blockfactory.experiment import words

    return words.value("success", estimate, is_difference), words.interval("success", estimate, is_difference)
