"""Facts about vials: which slot of a rack they stand in, and how they lie before that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from blockfactory.planner.arrangement import ANGLE_TOLERANCE, CONTACT_TOLERANCE, Arrangement
from blockfactory.planner.geometry import (
    ORIGIN,
    QUARTER_TURN,
    Array,
    Pose,
    Vector,
    rotation,
    rotation_rows,
    wrap,
)
from blockfactory.planner.predicates.base import Goal, Predicate, Slot
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.shapes.slots import Slots
from blockfactory.planner.spots import free_spots

_LEANING = math.radians(25)  # more than the widest slot lets a vial lean
_ASKEW = math.radians(6)
_RING = 1.08, 1.25  # times the workspace's distance from the base: where five joints can lean the hand


def is_upright(pose: Pose) -> bool:
    """Whether its z axis points up, as that of a vial which stands or leans in a slot."""
    return rotation_rows(pose)[2][2] >= math.cos(_LEANING)


def foot_of(arrangement: Arrangement, block: int) -> Array:
    """The middle of a vial's underside."""
    pose = arrangement.poses[block]
    return np.asarray(pose[:3] - rotation(pose)[:, 2] * arrangement.size(block)[2] / 2)


def foot_bearing(pose: Pose) -> float:
    """The yaw of the way from a lying vial's cap to its foot."""
    (*_, x), (*_, y), _ = rotation_rows(pose)
    return math.atan2(-y, -x)


def slots_of(arrangement: Arrangement, rack: int) -> Slots:
    """Raises `ValueError` for an object that has none."""
    if (slots := arrangement.form(rack).shape.slots) is None:
        raise ValueError(f"block {rack} is no rack")
    return slots


def slot_point(arrangement: Arrangement, rack: int, name: str, height: float = 0.0) -> Array:
    """The point on a slot's axis that is so many metres above its floor."""
    slots, pose = slots_of(arrangement, rack), arrangement.poses[rack]
    return np.asarray(rotation(pose) @ (*slots.centres[name], slots.floor + height) + pose[:3])


def slot_under(arrangement: Arrangement, block: int, rack: int) -> tuple[str | None, float]:
    """The slot that its foot is in or over, and how many metres above that slot's floor."""
    slots, pose = slots_of(arrangement, rack), arrangement.poses[rack]
    x, y, z = ((foot_of(arrangement, block) - pose[:3]) @ rotation(pose)).tolist()
    return slots.at(x, y), z - slots.floor


def occupants(arrangement: Arrangement, rack: int, besides: int) -> dict[str, int]:
    """By slot, the other objects that reach down into one."""
    slots = slots_of(arrangement, rack)
    under = {b: slot_under(arrangement, b, rack) for b in arrangement.blocks if b not in (rack, besides)}
    return {name: b for b, (name, height) in under.items() if name and height < slots.rim - slots.floor}


@dataclass(frozen=True)
class InSlot(Predicate):
    """It stands upright on the floor of one of the rack's `slots`.

    With `first_free`, only the first of them counts that was free when the goal was set.
    """

    handles = "graspable"
    needs_equipment = is_fitted = True

    rack: Slot
    slots: tuple[str, ...]
    first_free: bool = False

    @property
    def references(self) -> tuple[int, ...]:
        return (self.rack,)

    def allowed(self, arrangement: Arrangement) -> tuple[str, ...]:
        """The names of the slots that count."""
        if not self.first_free:
            return self.slots
        taken = occupants(Arrangement.at_start(arrangement.scene), self.rack, self.block)
        return tuple(name for name in self.slots if name not in taken)[:1]

    def holds(self, arrangement: Arrangement) -> bool:
        name = self._seat(arrangement)
        return name is not None and name not in occupants(arrangement, self.rack, self.block)

    def hindrances(self, arrangement: Arrangement) -> Sequence[int]:
        taken = occupants(arrangement, self.rack, self.block)
        return [taken[name]] if (name := self._seat(arrangement)) in taken and name else []

    def positions(self, arrangement: Arrangement) -> Iterator[Vector]:
        """Free slots first, and of those the ones with few neighbours, which leave the fingers room."""
        taken, slots = occupants(arrangement, self.rack, self.block), slots_of(arrangement, self.rack)

        def crowding(name: str) -> tuple[bool, int]:
            apart = (
                abs(ord(name[0]) - ord(other[0])) + abs(int(name[1:]) - int(other[1:])) for other in taken
            )
            return name in taken, sum(steps == 1 for steps in apart)

        for name in sorted(
            (each for each in self.allowed(arrangement) if each in slots.centres), key=crowding
        ):
            x, y, z = slot_point(arrangement, self.rack, name, arrangement.size(self.block)[2] / 2).tolist()
            yield x, y, z

    def first(self, arrangement: Arrangement) -> Sequence[Goal]:
        return Standing(self.block).first(arrangement)

    def end_pose(self, arrangement: Arrangement) -> Pose | None:
        if is_upright(arrangement.poses[self.block]):
            return None
        return next(((*position, *ORIGIN[3:]) for position in self.positions(arrangement)), None)

    def _seat(self, arrangement: Arrangement) -> str | None:
        if not is_upright(arrangement.poses[self.block]) or arrangement.tilt(self.rack) > ANGLE_TOLERANCE:
            return None
        name, height = slot_under(arrangement, self.block, self.rack)
        return name if abs(height) <= CONTACT_TOLERANCE and name in self.allowed(arrangement) else None


