"""Carries the held object into a container, and lets go as low as the open hand has room."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from blockfactory.planner.arm import Arm
from blockfactory.planner.collision import CollisionChecker
from blockfactory.planner.geometry import Array, moved
from blockfactory.planner.ik import solve
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction, plan_motion
from blockfactory.planner.primitive import Choice, Plan, Step
from blockfactory.planner.subgoals import Subgoal
from blockfactory.planner.world import SIDE_GAP, World, beside, sidestep
from blockfactory.skills.language.subtasks import angle_words, is_turn
from blockfactory.skills.primitives.place import PlacePrimitive, grip_for

_DROPS = np.arange(0.002, 0.12, 0.006).tolist()  # metres above its place
_TARGETS = 15
_GENTLE = 0.012  # a drop that is not worth turning the wrist or choosing another place to avoid


class PutInPrimitive(PlacePrimitive):
    """A place whose object may fall the last bit, and lie as it lands."""

    def sample(self, world: World, subgoal: Subgoal, run: Plan) -> Iterator[Choice]:
        if world.held != subgoal.block or not subgoal.is_loose:
            return
        higher, checker = [], CollisionChecker(world)
        for rank, (position, turn) in enumerate(islice(subgoal.targets(world.arrangement), _TARGETS)):
            lying, grip = (
                moved(world.arrangement.poses[subgoal.block], position, turn),
                grip_for(world, position, turn),
            )
            if (drop := _least_drop(checker, grip)) is None:
                continue
            choice = Choice(grip._replace(z=grip.z + drop), pose=lying)
            if drop <= _GENTLE:
                yield choice
            else:
                higher.append((choice.grip.z + rank * _GENTLE / 5, choice))
        yield from (choice for _, choice in sorted(higher))

    def again(self, step: Step, world: World) -> Choice | None:
        """What is in the container has shifted, so any place in it will do."""
        return self.first_possible(world, step.subgoal)

    def attempt(self, world: World, subgoal: Subgoal, choice: Choice) -> Step | Obstruction:
        if isinstance(motion := plan_motion(world, choice.grip), Obstruction):
            return motion
        arrangement = world.arrangement.with_pose(subgoal.block, choice.pose)
        grip = beside(choice.grip, -sidestep(world.robot, world.opening))
        return Step(
            self,
            subgoal,
            choice,
            motion,
            world,
            replace(world, arrangement=arrangement, grip=grip, held=None, pinch=None),
        )

    def control(self, step: Step, arm: Arm) -> Iterator[Array]:
        yield from super().control(step, arm)
        drop = max(
            step.grip.z
            - step.before.grip.z
            + step.before.arrangement.poses[step.subgoal.block][2]
            - step.choice.pose[2],
            0,
        )
        yield from [arm.command] * math.ceil(math.sqrt(2 * drop / 9.81) * arm.fps)

    def check(self, step: Step, world: World) -> bool:
        return world.held is None and step.subgoal.holds(world.arrangement)

    def describe(self, step: Step) -> str:
        scene, turn = step.before.arrangement.scene, step.grip.yaw - step.before.grip.yaw
        where = next(each.words_in(scene) for each in step.subgoal.predicates if each.is_loose)
        return f"Put {{{step.subgoal.block}}} {where}{f', turned {angle_words(turn)}' * is_turn(turn)}."


def _least_drop(checker: CollisionChecker, grip: Grip) -> float | None:
    """How far above a grip the hand can open with room to spare, which a fixed jaw needs to step aside."""
    world = checker.world
    openings = np.linspace(world.opening, world.robot.jaws.travel, 3)
    for drop in _DROPS:
        if (angles := solve(world.robot, np.array([grip._replace(z=grip.z + drop)]))) is None:
            return None
        if checker.is_free(angles.repeat(3, axis=0), openings, SIDE_GAP):
            return drop
    return None
