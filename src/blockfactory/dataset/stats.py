"""LeRobot's statistics, exact over any number of frames in bounded memory."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import accumulate, pairwise, starmap
from typing import IO

import numpy as np

from blockfactory import heartbeat
from blockfactory.dataset.features import Feature
from blockfactory.planner.geometry import Array
from blockfactory.render.video.lossless import levels_of

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
STAT_NAMES = ("min", "max", "mean", "std", "count", *QUANTILES)
BLOCK_ROWS = 8192  # a `Distribution` sums by blocks, so their size decides the last digit

type Stats = dict[str, Array]

_FRACTIONS = np.array(list(QUANTILES.values()))
_DIGIT_BITS = 16
_SIGN = np.uint64(1 << 63)


def stat_block(axes: Array) -> Array:
    """[STAT_NAMES, axes] for float64 [axes, frames] values. The count stands under every axis."""
    # About half of the axes are those of unused slots, and all zero.
    frames, is_used = axes.shape[1], axes.view(np.uint64).any(axis=1)
    ordered, block = axes[is_used], np.zeros((len(STAT_NAMES), len(axes)))
    ordered.sort()
    ranked, mean = ordered[:, _ranks(frames)].T, ordered.sum(axis=1) / frames
    ordered -= mean[:, None]
    stats = _stats(frames, ranked, mean, np.sqrt(np.square(ordered).sum(axis=1) / frames), frames)
    block[:, is_used] = np.broadcast_arrays(*stats.values())
    block[STAT_NAMES.index("count")] = frames
    return block


def stats_in(block: Array) -> Stats:
    """Splits a `stat_block` into its statistics by name. Each is [axes], but `count` is [1]."""
    return {name: row[:1] if name == "count" else row for name, row in zip(STAT_NAMES, block, strict=True)}


class NumericAxes:
    """Lays the axes of all numeric columns side by side, so that one NumPy call serves them all."""

    def __init__(self, features: Mapping[str, Feature]) -> None:
        widths = {key: feature.shape[0] for key, feature in features.items() if feature.is_numeric}
        ends = list(accumulate(widths.values(), initial=0))
        self.spans = dict(zip(widths, starmap(slice, pairwise(ends)), strict=True))
        self.width = ends[-1]

    def join(self, columns: Mapping[str, Array]) -> Array:
        """One episode's numeric columns as float64 [axes, frames]."""
        joined = np.empty((self.width, len(columns[next(iter(self.spans))])))
        for key, span in self.spans.items():
            joined[span] = columns[key].T
        return joined

    def places(self, keys: Iterable[str]) -> Array:
        """The axes of these columns, in their order."""
        return np.array([axis for key in keys for axis in range(self.width)[self.spans[key]]], np.intp)

    def keys_where(self, marks: Array) -> list[str]:
        """The columns that have a marked axis."""
        return [key for key, span in self.spans.items() if marks[span].any()] if marks.any() else []


def image_stats(histogram: Array, frames: int) -> Stats:
    """Statistics from a [channels, values] histogram: in 0..1 or in metres, shaped (channels, 1, 1)."""
    levels = levels_of(histogram)
    pixels = int(histogram[0].sum())
    mean = (histogram * levels).sum(axis=1) / pixels
    std = np.sqrt((histogram * (levels - mean[:, None]) ** 2).sum(axis=1) / pixels)
    picked = np.stack([row.searchsorted(_ranks(pixels), "right") for row in histogram.cumsum(axis=1)], axis=1)
    stats = _stats(pixels, levels[picked], mean, std, frames)
    return {name: value if name == "count" else value.reshape(-1, 1, 1) for name, value in stats.items()}


