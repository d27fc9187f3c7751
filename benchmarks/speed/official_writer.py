"""Writes our episodes, with all their columns, through LeRobot's own streaming writer."""

import logging
import os
import time
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.pictures import views_of
from blockfactory.build.spec import EpisodeSpec
from blockfactory.dataset.columns import COUNTERS, frame_columns
from blockfactory.dataset.features import CAMERA_PREFIX, features
from blockfactory.episode import Clip, Episode, Trajectory
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe
from blockfactory.render.video.camera_labels import camera_labels

# Read when LeRobot is imported. A benchmark has nothing to ask of the Hub.
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
os.environ.setdefault("SVT_LOG", "1")
warnings.filterwarnings("ignore", "Cannot enable progress bars")
logging.getLogger("lerobot").setLevel(
    logging.ERROR
)  # without FFmpeg it prints pages; the report names the decoder

WRITERS_OWN = (*COUNTERS, "timestamp", "frame_index")


def video_keys(recipe: Recipe) -> dict[str, str]:
    """Each camera's column."""
    return {name: CAMERA_PREFIX + camera.shown_as(name) for name, camera in recipe.cameras.items()}


class OfficialWriter:
    def __init__(self, recipe: Recipe, folder: Path, **encoder: Any) -> None:
        """With no `encoder` settings it has LeRobot's own, which are AV1."""
        from lerobot.configs.video import RGBEncoderConfig
        from lerobot.datasets.lerobot_dataset import LeRobotDataset

        self._recipe = recipe
        declared = {
            key: {"dtype": feature.dtype, "shape": feature.shape, "names": feature.names}
            for key, feature in features(recipe).items()
            if key not in WRITERS_OWN
        }
        self._dataset = LeRobotDataset.create(
            "local/official",
            recipe.fps,
            declared,
            folder,
            rgb_encoder=RGBEncoderConfig(**encoder),
            streaming_encoding=True,
            encoder_drop_on_full=False,
            encoder_threads=1,
        )

    def add(
        self, spec: EpisodeSpec, trajectory: Trajectory, pictures: Iterable[Mapping[str, Array]]
    ) -> float:
        """Adds a frame for each of the `pictures`. Gives the seconds for one, drawing included."""
        views = views_of(spec, trajectory.scene)
        clips = {
            name: Clip(b"", np.zeros(0), camera_labels(trajectory, view)) for name, view in views.items()
        }
        episode = Episode(spec.entry, spec.skill.name, spec.region, trajectory, clips)
        columns = {k: v for k, v in frame_columns(episode, self._recipe).items() if k not in WRITERS_OWN}
        keys = video_keys(self._recipe)
        began = time.perf_counter()
        for frame, shown in enumerate(pictures):
            row = {key: values[frame] for key, values in columns.items()}
            row = {
                key: value if isinstance(value, str) else np.atleast_1d(value) for key, value in row.items()
            }
            row |= {keys[name]: picture for name, picture in shown.items()}
            self._dataset.add_frame(row | {"task": trajectory.instruction})
        return (time.perf_counter() - began) / (frame + 1)

    def save(self) -> None:
        self._dataset.save_episode()

    def close(self) -> None:
        self._dataset.finalize()
