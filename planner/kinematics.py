"""Forward and inverse kinematics, for many configurations at a time."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robot import Robot

_FIXED, _REVOLUTE, _PRISMATIC = range(3)
_MAX_ITERATIONS = 40
_MAX_STEP = 0.3  # radians in one iteration; longer steps jump to other elbow postures
_SETTLED = 1e-5  # radians in one iteration
_TOLERANCE = 1e-4  # metres and radians, summed
_DAMPING = 1e-8
_REST_WEIGHT = 1e-5


class Grip(NamedTuple):
    """Where a downward hand has its finger pads. At yaw 0 they close along y; yaw is not wrapped."""

    x: float
    y: float
    z: float
    yaw: float


class _Chain(NamedTuple):
    parents: Array
    origins: Array
    kinds: Array
    axes: Array


def link_poses(robot: Robot, joints: Array) -> Array:
    """[n, links, 4, 4] poses for [n, joints] positions of the arm and fingers."""
    return _link_poses(*_chain(robot), np.array(joints, dtype=float, order="C"))


def grip_of(robot: Robot, joints: Array) -> Grip:
    """The grip of one configuration. Its yaw follows the wrist past half a turn."""
    hand = link_poses(robot, joints[None])[0, robot.hand]
    x, y, z = (hand[:3, 3] + robot.grip_offset * hand[:3, 2]).tolist()
    wrist = robot.arm_joints - 1
    rough = float(joints[:wrist] @ (robot.swing[:wrist] > 0) - joints[wrist] + robot.rest[wrist])
    return Grip(x, y, z, rough + math.remainder(math.atan2(hand[1, 0], hand[0, 0]) - rough, math.tau))


def grip_matrix(robot: Robot, grip: Grip) -> Array:
    """The 4x4 pose of the hand at a grip."""
    sine, cosine = math.sin(grip.yaw), math.cos(grip.yaw)
    rows = [cosine, sine, 0, grip.x], [sine, -cosine, 0, grip.y], [0, 0, -1, grip.z + robot.grip_offset]
    return np.array([*rows, [0, 0, 0, 1]])


def solve(robot: Robot, grips: Array) -> Array | None:
    """[n, arm joints] angles along a path of [n, 4] grips, or None if one is out of reach.

    The spare joints stay as near as they can to one posture, so a grip always gets the same angles.
    """
    grips = np.array(grips, dtype=float, order="C")
    arm = robot.arm_joints
    bearings = np.array([math.atan2(y, x) for x, y in grips[:, :2].tolist()])
    postures = robot.rest + bearings[:, None] * robot.swing
    start = np.concatenate([postures[0], robot.upper[arm:]])
    start[arm - 1] += bearings[0] - grips[0, 3]
    angles = _solve(*_chain(robot), robot.hand, robot.grip_offset, postures, robot.spare, start, grips)
    # NaN, which marks a grip that was not reached, fails the comparison too.
    return angles if ((angles >= robot.lower[:arm]) & (angles <= robot.upper[:arm])).all() else None


@cache
def _chain(robot: Robot) -> _Chain:
    kinds = {"fixed": _FIXED, "revolute": _REVOLUTE, "prismatic": _PRISMATIC}
    return _Chain(
        np.array([link.parent for link in robot.links]),
        np.array([link.origin for link in robot.links]),
        np.array([kinds[link.joint] for link in robot.links]),
        np.array([link.axis for link in robot.links]),
    )


@kernel()
def compose(first: Array, second: Array, out: Array) -> None:
    """Writes the product of two rigid 4x4 transforms, neither of which may be `out`."""
    for row in range(4):
        for column in range(4):
            total = 0.0
            for k in range(4):
                total += first[row, k] * second[k, column]
            out[row, column] = total


@kernel()
def _forward(parents: Array, origins: Array, kinds: Array, axes: Array, joints: Array, out: Array) -> None:
    motion, local = np.zeros((4, 4)), np.empty((4, 4))
    motion[3, 3] = 1.0
    joint = 0
    for link in range(len(parents)):
        axis = axes[link]
        angle = joints[joint] if kinds[link] == _REVOLUTE else 0.0
        slide = joints[joint] if kinds[link] == _PRISMATIC else 0.0
        joint += kinds[link] != _FIXED
        sine, cosine = math.sin(angle), math.cos(angle)
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            motion[i, i] = cosine + (1 - cosine) * axis[i] * axis[i]
            motion[i, j] = (1 - cosine) * axis[i] * axis[j] - sine * axis[k]
            motion[j, i] = (1 - cosine) * axis[i] * axis[j] + sine * axis[k]
            motion[i, 3] = slide * axis[i]
        if parents[link] < 0:
            compose(origins[link], motion, out[link])
        else:
            compose(origins[link], motion, local)
            compose(out[parents[link]], local, out[link])


@kernel()
def _link_poses(parents: Array, origins: Array, kinds: Array, axes: Array, joints: Array) -> Array:
    poses = np.empty((len(joints), len(parents), 4, 4))
    for index in range(len(joints)):
        _forward(parents, origins, kinds, axes, joints[index], poses[index])
    return poses


@kernel()
def _solve(
    parents: Array,
    origins: Array,
    kinds: Array,
    axes: Array,
    hand: int,
    grip_offset: float,
    postures: Array,
    spare: Array,
    joints: Array,
    grips: Array,
) -> Array:
    """Gauss-Newton on each grip in turn, starting from the answer for the one before."""
    arm = len(spare)
    angles = np.full((len(grips), arm), np.nan)
    poses = np.empty((len(parents), 4, 4))
    error, jacobian, system = np.empty(6), np.empty((arm, 6)), np.empty((arm, arm + 1))
    for index in range(len(grips)):
        missed = math.inf
        for _ in range(_MAX_ITERATIONS):
            _forward(parents, origins, kinds, axes, joints, poses)
            missed = _grip_error(poses[hand], grip_offset, grips[index], error)
            _jacobian(poses, kinds, axes, hand, grip_offset, jacobian)
            for i in range(arm):
                system[i, arm] = _REST_WEIGHT * spare[i] * (postures[index, i] - joints[i])
                for k in range(6):
                    system[i, arm] += jacobian[i, k] * error[k]
                for j in range(arm):
                    system[i, j] = _DAMPING + _REST_WEIGHT * spare[i] if i == j else 0.0
                    for k in range(6):
                        system[i, j] += jacobian[i, k] * jacobian[j, k]
            _eliminate(system)
            longest = 0.0
            for i in range(arm):
                longest = max(longest, abs(system[i, arm]))
            for i in range(arm):
                joints[i] += system[i, arm] * _MAX_STEP / max(longest, _MAX_STEP)
            if longest < _SETTLED:
                break
        if missed > _TOLERANCE:
            return angles
        for i in range(arm):
            angles[index, i] = joints[i]
    return angles


@kernel()
def _grip_error(hand: Array, grip_offset: float, grip: Array, error: Array) -> float:
    """Writes the offset and small rotation from the hand to the grip; returns their size."""
    sine, cosine = math.sin(grip[3]), math.cos(grip[3])
    wanted = ((cosine, sine, 0.0), (sine, -cosine, 0.0), (0.0, 0.0, -1.0))
    size = 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        error[i] = grip[i] - hand[i, 3] - grip_offset * hand[i, 2]
        error[3 + i] = 0.0
        for axis in range(3):
            error[3 + i] += (hand[j, axis] * wanted[axis][k] - hand[k, axis] * wanted[axis][j]) / 2
        size += abs(error[i]) + abs(error[3 + i])
    return size


@kernel()
def _jacobian(poses: Array, kinds: Array, axes: Array, hand: int, grip_offset: float, out: Array) -> None:
    joint = 0
    for link in range(hand + 1):
        if kinds[link] != _REVOLUTE:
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


@kernel()
def _eliminate(system: Array) -> None:
    """Solves a positive definite system in place. Numba's own solver would need SciPy."""
    for pivot in range(len(system)):
        scale = system[pivot, pivot]
        for column in range(pivot, system.shape[1]):
            system[pivot, column] /= scale
        for row in range(len(system)):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(pivot, system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
