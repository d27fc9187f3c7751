"""Facts about where a block lies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from blockfactory.planner.arrangement import ANGLE_TOLERANCE, Arrangement
from blockfactory.planner.geometry import QUARTER_TURN, Rectangle, Vector, flat_distance, heading, wrap
from blockfactory.planner.predicates.base import Point, Predicate, Slot
from blockfactory.planner.shapes.form import Handling
from blockfactory.planner.spots import free_spots

type Side = Literal["left", "right", "front", "behind"]

ROW_GAP = 0.012
_CLEAR_GAP = 0.035
# As the front camera sees them: it faces the robot, so front is away from the robot.
SIDES: dict[str, tuple[int, int]] = {"left": (0, -1), "right": (0, 1), "front": (1, 0), "behind": (-1, 0)}
_SIDE_WORDS = {
    "left": "to the left of",
    "right": "to the right of",
    "front": "in front of",
    "behind": "behind",
}


def side_yaw(side: Side) -> float:
    """The direction of a side as a yaw in the base frame, in radians: front is 0, and right is pi / 2."""
    return math.atan2(SIDES[side][1], SIDES[side][0])


def squaring_turns(arrangement: Arrangement, block: int, yaw: float) -> list[float]:
    """The turns after which the block's edges run along that yaw, the least first."""
    least = wrap(yaw - heading(arrangement.poses[block]), QUARTER_TURN)
    return sorted((least + quarters * QUARTER_TURN for quarters in (0, 1, -1)), key=abs)


@dataclass(frozen=True)
class OnTable(Predicate):
    """It lies flat on the table top, anywhere."""

    handles: ClassVar[Handling] = "anything"

    def holds(self, arrangement: Arrangement) -> bool:
        over_table = arrangement.scene.table.distance(*arrangement.poses[self.block][:2]) == 0
        return over_table and arrangement.lies_on_table(self.block)


@dataclass(frozen=True)
class Ungrasped(OnTable):
    """It lies on the table, and the fingers have not closed on it since the goal was set."""

    allows_grasp = False


@dataclass(frozen=True)
class On(Predicate):
    """Centred on the support, with their edges parallel if both are boxes."""

    handles: ClassVar[Handling] = "flat tops"

    support: Slot

    @property
    def references(self) -> tuple[int, ...]:
        return (self.support,)

    @property
    def words(self) -> str:
        return "on " + " and ".join(f"{{{support}}}" for support in self.references)

    def holds(self, arrangement: Arrangement) -> bool:
        return (
            flat_distance(arrangement.poses[self.block], self._point(arrangement))
            <= arrangement.scene.tolerance
            and all(arrangement.lies_at(self.block, arrangement.top(under)) for under in self.references)
            and abs((self.turns(arrangement) or [0.0])[0]) <= ANGLE_TOLERANCE
        )

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        level = max(map(arrangement.top, self.references))
        return [(*self._point(arrangement), level + arrangement.rise(self.block))]

    def turns(self, arrangement: Arrangement) -> Sequence[float] | None:
        if not all(arrangement.form(each).shape.is_box for each in (self.block, self.support)):
            return None
        return squaring_turns(arrangement, self.block, heading(arrangement.poses[self.support]))

    def _point(self, arrangement: Arrangement) -> tuple[float, float]:
        xs, ys = zip(*(arrangement.poses[support][:2] for support in self.references), strict=True)
        return sum(xs) / len(xs), sum(ys) / len(ys)


@dataclass(frozen=True)
class Across(On):
    """Like `On`, but midway on two supports of one height."""

    handles = "boxes"

    other: Slot

    @property
    def references(self) -> tuple[int, ...]:
        return self.support, self.other


@dataclass(frozen=True)
class AtPoint(OnTable, ABC):
    """The base of facts that put a block's centre at one point of the table."""

    @abstractmethod
    def point(self, arrangement: Arrangement) -> tuple[float, float]: ...

    def holds(self, arrangement: Arrangement) -> bool:
        error = flat_distance(arrangement.poses[self.block], self.point(arrangement))
        return error <= arrangement.scene.tolerance and super().holds(arrangement)

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        return [arrangement.on_table_at(self.block, *self.point(arrangement))]


