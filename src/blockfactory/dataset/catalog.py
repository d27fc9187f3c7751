"""meta/episodes: one row for each episode, with its place in the shards, its labels and its statistics."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from blockfactory import heartbeat
from blockfactory.dataset.features import Feature, video_keys
from blockfactory.dataset.layout import EPISODES_PATH, Shard, ShardLimits, existing_file, list_files
from blockfactory.dataset.stats import STAT_NAMES, NumericAxes, Stats, stats_in
from blockfactory.dataset.tables import ParquetShards, lists_to_numpy, to_table
from blockfactory.dataset.videos import VideoSpan
from blockfactory.planner.geometry import Array

_GROUP_ROWS = 100  # a row group for each episode would be mostly footer, as there are some 280 columns

STAT_BLOCK = "stat_block"  # in a row: the statistics of all numeric columns, as one array

type Row = dict[str, Any]


def catalog_schema(features: Mapping[str, Feature], more: Iterable[str] = ()) -> pa.Schema:
    """The Arrow schema of meta/episodes, for a dataset with these features. `more` are integers."""
    integer, real, text = pa.int64(), pa.float64(), pa.string()
    fields = {"episode_index": integer, "tasks": pa.list_(text), "length": integer}
    fields |= dict.fromkeys(
        ("entry", "skill", "region", "episode_key", "digest", "goal", "plan", "scene"), text
    )
    fields |= {"drawn": text, "later_goals": text, "render": integer, "look": text}
    fields |= {"attempts": integer, "failures": pa.list_(text)}
    fields |= dict.fromkeys(("dataset_from_index", "dataset_to_index", *more), integer)
    for prefix in ("data", "meta/episodes", *(f"videos/{key}" for key in video_keys(features))):
        fields |= {f"{prefix}/chunk_index": integer, f"{prefix}/file_index": integer}
        if prefix.startswith("videos/"):
            fields |= {f"{prefix}/from_timestamp": real, f"{prefix}/to_timestamp": real}
    for key, feature in features.items():
        if feature.has_stats:
            value = pa.list_(real if feature.is_numeric else pa.list_(pa.list_(real)))
            fields |= {f"stats/{key}/{n}": pa.list_(integer) if n == "count" else value for n in STAT_NAMES}
    return pa.schema(fields.items())


def pointer(row: Row, prefix: str) -> Shard:
    """The shard that holds an episode's `data`, `meta/episodes` or `videos/KEY`, as `prefix` chooses."""
    return row[f"{prefix}/chunk_index"], row[f"{prefix}/file_index"]


class CatalogWriter:
    """Writes the files of meta/episodes, one episode at a time. Call `flush` before `close`."""

    def __init__(
        self,
        folder: Path,
        features: Mapping[str, Feature],
        fps: int,
        limits: ShardLimits,
        more: Iterable[str] = (),
    ) -> None:
        self._fps, self._axes = fps, NumericAxes(features)
        self._shards = ParquetShards(
            folder, EPISODES_PATH, catalog_schema(features, more), limits.episode_rows, limits
        )
        self._rows: list[Row] = []

    def add(
        self,
        labels: Mapping[str, Any],
        picture_stats: Mapping[str, Stats],
        index: int,
        first_frame: int,
        data: Shard,
        videos: Mapping[str, VideoSpan],
        stat_block: Array,
    ) -> None:
        """Adds an episode's row. `first_frame` counts from the dataset's start, and `data` is its shard."""
        frames = labels["length"]
        row: Row = {
            **labels,
            "episode_index": index,
            "attempts": len(labels["failures"]) + 1,
            "dataset_from_index": first_frame,
            "dataset_to_index": first_frame + frames,
        }
        shards = {"data": data, "meta/episodes": self._shards.shard}
        for key, placement in videos.items():
            shards[f"videos/{key}"] = placement.shard
            row[f"videos/{key}/from_timestamp"] = placement.first_frame / self._fps
            row[f"videos/{key}/to_timestamp"] = (placement.first_frame + frames) / self._fps
        for prefix, shard in shards.items():
            row[f"{prefix}/chunk_index"], row[f"{prefix}/file_index"] = shard
        for key, stats in picture_stats.items():
            row |= {f"stats/{key}/{name}": value for name, value in stats.items()}
        row[STAT_BLOCK] = stat_block
        self._rows.append(row)
        if len(self._rows) >= min(_GROUP_ROWS, self._shards.room):
            self.flush()

    def flush(self) -> None:
        if self._rows:
            rows, self._rows = self._rows, []
            columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
            columns |= {name: np.stack(columns[name]) for name in columns if name.startswith("stats/")}
            blocks = np.stack(columns.pop(STAT_BLOCK))
            for key, span in self._axes.spans.items():
                stats = stats_in(blocks[:, :, span].transpose(1, 2, 0))
                columns |= {f"stats/{key}/{name}": values.T for name, values in stats.items()}
            self._shards.append(to_table(columns, self._shards.schema), len(rows))

    def close(self) -> None:
        self._shards.close()


def catalog_files(folder: Path) -> list[str]:
    """The relative names of the files of meta/episodes, in the order in which LeRobot reads them."""
    names = (f"meta/episodes/{name}" for name in list_files(folder / "meta/episodes"))
    return [name for name in names if name.endswith(".parquet") and "/." not in name]


def read_rows(
    folder: Path, names: Iterable[str], stats_of: Iterable[str] = (), axes: NumericAxes | None = None
) -> Iterator[Row]:
    """The rows of these files, with the statistics of these features alone.

    With `axes` each also has a STAT_BLOCK, in which a statistic of the wrong length is NaN.
    """
    wanted = tuple(f"stats/{key}/" for key in stats_of)
    for name in names:
        with pq.ParquetFile(existing_file(folder, name)) as file:
            columns = [
                c for c in file.schema_arrow.names if not c.startswith("stats/") or c.startswith(wanted)
            ]
            for batch in file.iter_batches(_GROUP_ROWS, columns=None if axes else columns, use_threads=False):
                heartbeat.beat()
                rows = batch.select(columns).to_pylist()
                for row, block in zip(rows, _stat_blocks(batch, axes) if axes else (), strict=False):
                    row[STAT_BLOCK] = block
                yield from rows


def _stat_blocks(batch: pa.RecordBatch, axes: NumericAxes) -> Array:
    blocks = np.empty((len(batch), len(STAT_NAMES), axes.width))
    for key, span in axes.spans.items():
        for place, name in enumerate(STAT_NAMES):
            width = 1 if name == "count" else span.stop - span.start
            blocks[:, place, span] = lists_to_numpy(batch[f"stats/{key}/{name}"], width)
    return blocks
