"""Checks the episodes in one file under data/, against meta/episodes and the tasks."""

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from blockfactory import heartbeat
from blockfactory.dataset.catalog import Row, pointer
from blockfactory.dataset.columns import instruction_column, subtask_column
from blockfactory.dataset.extras import DataFile, open_data
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import INSTRUCTION, POSE_NAMES, SUBTASKS, Info, data_schema
from blockfactory.dataset.layout import DATA_PATH, INFO, shard_path
from blockfactory.dataset.stats import NumericAxes, stat_block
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
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.recipe.model import Recipe


def data_file_of(row: Row) -> str:
    """The name of the file that an episode points to."""
    return shard_path(DATA_PATH, pointer(row, "data"))


@dataclass(frozen=True)
class DataFileCheck:
    """What a worker needs to check the episodes of a data file."""

    folder: Path
    info: Info
    tasks: list[str] | None
    recipe: Recipe | None
    version: int

    def faults_in(
        self, name: str, rows: list[Row], row_before: Row | None
    ) -> tuple[Faults, dict[int, Array]]:
        """They come with the true `stat_block` of each episode that was found whole."""
        faults, blocks, axes = Faults(), {}, NumericAxes(self.info.features)
        before: tuple[Row, Columns] | None = None
        if row_before and rows[0]["render"]:  # the faults of that file are for its own task to report
            with closing(
                _episodes(self.folder, data_file_of(row_before), [row_before], self.info, Faults())
            ) as its:
                before = next(its, None)
        for row, columns in _episodes(self.folder, name, rows, self.info, faults):
            heartbeat.beat()
            where, joined = f"episode {row['episode_index']}", axes.join(columns)
            if broken := axes.keys_where(~np.isfinite(joined).all(axis=1)):
                faults.add(f"{where}: has NaN or infinity in {', '.join(broken)}")
                continue
            self._check_episode(row, columns, where, faults)
            if row["render"] and before and before[0]["episode_index"] == row["episode_index"] - 1:
                check_same_trajectory(columns, before[1], where, faults)
            before = row, columns
            blocks[row["episode_index"]] = stat_block(joined)
        return faults, blocks

    def _check_episode(self, row: Row, columns: Columns, where: str, faults: Faults) -> None:
        _check_counters(row, columns, self.info.fps, where, faults)
        if self.tasks is not None:
            with faults.reading(f"{where}: its tasks"):
                check_task(row, columns["task_index"], self.tasks, where, faults)
        with faults.reading(f"{where}: its scene"):
            scene = Scene.from_json(json.loads(row["scene"]))
            _check_blocks(scene, columns, where, faults)
            check_forces(scene, columns, self.info, where, faults)
            if self.recipe:
                check_hand(scene, columns, self.recipe, where, faults)
            if self.recipe and self.version >= LIMITED_FROM and not row["render"]:
                check_limits(scene, columns, self.recipe, where, faults)
        with faults.reading(f"{where}: its labels"):
            check_labels(row, columns, self.info, where, faults)


def _episodes(
    folder: Path, name: str, rows: list[Row], info: Info, faults: Faults
) -> Generator[tuple[Row, Columns]]:
    """Those episodes whose rows are found whole in the file."""
    schema = data_schema(info.features)
    with faults.reading(name), open_data(folder, name) as file:
        for column in file.schema.names:
            if column not in schema.names:
                faults.add(f"{name}: has the column {column}, which {INFO} does not declare")
        if not check_columns(name, file.schema, schema, faults):
            return
        if (groups := _row_groups(file, name, faults)) is None:
            return
        frames = _Frames(file, schema.names)
        for row in rows:
            index = row["episode_index"]
            if (group := groups.pop(index, None)) is None:
                faults.add(f"episode {index}: points to {name}, which does not hold it")
            elif (length := file.lengths[group]) != row["length"]:
                faults.add(f"episode {index}: has {length} rows in {name}, but its length is {row['length']}")
            else:
                columns, subtasks = frames.of(group)
                if subtasks is not None and not subtasks.equals(subtask_column(columns)):
                    faults.add(f"episode {index}: {SUBTASKS} does not hold the sentences of its frames")
                yield row, columns
        for index in groups:
            faults.add(f"{name}: holds rows of episode {index}, which does not point to it")


class _Frames:
    """A file's row groups, read a batch at a time."""

    def __init__(self, file: DataFile, names: list[str]) -> None:
        self._file, self._names, self._held = file, names, range(0)

    def of(self, group: int) -> tuple[Columns, pa.Array | None]:
        """Its columns, and apart from them its subtasks."""
        if group not in self._held:
            self._held = self._file.batch_from(group)
            table = self._file.read(self._held, self._names)
            self._columns = {key: to_numpy(table[key]) for key in self._names if key != SUBTASKS}
            self._subtasks = table[SUBTASKS].combine_chunks() if SUBTASKS in self._names else None
        starts = self._file.starts
        rows = slice(*(starts[each] - starts[self._held.start] for each in (group, group + 1)))
        columns = {key: values[rows] for key, values in self._columns.items()}
        return columns, None if self._subtasks is None else self._subtasks[rows]


def _row_groups(file: DataFile, name: str, faults: Faults) -> dict[int, int] | None:
    """By episode."""
    groups: dict[int, int] = {}
    column = to_numpy(file.read(range(len(file.lengths)), ["episode_index"])["episode_index"])
    for group, (start, end) in enumerate(pairwise(file.starts)):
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
