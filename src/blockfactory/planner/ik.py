"""Inverse kinematics: one damped least-squares solver, with a weight for each axis of the hand's pose."""

import math
from functools import cache, partial

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array, rotation
from blockfactory.planner.kinematics import REVOLUTE, Grip, at_rest, chain_of, forward, with_fingers
from blockfactory.planner.lean import Lean
from blockfactory.planner.robots.description import Robot

_FREEDOMS = 6
ALL_AXES = np.ones(_FREEDOMS)  # x, y and z, and the rotations about them, in the base's frame
_POSITION_FIRST = np.array([1, 1, 1, 0.05, 0.05, 0.05])  # for an arm that cannot take every orientation
_MAX_ITERATIONS = 40
_MAX_STEP = 0.3  # radians in one iteration; longer steps jump to other elbow postures
_SMOOTH = 0.05  # radians between two grips, below which a path likely goes on as it went
_SETTLED = 1e-5  # radians in one iteration
_TOLERANCE = 1e-4  # of the weighted error, in metres and radians
_LEAST_DAMPING = 1e-8
_DAMPING = 0.2  # for each unit of error: far from the pose, or out of reach, the steps stay calm
_REST_WEIGHT = 1e-5
_MOST_PULL = 0.4  # radians toward the planner's posture, so that a small step never swings the elbow far


def solve(
    robot: Robot, grips: Array, weights: Array | None = None, tilts: Array | None = None
) -> Array | None:
    """[n, arm joints] radians along a path of [n, 4] grips, or None if one is out of reach.

    The spare joints stay as near as they can to one posture, so a grip always gets the same angles. An axis
    whose weight is 0 is left free. `tilts` are [n] more radians, as for `leans`.
    """
    grips = np.array(grips, dtype=float, order="C")
    return _solve(robot, grips, leans(robot, grips, tilts), weights)


def _solve(robot: Robot, grips: Array, tilts: Array, weights: Array | None = None) -> Array | None:
    rest = at_rest(robot)
    angles = np.empty((len(grips), robot.arm_joints))
    resting = robot.rest, robot.swing, rest.bearing, rest.yaw, float(rest.turning[-1])
    return angles if _follow(_arm(robot, weights), resting, grips, tilts, angles) else None


def leans(robot: Robot, grips: Array, more: Array | None = None) -> Array:
    """[n, 2]: the x and y of the rotation vector that tilts the hand from straight down, at [n, 4] grips.

    `more` adds [n] radians about the line on which the fingers close, so that the pads stay flat on what they
    hold. An arm with five joints has no choice of axis, and leans further from its base.
    """
    if robot.arm_joints < _FREEDOMS:
        return _lean(robot).at(grips, 0.0 if more is None else np.abs(more))
    if more is None:
        return np.zeros((len(grips), 2))
    return np.column_stack([-np.sin(grips[:, 3]) * more, np.cos(grips[:, 3]) * more])


def tilt_at(robot: Robot, grip: Grip) -> float:
    """Radians by which the hand is off straight down."""
    return math.hypot(*leans(robot, np.array([grip]))[0])


def grip_matrix(robot: Robot, grip: Grip) -> Array:
    """The 4x4 pose of the hand at a grip."""
    pose, grips = np.eye(4), np.array([grip], float)
    _aim(grips[0], leans(robot, grips)[0], pose)
    pose[:3, 3] -= robot.jaws.grip_offset * pose[:3, 2]
    return pose


@cache
def _lean(robot: Robot) -> Lean:
    return Lean(robot, partial(_solve, robot))


def reach(
    robot: Robot, pose: Array, start: Array, weights: Array | None = None, pull: float = _MOST_PULL
) -> Array:
    """The arm's angles for a [7] hand pose, searched from `start`; the nearest found if it is out of reach.

    They are in radians, within the joints' limits. For a downward hand they are the ones that `solve`
    chooses, if those are within `pull` radians. With 0, the spare joints stay as they are.
    """
    posture = robot.rest + (math.atan2(pose[1], pose[0]) - at_rest(robot).bearing) * robot.swing
    arm = start[: robot.arm_joints]
    posture = np.clip(posture, arm - pull, arm + pull)
    wanted, joints = np.column_stack([rotation(pose.tolist()), pose[:3]]), with_fingers(robot, start[None])[0]
    _reach(_arm(robot, weights), posture, wanted, joints)
    return joints[: robot.arm_joints]


