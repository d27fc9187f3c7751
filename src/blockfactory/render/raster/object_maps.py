"""Draws the maps that `object_shadows` reads, sixteen texels at a time.

While they are drawn, a texel holds its distance to the outline above the depth of the nearest covered texel.
So the least of two is the nearer one, and spreading the distances spreads the depths too.
"""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.object_shadows import MAP_RADIUS, MAP_STEPS, SIDE
from blockfactory.render.raster.robot_shadow import store_planes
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
    magnitude,
    most,
    where,
)
from blockfactory.render.raster.vectors import (
    COUNTING,
    Triple,
    aligned,
    cross,
    dot,
    highest,
    load_triple,
    lowest,
    next_bit,
    transform,
)

# Empty columns between rows, and rows around a sheet, so that nothing is checked.
_MARGIN, _BORDER = 2 * LANES, 2
_STRIDE = SIDE + _MARGIN
_FIRST, _SHEET = _BORDER * _STRIDE, (SIDE + 2 * _BORDER + 1) * _STRIDE
_STRAIGHT, _DIAGONAL = 5 << 8, 7 << 8  # steps from one texel to the next
_FAR = 4000 * _STRAIGHT


def empty_sheets() -> Array:
    """The room that `map_object` works in."""
    sheets = aligned(3 * _SHEET, np.int32).reshape(3, -1)
    sheets[:] = _FAR
    return sheets


@kernel(**HOT)
def map_object(
    groups: Array,
    boxes: Array,
    number: int,
    lights: Array,
    maps: Array,
    work: Array,
    setup: Array,
    own: Array,
) -> None:
    """Draws the maps of the object in that box, as it is posed."""
    box, sun = boxes[number], lights[0].direction
    right = _unit(cross((0.0, 1.0, 0.0), sun))
    for row, axis in enumerate((right, _unit(cross(sun, right)), _unit(sun))):
        scale, middle = (MAP_RADIUS, SIDE / 2) if row < 2 else (-125.0, 127.0)
        for k in range(3):
            box.to_map[row, k] = axis[k] * scale / box.radius
            own[row, k] = dot(axis, box.axes[k]) * scale / box.radius
        box.to_map[row, 3], own[row, 3] = middle - dot(box.to_map[row], box.centre), middle
    outside, inside, spare = work[0], work[1], work[2]
    for start in range(_FIRST, _FIRST + SIDE * _STRIDE, _STRIDE):
        for at in range(start, start + SIDE, LANES):
            store(outside, at, _FAR)
    for index in range(len(groups)):
        waiting = _set_up(groups[index], own, setup)
        while waiting:
            lane, waiting = next_bit(waiting)
            _fill(setup[lane:], outside)
    for start in range(_FIRST, _FIRST + SIDE * _STRIDE, _STRIDE):
        for at in range(start, start + SIDE, LANES):
            store(inside, at, where(load(outside, at) < _FAR, _FAR, 0))
    _spread(outside, spare)
    _spread(inside, spare)
    _blur_distances(outside, inside, spare)
    _store(inside, outside, maps[box.map_start :])


@kernel(**INLINE)
def _unit(vector: Triple) -> Triple:
    length = np.float64(math.sqrt(dot(vector, vector)))
    return vector[0] / length, vector[1] / length, vector[2] / length


@kernel(**INLINE)
def _set_up(group: Array, to_map: Array, setup: Array) -> int:
    """Rows of the table: the first and last column and row, then three edges' planes and the depth's.

    Both sides of a triangle count, since a scan may have holes.
    """
    a, b = transform(to_map, load_triple(group, 0)), transform(to_map, load_triple(group, 3 * LANES))
    c = transform(to_map, load_triple(group, 6 * LANES))
    left, top = floats(ints(lowest(a[0], b[0], c[0]) + 1.0)), floats(ints(lowest(a[1], b[1], c[1]) + 1.0))
    left, top = most(left, 0.0), most(top, 0.0)
    right, bottom = least(highest(a[0], b[0], c[0]), SIDE - 1), least(highest(a[1], b[1], c[1]), SIDE - 1)
    for k, bound in enumerate((left, right, top, bottom)):
        store(setup, k * LANES, bound)
    area = store_planes(setup, a, b, c, left, top)
    return bits(lowest(magnitude(area) - 1e-4, right - left, bottom - top) >= 0.0)


