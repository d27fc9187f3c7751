"""The closed fingers as a tool: a flat pad, which faces along the hand's x axis both ways."""

import math

from blockfactory.planner.geometry import wrap
from blockfactory.planner.world import World

BELOW_GRIP = 0.0095  # from the grip down to the tips
HALF_THICKNESS, HALF_WIDTH = 0.00875, 0.015
SLIM_LENGTH = 0.03  # above this the fingers thicken, and the hand begins


def pad_yaws(world: World, direction: float) -> tuple[float, float]:
    """The hand's yaws at which the pad faces that way, the least turn of the wrist first."""
    turn = wrap(direction - world.grip.yaw, math.pi)
    return world.grip.yaw + turn, world.grip.yaw + turn - math.copysign(math.pi, turn)
