"""Assembles a LeRobot v3.0 dataset from episodes, one at a time."""

import json
import tempfile
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import RootModel

from blockfactory.dataset.assets import write_assets
from blockfactory.dataset.card.text import dataset_card
from blockfactory.dataset.catalog import CatalogWriter
from blockfactory.dataset.columns import COUNTERS, counter_columns, instructions_of
from blockfactory.dataset.extras import WHOLE_INFO, DataShards, shown_columns, shown_info, shown_keys
from blockfactory.dataset.features import (
    describe,
    features,
    has_shown_stats,
    video_columns,
)
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.layout import CARD, HISTOGRAMS, INFO, RECIPE, STATS, TASKS, ShardLimits
from blockfactory.dataset.manifest import read_json, write_build, write_json
from blockfactory.dataset.normalisation import NORMALISED, EpisodeWidener, widened
from blockfactory.dataset.stats import (
    BLOCK_ROWS,
    STAT_NAMES,
    Distribution,
    NumericAxes,
    Stats,
    image_stats,
    stat_block,
)
from blockfactory.dataset.stored import stored_records
from blockfactory.dataset.summary import DatasetSummary, Tally
from blockfactory.dataset.tables import to_arrow, to_numpy, write_tasks
from blockfactory.dataset.videos import VideoShards, VideoSpan
from blockfactory.dataset.write.prepared import PreparedEpisode, Preparer, Rows
from blockfactory.episode import Episode, goals_by_frame
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe
from blockfactory.render.video.lossless import empty_histogram

_Histograms = RootModel[dict[str, list[list[int]]]]
_UNWRITTEN = 3  # episodes that may wait for the threads that write


def write_dataset(
    folder: Path,
    recipe: Recipe,
    episodes: Iterable[Episode],
    provenance: Mapping[str, Any],
    limits: ShardLimits = ShardLimits(),  # noqa: B008 (it is frozen)
    base: Path | None = None,
    hashes: FileHashes | None = None,
) -> DatasetSummary:
    """Fills an empty folder. The same arguments give the same bytes, and no episode is kept in memory.

    The episodes of `base`, a verified dataset with the same features, come first and stay as they are.
    A caller that will check the files passes the folder's `hashes`, so that they are computed once.
    """
    if hashes is None:
        with closing(FileHashes(folder)) as own:
            return write_dataset(folder, recipe, episodes, provenance, limits, base, own)
    if any(folder.iterdir()):
        raise BlockfactoryError(f"cannot write a dataset into {folder}, which is not empty")
    write_assets(folder, recipe)  # first, so that a file that is gone stops the build before its work
    with ExitStack() as resources:
        assembly = _Assembly(folder, recipe, limits, hashes, resources)
        if base:
            assembly.keep(base)
        for episode in episodes:
            assembly.add(episode)
        stats = assembly.finish()
    summary = assembly.tally.summary()
    info = describe(recipe, limits, assembly.episodes, summary.frames, len(assembly.tasks))
    write_tasks(folder / TASKS, list(assembly.tasks))
    write_json(folder / INFO, shown_info(info, recipe))
    if recipe.is_plain:
        write_json(folder / WHOLE_INFO, info.model_dump())
    info = shown_columns(info, recipe)
    measured = sorted(key for key, feature in info.features.items() if has_shown_stats(key, feature))
    write_json(folder / STATS, {key: {n: v.tolist() for n, v in stats[key].items()} for key in measured})
    # The pictures before encoding are gone once a dataset is published, and growing it needs their counts.
    histograms = {key: counts.tolist() for key, counts in assembly.pixels.items()}
    (folder / HISTOGRAMS).write_bytes(json.dumps(histograms).encode() + b"\n")
    (folder / RECIPE).write_bytes(recipe.to_yaml().encode())
    (folder / CARD).write_bytes(dataset_card(recipe, info, summary, provenance).encode())
    write_build(folder, provenance, summary, recipe.split, hashes)
    return summary


