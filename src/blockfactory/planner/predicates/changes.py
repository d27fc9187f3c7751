"""Facts for instructions such as "a bit to the left", "swap them", "upside down" and "undo"."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from blockfactory.planner.arrangement import ANGLE_TOLERANCE, Arrangement
from blockfactory.planner.geometry import wrap
from blockfactory.planner.predicates.base import Goal, Predicate, Slot
from blockfactory.planner.predicates.places import AtPoint, OnTable
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.orientations import FACES, around, bearing, up_face

_SLANT = math.radians(30)


@dataclass(frozen=True)
class Shifted(AtPoint):
    """On the table, `dx` and `dy` metres from where it lay when the goal was set.

    If `roughly`, any clear move in about that direction will do.
    """

    dx: float
    dy: float
    roughly: bool = False

    @property
    def words(self) -> str:
        ways = ((self.dy, "left", "right"), (self.dx, "back", "front"))
        parts = (
            f"{100 * abs(length):.3g} cm " * (not self.roughly) + f"toward the {more if length > 0 else less}"
            for length, less, more in ways
            if length
        )
        return f"{' and '.join(parts)} from where it was".lstrip()

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        x, y = arrangement.scene.blocks[self.block].pose[:2]
        return x + self.dx, y + self.dy

    def holds(self, arrangement: Arrangement) -> bool:
        if not self.roughly:
            return super().holds(arrangement)
        start, now = arrangement.scene.blocks[self.block].pose, arrangement.poses[self.block]
        x, y = now[0] - start[0], now[1] - start[1]
        return (
            math.hypot(x, y) >= 1.5 * arrangement.scene.tolerance
            and abs(wrap(math.atan2(y, x) - math.atan2(self.dy, self.dx))) <= _SLANT
            and OnTable(self.block).holds(arrangement)
        )

    def aims(self, scene: Scene) -> Goal:
        return (replace(self, roughly=False),)


@dataclass(frozen=True)
class InPlaceOf(AtPoint):
    """On the table, where the other lay when the goal was set."""

    other: Slot

    @property
    def words(self) -> str:
        return f"where {{{self.other}}} was"

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        x, y = arrangement.scene.blocks[self.other].pose[:2]
        return x, y


@dataclass(frozen=True)
class Inverted(Predicate):
    """The face that was underneath when the goal was set is on top."""

    @property
    def words(self) -> str:
        return "upside down"

    def holds(self, arrangement: Arrangement) -> bool:
        return up_face(arrangement.poses[self.block]) in self.ups(arrangement)

    def ups(self, arrangement: Arrangement) -> Collection[int]:
        return (up_face(arrangement.scene.blocks[self.block].pose) ^ 1,)


@dataclass(frozen=True)
class Oriented(Predicate):
    """The face `up` is on top, and the first of the faces `around` it looks along the yaw `angle`."""

    up: int
    angle: float

    def __post_init__(self) -> None:
        if self.up not in FACES:
            raise ValueError("`up` must be the number of a face, from 0 to 5")

    @property
    def words(self) -> str:
        return "facing the stated way"

    def holds(self, arrangement: Arrangement) -> bool:
        is_up = up_face(arrangement.poses[self.block]) == self.up
        return is_up and abs(self.turns(arrangement)[0]) <= ANGLE_TOLERANCE

    def ups(self, arrangement: Arrangement) -> Collection[int]:
        return (self.up,)

    def turns(self, arrangement: Arrangement) -> Sequence[float]:
        return [wrap(self.angle - bearing(arrangement.poses[self.block], around(self.up)[0]))]
