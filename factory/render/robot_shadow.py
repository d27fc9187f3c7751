"""The robot's shadow: one map for all cameras, laid out on the table's plane along the sun's rays.

The map holds the height of the highest surface that faces away from the sun. The lit side of a link is
a whole link above that, so it never shades itself.
"""

from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.lanes import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    floats,
    ints,
    least,
    load,
    lowest_bit,
    most,
    prefetch,
    store,
    where,
)
from blockfactory.render.records import Record
from blockfactory.render.vectors import (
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
_BLUR = np.array([0, 1, 4, 6, 4, 1, 0])


class ShadowMap(NamedTuple):
    heights: Array  # room to draw in; empty between uses
    soft: Array  # the blurred shadow on the table, in the quads that `blend_quad` reads
    triples: Array  # three heights in a row, in 10 bits each, so that one read fetches them
    blurred: Array  # room to blur in; likewise
    rows: Array  # each row's half-open span of texels in use, then the span that it had before


def empty_map() -> ShadowMap:
    heights = aligned(MAP_SIDE**2, np.float32)
    heights[:] = _NOTHING
    soft, triples, blurred = (aligned(MAP_SIDE**2, np.int32) for _ in range(3))
    return ShadowMap(heights, soft, triples, blurred, np.tile(np.array([MAP_SIDE, 0] * 2), (MAP_SIDE, 1)))


@kernel(**INLINE)
def on_map(point: Triple, light: Record) -> tuple[Lanes, Lanes]:
    """In texels, with their centres at whole numbers."""
    rise = (point[2] - light.table_height) * (1 / light.direction[2])
    x, y = point[0] - rise * light.direction[0], point[1] - rise * light.direction[1]
    return (x - FIRST_X) * (1 / TEXEL), (y - FIRST_Y) * (1 / TEXEL)


@kernel(**HOT)
def cast_shadow(
    groups: Array, spans: Array, poses: Array, lights: Array, shadow: ShadowMap, setup: Array
) -> None:
    """Replaces the map with that of links at these poses. `spans` has each link's range of groups."""
    heights, rows = shadow.heights, shadow.rows
    for row in range(MAP_SIDE):
        rows[row, 2], rows[row, 3] = rows[row, 0], rows[row, 1]
        rows[row, 0], rows[row, 1] = MAP_SIDE, 0
    for link in range(len(poses)):
        for index in range(spans[link, 0], spans[link, 1]):
            for row in range(9):
                prefetch(groups[index], (groups.shape[1] + row) * LANES)
            turned_away = _set_up(groups[index], poses[link], lights[0], setup)
            while turned_away:
                _fill(setup, lowest_bit(turned_away), heights, rows)
                turned_away &= turned_away - 1
    _widen(rows)
    _filter(shadow, lights[0].table_height)


@kernel(**INLINE)
def _set_up(group: Array, pose: Array, light: Record, setup: Array) -> int:
    """Rows of the table: the first and last column and row, then three edges' planes and the height's."""
    a, b = transform(pose, load_triple(group, 0)), transform(pose, load_triple(group, 3 * LANES))
    c = transform(pose, load_triple(group, 6 * LANES))
    (ax, ay), (bx, by), (cx, cy) = on_map(a, light), on_map(b, light), on_map(c, light)
    area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    if not bits(area < 0.0):
        return 0
    last = MAP_SIDE - _BORDER
    left = floats(ints(least(most(lowest(ax, bx, cx) + 1.0, _BORDER), MAP_SIDE)))
    top = floats(ints(least(most(lowest(ay, by, cy) + 1.0, _BORDER), MAP_SIDE)))
    right, bottom = least(most(highest(ax, bx, cx), 0.0), last), least(most(highest(ay, by, cy), 0.0), last)
    ax, bx, cx, ay, by, cy = ax - left, bx - left, cx - left, ay - top, by - top, cy - top
    scale = 1.0 / area
    first = (by - cy) * scale, (cx - bx) * scale, (bx * cy - by * cx) * scale
    second = (cy - ay) * scale, (ax - cx) * scale, (cx * ay - cy * ax) * scale
    for k, bound in enumerate((left, right, top, bottom)):
        store(setup, k * LANES, bound)
    for k in range(3):
        store(setup, (4 + k) * LANES, first[k])
        store(setup, (7 + k) * LANES, second[k])
        rise = first[k] * (a[2] - c[2]) + second[k] * (b[2] - c[2])
        store(setup, (10 + k) * LANES, rise + c[2] if k == 2 else rise)
    return bits((area < -1e-4) & (left <= right) & (top <= bottom))


@kernel(**INLINE)
def _fill(setup: Array, lane: int, heights: Array, rows: Array) -> None:
    mine = setup[lane:]
    left, right, top, bottom = int(mine[0]), int(mine[LANES]), int(mine[2 * LANES]), int(mine[3 * LANES])
    for row in range(top, bottom + 1):
        rows[row, 0], rows[row, 1] = min(rows[row, 0], left), max(rows[row, 1], right + 1)
    for column in range(left & -LANES, right + 1, LANES):
        x = load(COUNTING, 0) + (column - left)
        in_bounds = (x >= 0) & (x <= right - left)
        first, second = x * mine[4 * LANES] + mine[6 * LANES], x * mine[7 * LANES] + mine[9 * LANES]
        height = x * mine[10 * LANES] + mine[12 * LANES]
        for at in range(top * MAP_SIDE + column, (bottom + 1) * MAP_SIDE, MAP_SIDE):
            inside = (least(first, second) >= -1e-4) & (first + second <= 1.0001) & in_bounds
            old = load(heights, at)
            store(heights, at, where(inside, most(height, old), old))
            first, second = first + mine[5 * LANES], second + mine[8 * LANES]
            height += mine[11 * LANES]


@kernel(**INLINE)
def _widen(rows: Array) -> None:
    """Makes room in the spans for the blur."""
    for _ in range(3):
        low, high = MAP_SIDE, 0
        for row in range(MAP_SIDE - 1):
            own = rows[row, 0], rows[row, 1]
            low, high = min(low, own[0], rows[row + 1, 0]), max(high, own[1], rows[row + 1, 1])
            if low < high:
                rows[row, 0], rows[row, 1] = low - 1, high + 1
            low, high = own


@kernel(**INLINE)
def _runs(rows: Array, row: int, span: int) -> range:
    """Where each run of lanes starts in one of a row's two spans."""
    return range(row * MAP_SIDE + (rows[row, span] & -LANES), row * MAP_SIDE + rows[row, span + 1], LANES)


@kernel(**INLINE)
def _filter(shadow: ShadowMap, table_height: float) -> None:
    """One sweep down the map, which uses and empties each row while it is in the CPU's nearest cache."""
    heights, soft, triples, blurred, rows = shadow
    for row in range(6, MAP_SIDE):
        for at in _runs(rows, row, 2):
            store(soft, at, 0)
            store(triples, at, 0)
        for at in _runs(rows, row, 0):
            # Two sums at once: this texel's, and that of the one to its right.
            total, steps = ints(0), ints(0)
            for k in range(6):
                total += where(load(heights, at + k - 2) > table_height, _BLUR[k + 1] | _BLUR[k] << 16, 0)
            for k in range(3):
                step = (load(heights, at + k - 1) - LOWEST) * (1 / HEIGHT_STEP)
                steps |= ints(least(most(step, 0.0), 1023.0)) << 10 * k
            store(blurred, at, total)
            store(triples, at, steps)
        for at in _runs(rows, row, 0):
            store(heights, at, _NOTHING)
        for at in _runs(rows, row - 3, 0):
            upper, lower = ints(0), ints(0)
            for k in range(6):
                pair = load(blurred, at + (k - 2) * MAP_SIDE)
                upper, lower = upper + pair * _BLUR[k + 1], lower + pair * _BLUR[k]
            store(soft, at, _as_bytes(upper) | _as_bytes(lower) << 16)
        for at in _runs(rows, row - 5, 0):
            store(blurred, at, 0)


@kernel(**INLINE)
def _as_bytes(pair: Lanes) -> Lanes:
    return least(pair & 0xFFFF, 255) | least(pair >> 16, 255) << 8
