"""Stores a texture at every scale, and looks it up without aliasing.

`u` goes right and `v` down, from 0 to 1; beyond that the border repeats. A footprint is the share of the
texture's height that one pixel spans.
"""

from typing import Any

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.lights import channels, pack
from blockfactory.render.raster.memory import gather, gather_square, load, store
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    floats,
    fused,
    highest_bit,
    ints,
    least,
    most,
    where,
)
from blockfactory.render.raster.vectors import Triple, dot, mix

GLYPH_SIZE = 256
# Wood changes slowly along its grain, so its rows are short and only their number halves.
WOOD_ROWS, WOOD_COLUMNS = 1024, 256
_WOOD_STRIDE = 2 * WOOD_ROWS + 16  # not a multiple of a cache's size
_WOOD_HALVINGS = WOOD_ROWS.bit_length() - 1
IMAGE_ROWS, IMAGE_COLUMNS = 512, 1024  # of a texture in colour, whose texels are 0xBBGGRR


def mipmaps(image: Array) -> Array:
    """Values from 0 to 1, then their halvings, as flat int32 texels. Only a square halves both ways.

    A texel's four bytes are its own value and those to its right, below it, and both: one read filters.
    """
    levels, square = [], image.shape[0] == image.shape[1]
    while True:
        padded = np.pad((image * 255 + 0.5).astype(np.uint32), (0, 1), mode="edge")
        quads = padded[:-1, :-1] | padded[:-1, 1:] << 8 | padded[1:, :-1] << 16 | padded[1:, 1:] << 24
        levels.append(quads.reshape(-1).view(np.int32))
        if len(image) == 1:
            return np.concatenate(levels)
        image = (image[::2] + image[1::2]) / 2
        if square:
            image = (image[:, ::2] + image[:, 1::2]) / 2


@kernel(**INLINE)
def blend_quad(quad: Lanes, right: Lanes, down: Lanes) -> Lanes:
    """The value from 0 to 1 at these fractions of the way across a texel's four bytes."""
    top_left, top_right, bottom_left, bottom_right = (
        quad & 255,
        quad >> 8 & 255,
        quad >> 16 & 255,
        quad >> 24 & 255,
    )
    upper, lower = (
        fused(top_right - top_left, right, top_left),
        fused(bottom_right - bottom_left, right, bottom_left),
    )
    return fused(lower - upper, down, upper) * (1 / 255)


def by_columns(wood: Array) -> Array:
    """The wood's mipmaps as `wood_at` reads them. A tile spans many rows and few columns."""
    columns = wood.reshape(-1, WOOD_COLUMNS).T
    return np.pad(columns, ((0, 0), (0, _WOOD_STRIDE - columns.shape[1]))).flatten()


@kernel(**INLINE)
def _texel(place: Lanes, size: float) -> tuple[Lanes, Lanes]:
    """Its number along one side, and how far the place is toward the next."""
    exact = least(most(fused(place, size, -0.5), 0.0), size - 1)
    return ints(exact), exact - ints(exact)


@kernel(**INLINE)
def level_for(rows: int, footprint: float) -> int:
    """The coarsest level whose texels are no larger than the footprint."""
    return highest_bit(int(min(max(footprint * rows, 1.0), rows - 1.0)))


@kernel(**INLINE)
def glyph_at(texels: Array, start: int, level: int, u: Lanes, v: Lanes) -> Lanes:
    """The ink, 0 to 1, at (u, v) in one level of the glyph whose texels begin at `start`."""
    side = GLYPH_SIZE >> level
    (column, right), (row, down) = _texel(u, side), _texel(v, side)
    first = start + (GLYPH_SIZE**2 - side * side) // 3 * 4
    return blend_quad(gather(texels, (row << highest_bit(side)) + column + first), right, down)


@kernel(**INLINE)
def wood_place(rows: float, u: Lanes, v: Lanes) -> Triple:
    """In the level with so many rows: the texel's index, and the two fractions for `blend_quad`."""
    (column, right), (row, down) = _texel(u, WOOD_COLUMNS), _texel(v, rows)
    return column * _WOOD_STRIDE + row + ints(2 * (WOOD_ROWS - rows)), right, down


@kernel(**INLINE)
def wood_at(texels: Array, rows: float, u: Lanes, v: Lanes) -> Lanes:
    """The grain's darkness, 0 to 1, at (u, v) in the level with so many rows."""
    index, right, down = wood_place(rows, u, v)
    return blend_quad(gather(texels, index), right, down)


@kernel(**INLINE)
def wood_levels(footprint: Lanes) -> tuple[Lanes, Lanes]:
    """The rows of each footprint's level, and the share that the next coarser one has."""
    rows = floats(WOOD_ROWS)
    for _ in range(_WOOD_HALVINGS):
        rows = where(footprint * rows >= 5 / 3, rows * 0.5, rows)
    # Fading over a third of the way hides the step to the next level as well, and mostly saves a lookup.
    return rows, where(rows > 1.0, footprint * rows * 3.0 - 4.0, 0.0)


@kernel(**INLINE)
def _image_level(texels: Array, level: int, u: Lanes, v: Lanes) -> Triple:
    rows, columns = IMAGE_ROWS >> level, IMAGE_COLUMNS >> level
    x, y = least(most(u * columns - 0.5, 0.0), columns - 1), least(most(v * rows - 0.5, 0.0), rows - 1)
    column, row = least(ints(x), columns - 2), least(ints(y), rows - 2)
    start = (IMAGE_ROWS * IMAGE_COLUMNS - rows * columns) // 3 * 4
    corners = gather_square(texels, (row << highest_bit(columns)) + column + start, columns)
    return blend_colors(corners, x - column, y - row)


@kernel(**INLINE)
def blend_colors(corners: Any, right: Lanes, down: Lanes) -> Triple:
    """The colour at these fractions of the way across four texels: two above, and two below."""
    a, b, c, d = corners
    return mix(mix(channels(a), channels(b), right), mix(channels(c), channels(d), right), down)


@kernel(**INLINE)
def image_at(texels: Array, footprint: float, u: Lanes, v: Lanes) -> Triple:
    """Red, green and blue from 0 to 255. The levels end with two rows."""
    size = min(footprint * IMAGE_ROWS, IMAGE_ROWS / 2) if footprint * IMAGE_ROWS > 1 else 1.0
    level = highest_bit(int(size))
    share, color = size / (1 << level) * 2 - 3, _image_level(texels, level, u, v)
    return mix(color, _image_level(texels, level + 1, u, v), share) if share > 0 else color


@kernel(**HOT)
def recolor(texels: Array, matrix: Array, recolored: Array) -> None:
    """Multiplies the red, green and blue of sixteen texels or more by a [3, 3] matrix."""
    for start in range(0, len(texels), LANES):
        at = min(start, len(texels) - LANES)
        color = channels(load(texels, at))
        store(recolored, at, pack((dot(matrix[0], color), dot(matrix[1], color), dot(matrix[2], color))))
