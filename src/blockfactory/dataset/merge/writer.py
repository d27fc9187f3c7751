"""Writes the episodes of a plan as a LeRobot v3.0 dataset, one at a time."""

import hashlib
import json
import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from blockfactory.dataset.card.merged import merged_card
from blockfactory.dataset.catalog import CatalogWriter
from blockfactory.dataset.columns import counter_columns
from blockfactory.dataset.extras import extras_name
from blockfactory.dataset.features import Feature, data_schema, has_shown_stats, sized
from blockfactory.dataset.layout import CARD, DATA_PATH, INFO, STATS, TASKS, ShardLimits, shard_path
from blockfactory.dataset.manifest import write_build, write_json
from blockfactory.dataset.merge.clips import Moved, VideoWriter, borders_of
from blockfactory.dataset.merge.inputs import ORIGIN, Input
from blockfactory.dataset.merge.plan import NUMBERED, Fitting, Plan
from blockfactory.dataset.merge.rows import Rows, fitted
from blockfactory.dataset.normalisation import NORMALISED, EpisodeWidener, widened
from blockfactory.dataset.record import LABELS
from blockfactory.dataset.sources import Source, source_folder
from blockfactory.dataset.stats import Distribution, NumericAxes, Stats, image_stats, stat_block
from blockfactory.dataset.summary import DatasetSummary
from blockfactory.dataset.tables import ParquetShards, to_table, write_tasks
from blockfactory.dataset.whole_rows import Extras
from blockfactory.errors import BlockfactoryError
from blockfactory.recordings.dataset import Recording, Recordings
from blockfactory.recordings.files import Unreadable
from blockfactory.render.video.lossless import empty_histogram

_NO_LABELS: dict[str, Any] = dict.fromkeys(LABELS, "") | {"failures": [], "render": 0}


@dataclass(frozen=True)
class Written:
    """What went into a dataset."""

    sources: list[Source]
    encoded: Mapping[tuple[int, str], int]  # episodes whose video was encoded again, by part and key


def write_merged(
    folder: Path, plan: Plan, split: str, limits: ShardLimits, on_episode: Callable[[], None]
) -> Written:
    """Fills an empty folder. The same episodes give the same bytes."""
    encoded = Counter[tuple[int, str]]()
    with ExitStack() as resources:
        assembly = _Assembly(folder, plan, limits, resources)
        for number, (part, fitting) in enumerate(zip(plan.parts, plan.fittings, strict=True)):
            recordings, current = part.input.recordings, -1
            with part.input.named(), recordings.tables() as table_of, Extras(recordings) as extras:
                tasks = recordings.tasks()
                for item, episode in zip(part.items, part.episodes(), strict=True):
                    if item.source != current:
                        assembly.begin(part.input, current := item.source)
                    table = table_of(episode)
                    rows = fitted(table, episode, tasks, plan, fitting)
                    replays = assembly.sources[-1].replays
                    own = _own_columns(table, plan, fitting) | extras.of(episode) if replays else {}
                    encoded.update((number, key) for key in assembly.add(recordings, episode, rows, own))
                    on_episode()
        stats = assembly.finish()
    info = sized(plan.robot_type, plan.fps, plan.features, limits, *assembly.totals)
    write_tasks(folder / TASKS, list(assembly.tasks))
    write_json(folder / INFO, info.model_dump())
    measured = sorted(key for key, feature in info.features.items() if has_shown_stats(key, feature))
    write_json(folder / STATS, {key: {n: v.tolist() for n, v in stats[key].items()} for key in measured})
    _check_borders(folder, assembly.borders)
    provenance = {"versions": {"blockfactory": version("blockfactory")}}
    sources = tuple(assembly.sources)
    build = write_build(
        folder, provenance, DatasetSummary(()), split, sources=sources, convention=plan.convention
    )
    (folder / CARD).write_bytes(merged_card(build, info).encode())
    return Written(assembly.sources, encoded)


def _own_columns(table: pa.Table, plan: Plan, fitting: Fitting) -> dict[str, pa.ChunkedArray]:
    """Those that the new dataset does not show as they are. A replay needs them."""
    changed, shown = {*fitting.convert, *fitting.reorder}, data_schema(plan.features)
    kept = {f.name for f in shown if f.name in table.column_names and table[f.name].type == f.type} - changed
    return {key: table[key] for key in table.column_names if key not in kept and key not in NUMBERED}


