"""Pictures of a live table, and what lies at one of their pixels."""

import base64
import io
import math
import threading
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image

from blockfactory.build.episodes import renderer_for, room_for_kernels
from blockfactory.planner.arrangement import CONTACT_TOLERANCE
from blockfactory.planner.front_view import view_needed
from blockfactory.planner.geometry import Array, Rectangle
from blockfactory.planner.kinematics import link_poses
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import Scene, State
from blockfactory.playground.names import Refusal
from blockfactory.recipe.cameras.optics import Pinhole, aimed
from blockfactory.recipe.outputs import Camera
from blockfactory.render.camera import camera_for
from blockfactory.render.look import Look
from blockfactory.render.renderer import FIRST_BLOCK_ID, ROBOT_ID, Shot

CAMERAS = ("front", "wrist")
_FRONT_SIZE, _WRIST_SIZE = (896, 640), (320, 320)
_FRONT_FOV = 32  # degrees
_TO_EYE = np.array([0.82, 0.0, 0.56])
_DISTANCES = np.arange(0.2, 5, 0.01)  # metres

DRAWING = threading.Lock()  # a renderer serves one thread at a time


def live_shot(camera: str, scene: Scene, state: State, look: Look) -> Shot:
    """What to render for one of `CAMERAS`, which is placed to suit the scene's robot and workspace."""
    reach = max(block.form.radius(block.pose) for block in scene.blocks)
    shown = scene.workspace.shrunk(-math.ceil(100 * reach) / 100)
    return Shot(scene, state, look, _view(scene.robot, camera, shown, round(scene.table_height, 2)))


@lru_cache(maxsize=16)
def _view(robot: Robot, camera: str, shown: Rectangle, height: float) -> Pinhole:
    width, rows = _FRONT_SIZE if camera == "front" else _WRIST_SIZE
    settings = Camera(width=width, height=rows)
    if camera == "front":
        eye, target = _nearest_view(robot, shown, height)
        placed = {"position": tuple(eye.tolist()), "look_at": tuple(target.tolist()), "fov": _FRONT_FOV}
        settings = settings.model_copy(update=placed)
    return camera_for(camera, settings, Scene((), height, shown, (), robot=robot), Look())


def _nearest_view(robot: Robot, shown: Rectangle, height: float) -> tuple[Array, Array]:
    """The nearest eye that shows that part of the table with towers on it, and what it looks at."""
    station = robot.station
    tallest = station.levels * station.block_size[1]
    corners = np.array(list(product(shown.x, shown.y, (height, height + tallest))))
    target = np.array([*shown.centre, height + station.target[2]])
    for distance in _DISTANCES:
        eye = target + distance * _TO_EYE
        if view_needed(aimed(eye, target, False), corners, *_FRONT_SIZE) <= math.radians(_FRONT_FOV):
            break
    return eye, target


def picture_of(shot: Shot) -> Array:
    """Renders a shot as uint8 RGB, [height, width, 3]. Any thread may call it."""
    with DRAWING, room_for_kernels():
        return renderer_for("embedded").render([shot])[0]


def jpeg(picture: Array, quality: int = 88) -> bytes:
    """Encodes uint8 RGB, [height, width, 3]."""
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=quality, subsampling=0)
    return file.getvalue()


def data_url(picture: bytes) -> str:
    """A JPEG as a `data:` URL."""
    return "data:image/jpeg;base64," + base64.b64encode(picture).decode()


def at_pixel(shot: Shot, x: float, y: float) -> int | tuple[float, float]:
    """The slot of the block that a pixel shows, or else the table's point there: (x, y) in metres."""
    view = shot.camera
    if not (0 <= x < view.width and 0 <= y < view.height):
        raise Refusal(
            f"[{x:g}, {y:g}] lies outside the picture, which is {view.width} by {view.height} pixels."
        )
    with DRAWING, room_for_kernels():
        [(depths, ids)] = renderer_for("embedded").survey([shot])
    if (seen := int(ids[int(y), int(x)])) >= FIRST_BLOCK_ID:
        return seen - FIRST_BLOCK_ID
    ray = np.linalg.solve(view.intrinsics, [int(x) + 0.5, int(y) + 0.5, 1])
    pose = view.pose(link_poses(shot.scene.robot, shot.state.joints[None])[0])
    point = (pose[:3, :3] @ ray * depths[int(y), int(x)] + pose[:3, 3]).tolist()
    if seen == ROBOT_ID or abs(point[2] - shot.scene.table_height) > CONTACT_TOLERANCE:
        raise Refusal(f"[{x:g}, {y:g}] shows {'the robot' if seen == ROBOT_ID else 'no block and no table'}.")
    return point[0], point[1]
