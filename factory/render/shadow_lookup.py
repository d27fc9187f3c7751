"""How much of the sun the robot lets through, read from its shadow map."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.lanes import INLINE, Lanes, extremes, floats, gather, ints, least, most
from blockfactory.render.mipmaps import blend_quad
from blockfactory.render.records import Record
from blockfactory.render.robot_shadow import (
    FIRST_X,
    FIRST_Y,
    HEIGHT_STEP,
    LOWEST,
    MAP_SIDE,
    TEXEL,
    ShadowMap,
    on_map,
)
from blockfactory.render.vectors import Triple, saturate

_BIAS, _FADE = 0.0005, 0.004  # a surface is shaded by what is this much higher, fading in over that much


@kernel(**INLINE)
def _texel(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The column and row, and how far the place is toward the next ones."""
    x, y = least(most(x, 1.0), MAP_SIDE - 3), least(most(y, 1.0), MAP_SIDE - 3)
    column, row = ints(x), ints(y)
    return column, row, x - column, y - row


@kernel(**INLINE)
def _table_texel(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return _texel((x - FIRST_X) * (1 / TEXEL), (y - FIRST_Y) * (1 / TEXEL))


@kernel(**INLINE)
def find_texels(x: Lanes, y: Lanes, texels: Array) -> None:
    """Writes the first and last column and row of the map that lie under a tile of the table top."""
    column, row, _, _ = _table_texel(x, y)
    texels[0], texels[1] = extremes(column)
    texels[2], texels[3] = extremes(row)


@kernel(**INLINE)
def may_be_shaded(shadow: ShadowMap, texels: Array) -> bool:
    """Most tiles are clear of the shadow, and asking the rows is cheaper than reading the map."""
    found = False
    for row in range(texels[2], texels[3] + 1):
        found |= (shadow.rows[row, 0] <= texels[1]) & (texels[0] < shadow.rows[row, 1])
    return found


@kernel(**INLINE)
def sun_on_table(shadow: ShadowMap, x: Lanes, y: Lanes) -> Lanes:
    column, row, right, down = _table_texel(x, y)
    return 1.0 - blend_quad(gather(shadow.soft, row * MAP_SIDE + column), right, down)


@kernel(**INLINE)
def sun_past_robot(shadow: ShadowMap, light: Record, point: Triple) -> Lanes:
    """For any points, smoothed over three texels by three."""
    x, y = on_map(point, light)
    column, row, right, down = _texel(x + 0.5, y + 0.5)
    across, along = _spline(right), _spline(down)
    start, shade = most(point[2] + (_BIAS - LOWEST), 0.0) * (1 / _FADE), floats(0.0)
    for j in range(3):
        heights, part = gather(shadow.triples, row * MAP_SIDE + column + (j - 1) * MAP_SIDE), floats(0.0)
        for i in range(3):
            part += saturate((heights >> 10 * i & 1023) * (HEIGHT_STEP / _FADE) - start) * across[i]
        shade += part * along[j]
    return 1.0 - shade


@kernel(**INLINE)
def _spline(part: Lanes) -> Triple:
    before, after = (1.0 - part) * (1.0 - part) * 0.5, part * part * 0.5
    return before, 1.0 - before - after, after
