"""RGB to the encoders' BT.601 limited-range YUV 4:2:0, in integers so that every CPU agrees."""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.noise import Noise, add_to_row
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.simd import HOT, INLINE, LANES, Lanes, pair_sums

type Planes = tuple[Array, ...]  # luma, blue and red

_LATTICE = 4  # one pixel in each square of this side is counted
_RED_AND_BLUE = 0xFF00FF


@kernel(**INLINE)
def _luma(pixel: Lanes) -> Lanes:
    return (16829 * (pixel & 255) + 33039 * (pixel >> 8 & 255) + 6416 * (pixel >> 16) + (33 << 15)) >> 16


@kernel(**INLINE)
def _chroma(whole: Lanes, outer: Lanes) -> tuple[Lanes, Lanes]:
    """From the sum of four pixels, and the sum of their red and blue parts."""
    red, green, blue = outer & 0xFFFF, (whole - outer) >> 8, outer >> 16
    return (
        (28784 * blue - 9714 * red - 19070 * green + (257 << 17)) >> 18,
        (28784 * red - 24103 * green - 4681 * blue + (257 << 17)) >> 18,
    )


@kernel(**INLINE)
def _two_rows(pair: Array, column: int, luma: Array) -> tuple[Lanes, Lanes]:
    """Writes the luma of a run of pixels and of those under them, and returns what `_chroma` sums."""
    upper, lower = load(pair, column), load(pair, column + pair.shape[1])
    store(luma, column, _luma(upper))
    store(luma, column + luma.shape[1], _luma(lower))
    return upper + lower, (upper & _RED_AND_BLUE) + (lower & _RED_AND_BLUE)


@kernel(**HOT)
def convert(
    pixels: Array,
    size: tuple[int, int],
    noise: Noise,
    rows: Array,
    frame: int,
    histogram: Array,
    planes: Planes,
) -> None:
    """Writes a packed picture's three planes, whose rows may be longer than it needs, and counts its values.

    `rows` is room for two rows with their noise. The [3, 256] histogram gets a lattice of pixels, which in
    sixteen frames in a row covers every place once.
    """
    width, height = size
    # Steps of 5 change both the row and the column, so that a few frames are already spread out.
    first_row, first_column = divmod(5 * frame % _LATTICE**2, _LATTICE)
    for row in range(0, height, 2):
        pair = pixels[row : row + 2]
        if len(noise.sizes):
            for k in range(2):
                add_to_row(noise, row + k, width, pair[k], rows[k])
            pair = rows
        _to_yuv(pair, width, planes[0][row:], planes[1][row // 2], planes[2][row // 2])
        if row % _LATTICE == first_row & -2:
            for column in range(first_column, width, _LATTICE):
                pixel = pair[first_row % 2, column]
                for channel in range(3):
                    histogram[channel, pixel >> 8 * channel & 255] += 1


@kernel(**INLINE)
def _to_yuv(pair: Array, width: int, luma: Array, blue: Array, red: Array) -> None:
    half = width // 2
    for column in range(0, half - LANES + 1, LANES):
        left, right = _two_rows(pair, 2 * column, luma), _two_rows(pair, 2 * column + LANES, luma)
        u, v = _chroma(pair_sums(left[0], right[0]), pair_sums(left[1], right[1]))
        store(blue, column, u)
        store(red, column, v)
    for column in range(half - half % LANES, half):
        whole, outer = 0, 0
        for corner in range(4):
            y, x = corner // 2, 2 * column + corner % 2
            pixel: Lanes = np.int64(pair[y, x])
            luma[y, x] = _luma(pixel)
            whole, outer = whole + pixel, outer + (pixel & _RED_AND_BLUE)
        blue[column], red[column] = _chroma(whole, outer)
