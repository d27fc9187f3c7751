"""Checks of the tables under data/, against meta/episodes, the tasks and the statistics."""

import json
import tempfile
from bisect import bisect
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import accumulate, groupby, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from blockfactory.dataset.catalog import STAT_BLOCK, Row, pointer, read_rows
from blockfactory.dataset.columns import instruction_column, subtask_column
from blockfactory.dataset.extras import DataFile, open_data
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import INSTRUCTION, POSE_NAMES, SUBTASKS, Info, data_schema
from blockfactory.dataset.layout import DATA_PATH, INFO, shard_path
from blockfactory.dataset.normalisation import SINCE_FORMAT, EpisodeWidener
from blockfactory.dataset.stats import Distribution, NumericAxes, Stats, stat_block
from blockfactory.dataset.tables import to_numpy
from blockfactory.dataset.verify.forces import check_forces
from blockfactory.dataset.verify.labels import (
    Columns,
    check_hand,
    check_labels,
    check_same_trajectory,
    check_task,
    check_values,
)
from blockfactory.dataset.verify.limits import LIMITED_FROM, check_limits
from blockfactory.dataset.verify.meta import check_columns
from blockfactory.dataset.verify.stats import check_column, compare_blocks
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.recipe.model import Recipe

_BATCH_ROWS = 4096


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
) -> None:
    """Checks every episode's rows, and the stored statistics of the numeric columns.

    `version` is the dataset format's. A temporary copy of those columns goes into `scratch_folder`.
    """
    axes = NumericAxes(info.features)
    widener = EpisodeWidener(axes) if version >= SINCE_FORMAT else None
    with tempfile.TemporaryFile(dir=scratch_folder) as scratch:
        values, frames = {key: Distribution(scratch) for key in axes.spans}, 0
        before: tuple[int, Columns] | None = None
        for row, columns in _episodes(folder, read_rows(folder, catalog, axes=axes), info, faults):
            where, joined = f"episode {row['episode_index']}", axes.join(columns)
            if broken := axes.keys_where(~np.isfinite(joined).all(axis=1)):
                faults.add(f"{where}: has NaN or infinity in {', '.join(broken)}")
                continue
            _check_counters(row, columns, info.fps, where, faults)
            if tasks is not None:
                with faults.reading(f"{where}: its tasks"):
                    check_task(row, columns["task_index"], tasks, where, faults)
            with faults.reading(f"{where}: its scene"):
                scene = Scene.from_json(json.loads(row["scene"]))
                _check_blocks(scene, columns, where, faults)
                check_forces(scene, columns, info, where, faults)
                if recipe:
                    check_hand(scene, columns, recipe, where, faults)
                if recipe and version >= LIMITED_FROM and not row["render"]:
                    check_limits(scene, columns, recipe, where, faults)
            with faults.reading(f"{where}: its labels"):
                check_labels(row, columns, info, where, faults)
            if row["render"] and before and before[0] == row["episode_index"] - 1:
                check_same_trajectory(columns, before[1], where, faults)
            before = row["episode_index"], columns
            for key, distribution in values.items():
                distribution.add(columns[key])
            due = widener.widen(stat_block(joined)) if widener else stat_block(joined)
            compare_blocks(row[STAT_BLOCK], due, axes, info, where, faults)
            frames += row["length"]
        # If frames are missing, that has been said, and the statistics of the rest prove nothing.
        if frames == info.total_frames > 0:
            for key in values:
                if key in stats:
                    check_column(key, info.features[key], stats[key], values[key].stats(), version, faults)