@kernel(**INLINE)
def _fill(mine: Array, sheet: Array) -> None:
    left, right, top, bottom = int(mine[0]), int(mine[LANES]), int(mine[2 * LANES]), int(mine[3 * LANES])
    for column in range(left & -LANES, right + 1, LANES):
        x = load(COUNTING, 0) + (column - left)
        a, b = fused(x, mine[4 * LANES], mine[6 * LANES]), fused(x, mine[7 * LANES], mine[9 * LANES])
        c, depth = fused(x, mine[10 * LANES], mine[12 * LANES]), fused(x, mine[13 * LANES], mine[15 * LANES])
        steps, within = (
            (mine[5 * LANES], mine[8 * LANES], mine[11 * LANES], mine[14 * LANES]),
            least(x, (right - left) - x),
        )
        for at in range(_FIRST + top * _STRIDE + column, _FIRST + (bottom + 1) * _STRIDE, _STRIDE):
            byte = ints(least(most(depth + 0.5, 0.0), 255.0))
            store(sheet, at, least(where(least(lowest(a, b, c), within) >= 0.0, byte, _FAR), load(sheet, at)))
            a, b, c, depth = a + steps[0], b + steps[1], c + steps[2], depth + steps[3]


@kernel(**HOT, no_cpython_wrapper=True)
def _spread(sheet: Array, spare: Array) -> None:
    """A chamfer distance transform: along the rows in steps that double, then down and up."""
    source, target, step = sheet, spare, 1
    while step <= _MARGIN:
        for start in range(_FIRST, _FIRST + SIDE * _STRIDE, _STRIDE):
            for at in range(start, start + SIDE, LANES):
                beside = least(load(source, at - step), load(source, at + step)) + step * _STRAIGHT
                store(target, at, least(load(source, at), beside))
        source, target, step = target, source, 2 * step
    for first, way in ((_FIRST, _STRIDE), (_FIRST + (SIDE - 1) * _STRIDE, -_STRIDE)):
        for row in range(SIDE):
            for at in range(first + row * way, first + row * way + SIDE, LANES):
                slanted = least(load(sheet, at - way - 1), load(sheet, at - way + 1)) + _DIAGONAL
                store(sheet, at, lowest(load(sheet, at), load(sheet, at - way) + _STRAIGHT, slanted))


@kernel(**INLINE)
def _blur_distances(outside: Array, inside: Array, spare: Array) -> None:
    """Leaves the signed distance in `inside`, as a byte about 128. A blur takes out the texels' steps."""
    half = _STRAIGHT >> 8  # a texel, and half of one once the distances are doubled
    for start in range(_FIRST, _FIRST + SIDE * _STRIDE, _STRIDE):
        for at in range(start, start + SIDE, LANES):
            out, within = (load(outside, at) >> 8) * 2 - half, (load(inside, at) >> 8) * 2 - half
            store(spare, at, least(most(out, 0) - most(within, 0), 2 * half * SIDE))
    for row in range(SIDE):
        for column in range(0, SIDE, LANES):
            at, total = _FIRST + row * _STRIDE + column, ints(0)
            middle = load(spare, at)
            for k in range(9):
                other = load(spare, at + (k // 3 - 1) * _STRIDE + k % 3 - 1)
                total += where(other < _FAR, other, middle)
            store(inside, at, ints(least(most(fused(total, MAP_STEPS / 18 / half, 128.5), 0.0), 255.0)))


@kernel(**INLINE)
def _quad(sheet: Array, at: int) -> Lanes:
    upper = load(sheet, at) & 255 | (load(sheet, at + 1) & 255) << 8
    return upper | (load(sheet, at + _STRIDE) & 255) << 16 | load(sheet, at + _STRIDE + 1) << 24


@kernel(**INLINE)
def _store(distances: Array, depths: Array, maps: Array) -> None:
    for row in range(SIDE - 1):
        for column in range(0, SIDE, LANES):
            at, to = _FIRST + row * _STRIDE + column, row * SIDE + column
            store(maps, to, _quad(distances, at))
            store(maps, to + SIDE * SIDE, _quad(depths, at))
            low, high = ints(255), ints(0)
            for k in range(16):  # all that the taps around a place in this texel can read
                depth = load(depths, at + (k // 4 - 1) * _STRIDE + k % 4 - 1) & 255
                low, high = least(low, depth), most(high, depth)
            store(maps, to + 2 * SIDE * SIDE, low | high << 8)
