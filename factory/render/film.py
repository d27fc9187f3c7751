"""Films a trajectory: one clip for each camera."""

from collections.abc import Mapping

from blockfactory.episode import Clip, Trajectory
from blockfactory.recipe.model import Camera
from blockfactory.render.camera import place_camera
from blockfactory.render.encode import ClipEncoder, Codec
from blockfactory.render.look import Look
from blockfactory.render.renderer import Renderer, Shot

# Rendering and encoding take turns in batches, which is faster than frame by frame and bounds memory.
_BATCH_PIXELS = 4_000_000


def film(
    renderer: Renderer,
    trajectory: Trajectory,
    cameras: Mapping[str, Camera],
    fps: int,
    codec: Codec,
    look: Look | None = None,
    batch: int | None = None,
) -> dict[str, Clip]:
    """Frame i of each clip shows `trajectory.state(i)`. `batch` is how many states to render at once."""
    if not cameras:
        return {}
    scene, look = trajectory.scene, look or Look()
    views = [place_camera(name, scene, camera.width, camera.height) for name, camera in cameras.items()]
    encoders = [ClipEncoder(view.width, view.height, fps, codec) for view in views]
    batch = batch or max(1, _BATCH_PIXELS // sum(view.width * view.height for view in views))
    for start in range(0, trajectory.frames, batch):
        states = [trajectory.state(frame) for frame in range(start, min(start + batch, trajectory.frames))]
        pictures = renderer.render([Shot(scene, state, look, view) for state in states for view in views])
        for number, encoder in enumerate(encoders):
            for picture in pictures[number :: len(views)]:
                encoder.add(picture)
    return {name: encoder.finish() for name, encoder in zip(cameras, encoders, strict=True)}
