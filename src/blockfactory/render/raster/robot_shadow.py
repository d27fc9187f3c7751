"""The robot's shadow: one map for all cameras, laid out on the table's plane along the sun's rays.

The map holds the height of the highest surface that faces away from the sun. The lit side of a link is
a whole link above that, so it never shades itself.
"""

from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, prefetch, store
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.samples import STEEP
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    floats,
    fused,
    ints,
    least,
    lowest_bit,
    most,
    where,
)
from blockfactory.render.raster.vectors import (
    COUNTING,
    Triple,
    aligned,
    highest,
    load_triple,
    lowest,
    transform,
)

TEXEL = 0.003
MAP_SIDE = 592  # a multiple of the lanes, and not of a cache's size
FIRST_X, FIRST_Y = -0.75, -MAP_SIDE * TEXEL / 2  # the map holds the table and the stand
_BORDER = 2 * LANES  # stays empty, so that filters need no checks
_NOTHING = -10.0
LOWEST, HEIGHT_STEP = -0.2, 0.00125  # of the heights in `triples`
_RING = 8
_HULL_LEVELS, HULL_STRIDE = MAP_SIDE.bit_length(), 2 * MAP_SIDE
_BLUR = np.array([0, 1, 4, 6, 4, 1, 0])


class ShadowMap(NamedTuple):
    """The robot's shadow and its work buffers. The maps are flat, MAP_SIDE texels of TEXEL metres a side."""

    heights: Array  # room to draw in; empty between uses
    soft: Array  # the blurred shadow on the table, in the quads that `blend_quad` reads
    triples: Array  # the heights two rows up, one row up and here, in 10 bits each: one read fetches 3x3
    blurred: Array  # room to blur the latest rows in; likewise
    rows: Array  # [4, rows and lanes]: each row's half-open span of texels in use, then the one it had before
    hulls: Array  # for 1, 2, 4... rows from each: the first column in use, and the end of them << 16
    objects: Array  # the maps of `object_shadows`, for each slot


def empty_map(objects: int) -> ShadowMap:
    """Allocates a map with no shadow on it, for `cast_shadow` to fill, and so many words for objects."""
    heights = aligned(MAP_SIDE**2, np.float32)
    heights[:] = _NOTHING
    soft, triples = (aligned(MAP_SIDE**2, np.int32) for _ in range(2))
    rows = aligned(4 * (MAP_SIDE + LANES), np.int32).reshape(4, -1)
    rows[::2] = MAP_SIDE
    blurred, hulls = aligned(_RING * MAP_SIDE, np.int32), aligned(_HULL_LEVELS * HULL_STRIDE, np.int32)
    hulls[:] = MAP_SIDE
    return ShadowMap(heights, soft, triples, blurred, rows, hulls, aligned(objects, np.int32))


@kernel(**INLINE)
def on_map(point: Triple, light: Record) -> tuple[Lanes, Lanes]:
    """Projects a point in the base frame along the sun's rays, to texels centred on whole numbers."""
    rise = (point[2] - light.table_height) * (1 / light.direction[2])
    x, y = point[0] - rise * light.direction[0], point[1] - rise * light.direction[1]
    return (x - FIRST_X) * (1 / TEXEL), (y - FIRST_Y) * (1 / TEXEL)


@kernel(**HOT)
def cast_shadow(
    groups: Array, spans: Array, poses: Array, lights: Array, shadow: ShadowMap, setup: Array
) -> None:
    """Replaces the map with that of links at these poses. `spans` has each link's range of groups."""
    heights, rows = shadow.heights, shadow.rows
    for row in range(0, MAP_SIDE, LANES):
        for end, empty in enumerate((MAP_SIDE, 0)):
            store(rows[2 + end], row, load(rows[end], row))
            store(rows[end], row, empty)
    for link in range(len(poses)):
        for index in range(spans[link, 0], spans[link, 1]):
            for row in range(9):
                prefetch(groups[index], (groups.shape[1] + row) * LANES)
            turned_away = _set_up(groups[index], poses[link], lights[0], setup)
            while turned_away:
                _fill(setup, lowest_bit(turned_away), heights, rows)
                turned_away &= turned_away - 1
    _widen(rows, shadow.blurred)
    _filter(shadow, lights[0].table_height)
    _join_spans(rows, shadow.hulls)


