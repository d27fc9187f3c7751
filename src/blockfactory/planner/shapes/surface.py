"""What a camera sees of a shape, and ways to make it. Lengths are in metres, in the shape's frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from blockfactory.planner.geometry import Array, Vector

type Profile = Sequence[tuple[float, float]]  # radii and heights


class Patch(NamedTuple):
    """A rectangle of a printed surface's texture, with a glyph on it or not."""

    area: tuple[float, float, float, float]  # left, top, right and bottom, as `Surface.uv` counts
    color: tuple[int, int, int] | None = (250, 250, 246)  # None for the object's own
    glyph: str = ""


class Surface(NamedTuple):
    """Triangles that run counter-clockwise as seen from outside. Those at less than 35 degrees blend."""

    corners: Array  # [triangles, 3, 3]
    uv: Array | None = None  # [triangles, 3, 2]: from 0 to 1, rightward and downward in the texture
    texture: Array | None = None  # uint8 [rows, columns, 3]
    patches: tuple[Patch, ...] = ()  # in place of a texture, if its shape `is_printed`


def arc(centre: tuple[float, float], radius: float, start: float, end: float, steps: int) -> Profile:
    """Points of a profile along a circle, from and to angles in degrees above the horizontal."""
    angles = np.radians(np.linspace(start, end, steps + 1))
    return [*map(tuple, (centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])).tolist())]


def revolved(profile: Profile, sides: int = 48, stretch: tuple[float, float] = (0.0, 0.0)) -> Array:
    """[triangles, 3, 3]: a profile turned about z, and closed at both ends.

    The profile starts underneath, and has the solid on its left. `stretch` draws the four quarters apart
    along x and y, which makes a circle a rectangle with round corners.
    """
    turns = np.add.outer(np.arange(4), np.linspace(0, 1, sides // 4 + 1)).ravel() * np.pi / 2
    signs = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], sides // 4 + 1, axis=0)
    ways = np.round(np.column_stack([np.cos(turns), np.sin(turns)]), 12)
    radii, heights = np.round([profile[0], *profile, profile[-1]], 12).T
    flat = radii[:, None, None] * ways + signs * stretch
    flat[[0, -1]] = 0
    rings = np.dstack([flat, np.repeat(heights[:, None], len(turns), axis=1)]) + 0.0
    later = np.roll(rings, -1, axis=1)
    quads = rings[:-1], later[:-1], later[1:], rings[:-1], later[1:], rings[1:]
    corners = np.stack(quads, axis=2).reshape(-1, 3, 3)
    return corners[area_vectors(corners).any(axis=1)]


def rounded_box(size: Vector, radius: float) -> Array:
    """[triangles, 3, 3]: a box whose edges are rounded by that radius."""
    x, y, z = (edge / 2 - radius for edge in size)
    return revolved([*arc((0, -z), radius, -90, 0, 3), *arc((0, z), radius, 0, 90, 3)], 12, (x, y))


def area_vectors(corners: Array) -> Array:
    """[n, 3] normals of [n, 3, 3] corners. Each is as long as twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def unique_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row is first, in sorted order, and each row's number among those.

    `np.unique` takes several times as long to say the same.
    """
    order = np.lexsort(rows.T[::-1])
    is_new = np.diff(rows[order], axis=0, prepend=np.nan).any(axis=1)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


def distinct(corners: Array) -> Array:
    """The sorted [n, 3] vertices of [triangles, 3, 3] corners."""
    points = corners.reshape(-1, 3)
    return points[unique_rows(points)[0]]
