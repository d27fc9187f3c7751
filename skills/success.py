"""Judges an episode from simulator state alone."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from blockfactory.planner.arrangement import same_pose
from blockfactory.planner.geometry import Array, angle_between
from blockfactory.planner.predicates import Goal
from blockfactory.planner.robot import Robot
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.subgoals import settled
from blockfactory.planner.world import World

REST_SECONDS = 0.25
_REST_DISTANCE, _REST_ANGLE = 0.001, math.radians(1)  # the most that a block at rest moves in that time


class Judge:
    """Watches the states of one episode, starting with the one before the first action."""

    def __init__(self, robot: Robot, scene: Scene, goal: Goal, fps: int, moved: Collection[int]) -> None:
        """`moved` holds the blocks that may leave their places; all others are bystanders."""
        self._robot, self._scene, self._goal, self._moved = robot, scene, goal, moved
        self._window = math.ceil(REST_SECONDS * fps) + 1
        self._recent: list[World] = []
        start = World.at_start(robot, scene).arrangement
        self._settled = settled(goal, start)
        self._to_settle = set(start.blocks) - self._settled

    def watch(self, state: State) -> None:
        self._recent = [*self._recent, World.observed(self._robot, self._scene, state)][-self._window :]
        self._settled = settled(self._goal, self._recent[-1].arrangement)

    @property
    def progress(self) -> float:
        """The share of the blocks that had to be put in place that now are, and are out of the hand."""
        done = self._settled - {self._recent[-1].held}
        return len(done & self._to_settle) / len(self._to_settle) if self._to_settle else 1.0

    @property
    def objection(self) -> str | None:
        """Why the episode is no success at this instant; None if it is one."""
        now = self._recent[-1].arrangement
        if len(self._settled) < len(now.blocks):
            return "goal not met"
        if any(world.held is not None for world in self._recent):
            return "block not released"
        bystanders = (block for block in now.blocks if block not in self._moved)
        if not all(same_pose(now.poses[block], self._scene.blocks[block].pose) for block in bystanders):
            return "bystander disturbed"
        at_rest = len(self._recent) == self._window and all(
            math.dist(pose[:3], earlier[:3]) <= _REST_DISTANCE and angle_between(pose, earlier) <= _REST_ANGLE
            for world in self._recent
            for pose, earlier in zip(now.poses, world.arrangement.poses, strict=True)
        )
        return None if at_rest else "blocks not at rest"

    def score(self, states: Sequence[State]) -> tuple[Array, Array]:
        """Watches a whole episode; returns the progress and the success after each action."""
        self.watch(states[0])
        rewards, successes = [], []
        for state in states[1:]:
            self.watch(state)
            rewards.append(self.progress)
            successes.append(self.objection is None)
        return np.array(rewards, np.float32), np.array(successes, bool)
