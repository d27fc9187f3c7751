"""Checks the tables under data/, a file in each task, and the statistics over all of them."""

import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future
from itertools import groupby
from pathlib import Path

import numpy as np

from blockfactory.dataset.catalog import STAT_BLOCK, Row, read_rows
from blockfactory.dataset.extras import open_data
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import Info
from blockfactory.dataset.normalisation import SINCE_FORMAT, EpisodeWidener
from blockfactory.dataset.stats import STAT_NAMES, Distribution, NumericAxes, Stats
from blockfactory.dataset.tables import to_numpy
from blockfactory.dataset.verify.data_file import DataFileCheck, data_file_of
from blockfactory.dataset.verify.stats import check_column, compare_blocks
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe

_FILES_IN_FLIGHT = 4  # their rows of meta/episodes wait in memory


def check_frames(
    folder: Path,
    catalog: list[str],
    info: Info,
    tasks: list[str] | None,
    stats: Mapping[str, Stats],
    recipe: Recipe | None,
    version: int,
    faults: Faults,
    scratch_folder: Path | None,
    workers: Executor,
) -> None:
    """Has `workers` check every episode's rows, and meanwhile checks the statistics of the numeric columns.

    `version` is the dataset format's. A temporary copy of those columns goes into `scratch_folder`.
    """
    axes, check = NumericAxes(info.features), DataFileCheck(folder, info, tasks, recipe, version)
    checking: deque[tuple[dict[int, Array], Future[tuple[Faults, dict[int, Array]]]]] = deque()
    episodes, unread, rows_read, found = _EpisodeStats(info, version, faults), Faults(), 0, {}

    def collect(left: int) -> None:
        while len(checking) > left:
            stored, future = checking.popleft()
            its_faults, true = future.result()
            faults.extend(its_faults)
            episodes.compare(stored, true)

    with tempfile.TemporaryFile(dir=scratch_folder) as scratch:
        values = {key: Distribution(scratch) for key in axes.spans}
        for name, rows, before in _by_file(read_rows(folder, catalog, axes=axes)):
            collect(_FILES_IN_FLIGHT - 1)
            stored = {row["episode_index"]: row.pop(STAT_BLOCK) for row in rows}
            checking.append((stored, workers.submit(check.faults_in, name, rows, before)))
            with unread.reading(name):
                rows_read += _add_values(folder, name, values)
        if rows_read == info.total_frames > 0:
            with unread.reading("the data"), np.errstate(invalid="ignore"):  # the workers report infinities
                found = {key: values[key].stats() for key in values if key in stats}
    collect(0)
    # If frames are missing or in excess, that has been said, and their statistics prove nothing.
    if episodes.frames == info.total_frames:
        faults.extend(unread)
        for key, true in found.items():
            check_column(key, info.features[key], stats[key], true, version, faults)


class _EpisodeStats:
    """Checks the episodes' stored statistics. It takes them in order, as each is widened by all before it."""

    def __init__(self, info: Info, version: int, faults: Faults) -> None:
        self.frames = 0
        self._info, self._faults, self._axes = info, faults, NumericAxes(info.features)
        self._widener = EpisodeWidener(self._axes) if version >= SINCE_FORMAT else None

    def compare(self, stored: Mapping[int, Array], true: Mapping[int, Array]) -> None:
        """Both have a `stat_block` by episode."""
        for index, block in true.items():
            due = self._widener.widen(block) if self._widener else block
            compare_blocks(stored[index], due, self._axes, self._info, f"episode {index}", self._faults)
            self.frames += int(block[STAT_NAMES.index("count"), 0])


def _by_file(rows: Iterator[Row]) -> Iterator[tuple[str, list[Row], Row | None]]:
    """Each data file's name, the episodes that point to it, and the episode before those."""
    seen, before = set(), None
    for name, group in groupby(rows, data_file_of):
        if name not in seen:  # or the pointers are out of order, which has been said
            seen.add(name)
            yield name, (in_file := list(group)), before
            before = in_file[-1]


def _add_values(folder: Path, name: str, values: Mapping[str, Distribution]) -> int:
    """Returns how many rows the file has."""
    with open_data(folder, name) as file:
        groups = range(0)
        while groups := file.batch_from(groups.stop):
            table = file.read(groups, list(values))
            for key, distribution in values.items():
                distribution.add(to_numpy(table[key]))
        return sum(file.lengths)
