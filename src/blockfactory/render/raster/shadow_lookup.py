"""How much of the sun the robot lets through, read from its shadow map."""

from blockfactory.planner.compiled import kernel
from blockfactory.render.raster.memory import gather, gather_three
from blockfactory.render.raster.mipmaps import blend_quad
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.robot_shadow import (
    FIRST_X,
    FIRST_Y,
    HEIGHT_STEP,
    HULL_STRIDE,
    LOWEST,
    MAP_SIDE,
    TEXEL,
    ShadowMap,
    on_map,
)
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    Lanes,
    as_ints,
    bits,
    floats,
    fused,
    ints,
    least,
    most,
    where,
)
from blockfactory.render.raster.vectors import Triple, dot, extent_of, highest, saturate

_BIAS, _FADE = 0.0005, 0.004  # a surface is shaded by what is this much higher, fading in over that much


@kernel(**INLINE)
def _texel(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The column and row, and how far the place is toward the next ones."""
    x, y = least(most(x, 1.0), MAP_SIDE - 3), least(most(y, 1.0), MAP_SIDE - 3)
    column, row = ints(x), ints(y)
    return column, row, x - column, y - row


@kernel(**INLINE)
def table_texel(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The map's column and row at (x, y) metres on the table, and the fractions toward the next ones."""
    return _texel(fused(x, 1 / TEXEL, -FIRST_X / TEXEL), fused(y, 1 / TEXEL, -FIRST_Y / TEXEL))


@kernel(**INLINE)
def in_shadow(shadow: ShadowMap, left: Lanes, right: Lanes, top: Lanes, bottom: Lanes) -> Lanes:
    """1 where the shadow may touch these inclusive ranges of texels, else 0, by the rows' spans."""
    level = (as_ints(floats(bottom - top + 1)) >> 23) - 127  # two runs of 2 ** level rows cover the range
    first = level * HULL_STRIDE
    upper, lower = gather(shadow.hulls, first + top), gather(shadow.hulls, first + bottom + 1 - (1 << level))
    start, end = least(upper & 0xFFFF, lower & 0xFFFF), most(upper, lower) >> 16
    return where(least(right - start, end - 1 - left) >= 0, 1, 0)


@kernel(**HOT, no_cpython_wrapper=True)
def may_shade(shadow: ShadowMap, light: Record, corners: Triple) -> bool:
    """Whether the shadow may touch anything between these points."""
    x, y = on_map(corners, light)
    column, row, _, _ = _texel(x + 0.5, y + 0.5)
    left, right, top, bottom = extent_of(column, row)
    return bits(in_shadow(shadow, ints(left), ints(right), ints(top), ints(bottom)) > 0) != 0


@kernel(**INLINE)
def sun_on_table(shadow: ShadowMap, x: Lanes, y: Lanes) -> Lanes:
    """The share of sunlight, 0 to 1, that passes the robot to (x, y) metres on the table top."""
    column, row, right, down = table_texel(x, y)
    return 1.0 - blend_quad(gather(shadow.soft, row * MAP_SIDE + column), right, down)


@kernel(**INLINE)
def sun_past_robot(shadow: ShadowMap, light: Record, point: Triple) -> Lanes:
    """The share of sunlight, 0 to 1, that passes the robot to any point, smoothed over 3x3 texels."""
    x, y = on_map(point, light)
    column, row, right, down = _texel(x + 0.5, y + 0.5)
    columns = gather_three(shadow.triples, row * MAP_SIDE + column + (MAP_SIDE - 1))
    start = most(point[2] + (_BIAS - LOWEST), 0.0) * (1 / _FADE)
    lowest = ints(start * (0.999 * _FADE / HEIGHT_STEP))
    if not bits(highest(_highest(columns[0]), _highest(columns[1]), _highest(columns[2])) > lowest):
        return floats(1.0)
    along = _spline(down)
    parts = (
        _shade(columns[0], start, along),
        _shade(columns[1], start, along),
        _shade(columns[2], start, along),
    )
    return 1.0 - dot(parts, _spline(right))


@kernel(**INLINE)
def _highest(heights: Lanes) -> Lanes:
    return highest(heights & 1023, heights >> 10 & 1023, heights >> 20)


@kernel(**INLINE)
def _shade(heights: Lanes, start: Lanes, weights: Triple) -> Lanes:
    total = floats(0.0)
    for k in range(3):
        above = fused(heights >> 10 * k & 1023, HEIGHT_STEP / _FADE, 0.0 - start)
        total = fused(saturate(above), weights[k], total)
    return total


@kernel(**INLINE)
def _spline(part: Lanes) -> Triple:
    before, after = (1.0 - part) * (1.0 - part) * 0.5, part * part * 0.5
    return before, 1.0 - before - after, after
