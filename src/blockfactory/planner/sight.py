"""Which faces can be read from the default front camera."""

import math

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.collision import hiding, lines_of_sight
from blockfactory.planner.front_view import front_eye
from blockfactory.planner.geometry import Array
from blockfactory.planner.ik import solve
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.shapes.orientations import GLYPH_TOPS, normals
from blockfactory.planner.world import World

_STEEPEST = math.radians(66)  # from a face's normal to the camera; beyond it a glyph is too thin to read
_GLYPH_CORNERS = 0.3 * np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])  # in shares of the face


def facing_camera(arrangement: Arrangement, block: int) -> Array:
    """[6]: the cosine between each face's normal and the way to the default front camera."""
    pose = arrangement.poses[block]
    way = front_eye(arrangement.scene) - pose[:3]
    return normals(pose) @ way / np.linalg.norm(way)


def legible(arrangement: Arrangement, block: int, world: World | None = None) -> set[int]:
    """The faces whose glyphs that camera sees whole, past the blocks and past the robot of `world`."""
    if not arrangement.form(block).shape.has_glyphs:
        return set()
    robot = _posed(world)
    facing = np.flatnonzero(facing_camera(arrangement, block) >= math.cos(_STEEPEST)).tolist()
    return {face for face in facing if not in_front_of(arrangement, block, face, robot)}


def is_seen(world: World, block: int) -> bool:
    """Whether that camera reads a face of it or, with no glyphs, sees most of its top (in a tower, side)."""
    arrangement = world.arrangement
    if arrangement.form(block).shape.has_glyphs:
        return bool(legible(arrangement, block, world))
    x, y = (arrangement.reach(block, yaw) for yaw in (0, math.pi / 2))
    level = arrangement.top(block) - arrangement.height(block) / 10
    points = np.column_stack([arrangement.poses[block][:2] + _GLYPH_CORNERS * (x, y), [level] * 5])
    eye, robot, own = front_eye(arrangement.scene), _posed(world), set(arrangement.contents(block))
    if set(arrangement.covering(block)) - own:
        dx, dy, _ = eye - arrangement.poses[block][:3]
        yaw = math.atan2(dy, dx)
        out, across = np.array([(math.cos(yaw), math.sin(yaw), 0), (-math.sin(yaw), math.cos(yaw), 0)])
        spread = _GLYPH_CORNERS @ (across * min(x, y), (0, 0, arrangement.height(block)))
        points = arrangement.poses[block][:3] + out * arrangement.reach(block, yaw) + spread
    names, crossed = lines_of_sight(arrangement, block, points, eye, robot)
    return bool(crossed[[name not in own for name in names]].any(axis=0).sum() <= 1)


def _posed(world: World | None) -> tuple[Robot, Array] | None:
    if world and (angles := solve(world.robot, np.array([world.grip]))) is not None:
        return world.robot, world.robot.with_opening(angles, world.opening)[0]
    return None


def in_front_of(
    arrangement: Arrangement, block: int, face: int, robot: tuple[Robot, Array] | None = None
) -> list[int]:
    """The blocks, and THE_ROBOT if one is given, that hide any of the face's glyph from the front camera."""
    pose, size = arrangement.poses[block], arrangement.size(block)
    looks, top = normals(pose), GLYPH_TOPS[face]
    spread = _GLYPH_CORNERS @ looks[[top, 2 * (3 - face // 2 - top // 2)]] * min(size)
    points = pose[:3] + looks[face] * size[face // 2] / 2 + spread
    return hiding(arrangement, block, points, front_eye(arrangement.scene), robot)
