"""The built-in renderer: a compiled rasteriser that needs no GPU, display or OpenGL."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import overload

import numpy as np

from blockfactory.errors import BlockfactoryError
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import link_poses
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.recipe.outputs import MAX_CAMERAS
from blockfactory.render.background import background_for
from blockfactory.render.geometry import stage
from blockfactory.render.geometry.meshes import Paint, load_meshes
from blockfactory.render.noise import add_noise
from blockfactory.render.raster.box_shadows import pose_boxes
from blockfactory.render.raster.canvas import Canvas
from blockfactory.render.raster.changes import CAMERA, find_changes
from blockfactory.render.raster.depth_and_ids import survey_tiles
from blockfactory.render.raster.direct import direct
from blockfactory.render.raster.faces import MAX_FACES, find_faces
from blockfactory.render.raster.mipmaps import by_columns
from blockfactory.render.raster.object_maps import empty_sheets
from blockfactory.render.raster.object_shadows import MAP_WORDS
from blockfactory.render.raster.objects import OBJECT_SETUP_ROWS
from blockfactory.render.raster.records import FACE, FIRST_BLOCK_BOX, VIEW
from blockfactory.render.raster.robot_shadow import cast_shadow, empty_map
from blockfactory.render.raster.samples import FIRST_SLOT
from blockfactory.render.raster.simd import LANES
from blockfactory.render.raster.staged_objects import StagedObjects
from blockfactory.render.raster.table_top import WORK_ROWS, paint_table
from blockfactory.render.raster.tiles import Surfaces, empty_batch, shade_tiles
from blockfactory.render.raster.vectors import SAMPLE_OFFSETS, aligned
from blockfactory.render.raster.view import aim, draw_robot
from blockfactory.render.renderer import FIRST_BLOCK_ID, FURNITURE_ID, ROBOT_ID, ROOM_ID, Shot
from blockfactory.render.textures.atlas import Glyphs, wood
from blockfactory.render.textures.images import texels
from blockfactory.render.video.packing import unpacked

_MESH_ERROR = 0.5  # pixels by which a simplified link may leave its full mesh, at the worst point
_BASE = np.eye(4)
_CENTRES = np.zeros_like(SAMPLE_OFFSETS)
_SLOTS = np.arange(MAX_BLOCKS)
_NAMES = np.array(["robot", "room", *stage.FURNITURE, *(f"block {slot}" for slot in _SLOTS)])
_IDS = np.array([ROBOT_ID, ROOM_ID, *[FURNITURE_ID] * len(stage.FURNITURE), *(FIRST_BLOCK_ID + _SLOTS)])

_aim, _pose_boxes, _cast_shadow, _find_faces = (
    direct(aim),
    direct(pose_boxes),
    direct(cast_shadow),
    direct(find_faces),
)
_draw_robot, _find_changes = direct(draw_robot), direct(find_changes)
_paint_table, _shade_tiles = direct(paint_table), direct(shade_tiles)


class EmbeddedRenderer:
    """A picture depends on its shot alone. One instance serves one thread.

    `full_meshes` draws every triangle of the robot, for reference pictures.
    """

    def __init__(self, full_meshes: bool = False) -> None:
        self._robot: Robot | None = None
        self._error = 0.0 if full_meshes else _MESH_ERROR
        self._wood, self._glyphs, self._shadow = (
            by_columns(wood()),
            Glyphs(),
            empty_map(MAX_BLOCKS * MAP_WORDS),
        )
        self._view, self._faces = np.zeros(1, VIEW), np.zeros(MAX_FACES + 1, FACE)
        self._setup, self._scratch = (
            aligned(max(OBJECT_SETUP_ROWS, WORK_ROWS) * LANES, np.float32),
            np.zeros((9, 4), np.float32),
        )
        self._sheets, self._batch = empty_sheets(), empty_batch()
        self._staged: Shot | None = None
        self._canvases: dict[tuple[object, ...], Canvas] = {}

    def render(self, shots: Sequence[Shot]) -> list[Array]:
        pictures = zip(shots, self.render_packed(shots), strict=True)
        return [
            add_noise(
                unpacked(pixels, shot.camera.width, shot.camera.height), shot.look.noise, shot.noise_seed
            )
            for shot, pixels in pictures
        ]

    def render_packed(self, shots: Sequence[Shot]) -> Iterator[Array]:
        """Like `render`, but packed (see `video.packing`) and without sensor noise.

        A picture lasts until the next is asked for. Its rows hold whole runs of lanes.
        """
        for shot, poses in self._posed(shots, with_shadow=True):
            canvas, camera = self._canvas_of(shot, keeps=shot.camera.link is None), shot.camera
            moved = canvas.moved_since(self._blocks) if camera.link is None else -1
            resting = self._objects.rigid & ~moved if camera.link is None else None
            self._cover(canvas, camera, poses, SAMPLE_OFFSETS, resting)
            self._shade(canvas, CAMERA if moved < 0 else moved << FIRST_BLOCK_BOX)
            yield canvas.picture

    @overload
    def survey(self, shots: Sequence[Shot]) -> list[tuple[Array, Array]]: ...
    @overload
    def survey(self, shots: Shot) -> tuple[Array, Array]: ...
    def survey(self, shots: Sequence[Shot] | Shot) -> list[tuple[Array, Array]] | tuple[Array, Array]:
        """See `Renderer.survey`. One shot by itself gets names in place of ids.

        They are `robot`, those of `stage.FURNITURE`, `block N`, and `room`, whose depth is then infinite.
        """
        if not isinstance(shots, Shot):
            return self._depth_and_ids(shots, _IDS)
        [(depth, numbers)] = self._depth_and_ids([shots], np.arange(len(_NAMES)))
        return np.where(_NAMES[numbers] == "room", np.inf, depth), _NAMES[numbers]

    def _depth_and_ids(self, shots: Sequence[Shot], labels: Array) -> list[tuple[Array, Array]]:
        """`labels` has a number for each of `_NAMES`."""
        maps = []
        for shot, poses in self._posed(shots, with_shadow=False):
            size = shot.camera.height, shot.camera.width
            canvas = self._canvas_of(shot, keeps=False)
            self._cover(canvas, shot.camera, poses, _CENTRES, None)
            depth, ids = np.empty(size, np.float32), np.empty(size, np.uint8)
            by_code = np.concatenate(
                [labels[:2], labels[2:][self._faces["box"]], labels[-MAX_BLOCKS:]], dtype=np.int32
            )
            survey_tiles(
                canvas.runs, canvas.marks, canvas.slots, self._faces, self._view, by_code, depth, ids
            )
            maps.append((depth, ids))
        return maps

    def _posed(self, shots: Sequence[Shot], with_shadow: bool) -> Iterator[tuple[Shot, Array]]:
        """Each shot and its links' poses, with the world set up for it."""
        posed = None
        for shot, poses in zip(shots, self._link_poses(shots), strict=True):
            if self._stage(shot) or shot.state is not posed:
                self._pose_blocks(shot)
                if with_shadow:
                    groups, spans = self._meshes.groups, self._shadow_spans
                    _cast_shadow(groups, spans, poses, self._light, self._shadow, self._setup)
                    work = self._sheets, self._setup, self._scratch
                    self._objects.cast_shadows(self._light, self._shadow.objects, work)
                posed = shot.state
            yield shot, poses

    def _link_poses(self, shots: Sequence[Shot]) -> Iterator[Array]:
        for robot, its in groupby(shots, lambda shot: shot.scene.robot):
            joints = np.array([shot.state.joints for shot in its]).reshape(-1, len(robot.lower))
            if not np.isfinite(joints).all():
                raise BlockfactoryError("Cannot render a state whose joint positions are not finite.")
            yield from link_poses(robot, joints)

    def _stage(self, shot: Shot) -> bool:
        """Sets up the shot's scene and appearance. False if they are those of the last shot."""
        if self._staged and shot.scene is self._staged.scene and shot.look is self._staged.look:
            return False
        if shot.scene.robot is not self._robot:
            self._robot, self._meshes = shot.scene.robot, load_meshes(shot.scene.robot)
            self._shadow_spans, self._paint = (
                self._meshes.spans[:, -1 if self._error else 0].copy(),
                Paint(self._meshes),
            )
        self._paint.apply(shot.look.robot)
        self._light, self._boxes = (
            stage.lighting(shot.look, shot.scene),
            stage.boxes(shot.look, shot.scene, self._glyphs),
        )
        self._objects = StagedObjects(shot.scene, self._boxes)
        self._table_image, self._backdrop = texels(shot.look.table_texture), texels(shot.look.backdrop)
        self._staged = shot
        self._canvases.clear()
        return True

    def _pose_blocks(self, shot: Shot) -> None:
        blocks = np.array(shot.state.block_poses, float).reshape(-1, 7)
        self._blocks: list[list[float]] = blocks.tolist()
        if len(blocks) != len(shot.scene.blocks) or not math.isfinite(sum(map(sum, self._blocks))):
            raise BlockfactoryError("Cannot render a state that lacks a finite pose for each block.")
        _pose_boxes(self._boxes, blocks, self._light)
        self._objects.pose(self._blocks)

    def _canvas_of(self, shot: Shot, keeps: bool) -> Canvas:
        """One that `keeps` what it shows is its camera's own. The others are shared, and drawn afresh."""
        camera = shot.camera
        key: tuple[object, ...] = camera.width, camera.height, camera.background
        if keeps:
            key += camera.mount.tobytes(), camera.focal
        if key not in self._canvases:
            if len(self._canvases) == MAX_CAMERAS:
                self._canvases.clear()
            self._canvases[key] = Canvas(camera.width, camera.height, background_for(shot))
        return self._canvases[key]

    def _cover(
        self, canvas: Canvas, camera: Pinhole, poses: Array, offsets: Array, resting: int | None
    ) -> None:
        """Finds what may show in each tile, and draws the samples of the robot and the objects.

        A camera that stands still keeps those of the first link, and of the objects with a bit in `resting`.
        """
        carrier = _BASE if camera.link is None else poses[camera.link]
        mount = np.ascontiguousarray(camera.mount, float)
        _aim(self._view, carrier, mount, float(camera.focal), camera.width, camera.height)
        _find_faces(self._boxes, self._view, self._light, self._shadow, offsets, self._faces, canvas.runs)
        into = canvas.marks, canvas.slots, canvas.queue, self._setup, self._scratch
        robot, objects = (self._error, self._view, self._light, offsets, *into), (self._view, offsets, *into)
        if resting is not None and resting != canvas.layer:
            canvas.drop_layer()
            used = _draw_robot(self._meshes, poses[:1], *robot, 0, FIRST_SLOT, FIRST_SLOT)
            canvas.keep_layer(resting, self._objects.draw_rigid(resting, objects, FIRST_SLOT, used))
        canvas.clear()
        used = fresh = canvas.fresh
        if resting is None:  # the hand hides much of the objects, whose triangles cost more
            used = _draw_robot(self._meshes, poses, *robot, 0, fresh, used)
        used = self._objects.draw_rigid(~(resting or 0), objects, fresh, used)
        used = self._objects.draw_flexible(objects, fresh, used)
        if resting is not None:  # after all objects, so that ties do not depend on which of them rest
            _draw_robot(self._meshes, poses, *robot, 1, fresh, used)

    def _shade(self, canvas: Canvas, moved: int) -> None:
        faces, boxes, view, light, shadow = self._faces, self._boxes, self._view, self._light, self._shadow
        tiles, has_background = (canvas.runs, canvas.marks, canvas.slots), len(canvas.background) > 0
        _find_changes(*tiles, canvas.fresh, faces, boxes, view, shadow, has_background, moved, canvas.causes)
        table = self._wood, self._table_image, canvas.background
        _paint_table(canvas.runs, faces, boxes, light, shadow, *table, self._setup, canvas.picture)
        surfaces = Surfaces(
            self._wood, self._glyphs.texels, self._backdrop, self._objects.finishes, has_background
        )
        _shade_tiles(
            *tiles, canvas.queue, faces, boxes, view, light, shadow, surfaces, self._batch, canvas.picture
        )