class Distribution:
    """All values of one column. They wait in a scratch file, in blocks that are read one axis at a time."""

    def __init__(self, scratch: IO[bytes], block_rows: int = BLOCK_ROWS, sort_limit: int = 1 << 19) -> None:
        self._scratch, self._block_rows, self._sort_limit = scratch, block_rows, sort_limit
        self._pending: list[Array] = []
        self._pending_rows = self._rows = 0
        self._blocks: list[tuple[int, int]] = []  # offset and rows

    def add(self, values: Array) -> None:
        """Appends [frames] or [frames, width] values, of the same type and width each time."""
        self._pending.append(values.reshape(len(values), -1))
        self._pending_rows += len(values)
        if self._pending_rows >= self._block_rows:
            self._spill()

    def stats(self) -> Stats:
        """The exact statistics of all values added so far, for each axis."""
        self._spill()
        axes = np.array([self._summarise(axis) for axis in range(self._width)]).T
        return _stats(self._rows, axes[2:], axes[0], axes[1], self._rows)

    def _spill(self) -> None:
        if self._pending:
            block = np.concatenate(self._pending)
            self._dtype, self._width = block.dtype, block.shape[1]
            self._blocks.append((self._scratch.seek(0, os.SEEK_END), len(block)))
            self._scratch.write(np.ascontiguousarray(block.T).data)
            self._rows += len(block)
            self._pending, self._pending_rows = [], 0

    def _read(self, axis: int) -> Iterator[Array]:
        for offset, rows in self._blocks:
            size = rows * self._dtype.itemsize
            self._scratch.seek(offset + axis * size)
            yield np.frombuffer(self._scratch.read(size), self._dtype)

    def _summarise(self, axis: int) -> Array:
        """The mean, the standard deviation, then the value at each of `_ranks`."""
        heartbeat.beat()
        held, ranks = list(self._read(axis)) if self._rows <= self._sort_limit else None, _ranks(self._rows)

        def read() -> Iterator[Array]:
            return (block.astype(np.float64) for block in held or self._read(axis))

        if not any(block.any() for block in held or self._read(axis)):
            return np.zeros(2 + len(ranks))
        mean = math.fsum(block.sum() for block in read()) / self._rows
        std = math.sqrt(math.fsum(((block - mean) ** 2).sum() for block in read()) / self._rows)
        if held:
            return np.array([mean, std, *np.sort(np.concatenate(held))[ranks]])
        keys = self._select(lambda: map(_to_keys, read()), self._rows, ranks)
        return np.array([mean, std, *_from_keys(keys)])

    def _select(self, read: Callable[[], Iterator[Array]], count: int, ranks: Array) -> Array:
        """Radix selection: a histogram of the first bits that differ narrows the keys until they fit."""
        if count <= self._sort_limit:
            return np.sort(np.concatenate(list(read())))[ranks]
        ends = np.array([(keys.min(), keys.max()) for keys in read() if len(keys)])
        low, high = int(ends.min()), int(ends.max())
        if low == high:
            return np.full(len(ranks), low, np.uint64)
        shift = max(0, (high - low).bit_length() - _DIGIT_BITS)

        def digits(keys: Array) -> Array:
            return ((keys - low) >> shift).astype(np.intp)

        def having(digit: int) -> Iterator[Array]:
            return (keys[digits(keys) == digit] for keys in read())

        counts = np.zeros(1 << _DIGIT_BITS, np.int64)
        for keys in read():
            np.add.at(counts, digits(keys), 1)
        totals = np.cumsum(counts)
        wanted = np.searchsorted(totals, ranks, "right")
        found = np.empty(len(ranks), np.uint64)
        within = ranks - (totals - counts)[wanted]
        # The digits with few keys share one pass.
        is_sorted = np.zeros(len(counts), bool)
        is_sorted[wanted] = counts[wanted] <= self._sort_limit // len(set(wanted.tolist()))
        if (is_few := is_sorted[wanted]).any():
            few = np.sort(np.concatenate([keys[is_sorted[digits(keys)]] for keys in read()]))
            starts = np.cumsum(counts * is_sorted) - counts
            found[is_few] = few[(starts[wanted] + within)[is_few]]
        for digit in set(wanted[~is_few].tolist()):
            found[wanted == digit] = self._select(
                partial(having, digit), counts[digit], within[wanted == digit]
            )
        return found


@lru_cache(maxsize=8)  # every column of an episode asks for the same
def _ranks(count: int) -> Array:
    """Where in sorted order the least value is, the greatest, and those below and above each quantile."""
    positions = (count - 1) * _FRACTIONS
    return np.concatenate([[0, count - 1], np.floor(positions), np.ceil(positions)]).astype(np.int64)


def _stats(count: int, ranked: Array, mean: Array, std: Array, frames: int) -> Stats:
    """Quantiles are interpolated linearly, as numpy's are. Adding zero makes one number of -0.0 and 0.0."""
    below, above = ranked[2:].reshape(2, len(QUANTILES), ranked.shape[1])
    quantiles = below + (above - below) * ((count - 1) * _FRACTIONS % 1)[:, None]
    values = [ranked[0] + 0.0, ranked[1] + 0.0, mean, std, np.array([frames]), *quantiles]
    return dict(zip(STAT_NAMES, values, strict=True))


def _to_keys(values: Array) -> Array:
    """Unsigned integers in the order of the float64 values."""
    bits = values.view(np.uint64)
    return bits ^ ((values.view(np.int64) >> 63).view(np.uint64) | _SIGN)


def _from_keys(keys: Array) -> Array:
    return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
