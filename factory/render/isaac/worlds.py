"""The Isaac Lab scene for filming. It is posed and never stepped, so it has no joints and no colliders."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import isaaclab.sim as spawners
import numpy as np
import torch
import warp as wp
from isaaclab.assets import RigidObjectCfg, RigidObjectCollectionCfg
from isaaclab.scene import InteractiveScene, InteractiveSceneCfg
from isaaclab.sensors import CameraCfg
from isaaclab_newton.physics import NewtonCfg, NewtonManager, XPBDSolverCfg
from isaaclab_newton.renderers import NewtonWarpRendererCfg

from blockfactory.planner.geometry import Array
from blockfactory.planner.robot import Robot
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.render.isaac.develop import OUTPUTS, SAMPLES, develop
from blockfactory.render.isaac.parts import part_files
from blockfactory.render.isaac.props import COLOR, HALF, POSE, TEXTURE
from blockfactory.sim.isaac.private import LiveTextures
from blockfactory.sim.isaac.runtime import open_simulation

_TICK = 0.05  # seconds by which the cameras' clocks advance; any value makes them draw again


class Lens(NamedTuple):
    """Isaac Lab's worlds share a camera's intrinsics, so each lens is one camera."""

    width: int
    height: int
    focal: float


class Staging(NamedTuple):
    """What every world shows. Each array starts with a dimension for the worlds."""

    bodies: Array  # the poses of the links, the furniture and the block slots
    props: Array  # rows of `Props`
    lights: Array  # [LIGHTS, 3]; all worlds have the same sun direction
    cameras: Array  # a pose for each lens
    wanted: Array  # for each lens, whether to make a picture


class Worlds:
    def __init__(self, robot: Robot, lenses: Sequence[Lens], device: str, count: int) -> None:
        # Isaac Lab needs a solver, and this is the one that is quickest to set up.
        self._simulation = open_simulation(device, _TICK, NewtonCfg(solver_cfg=XPBDSolverCfg()))
        # A captured graph would keep the textures and the sun that it started with, and save one launch.
        tracing = NewtonWarpRendererCfg(
            enable_shadows=True,
            enable_ambient_lighting=False,
            use_cuda_graph=False,
            colorize_semantic_segmentation=False,
        )
        self._scene = InteractiveScene(_scene_settings(robot, lenses, tracing, count))
        self._simulation.reset()
        self.lenses, self._device = tuple(lenses), device
        self._sensor = self._simulation.get_or_create_backend(tracing).newton_sensor
        self.textures = LiveTextures(self._sensor)
        self._model = NewtonManager.get_model()
        self._props = torch.tensor(_prop_shapes(self._model.shape_label), device=device).view(count, -1)
        self._last_props, self._last_sun = np.zeros(0), np.zeros(0)

    def film(self, staging: Staging) -> list[Array]:
        """For each lens, [pictures, height, width, 3] of the worlds that want one, in their order."""
        chosen = [np.flatnonzero(wanted) for wanted in staging.wanted.T]
        bodies, props, lights, cameras, *worlds = self._upload([*staging[:4], *chosen])
        self._scene["parts"].write_body_link_pose_to_sim_index(body_poses=bodies)
        self._simulation.forward()
        if not np.array_equal(staging.props, self._last_props):
            self._dress(props)
            self._last_props = staging.props
        if not np.array_equal(sun := staging.lights[0, 0], self._last_sun):
            self._sensor.utils.create_default_light(direction=wp.vec3(*-sun))
            self._last_sun = sun
        pictures = [
            self._shoot(number, cameras[:, number].contiguous(), lights, indices.int())
            for number, indices in enumerate(worlds)
        ]
        flat = torch.cat([batch.flatten() for batch in pictures]).cpu()
        parts = flat.split([batch.numel() for batch in pictures])
        return [part.view(batch.shape).numpy() for part, batch in zip(parts, pictures, strict=True)]

    def _upload(self, arrays: Sequence[Array]) -> list[torch.Tensor]:
        """One transfer for all."""
        flat = torch.from_numpy(np.concatenate([array.ravel() for array in arrays], dtype=np.float32))
        parts = flat.to(self._device).split([array.size for array in arrays])
        return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]

    def _dress(self, props: torch.Tensor) -> None:
        wp.to_torch(self._model.shape_transform)[self._props] = props[..., POSE]
        wp.to_torch(self._model.shape_scale)[self._props] = props[..., HALF]
        wp.to_torch(self._model.shape_color)[self._props] = props[..., COLOR]
        self.textures.of_shapes[self._props] = props[..., TEXTURE].int()
        # The renderer only refits its tree of bounds, which is slow to search once everything has moved.
        self._model.bvh_build_shapes(NewtonManager.get_state_0())

    def _shoot(
        self, number: int, poses: torch.Tensor, lights: torch.Tensor, worlds: torch.Tensor
    ) -> torch.Tensor:
        lens, camera = self.lenses[number], self._scene[f"camera_{number}"]
        pictures = torch.empty(
            (len(worlds), lens.height, lens.width, 3), dtype=torch.uint8, device=self._device
        )
        if len(worlds):
            camera.set_world_poses(poses[:, :3], poses[:, 3:], convention="ros")
            camera.update(_TICK)
            albedo, normals, shaded, labels = (camera.data.output[name].warp for name in OUTPUTS)
            samples = [albedo, normals.view(wp.vec3), shaded.view(wp.vec3), labels]
            setting = [
                wp.from_torch(lights, wp.vec3),
                wp.from_torch(poses, wp.transform),
                SAMPLES * lens.focal,
            ]
            inputs = [*samples, *setting, wp.from_torch(worlds), wp.from_torch(pictures)]
            wp.launch(develop, pictures.shape[:3], inputs, device=self._device)
        return pictures


def _scene_settings(
    robot: Robot, lenses: Sequence[Lens], tracing: NewtonWarpRendererCfg, count: int
) -> InteractiveSceneCfg:
    # A ray meets only its own world, so all stand at the origin, where float32 is most precise.
    scene = InteractiveSceneCfg(num_envs=count, env_spacing=0.0)
    folder, names = (
        part_files(robot),
        [*(link.name for link in robot.links), "furniture", *["block"] * MAX_BLOCKS],
    )
    parts = {
        f"part_{number:02}": RigidObjectCfg(
            prim_path=f"{{ENV_REGEX_NS}}/part_{number:02}",
            spawn=spawners.UsdFileCfg(
                usd_path=str(folder / f"{name}.usdc"),
                semantic_tags=[("class", "robot")] if number < len(robot.links) else None,
            ),
        )
        for number, name in enumerate(names)
    }
    scene.parts = RigidObjectCollectionCfg(rigid_objects=parts)
    for number, lens in enumerate(lenses):
        camera = CameraCfg(
            prim_path=f"{{ENV_REGEX_NS}}/camera_{number}",
            width=SAMPLES * lens.width,
            height=SAMPLES * lens.height,
            spawn=spawners.PinholeCameraCfg(focal_length=lens.focal, horizontal_aperture=lens.width),
            data_types=list(OUTPUTS),
            renderer_cfg=tracing,
        )
        setattr(scene, f"camera_{number}", camera)
    return scene


def _prop_shapes(labels: Sequence[str]) -> list[int]:
    """Newton's numbers for the props: by world, then by part, then as `Props` lists them."""
    matches = {index: re.search(r"_(\d+)/part_(\d+)/prop_(\d+)", label) for index, label in enumerate(labels)}
    places = {index: tuple(map(int, match.groups())) for index, match in matches.items() if match}
    return sorted(places, key=places.__getitem__)
