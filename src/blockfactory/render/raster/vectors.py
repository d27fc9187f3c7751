"""Arithmetic on lanes and on triples of them, and the tile of pixels that lanes stand for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.simd import (
    INLINE,
    LANES,
    Lanes,
    bits,
    fused,
    least,
    least_halves,
    lowest_bit,
    most,
    pick,
    where,
)

type Triple = Any  # x, y, z or red, green, blue: a tuple of lanes or of scalars, or an array

TILE = 4  # pixels along a tile's side
# Where a pixel is sampled, from its centre: a rotated grid, so that no two share a row or a column.
SAMPLE_OFFSETS = np.array([[-1, -3], [3, -1], [1, 3], [-3, 1]], np.float32) / 8
SAMPLES = len(SAMPLE_OFFSETS)
MIDDLE_LANE = 5  # a pixel near the middle of a tile

COUNTING = np.arange(LANES, dtype=np.float32)
TILE_X, TILE_Y = COUNTING % TILE, COUNTING // TILE  # each lane's place in a tile
_CENTRE_X, _CENTRE_Y = TILE_X + 0.5, TILE_Y + 0.5


def aligned(count: int, dtype: Any, make: Callable[..., Array] = np.zeros) -> Array:
    """A new array that starts on a cache line, so that loading lanes never straddles two."""
    size = count * np.dtype(dtype).itemsize
    memory = make(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype)


@kernel(**INLINE)
def tile_centres(column: int, row: int) -> tuple[Lanes, Lanes]:
    """The centres of a tile's pixels."""
    return load(_CENTRE_X, 0) + column * TILE, load(_CENTRE_Y, 0) + row * TILE


@kernel(**INLINE)
def next_bit(number: int) -> tuple[int, int]:
    """The position of the lowest bit that is set, and the number without it."""
    return lowest_bit(number), number & number - 1


@kernel(**INLINE)
def saturate(value: Lanes) -> Lanes:
    """Within 0 to 1; NaN becomes 0."""
    return least(most(value, 0.0), 1.0)


@kernel(**INLINE)
def dot(a: Triple, b: Triple) -> Lanes:
    """The scalar product of two triples, in each lane."""
    return fused(a[2], b[2], fused(a[1], b[1], a[0] * b[0]))


@kernel(**INLINE)
def linear(plane: Triple, x: Lanes, y: Lanes) -> Lanes:
    """A quantity that is linear across the picture, at a place in it."""
    return fused(x, plane[0], fused(y, plane[1], plane[2]))


@kernel(**INLINE)
def scaled(a: Triple, factor: Lanes) -> Triple:
    """`a * factor`, for each component."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel(**INLINE)
def add_scaled(a: Triple, b: Triple, factor: Lanes) -> Triple:
    """`a + b * factor`, for each component."""
    return fused(b[0], factor, a[0]), fused(b[1], factor, a[1]), fused(b[2], factor, a[2])


@kernel(**INLINE)
def minus(a: Triple, b: Triple) -> Triple:
    """`a - b`, for each component."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel(**INLINE)
def mix(a: Triple, b: Triple, share: Lanes) -> Triple:
    """Linear interpolation: `a` at a `share` of 0, and `b` at 1."""
    return add_scaled(a, minus(b, a), share)


@kernel(**INLINE)
def load_triple(array: Array, index: int) -> Triple:
    """Three consecutive runs of lanes from a flat index, as the components of a triple."""
    return load(array, index), load(array, index + LANES), load(array, index + 2 * LANES)


@kernel(**INLINE)
def _affine(row: Array, point: Triple) -> Lanes:
    return fused(point[2], row[2], fused(point[1], row[1], fused(point[0], row[0], row[3])))


@kernel(**INLINE)
def transform(matrix: Array, point: Triple) -> Triple:
    """Applies a [3, 4] matrix."""
    return _affine(matrix[0], point), _affine(matrix[1], point), _affine(matrix[2], point)


@kernel(**INLINE)
def cross(a: Triple, b: Triple) -> Triple:
    """The right-handed vector product of two triples, in each lane."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel(**INLINE)
def lowest(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The minimum of three values, in each lane."""
    return least(least(a, b), c)


@kernel(**INLINE)
def highest(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """The maximum of three values, in each lane."""
    return most(most(a, b), c)


@kernel(**INLINE)
def extent_of(columns: Lanes, rows: Lanes) -> tuple[int, int, int, int]:
    """The least and the greatest of the columns, and then of the rows. All are from 0 to 65,535."""
    pairs = columns | rows << 16
    low, high = least_halves(pairs), 0xFFFFFFFF - least_halves(-1 - pairs)
    return low & 0xFFFF, high & 0xFFFF, low >> 16, high >> 16


@kernel(**INLINE)
def filled_in(values: Lanes, known: Lanes) -> Lanes:
    """Lanes that are not known, and will not count, get the value of one that is: tests then end early."""
    return where(known, values, pick(values, lowest_bit(bits(known))))


@kernel(**INLINE)
def store_triple(array: Array, index: int, value: Triple) -> None:
    """The reverse of `load_triple`."""
    for k in range(3):
        store(array, index + k * LANES, value[k])
