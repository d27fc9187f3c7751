"""Turns orders into trajectories: draws a problem, demonstrates it, judges it, and tries again if need be."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

import numpy as np

from blockfactory.build.order import Order
from blockfactory.episode import Trajectory
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.demonstrator import Demonstrator
from blockfactory.planner.predicates import goal_to_json
from blockfactory.planner.robot import panda
from blockfactory.sim.backend import Backend
from blockfactory.sim.runner import Job, Rollout, run
from blockfactory.skills.primitives import PRIMITIVES
from blockfactory.skills.skill import NoProblem, Problem
from blockfactory.skills.success import Judge

MAX_ATTEMPTS = 20
_MAX_SECONDS = 120  # of simulated time


@dataclass(frozen=True)
class _Attempt:
    order: Order
    failures: tuple[str, ...] = ()

    def next(self, cause: str) -> "_Attempt":
        failures = (*self.failures, cause)
        if len(failures) < MAX_ATTEMPTS:
            return _Attempt(self.order, failures)
        causes = "; ".join(f"{cause} ({count} times)" for cause, count in Counter(failures).most_common())
        raise BlockfactoryError(
            f"entry {self.order.entry!r} in region {self.order.region!r}: {MAX_ATTEMPTS} attempts in a row"
            f" failed: {causes}. Give it more room, fewer blocks or more friction."
        )


def simulate(orders: Iterable[Order], backend: Backend) -> Iterator[tuple[Order, Trajectory]]:
    """Yields each order's trajectory when it is done. The orders share the back end's frame rate."""
    fresh = map(_Attempt, orders)
    retries: deque[_Attempt] = deque()
    running: dict[Job[Demonstrator], tuple[_Attempt, Problem]] = {}

    def next_job() -> Job[Demonstrator] | None:
        while attempt := retries.popleft() if retries else next(fresh, None):
            try:
                problem = attempt.order.problem(len(attempt.failures))
            except NoProblem as reason:
                retries.append(attempt.next(f"no scene: {reason}"))
                continue
            fps = attempt.order.fps
            demonstrator = Demonstrator(panda(), problem.scene, problem.goal, PRIMITIVES, fps)
            job = Job(problem.scene, demonstrator, _MAX_SECONDS * fps)
            running[job] = attempt, problem
            return job
        return None

    for rollout in run(backend, next_job):
        attempt, problem = running.pop(rollout.job)
        result = _judged(attempt, problem, rollout)
        if isinstance(result, str):
            retries.append(attempt.next(result))
        else:
            yield attempt.order, result


def _judged(attempt: _Attempt, problem: Problem, rollout: Rollout[Demonstrator]) -> Trajectory | str:
    """The trajectory, or the cause of its failure."""
    demonstrator = rollout.job.controller
    if cause := rollout.failure or demonstrator.failure:
        return cause
    if not rollout.actions:
        return "solved from the start"
    moved = {step.block for step in demonstrator.executed}
    judge = Judge(panda(), problem.scene, problem.goal, attempt.order.fps, moved)
    rewards, successes = judge.score(rollout.states)
    return judge.objection or Trajectory(
        key=attempt.order.episode_key(len(attempt.failures)),
        scene=problem.scene,
        instruction=problem.instruction,
        goal=goal_to_json(problem.goal),
        plan=[asdict(step) for step in demonstrator.executed],
        failures=attempt.failures,
        joints=np.array([state.joints for state in rollout.states]),
        block_poses=np.array([state.block_poses for state in rollout.states]),
        actions=np.array(rollout.actions),
        rewards=rewards,
        successes=successes,
    )
