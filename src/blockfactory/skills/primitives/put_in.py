"""Carries the held object into a container, and lets go as low as the open hand has room."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from blockfactory.planner.arm import Arm
from blockfactory.planner.collision import CollisionChecker
from blockfactory.planner.geometry import Array, Pose, moved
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
        room, higher = _Room(world), []
        for rank, (position, turn) in enumerate(islice(subgoal.targets(world.arrangement), _TARGETS)):
            lying = moved(world.arrangement.poses[subgoal.block], position, turn)
            x, y, z, yaw = grip_for(world, position, turn)
            for drop in _DROPS:
                if drop <= _GENTLE:
                    yield from room.first_at(rank, Grip(x, y, z + drop, yaw), lying)
                else:
                    higher.append((z + drop + rank * _GENTLE / 5, (x, y, z + drop, yaw), rank, lying))
        # The lowest are tried first, so the search seldom needs to know how high the others would be.
        for _, grip, rank, lying in sorted(higher):
            yield from room.first_at(rank, Grip(*grip), lying)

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


class _Room:
    """Finds how low the hand can open at each target, with the room that a fixed jaw needs to step aside."""

    def __init__(self, world: World) -> None:
        self._robot, self._checker = world.robot, CollisionChecker(world)
        self._openings = np.linspace(world.opening, world.robot.jaws.travel, 3)
        self._decided: set[int] = set()

    def first_at(self, target: int, grip: Grip, lying: Pose) -> Iterator[Choice]:
        """The choice, if it is the target's first with room. Ask about each target from the bottom up."""
        if target in self._decided:
            return
        if (angles := solve(self._robot, np.array([grip]))) is None:
            self._decided.add(target)
        elif self._checker.is_free(angles.repeat(3, axis=0), self._openings, SIDE_GAP):
            self._decided.add(target)
            yield Choice(grip, pose=lying)
