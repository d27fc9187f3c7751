"""The part of writing an episode that needs no earlier one, and that a build's workers therefore do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from blockfactory.dataset.columns import COUNTERS, subtask_column
from blockfactory.dataset.features import CAMERA_LABELS, SUBTASKS, data_schema, features
from blockfactory.dataset.record import EpisodeRecord
from blockfactory.dataset.stats import NumericAxes, Stats, stat_block
from blockfactory.dataset.tables import to_table
from blockfactory.dataset.videos import track_of
from blockfactory.episode import Episode, video_streams
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe
from blockfactory.sim.actions import action_names


@dataclass(frozen=True, eq=False)
class Rows:
    """What the tables hold of one episode, apart from its place in them."""

    labels: Mapping[str, Any]  # a record's, and its `digest`
    frames: pa.RecordBatch  # the writer fills in the COUNTERS
    picture_stats: Mapping[str, Stats]
    stats: Array  # the `stat_block` of the numeric columns, to which it adds theirs


@dataclass(frozen=True, eq=False)
class PreparedEpisode(Episode):
    """An episode that has been checked and converted, so that the writer need only append it."""

    rows: Rows = field(kw_only=True)


class Preparer:
    """Checks and converts the episodes of one recipe. Each method takes the episode's name for errors."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._features = recipe, features(recipe)
        self.schema = data_schema(self._features)
        self._clips = sorted(stream.name for stream in video_streams(recipe.cameras, recipe.include))
        self._axes = NumericAxes({key: each for key, each in self._features.items() if key not in COUNTERS})

    def prepare(self, episode: Episode, name: str) -> PreparedEpisode:
        self._check(episode, name)
        rows = self.rows(EpisodeRecord.of(episode, self._recipe), name)
        return PreparedEpisode(**vars(episode), rows=rows)

    def rows(self, record: EpisodeRecord, name: str) -> Rows:
        axes, frames = self._axes.join(record.columns), record.labels["length"]
        if broken := self._axes.keys_where(~np.isfinite(axes).all(axis=1)):
            raise BlockfactoryError(f"{name} has a value in {broken[0]} that is not finite")
        tracks = {
            key: track_of(mp4, self._features[key], frames, self._recipe.fps, f"the {key} clip of {name}")
            for key, mp4 in record.clips.items()
        }
        labels = {**record.labels, "digest": record.digest_with(tracks)}
        columns = {**record.columns, **dict.fromkeys(COUNTERS, np.zeros(frames, np.int64))}
        if SUBTASKS in self._features:
            columns[SUBTASKS] = subtask_column(columns)
        [batch] = to_table(columns, self.schema).to_batches()
        return Rows(labels, batch, record.picture_stats, stat_block(axes))

    def _check(self, episode: Episode, name: str) -> None:
        trajectory = episode.trajectory
        frames, robot = trajectory.frames, self._recipe.embodiment
        if not frames:
            raise BlockfactoryError(f"{name} has no frames")
        shapes = {
            "joints": (frames + 1, len(robot.lower)),
            "block_poses": (frames + 1, len(trajectory.scene.blocks), 7),
            "actions": (frames, len(action_names(robot, self._recipe.action_space))),
            "rewards": (frames,),
            "successes": (frames,),
            "noise": (frames, robot.arm_joints),
            "gripper_noise": (frames,),
            "disturbances": (frames, 4),
            "contact_forces": (frames, 9),
        }
        for key, shape in shapes.items():
            if (found := getattr(trajectory, key).shape) != shape:
                raise BlockfactoryError(f"{name} has {key} of shape {found}, not {shape}")
        if sorted(episode.clips) != self._clips:
            raise BlockfactoryError(f"{name} has clips of {sorted(episode.clips)}, not of {self._clips}")
        for camera in self._recipe.cameras:
            if any(len(episode.clips[camera].labels.get(label, ())) != frames for label in CAMERA_LABELS):
                raise BlockfactoryError(f"{name} lacks the labels of the camera {camera} for some frames")
