"""Finds an arch between two grips that is in reach, free of collisions and within the limits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.collision import (
    MIN_MARGIN,
    THE_ROBOT,
    THE_TABLE,
    CollisionChecker,
    collisions,
    swept,
)
from blockfactory.planner.geometry import Array, Pose, flat_distance
from blockfactory.planner.ik import solve
from blockfactory.planner.kinematics import Grip, grip_of
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import FULL_SPEED
from blockfactory.planner.timing import Motion, MotionSegment, arch, risen, straight_up, stroke_time
from blockfactory.planner.world import World

_CHECK_RATE = 40  # samples a second: about a centimetre apart at full speed
_FLIGHT_MARGIN = 0.012  # covers the gaps between samples, and the servos cutting corners
_CONTACT_MARGIN, _SLIP_MARGIN = 0.003, 0.008  # in a push or a flip: around the hand, and the block
_LIMIT_SHARE = 0.9  # of the joints' speed and acceleration limits
_NEAR_LIMITS, _FINE_RATE, _FINE_SHARE = 0.85, 200, 0.96
# How far the hand moves straight up or down: empty, its fingers must clear the block between them.
_STRAIGHT_EMPTY, _STRAIGHT_HOLDING = 0.035, 0.015
# The arch above that grows with the distance, until it clears a lone block of the default size. One shape
# for most scenes is easier to learn than the lowest shape for each.
_ARCH_LOW, _ARCH_HIGH, _ARCH_SLOPE = 0.03, 0.06, 0.3
_LEVEL_STEP = 0.03
_NEARLY, _NEARLY_TURNED, _LEAST_SECONDS = 0.03, 0.4, 0.15  # metres to the side and radians, for a shortcut
_LAST_APPROACH = 0.025  # metres, for which a style may slow the hand
_BEFORE_END = 0.8  # the share of a motion, after the rise, in which the fingers may move


@dataclass(frozen=True)
class Obstruction:
    """Why a choice fails: these blocks are in the way. With none, it is out of reach."""

    blocks: tuple[int, ...] = ()


def plan_motion(
    world: World, end: Grip, closed: bool = False, spread: float | None = None
) -> Motion | Obstruction:
    """A motion to `end`, where there must be room to work the fingers, unless they arrive `closed`.

    With `spread`, they open only until each is that many metres from the middle.
    """
    robot, scene = world.robot, world.arrangement.scene
    widest = 0.0 if closed else spread or robot.jaws.travel
    last = world.opening if world.held is not None else widest
    there = solve(robot, np.array([end]))
    if there is None:
        return Obstruction()
    checker = CollisionChecker(world)
    if hits := checker.hits(there.repeat(3, axis=0), np.linspace(last, widest, 3), MIN_MARGIN):
        return _obstruction(hits)
    shortcut = _shortcut(world, end)
    for motion in chain(filter(None, [shortcut]), _arches(world, end)):
        grips = motion.sample(_CHECK_RATE)
        angles = solve(robot, grips)
        if angles is None:
            break
        # The fingers start once the hand has risen, and must be done before it comes down on its target.
        seconds = np.maximum(np.cumsum(risen(grips)) - 1, 0) / _CHECK_RATE
        travel = abs(last - world.opening)
        slowing = max(
            1 / robot.pace, bool(travel) * robot.jaws.seconds(travel) / (_BEFORE_END * seconds[-1] + 1e-3)
        )
        done = np.clip((seconds * slowing - robot.jaws.seconds(0)) * robot.jaws.speed, 0, travel)
        opening = world.opening + math.copysign(1, last - world.opening) * done
        margins = _margins(grips, scene.scale)
        if motion is shortcut:  # the policy may have left the hand touching
            margins = np.minimum(margins, np.linspace(-MIN_MARGIN, MIN_MARGIN, len(grips)))
        hits = checker.hits(angles, opening, margins)
        if hits and all(
            hit >= 0 and (scene.takeover or world.arrangement.form(hit).is_hollow) for hit in hits
        ):
            # A grasp may have slid the object against a wall, or a policy against another. It may rise.
            is_rising = np.logical_and.accumulate(np.abs(grips - grips[0])[:, [0, 1, 3]].max(axis=1) < 1e-4)
            hits = checker.hits(angles, opening, np.where(is_rising, -MIN_MARGIN, margins))
        if not hits:
            motion, most = _within_limits(world, motion, angles, slowing), scene.style.approach_speed
            if most < FULL_SPEED:
                return motion.ending_slowly(most * scene.scale, _LAST_APPROACH * scene.scale)
            return motion
    return _obstruction(hits)


def plan_over(world: World, end: Grip, level: float) -> Motion | Obstruction:
    """A motion to `end` that goes sideways only at the height `level` or above, as for what hangs down."""
    scene, start = world.arrangement.scene, world.grip
    leave, arrive = max(start.z, level), max(end.z, level)
    apex = max(leave, arrive) + scene.scale * _ARCH_LOW / 2
    for higher in dict.fromkeys((scene.scale * scene.style.carry_height, 0.0)):
        motion = arch(start, end, leave, apex + higher, arrive)
        if (angles := solve(world.robot, grips := motion.sample(_CHECK_RATE))) is not None:
            # The fingers may rise along what the object lay against.
            margins = np.where(np.logical_and.accumulate(grips[:, 2] < leave), -2 * MIN_MARGIN, MIN_MARGIN)
            if hits := collisions(world, angles, world.opening, margins):
                return _obstruction(hits)
            return _within_limits(world, motion, angles, 1 / world.robot.pace)
    return Obstruction()


def check_contact(world: World, block: int, grips: Array, poses: Sequence[Pose]) -> Obstruction | None:
    """What is in the way of closed fingers that take the block through those poses."""
    angles = solve(world.robot, grips)
    if angles is None:
        return Obstruction()
    hits = collisions(world, angles, 0.0, _CONTACT_MARGIN, ignored=block)
    hits += swept(world.arrangement, block, poses[1:], _SLIP_MARGIN * world.arrangement.scene.scale)
    return _obstruction(list(dict.fromkeys(hits))) if hits else None


def is_taken(arrangement: Arrangement, block: int, pose: Pose) -> bool:
    """Whether another block lies where `check_contact` needs room for this one."""
    return bool(swept(arrangement, block, [pose], _SLIP_MARGIN * arrangement.scene.scale))


def plan_rise(world: World, distance: float) -> Motion | None:
    """A motion that lifts the hand by `distance` metres, or a half or a quarter if that is out of reach."""
    for share in (1, 0.5, 0.25):
        motion = straight_up(world.grip, distance * share)
        angles = solve(world.robot, motion.sample(_CHECK_RATE))
        if angles is not None:
            return _within_limits(world, motion.slowed(share**-0.5), angles, 1 / world.robot.pace)
    return None


def plan_lift(world: World, distance: float) -> Motion | Obstruction:
    """A motion that takes the hand, and what it holds, straight up by `distance` metres."""
    motion = straight_up(world.grip, distance)
    if (angles := solve(world.robot, motion.sample(_CHECK_RATE))) is None:
        return Obstruction()
    if hits := collisions(world, angles, world.opening, 0.0):
        return _obstruction(hits)
    return _within_limits(world, motion, angles, 1 / world.robot.pace)


def _shortcut(world: World, end: Grip) -> Motion | None:
    """From where a policy has stopped just short of `end`, the rest of the way.

    An arch from there would teach it to back away from where it should have gone on.
    """
    scene, start = world.arrangement.scene, world.grip
    if not scene.takeover or math.dist(start[:3], grip_of(world.robot, scene.start)[:3]) > scene.tolerance:
        return None
    height, turn = start.z - end.z, abs(end.yaw - start.yaw)
    is_dragging = world.held is not None and height < MIN_MARGIN
    if is_dragging or flat_distance(start, end) > _NEARLY * scene.scale or turn > _NEARLY_TURNED:
        return None
    straight = scene.scale * (_STRAIGHT_EMPTY if world.held is None else _STRAIGHT_HOLDING)
    if height > straight + scene.tolerance:
        return arch(start, end, start.z, start.z, end.z + straight)
    seconds = max(stroke_time(math.dist(start[:3], end[:3])), _LEAST_SECONDS, turn)
    x, y, z, yaw = np.subtract(end, start).tolist()
    return Motion(start, (MotionSegment((x, y, z, yaw), 0.0, seconds),))


def _arches(world: World, end: Grip) -> Iterator[Motion]:
    """Candidate motions, from the most direct to one that crosses above everything."""
    arrangement, start, scale = world.arrangement, world.grip, world.arrangement.scene.scale
    straight, low = scale * (_STRAIGHT_EMPTY if world.held is None else _STRAIGHT_HOLDING), scale * _ARCH_LOW
    below_grip = 0.01 if world.held is None else start.z - arrangement.bottom(world.held)
    ceiling = max(map(arrangement.top, arrangement.blocks)) + below_grip + scale * _FLIGHT_MARGIN
    above = min(low + _ARCH_SLOPE * flat_distance(start, end), scale * _ARCH_HIGH)
    arrive = end.z + straight
    # A hand that is above everything already has nothing to rise from.
    leave = start.z + straight if start.z < ceiling else start.z
    level, higher = (
        min(leave, arrive),
        scale * arrangement.scene.style.carry_height * (world.held is not None),
    )
    while True:
        leave, arrive = max(leave, level), max(arrive, level)
        # From or to a tower, the lower end's rise or descent is the arch.
        apex = max(min(leave, arrive) + above, arrive + low, leave + low * (leave > start.z))
        motion = arch(start, end, leave, apex + higher, arrive)
        if higher and solve(world.robot, motion.sample(_CHECK_RATE)) is None:
            motion = arch(start, end, leave, apex, arrive)
        yield motion
        if level >= ceiling:
            return
        level += scale * _LEVEL_STEP


def _margins(grips: Array, scale: float) -> Array:
    """Each grip's collision margin in metres: tight on the slow verticals at both ends, wide in between."""
    weights = np.array([1.0, 1.0, 0.0, 0.05])
    from_ends = np.minimum(*(np.linalg.norm((grips - grips[i]) * weights, axis=1) for i in (0, -1)))
    return np.minimum(MIN_MARGIN + from_ends / 2, scale * _FLIGHT_MARGIN)


