"""The convex parts that physics takes a shape to be. Lengths are in metres, in the shape's frame."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from blockfactory.planner.geometry import ORIGIN, Array, Pose, Vector, moved, rotation
from blockfactory.planner.shapes.surface import arc, revolved

_CUBE = np.array(
    [
        np.roll([(side, side * u, v) for u, v in corners], axis, axis=1)
        for axis in range(3)
        for side in (1, -1)
        for corners in (((-1, -1), (1, -1), (1, 1)), ((-1, -1), (1, 1), (-1, 1)))
    ],
    float,
)
_UNIT = {
    "box": _CUBE,
    "sphere": revolved(arc((0, 0), 1, -90, 90, 12), sides=24),
}


@dataclass(frozen=True, eq=False)
class Solid:
    """One convex part."""

    kind: Literal["box", "sphere", "capsule", "hull"]
    half: Vector  # the half edges of the box around it
    pose: Pose = ORIGIN
    faces: Array | None = None  # a hull's or a capsule's [triangles, 3, 3] corners, in its own frame

    @property
    def corners(self) -> Array:
        """[triangles, 3, 3]: its surface in the shape's frame."""
        own = _UNIT[self.kind] * self.half if self.faces is None else self.faces
        return own @ rotation(self.pose).T + self.pose[:3]

    @property
    def dimensions(self) -> Vector:
        """Its size as physics engines take it: for a capsule, the radius and half the straight length."""
        x, _, z = self.half
        return (x, z - x, 0.0) if self.kind == "capsule" else self.half


def box(size: Vector, pose: Pose = ORIGIN) -> Solid:
    """A box with those edge lengths."""
    return Solid("box", (size[0] / 2, size[1] / 2, size[2] / 2), pose)


def cylinder(radius: float, height: float, pose: Pose = ORIGIN, sides: int = 24) -> Solid:
    """A prism around its pose's z axis. On a true cylinder, MuJoCo lets things rock and creep for ever."""
    reach = radius / math.cos(math.pi / sides)
    corners = _prism(sides) * np.round((reach, reach, height / 2), 12)
    # With a flat side toward x, and not an edge.
    return replace(hull_of(corners @ rotation(moved(ORIGIN, ORIGIN[:3], math.pi / sides)).T), pose=pose)


@cache
def _prism(sides: int) -> Array:
    return revolved([(1, -1), (1, 1)], sides)


def sphere(radius: float, pose: Pose = ORIGIN) -> Solid:
    """A sphere around the position of its pose."""
    return Solid("sphere", (radius, radius, radius), pose)


def capsule(radius: float, length: float) -> Solid:
    """Along z, with `length` from tip to tip. Unlike a thin hull, it meets a flat pad at two points."""
    half = length / 2 - radius
    profile = [*arc((0, -half), radius, -90, 0, 4), *arc((0, half), radius, 0, 90, 4)]
    return Solid("capsule", (radius, radius, length / 2), ORIGIN, revolved(profile, sides=24))


def hull(points: Array) -> Solid:
    """The convex hull of [n, 3] points."""
    from trimesh.convex import convex_hull  # slow to import, and no built-in shape needs it

    return hull_of(np.array(convex_hull(np.asarray(points, float)).triangles))


def hull_of(corners: Array) -> Solid:
    """The part whose surface is these [triangles, 3, 3] corners, which are convex already."""
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    (x, y, z), centre = ((high - low) / 2).tolist(), (low + high) / 2
    return Solid("hull", (x, y, z), (*centre.tolist(), *ORIGIN[3:]), corners - centre)
