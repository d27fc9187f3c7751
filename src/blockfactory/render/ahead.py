"""What a worker does for the embedded renderer on a first build, in place of waiting for another worker."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from blockfactory.episode import Trajectory
from blockfactory.planner.robots.description import Robot
from blockfactory.recipe.outputs import Camera
from blockfactory.render.camera import camera_for
from blockfactory.render.look import Look
from blockfactory.render.renderer import Shot, make_renderer
from blockfactory.runtime.claims import meanwhile

_EMBEDDED = "embedded"


def preparing(renderer: str, robot: Robot) -> AbstractContextManager[None]:
    """In this block, time spent waiting goes into the robot's meshes and the textures."""

    def meshes() -> None:
        from blockfactory.render.geometry.meshes import load_meshes

        load_meshes(robot)

    return meanwhile(meshes, lambda: make_renderer(renderer)) if renderer == _EMBEDDED else nullcontext()


def compiling(
    renderer: str, trajectory: Trajectory, cameras: Mapping[str, Camera]
) -> AbstractContextManager[None]:
    """In this block, time spent waiting goes into the other kernels that the first frame needs."""

    def kernels() -> None:
        from blockfactory.render.embedded import EmbeddedRenderer
        from blockfactory.render.raster.direct import compile_ahead

        scene, state, look = trajectory.scene, trajectory.state(0), Look()
        shots = [Shot(scene, state, look, camera_for(*each, scene, look)) for each in cameras.items()]
        compile_ahead(lambda: list(EmbeddedRenderer().render_packed(shots)))

    # If the first wait is for the meshes, the first try ends there.
    return meanwhile(kernels, kernels) if renderer == _EMBEDDED else nullcontext()