@kernel(**INLINE)
def _set_up(group: Array, pose: Array, light: Record, setup: Array) -> int:
    """Rows of the table: the first and last column and row, then three edges' planes and the height's."""
    a, b = transform(pose, load_triple(group, 0)), transform(pose, load_triple(group, 3 * LANES))
    c = transform(pose, load_triple(group, 6 * LANES))
    (ax, ay), (bx, by), (cx, cy) = on_map(a, light), on_map(b, light), on_map(c, light)
    if not bits((bx - ax) * (cy - ay) < (by - ay) * (cx - ax)):
        return 0
    last = MAP_SIDE - _BORDER
    left = floats(ints(least(most(lowest(ax, bx, cx) + 1.0, _BORDER), MAP_SIDE)))
    top = floats(ints(least(most(lowest(ay, by, cy) + 1.0, _BORDER), MAP_SIDE)))
    right, bottom = least(most(highest(ax, bx, cx), 0.0), last), least(most(highest(ay, by, cy), 0.0), last)
    for k, bound in enumerate((left, right, top, bottom)):
        store(setup, k * LANES, bound)
    area = store_planes(setup, (ax, ay, a[2]), (bx, by, b[2]), (cx, cy, c[2]), left, top)
    return bits(lowest(-1e-4 - area, right - left, bottom - top) >= 0.0)


@kernel(**INLINE)
def store_planes(setup: Array, a: Triple, b: Triple, c: Triple, left: Lanes, top: Lanes) -> Lanes:
    """From row 4 on: three steep planes that are positive inside triangles on a map, and that of their z.

    The planes count from the texel (left, top). Returns twice the signed area.
    """
    area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
    ax, bx, cx, ay, by, cy = a[0] - left, b[0] - left, c[0] - left, a[1] - top, b[1] - top, c[1] - top
    scale = 1.0 / area
    first = (by - cy) * scale, (cx - bx) * scale, (bx * cy - by * cx) * scale
    second = (cy - ay) * scale, (ax - cx) * scale, (cx * ay - cy * ax) * scale
    for k in range(3):
        slack, third = 1e-4 * (k == 2), (k == 2) * 1.0 - first[k] - second[k]
        for edge, value in enumerate((first[k], second[k], third)):
            store(setup, (4 + 3 * edge + k) * LANES, (value + slack) * STEEP)
        rise = first[k] * (a[2] - c[2]) + second[k] * (b[2] - c[2])
        store(setup, (13 + k) * LANES, rise + c[2] if k == 2 else rise)
    return area


@kernel(**INLINE)
def _fill(setup: Array, lane: int, heights: Array, rows: Array) -> None:
    mine = setup[lane:]
    left, right, top, bottom = int(mine[0]), int(mine[LANES]), int(mine[2 * LANES]), int(mine[3 * LANES])
    for row in range(top & -LANES, bottom + 1, LANES):
        y = load(COUNTING, 0) + row
        spanned = least(y - top, bottom - y) >= 0.0
        store(rows[0], row, least(load(rows[0], row), where(spanned, left, MAP_SIDE)))
        store(rows[1], row, most(load(rows[1], row), where(spanned, right + 1, 0)))
    for column in range(left & -LANES, right + 1, LANES):
        x = load(COUNTING, 0) + (column - left)
        a, b = fused(x, mine[4 * LANES], mine[6 * LANES]), fused(x, mine[7 * LANES], mine[9 * LANES])
        c, height = fused(x, mine[10 * LANES], mine[12 * LANES]), fused(x, mine[13 * LANES], mine[15 * LANES])
        height = where(least(x, (right - left) - x) >= 0.0, height, -np.inf)
        steps = mine[5 * LANES], mine[8 * LANES], mine[11 * LANES], mine[14 * LANES]
        for at in range(top * MAP_SIDE + column, (bottom + 1) * MAP_SIDE, MAP_SIDE):
            store(heights, at, most(least(least(a, b), least(c, height)), load(heights, at)))
            a, b, c, height = a + steps[0], b + steps[1], c + steps[2], height + steps[3]


