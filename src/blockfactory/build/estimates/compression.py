"""Measures what each level of `video.compression` costs, on a few pictures from all over some episodes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blockfactory.build.episodes import renderer_for, room_for_kernels
from blockfactory.build.spec import EpisodeSpec
from blockfactory.episode import Trajectory
from blockfactory.planner.geometry import Array
from blockfactory.recipe.outputs import Compression
from blockfactory.render.camera import camera_for
from blockfactory.render.encode import KEYFRAME_INTERVAL, encode_clip
from blockfactory.render.renderer import Shot

_PIXELS, _MOST_FRAMES = 30_000_000, 96  # of all cameras together, to bound time and memory


@dataclass(frozen=True)
class Encoding:
    """The bytes and CPU seconds that the colour videos take for one frame."""

    bytes: float = 0.0
    seconds: float = 0.0


@room_for_kernels()
def measure_encoding(
    specs: Sequence[EpisodeSpec], trajectories: Sequence[Trajectory], levels: Sequence[Compression]
) -> dict[Compression, Encoding]:
    """Encodes the same pictures at each level. It uses the embedded renderer, whichever the specs name."""
    first, found = specs[0], dict.fromkeys(levels, Encoding())
    frames = min(_MOST_FRAMES, _PIXELS // sum(each.width * each.height for each in first.cameras.values()))
    moments = _moments([each.frames for each in trajectories], max(1, frames // KEYFRAME_INTERVAL))
    for name, camera in first.cameras.items():
        pictures = [
            picture
            for episode, start in moments
            for picture in _group_of_pictures(specs[episode], trajectories[episode], name, start)
        ]
        form = camera.width, camera.height, first.fps, first.video.codec
        encode_clip(pictures[:1], *form)  # loads kernels, which a build does only once
        for level, total in found.items():
            began = time.process_time()
            size = len(encode_clip(pictures, *form, level).mp4)
            seconds = time.process_time() - began
            found[level] = Encoding(
                total.bytes + size / len(pictures), total.seconds + seconds / len(pictures)
            )
    return found


def _moments(lengths: list[int], count: int) -> list[tuple[int, int]]:
    """Episodes and frames in them, evenly spread over all frames."""
    starts = np.cumsum([0, *lengths])
    frames = ((np.arange(count) + 0.5) * starts[-1] / count).astype(int)
    episodes = np.searchsorted(starts, frames, side="right") - 1
    return list(zip(episodes.tolist(), (frames - starts[episodes]).tolist(), strict=True))


def _group_of_pictures(spec: EpisodeSpec, trajectory: Trajectory, camera: str, start: int) -> list[Array]:
    """A keyframe and what follows it. Such groups cost about the same, whichever groups lie beside them."""
    look = spec.look(0)
    view = camera_for(camera, spec.cameras[camera], trajectory.scene, look)
    shots = [
        Shot(trajectory.scene, trajectory.state(min(frame, trajectory.frames)), look, view, noise_seed=frame)
        for frame in range(start, start + KEYFRAME_INTERVAL)
    ]
    return list(renderer_for("embedded").render(shots))
