"""The columns of a dataset of rollouts, and their values for one episode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from blockfactory.dataset.extras import shown_info
from blockfactory.dataset.features import (
    FORCE,
    GOAL_VECTOR,
    INSTRUCTION,
    Feature,
    describe,
    features,
    video_columns,
)
from blockfactory.dataset.layout import ShardLimits
from blockfactory.episode import VideoStream
from blockfactory.evaluate.cameras import Cameras
from blockfactory.evaluate.observing import Observer
from blockfactory.evaluate.scoring import Score
from blockfactory.heartbeat import beat
from blockfactory.planner.geometry import Array
from blockfactory.policies.policy import BLOCK_COUNT, BLOCK_POSE, STATE, TASK
from blockfactory.recipe.model import Recipe
from blockfactory.render.encode import ClipEncoder
from blockfactory.render.video.lossless import LosslessEncoder

_OBSERVED = (
    STATE,
    FORCE,
    GOAL_VECTOR,
    BLOCK_POSE,
    BLOCK_COUNT,
    "privileged.ee_pose",
    "privileged.contact_force",
    "label.skill",
    "timestamp",
)
_OTHERS = ("action", "next.reward", "next.success", "next.done", "label.episode_key", INSTRUCTION)
_MARKS = {"label.success": "bool", "label.stage": "string", "label.mistake": "string"}


def rollout_features(recipe: Recipe) -> dict[str, Feature]:
    """Those of the recipe's dataset that need no plan, and the marks of the outcome."""
    kept = {*video_columns(recipe), *_OBSERVED, *_OTHERS}
    return {key: feature for key, feature in features(recipe).items() if key in kept} | {
        key: Feature(dtype=dtype, shape=(1,)) for key, dtype in _MARKS.items()
    }


def rollout_info(recipe: Recipe) -> dict[str, Any]:
    """What meta/info.json says of the robot and the columns. Names are as in the recipe's dataset."""
    shown = shown_info(describe(recipe, ShardLimits(), 0, 0, 0), recipe)
    own = {key: feature.model_dump(mode="json") for key, feature in rollout_features(recipe).items()}
    return shown | {"features": {key: shown["features"].get(key, feature) for key, feature in own.items()}}


class Recorder:
    """Goes through a finished episode again, and observes every frame as a policy would."""

    def __init__(self, recipe: Recipe, cameras: Cameras) -> None:
        self._recipe, self._streams = recipe, video_columns(recipe)
        self._observed = [TASK, *(key for key in _OBSERVED if key in features(recipe))]
        self._observer = Observer(recipe, [*self._observed, *self._streams], cameras)

    def record(self, score: Score) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Its columns, with `task` as sentences, and an MP4 for each video column."""
        frames, again = score.frame, Score(score.trial)
        rows: dict[str, list[Any]] = {key: [] for key in (*self._observed, "next.reward", "label.stage")}
        encoders = {key: self._encoder(stream) for key, stream in self._streams.items()}
        again.watch(score.states[0], score.touches[0])
        for frame in range(frames):
            seen = self._observer.observe([again])
            for key in self._observed:
                rows[key].append(seen[key][0])
            for key, (_, add) in encoders.items():
                add(seen[key][0])
            again.watch(score.states[frame + 1], score.touches[frame + 1])
            rows["next.reward"].append(again.progress)
            rows["label.stage"].append(again.tracker.stage)
            beat()
        steps, mistake = np.arange(frames), score.mistake
        is_last = steps == frames - 1
        # The last frame always names the mistake, even one that only its action brought about.
        clean = min(mistake.frame, frames - 1) if mistake else frames
        columns = rows | {
            "action": self._recipe.action_units.stored(np.array(score.actions[:frames])),
            "next.success": is_last & score.success,
            "next.done": is_last,
            "label.episode_key": [score.trial.key] * frames,
            INSTRUCTION: rows[TASK],
            "label.success": np.full(frames, score.success),
            "label.mistake": [mistake.kind if mistake and step >= clean else "" for step in steps],
        }
        return columns, {key: encoder.finish().mp4 for key, (encoder, _) in encoders.items()}

    def _encoder(self, stream: VideoStream) -> tuple[ClipEncoder | LosslessEncoder, Callable[[Array], None]]:
        """An encoder, and what gives it a picture as a policy gets it."""
        recipe, camera = self._recipe, self._recipe.cameras[stream.camera]
        if stream.kind == "color":
            color = ClipEncoder(
                camera.width, camera.height, recipe.fps, recipe.video.codec, recipe.video.compression
            )
            return color, color.add
        lossless = LosslessEncoder(stream.kind, camera.width, camera.height, recipe.fps)
        return lossless, lambda picture: lossless.add(picture[..., 0])