def _within_limits(world: World, motion: Motion, angles: Array, least: float) -> Motion:
    """Slowed by the factor `least`, or by more if the joints need it, and then to the scene's style."""
    robot = world.robot
    slowing = slowing_for(robot, motion, angles)
    # The peak of a short stroke can fall between two samples, so a motion near the limits is sampled finely.
    if (
        slowing > _NEAR_LIMITS * least
        and robot.cruise == math.inf
        and not world.is_draft
        and (finer := solve(robot, motion.sample(_FINE_RATE))) is not None
    ):
        slowing = max(slowing, slowing_for(robot, motion, finer, _FINE_SHARE))
    return motion.slowed(max(least, slowing) / world.arrangement.scene.style.speed)


def slowing_for(robot: Robot, motion: Motion, angles: Array, share: float = _LIMIT_SHARE) -> float:
    """By what factor the motion's time must stretch to use this share of the joints' limits."""
    step = motion.duration / (len(angles) - 1)
    strides = np.diff(angles.T.copy())  # a row for each joint is several times as quick to search
    speed = np.abs(strides).max(axis=1) / step / np.minimum(robot.max_velocity, robot.cruise / share)
    acceleration = np.abs(np.diff(strides)).max(axis=1) / step**2 / robot.max_acceleration
    return max(speed.max() / share, math.sqrt(acceleration.max() / share))


def _obstruction(hits: list[int]) -> Obstruction:
    # Moving blocks cannot help when the table or the robot itself is in the way.
    return Obstruction(() if THE_TABLE in hits or THE_ROBOT in hits else tuple(hits))
