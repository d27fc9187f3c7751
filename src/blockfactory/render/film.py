"""Renders a trajectory: one clip for each camera, and on request its depth and segmentation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from blockfactory.episode import Clip, Trajectory, VideoStream
from blockfactory.heartbeat import beat
from blockfactory.planner.geometry import Array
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

# Rendering and encoding take turns in batches, which is faster than frame by frame and bounds memory.
_BATCH_PIXELS = 2_500_000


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
        pictures = _packed_pictures(renderer, shots)
        for name, encoder in encoders.items():
            for picture in pictures[names.index(name) :: len(views)]:
                encoder.add_packed(picture)
    return {
        name: replace(encoder.finish(), labels=camera_labels(trajectory, views[name]))
        for name, encoder in encoders.items()
    }


def _packed_pictures(renderer: Renderer, shots: list[Shot]) -> list[Array]:
    # Late, so that importing this does not load numba.
    from blockfactory.render.embedded import EmbeddedRenderer
    from blockfactory.render.video.packing import packed

    if isinstance(renderer, EmbeddedRenderer) and not shots[0].look.noise:
        return renderer.render_packed(shots)
    return [packed(picture) for picture in renderer.render(shots)]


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
