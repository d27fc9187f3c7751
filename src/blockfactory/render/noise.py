"""Sensor noise, made in integers so that every renderer and CPU adds the same.

Each run of sixteen pixels takes the sizes of its changes from one random place in a table, as a codec's film
grain does, and their signs from another.
"""

from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.simd import HOT, INLINE, LANES, shift_bytes
from blockfactory.render.video.packing import packed, unpacked

_PLACE_BITS = 12  # so that the tables stay in the CPU's nearest cache
_GOLDEN = 0x9E3779B97F4A7C15  # 2 ** 64 over the golden ratio, whose multiples lie far apart


class Noise(NamedTuple):
    """One picture's noise. Without any, the tables are empty."""

    sizes: Array  # packed pixels
    rises: Array  # the same, with 255 for a change that is added and 0 for one that is subtracted
    seed: int


NO_NOISE = Noise(np.zeros(0, np.int32), np.zeros(0, np.int32), 0)


def noise_of(deviation: float, seed: int) -> Noise:
    """`deviation` is a share of white."""
    if not deviation:
        return NO_NOISE
    return Noise(*_tables(deviation), seed * _GOLDEN % 2**62)


def add_noise(picture: Array, deviation: float, seed: int) -> Array:
    """A uint8 [height, width, 3] RGB picture with that noise."""
    if not deviation:
        return picture
    height, width, _ = picture.shape
    pixels = np.pad(packed(picture), ((0, 0), (0, -width % LANES)))
    _add(pixels, width, noise_of(deviation, seed))
    return unpacked(pixels, width, height)


@cache
def _standard_normals() -> Array:
    """[pixels, 3]: evenly spaced quantiles, shuffled. Rounding hides the last bits of the C library's."""
    count, random = 2**_PLACE_BITS + LANES, np.random.default_rng(0)
    values = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)]).round(4)
    return np.column_stack([random.permutation(values) for _ in range(3)])


@lru_cache(maxsize=16)
def _tables(deviation: float) -> tuple[Array, Array]:
    normals = _standard_normals()[None]
    sizes = np.rint(np.abs(normals) * (255 * deviation)).clip(0, 255)
    return packed(sizes.astype(np.uint8))[0], packed(np.uint8(255) * (normals > 0))[0]


@kernel(**INLINE)
def add_to_row(noise: Noise, row: int, width: int, clean: Array, noisy: Array) -> None:
    """Both rows of packed pixels must have room for whole runs of lanes."""
    for column in range(0, width, LANES):
        word = np.uint64(noise.seed + (row << 16 | column)) * np.uint64(_GOLDEN)
        places = np.int64(
            (word ^ word >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(64 - 2 * _PLACE_BITS)
        )
        sizes, rises = (
            load(noise.sizes, places >> _PLACE_BITS),
            load(noise.rises, places & 2**_PLACE_BITS - 1),
        )
        store(noisy, column, shift_bytes(load(clean, column), sizes & rises, sizes & -1 - rises))


@kernel(**HOT)
def _add(pixels: Array, width: int, noise: Noise) -> None:
    for row in range(len(pixels)):
        add_to_row(noise, row, width, pixels[row], pixels[row])
