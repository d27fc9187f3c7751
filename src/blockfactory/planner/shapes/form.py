"""A shape at one size, and the geometry that the planner and physics work out from its parts."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from blockfactory.planner.geometry import (
    ORIGIN,
    QUARTER_TURN,
    Array,
    Pose,
    Vector,
    heading,
    matrix,
    moved,
    rotation,
    rotation_rows,
    tilt,
    vertical_axis,
)
from blockfactory.planner.shapes.grasps import Grasp, central, find_grasps, posed_grasps
from blockfactory.planner.shapes.registry import shape_named
from blockfactory.planner.shapes.shape import Shape, Traits
from blockfactory.planner.shapes.solids import Solid
from blockfactory.planner.shapes.surface import area_vectors, distinct

_SPACING, _MOST_POINTS = 0.0015, 6000
_PLASTIC = 1.324717957  # its powers spread points evenly over a square
_FLAT = 0.001  # how far below its top a surface can still bear another object
_LEVEL = math.cos(math.radians(8))  # and how far it can slope
_BEARING, _BORNE = 0.2, 0.12  # in shares of its width: how far a flat top reaches each way, and the slack


# What a task can be done with. Each kind is a part of the next.
type Handling = Literal["glyphs", "boxes", "flat tops", "graspable", "anything"]


class Inertial(NamedTuple):
    """A solid of even density, in the shape's frame."""

    volume: float
    centre: Array
    inertia: Array  # 3x3 about that centre, for each kilogram


class Form:
    """All of an object that does not depend on where it is. Poses and results are in the base frame."""

    def __init__(self, shape: Shape, size: Vector) -> None:
        self.shape, self.size, self.cavity = shape, size, shape.cavity(size)
        self.is_hollow = bool(self.cavity or shape.slots)  # things go into it, so its parts are what collides
        self._grasps: dict[tuple[int, ...], Array] = {}

    def __reduce__(self) -> tuple[object, tuple[str, Vector, Traits | None]]:
        return form_of, (self.shape.name, self.size, self.shape.traits)

    @cached_property
    def parts(self) -> Sequence[Solid]:
        return self.shape.parts(self.size)

    @cached_property
    def corners(self) -> Array:
        """[triangles, 3, 3]: the surfaces of its parts."""
        return np.concatenate([part.corners for part in self.parts])

    @cached_property
    def vertices(self) -> Array:
        return distinct(self.corners)

    @cached_property
    def samples(self) -> tuple[Array, Array]:
        """[n, 3] points that cover its parts evenly, and the normals there."""
        normals = area_vectors(self.corners).take(self._sampled, axis=0)
        return self.sample_rows.T.copy(), normals / np.linalg.norm(normals, axis=1, keepdims=True)

    @cached_property
    def sample_rows(self) -> Array:
        """Those points as [3, n], which is several times as quick to make and to turn."""
        first, second, third = self.corners.transpose(1, 2, 0)
        start, one, other = (
            each.take(self._sampled, axis=1) for each in (first, second - first, third - first)
        )
        shares = _triangle_shares()[:, : len(self._sampled)]
        return start + shares[0] * one + shares[1] * other

    @cached_property
    def _sampled(self) -> Array:
        """The triangle that each of the `samples` is on."""
        areas = np.cumsum(np.linalg.norm(area_vectors(self.corners), axis=1)) / 2
        count = np.arange(min(_MOST_POINTS, math.ceil(areas[-1] / _SPACING**2))) + 0.5
        return np.searchsorted(areas, count * areas[-1] / len(count))

    @cached_property
    def inertial(self) -> Inertial:
        """Summed over the tetrahedra from the origin to each triangle."""
        volumes, sums = np.linalg.det(self.corners) / 6, self.corners.sum(axis=1)
        volume = float(volumes.sum())
        centre = volumes @ sums / 4 / volume
        spread = np.einsum("t,tci,tcj->ij", volumes, self.corners, self.corners) + (volumes * sums.T) @ sums
        spread = spread / 20 / volume - np.outer(centre, centre)
        return Inertial(volume, centre, np.trace(spread) * np.eye(3) - spread)

    @property
    def volume(self) -> float:
        return math.prod(self.size) if self.shape.is_box else self.inertial.volume

    @property
    def is_fixed(self) -> bool:
        """Whether it has one size whatever the domain says, as a mesh does."""
        return not self.cavity and "block_size" not in self.shape.axes

    @cached_property
    def heights(self) -> list[float]:
        """In each of its shape's rests."""
        return [float(np.ptp(self.vertices @ rotation(rest.pose)[2])) for rest in self.shape.rests(self.size)]

    @cached_property
    def has_flat_top(self) -> bool:
        """Whether another object can stand on the middle of it, when it is upright."""
        if self.shape.is_box or self.cavity:
            return self.shape.is_box
        points, normals = np.array(self.samples) @ rotation(self.shape.rests(self.size)[0].pose).T
        top = points[(points[:, 2] > points[:, 2].max() - _FLAT) & (normals[:, 2] > _LEVEL), :2]
        ring = _BEARING * np.array([*product((-1, 0, 1), repeat=2)])
        gaps = np.linalg.norm(top[:, None] / np.ptp(points[:, :2], axis=0).min() - ring, axis=2)
        return bool((gaps < _BORNE).any(axis=0).all())

    def is_among(self, kind: Handling) -> bool:
        """Whether a task that handles such objects can use it. A container is not graspable."""
        match kind:
            case "glyphs":
                return self.shape.has_glyphs
            case "boxes":
                return self.shape.is_box
            case "flat tops":
                return self.has_flat_top
        return kind == "anything" or not self.is_hollow

    def box(self, pose: Pose) -> tuple[Pose, Vector]:
        """The pose and size of a box around it: its own, or else an upright one about its centre."""
        return (pose, self.size) if self.shape.is_box else _upright(self, pose)[:2]

    def radius(self, pose: Pose) -> float:
        """Of the circle that holds its footprint at any yaw."""
        if self.shape.is_box:
            return math.sqrt(sum(edge**2 for edge in self.size) - self.size[vertical_axis(pose)] ** 2) / 2
        return _upright(self, pose)[2]

    def lowest(self, pose: Pose) -> float:
        """The z of its lowest point, however it leans."""
        placed, size = self.box(pose)
        return placed[2] - sum(abs(a) * b for a, b in zip(rotation_rows(placed)[2], size, strict=True)) / 2

    def tilt(self, pose: Pose) -> float:
        """Radians by which it is off lying flat, or a container off upright. Others lie as they fall."""
        if self.is_hollow:
            return math.acos(max(-1.0, min(1.0, rotation_rows(pose)[2][2])))
        return tilt(pose) if self.shape.is_box else 0.0

    def obstacles(self, pose: Pose) -> tuple[Array, Array]:
        """The 4x4 poses and half edges of boxes that cover it, and leave any cavity free."""
        return _obstacles(self, pose)

    def points(self, pose: Pose) -> Array:
        """Its `samples` at that pose."""
        return _points(self, pose)

    def grasps(self, pose: Pose) -> Sequence[Grasp]:
        """Ways to take it from above as it lies, best first."""
        if self.shape.is_box:
            return [central(pose, pose[2] + self.size[vertical_axis(pose)] / 2, heading(pose), QUARTER_TURN)]
        if (own := self.shape.grasps(self.size, pose)) is not None:
            return own
        # They are found once for each way of lying, which is known to about 5 degrees.
        up = tuple(round(12 * each) for each in rotation_rows(pose)[2])
        if up not in self._grasps:
            self._grasps[up] = self.find_grasps(_lying_on(up))
        return posed_grasps(self._grasps[up], pose)

    def find_grasps(self, rest: Array) -> Array:
        """Rows of `grasps.find_grasps` in the shape's frame, when the 3x3 `rest` has turned it."""
        points, normals = self.samples
        rows = find_grasps(points @ rest.T, normals @ rest.T, rest @ self.inertial.centre)
        return (rows.reshape(-1, 3) @ rest).reshape(-1, 6)

    @cached_property
    def part_boxes(self) -> tuple[Array, Array]:
        """The 4x4 poses and half edges of the boxes around its parts, in the shape's frame."""
        return np.array([matrix(part.pose) for part in self.parts]), np.array([p.half for p in self.parts])


