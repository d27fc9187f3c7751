"""The shadows of objects that are no blocks. Each has three small maps, drawn again only when it moves.

The first holds the distance to its outline as the sun sees it, which gives an edge of any softness. The
second holds the depth of its lit side, which tells what lies behind that: the table, its own inside, or what
it contains. The third holds the range of the depths near each texel, which mostly saves reading the second.
"""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import gather
from blockfactory.render.raster.mipmaps import blend_quad
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.simd import (
    INLINE,
    Lanes,
    bits,
    floats,
    fused,
    ints,
    least,
    magnitude,
    most,
    root,
)
from blockfactory.render.raster.vectors import Triple, add_scaled, dot, saturate, transform

SIDE = 96  # texels, a multiple of the lanes
MAP_WORDS = 3 * SIDE * SIDE
MAP_RADIUS = SIDE / 2 - 3  # texels from the middle to the ball around the object
MAP_STEPS = 4.0  # of the stored distance, in a texel
_LIFT, _BIAS = 1.5, 2.0  # a point is looked up so many texels off its surface, and depth steps nearer the sun
_HARDNESS = 0.3  # the share of the sun that each step further behind takes
_TAPS = np.array([(0.3, 0.8), (0.8, -0.3), (-0.3, -0.8), (-0.8, 0.3)], np.float32)


@kernel(**INLINE)
def _fetch(maps: Array, start: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The quad at a place, the fractions across it, and how many texels the place is off the map."""
    near_x, near_y = least(most(x, 0.0), SIDE - 1.01), least(most(y, 0.0), SIDE - 1.01)
    column, row = ints(near_x), ints(near_y)
    beyond = magnitude(x - near_x) + magnitude(y - near_y)
    return gather(maps, row * SIDE + column + start), near_x - column, near_y - row, beyond


@kernel(**INLINE)
def shade_of(
    box: Record, maps: Array, point: Triple, normal: Triple, sharpness: Lanes, is_behind: bool
) -> Lanes:
    """The share of the sun that the object in a box hides. `sharpness` is 1 / the soft edge's width."""
    x, y, _ = transform(box.to_map, point)
    texel = box.radius / MAP_RADIUS
    quad, right, down, beyond = _fetch(maps, box.map_start, x, y)
    distance = (fused(blend_quad(quad, right, down), 255 / MAP_STEPS, -128 / MAP_STEPS) + beyond) * texel
    shade = saturate(0.5 - distance * least(sharpness, 0.7 / texel))
    if is_behind or not bits(shade > 0.0):
        return shade
    x, y, depth = transform(box.to_map, add_scaled(point, normal, _LIFT * texel))
    near = _fetch(maps, box.map_start + 2 * SIDE * SIDE, x, y)[0]
    if not bits(least(depth - _BIAS - (near & 255), shade) > 0.0):
        return floats(0.0)
    if not bits(least(1.0 - (depth - _BIAS - (near >> 8)) * _HARDNESS, shade) > 0.0):
        return shade
    behind = floats(0.0)
    for tap in range(len(_TAPS)):
        quad, right, down, _ = _fetch(maps, box.map_start + SIDE * SIDE, x + _TAPS[tap, 0], y + _TAPS[tap, 1])
        hidden = ints(0)
        for k in range(4):
            hidden |= ints(saturate((depth - _BIAS - (quad >> 8 * k & 255)) * _HARDNESS) * 255.0) << 8 * k
        behind += blend_quad(hidden, right, down)
    return shade * behind * (1 / len(_TAPS))


@kernel(**INLINE)
def distance_to(box: Record, offset: Triple, to_box: Lanes) -> Lanes:
    """Roughly how far a point is from the object: between that from its box and from the ellipsoid in it."""
    shares = offset[0] / box.half[0], offset[1] / box.half[1], offset[2] / box.half[2]
    to_ellipsoid = most(1.0 - 1.0 / root(dot(shares, shares) + 1e-9), 0.0) * root(dot(offset, offset))
    return fused(to_box - to_ellipsoid, box.fullness, to_ellipsoid)
