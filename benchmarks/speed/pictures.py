"""The pictures that a build encodes, and how far its videos are from a far better render."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.render_speed import luma_psnr, reference_picture
from blockfactory.build.episodes import make_trajectory, renderer_for
from blockfactory.build.spec import EpisodeSpec, specs
from blockfactory.dataset.reader import read_episodes, read_frames
from blockfactory.episode import Trajectory
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.recipe.model import Recipe
from blockfactory.render.camera import camera_for
from blockfactory.render.embedded import EmbeddedRenderer
from blockfactory.render.film import _batches
from blockfactory.render.renderer import Shot

_JUDGED_EPISODES, _JUDGED_STEP = 12, 15  # an odd step takes keyframes and others alike


def views_of(spec: EpisodeSpec, scene: Scene) -> dict[str, Pinhole]:
    return {name: camera_for(name, camera, scene, spec.look(0)) for name, camera in spec.cameras.items()}


def our_batches(spec: EpisodeSpec, trajectory: Trajectory) -> Iterator[list[dict[str, Array]]]:
    """Each frame's pictures before encoding, with their sensor noise, in the build's own batches."""
    views = views_of(spec, trajectory.scene)
    for names, shots in _batches(trajectory, views, spec.look(0), None, spec.look_seed(0)):
        pictures = iter(renderer_for("embedded").render(shots))
        yield [{name: next(pictures) for name in names} for _ in shots[:: len(names)]]


def our_pictures(spec: EpisodeSpec, trajectory: Trajectory) -> Iterator[dict[str, Array]]:
    return (frame for batch in our_batches(spec, trajectory) for frame in batch)


def decoded_psnr(recipe: Recipe, dataset: Path) -> dict[str, tuple[float, float]]:
    """For each camera, the luma PSNR of the dataset's own video: of all judged frames, and of the worst."""
    full, found = EmbeddedRenderer(full_meshes=True), {name: ([], []) for name in recipe.cameras}
    for spec, episode in islice(zip(specs(recipe), read_episodes(dataset), strict=True), _JUDGED_EPISODES):
        trajectory, look = make_trajectory(spec), spec.look(0)
        for name, view in views_of(spec, trajectory.scene).items():
            decoded = enumerate(read_frames(dataset, episode, name))
            for frame, picture in islice(decoded, 0, None, _JUDGED_STEP):
                shot = Shot(trajectory.scene, trajectory.state(frame), look, view)
                found[name][0].append(picture)
                found[name][1].append(reference_picture(full, shot))
    return {name: luma_psnr(*pairs) for name, pairs in found.items()}
