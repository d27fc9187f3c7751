"""An episode as a dataset holds it, apart from its place there, and the digest of what it records."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from blockfactory.dataset.columns import frame_columns, instructions_of
from blockfactory.dataset.features import video_columns
from blockfactory.dataset.mp4 import Track
from blockfactory.dataset.stats import Stats, image_stats
from blockfactory.episode import Episode
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe

TRAJECTORY_LABELS = (
    "tasks",
    "length",
    "entry",
    "skill",
    "region",
    "episode_key",
    "goal",
    "plan",
    "scene",
    "failures",
    "drawn",
    "later_goals",
)
LABELS = (*TRAJECTORY_LABELS, "render", "look")

# The digest leaves out the episode's key, which changes with any edit to the source code, even a comment.
_RECORDED_LABELS = ("tasks", "goal", "plan", "scene")
_NOT_RECORDED = ("label.episode_key",)


@dataclass(frozen=True, eq=False)
class EpisodeRecord:
    """All that a dataset stores of one episode and that does not depend on the episodes before it."""

    labels: Mapping[str, Any]  # the columns of meta/episodes that LABELS names
    columns: Mapping[str, Array]  # the frames, without the counters and the subtasks
    clips: Mapping[str, bytes]  # an MP4 for each video column
    picture_stats: Mapping[str, Stats]

    @classmethod
    def of(cls, episode: Episode, recipe: Recipe) -> "EpisodeRecord":
        """Converts a simulated and rendered episode to its stored form."""
        trajectory = episode.trajectory
        labels = {
            "tasks": list(dict.fromkeys(instructions_of(trajectory.instruction, trajectory.later_goals))),
            "length": trajectory.frames,
            "entry": episode.entry,
            "skill": episode.skill,
            "region": episode.region,
            "episode_key": trajectory.key,
            # Sorted, so that the text is the same whether or not the values came through a cache.
            "goal": json.dumps(trajectory.goal, sort_keys=True),
            "plan": json.dumps(trajectory.plan, sort_keys=True),
            "scene": json.dumps(trajectory.scene.to_json(), sort_keys=True),
            "failures": trajectory.failures,
            "drawn": json.dumps(trajectory.drawn, sort_keys=True),
            "later_goals": json.dumps(trajectory.later_goals, sort_keys=True),
            "render": episode.render,
            "look": json.dumps(dict(episode.look), sort_keys=True),
        }
        clips = {key: episode.clips[stream.name] for key, stream in video_columns(recipe).items()}
        return cls(
            labels,
            frame_columns(episode, recipe),
            {key: clip.mp4 for key, clip in clips.items()},
            {key: image_stats(clip.histogram, trajectory.frames) for key, clip in clips.items()},
        )

    @cached_property
    def digest(self) -> str:
        """32 hex digits. Published releases are compared by it, so what goes in is part of the format."""
        return self.digest_with({key: Track.of(mp4) for key, mp4 in self.clips.items()})

    def digest_with(self, tracks: Mapping[str, Track]) -> str:
        """The same, for a caller that has taken the clips apart already."""
        total = hashlib.sha256()
        for part in self._recorded(tracks):
            total.update(len(part).to_bytes(8, "little"))
            total.update(part)
        return total.hexdigest()[:32]

    def _recorded(self, tracks: Mapping[str, Track]) -> Iterator[bytes | memoryview]:
        yield json.dumps([self.labels[name] for name in _RECORDED_LABELS]).encode()
        # Left out where there are none, as in every released digest.
        if (later_goals := self.labels["later_goals"]) != "[]":
            yield later_goals.encode()
        for key in sorted(self.columns.keys() - _NOT_RECORDED):
            values = self.columns[key]
            yield key.encode()
            is_text = values.dtype.kind in "OU"
            yield json.dumps(values.tolist()).encode() if is_text else np.asarray(values, order="C").tobytes()
        for key in sorted(self.clips):
            yield key.encode()
            yield from tracks[key].packets()