type _Arm = tuple[Array, Array, Array, Array, int, float, Array, Array, Array, Array]
type _Resting = tuple[Array, Array, float, float, float]  # see `Robot.rest`, `Robot.swing` and `Rest`


def _arm(robot: Robot, weights: Array | None) -> _Arm:
    if weights is None:
        weights = _POSITION_FIRST if robot.arm_joints < _FREEDOMS else ALL_AXES
    return (
        *chain_of(robot),
        robot.hand,
        robot.jaws.grip_offset,
        robot.lower,
        robot.upper,
        robot.spare,
        weights,
    )


@kernel(_nrt=False)
def _aim(grip: Array, lean: Array, out: Array) -> None:
    """Writes the first three rows of the grip's pose."""
    sine, cosine, angle = math.sin(grip[3]), math.cos(grip[3]), math.hypot(lean[0], lean[1])
    x, y = (lean[0] / angle, lean[1] / angle) if angle else (0.0, 0.0)
    for column, (a, b, c) in enumerate(((cosine, sine, 0.0), (sine, -cosine, 0.0), (0.0, 0.0, -1.0))):
        along = (1 - math.cos(angle)) * (a * x + b * y)  # by Rodrigues' formula
        out[0, column] = math.cos(angle) * a + math.sin(angle) * y * c + along * x
        out[1, column] = math.cos(angle) * b - math.sin(angle) * x * c + along * y
        out[2, column] = math.cos(angle) * c + math.sin(angle) * (x * b - y * a)
        out[column, 3] = grip[column]


@kernel()
def _follow(robot: _Arm, resting: _Resting, grips: Array, tilts: Array, angles: Array) -> bool:
    """Solves each grip in turn, from an extrapolation of the answers before it. False if one fails."""
    rest, swing, rest_bearing, rest_yaw, wrist_turning = resting
    arm, scratch, lower, upper = len(rest), _scratch(robot), robot[6], robot[7]
    posture, joints, wanted = np.empty(arm), np.empty(arm), np.empty((3, 4))
    for index in range(len(grips)):
        bearing = math.atan2(grips[index, 1], grips[index, 0]) - rest_bearing
        for i in range(arm):
            posture[i] = rest[i] + bearing * swing[i]
        if index == 0:
            for i in range(arm):
                joints[i] = posture[i]
            joints[arm - 1] += wrist_turning * (grips[0, 3] - rest_yaw - bearing)
        for i in range(arm if index > 1 else 0):
            trend = angles[index - 1, i] - angles[index - 2, i]
            joints[i] += trend if abs(trend) < _SMOOTH else 0.0
        _aim(grips[index], tilts[index], wanted)
        if _converge(robot, scratch, posture, wanted, joints, False) > _TOLERANCE:
            return False
        for i in range(arm):
            if not lower[i] <= joints[i] <= upper[i]:
                return False
            angles[index, i] = joints[i]
    return True


@kernel()
def _reach(robot: _Arm, posture: Array, wanted: Array, joints: Array) -> None:
    _converge(robot, _scratch(robot), posture, wanted, joints, True)


@kernel()
def _scratch(robot: _Arm) -> tuple[Array, ...]:
    arm, links = len(robot[8]), robot[4] + 1
    return np.empty((links, 4, 4)), np.empty(arm), np.empty(6), np.empty((arm, 6)), np.empty((arm, arm + 1))


