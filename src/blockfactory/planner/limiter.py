"""Keeps a stream of joint targets within the arm's limits of speed and acceleration."""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Robot

_LIMIT_SHARE = 0.97  # leaves room for rounding, and for encoding the action as a hand pose
_STOPPING_SHARE = 0.8  # of the acceleration limits
_BRAKING_SHARE = 0.4  # of the acceleration limits: the braking assumed while catching up


class Limiter:
    """Passes targets within the limits unchanged. It lags behind faster ones, and then catches up."""

    def __init__(self, robot: Robot, fps: int, start: Array, step: Array | float = 0.0) -> None:
        """The last targets were `start`, in radians, after a change of `step` in that frame."""
        self._max_step = _LIMIT_SHARE * robot.max_velocity / fps - robot.resolution
        self._max_change = _LIMIT_SHARE * robot.max_acceleration / fps**2 - 2 * robot.resolution
        self._range = robot.limits
        self._sent, self._step = np.array(start, float), np.zeros(robot.arm_joints) + step
        self._lag = np.zeros(robot.arm_joints)

    def stopping(self) -> Array:
        """[n, arm joints]: the targets that slow the arm evenly to a stop, on a line. Often n is 0."""
        frames = math.ceil(np.abs(self._step / (_STOPPING_SHARE * self._max_change)).max())
        shares = np.cumsum(np.linspace(1, 0, frames + 1)[1:-1])
        return np.clip(self._sent + shares[:, None] * self._step, *self._range)

    def limit(self, wanted: Array) -> Array:
        """The [arm joints] targets to send in place of `wanted`, in radians. Call it once for each frame.

        All joints are held back in proportion, so that the hand keeps its direction.
        """
        goal = np.array(wanted, float)
        _limit(self._max_step, self._max_change, self._range, self._sent, self._step, self._lag, goal)
        return goal


@kernel(_nrt=False)
def _limit(
    max_step: Array, max_change: Array, ends: Array, sent: Array, step: Array, lag: Array, goal: Array
) -> None:
    """Holds the `goal` back where it must. Then `sent`, `step` and `lag` describe this frame."""
    joints, frames, speed, acceleration = range(len(goal)), 0.0, 1.0, 0.0
    for i in joints:
        frames = max(frames, abs(lag[i] / (_BRAKING_SHARE * max_change[i])))
    # Catching up faster than the arm can brake would overshoot.
    kept = max(0.0, 1 - (math.sqrt(2 * frames + 0.25) - 0.5) / frames) if frames else 0.0
    for i in joints:
        goal[i], lag[i] = goal[i] + lag[i] * kept, goal[i]  # `lag` holds what was wanted, until the end
        speed = max(speed, abs((goal[i] - sent[i]) / max_step[i]))
    for i in joints:
        acceleration = max(acceleration, abs(((goal[i] - sent[i]) / speed - step[i]) / max_change[i]))
    for i in joints:
        if speed > 1 or acceleration > 1:
            change = ((goal[i] - sent[i]) / speed - step[i]) / max(acceleration, 1.0)
            goal[i] = min(max(sent[i] + (step[i] + change), ends[0, i]), ends[1, i])
        sent[i], step[i], lag[i] = goal[i], goal[i] - sent[i], goal[i] - lag[i]
