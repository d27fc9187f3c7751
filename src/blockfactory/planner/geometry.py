"""Poses and rotations. A pose is x, y, z, qx, qy, qz, qw: metres in the robot's base frame, z up."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Vector = tuple[float, float, float]
type Pose = tuple[float, ...]

QUARTER_TURN = math.pi / 2
ORIGIN: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def wrap(angle: float, period: float = math.tau) -> float:
    """The equivalent angle nearest to zero."""
    return (angle + period / 2) % period - period / 2


def interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """`np.interp` for one number, in a fraction of its time."""
    if (after := bisect(xs, x)) in (0, len(xs)):
        return ys[-1] if after else ys[0]
    return (ys[after] - ys[after - 1]) / (xs[after] - xs[after - 1]) * (x - xs[after - 1]) + ys[after - 1]


def rotation_rows(pose: Sequence[float]) -> tuple[Vector, Vector, Vector]:
    """The rows of `rotation` as plain tuples, which are quicker than an array for scalar work."""
    x, y, z, w = pose[3:]
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


def rotation(pose: Sequence[float]) -> Array:
    """The 3x3 matrix of a pose's orientation."""
    return np.array(rotation_rows(pose))


def matrix(pose: Sequence[float]) -> Array:
    """The 4x4 matrix of a pose."""
    xs, ys, zs = rotation_rows(pose)
    return np.array([*xs, pose[0], *ys, pose[1], *zs, pose[2], 0.0, 0.0, 0.0, 1.0]).reshape(4, 4)


def _verticality(pose: Pose) -> Vector:
    """How far each of the body's axes points up or down, from 0 to 1."""
    _, _, _, x, y, z, w = pose
    return abs(2 * (x * z - y * w)), abs(2 * (y * z + x * w)), abs(1 - 2 * (x * x + y * y))


def vertical_axis(pose: Pose) -> int:
    """Which of the body's axes is nearest to the vertical."""
    x, y, z = _verticality(pose)
    return 2 if z > x and z > y else int(y > x)


def tilt(pose: Pose) -> float:
    """The angle in radians by which a box is off lying flat on any of its faces."""
    return math.acos(min(1.0, max(_verticality(pose))))


def heading(pose: Pose) -> float:
    """The yaw of the first level axis of a box: its x axis, unless that one points up or down."""
    x, y, z, w = pose[3:]
    if vertical_axis(pose) == 0:
        return math.atan2(1 - 2 * (x * x + z * z), 2 * (x * y - z * w))
    return math.atan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))


def moved(pose: Pose, position: Sequence[float], turn: float) -> Pose:
    """The pose at a new position, turned by `turn` radians counter-clockwise about the vertical."""
    x, y, z, w = pose[3:]
    s, c = math.sin(turn / 2), math.cos(turn / 2)
    return (*position, c * x - s * y, c * y + s * x, c * z + s * w, c * w - s * z)


def rotated(pose: Pose, axis: Sequence[float], angle: float) -> Pose:
    """The pose in its place, turned about a unit axis of the base frame."""
    x, y, z, w = pose[3:]
    (a, b, c), d = (part * math.sin(angle / 2) for part in axis), math.cos(angle / 2)
    turned = d * x + a * w + b * z - c * y, d * y + b * w + c * x - a * z, d * z + c * w + a * y - b * x
    return (*pose[:3], *turned, d * w - a * x - b * y - c * z)


def between(first: Pose, second: Pose, share: float) -> Pose:
    """A pose that share of the way from one to the other, turning the shorter way."""
    sign = math.copysign(1, sum(a * b for a, b in zip(first[3:], second[3:], strict=True)))
    ends = zip(first, (*second[:3], *(sign * part for part in second[3:])), strict=True)
    mixed = [a + share * (b - a) for a, b in ends]
    return (*mixed[:3], *(part / math.hypot(*mixed[3:]) for part in mixed[3:]))


def angle_between(first: Pose, second: Pose) -> float:
    """The size of the rotation from one orientation to the other, in radians."""
    return 2 * math.acos(min(1.0, abs(sum(map(mul, first[3:], second[3:])))))


def flat_distance(first: Sequence[float], second: Sequence[float]) -> float:
    """The distance between two points as seen from above."""
    return math.hypot(first[0] - second[0], first[1] - second[1])


@dataclass(frozen=True)
class Rectangle:
    """A part of the table top: inclusive ranges in metres."""

    x: tuple[float, float]
    y: tuple[float, float]

    @property
    def centre(self) -> tuple[float, float]:
        return sum(self.x) / 2, sum(self.y) / 2

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        """The rectangle's point that is nearest to the given one."""
        return min(max(x, self.x[0]), self.x[1]), min(max(y, self.y[0]), self.y[1])

    def distance(self, x: float, y: float) -> float:
        """Metres from a point to the rectangle; zero inside it."""
        return math.dist((x, y), self.nearest(x, y))

    def nearest_part(self, other: "Rectangle") -> "Rectangle":
        """The overlap of the two, or the edge or corner of this one that faces the other."""
        low, high = self.nearest(other.x[0], other.y[0]), self.nearest(other.x[1], other.y[1])
        return Rectangle((low[0], high[0]), (low[1], high[1]))

    def shrunk(self, by: float) -> "Rectangle":
        """With each edge moved inward by that many metres, or outward if negative."""
        return Rectangle((self.x[0] + by, self.x[1] - by), (self.y[0] + by, self.y[1] - by))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Rectangle":
        return cls(tuple(data["x"]), tuple(data["y"]))
