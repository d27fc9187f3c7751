"""How much of the sun the robot lets through, read from its shadow map."""

from blockfactory.planner.compiled import kernel
from blockfactory.render.raster.memory import gather, gather_three, load, load_tile, store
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
    LANES,
    Lanes,
    as_ints,
    bits,
    floats,
    fused,
    ints,
    least,
    least_halves,
    most,
    permute,
    where,
)
from blockfactory.render.raster.vectors import (
    Triple,
    dot,
    extent_of,
    highest,
    load_triple,
    saturate,
    store_triple,
)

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
def place_on_map(fragment: Record, light: Record) -> None:
    """Finds a fragment's texels for `sun_past_robot`. Its point becomes the fractions to the next, and z."""
    point = load_triple(fragment.point, 0)
    x, y = on_map(point, light)
    column, row, right, down = _texel(x + 0.5, y + 0.5)
    store(fragment.texel, 0, column | row << 16)
    store_triple(fragment.point, 0, (right, down, point[2]))
    fragment.corner = least_halves(column | row << 16)


@kernel(**INLINE)
def sun_past_robot(shadow: ShadowMap, fragment: Record) -> Lanes:
    """The share of sunlight, 0 to 1, that passes the robot to any point, smoothed over 3x3 texels."""
    texel, (right, down, height) = load(fragment.texel, 0), load_triple(fragment.point, 0)
    apart = texel - fragment.corner
    if bits((apart & ~0x30003) == 0) == (1 << LANES) - 1:  # within four by four texels, which saves gathers
        at = (fragment.corner >> 16) * MAP_SIDE + (fragment.corner & 0xFFFF)
        lanes = (apart | apart >> 14) & 15
        rows = (
            permute(load_tile(shadow.triples, at - MAP_SIDE, MAP_SIDE), lanes),
            permute(load_tile(shadow.triples, at, MAP_SIDE), lanes),
            permute(load_tile(shadow.triples, at + MAP_SIDE, MAP_SIDE), lanes),
        )
    else:
        rows = gather_three(shadow.triples, ((texel >> 16) - 1) * MAP_SIDE + (texel & 0xFFFF), MAP_SIDE)
    start = most(height + (_BIAS - LOWEST), 0.0) * (1 / _FADE)
    lowest = ints(start * (0.999 * _FADE / HEIGHT_STEP))
    if not bits(highest(_highest(rows[0]), _highest(rows[1]), _highest(rows[2])) > lowest):
        return floats(1.0)
    across = _spline(right)
    parts = _shade(rows[0], start, across), _shade(rows[1], start, across), _shade(rows[2], start, across)
    return 1.0 - dot(parts, _spline(down))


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
