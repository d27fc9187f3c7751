"""Normals of, and distances to, surfaces that are given as [triangles, 3, 3] corners."""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.shapes.surface import area_vectors, unique_rows
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    floats,
    least,
    lowest_bit,
    pick,
    where,
)
from blockfactory.render.raster.vectors import Triple, cross, dot, load_triple, minus, saturate, scaled

_CREASE = math.cos(math.radians(35))  # neighbours that bend more than this meet in a sharp edge


def unit(vectors: Array) -> Array:
    """Scales vectors along the last axis to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt((vectors**2).sum(axis=-1, keepdims=True)), 1e-30)


def in_lanes(rows: Array) -> Array:
    """[n, k] as float32 [groups, k, lanes]. Copies of the last row fill the last group."""
    padded = np.pad(rows.reshape(len(rows), -1), ((0, -len(rows) % LANES), (0, 0)), mode="edge")
    return np.ascontiguousarray(padded.reshape(-1, LANES, padded.shape[1]).transpose(0, 2, 1), np.float32)


def unique_numbers(numbers: Array) -> Array:
    """As `np.unique`, whose hash table is slower than sorting."""
    rising = np.sort(numbers)
    return rising[np.diff(rising, prepend=rising[:1] - 1) != 0]


def smooth_normals(corners: Array) -> Array:
    """[n, 3, 3]: at each corner, the mean direction of the triangles that meet there without a crease."""
    _, vertex = unique_rows(corners.reshape(-1, 3))
    weighted = np.repeat(area_vectors(corners), 3, axis=0)
    directions, sums = unit(weighted), weighted.copy()
    order = np.argsort(vertex, kind="stable")
    shared, in_order = np.arange(len(order)), np.append(vertex[order], -1)
    for gap in range(1, np.bincount(vertex).max()):
        shared = shared[in_order[shared + gap] == in_order[shared]]
        a, b = order[shared], order[shared + gap]
        smooth = (directions[a] * directions[b]).sum(axis=1) > _CREASE
        sums[a[smooth]] += weighted[b[smooth]]
        sums[b[smooth]] += weighted[a[smooth]]
    return unit(sums).reshape(-1, 3, 3)


def hole_plugs(corners: Array) -> Array:
    """Triangles that close a surface: a cone sunk into each of its holes."""
    first, starts = unique_rows(corners.reshape(-1, 3))
    vertices, ends = corners.reshape(-1, 3)[first], np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
    edges, reverses = unique_numbers(starts * len(first) + ends), unique_numbers(ends * len(first) + starts)
    rim = np.column_stack(np.divmod(np.setdiff1d(edges, reverses, assume_unique=True), len(first)))
    hole = np.arange(len(vertices))
    for start, end in rim:
        hole[hole == hole[end]] = hole[start]
    middles = {each: vertices[hole == each].mean(axis=0) for each in set(hole[rim[:, 0]])}
    centres = 0.7 * np.reshape([middles[hole[start]] for start, _ in rim], (-1, 1, 3))
    return np.concatenate([vertices[rim[:, ::-1]], centres + 0.3 * vertices.mean(axis=0)], axis=1)


def borrowed_normals(corners: Array, original: Array, normals: Array, tolerance: float) -> Array:
    """Each corner's normal is that of the nearest part of the original that faces its triangle's way."""
    points = corners.reshape(-1, 3)
    facing = np.repeat(unit(area_vectors(corners)), 3, axis=0)
    source, _ = nearest_triangles(points, original, facing, 16 * tolerance**2)
    corner = ((original[source] - points[:, None]) ** 2).sum(axis=2).argmin(axis=1)
    return normals[source, corner].reshape(-1, 3, 3)


def nearest_triangles(points: Array, corners: Array, facing: Array, weight: float) -> tuple[Array, Array]:
    """Each point's triangle of least cost, and that cost: the distance squared, more if it faces away."""
    rows = np.concatenate([corners, unit(area_vectors(corners))[:, None]], axis=1)
    indices, costs = np.empty(len(points), np.int64), np.empty(len(points))
    _search(
        np.ascontiguousarray(points), np.ascontiguousarray(facing), weight, in_lanes(rows), indices, costs
    )
    return np.minimum(indices, len(corners) - 1), costs


@kernel(**INLINE)
def _edge(point: Triple, start: Triple, end: Triple, normal: Triple) -> tuple[Lanes, Lanes]:
    """The squared distance to an edge, and whether the point is on its inner side."""
    along, offset = minus(end, start), minus(point, start)
    away = minus(offset, scaled(along, saturate(dot(offset, along) / dot(along, along))))
    return dot(away, away), dot(cross(along, offset), normal) > 0.0


@kernel(**HOT)
def nearest_in(groups: Array, place: Array, facing: Array, weight: float) -> tuple[int, float]:
    """Searches [groups, 12, lanes] triangles: three corners and a unit normal each."""
    point = floats(place[0]), floats(place[1]), floats(place[2])
    found, best = 0, np.inf
    for index in range(len(groups)):
        group = groups[index]
        a, normal = load_triple(group, 0), load_triple(group, 9 * LANES)
        height, penalty = dot(minus(point, a), normal), weight * (1.0 - dot(normal, facing))
        if not bits(height * height + penalty < best):
            continue
        b, c = load_triple(group, 3 * LANES), load_triple(group, 6 * LANES)
        ab, bc, ca = _edge(point, a, b, normal), _edge(point, b, c, normal), _edge(point, c, a, normal)
        cost = penalty + where(ab[1] & bc[1] & ca[1], height * height, least(ab[0], least(bc[0], ca[0])))
        while bits(cost < best):
            lane = lowest_bit(bits(cost < best))
            found, best = index * LANES + lane, pick(cost, lane)
    return found, best


@kernel(**HOT)
def _search(points: Array, facing: Array, weight: float, groups: Array, indices: Array, costs: Array) -> None:
    for number in range(len(points)):
        indices[number], costs[number] = nearest_in(groups, points[number], facing[number], weight)
