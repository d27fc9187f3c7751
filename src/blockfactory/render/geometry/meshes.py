"""The robot's visual meshes at several levels of detail, laid out for the rasteriser."""

from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Link, Robot
from blockfactory.planner.robots.parts import surfaces
from blockfactory.planner.shapes.surface import area_vectors
from blockfactory.render.geometry.simplify import simplify
from blockfactory.render.geometry.surfaces import (
    borrowed_normals,
    hole_plugs,
    in_lanes,
    smooth_normals,
    unit,
)
from blockfactory.render.raster.simd import LANES
from blockfactory.render.raster.vectors import aligned
from blockfactory.runtime.fingerprint import sources_in
from blockfactory.runtime.prepared import prepared

TOLERANCES = (0.0, 4e-6, 0.00025, 0.0006, 0.0013, 0.0025)  # metres by which each level may leave the original
_DENSE = 10_000  # triangles; a gripper's link with more has the second level, for a camera right beside it
_COLOR = slice(18, 21)  # of a group's rows
_SOURCES = (
    "render/geometry",
    "render/raster/memory.py",
    "render/raster/simd.py",
    "render/raster/vectors.py",
    "planner/robots",
    "planner/shapes/surface.py",
)


class Part(NamedTuple):
    """The triangles of a link that share one colour. Lengths are in metres."""

    corners: Array  # [triangles, 3, 3], in the link's frame
    color: Array  # red, green and blue, from 0 to 1
    painted: bool  # `look.robot_color` replaces its colour


class Meshes(NamedTuple):
    """Every link's triangles at each level of detail, in SIMD groups, in metres in the link's frame."""

    groups: Array  # float32 [groups, 21, lanes]: three corners, their three normals, and the colour
    spans: Array  # [links, levels, 2]: the first group, and the one after the last
    bounds: Array  # [links, 2, 3]: the centre and half edges of a box that holds the link
    tolerances: Array  # [levels]
    balls: Array  # float32 [4, groups + lanes]: the centre and radius of a ball that holds each group


def read_parts(link: Link) -> list[Part]:
    """A link's visual meshes as their files have them."""
    found = ((corners, color, shape.painted) for shape in link.visuals for corners, color in surfaces(shape))
    return [Part(c[area_vectors(c).any(axis=1)], np.array(color), painted) for c, color, painted in found]


def load_meshes(robot: Robot) -> Meshes:
    """The robot's meshes for the rasteriser. They are simplified on first use, and cached on disk."""
    libraries = ("example-robot-data", "numpy", "pycollada", "trimesh")
    arrays = prepared(Path(robot.name).stem, lambda: _prepare(robot), sources_in(*_SOURCES), libraries)
    groups = aligned(arrays["groups"].size, np.float32).reshape(arrays["groups"].shape)
    groups[:] = arrays["groups"]
    return Meshes(groups, arrays["spans"], arrays["bounds"], np.array(TOLERANCES), arrays["balls"])


class Paint:
    """Colours the painted triangles of loaded meshes, in place. They are stored as -1 - their colour."""

    def __init__(self, meshes: Meshes) -> None:
        self._colors = meshes.groups[:, _COLOR].transpose(0, 2, 1)
        self._is_painted = self._colors[..., 0] < 0
        self._own = -1 - self._colors[self._is_painted]

    def apply(self, color: tuple[int, int, int] | None) -> None:
        self._colors[self._is_painted] = self._own if color is None else np.divide(color, 255)


def _prepare(robot: Robot) -> dict[str, Array]:
    levels: list[Array] = []
    spans, bounds = [], []
    for number, link in enumerate(robot.links):
        parts = read_parts(link)
        has_fine = number >= robot.hand and sum(len(part.corners) for part in parts) > _DENSE
        own = _levels(parts, has_fine)
        ends = list(pairwise(accumulate(map(len, own), initial=sum(map(len, levels)))))
        levels += own
        spans.append(ends if has_fine else [ends[0], *ends])
        points = np.concatenate([part.corners for part in parts]).reshape(-1, 3)
        low, high = points.min(axis=0), points.max(axis=0)
        bounds.append([(low + high) / 2, (high - low) / 2 + 2 * TOLERANCES[-1]])
    groups = np.concatenate(levels)
    return {
        "groups": groups,
        "spans": np.array(spans),
        "bounds": np.array(bounds),
        "balls": bounding_balls(groups),
    }


def bounding_balls(groups: Array) -> Array:
    """As `Meshes.balls`."""
    corners = groups[:, :9].reshape(len(groups), 3, 3, LANES)
    centres = (corners.min(axis=(1, 3)) + corners.max(axis=(1, 3))) / 2
    radii = np.linalg.norm(corners - centres[:, None, :, None], axis=2).max(axis=(1, 2))
    return np.pad(np.vstack([centres.T, radii + 1e-4]), ((0, 0), (0, LANES))).astype(np.float32, order="C")


def _levels(parts: list[Part], has_fine: bool) -> list[Array]:
    originals = [part.corners for part in parts]
    smooth = [smooth_normals(corners) for corners in originals]
    levels = [_grouped(parts, originals, smooth)]
    # The coarse levels come out better from the original than from the fine one.
    fine, coarse = TOLERANCES[1:2] * has_fine, TOLERANCES[2:]
    found = chain.from_iterable(simplify(originals, each) for each in (fine, coarse) if each)
    for tolerance, simpler in zip(fine + coarse, found, strict=True):
        normals = [
            borrowed_normals(*each, tolerance) for each in zip(simpler, originals, smooth, strict=True)
        ]
        levels.append(_grouped(parts, simpler, normals))
    return levels


def _grouped(parts: list[Part], corners: list[Array], normals: list[Array]) -> Array:
    # A link's body is open under its covers. Left so, the room would show through the seams, and the sun
    # would shine through, since shadows are cast by the far sides of solids.
    body = int(np.argmax([len(part.corners) for part in parts]))
    plugs = hole_plugs(corners[body])
    parts, corners = [*parts, parts[body]], [*corners, plugs]
    normals = [*normals, np.repeat(unit(area_vectors(plugs))[:, None], 3, axis=1)]
    colors = np.repeat(
        [[-1 - part.color if part.painted else part.color] for part in parts],
        [len(surface) for surface in corners],
        axis=0,
    )
    triangles = np.concatenate([np.concatenate(corners), np.concatenate(normals), colors], axis=1)
    return in_lanes(triangles[coherent_order(triangles[:, :3])])


def coherent_order(corners: Array) -> Array:
    """Puts together triangles that face one way and lie close, so that whole groups are culled at once."""
    normals = unit(area_vectors(corners))
    axis = np.abs(normals).argmax(axis=1)
    side = 2 * axis + (normals[np.arange(len(axis)), axis] > 0)
    centres = corners.mean(axis=1)
    cells = (63 * (centres - centres.min(axis=0)) / (np.ptp(centres, axis=0).max() or 1)).astype(int)
    morton = np.sum([(cells[:, k] >> bit & 1) << 3 * bit + k for bit in range(6) for k in range(3)], axis=0)
    return np.lexsort((morton, side))
