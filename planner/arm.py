"""The arm as a primitive's controller drives it: one action at a time, with the latest state at hand."""

from collections.abc import Iterator
from enum import Enum
from typing import Final

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import solve
from blockfactory.planner.robot import Robot
from blockfactory.planner.scene import State
from blockfactory.planner.timing import Motion

OPEN, CLOSED = 0.0, 1.0
_RELEASE_GAP = 0.003
_GRIPPER_SECONDS = 0.6  # longer than any stroke takes, unless the fingers are jammed


class Wait(Enum):
    WAIT = "a controller's answer while it has no action yet; its world stands still"


WAIT: Final = Wait.WAIT


class Arm:
    """Whoever consumes the actions sets `state` before asking for the next."""

    def __init__(self, robot: Robot, fps: int, state: State) -> None:
        self.robot = robot
        self.fps = fps
        self.state = state
        self.command = np.append(state.joints[: robot.arm_joints], OPEN)

    @property
    def opening(self) -> float:
        """Each finger's distance from the middle."""
        return float(self.state.joints[self.robot.arm_joints :].mean())

    def follow(self, motion: Motion, close_within: float = 0.0) -> Iterator[Array]:
        """The fingers start to close once the hand is less than `close_within` above the end."""
        grips = motion.sample(self.fps)
        angles = solve(self.robot, grips)
        # A path that grazes a joint limit between the planner's samples is not started; the check then fails.
        if angles is None:
            return
        arriving = np.linalg.norm(grips - grips[-1], axis=1) < close_within
        arriving = np.logical_and.accumulate(arriving[::-1])[::-1]
        for row, close in zip(angles[1:], arriving[1:], strict=True):
            self.command = np.append(row, CLOSED if close else self.command[-1])
            yield self.command

    def close_to(self, opening: float) -> Iterator[Array]:
        return self._work_gripper(CLOSED, opening)

    def release(self) -> Iterator[Array]:
        """Ends as soon as the fingers are clear of what they held; they go on to open fully."""
        return self._work_gripper(OPEN, self.opening + _RELEASE_GAP)

    def _work_gripper(self, command: float, opening: float) -> Iterator[Array]:
        self.command = np.append(self.command[:-1], command)
        for _ in range(round(_GRIPPER_SECONDS * self.fps)):
            if self.opening <= opening if command == CLOSED else self.opening >= opening:
                return
            yield self.command
