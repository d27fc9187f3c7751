"""The columns of a dataset, as meta/info.json declares them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from blockfactory.dataset.layout import DATA_PATH, MEGABYTE, VIDEO_PATH, ShardLimits
from blockfactory.episode import Episode
from blockfactory.planner.geometry import Array
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.recipe.model import Recipe
from blockfactory.render.encode import KEYFRAME_INTERVAL

CODEBASE_VERSION = "v3.0"
FORMAT_VERSION = 2  # of what blockfactory adds to LeRobot's format
CAMERA_PREFIX = "observation.images."
POSE_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")
FORCE_NAMES = ("fx", "fy", "fz")
COUNTERS = ("episode_index", "index", "task_index")  # the columns that depend on earlier episodes

type Positive = Annotated[int, Field(gt=0)]


class Stored(BaseModel):
    """A part of a JSON file. It is read strictly, so that a wrong type is found where it enters."""

    model_config = ConfigDict(frozen=True, strict=True)


class Feature(Stored):
    dtype: str
    shape: tuple[Positive, ...]
    names: list[str] | None = None
    info: dict[str, Any] | None = Field(default=None, exclude_if=lambda info: info is None)  # of a video

    @property
    def is_numeric(self) -> bool:
        return self.dtype not in ("string", "video")

    @property
    def arrow_type(self) -> pa.DataType:
        """LeRobot stores the shape [1] as a scalar."""
        scalar = pa.type_for_alias(self.dtype)
        return scalar if self.shape == (1,) else pa.list_(scalar, self.shape[0])


class Info(Stored):
    """meta/info.json"""

    codebase_version: str
    robot_type: str
    fps: Positive
    total_episodes: int
    total_frames: int
    total_tasks: int
    chunks_size: Positive
    data_files_size_in_mb: Positive
    video_files_size_in_mb: Positive
    splits: dict[str, str]
    data_path: str
    video_path: str
    features: dict[str, Feature]


def features(recipe: Recipe, version: int = FORMAT_VERSION) -> dict[str, Feature]:
    videos = {CAMERA_PREFIX + camera: _video(recipe, camera) for camera in sorted(recipe.cameras)}
    return videos | table_features(version)


def table_features(version: int) -> dict[str, Feature]:
    """Everything but the videos: the same in every recipe, so that LeRobot can merge datasets."""
    joints = panda().action_names
    poses = [f"block{slot}.{name}" for slot in range(MAX_BLOCKS) for name in POSE_NAMES]
    contacts = [f"{part}.{axis}" for part in ("left_finger", "right_finger", "rest") for axis in FORCE_NAMES]
    since_2 = {
        "privileged.action_noise": _vector(joints[:-1]),
        "privileged.disturbance": _vector(["block", *FORCE_NAMES]),
        "privileged.contact_force": _vector(contacts),
    }
    return {
        "observation.state": _vector(joints),
        "action": _vector(joints),
        "next.reward": _scalar("float32"),
        "next.success": _scalar("bool"),
        "next.done": _scalar("bool"),
        "privileged.block_pose": _vector(poses),
        "privileged.block_count": _scalar("int64"),
        **(since_2 if version >= 2 else {}),
        "label.skill": _scalar("string"),
        "label.episode_key": _scalar("string"),
        "timestamp": _scalar("float32"),
        "frame_index": _scalar("int64"),
        "episode_index": _scalar("int64"),
        "index": _scalar("int64"),
        "task_index": _scalar("int64"),
    }


def frame_columns(episode: Episode, fps: int) -> dict[str, Array]:
    """The episode's rows, without the COUNTERS."""
    trajectory = episode.trajectory
    frames, blocks = trajectory.frames, len(trajectory.scene.blocks)
    steps = np.arange(frames, dtype=np.int64)
    poses = np.zeros((frames, MAX_BLOCKS, len(POSE_NAMES)), np.float32)
    poses[:, :blocks] = trajectory.block_poses[:frames]
    return {
        "observation.state": panda().observe(trajectory.joints[:frames]).astype(np.float32),
        "action": trajectory.actions.astype(np.float32),
        "next.reward": trajectory.rewards.astype(np.float32),
        "next.success": trajectory.successes.astype(bool),
        "next.done": steps == frames - 1,
        "privileged.block_pose": poses.reshape(frames, -1),
        "privileged.block_count": np.full(frames, blocks, np.int64),
        "privileged.action_noise": trajectory.noise.astype(np.float32),
        "privileged.disturbance": trajectory.knocks.astype(np.float32),
        "privileged.contact_force": trajectory.contact_forces.astype(np.float32),
        "label.skill": np.full(frames, episode.skill, object),
        "label.episode_key": np.full(frames, trajectory.key, object),
        "timestamp": (steps / fps).astype(np.float32),
        "frame_index": steps,
    }


def counter_columns(frames: int, index: int, first_frame: int, task: int) -> dict[str, Array]:
    return {
        "episode_index": np.full(frames, index, np.int64),
        "index": first_frame + np.arange(frames, dtype=np.int64),
        "task_index": np.full(frames, task, np.int64),
    }


def data_schema(declared: Mapping[str, Feature]) -> pa.Schema:
    return pa.schema([(key, item.arrow_type) for key, item in declared.items() if item.dtype != "video"])


def video_keys(declared: Mapping[str, Feature]) -> list[str]:
    return [key for key, feature in declared.items() if feature.dtype == "video"]


def describe(recipe: Recipe, limits: ShardLimits, episodes: int, frames: int, tasks: int) -> Info:
    return Info(
        codebase_version=CODEBASE_VERSION,
        robot_type=panda().name,
        fps=recipe.fps,
        total_episodes=episodes,
        total_frames=frames,
        total_tasks=tasks,
        chunks_size=limits.chunk_files,
        data_files_size_in_mb=math.ceil(limits.data_bytes / MEGABYTE),
        video_files_size_in_mb=math.ceil(limits.video_bytes / MEGABYTE),
        splits={"train": f"0:{episodes}"},
        data_path=DATA_PATH,
        video_path=VIDEO_PATH,
        features=features(recipe),
    )


def _scalar(dtype: str) -> Feature:
    return Feature(dtype=dtype, shape=(1,))


def _vector(names: list[str]) -> Feature:
    return Feature(dtype="float32", shape=(len(names),), names=names)


def _video(recipe: Recipe, camera: str) -> Feature:
    height, width = recipe.cameras[camera].height, recipe.cameras[camera].width
    info = {
        "video.height": height,
        "video.width": width,
        "video.codec": recipe.video.codec,
        "video.pix_fmt": "yuv420p",
        "video.fps": recipe.fps,
        "video.channels": 3,
        "video.g": KEYFRAME_INTERVAL,
        "has_audio": False,
        "is_depth_map": False,
    }
    return Feature(dtype="video", shape=(height, width, 3), names=["height", "width", "channels"], info=info)
