"""RGB to the encoders' BT.601 limited-range YUV 4:2:0, in integers so that every CPU agrees."""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array


@kernel()
def convert_and_count(picture: Array, planes: Array, histogram: Array) -> None:
    """Writes the Y, U and V planes one after another, and adds the picture to a [3, 256] histogram."""
    height, width = picture.shape[:2]
    rgb = picture.reshape(-1)
    for i in range(height * width):
        red, green, blue = np.int32(rgb[3 * i]), np.int32(rgb[3 * i + 1]), np.int32(rgb[3 * i + 2])
        planes[i] = np.int32(16829 * red + 33039 * green + 6416 * blue + (33 << 15)) >> 16
    half = width // 2
    for row in range(height // 2):
        upper, lower = rgb[6 * row * width :], rgb[(6 * row + 3) * width :]
        u, v = planes[height * width + row * half :], planes[height * width * 5 // 4 + row * half :]
        for i in range(half):
            red = np.int32(upper[6 * i] + upper[6 * i + 3] + lower[6 * i] + lower[6 * i + 3])
            green = np.int32(upper[6 * i + 1] + upper[6 * i + 4] + lower[6 * i + 1] + lower[6 * i + 4])
            blue = np.int32(upper[6 * i + 2] + upper[6 * i + 5] + lower[6 * i + 2] + lower[6 * i + 5])
            u[i] = np.int32(-9714 * red - 19070 * green + 28784 * blue + (257 << 17)) >> 18
            v[i] = np.int32(28784 * red - 24103 * green - 4681 * blue + (257 << 17)) >> 18
    # Neighbours are often equal. Counting them in separate tables saves waiting for the last count.
    counts = np.zeros((12, 256), np.int32)
    for i in range(height * width // 4):
        for k in range(12):
            counts[k, rgb[12 * i + k]] += 1
    for k in range(12):
        for value in range(256):
            histogram[k % 3, value] += counts[k, value]
