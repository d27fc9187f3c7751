"""Where the front camera stands unless a recipe moves it. Instructions are in this viewer's terms."""

import itertools
import math
from functools import lru_cache

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Rectangle, Scene

FRONT_VIEW = math.radians(20)  # across the picture's shorter side
_PITCH = math.radians(29)
_FILL = 0.95  # of the picture's height; the rest is margin

# What it shows of every scene, so that it stands still across a default dataset.
_WORKSPACE = Rectangle((0.35, 0.65), (-0.25, 0.25))
_TABLE_HEIGHTS = (-0.02, 0.02)
_BLOCK_SIZE = 0.05
_TOWER = 5
_HAND_HEIGHT = 0.13  # from the finger pads to the wrist
_WRIST_AT_START = (0.40, 0.0, 0.50)


def front_pose(scene: Scene, width: int = 1, height: int = 1) -> Array:
    """4x4, with x to the right, y down and z ahead: as near as leaves every point of interest in view."""
    sine, cosine = math.sin(_PITCH), math.cos(_PITCH)
    axes = np.array([(0, 1, 0), (sine, 0, -cosine), (-cosine, 0, -sine)])
    points = (_points_of_interest(scene)[:, None] * axes).sum(axis=2)
    slopes = np.array([width, height * _FILL]) / min(width, height) * math.tan(FRONT_VIEW / 2)
    # For each axis of the picture, two planes of the frustum touch the points and meet at the camera.
    high = (points[:, :2] - slopes * points[:, 2:]).max(axis=0)
    low = (points[:, :2] + slopes * points[:, 2:]).min(axis=0)
    back = ((low - high) / 2 / slopes).min()
    # Spare height goes to the top, where the arm is.
    position = np.array([(high[0] + low[0]) / 2, high[1] + slopes[1] * back, back])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes.T, (position[:, None] * axes).sum(axis=0)
    return pose


def front_eye(scene: Scene) -> Array:
    """Its position, for a square picture."""
    return _eye(Scene((), scene.table_height, scene.workspace, (), scene.table_range))


@lru_cache(maxsize=1024)
def _eye(bare: Scene) -> Array:
    return front_pose(bare)[:3, 3]


def _points_of_interest(scene: Scene) -> Array:
    """The corners of the space that blocks can fill, and the hand at the start and above a tower.

    Nothing that is drawn for a scene goes in, or the camera would move from one episode to the next.
    Blocks above the default size take up the room that is left for the hand.
    """
    reach = _BLOCK_SIZE / math.sqrt(2)
    xs, ys = [*_WORKSPACE.x, *scene.workspace.x], [*_WORKSPACE.y, *scene.workspace.y]
    tables = [*_TABLE_HEIGHTS, *scene.table_range, scene.table_height]
    top = max(tables) + _TOWER * _BLOCK_SIZE
    corners = itertools.product(
        (min(xs) - reach, max(xs) + reach), (min(ys) - reach, max(ys) + reach), (min(tables), top)
    )
    hands = itertools.product((min(xs), max(xs)), (min(ys), max(ys)), [top + _HAND_HEIGHT])
    return np.array([*corners, *hands, _WRIST_AT_START])
