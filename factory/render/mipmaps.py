"""Stores a texture at every scale, and looks it up without aliasing."""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.lanes import INLINE, Lanes, gather, highest_bit, ints, least, most

WOOD_SIZE, GLYPH_SIZE = 1024, 256


def mipmaps(image: Array) -> Array:
    """A square of values from 0 to 1, then its halvings, as flat int32 texels.

    A texel's four bytes are its own value and those to its right, below it, and both: one read filters.
    """
    levels = []
    while True:
        padded = np.pad((image * 255 + 0.5).astype(np.uint32), (0, 1), mode="edge")
        quads = padded[:-1, :-1] | padded[:-1, 1:] << 8 | padded[1:, :-1] << 16 | padded[1:, 1:] << 24
        levels.append(quads.reshape(-1).view(np.int32))
        if len(image) == 1:
            return np.concatenate(levels)
        image = (image[::2, ::2] + image[::2, 1::2] + image[1::2, ::2] + image[1::2, 1::2]) / 4


@kernel(**INLINE)
def blend_quad(quad: Lanes, right: Lanes, down: Lanes) -> Lanes:
    """The value from 0 to 1 at these fractions of the way across a texel's four bytes."""
    # Eight bits of weight blend two bytes at once, as a graphics card would.
    weight = ints(right * 256.0)
    rows = (quad & 0xFF00FF) * (256 - weight) + (quad >> 8 & 0xFF00FF) * weight
    upper, lower = rows & 0xFFFF, rows >> 16 & 0xFFFF
    return (upper + (lower - upper) * down) * (1 / 255 / 256)


@kernel(**INLINE)
def bilinear(texels: Array, start: int, size: int, level: int, u: Lanes, v: Lanes) -> Lanes:
    """One level's value. `u` goes right and `v` down, from 0 to 1; beyond that the border repeats."""
    side = size >> level
    x, y = least(most(u * side - 0.5, 0.0), side - 1), least(most(v * side - 0.5, 0.0), side - 1)
    column, row = ints(x), ints(y)
    first = start + (size * size - side * side) // 3 * 4
    return blend_quad(gather(texels, (row << highest_bit(side)) + column + first), x - column, y - row)


@kernel(**INLINE)
def level_for(size: int, footprint: float) -> tuple[int, float]:
    """The level whose texels are just under a share of the texture's side, and how near the next is."""
    texels = min(max(footprint * size, 1.0), size - 1.0)
    level = highest_bit(int(texels))
    return level, texels / (1 << level) - 1


@kernel(**INLINE)
def trilinear(texels: Array, start: int, size: int, footprint: float, u: Lanes, v: Lanes) -> Lanes:
    """The mean value over a pixel that spans `footprint` of the texture's side."""
    level, share = level_for(size, footprint)
    # Fading over part of the range hides the step between levels as well, and mostly saves a lookup.
    share = 3 * share - 1
    value = bilinear(texels, start, size, level + (share >= 1), u, v)
    if 0 < share < 1:
        value += (bilinear(texels, start, size, level + 1, u, v) - value) * share
    return value
