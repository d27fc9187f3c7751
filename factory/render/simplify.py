"""Fewer triangles for a surface, within a stated distance of it and with its shading."""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.lanes import HOT, INLINE, LANES, Lanes, bits, floats, least, lowest_bit, pick, where
from blockfactory.render.vectors import Triple, add_scaled, cross, dot, load_triple, saturate

_CREASE = math.cos(math.radians(35))  # neighbours that bend more than this meet in a sharp edge


def face_normals(corners: Array) -> Array:
    """For [n, 3, 3] corners; each is as long as twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt((vectors**2).sum(axis=-1, keepdims=True)), 1e-30)


def in_lanes(rows: Array) -> Array:
    """[n, k] as float32 [groups, k, lanes]. Copies of the last row fill the last group."""
    padded = np.pad(rows.reshape(len(rows), -1), ((0, -len(rows) % LANES), (0, 0)), mode="edge")
    return np.ascontiguousarray(padded.reshape(-1, LANES, padded.shape[1]).transpose(0, 2, 1), np.float32)


def smooth_normals(corners: Array) -> Array:
    """[n, 3, 3]: at each corner, the mean direction of the triangles that meet there without a crease."""
    _, vertex = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    weighted = np.repeat(face_normals(corners), 3, axis=0)
    directions, sums = unit(weighted), weighted.copy()
    order = np.argsort(vertex, kind="stable")
    for gap in range(1, np.bincount(vertex).max()):
        shared = np.flatnonzero(vertex[order[gap:]] == vertex[order[:-gap]])
        a, b = order[shared], order[shared + gap]
        smooth = (directions[a] * directions[b]).sum(axis=1) > _CREASE
        sums[a[smooth]] += weighted[b[smooth]]
        sums[b[smooth]] += weighted[a[smooth]]
    return unit(sums).reshape(-1, 3, 3)


def simplify(corners: Array, normals: Array, tolerance: float) -> tuple[Array, Array]:
    """The corners and normals of few triangles that stay within `tolerance` metres of the given ones."""
    import fast_simplification

    vertices, indices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    best, too_few, enough = corners, 1, len(corners)
    while enough - too_few > max(1, enough // 20):
        count = max(too_few + 1, math.isqrt(too_few * enough))
        # The library's thresholds are absolute, and suit a mesh in centimetres better than one in metres.
        points, faces = fast_simplification.simplify(
            100 * vertices, indices.reshape(-1, 3), target_count=count, agg=5
        )
        trial = points[faces] / 100
        trial = trial[face_normals(trial).any(axis=1)]
        if len(trial) and _within(vertices, trial, tolerance) and _within(trial.mean(1), corners, tolerance):
            best, enough = trial, count
        else:
            too_few = count
    if best is corners:
        return corners, normals
    # A corner takes its normal from the nearest part of the original that faces the way of its triangle.
    points = best.reshape(-1, 3)
    facing = np.repeat(unit(face_normals(best)), 3, axis=0)
    source, _ = _nearest(points, facing, 16 * tolerance**2, corners)
    corner = ((corners[source] - points[:, None]) ** 2).sum(axis=2).argmin(axis=1)
    return best, normals[source, corner].reshape(-1, 3, 3)


def _within(points: Array, corners: Array, tolerance: float) -> bool:
    return bool(_nearest(points, points, 0.0, corners)[1].max() <= tolerance**2)


def _nearest(points: Array, facing: Array, weight: float, corners: Array) -> tuple[Array, Array]:
    """Each point's triangle of least cost, and that cost: the distance squared, more if it faces away."""
    rows = np.concatenate([corners, unit(face_normals(corners))[:, None]], axis=1)
    indices, costs = np.empty(len(points), np.int64), np.empty(len(points))
    _search(
        np.ascontiguousarray(points), np.ascontiguousarray(facing), weight, in_lanes(rows), indices, costs
    )
    return np.minimum(indices, len(corners) - 1), costs


@kernel(**INLINE)
def _edge(point: Triple, start: Triple, end: Triple, normal: Triple) -> tuple[Lanes, Lanes]:
    """The squared distance to an edge, and whether the point is on its inner side."""
    along, offset = add_scaled(end, start, -1.0), add_scaled(point, start, -1.0)
    away = add_scaled(offset, along, 0.0 - saturate(dot(offset, along) / dot(along, along)))
    return dot(away, away), dot(cross(along, offset), normal) > 0.0


@kernel(**HOT)
def _search(points: Array, facing: Array, weight: float, groups: Array, indices: Array, costs: Array) -> None:
    for number in range(len(points)):
        point = floats(points[number, 0]), floats(points[number, 1]), floats(points[number, 2])
        best = floats(np.inf)
        for index in range(len(groups)):
            group = groups[index]
            a, b, c = load_triple(group, 0), load_triple(group, 3 * LANES), load_triple(group, 6 * LANES)
            normal = load_triple(group, 9 * LANES)
            ab, bc, ca = _edge(point, a, b, normal), _edge(point, b, c, normal), _edge(point, c, a, normal)
            height = dot(add_scaled(point, a, -1.0), normal)
            cost = where(ab[1] & bc[1] & ca[1], height * height, least(ab[0], least(bc[0], ca[0])))
            cost += weight * (1.0 - dot(normal, facing[number]))
            while bits(cost < best):
                lane = lowest_bit(bits(cost < best))
                indices[number], costs[number] = index * LANES + lane, pick(cost, lane)
                best = floats(costs[number])