class _Assembly:
    """The open shards, and what is gathered over all episodes."""

    def __init__(
        self, folder: Path, recipe: Recipe, limits: ShardLimits, hashes: FileHashes, resources: ExitStack
    ) -> None:
        self.tally = Tally()
        self.tasks: dict[str, int] = {}  # in order of first use, so a longer dataset keeps the numbers
        self._recipe, self._preparer, self._streams = recipe, Preparer(recipe), video_columns(recipe)
        self.episodes = self._frames = 0
        declared = features(recipe)
        self._data = DataShards(folder, declared, shown_keys(declared, recipe), limits)
        self._catalog = CatalogWriter(folder, declared, recipe.fps, limits)
        self._videos = {key: VideoShards(folder, key, recipe.fps, limits, hashes) for key in self._streams}
        resources.callback(self._data.close)
        resources.callback(self._catalog.close)
        for videos in self._videos.values():
            resources.callback(videos.close)
        # Writing files needs little of the interpreter, so this thread goes on to the next episode meanwhile.
        self._video_writer = resources.enter_context(ThreadPoolExecutor(1))
        self._table_writer = resources.enter_context(ThreadPoolExecutor(1))
        self._writing: deque[Future[None]] = deque()
        # Beside the dataset, since the system's temporary folder may be held in memory.
        scratch = resources.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._axes = NumericAxes(declared)
        self._counters = self._axes.places(COUNTERS)
        self._others = self._axes.places(key for key in self._axes.spans if key not in COUNTERS)
        self._widener = EpisodeWidener(self._axes)
        self._values = {key: Distribution(scratch) for key in self._axes.spans}
        self._uncounted: list[pa.RecordBatch] = []  # converted together, as each call has a fixed cost
        self.pixels = {key: empty_histogram(declared[key].pixel_format) for key in self._videos}

    def keep(self, base: Path) -> None:
        for record in stored_records(base):
            self._append(self._preparer.rows(record, f"episode {self.episodes}"), record.clips)
        for key, counts in read_json(base, HISTOGRAMS, _Histograms).root.items():
            self.pixels[key] += counts

    def add(self, episode: Episode) -> None:
        if not isinstance(episode, PreparedEpisode):
            episode = self._preparer.prepare(episode, f"episode {self.episodes}")
        clips = {key: episode.clips[stream.name] for key, stream in self._streams.items()}
        self._append(episode.rows, {key: clip.mp4 for key, clip in clips.items()})
        for key, clip in clips.items():
            self.pixels[key] += clip.histogram

    def _append(self, rows: Rows, clips: Mapping[str, bytes]) -> None:
        labels, index, frames = rows.labels, self.episodes, rows.labels["length"]
        later_goals = json.loads(labels["later_goals"])
        instructions = instructions_of(labels["tasks"][0], later_goals)
        numbers = np.array([self.tasks.setdefault(each, len(self.tasks)) for each in instructions])
        tasks = numbers[goals_by_frame(later_goals, frames)]
        counters, batch = counter_columns(tasks, index, self._frames), rows.frames
        for key, values in counters.items():
            place = self._data.schema.get_field_index(key)
            batch = batch.set_column(place, self._data.schema.field(place), to_arrow(values, pa.int64()))
        stats = self._stats(rows, counters)
        self._await_writes(_UNWRITTEN - 1)
        spans = self._video_writer.submit(self._write_clips, clips, index)
        rows = replace(rows, frames=batch, stats=stats)
        self._writing.append(self._table_writer.submit(self._write_rows, rows, spans, index, self._frames))
        self._uncounted.append(batch)
        if sum(map(len, self._uncounted)) >= BLOCK_ROWS:
            self._count()
        self.tally.add(labels)
        self.episodes, self._frames = index + 1, self._frames + frames

    def _write_clips(self, clips: Mapping[str, bytes], index: int) -> dict[str, VideoSpan]:
        return {key: videos.append(clips[key], index) for key, videos in self._videos.items()}

    def _write_rows(self, rows: Rows, spans: Future[dict[str, VideoSpan]], index: int, first: int) -> None:
        shard = self._data.parts[0].shard
        self._data.append(pa.Table.from_batches([rows.frames]))
        self._catalog.add(rows.labels, rows.picture_stats, index, first, shard, spans.result(), rows.stats)

    def _await_writes(self, left: int) -> None:
        while len(self._writing) > left:
            self._writing.popleft().result()

    def _count(self) -> None:
        if self._uncounted:
            table, self._uncounted = pa.Table.from_batches(self._uncounted), []
            for key, distribution in self._values.items():
                distribution.add(to_numpy(table[key]))

    def _stats(self, rows: Rows, counters: Mapping[str, Array]) -> Array:
        block = np.empty((len(STAT_NAMES), self._axes.width))
        block[:, self._others] = rows.stats
        block[:, self._counters] = stat_block(np.array([counters[key] for key in COUNTERS], np.float64))
        return self._widener.widen(block)

    def finish(self) -> dict[str, Stats]:
        if not self.episodes:
            raise BlockfactoryError("a dataset needs at least one episode")
        self._await_writes(0)
        for videos in self._videos.values():
            videos.end_file()
        self._catalog.flush()
        self._count()
        stats = {key: distribution.stats() for key, distribution in self._values.items()}
        stats |= {key: widened(stats[key]) for key in NORMALISED if key in stats}
        return stats | {key: image_stats(pixels, self._frames) for key, pixels in self.pixels.items()}