def _episodes(folder: Path, rows: Iterator[Row], info: Info, faults: Faults) -> Iterator[tuple[Row, Columns]]:
    """Those episodes whose rows are found whole."""
    schema, seen = data_schema(info.features), set()
    for name, in_file in groupby(rows, lambda row: shard_path(DATA_PATH, pointer(row, "data"))):
        if name in seen:  # the pointers are out of order, which has been said
            continue
        seen.add(name)
        with faults.reading(name), open_data(folder, name) as file, ThreadPoolExecutor(1) as reader:
            for column in file.schema.names:
                if column not in schema.names:
                    faults.add(f"{name}: has the column {column}, which {INFO} does not declare")
            if not check_columns(name, file.schema, schema, faults):
                continue
            if (groups := _row_groups(file, name, faults)) is None:
                continue
            frames = _Frames(file, schema.names, reader)
            for row in in_file:
                index = row["episode_index"]
                if (group := groups.pop(index, None)) is None:
                    faults.add(f"episode {index}: points to {name}, which does not hold it")
                elif (length := frames.lengths[group]) != row["length"]:
                    faults.add(
                        f"episode {index}: has {length} rows in {name}, but its length is {row['length']}"
                    )
                else:
                    columns, subtasks = frames.of(group)
                    if subtasks is not None and not subtasks.equals(subtask_column(columns)):
                        faults.add(f"episode {index}: {SUBTASKS} does not hold the sentences of its frames")
                    yield row, columns
            for index in groups:
                faults.add(f"{name}: holds rows of episode {index}, which does not point to it")


class _Frames:
    """A file's row groups, read several at a time because each read has a high fixed cost.

    The `reader` decodes the next ones meanwhile, which needs no interpreter lock.
    """

    def __init__(self, file: DataFile, names: list[str], reader: Executor) -> None:
        self.lengths = file.lengths
        self._file, self._names, self._reader = file, names, reader
        self._starts = list(accumulate(self.lengths, initial=0))
        self._held, self._next = range(0), self._read_from(0)

    def of(self, group: int) -> tuple[Columns, pa.Array | None]:
        """Its columns, and apart from them its subtasks."""
        if group not in self._held:
            groups, reading = self._next if group in self._next[0] else self._read_from(group)
            table = reading.result()
            self._held, self._next = groups, self._read_from(groups.stop)
            self._columns = {key: to_numpy(table[key]) for key in self._names if key != SUBTASKS}
            self._subtasks = table[SUBTASKS].combine_chunks() if SUBTASKS in self._names else None
        rows = slice(*(self._starts[each] - self._starts[self._held.start] for each in (group, group + 1)))
        columns = {key: values[rows] for key, values in self._columns.items()}
        return columns, None if self._subtasks is None else self._subtasks[rows]

    def _read_from(self, group: int) -> tuple[range, Future[pa.Table]]:
        groups = range(
            group, bisect(self._starts, self._starts[group] + _BATCH_ROWS, group, len(self.lengths))
        )
        return groups, self._reader.submit(self._file.read, groups, self._names)


def _row_groups(file: DataFile, name: str, faults: Faults) -> dict[int, int] | None:
    """By episode."""
    groups: dict[int, int] = {}
    column = to_numpy(file.read(range(len(file.lengths)), ["episode_index"])["episode_index"])
    for group, (start, end) in enumerate(pairwise(accumulate(file.lengths, initial=0))):
        episodes = list(set(column[start:end].tolist()))
        if len(episodes) != 1 or episodes[0] <= next(reversed(groups), -1):
            faults.add(f"{name}: does not have one row group for each episode, in order")
            return None
        groups[episodes[0]] = group
    return groups


def _check_counters(row: Row, columns: Columns, fps: int, where: str, faults: Faults) -> None:
    steps = np.arange(row["length"])
    due = {
        "frame_index": steps,
        "index": row["dataset_from_index"] + steps,
        "timestamp": (steps / fps).astype(np.float32),
        "next.done": steps == steps[-1],
        "label.skill": np.full(len(steps), row["skill"]),
        "label.episode_key": np.full(len(steps), row["episode_key"]),
    }
    if INSTRUCTION in columns:
        due[INSTRUCTION] = instruction_column(row["tasks"][0], json.loads(row["later_goals"]), len(steps))
    check_values(columns, due, where, faults)
    if not columns["next.success"][-1]:
        faults.add(f"{where}: does not end in success")


def _check_blocks(scene: Scene, columns: Columns, where: str, faults: Faults) -> None:
    count = len(scene.blocks)
    poses = columns["privileged.block_pose"].reshape(-1, MAX_BLOCKS, len(POSE_NAMES))
    if (columns["privileged.block_count"] != count).any():
        faults.add(f"{where}: privileged.block_count is not the {count} of its scene")
    elif poses[:, count:].any():
        faults.add(f"{where}: privileged.block_pose is not zero in its unused slots")
