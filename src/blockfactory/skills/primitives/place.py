"""Carries the held block somewhere else, sets it down and lets go."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from blockfactory.planner.arm import Arm
from blockfactory.planner.arrangement import Arrangement, same_pose
from blockfactory.planner.clutching import height_to_fall
from blockfactory.planner.collision import MIN_MARGIN
from blockfactory.planner.geometry import Array, Vector, moved, rotated, rotation
from blockfactory.planner.ik import leans
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction, plan_motion
from blockfactory.planner.primitive import Choice, Plan, Primitive, Step
from blockfactory.planner.robots.description import BELOW_GRIP
from blockfactory.planner.shapes.orientations import normals, up_face
from blockfactory.planner.subgoals import Subgoal
from blockfactory.planner.world import World, beside, sidestep
from blockfactory.skills.language.subtasks import destination_words
from blockfactory.skills.primitives.pick import MOST_TILT

# Metres that a fragile object falls, so that the hand never presses it on the table: lying, and standing.
_SOFTLY = 0.004, 0.0015
_PLAY = math.radians(4)  # a block tilts this much between the fingers of an upright hand


class PlacePrimitive(Primitive):
    """Puts the held block at one of the subgoal's targets, on the table or on other blocks."""

    name = "place"
    in_place = False  # whether it takes the targets where the block already is, or all the others

    def sample(self, world: World, subgoal: Subgoal, run: Plan) -> Iterator[Choice]:
        """The grips that bring the block, as it sits in the hand, to each of the subgoal's targets."""
        if world.held != subgoal.block or subgoal.is_loose or subgoal.in_hand or subgoal.is_fitted:
            return
        world, _ = _levelled(world)
        pose = world.arrangement.poses[subgoal.block]
        lowest = world.arrangement.scene.table_height + BELOW_GRIP + 2 * MIN_MARGIN
        drop = _drop(world.arrangement, subgoal.block)
        for position, turn in subgoal.targets(world.arrangement):
            if (math.dist(position, pose[:3]) <= world.arrangement.scene.tolerance) == self.in_place:
                grip = grip_for(world, position, turn)
                grip = grip._replace(z=grip.z + drop)
                # What was taken with the tips near its underside drops the last millimetre.
                yield Choice(grip._replace(z=max(grip.z, lowest)) if world.pinch else grip)

    def attempt(self, world: World, subgoal: Subgoal, choice: Choice) -> Step | Obstruction:
        grip, (level, lean) = choice.grip, _levelled(world)
        block, turn = subgoal.block, grip.yaw - world.grip.yaw
        if abs(_lean_at(world, grip) - lean * cmath.exp(1j * turn)) > MOST_TILT:
            # It would land on an edge. Its supports could be moved to where the hand is upright.
            return Obstruction(tuple(block for each in subgoal.predicates for block in each.references))
        motion = plan_motion(world, grip)
        if isinstance(motion, Obstruction):
            return motion
        dx, dy, dz = _block_offset(level, block, turn)
        dz -= _drop(world.arrangement, block)
        pose = moved(level.arrangement.poses[block], (grip.x + dx, grip.y + dy, grip.z + dz), turn)
        grip = beside(grip, -sidestep(world.robot, world.opening))
        after = replace(
            world, arrangement=world.arrangement.with_pose(block, pose), grip=grip, held=None, pinch=None
        )
        return Step(self, subgoal, choice, motion, world, after)

    def control(self, step: Step, arm: Arm) -> Iterator[Array]:
        yield from arm.follow(step.motion)
        yield from arm.release()

    def check(self, step: Step, world: World) -> bool:
        block = step.subgoal.block
        now, planned = world.arrangement, step.after.arrangement
        landed = same_pose(now.poses[block], planned.poses[block], now.scene.tolerance)
        # A box that was tilted in the hand settles flat, and other shapes may roll a little.
        is_near = math.dist(now.poses[block][:3], planned.poses[block][:3]) <= now.scene.tolerance
        landed |= (is_near or not now.form(block).shape.is_box) and step.subgoal.holds(now)
        return world.held is None and landed

    def describe(self, step: Step) -> str:
        turn = step.grip.yaw - step.before.grip.yaw
        return f"Put {{{step.subgoal.block}}} {destination_words(step, 'at', turn)}."


def grip_for(world: World, position: Vector, turn: float) -> Grip:
    """The grip that brings the held block's centre to a position, turned by `turn` radians."""
    assert world.held is not None
    dx, dy, dz = _block_offset(world, world.held, turn)
    return Grip(position[0] - dx, position[1] - dy, position[2] - dz, world.grip.yaw + turn)


def _drop(arrangement: Arrangement, block: int) -> float:
    if not arrangement.form(block).shape.max_force:
        return 0.0
    return _SOFTLY[arrangement.height(block) > 2 * arrangement.radius(block)]


def _block_offset(world: World, block: int, turn: float) -> tuple[float, float, float]:
    """From the grip to the held block's centre, once the hand has turned."""
    x, y, z = world.arrangement.poses[block][:3]
    dx, dy = x - world.grip.x, y - world.grip.y
    sine, cosine = math.sin(turn), math.cos(turn)
    return cosine * dx - sine * dy, sine * dx + cosine * dy, z - world.grip.z


def _levelled(world: World) -> tuple[World, complex]:
    """The world with the held object as level as it was taken, and the hand's lean at which it is.

    A small arm leans as it lifts at the edge of its reach, and so tilts what it holds.
    """
    assert world.held is not None
    lean, pose = _lean_at(world, world.grip), world.arrangement.poses[world.held]
    if not lean or abs(tilt := _tilt(world, world.held)) <= _PLAY:
        return world, lean
    level = rotated(pose, (tilt.real / abs(tilt), tilt.imag / abs(tilt), 0.0), -abs(tilt))
    centre = world.grip[:3] + rotation(level) @ rotation(pose).T @ np.subtract(pose[:3], world.grip[:3])
    arrangement = world.arrangement.with_pose(world.held, (*centre.tolist(), *level[3:]))
    return replace(world, arrangement=arrangement), lean - tilt


def _tilt(world: World, block: int) -> complex:
    """The x and y of the rotation vector by which the held object has tilted."""
    arrangement, grip = world.arrangement, world.grip
    if arrangement.form(block).shape.is_box:
        x, y, z = normals(arrangement.poses[block])[up_face(arrangement.poses[block])].tolist()
        return cmath.rect(math.atan2(math.hypot(x, y), z), math.atan2(x, -y))
    # Other shapes need not show it, so they count as lifted straight up.
    below = grip._replace(z=grip.z - max(0.0, height_to_fall(arrangement, block)))
    return _lean_at(world, grip) - _lean_at(world, below)


def _lean_at(world: World, grip: Grip) -> complex:
    """The x and y of the rotation vector that tilts the hand from straight down."""
    return complex(*leans(world.robot, np.array([grip]))[0].tolist())
