"""Shows a camera's background picture from a pose near the one at which it was taken."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.lights import pack
from blockfactory.render.raster.memory import gather, store_tile
from blockfactory.render.raster.room import mirrored
from blockfactory.render.raster.simd import HOT, INLINE, Lanes, floats, ints, least, most
from blockfactory.render.raster.vectors import TILE, add_scaled, linear, tile_centres


@kernel(**HOT)
def reproject(
    source: Array,
    width: int,
    height: int,
    turn: Array,
    shift: Array,
    table: Array,
    far: float,
    gains: Array,
    picture: Array,
) -> None:
    """Fills a packed picture of whole tiles from a flat, packed one, which repeats in mirror images.

    A pixel lies on the plane `table` of 1 / depth, or at `far` if that is more. Its place in the source, from
    0 to 1 and in homogeneous coordinates, is `turn @ (x, y, 1) + shift / depth`.
    """
    for row in range(picture.shape[0] // TILE):
        for column in range(picture.shape[1] // TILE):
            x, y = tile_centres(column, row)
            seen = linear(turn[0], x, y), linear(turn[1], x, y), linear(turn[2], x, y)
            u, v, depth = add_scaled(seen, shift, most(linear(table, x, y), far))
            scale = 1.0 / most(depth, 1e-2)
            left, across = _taps(mirrored(u * scale) * width)
            top, down = _taps(mirrored(v * scale) * height)
            color = floats(0.0), floats(0.0), floats(0.0)
            for j in range(4):
                start = least(most(top + j, 0), height - 1) * width
                for i in range(4):
                    pixels = gather(source, start + least(most(left + i, 0), width - 1))
                    channels = pixels & 255, pixels >> 8 & 255, pixels >> 16
                    color = add_scaled(color, channels, across[i] * down[j])
            color = color[0] * gains[0], color[1] * gains[1], color[2] * gains[2]
            store_tile(picture, TILE * (row * picture.shape[1] + column), picture.shape[1], pack(color))


@kernel(**INLINE)
def _taps(place: Lanes) -> tuple[Lanes, tuple[Lanes, Lanes, Lanes, Lanes]]:
    """The first of four pixels and their Catmull-Rom weights. Linear ones would blur some views only."""
    whole = ints(place + 0.5)
    after = place + 0.5 - whole
    before = 1.0 - after
    bend = after * before * 0.5
    weights = (
        0.0 - bend * before,
        before + bend * (2.0 - after * 3.0),
        after + bend * (2.0 - before * 3.0),
        0.0 - bend * after,
    )
    return whole - 2, weights
