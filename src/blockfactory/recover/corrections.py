"""Finds the failure states of a policy's episodes, and lets the planner try each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from blockfactory.build.attempts import simulate_once
from blockfactory.build.spec import EpisodeSpec
from blockfactory.evaluate.scoring import Score
from blockfactory.recipe.failure_states import FailureState
from blockfactory.recipe.model import Recipe
from blockfactory.recover.fitness import unfit
from blockfactory.recover.moments import Moment, are_alike, moments_of
from blockfactory.recover.snapshots import problem_at, settled
from blockfactory.runtime.fingerprint import digest
from blockfactory.sim.backend import Backend

_STEP_BACK = 0.1  # seconds


@dataclass(frozen=True)
class Correction:
    """One take-over. It becomes an episode unless it has a `failure`."""

    state: FailureState
    frames: int = 0
    failure: str | None = None  # why the planner did not recover
    rewound: str | None = None  # why it took over earlier than the mistake


@dataclass(frozen=True)
class OneState(EpisodeSpec):
    """The spec of a correction that is in no file yet."""

    state: FailureState | None = None

    def failure_state(self, attempt: int) -> FailureState | None:
        return self.state


def corrections_of(score: Score, recipe: Recipe, backend: Backend) -> tuple[list[Correction], list[str]]:
    """The planner's tries from where a finished episode went wrong, and why any state could not be used.

    `recipe` has the holdouts to avoid.
    """
    chosen: dict[Moment, str | None] = {}
    unusable, kept = [], []
    for moment in moments_of(score):
        frame, why = _last_fit(score, moment.frame, recipe)
        if frame is None:
            unusable.append(str(why))
        elif not any(are_alike(score, frame, other.frame) for other in chosen):
            chosen[moment._replace(frame=frame)] = why
    for state, why in zip(failure_states(score, list(chosen), backend), chosen.values(), strict=True):
        # Objects can still fall while the arm holds still.
        if fault := unfit(state.problem, score.trial, recipe):
            unusable.append(fault)
        else:
            kept.append((state, why))
    tries = tried([state for state, _ in kept], score.trial.spec, backend)
    return [replace(each, rewound=why) for each, (_, why) in zip(tries, kept, strict=True)], unusable


def failure_states(score: Score, moments: Sequence[Moment], backend: Backend) -> list[FailureState]:
    """The states at those moments, each at rest."""
    problems = settled([problem_at(score, moment.frame) for moment in moments], backend, score.fps)
    return [
        FailureState(problem, score.trial.spec.region, moment.cause, digest(score.trial.key, moment.frame))
        for problem, moment in zip(problems, moments, strict=True)
    ]


def tried(states: Sequence[FailureState], spec: EpisodeSpec, backend: Backend) -> list[Correction]:
    """Demonstrates each once, as a build of the spec's cell would, and judges it as strictly."""
    own = {field.name: getattr(spec, field.name) for field in fields(spec) if field.init}
    specs = [replace(OneState(**own), rank=number, state=state) for number, state in enumerate(states)]
    outcomes = {each.rank: outcome for each, outcome in simulate_once(specs, backend)}
    return [
        Correction(state, failure=made)
        if isinstance(made := outcomes[n], str)
        else Correction(state, made.frames)
        for n, state in enumerate(states)
    ]


def _last_fit(score: Score, frame: int, recipe: Recipe) -> tuple[int | None, str | None]:
    """The latest frame up to this one from which an episode may start, and what is wrong with this one."""
    why = None
    for earlier in range(frame, score.goal_frames[-1] - 1, -max(1, round(_STEP_BACK * score.fps))):
        if not (fault := unfit(problem_at(score, earlier), score.trial, recipe)):
            return earlier, why
        why = why or fault
    return None, why
