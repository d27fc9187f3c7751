"""Runs controllers in the worlds of a back end, and refills each world when its episode ends."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from blockfactory.planner.arm import WAIT, Wait
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene, State
from blockfactory.sim.backend import Backend

_PATIENCE = 0.002  # seconds between asking, when every world waits


class Controller(Protocol):
    def act(self, state: State) -> Array | Wait | None:
        """This frame's action, WAIT to be asked again with the same state, or None to end the episode."""


@dataclass(frozen=True, eq=False)
class Job[C: Controller]:
    scene: Scene
    controller: C
    max_frames: int


@dataclass(eq=False)
class Rollout[C: Controller]:
    """State i comes before action i; the last state comes after the last action."""

    job: Job[C]
    states: list[State] = field(default_factory=list)
    actions: list[Array] = field(default_factory=list)
    failure: str | None = None  # set if the runner, and not the controller, ended it


def run[C: Controller](backend: Backend, next_job: Callable[[], Job[C] | None]) -> Iterator[Rollout[C]]:
    """Yields rollouts as they end, until no world is busy and `next_job` has nothing.

    `next_job` is asked again after each yield, so a failed rollout can be answered with another try.
    """
    running: dict[int, Rollout[C]] = {}
    steps = 0  # since the last refill
    while True:
        fresh = {}
        for world in range(backend.worlds if steps >= backend.refill_interval or not running else 0):
            if world not in running:
                if (job := next_job()) is None:
                    break
                running[world], fresh[world] = Rollout(job), job.scene
        if not running:
            return
        if fresh:
            backend.reset(fresh)
            steps = 0
        readings = backend.read()
        actions = np.zeros((backend.worlds, backend.action_size), np.float32)
        active = np.zeros(backend.worlds, bool)
        for world, rollout in list(running.items()):
            state = State(
                readings.joints[world], readings.block_poses[world, : len(rollout.job.scene.blocks)]
            )
            action = _advance(rollout, state, readings.diverged[world])
            if action is None:
                yield running.pop(world)
            elif action is not WAIT:
                actions[world], active[world] = action, True
        steps += 1
        if active.any():
            backend.step(actions, active)
        elif running:
            time.sleep(_PATIENCE)


def _advance[C: Controller](rollout: Rollout[C], state: State, diverged: bool) -> Array | Wait | None:
    if len(rollout.states) == len(rollout.actions):
        rollout.states.append(State(state.joints.copy(), state.block_poses.copy()))
    if diverged:
        rollout.failure = "the simulation diverged"
        return None
    action = rollout.job.controller.act(rollout.states[-1])
    if action is None or action is WAIT:
        return action
    if len(rollout.actions) == rollout.job.max_frames:
        rollout.failure = "out of steps"
        return None
    # Rounded before use, so that the stored action is exactly the one that physics saw.
    rollout.actions.append(np.array(action, np.float32))
    return rollout.actions[-1]