@lru_cache(maxsize=1024)
def form_of(shape: str, size: Vector, traits: Traits | None = None) -> Form:
    """The form of the shape of that name. Raises `InputError` if there is none."""
    kind = shape_named(shape)
    return Form(type(kind)(**dict(traits)) if traits else kind, size)


@cache
def _triangle_shares() -> Array:
    """[2, n]: shares of two edges that spread points evenly over a triangle."""
    shares = (np.arange(_MOST_POINTS) + 0.5) / np.array([[_PLASTIC], [_PLASTIC**2]]) % 1
    return np.where(shares.sum(axis=0) > 1, 1 - shares, shares)


@lru_cache(maxsize=4096)
def _upright(form: Form, pose: Pose) -> tuple[Pose, Vector, float]:
    yaw = heading(pose)
    points = rotation(moved(pose, ORIGIN[:3], -yaw)) @ form.vertices.T
    (*near, low), (*far, high) = points.min(axis=1).tolist(), points.max(axis=1).tolist()
    x, y = (2 * max(-a, b) for a, b in zip(near, far, strict=True))
    placed = moved(ORIGIN, (pose[0], pose[1], pose[2] + (low + high) / 2), yaw)
    return placed, (x, y, high - low), math.sqrt((points[0] ** 2 + points[1] ** 2).max())


@lru_cache(maxsize=64)
def _obstacles(form: Form, pose: Pose) -> tuple[Array, Array]:
    if form.is_hollow:
        return matrix(pose) @ form.part_boxes[0], form.part_boxes[1]
    placed, size = form.box(pose)
    return matrix(placed)[None], np.array([size]) / 2


@lru_cache(maxsize=64)
def _points(form: Form, pose: Pose) -> Array:
    return (rotation(pose) @ form.sample_rows + np.array(pose[:3])[:, None]).T


def _lying_on(up: Sequence[int]) -> Array:
    """A 3x3 rotation that turns that direction upward."""
    z = np.array(up) / math.hypot(*up)
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= np.linalg.norm(y)
    return np.array([np.cross(y, z), y, z])
