"""Pinhole cameras, and where a recipe's cameras stand. Any renderer can use them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from blockfactory.errors import InputError
from blockfactory.planner.front_view import FRONT_VIEW, front_pose
from blockfactory.planner.geometry import Array
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import Scene
from blockfactory.recipe.outputs import TARGETS, Camera
from blockfactory.render.look import Look, Stray

# Fields of view are across the picture's shorter side.
_WRIST_VIEW, _WRIST_TILT = math.radians(88), math.radians(13)
_WRIST_POSITION = (0.06, 0.0, 0.036)  # in the hand's frame: beside it, away from the robot's base
_IN_VIEW = 0.38  # metres to each side of its target that a placed camera shows, unless it is given a `fov`


@dataclass(frozen=True, eq=False)
class Pinhole:
    """The camera's x is to the picture's right, y is down and z is ahead. Pixel (0, 0) spans 0 to 1."""

    width: int
    height: int
    focal: float  # in pixels; the optical axis goes through the picture's centre
    mount: Array  # 4x4: the camera's pose in its link's frame, or in the robot's base frame
    link: int | None = None  # an index into Robot.links, for a camera that the robot carries

    @property
    def intrinsics(self) -> Array:
        return np.array([[self.focal, 0, self.width / 2], [0, self.focal, self.height / 2], [0, 0, 1]])

    def pose(self, link_poses: Array) -> Array:
        """4x4, in the base frame, given one state's [links, 4, 4] poses."""
        return self.mount if self.link is None else link_poses[self.link] @ self.mount

    def project(self, points: Array, link_poses: Array) -> Array:
        """[..., 3] column, row and depth in metres of points in the base frame."""
        pose = self.pose(link_poses)
        seen = (np.asarray(points) - pose[:3, 3]) @ pose[:3, :3] @ self.intrinsics.T
        return np.concatenate([seen[..., :2] / seen[..., 2:], seen[..., 2:]], axis=-1)


def camera_for(name: str, settings: Camera, scene: Scene, look: Look) -> Pinhole:
    """Where the recipe puts a camera, and then where the look moves it."""
    width, height, carried = settings.width, settings.height, settings.mounted_on(name) == "hand"
    target = np.array(settings.look_at or TARGETS[settings.mounted_on(name)])
    if settings.position is None:
        camera = place_camera(name, scene, width, height)
        if settings.look_at:
            camera = replace(camera, mount=_aimed(camera.mount[:3, 3], target, carried))
    else:
        view = min(2 * math.atan(_IN_VIEW / math.dist(settings.position, target)), _WRIST_VIEW)
        focal, mount = _focal(_WRIST_VIEW if carried else view, width, height), np.array(settings.position)
        camera = Pinhole(
            width, height, focal, _aimed(mount, target, carried), panda().hand if carried else None
        )
    if settings.fov:
        camera = replace(camera, focal=_focal(math.radians(settings.fov), width, height))
    stray = look.hand_camera if carried else look.camera
    return _strayed(camera, target, replace(stray, roll=stray.roll + settings.roll))


def _aimed(position: Array, target: Array, carried: bool) -> Array:
    """Upright. One that looks down is turned as `front` is or, if the hand carries it, as `wrist` is."""
    if math.dist(position, target) < 1e-3:
        raise InputError("A camera cannot look at the point where it stands. Change its `look_at`.")
    ahead = (target - position) / math.dist(position, target)
    if carried:
        up = (1, 0, 0) if abs(ahead[2]) > 0.7 else (0, 0, -1)
    else:
        up = (-1, 0, 0) if math.hypot(*ahead[:2]) < 1e-3 else (0, 0, 1)
    right = np.cross(ahead, up)
    right /= math.hypot(*right)
    mount = np.eye(4)
    mount[:3] = np.transpose([right, np.cross(ahead, right), ahead, position])
    return mount


def _strayed(camera: Pinhole, target: Array, stray: Stray) -> Pinhole:
    if stray == Stray():
        return camera
    axes, position = camera.mount[:3, :3], camera.mount[:3, 3]
    # It swings about the point of its axis that is nearest to the target.
    reach = float((target - position) @ axes[:, 2])
    pivot = position + reach * axes[:, 2]
    level = _turn(2, stray.orbit) @ axes if camera.link is None else axes @ _turn(1, -stray.orbit)
    swung = level @ _turn(0, -stray.rise)
    mount = np.eye(4)
    mount[:3, 3] = pivot - reach * stray.distance * swung[:, 2]
    mount[:3, :3] = swung @ _turn(1, stray.pan) @ _turn(0, stray.tilt) @ _turn(2, stray.roll)
    return replace(camera, mount=mount, focal=camera.focal * stray.zoom)


def _turn(axis: int, degrees: float) -> Array:
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return np.roll([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]], (axis, axis), axis=(0, 1))


def place_camera(name: str, scene: Scene, width: int, height: int) -> Pinhole:
    if name == "front":
        return _front(scene, width, height)
    if name == "wrist":
        return _wrist(width, height)
    raise InputError(f"There is no camera named {name!r}. The cameras are front and wrist.")


def _focal(view: float, width: int, height: int) -> float:
    return min(width, height) / 2 / math.tan(view / 2)


def _wrist(width: int, height: int) -> Pinhole:
    sine, cosine = math.sin(_WRIST_TILT), math.cos(_WRIST_TILT)
    mount = np.eye(4)
    # The fingers come in from the bottom of the picture, and close from left and right.
    mount[:3] = np.transpose([(0, 1, 0), (-cosine, 0, -sine), (-sine, 0, cosine), _WRIST_POSITION])
    return Pinhole(width, height, _focal(_WRIST_VIEW, width, height), mount, panda().hand)


def _front(scene: Scene, width: int, height: int) -> Pinhole:
    return Pinhole(width, height, _focal(FRONT_VIEW, width, height), front_pose(scene, width, height))
