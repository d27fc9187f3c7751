"""Assembles a LeRobot v3.0 dataset from episodes, one at a time."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from blockfactory.dataset.card import dataset_card
from blockfactory.dataset.catalog import CatalogWriter
from blockfactory.dataset.features import CAMERA_PREFIX, data_schema, describe, features, frame_columns
from blockfactory.dataset.layout import CARD, DATA_PATH, INFO, RECIPE, STATS, TASKS, ShardLimits
from blockfactory.dataset.manifest import write_build, write_json
from blockfactory.dataset.stats import Distribution, Stats, array_stats, image_stats
from blockfactory.dataset.summary import CellSummary, Summary, Tally
from blockfactory.dataset.tables import ParquetShards, to_table, write_tasks
from blockfactory.dataset.videos import VideoShards
from blockfactory.episode import Episode
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.robot import panda
from blockfactory.recipe.model import Recipe

__all__ = ["CellSummary", "ShardLimits", "Summary", "write_dataset"]


def write_dataset(
    folder: Path,
    recipe: Recipe,
    episodes: Iterable[Episode],
    provenance: Mapping[str, Any],
    limits: ShardLimits = ShardLimits(),  # noqa: B008 (it is frozen)
) -> Summary:
    """Fills an empty folder. The same arguments give the same bytes, and no episode is kept in memory."""
    if any(folder.iterdir()):
        raise BlockfactoryError(f"cannot write a dataset into {folder}, which is not empty")
    with ExitStack() as resources:
        assembly = _Assembly(folder, recipe, limits, resources)
        for episode in episodes:
            assembly.add(episode)
        stats = assembly.finish()
    summary = assembly.tally.summary()
    info = describe(recipe, limits, summary.episodes, summary.frames, len(assembly.tasks))
    write_tasks(folder / TASKS, list(assembly.tasks))
    write_json(folder / INFO, info.model_dump())
    write_json(folder / STATS, {key: {n: v.tolist() for n, v in stats[key].items()} for key in sorted(stats)})
    (folder / RECIPE).write_bytes(recipe.to_yaml().encode())
    (folder / CARD).write_bytes(dataset_card(recipe, info, summary).encode())
    write_build(folder, provenance, summary)
    return summary


class _Assembly:
    """The open shards, and what is gathered over all episodes."""

    def __init__(self, folder: Path, recipe: Recipe, limits: ShardLimits, resources: ExitStack) -> None:
        self.tally = Tally()
        self.tasks: dict[str, int] = {}  # in order of first use, so a longer dataset keeps the numbers
        self._fps, self._cameras = recipe.fps, sorted(recipe.cameras)
        self._episodes = self._frames = 0
        declared = features(recipe)
        self._data = ParquetShards(folder, DATA_PATH, data_schema(declared), limits.data_bytes, limits)
        self._catalog = CatalogWriter(folder, declared, recipe.fps, limits)
        self._videos = {
            key: VideoShards(folder, key, feature, recipe.fps, limits)
            for key, feature in declared.items()
            if feature.dtype == "video"
        }
        resources.callback(self._data.close)
        resources.callback(self._catalog.close)
        for videos in self._videos.values():
            resources.callback(videos.close)
        # Beside the dataset, since the system's temporary folder may be held in memory.
        scratch = resources.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._values = {key: Distribution(scratch) for key, feature in declared.items() if feature.is_numeric}
        self._pixels = {key: np.zeros((3, 256), np.int64) for key in self._videos}

    def add(self, episode: Episode) -> None:
        trajectory, index = episode.trajectory, self._episodes
        self._check(episode)
        task = self.tasks.setdefault(trajectory.instruction, len(self.tasks))
        columns = frame_columns(episode, self._fps, index, self._frames, task)
        stats, placements = {}, {}
        for key, distribution in self._values.items():
            if not np.isfinite(columns[key]).all():
                raise BlockfactoryError(f"episode {index} has a value in {key} that is not finite")
            distribution.add(columns[key])
            stats[key] = array_stats(columns[key])
        for key, videos in self._videos.items():
            clip = episode.clips[key.removeprefix(CAMERA_PREFIX)]
            placements[key] = videos.append(clip.mp4, trajectory.frames, index)
            self._pixels[key] += clip.histogram
            stats[key] = image_stats(clip.histogram, trajectory.frames)
        self._catalog.append(episode, index, self._frames, self._data.shard, placements, stats)
        table = to_table(columns, self._data.schema)
        self._data.append(table, table.nbytes)
        self.tally.add(episode.entry, episode.skill, episode.region, trajectory.frames, trajectory.failures)
        self._episodes, self._frames = index + 1, self._frames + trajectory.frames

    def finish(self) -> dict[str, Stats]:
        if not self._episodes:
            raise BlockfactoryError("a dataset needs at least one episode")
        self._catalog.flush()
        stats = {key: distribution.stats() for key, distribution in self._values.items()}
        return stats | {key: image_stats(pixels, self._frames) for key, pixels in self._pixels.items()}

    def _check(self, episode: Episode) -> None:
        trajectory, name = episode.trajectory, f"episode {self._episodes}"
        frames = trajectory.frames
        if not frames:
            raise BlockfactoryError(f"{name} has no frames")
        shapes = {
            "joints": (frames + 1, len(panda().lower)),
            "block_poses": (frames + 1, len(trajectory.scene.blocks), 7),
            "actions": (frames, len(panda().action_names)),
            "rewards": (frames,),
            "successes": (frames,),
        }
        for field, shape in shapes.items():
            if (found := getattr(trajectory, field).shape) != shape:
                raise BlockfactoryError(f"{name} has {field} of shape {found}, not {shape}")
        if sorted(episode.clips) != self._cameras:
            raise BlockfactoryError(f"{name} has clips of {sorted(episode.clips)}, not of {self._cameras}")
