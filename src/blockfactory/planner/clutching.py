"""What a hand that a policy has closed is squeezing, and how to put it down if the hold is no good."""

import math

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import flat_distance, rotation
from blockfactory.planner.ik import solve, tilt_at
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.robots.description import BELOW_GRIP
from blockfactory.planner.spots import free_spots
from blockfactory.planner.timing import Motion, arch
from blockfactory.planner.world import World

_ASKEW = math.radians(10)  # beyond the hand's own tilt; a box that leans more cannot be set down flat
_DROP, _NO_DROP = 0.003, 0.008  # metres that it falls when put down; and that are not worth lowering it for
_OVER = 0.03  # metres by which it passes over the others


def clutched(world: World) -> int:
    """The object whose surface is nearest the grip."""
    arrangement, grip = world.arrangement, np.array(world.grip[:3])

    def distance(block: int) -> float:
        pose, form = arrangement.poses[block], arrangement.form(block)
        if form.shape.is_box:
            outside = np.abs((grip - pose[:3]) @ rotation(pose)) - np.array(form.size) / 2
            return float(np.linalg.norm(outside.clip(min=0)))
        return float(np.linalg.norm(form.points(pose) - grip, axis=1).min())

    return min(arrangement.blocks, key=distance)


def is_good_hold(world: World) -> bool:
    """Whether the planner can carry on with what is in the hand."""
    if world.held is None or world.arrangement.form(world.held).is_hollow:
        return False
    return world.arrangement.tilt(world.held) <= _ASKEW + tilt_at(world.robot, world.grip)


def setting_down(world: World, block: int) -> Motion | None:
    """Takes a clutched object to just above a free place; None if it can be let go where it is."""
    arrangement, start, scene = world.arrangement, world.grip, world.arrangement.scene
    pose = arrangement.poses[block]
    lowest = arrangement.form(block).lowest(pose)
    if height_to_fall(arrangement, block) <= _NO_DROP:
        return None
    hanging = max(start.z - lowest, BELOW_GRIP)
    tallest = max([scene.table_height, *(arrangement.top(b) for b in arrangement.blocks if b != block)])
    for x, y, _ in free_spots(arrangement, block, pose, scene.workspace_boxes):
        z = scene.table_height + hanging + _DROP
        end = Grip(start.x + x - pose[0], start.y + y - pose[1], z, start.yaw)
        is_below = flat_distance(start, end) < scene.tolerance
        level = start.z if is_below else max(start.z, tallest + hanging + _DROP)
        motion = arch(start, end, level, level + _OVER * scene.scale * (not is_below), level)
        if solve(world.robot, motion.sample(20)) is not None:
            return motion.slowed(1.5 / world.robot.pace / min(scene.style.speed, 1))
    return None


def height_to_fall(arrangement: Arrangement, block: int) -> float:
    """Metres from its lowest point down to the top of what it would land on."""
    pose = arrangement.poses[block]
    under = (
        other
        for other in arrangement.blocks
        if other != block and arrangement.poses[other][2] < pose[2] and arrangement.overlap(block, other)
    )
    level = max([arrangement.scene.table_height, *map(arrangement.top, under)])
    return arrangement.form(block).lowest(pose) - level
