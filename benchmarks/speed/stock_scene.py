"""One of our scenes in `mujoco.Renderer`, made as cheap as it can be with the full meshes."""

# ruff: noqa: E402 (MuJoCo picks its OpenGL when it is imported)
import math
import os
from collections.abc import Mapping

from benchmarks.speed.processes import CannotMeasure

os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LIBGL_ALWAYS_SOFTWARE", "1")
os.environ.setdefault("LP_NUM_THREADS", "0")  # each process draws on its own core

NEEDS_OPENGL = (
    "The stock stack needs software OpenGL. On Debian or Ubuntu run `apt-get install libegl1 libegl-mesa0"
    " libgl1 libopengl0 libgl1-mesa-dri`, or install libosmesa6 and set MUJOCO_GL=osmesa."
)
try:
    import mujoco
    from OpenGL import GL
except Exception as error:  # each missing library fails in its own way
    raise CannotMeasure(f"{NEEDS_OPENGL} ({error})") from error

import numpy as np
from PIL import Image

from blockfactory.episode import Trajectory
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import link_poses
from blockfactory.planner.scene import Scene
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.render.geometry import stage
from blockfactory.render.geometry.meshes import read_parts
from blockfactory.render.geometry.objects import color_of, drawn, finish_of
from blockfactory.render.look import Look
from blockfactory.render.raster.records import FLOOR_HEIGHT, WALL_X
from blockfactory.render.textures.atlas import Glyphs, _planks
from blockfactory.render.textures.glyphs import draw_glyph

FACE = 64  # texels along a block's face
BOX, VISUAL = mujoco.mjtGeom.mjGEOM_BOX, {"contype": 0, "conaffinity": 0}
TO_OPENGL = np.diag([1.0, -1, -1, 1])  # its cameras look along -z, with y up
# How a glyph must be turned to stand upright on each face of a cube map.
QUARTER_TURNS = (1, 3, 2, 0, 1, 3)


class StockRenderer:
    """Draws one trajectory. Its bodies are the robot's links, the camera and then the objects."""

    def __init__(self, trajectory: Trajectory, look: Look, views: Mapping[str, Pinhole]) -> None:
        self._trajectory, self._views = trajectory, views
        self._links = link_poses(trajectory.scene.robot, trajectory.joints)
        sizes = {(view.height, view.width) for view in views.values()}
        self._model = _model(trajectory.scene, look, max(max(size) for size in sizes))
        self._data = mujoco.MjData(self._model)
        try:
            self._renderers = {
                size: mujoco.Renderer(self._model, *size, max_geom=self._model.ngeom + 1) for size in sizes
            }
        except Exception as error:
            raise CannotMeasure(f"{NEEDS_OPENGL} ({error})") from error
        for renderer in self._renderers.values():
            for effect in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
                renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
        self.driver = GL.glGetString(GL.GL_RENDERER).decode()

    def pictures(self, frame: int) -> dict[str, Array]:
        """One for each camera."""
        data, poses, objects = self._data, self._links[frame], self._trajectory.block_poses[frame]
        for body, pose in enumerate(poses):
            self._put(body, pose)
        camera = len(poses)
        data.mocap_pos[camera + 1 :], data.mocap_quat[camera + 1 :] = objects[:, :3], objects[:, [6, 3, 4, 5]]
        return {name: self._picture(view, view.pose(poses), camera) for name, view in self._views.items()}

    def close(self) -> None:
        for renderer in self._renderers.values():
            renderer.close()

    def _picture(self, view: Pinhole, pose: Array, body: int) -> Array:
        self._put(body, pose @ TO_OPENGL)
        self._model.cam_fovy[0] = math.degrees(2 * math.atan(view.height / 2 / view.focal))
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        renderer = self._renderers[view.height, view.width]
        renderer.update_scene(self._data, 0)
        return renderer.render()

    def _put(self, body: int, pose: Array) -> None:
        self._data.mocap_pos[body] = pose[:3, 3]
        mujoco.mju_mat2Quat(self._data.mocap_quat[body], pose[:3, :3].ravel())


def _model(scene: Scene, look: Look, side: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth = spec.visual.global_.offheight = side
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.quality.numquads = 1  # a box's face is one quad, not sixteen
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, 0.005, 10
    spec.visual.headlight.active = False
    world = spec.worldbody
    world.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=np.negative(look.sun_direction),
        diffuse=look.sun,
        ambient=look.sky,
        specular=(0, 0, 0),
        castshadow=False,
    )
    for link in scene.robot.links:
        body = world.add_body(mocap=True)
        for part in read_parts(link):
            is_painted = part.painted and look.robot is not None
            _add_mesh(spec, body, part.corners, np.divide(look.robot, 255) if is_painted else part.color)
    world.add_body(mocap=True).add_camera()
    boxes = stage.boxes(look, scene, Glyphs())
    for slot, (block, box) in enumerate(zip(scene.blocks, boxes[len(stage.FURNITURE) :], strict=True)):
        body = world.add_body(mocap=True)
        if not block.faces:
            _add_mesh(spec, body, drawn(finish_of(block)).corners, np.divide(color_of(block), 255))
            continue
        inks = (np.asarray(Image.fromarray(draw_glyph(face)).resize((FACE, FACE))) for face in block.faces)
        ink = np.concatenate([np.rot90(each, n) for each, n in zip(inks, QUARTER_TURNS, strict=True)])
        name = f"block{slot}"
        _add_material(spec, name, mujoco.mjtTexture.mjTEXTURE_CUBE, _mixed(box["color"], box["ink"], ink))
        body.add_geom(type=BOX, size=box["half"], material=name, **VISUAL)
    _add_room(spec, look, boxes)
    return spec.compile()


def _add_room(spec: mujoco.MjSpec, look: Look, boxes: Array) -> None:
    table, *others = boxes[: len(stage.FURNITURE)]
    planks = _mixed(table["color"], table["ink"], _planks().T)
    _add_material(spec, "table", mujoco.mjtTexture.mjTEXTURE_2D, planks)
    spec.worldbody.add_geom(type=BOX, size=table["half"], pos=table["centre"], material="table", **VISUAL)
    for color, size, centre in (
        *((box["color"], box["half"], box["centre"]) for box in others),
        (look.floor, (4, 4, 0.01), (0, 0, FLOOR_HEIGHT)),
        (look.wall, (0.01, 4, 4), (WALL_X, 0, 0)),
    ):
        spec.worldbody.add_geom(type=BOX, size=size, pos=centre, rgba=(*np.divide(color, 255), 1), **VISUAL)


def _add_mesh(spec: mujoco.MjSpec, body: mujoco.MjsBody, corners: Array, color: Array) -> None:
    vertices, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    mesh = spec.add_mesh(name=f"mesh{len(spec.meshes)}", uservert=vertices.ravel(), userface=faces.ravel())
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # some parts have no volume
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, rgba=(*color, 1), **VISUAL)


def _add_material(spec: mujoco.MjSpec, name: str, kind: mujoco.mjtTexture, texels: Array) -> None:
    texture = spec.add_texture(name=name, type=kind, height=len(texels), width=texels.shape[1], nchannel=3)
    texture.data = texels.tobytes()
    spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _mixed(paint: Array, ink: Array, share: Array) -> Array:
    return (paint + share.clip(0, 1)[..., None] * np.subtract(ink, paint)).astype(np.uint8)
