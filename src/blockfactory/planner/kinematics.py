"""Forward kinematics, for many configurations at a time."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.robots.parts import posed

_FIXED, REVOLUTE, _PRISMATIC = range(3)


class Grip(NamedTuple):
    """A downward hand's pose: the point between its closed pads, in metres in the base frame, and its yaw.

    At yaw 0 the fingers close along y. The yaw is in radians, and is not wrapped. An arm with five joints
    tilts its hand where it must, as `lean` says.
    """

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
    """[n, links, 4, 4] poses in the base frame, for [n, joints] positions of the arm and fingers."""
    return _link_poses(*chain_of(robot), np.array(joints, dtype=float, order="C"))


def grip_of(robot: Robot, joints: Array) -> Grip:
    """The grip of one configuration. Its yaw follows the wrist past half a turn."""
    joints = np.ascontiguousarray(joints, float)
    rest = at_rest(robot)
    return Grip(
        *_grip_of(*chain_of(robot), robot.hand, robot.jaws.grip_offset, rest.turning, rest.unwound, joints)
    )


class Rest(NamedTuple):
    """The hand at the robot's posture of rest, in radians."""

    bearing: float  # of the grip, from the base
    yaw: float
    turning: Array  # for each of the arm's joints, 1 or -1 if it turns the hand about the vertical
    unwound: float  # with `turning @ angles`, roughly the yaw


@cache
def at_rest(robot: Robot) -> Rest:
    """Where the hand is at rest, and how the joints turn it."""
    poses = posed(robot.links[: robot.hand + 1], robot.rest)
    hand, turning = poses[-1], np.sign(robot.swing)
    wrist = max(index for index in range(robot.hand + 1) if robot.links[index].joint != "fixed")
    turning[-1] = np.sign(poses[wrist][2, :3] @ robot.links[wrist].axis)
    x, y, _ = hand[:3, 3] + robot.jaws.grip_offset * hand[:3, 2]
    yaw = math.atan2(hand[1, 0] + hand[0, 1], hand[0, 0] - hand[1, 1])
    return Rest(math.atan2(y, x), yaw, turning, yaw - float(turning @ robot.rest))


def ee_poses(robot: Robot, joints: Array) -> Array:
    """[n, 7] poses of the point between the finger pads, for n rows that start with the arm's angles.

    The quaternion is the product of the joints' own, so its sign never jumps while the arm moves. A downward
    hand has (cos(yaw / 2), sin(yaw / 2), 0, 0).
    """
    return _poses_with(robot, _origin_turns(robot), joints)


def _poses_with(robot: Robot, turns: Array, joints: Array) -> Array:
    return _ee_poses(*chain_of(robot), turns, robot.hand, robot.jaws.grip_offset, with_fingers(robot, joints))


@cache
def _origin_turns(robot: Robot) -> Array:
    """The quaternions of the origins from the base to the hand, and none for links off that way."""
    turns, link = np.tile([0.0, 0, 0, 1], (robot.hand + 1, 1)), robot.hand
    while link >= 0:
        turns[link], link = quaternion_of(robot.links[link].origin), robot.links[link].parent
    half = at_rest(robot).yaw / 2
    turns[0] *= np.sign(
        _poses_with(robot, turns, robot.rest[None])[0, 3:5] @ (math.cos(half), math.sin(half))
    )
    return turns


def quaternion_of(pose: Array) -> Array:
    """Of a 4x4 pose, at any angle: the largest row of its outer product with itself."""
    turn = pose[:3, :3]
    outer, trace = np.empty((4, 4)), np.trace(turn)
    outer[:3, :3], outer[3, 3] = turn + turn.T + (1 - trace) * np.eye(3), 1 + trace
    outer[3, :3] = outer[:3, 3] = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    row = outer[outer.diagonal().argmax()]
    return row / np.linalg.norm(row)


def with_fingers(robot: Robot, rows: Array) -> Array:
    """[n, joints] positions with the gripper's at zero, from n rows that start with the arm's angles."""
    joints = np.zeros((len(rows), len(robot.lower)))
    joints[:, : robot.arm_joints] = rows[:, : robot.arm_joints]
    return joints


@cache
def chain_of(robot: Robot) -> _Chain:
    """The links as the arrays that kernels take."""
    kinds = {"fixed": _FIXED, "revolute": REVOLUTE, "prismatic": _PRISMATIC}
    return _Chain(
        np.array([link.parent for link in robot.links]),
        np.array([link.origin for link in robot.links]),
        np.array([kinds[link.joint] for link in robot.links]),
        np.array([link.axis for link in robot.links]),
    )