@kernel(**INLINE)
def _widen(rows: Array, room: Array) -> None:
    """Makes room in the spans for the blur, which reaches three texels each way."""
    for end in range(2):
        for row in range(LANES, MAP_SIDE, LANES):
            edge = load(rows[end], row - 3)
            for k in range(-2, 4):
                other = load(rows[end], row + k)
                edge = most(edge, other) if end else least(edge, other)
            store(room, row, where(edge == (0 if end else MAP_SIDE), edge, edge + (3 if end else -3)))
        for row in range(LANES, MAP_SIDE, LANES):
            store(rows[end], row, load(room, row))
            store(room, row, 0)


@kernel(**INLINE)
def _join_spans(rows: Array, hulls: Array) -> None:
    for row in range(0, MAP_SIDE, LANES):
        store(hulls, row, load(rows[0], row) | load(rows[1], row) << 16)
    for level in range(1, _HULL_LEVELS):
        for at in range((level - 1) * HULL_STRIDE, (level - 1) * HULL_STRIDE + MAP_SIDE, LANES):
            upper, lower = load(hulls, at), load(hulls, at + (1 << level - 1))
            store(
                hulls, at + HULL_STRIDE, least(upper & 0xFFFF, lower & 0xFFFF) | most(upper, lower) & -0x10000
            )


@kernel(**INLINE)
def _runs(rows: Array, row: int, span: int) -> range:
    """The column where each run of lanes starts in one of a row's two spans."""
    return range(rows[span, row] & -LANES, rows[span + 1, row], LANES)


@kernel(**INLINE)
def _filter(shadow: ShadowMap, table_height: float) -> None:
    """One sweep down the map, which uses and empties each row while it is in the CPU's nearest cache."""
    heights, soft, triples, blurred, rows, _, _ = shadow
    for row in range(6, MAP_SIDE):
        start = row * MAP_SIDE
        for column in _runs(rows, row, 2):
            store(soft, start + column, 0)
            store(triples, start + column, 0)
        for column in _runs(rows, row, 0):
            # Two sums at once: this texel's, and that of the one to its right.
            at, total = start + column, ints(0)
            for k in range(6):
                total += where(load(heights, at + k - 2) > table_height, _BLUR[k + 1] | _BLUR[k] << 16, 0)
            step = ints(fused(load(heights, at), 1 / HEIGHT_STEP, -LOWEST / HEIGHT_STEP))
            store(blurred, _in_ring(row) + column, total)
            store(triples, at, load(triples, at - MAP_SIDE) >> 10 | least(most(step, 0), 1023) << 20)
        for column in _runs(rows, row, 0):
            store(heights, start + column, _NOTHING)
        for column in _runs(rows, row - 3, 0):
            upper, lower = ints(0), ints(0)
            for k in range(6):
                pair = load(blurred, _in_ring(row - 5 + k) + column)
                upper, lower = upper + pair * _BLUR[k + 1], lower + pair * _BLUR[k]
            store(soft, start - 3 * MAP_SIDE + column, _as_bytes(upper) | _as_bytes(lower) << 16)
        for column in _runs(rows, row - 5, 0):
            store(blurred, _in_ring(row - 5) + column, 0)


@kernel(**INLINE)
def _in_ring(row: int) -> int:
    return (row & _RING - 1) * MAP_SIDE


@kernel(**INLINE)
def _as_bytes(pair: Lanes) -> Lanes:
    return least(pair & 0xFFFF, 255) | least(pair >> 16, 255) << 8
