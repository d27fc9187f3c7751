"""Renders a trajectory: one clip for each camera, and on request its depth and segmentation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle

from blockfactory.episode import Clip, Trajectory, VideoStream
from blockfactory.heartbeat import beat
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.recipe.outputs import Camera, Compression
from blockfactory.render.camera import camera_for
from blockfactory.render.encode import ClipEncoder
from blockfactory.render.look import Look
from blockfactory.render.renderer import Renderer, Shot
from blockfactory.render.video.camera_labels import camera_labels
from blockfactory.render.video.encoders import Codec
from blockfactory.render.video.lossless import LosslessEncoder
from blockfactory.runtime.fingerprint import digest

_BATCH_PIXELS = 2_500_000  # rendered at once, which bounds memory


def film(
    renderer: Renderer,
    trajectory: Trajectory,
    cameras: Mapping[str, Camera],
    fps: int,
    codec: Codec,
    look: Look | None = None,
    batch: int | None = None,
    seed: str = "",
    compression: Compression = "fast",
) -> dict[str, Clip]:
    """Frame i of each clip shows `trajectory.state(i)`. `batch` is how many states to render at once.

    Each picture's sensor noise follows from `seed`, its camera's name and its frame.
    """
    look = look or Look()
    views = {name: camera_for(name, camera, trajectory.scene, look) for name, camera in cameras.items()}
    encoders = {
        name: ClipEncoder(view.width, view.height, fps, codec, compression) for name, view in views.items()
    }
    for names, shots in _batches(trajectory, views, look, batch, seed):
        _encode(renderer, shots, cycle(encoders[name] for name in names))
    return {
        name: replace(encoder.finish(), labels=camera_labels(trajectory, views[name]))
        for name, encoder in encoders.items()
    }


def _encode(renderer: Renderer, shots: list[Shot], encoders: Iterator[ClipEncoder]) -> None:
    from blockfactory.render.embedded import EmbeddedRenderer  # late, so that importing this loads no numba

    if isinstance(renderer, EmbeddedRenderer):  # its pictures get their noise on the way to YUV
        for shot, pixels, encoder in zip(shots, renderer.render_packed(shots), encoders, strict=False):
            encoder.add_packed(pixels, shot.look.noise, shot.noise_seed)
    else:
        for picture, encoder in zip(renderer.render(shots), encoders, strict=False):
            encoder.add(picture)


def survey(
    renderer: Renderer,
    trajectory: Trajectory,
    cameras: Mapping[str, Camera],
    wanted: list[VideoStream],
    fps: int,
    look: Look | None = None,
    batch: int | None = None,
) -> dict[str, Clip]:
    """Like `film`, but renders only the `wanted` depth and segmentation videos, by stream name."""
    look = look or Look()
    views = {
        each.camera: camera_for(each.camera, cameras[each.camera], trajectory.scene, look) for each in wanted
    }
    encoders = {
        each: LosslessEncoder(each.kind, views[each.camera].width, views[each.camera].height, fps)
        for each in wanted
    }
    for names, shots in _batches(trajectory, views, look, batch, ""):
        maps = renderer.survey(shots)
        for stream, encoder in encoders.items():
            for depth, ids in maps[names.index(stream.camera) :: len(views)]:
                encoder.add(depth if stream.kind == "depth" else ids)
    return {stream.name: encoder.finish() for stream, encoder in encoders.items()}


def _batches(
    trajectory: Trajectory, views: Mapping[str, Pinhole], look: Look, batch: int | None, seed: str
) -> Iterator[tuple[list[str], list[Shot]]]:
    """The cameras' names, and for each of some frames a shot from each camera."""
    if not views:
        return
    batch = batch or max(1, _BATCH_PIXELS // sum(view.width * view.height for view in views.values()))
    first_seeds = {name: int(digest(seed, name)[:15], 16) for name in views}
    for start in range(0, trajectory.frames, batch):
        beat()
        states = {frame: trajectory.state(frame) for frame in range(trajectory.frames)[start : start + batch]}
        yield (
            list(views),
            [
                Shot(trajectory.scene, state, look, view, noise_seed=first_seeds[name] + frame)
                for frame, state in states.items()
                for name, view in views.items()
            ],
        )
