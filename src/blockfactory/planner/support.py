"""Whether one object bears another, by their real shapes and not the boxes around them."""

from functools import lru_cache

import numpy as np

from blockfactory.planner.geometry import Array, Pose, rotation
from blockfactory.planner.shapes.form import Form
from blockfactory.planner.shapes.surface import area_vectors

# Lowered by the first, an object sinks into what bears it by the second, and slides past what is beside it.
_LOWERED, _DEEP = 0.002, 0.0003


@lru_cache(maxsize=1024)
def rests_on(upper: Form, pose: Pose, lower: Form, under: Pose) -> bool:
    """Whether the first object, at `pose`, touches the second from above."""
    pose = (pose[0], pose[1], pose[2] - _LOWERED, *pose[3:])
    return _enters(upper, pose, lower, under) or _enters(lower, under, upper, pose)


def _enters(form: Form, pose: Pose, other: Form, other_pose: Pose) -> bool:
    into = rotation(other_pose).T
    shift = into @ np.subtract(pose[:3], other_pose[:3])
    rows = into @ rotation(pose) @ np.hstack([form.sample_rows, form.vertices.T]) + shift[:, None]
    points = rows.T[(np.abs(rows) <= np.abs(other.vertices).max(axis=0)[:, None]).all(axis=0)]
    return len(points) > 0 and any(_has_inside(part.corners, points) for part in other.parts)


def _has_inside(corners: Array, points: Array) -> bool:
    """`corners` are the triangles of a convex part."""
    near = ((points >= corners.min(axis=(0, 1))) & (points <= corners.max(axis=(0, 1)))).all(axis=1)
    normals = area_vectors(corners)
    limits = (normals * corners[:, 0]).sum(axis=1) - _DEEP * np.linalg.norm(normals, axis=1)
    return bool((points[near] @ normals.T <= limits).all(axis=1).any())
