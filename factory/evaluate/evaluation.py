"""Scores a policy on a recipe's problems."""

import math
import pickle
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import Any

from blockfactory.build.processes import available_cores
from blockfactory.build.watchdog import patience
from blockfactory.dataset.staging import check_outside_datasets
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.evaluate import crew
from blockfactory.evaluate.bench import Batch, Bench, Outcome
from blockfactory.evaluate.cameras import SLOW_START
from blockfactory.evaluate.options import Options
from blockfactory.evaluate.policies.loading import is_light, is_model, name_of
from blockfactory.evaluate.problems import eval_orders, splits_of
from blockfactory.evaluate.results import EpisodeResult, Results
from blockfactory.evaluate.stress import Stress, stresses_named
from blockfactory.evaluate.videos import Reel
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS
from blockfactory.sim.backend import BACKENDS
from blockfactory.sim.engines import Engine, engines_for

_WAVE = 16  # episodes; more would speed up a network on a GPU, and leave cores idle at the end
_SAVE_SECONDS, _SAVE_SHARE = 5.0, 0.05  # between saves; and the most of the time that they may take


class Stopped(BlockfactoryError):
    """An evaluation ended early. `results` has the episodes that had finished."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results

    def __reduce__(self) -> tuple[Any, ...]:
        return Stopped, (str(self), self.results)


def planned_episodes(recipe: Recipe, options: Options) -> int:
    return options.episodes * len(splits_of(recipe, options.splits)) * len(stresses_named(options.stress))


def evaluate(
    policy: Any, recipe: Recipe, options: Options | None = None, progress: Callable[[], None] | None = None
) -> Results:
    """`policy` is a spec as the command line takes it, a function, or a `Policy`.

    `progress` is called for each episode. Bad input raises `InputError`, and any later failure `Stopped`.
    """
    options, policy = options or Options(), str(policy) if isinstance(policy, Path) else policy
    splits, stresses = splits_of(recipe, options.splits), stresses_named(options.stress)
    engines = _engines(policy, recipe, options, options.episodes * len(splits), len(stresses))
    if options.out:
        _check_out(options.out)
    empty = Results(
        policy=name_of(policy),
        high_level=None if options.high_level is None else name_of(options.high_level),
        recipe=options.recipe_name,
        recipe_yaml=recipe.to_yaml(),
        backend=recipe.backend,
        blockfactory=version("blockfactory"),
        planned=planned_episodes(recipe, options),
        max_seconds=options.max_seconds,
        episodes=[],
    )
    ledger = _Ledger(empty, options, [*map(str, stresses)], splits)
    batches = _batches(recipe, options.episodes, splits, stresses, engines[0].worlds)
    try:
        with closing(_outcomes(policy, recipe, options, engines, batches)) as outcomes:
            for outcome in outcomes:
                ledger.add(outcome)
                if progress:
                    progress()
    except BaseException as error:
        is_expected = isinstance(error, BlockfactoryError)
        cause = str(error) if is_expected else f"it was stopped by {type(error).__name__}"
        results = ledger.save(cause)
        if not is_expected or (isinstance(error, InputError) and not results.episodes):
            raise
        kept = f"\nThe {len(results.episodes)} finished episodes are in {options.out or '`results`'}."
        raise Stopped(cause + kept * bool(results.episodes), results) from error
    return ledger.finish()


class _Ledger:
    """The episodes so far, in a file that is never far behind."""

    def __init__(self, empty: Results, options: Options, stresses: list[str], splits: list[str]) -> None:
        self._empty, self._out, self._stresses, self._splits = empty, options.out, stresses, splits
        self._episodes: dict[tuple[int, int, int], EpisodeResult] = {}
        self._reel = Reel(options.videos)
        self._has_saved = False
        self._set_aside: Path | None = None
        self._due = time.monotonic() + _SAVE_SECONDS

    def add(self, outcome: Outcome) -> None:
        result = outcome.result
        place = self._stresses.index(result.stress), self._splits.index(result.split), result.index
        self._episodes[place] = result
        if outcome.take:
            self._reel.offer(place, result, outcome.take)
        if (began := time.monotonic()) > self._due:
            self.save("it had not ended when this was written")
            self._due = began + max(_SAVE_SECONDS, (time.monotonic() - began) / _SAVE_SHARE)

    def save(self, error: str | None) -> Results:
        """With nothing to keep, it leaves earlier results alone."""
        episodes = [self._episodes[place] for place in sorted(self._episodes)]
        results = self._empty.model_copy(update={"episodes": episodes, "error": error})
        if self._out and episodes:
            if error and not self._has_saved:
                self._set_aside = _set_aside(self._out)
            results.save(self._out)
            self._has_saved = True
        return results

    def finish(self) -> Results:
        results = self.save(None)
        if self._out and (videos := self._reel.write(self._out)):
            for place, video in videos.items():
                self._episodes[place] = self._episodes[place].model_copy(update={"video": video})
            results = self.save(None)
        if self._set_aside:
            self._set_aside.unlink(missing_ok=True)
        return results


def _set_aside(out: Path) -> Path | None:
    """Complete results outlive a later run that may not finish."""
    with suppress(InputError):
        if Results.load(out).complete:
            return out.replace(out.with_name(f"{out.stem}.previous{out.suffix}"))
    return None


def _check_out(out: Path) -> None:
    """Before any work, and so that nothing but earlier results is ever replaced."""
    check_outside_datasets(out, out)
    try:
        if out.exists() and not (out.is_file() and out.stat().st_size == 0):
            Results.load(out)
    except InputError as error:
        raise InputError(f"--out would replace something else: {error}") from None
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from None
    probe = out.with_name(f".{out.name}.partial")
    try:
        probe.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out} cannot be written: {error.strerror}") from None
    with suppress(OSError):
        probe.rmdir()


def _engines(policy: Any, recipe: Recipe, options: Options, episodes: int, stresses: int) -> list[Engine]:
    """One for each process, with as many worlds as a wave has episodes."""
    levels = [level for level in (policy, options.high_level) if level is not None]
    RENDERERS[recipe.renderer].require()
    engines = engines_for(recipe.backend, BACKENDS[recipe.backend], options.device, options.envs)
    if options.device not in (None, "cpu") and not engines and not RENDERERS[recipe.renderer].worlds:
        raise InputError(f"--device is for Isaac Lab; {recipe.backend} runs on the CPU alone")
    if not all(isinstance(level, str) for level in levels):
        if (options.workers or 1) > 1 or options.isolated:
            raise InputError("a policy that is an object runs in this process; for workers, give module:name")
        workers = 1
    else:
        usual = len(engines) or (available_cores() if all(map(is_light, levels)) else 1)
        workers = min(options.workers or usual, episodes * stresses)
    engines = engines or [Engine(recipe.backend, worlds=options.envs or _WAVE)]
    if is_model(options.high_level):  # its episodes would only wait for each other
        engines = [replace(engine, worlds=options.envs or 1) for engine in engines]
    # Equal waves, and over all stresses about a multiple of the workers of them, so that all end together.
    rounds = math.ceil(math.ceil(episodes / engines[0].worlds) * stresses / workers)
    worlds = math.ceil(episodes / (rounds * workers // stresses))
    workers = min(workers, math.ceil(episodes / worlds) * stresses)
    return [Engine(recipe.backend, engines[each % len(engines)].device, worlds) for each in range(workers)]


def _batches(
    recipe: Recipe, episodes: int, splits: list[str], stresses: list[Stress], size: int
) -> Iterator[Batch]:
    for stress in stresses:
        orders = (each for split in splits for each in enumerate(eval_orders(recipe, split, episodes)))
        yield from (Batch(stress, wave) for wave in batched(orders, size))


def _outcomes(
    policy: Any, recipe: Recipe, options: Options, engines: list[Engine], batches: Iterator[Batch]
) -> Generator[Outcome]:
    is_isaac = bool(BACKENDS[recipe.backend].worlds)
    benches = [
        (policy, recipe, options, each, each.device if is_isaac else options.device) for each in engines
    ]
    if len(engines) == 1 and not options.isolated:
        with closing(Bench(*benches[0])) as bench:
            for batch in batches:
                yield from bench.run(batch)
        return
    # The policy's own alarm comes first. This is for one that cannot be interrupted.
    usual = patience() + options.timeout
    pickled = [pickle.dumps(bench) for bench in benches]
    yield from crew.outcomes(pickled, batches, usual * SLOW_START, usual * (SLOW_START if is_isaac else 1))
