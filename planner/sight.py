"""Which faces can be read from the default front camera."""

import math
from collections.abc import Collection

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.collision import hidden
from blockfactory.planner.front_view import front_eye
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import solve
from blockfactory.planner.orientations import FACES, GLYPH_TOPS, normals
from blockfactory.planner.world import World

_STEEPEST = math.radians(66)  # from a face's normal to the camera; beyond it a glyph is too thin to read
_GLYPH_CORNERS = 0.3 * np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])  # in shares of the face


def facing_camera(arrangement: Arrangement, block: int) -> Array:
    """[6]: the cosine between each face's normal and the way to the default front camera."""
    pose = arrangement.poses[block]
    way = front_eye(arrangement.scene) - pose[:3]
    return normals(pose) @ way / np.linalg.norm(way)


def legible(
    arrangement: Arrangement, block: int, world: World | None = None, among: Collection[int] = FACES
) -> set[int]:
    """The faces whose glyphs that camera sees whole, past the blocks and past the robot of `world`."""
    pose, size = arrangement.poses[block], arrangement.size(block)
    looks, eye, result = normals(pose), front_eye(arrangement.scene), set()
    robot = None
    if world and (angles := solve(world.robot, np.array([world.grip]))) is not None:
        robot = world.robot, np.append(angles[0], [world.opening] * 2)
    cosines = facing_camera(arrangement, block)
    for face in (face for face in among if cosines[face] >= math.cos(_STEEPEST)):
        up = looks[GLYPH_TOPS[face]]
        spread = _GLYPH_CORNERS @ np.array([up, np.cross(up, looks[face])]) * min(size)
        if not hidden(arrangement, block, pose[:3] + looks[face] * size[face // 2] / 2 + spread, eye, robot):
            result.add(face)
    return result