class _Assembly:
    """The open shards, and what is gathered over all episodes."""

    def __init__(self, folder: Path, plan: Plan, limits: ShardLimits, resources: ExitStack) -> None:
        self.sources: list[Source] = []
        self.tasks: dict[str, int] = {}
        self.borders = array("L")  # for each episode and video
        self._folder, self._features, self._limits = folder, plan.features, limits
        self._episodes = self._frames = 0
        self._data = ParquetShards(folder, DATA_PATH, data_schema(plan.features), limits.data_bytes, limits)
        self._extras: ParquetShards | None = None
        self._catalog = CatalogWriter(folder, plan.features, plan.fps, limits, ORIGIN)
        self._videos = {
            key: VideoWriter(folder, key, camera.format, plan.fps, limits)
            for key, camera in plan.cameras.items()
        }
        for close in (self._end_file, self._catalog.close, *(each.close for each in self._videos.values())):
            resources.callback(close)
        # Beside the dataset, since the system's temporary folder may be held in memory.
        scratch = resources.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._axes = NumericAxes(plan.features)
        self._widener = EpisodeWidener(self._axes)
        self._values = {key: Distribution(scratch) for key in self._axes.spans}
        self._pixels = {key: empty_histogram(plan.features[key].pixel_format) for key in self._videos}

    @property
    def totals(self) -> tuple[int, int, int]:
        """Of episodes, frames and tasks."""
        return self._episodes, self._frames, len(self.tasks)

    def begin(self, given: Input, number: int) -> None:
        """Starts on a source. It gets files of its own, as its part of meta/extras has its own columns."""
        self._end_file()
        source, taken = given.sources[number], {each.name for each in self.sources}
        names = (source.name + f"-{n}" * (n > 1) for n in count(1))
        for name, content in given.papers(number):
            path = self._folder / source_folder(len(self.sources)) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        free = next(name for name in names if name not in taken)
        self.sources.append(source.model_copy(update={"name": free, "episodes": 0, "frames": 0}))

    def add(
        self, recordings: Recordings, episode: Recording, rows: Rows, own: Mapping[str, pa.ChunkedArray]
    ) -> list[str]:
        """Returns the keys of the videos that had to be encoded."""
        numbers = np.array([self.tasks.setdefault(task, len(self.tasks)) for task in rows.tasks])
        columns = rows.columns | counter_columns(numbers[rows.task_places], self._episodes, self._frames)
        axes = self._axes.join(columns)
        if broken := self._axes.keys_where(~np.isfinite(axes).all(axis=1)):
            raise Unreadable(
                f"has NaN or infinity in {broken[0]} of episode {episode.index};"
                f" `blockfactory select --episodes {episode.index} --drop` leaves that out"
            )
        for key, distribution in self._values.items():
            distribution.add(columns[key])
        moved = {key: writer.add(recordings, episode) for key, writer in self._videos.items()}
        for key, each in moved.items():
            self._pixels[key] += each.histogram
            self.borders.append(each.borders)
        labels = _NO_LABELS | {"source_episode": episode.index} | dict(episode.labels)
        labels |= {"tasks": rows.tasks, "length": episode.length, "source": len(self.sources) - 1}
        self._catalog.add(
            labels | {"digest": _digest(rows, moved)},
            {
                k: _picture_stats(each.histogram, episode.length, self._features[k])
                for k, each in moved.items()
            },
            self._episodes,
            self._frames,
            self._data.shard,
            {key: each.span for key, each in moved.items()},
            self._widener.widen(stat_block(axes)),
        )
        self._append(to_table(columns, self._data.schema), pa.table(dict(own)) if own else None)
        self._episodes, self._frames = self._episodes + 1, self._frames + episode.length
        last = self.sources[-1]
        grown = {"episodes": last.episodes + 1, "frames": last.frames + episode.length}
        self.sources[-1] = last.model_copy(update=grown)
        return [key for key, each in moved.items() if each.is_encoded]

    def finish(self) -> dict[str, Stats]:
        self._catalog.flush()
        stats = {key: distribution.stats() for key, distribution in self._values.items()}
        stats |= {key: widened(stats[key]) for key in NORMALISED if key in stats}
        return stats | {
            k: _picture_stats(p, self._frames, self._features[k]) for k, p in self._pixels.items()
        }

    def _append(self, table: pa.Table, own: pa.Table | None) -> None:
        shard = self._data.shard
        if own is not None:
            name = extras_name(shard_path(DATA_PATH, shard))
            self._extras = self._extras or ParquetShards(self._folder, name, own.schema, 1, self._limits)
            self._extras.append(own, 0)
        self._data.append(table, table.nbytes + (0 if own is None else own.nbytes))
        if self._data.shard != shard:
            self._end_file()

    def _end_file(self) -> None:
        extras, self._extras = self._extras, None
        self._data.close()
        if extras:
            extras.close()


def _picture_stats(histogram: np.ndarray, frames: int, feature: Feature) -> Stats:
    """LeRobot keeps those of depth in the unit that it was recorded in."""
    scale = 1000 if (feature.info or {}).get("depth_unit") == "mm" else 1
    return {
        n: value if n == "count" else value * scale for n, value in image_stats(histogram, frames).items()
    }


def _digest(rows: Rows, moved: Mapping[str, Moved]) -> str:
    """Releases are compared by it. As in a build's, the episode's key is left out."""
    total = hashlib.sha256(json.dumps([rows.tasks, rows.task_places.tolist()]).encode())
    for key in sorted(rows.columns.keys() - {"label.episode_key"}):
        values = rows.columns[key]
        total.update(key.encode())
        total.update(
            json.dumps(values.to_pylist()).encode() if isinstance(values, pa.Array) else values.tobytes()
        )
    for key in sorted(moved):
        total.update(key.encode())
        for packet in moved[key].packets:
            total.update(bytes(packet))
    return total.hexdigest()[:32]


def _check_borders(folder: Path, borders: "array[int]") -> None:
    """A decoder paints over what it cannot read, so only the pictures show that a join is sound."""
    recordings, due = Recordings.at(folder), iter(borders)
    for episode in recordings.episodes():
        for key in recordings.video_keys:
            try:
                is_sound = borders_of(recordings, episode, key) == next(due)
            except Unreadable:
                is_sound = False
            if not is_sound:
                raise BlockfactoryError(
                    f"the pictures of {key} in episode {episode.index} of the result are not those of its"
                    " source, so nothing was written. Encode that source's videos again with LeRobot"
                )
