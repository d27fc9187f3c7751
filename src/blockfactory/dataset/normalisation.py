"""Widens the spread of a dimension that LeRobot would otherwise normalise to a huge number.

A dimension that is constant but for a few frames has next to no spread, and LeRobot divides by the spread.
Only `std` and the outer quantiles of such a dimension change. All other statistics stay true.
"""

import numpy as np

from blockfactory.dataset.features import FORCE, GOAL_VECTOR
from blockfactory.dataset.stats import STAT_NAMES, NumericAxes, Stats
from blockfactory.planner.geometry import Array

NORMALISED = ("observation.state", "action", GOAL_VECTOR, FORCE)  # the vectors that a policy reads or gives
BOUND = 20  # in absolute value, in each of LeRobot's modes
SINCE_FORMAT = 3

_LIMIT = 19.5  # leaves room for rounding
_AIM = 10  # of a widened `std`, which leaves room for a merge with other data
_REACH = 0.2  # widened quantiles go this part of the way to the extremes, which normalise to 9 at most
_EPSILON = np.float32(1e-8)  # LeRobot's
_RANGES = {"MIN_MAX": ("min", "max"), "QUANTILES": ("q01", "q99"), "QUANTILE10": ("q10", "q90")}


def peaks(stats: Stats, least: Array, most: Array) -> dict[str, Array]:
    """By LeRobot's mode, the greatest absolute value to which it normalises each dimension."""
    ends = np.array([least, most], np.float32)
    given = {name: value.astype(np.float32) for name, value in stats.items()}
    normalised = {"MEAN_STD": (ends - given["mean"]) / (given["std"] + _EPSILON)}
    for mode, (low, high) in _RANGES.items():
        width = given[high] - given[low]
        normalised[mode] = 2 * (ends - given[low]) / np.where(width == 0, _EPSILON, width) - 1
    return {mode: np.abs(values).max(axis=0) for mode, values in normalised.items()}


def widened(stats: Stats) -> Stats:
    """What is stored for a column with these true statistics."""
    ends = np.array([stats["min"], stats["max"]])
    outer, inner = np.array([stats["q01"], stats["q99"]]), np.array([stats["q10"], stats["q90"]])
    # The extremes themselves are for values so close that float32 has no number between them.
    for wider in (outer + _REACH * (ends - outer), ends):
        outer = np.where(_covers(outer, ends), outer, wider)
    inner = np.where(_covers(inner, ends), inner, outer)
    std = np.maximum(stats["std"], _least_std(ends, stats["mean"], stats["std"]))
    return stats | {"std": std, "q01": outer[0], "q10": inner[0], "q90": inner[1], "q99": outer[1]}


class EpisodeWidener:
    """Widens each episode's statistics, in order, so that the bound holds when LeRobot aggregates them again.

    Its tools for splitting and deleting do that, and so does its loader of the format v2.1. They take the
    widest of the quantiles, which keeps the bound for any choice of episodes. They pool the variances, so
    quiet episodes dilute a rare excursion; the episodes make up for that. Only earlier episodes count, so
    that a dataset which grows keeps its full files.
    """

    def __init__(self, axes: NumericAxes) -> None:
        self._axes = axes.places(key for key in axes.spans if key in NORMALISED)
        # The true statistics of the episodes so far.
        self._frames = 0.0
        self._mean = self._variance = np.zeros(len(self._axes))
        self._ends = np.array([self._mean + np.inf, self._mean - np.inf])

    def widen(self, block: Array) -> Array:
        """What is stored for the next episode, given its true `stat_block`."""
        true = dict(zip(STAT_NAMES, block[:, self._axes], strict=True))
        ends, frames = np.array([true["min"], true["max"]]), block[STAT_NAMES.index("count"), 0]
        self._frames += frames
        share, shift = frames / self._frames, true["mean"] - self._mean
        self._mean = self._mean + share * shift
        self._variance = (1 - share) * (self._variance + share * shift**2) + share * true["std"] ** 2
        self._ends = np.array([np.minimum(self._ends[0], ends[0]), np.maximum(self._ends[1], ends[1])])

        stats, std = widened(true), np.sqrt(self._variance)
        for_all = _least_std(self._ends, self._mean, std)
        # The earlier episodes could not know of this one's excursion, so it carries their part too.
        for_own = _least_std(ends, self._mean, std) / np.sqrt(share)
        stats["std"] = np.maximum(stats["std"], np.maximum(for_all, for_own))
        block = block.copy()
        block[:, self._axes] = [stats[name] for name in STAT_NAMES]
        return block


def _covers(quantiles: Array, ends: Array) -> Array:
    """Whether the extremes stay within the limit. Like LeRobot, it sees the quantiles in float32."""
    low, high = _as_loaded(quantiles)
    return np.abs(2 * ends - low - high).max(axis=0) <= _LIMIT * (high - low)


def _least_std(ends: Array, mean: Array, std: Array) -> Array:
    """Zero where `std` is enough."""
    farthest = np.abs(ends - _as_loaded(mean)).max(axis=0)
    return np.where(farthest <= _LIMIT * std, 0, farthest / _AIM)


def _as_loaded(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)
