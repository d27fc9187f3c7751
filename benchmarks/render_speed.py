"""CPU time per step for filming real trajectories with both cameras, and the quality of the result."""

import argparse
import dataclasses
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np

from blockfactory.build.attempts import simulate
from blockfactory.build.spec import specs
from blockfactory.episode import Trajectory
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import link_poses
from blockfactory.planner.robot import panda
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.model import Recipe
from blockfactory.render import embedded, encode
from blockfactory.render.camera import place_camera
from blockfactory.render.film import film
from blockfactory.render.geometry.meshes import read_parts
from blockfactory.render.look import Look
from blockfactory.render.raster import staged_objects
from blockfactory.render.renderer import Shot
from blockfactory.render.video import yuv
from blockfactory.sim.backend import make_backend

PARTS = {
    "robot's shadow map": [(embedded, "_cast_shadow")],
    "robot's triangles": [(embedded, "_draw_robot")],
    "objects' triangles and shadow maps": [(staged_objects, "_draw_object"), (staged_objects, "_map_object")],
    "faces of boxes, and what changed": [(embedded, "_find_faces"), (embedded, "_find_changes")],
    "table top": [(embedded, "_paint_table")],
    "other shading": [(embedded, "_shade_tiles")],
    "YUV and histogram": [(yuv, "convert")],
}
SUPERSAMPLING = 4  # along each side, on top of the renderer's four samples
LUMA = np.array([0.299, 0.587, 0.114])


def film_all(renderer: embedded.EmbeddedRenderer, recipe: Recipe, trajectories: list[Trajectory]) -> float:
    began = time.process_time()
    for trajectory in trajectories:
        film(renderer, trajectory, recipe.cameras, recipe.fps, recipe.video.codec)
    return time.process_time() - began


def time_parts(run: Callable[[], float]) -> dict[str, float]:
    spent: Counter[str] = Counter()

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.process_time_ns()
            result = function(*arguments)
            spent[part] += time.process_time_ns() - began
            return result

        return call

    with ExitStack() as patches:
        for part, places in {**PARTS, "encoding": [(encode.ClipEncoder, "add_packed")]}.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        total = run()
    spent["encoding"] -= spent["YUV and histogram"]
    return {part: spent[part] / 1e9 for part in [*PARTS, "encoding"]} | {"rest": total - spent.total() / 1e9}


def reference_picture(full: embedded.EmbeddedRenderer, shot: Shot) -> Array:
    """Supersampled, by a renderer with the full meshes."""
    view = shot.camera
    scaled = {key: SUPERSAMPLING * getattr(view, key) for key in ("width", "height", "focal")}
    (large,) = full.render([dataclasses.replace(shot, camera=dataclasses.replace(view, **scaled))])
    return large.reshape(view.height, SUPERSAMPLING, -1, SUPERSAMPLING, 3).mean((1, 3))


def luma_psnr(pictures: list[Array], references: list[Array]) -> tuple[float, float]:
    """In dB: of all the pictures, and of the worst."""
    errors = [(((a - b) @ LUMA) ** 2).mean() for a, b in zip(pictures, references, strict=True)]
    mean, worst = (10 * math.log10(255**2 / error) for error in (np.mean(errors), max(errors)))
    return mean, worst


def psnr(pictures: list[Array], references: list[Array]) -> str:
    return "{:.1f} dB (worst frame {:.1f})".format(*luma_psnr(pictures, references))


def report_quality(
    renderer: embedded.EmbeddedRenderer, recipe: Recipe, trajectories: list[Trajectory]
) -> None:
    full, look = embedded.EmbeddedRenderer(full_meshes=True), Look()
    for name, camera in recipe.cameras.items():
        drawn, decoded, references, size = [], [], [], 0
        for trajectory in trajectories:
            clip = film(renderer, trajectory, {name: camera}, recipe.fps, recipe.video.codec)[name]
            size += len(clip.mp4)
            view = place_camera(name, trajectory.scene, camera.width, camera.height)
            # An odd step takes keyframes and others alike.
            for frame, picture in islice(enumerate(encode.decode_clip(clip.mp4)), 0, None, 15):
                shot = Shot(trajectory.scene, trajectory.state(frame), look, view)
                references.append(reference_picture(full, shot))
                drawn += renderer.render([shot])
                decoded.append(picture)
        frames = sum(trajectory.frames for trajectory in trajectories)
        print(
            f"{name}: luma PSNR {psnr(drawn, references)} drawn, {psnr(decoded, references)} decoded;",
            end=" ",
        )
        print(f"{size / frames / 1000:.1f} KB a frame")


def report_stock_renderer() -> None:
    """What `mujoco.Renderer` takes for the robot alone, at its default quality: shadows and four samples."""
    import mujoco

    spec, poses = mujoco.MjSpec(), link_poses(panda(), np.array([[*panda().rest, 0.04, 0.04]]))[0]
    spec.worldbody.add_light(pos=(1, -1, 2), dir=(-1, 1, -2))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    for link, pose in zip(panda().links, poses, strict=True):
        corners = np.concatenate([part.corners for part in read_parts(link)]).reshape(-1, 3)
        vertices, faces = np.unique(corners @ pose[:3, :3].T + pose[:3, 3], axis=0, return_inverse=True)
        spec.add_mesh(name=link.name, uservert=vertices.ravel(), userface=faces.ravel())
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=link.name)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, 224, 224) as renderer:
        renderer.update_scene(data)
        renderer.render()
        began = time.process_time()
        for _ in range(10):
            renderer.render()
        print(f"mujoco.Renderer: {100 * (time.process_time() - began):.0f} ms a 224x224 picture")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="stack_heavy")
    parser.add_argument("--episodes", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--stock", action="store_true", help="time mujoco.Renderer instead; set MUJOCO_GL=egl"
    )
    arguments = parser.parse_args()
    if arguments.stock:
        return report_stock_renderer()
    recipe = load_recipe(arguments.recipe)
    backend = make_backend(recipe.backend, panda(), recipe.fps)
    made = simulate(islice(specs(recipe), arguments.episodes), backend)
    trajectories = [trajectory for _, trajectory in made]
    renderer, steps = embedded.EmbeddedRenderer(), sum(trajectory.frames for trajectory in trajectories)
    film_all(renderer, recipe, trajectories[:1])

    runs = [1000 * film_all(renderer, recipe, trajectories) / steps for _ in range(arguments.repeats)]
    print(f"{steps} steps of {len(recipe.cameras)} cameras, {recipe.video.codec}, in CPU time")
    print(f"{np.median(runs):.2f} ms a step (median of {len(runs)} runs; {min(runs):.2f} to {max(runs):.2f})")
    for part, seconds in time_parts(lambda: film_all(renderer, recipe, trajectories)).items():
        print(f"  {1000 * seconds / steps:5.2f}  {part}")
    report_quality(renderer, recipe, trajectories)


if __name__ == "__main__":
    main()