@dataclass(frozen=True)
class Standing(Predicate):
    """It stands on its foot on the table."""

    handles = "graspable"
    needs_equipment = True

    def holds(self, arrangement: Arrangement) -> bool:
        return is_upright(arrangement.poses[self.block]) and arrangement.lies_on_table(self.block)

    def positions(self, arrangement: Arrangement) -> Sequence[Vector]:
        """None, since no move of a downward hand brings it about."""
        return ()

    def first(self, arrangement: Arrangement) -> Sequence[Goal]:
        """One that lies is stood up. Where the hand cannot lean along it, it is turned before that."""
        if is_upright(arrangement.poses[self.block]):
            return ()
        turned = LiesReady(self.block)
        return [(self,), *[(turned,)] * (not turned.holds(arrangement))]


@dataclass(frozen=True)
class LiesReady(Predicate):
    """It lies on the table where the arm can lean its hand along it.

    That is sideways. Five joints lean the hand only away from the base, and only far enough out.
    """

    handles = "graspable"
    needs_equipment = True

    @property
    def words(self) -> str:
        return "where it can be stood up"

    def holds(self, arrangement: Arrangement) -> bool:
        pose, robot = arrangement.poses[self.block], arrangement.scene.robot
        is_along = abs(wrap(foot_bearing(pose) - _ready_bearing(robot, pose))) <= _ASKEW
        return is_along and _has_reach(robot, pose) and arrangement.lies_on_table(self.block)

    def turns(self, arrangement: Arrangement) -> Sequence[float]:
        """For each place, the turn that suits it, both ways round."""
        lying, robot = foot_bearing(arrangement.poses[self.block]), arrangement.scene.robot
        least = [wrap(_ready_bearing(robot, place) - lying) for place in self.positions(arrangement)]
        return [*least, *(each - math.copysign(math.tau, each) for each in least)]

    def positions(self, arrangement: Arrangement) -> Sequence[Vector]:
        scene, (x, y, *_) = arrangement.scene, arrangement.poses[self.block]
        stretch = 1.0 if _has_reach(scene.robot, (x, y)) else sum(_RING) / 2 / _distance(scene.robot, (x, y))
        spots = free_spots(arrangement, self.block, (x * stretch, y * stretch), scene.workspace_boxes)
        return [spot for spot in spots if _has_reach(scene.robot, spot)]


def _ready_bearing(robot: Robot, point: Sequence[float]) -> float:
    return math.atan2(point[1], point[0]) + QUARTER_TURN * (robot.arm_joints > 5)


def _has_reach(robot: Robot, point: Sequence[float]) -> bool:
    return robot.arm_joints > 5 or _RING[0] <= _distance(robot, point) <= _RING[1]


def _distance(robot: Robot, point: Sequence[float]) -> float:
    return math.hypot(*point[:2]) / math.hypot(*robot.station.workspace.centre)
