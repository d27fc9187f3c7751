"""Pictures with one int32 for each pixel, 0xBBGGRR, which kernels read and write faster than three bytes.

A packed picture is contiguous, and may have more rows and columns than it shows.
"""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, load_pixels, store, store_pixels
from blockfactory.render.raster.simd import HOT, LANES


def packed(rgb: Array) -> Array:
    """Converts uint8 [height, width, 3] RGB to int32 [height, width]."""
    pixels = np.empty(rgb.shape[:2], np.int32)
    _pack(np.ascontiguousarray(rgb), pixels)
    return pixels


def unpacked(pixels: Array, width: int, height: int) -> Array:
    """The top left `width` by `height` pixels of a packed picture, as uint8 [height, width, 3] RGB."""
    rgb = np.empty((height, width, 3), np.uint8)
    _unpack(pixels, rgb)
    return rgb


@kernel(**HOT)
def _pack(rgb: Array, pixels: Array) -> None:
    width = rgb.shape[1]
    for row in range(len(rgb)):
        for column in range(0, width - LANES + 1, LANES):
            store(pixels[row], column, load_pixels(rgb[row], 3 * column))
        for column in range(width - width % LANES, width):
            pixels[row, column] = rgb[row, column, 0] | rgb[row, column, 1] << 8 | rgb[row, column, 2] << 16


@kernel(**HOT)
def _unpack(pixels: Array, rgb: Array) -> None:
    width = rgb.shape[1]
    for row in range(len(rgb)):
        for column in range(0, width - LANES + 1, LANES):
            store_pixels(rgb[row], 3 * column, load(pixels[row], column))
        for column in range(width - width % LANES, width):
            for channel in range(3):
                rgb[row, column, channel] = pixels[row, column] >> 8 * channel & 255