@kernel(inline="always")
def compose(first: Array, second: Array, out: Array) -> None:
    """Writes the product of two rigid 4x4 transforms. `out` may be the first."""
    for row in range(3):
        x, y, z, shift = first[row, 0], first[row, 1], first[row, 2], first[row, 3]
        for column in range(4):
            out[row, column] = x * second[0, column] + y * second[1, column] + z * second[2, column]
        out[row, 3] += shift
        out[3, row] = 0.0
    out[3, 3] = 1.0


@kernel(_nrt=False)
def forward(parents: Array, origins: Array, kinds: Array, axes: Array, joints: Array, out: Array) -> None:
    """Writes the [links, 4, 4] poses in the base frame to `out`, for one configuration of a `chain_of`."""
    joint = 0
    for link in range(len(parents)):
        pose, (x, y, z) = out[link], (axes[link, 0], axes[link, 1], axes[link, 2])
        if parents[link] < 0:
            for cell in range(16):
                pose[cell // 4, cell % 4] = origins[link, cell // 4, cell % 4]
        else:
            compose(out[parents[link]], origins[link], pose)
        if kinds[link] == REVOLUTE:
            sine, cosine = math.sin(joints[joint]), math.cos(joints[joint])
            for row in range(3):  # by Rodrigues' formula
                a, b, c = pose[row, 0], pose[row, 1], pose[row, 2]
                along = (1 - cosine) * (a * x + b * y + c * z)
                pose[row, 0] = cosine * a + sine * (b * z - c * y) + along * x
                pose[row, 1] = cosine * b + sine * (c * x - a * z) + along * y
                pose[row, 2] = cosine * c + sine * (a * y - b * x) + along * z
        elif kinds[link] == _PRISMATIC:
            for row in range(3):
                pose[row, 3] += joints[joint] * (pose[row, 0] * x + pose[row, 1] * y + pose[row, 2] * z)
        joint += kinds[link] != _FIXED


@kernel()
def _link_poses(parents: Array, origins: Array, kinds: Array, axes: Array, joints: Array) -> Array:
    poses = np.empty((len(joints), len(parents), 4, 4))
    for index in range(len(joints)):
        forward(parents, origins, kinds, axes, joints[index], poses[index])
    return poses


@kernel()
def _grip_of(
    parents: Array,
    origins: Array,
    kinds: Array,
    axes: Array,
    hand: int,
    grip_offset: float,
    turning: Array,
    unwound: float,
    joints: Array,
) -> tuple[float, float, float, float]:
    poses = np.empty((hand + 1, 4, 4))
    forward(parents[: hand + 1], origins, kinds, axes, joints, poses)
    pose, rough = poses[hand], unwound
    for joint in range(len(turning)):
        rough += joints[joint] * turning[joint]
    yaw = math.atan2(pose[1, 0] + pose[0, 1], pose[0, 0] - pose[1, 1])  # which no tilt changes
    x, y, z = (
        pose[0, 3] + grip_offset * pose[0, 2],
        pose[1, 3] + grip_offset * pose[1, 2],
        pose[2, 3] + grip_offset * pose[2, 2],
    )
    return x, y, z, yaw + math.tau * round((rough - yaw) / math.tau)


@kernel()
def product(first: Array, second: Array) -> Array:
    """The product of two x, y, z, w quaternions: the rotation `second`, and then `first`."""
    result = np.empty(4)
    _multiply(first, second, result)
    return result


@kernel()
def _multiply(first: Array, second: Array, result: Array) -> None:
    result[3] = first[3] * second[3]
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        result[i] = first[3] * second[i] + first[i] * second[3] + first[j] * second[k] - first[k] * second[j]
        result[3] -= first[i] * second[i]


@kernel()
def _ee_poses(
    parents: Array,
    origins: Array,
    kinds: Array,
    axes: Array,
    turns: Array,
    hand: int,
    grip_offset: float,
    joints: Array,
) -> Array:
    poses, links, turn = np.empty((len(joints), 7)), np.empty((len(parents), 4, 4)), np.empty(4)
    quaternion, spare = np.empty(4), np.empty(4)
    for index in range(len(joints)):
        forward(parents, origins, kinds, axes, joints[index], links)
        quaternion[0] = quaternion[1] = quaternion[2] = 0.0
        quaternion[3], joint = 1.0, 0
        for link in range(hand + 1):
            _multiply(quaternion, turns[link], spare)
            quaternion, spare = spare, quaternion
            if kinds[link] == REVOLUTE:
                turn[3] = math.cos(joints[index, joint] / 2)
                for i in range(3):
                    turn[i] = math.sin(joints[index, joint] / 2) * axes[link, i]
                _multiply(quaternion, turn, spare)
                quaternion, spare = spare, quaternion
                joint += 1
        for i in range(3):
            poses[index, i] = links[hand, i, 3] + grip_offset * links[hand, i, 2]
        for i in range(4):
            poses[index, 3 + i] = quaternion[i]
    return poses