@kernel(_nrt=False)
def _converge(
    robot: _Arm, scratch: tuple[Array, ...], posture: Array, wanted: Array, joints: Array, must_answer: bool
) -> float:
    """Moves the joints toward a 3x4 pose, and returns the error that is left.

    If it `must_answer` any pose, it damps its steps, leaves out a joint that presses on its limit, and gives
    up the posture before the pose. Otherwise it is plain Gauss-Newton, and the caller refuses a bad result.
    """
    parents, origins, kinds, axes, hand, grip_offset, lower, upper, spare, weights = robot
    arm, pull, missed = len(spare), _REST_WEIGHT, math.inf
    poses, free, error, jacobian, system = scratch
    for iteration in range((1 + must_answer) * _MAX_ITERATIONS):
        forward(parents[: hand + 1], origins, kinds, axes, joints, poses)
        missed = _pose_error(poses[hand], grip_offset, wanted, weights, error)
        _jacobian(poses, kinds, axes, hand, grip_offset, jacobian)
        damping = _LEAST_DAMPING + _DAMPING * missed * must_answer
        for i in range(arm):
            free[i] = 1.0
            for k in range(6):
                jacobian[i, k] *= weights[k]
        for _ in range(arm):
            for i in range(arm):
                total = free[i] * pull * spare[i] * (posture[i] - joints[i])
                for k in range(6):
                    total += free[i] * jacobian[i, k] * error[k]
                system[i, arm] = total
                for j in range(i + 1):
                    total = damping + pull * spare[i] if i == j else 0.0
                    if free[i] and free[j]:
                        for k in range(6):
                            total += jacobian[i, k] * jacobian[j, k]
                    system[i, j] = system[j, i] = total
            _eliminate(system)
            pressing = False
            for i in range(arm * must_answer):
                step = system[i, arm]
                if (step < 0 and joints[i] <= lower[i]) or (step > 0 and joints[i] >= upper[i]):
                    free[i], pressing = 0.0, True
            if not pressing:
                break
        longest = 0.0
        for i in range(arm):
            longest = max(longest, abs(system[i, arm]))
        for i in range(arm):
            moved = joints[i] + system[i, arm] * _MAX_STEP / max(longest, _MAX_STEP)
            joints[i] = min(max(moved, lower[i]), upper[i]) if must_answer else moved
        if longest < _SETTLED and (missed < _TOLERANCE or not (pull and must_answer)):
            break
        # Near a singularity the posture pulls the hand off the pose, which matters more.
        if longest < _SETTLED or iteration == _MAX_ITERATIONS:
            pull = 0.0
    return missed


@kernel(_nrt=False)
def _pose_error(hand: Array, grip_offset: float, wanted: Array, weights: Array, error: Array) -> float:
    """Writes the weighted offset and rotation vector from the hand to a 3x4 pose; returns their size."""
    cosine, sine, size = -0.5, 0.0, 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        error[i] = wanted[i, 3] - hand[i, 3] - grip_offset * hand[i, 2]
        error[3 + i] = 0.0
        for axis in range(3):
            error[3 + i] += (hand[j, axis] * wanted[k, axis] - hand[k, axis] * wanted[j, axis]) / 2
            cosine += hand[i, axis] * wanted[i, axis] / 2
        sine += error[3 + i] ** 2
    sine = math.sqrt(sine)
    to_angle = math.atan2(sine, cosine) / sine if sine > 0 else 1.0
    for i in range(3):
        error[3 + i] *= to_angle
        error[i], error[3 + i] = error[i] * weights[i], error[3 + i] * weights[3 + i]
        size += error[i] ** 2 + error[3 + i] ** 2
    return math.sqrt(size)


@kernel(_nrt=False)
def _jacobian(poses: Array, kinds: Array, axes: Array, hand: int, grip_offset: float, out: Array) -> None:
    joint = 0
    for link in range(hand + 1):
        if kinds[link] != REVOLUTE:
            continue
        for i in range(3):
            out[joint, 3 + i] = 0.0
            for k in range(3):
                out[joint, 3 + i] += poses[link, i, k] * axes[link, k]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            lever_j = poses[hand, j, 3] + grip_offset * poses[hand, j, 2] - poses[link, j, 3]
            lever_k = poses[hand, k, 3] + grip_offset * poses[hand, k, 2] - poses[link, k, 3]
            out[joint, i] = out[joint, 3 + j] * lever_k - out[joint, 3 + k] * lever_j
        joint += 1


@kernel(_nrt=False)
def _eliminate(system: Array) -> None:
    """Solves a positive definite system into its last column. Numba's own solver would need SciPy."""
    size = len(system)
    for pivot in range(size):
        scale = 1.0 / system[pivot, pivot]
        for column in range(pivot + 1, size + 1):
            system[pivot, column] *= scale
        for row in range(pivot + 1, size):
            for column in range(pivot + 1, size + 1):
                system[row, column] -= system[row, pivot] * system[pivot, column]
    for row in range(size - 2, -1, -1):
        for column in range(row + 1, size):
            system[row, size] -= system[row, column] * system[column, size]
