"""Runs a batch of episodes in step, and asks the policy once for all of them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from blockfactory.evaluate.guard import PolicyError, checked_actions, guarded
from blockfactory.evaluate.observing import Observer
from blockfactory.evaluate.policy import Policy
from blockfactory.evaluate.problems import Trial
from blockfactory.evaluate.scoring import DIVERGED, Score
from blockfactory.evaluate.shoves import Shoves
from blockfactory.evaluate.stress import SUITES
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import MAX_BLOCKS, Scene, State
from blockfactory.sim.backend import Backend, Readings
from blockfactory.sim.runner import Job, run

_NO_LIMIT = -1  # a score knows when its time is up


class Wave:
    """The runner asks each world's controller in turn, but a policy must see all worlds first.

    So a wave stands between the runner and the back end, and sees each frame's readings as they pass.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        backend: Backend,
        policy: Policy,
        observer: Observer,
        timeout: float | None,
    ) -> None:
        self.robot, self.worlds, self.action_size = backend.robot, backend.worlds, backend.action_size
        self.exact, self.refill_interval = backend.exact, backend.refill_interval
        self._backend, self._policy, self._observer, self._timeout = backend, policy, observer, timeout
        self._space = trials[0].order.execution.action_space
        self._scores = [Score(trial) for trial in trials]
        self._shoves = {
            row: Shoves(score)
            for row, score in enumerate(self._scores)
            if score.trial.stress.part in SUITES["forces"]
        }
        self._actions: deque[Array] = deque()  # [rows, 8] for this frame and the next

    def play(self) -> Iterator[Score]:
        """Yields each episode as it ends."""
        rows = [_Row(self, row) for row in range(len(self._scores))]
        jobs = (
            Job(s.trial.problem.scene, r, _NO_LIMIT, self._space)
            for s, r in zip(self._scores, rows, strict=True)
        )
        unreported = dict(enumerate(self._scores))
        with guarded("the policy", self._timeout):
            self._policy.reset(len(rows))
        try:
            for rollout in run(self, lambda: next(jobs, None)):
                yield unreported.pop(rollout.job.controller.row)
        except Exception:
            yield from (score for score in unreported.values() if score.done)
            raise

    def action(self, row: int) -> Array | None:
        if self._scores[row].done:
            return None
        if not self._actions:
            self._actions.extend(self._ask(self._scores[row]).swapaxes(0, 1))
        return self._actions[0][row]

    def _ask(self, running: Score) -> Array:
        observation = self._observer.observe(self._scores, self._policy.inputs)
        try:
            with guarded("the policy", self._timeout):
                answer = self._policy.act(observation)
            done = np.array([score.done for score in self._scores])
            return checked_actions(answer, done, self._space, self._observer.gripper.commands)
        except PolicyError as error:
            batch = f"a batch of {len(self._scores)}"
            raise PolicyError(f"at frame {running.frame} of {batch}, {error}") from error.__cause__

    def read(self) -> Readings:
        readings = self._backend.read()
        for row, score in enumerate(self._scores):
            if score.done:
                continue
            if readings.diverged[row] and score.states:
                score.stop(DIVERGED)
            else:
                poses = readings.block_poses[row, : len(score.scene.blocks)]
                score.watch(State(readings.joints[row].copy(), poses.copy()), readings.touch[row].copy())
        return readings

    def step(self, actions: Array, active: Array, forces: Array | None = None) -> None:
        if self._shoves:
            forces = np.zeros((self.worlds, len(self.robot.links) + MAX_BLOCKS, 3))
            for row, shoves in self._shoves.items():
                if active[row]:
                    shoves.apply(forces[row])
        self._backend.step(actions, active, forces)
        self._actions.popleft()

    def reset(self, scenes: Mapping[int, Scene]) -> None:
        self._backend.reset(scenes)

    def contact_forces(self) -> Array:
        return self._backend.contact_forces()


@dataclass(frozen=True)
class _Row:
    wave: Wave
    row: int

    def act(self, state: State) -> Array | None:
        return self.wave.action(self.row)
