"""Goes to a block and closes the fingers on two of its sides."""

from collections.abc import Iterator
from dataclasses import replace

from blockfactory.planner.arm import Arm
from blockfactory.planner.geometry import QUARTER_TURN, Array, heading, wrap
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction, plan_motion
from blockfactory.planner.primitive import Step
from blockfactory.planner.subgoals import Subgoal
from blockfactory.planner.world import PINCH_GAP, World, half_width

_DEEPEST = 0.02  # below the block's top; no deeper, so that the hand stays above its neighbours
_LOWEST = 0.012  # above the block's underside; no lower, so that the fingertips clear the table
_SIDE_GAP = 0.004  # the least room between an open finger and the block


class Pick:
    name = "pick"

    def sample(self, world: World, subgoal: Subgoal) -> Iterator[Grip]:
        """Across each pair of faces, the least turn of the wrist first."""
        arrangement, block = world.arrangement, subgoal.block
        if world.held is not None or next(subgoal.targets(arrangement), None) is None:
            return
        x, y, centre = arrangement.poses[block][:3]
        z = max(centre, arrangement.top(block) - _DEEPEST, arrangement.bottom(block) + _LOWEST)
        least = wrap(heading(arrangement.poses[block]) - world.grip.yaw, QUARTER_TURN)
        for turn in sorted((least + quarters * QUARTER_TURN for quarters in range(-3, 4)), key=abs):
            yaw = world.grip.yaw + turn
            if half_width(arrangement, block, yaw) + _SIDE_GAP <= world.robot.finger_travel:
                yield Grip(x, y, z, yaw)

    def attempt(self, world: World, subgoal: Subgoal, grip: Grip) -> Step | Obstruction:
        if covering := world.arrangement.covering(subgoal.block):
            return Obstruction(tuple(covering))
        motion = plan_motion(world, grip)
        if isinstance(motion, Obstruction):
            return motion
        return Step(self, subgoal, grip, motion, replace(world, grip=grip, held=subgoal.block))

    def control(self, step: Step, arm: Arm) -> Iterator[Array]:
        touching = half_width(step.after.arrangement, step.subgoal.block, step.grip.yaw) + PINCH_GAP / 4
        # The fingers take long enough to reach the block for the hand to arrive first.
        yield from arm.follow(step.motion, close_within=(arm.robot.finger_travel - touching) / 5)
        yield from arm.close_to(touching)

    def check(self, step: Step, world: World) -> bool:
        return world.held == step.subgoal.block