@dataclass(frozen=True)
class At(AtPoint):
    """It lies on the table with its centre at x and y, in metres in the base frame."""

    x: float
    y: float

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        return self.x, self.y


@dataclass(frozen=True)
class Stays(AtPoint):
    """On the table, where it was when the goal was set."""

    @property
    def words(self) -> str:
        return "back in its place"

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        x, y = arrangement.scene.blocks[self.block].pose[:2]
        return x, y


@dataclass(frozen=True)
class _FromReference(AtPoint):
    reference: Slot

    @property
    def references(self) -> tuple[int, ...]:
        return (self.reference,)

    @abstractmethod
    def shift(self, arrangement: Arrangement) -> tuple[float, float]: ...

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        (x, y), (dx, dy) = arrangement.poses[self.reference][:2], self.shift(arrangement)
        return x + dx, y + dy


@dataclass(frozen=True)
class Offset(_FromReference):
    """Its centre is `dx` and `dy` metres from the reference's, in the base frame."""

    dx: float
    dy: float

    def shift(self, arrangement: Arrangement) -> tuple[float, float]:
        return self.dx, self.dy


@dataclass(frozen=True)
class Beside(_FromReference):
    """Straight to one side of the reference, as near as leaves room for an open finger."""

    side: Side

    @property
    def words(self) -> str:
        return f"{_SIDE_WORDS[self.side]} {{{self.reference}}}"

    def shift(self, arrangement: Arrangement) -> tuple[float, float]:
        distance, (dx, dy) = self._distance(arrangement), SIDES[self.side]
        return dx * distance, dy * distance

    def _distance(self, arrangement: Arrangement) -> float:
        return arrangement.radius(self.reference) + arrangement.room(self.block)


@dataclass(frozen=True)
class NextTo(Beside):
    """Like `Beside`, but with only `gap` metres between the two, as in a row."""

    handles = "boxes"

    gap: float = ROW_GAP

    def _distance(self, arrangement: Arrangement) -> float:
        yaw = side_yaw(self.side)
        return arrangement.reach(self.reference, yaw) + self.gap + arrangement.reach(self.block, yaw)


@dataclass(frozen=True)
class Clear(Predicate):
    """No block lies so near to that side of it as to seem part of its row."""

    side: Side

    def holds(self, arrangement: Arrangement) -> bool:
        return not self.hindrances(arrangement)

    def hindrances(self, arrangement: Arrangement) -> Sequence[int]:
        (dx, dy), yaw, here = SIDES[self.side], side_yaw(self.side), arrangement.poses[self.block]

        def is_near(other: int) -> bool:
            x, y = arrangement.poses[other][0] - here[0], arrangement.poses[other][1] - here[1]
            along, across = (
                sum(arrangement.reach(each, way) for each in (self.block, other))
                for way in (yaw, yaw + QUARTER_TURN)
            )
            return 0 < x * dx + y * dy < along + _CLEAR_GAP and abs(x * dy - y * dx) < across

        return [other for other in arrangement.blocks if other != self.block and is_near(other)]


@dataclass(frozen=True)
class InArea(OnTable):
    """The block's centre is within the ranges. It is put near `aim`, or else near where it lies."""

    x: tuple[float, float]
    y: tuple[float, float]
    aim: Point | None = None

    def holds(self, arrangement: Arrangement) -> bool:
        inside = Rectangle(self.x, self.y).distance(*arrangement.poses[self.block][:2]) == 0
        return inside and super().holds(arrangement)

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        inner = Rectangle(self.x, self.y).shrunk(arrangement.scene.tolerance)
        x, y = arrangement.poses[self.block][:2]
        if inner.distance(x, y) == 0:  # it may only need turning
            yield arrangement.on_table_at(self.block, x, y)
        aim = self.aim or inner.nearest(x, y)
        parts = [(inner.nearest_part(box), box) for box in arrangement.scene.workspace_boxes]
        within = [part for part, box in parts if box.distance(*part.centre) == 0] or [parts[0][0]]
        yield from free_spots(arrangement, self.block, aim, within)
        # If the area is full this place fails, which tells the search which block to clear.
        yield arrangement.on_table_at(self.block, *aim)
