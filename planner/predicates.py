"""The facts that goals are made of. Each can be tested, and can suggest how to make itself true."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

from blockfactory.planner.arrangement import ANGLE_TOLERANCE, FINGER_ROOM, POSITION_TOLERANCE, Arrangement
from blockfactory.planner.geometry import (
    QUARTER_TURN,
    Pose,
    Vector,
    angle_between,
    flat_distance,
    heading,
    moved,
    wrap,
)
from blockfactory.planner.scene import TABLE, Rectangle
from blockfactory.planner.spots import free_spots

type Goal = tuple["Predicate", ...]
type Side = Literal["left", "right", "front", "behind"]

# As the front camera sees them: it faces the robot, so front is away from the robot.
SIDES: dict[str, tuple[int, int]] = {"left": (0, -1), "right": (0, 1), "front": (1, 0), "behind": (-1, 0)}


@dataclass(frozen=True)
class Predicate(ABC):
    """A fact about `block`. Fields hold numbers, text and tuples of them, so that goals can be stored."""

    kinds: ClassVar[dict[str, type["Predicate"]]] = {}

    block: int

    def __init_subclass__(cls) -> None:
        Predicate.kinds[cls.__name__] = cls

    @property
    def references(self) -> tuple[int, ...]:
        """The blocks that must be in place first."""
        return ()

    @abstractmethod
    def holds(self, arrangement: Arrangement) -> bool: ...

    def positions(self, arrangement: Arrangement) -> Iterable[Vector] | None:
        """Where the block's centre could go, best first; None if this fact does not say."""
        return None

    def turns(self, arrangement: Arrangement) -> Sequence[float] | None:
        """How the block could be turned about the vertical, best first; None if this fact does not say."""
        return None


@dataclass(frozen=True)
class OnTable(Predicate):
    def holds(self, arrangement: Arrangement) -> bool:
        over_table = TABLE.distance(*arrangement.poses[self.block][:2]) == 0
        return over_table and arrangement.lies_at(self.block, arrangement.scene.table_height)


@dataclass(frozen=True)
class On(Predicate):
    """Centred on the support, with their edges parallel."""

    support: int

    @property
    def references(self) -> tuple[int, ...]:
        return (self.support,)

    def holds(self, arrangement: Arrangement) -> bool:
        return (
            flat_distance(arrangement.poses[self.block], arrangement.poses[self.support])
            <= POSITION_TOLERANCE
            and arrangement.lies_at(self.block, arrangement.top(self.support))
            and abs(self.turns(arrangement)[0]) <= ANGLE_TOLERANCE
        )

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        x, y = arrangement.poses[self.support][:2]
        return [(x, y, arrangement.top(self.support) + arrangement.height(self.block) / 2)]

    def turns(self, arrangement: Arrangement) -> Sequence[float]:
        poses = arrangement.poses
        least = wrap(heading(poses[self.support]) - heading(poses[self.block]), QUARTER_TURN)
        return sorted((least + quarters * QUARTER_TURN for quarters in (0, 1, -1)), key=abs)


@dataclass(frozen=True)
class _AtPoint(OnTable):
    @abstractmethod
    def point(self, arrangement: Arrangement) -> tuple[float, float]: ...

    def holds(self, arrangement: Arrangement) -> bool:
        error = flat_distance(arrangement.poses[self.block], self.point(arrangement))
        return error <= POSITION_TOLERANCE and super().holds(arrangement)

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        return [arrangement.on_table_at(self.block, *self.point(arrangement))]


@dataclass(frozen=True)
class At(_AtPoint):
    x: float
    y: float

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        return self.x, self.y


@dataclass(frozen=True)
class Beside(_AtPoint):
    """Straight to one side of the reference, as near as leaves room for an open finger."""

    reference: int
    side: Side

    @property
    def references(self) -> tuple[int, ...]:
        return (self.reference,)

    def point(self, arrangement: Arrangement) -> tuple[float, float]:
        distance = arrangement.radius(self.reference) + FINGER_ROOM
        (x, y), (dx, dy) = arrangement.poses[self.reference][:2], SIDES[self.side]
        return x + dx * distance, y + dy * distance


@dataclass(frozen=True)
class InArea(OnTable):
    """The block's centre is within the ranges. `aim` is where it is put, if that is free."""

    x: tuple[float, float]
    y: tuple[float, float]
    aim: tuple[float, float]

    def holds(self, arrangement: Arrangement) -> bool:
        inside = Rectangle(self.x, self.y).distance(*arrangement.poses[self.block][:2]) == 0
        return inside and super().holds(arrangement)

    def positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        inner = Rectangle(self.x, self.y).shrunk(POSITION_TOLERANCE)
        yield from free_spots(
            arrangement, self.block, self.aim, inner.nearest_part(arrangement.scene.workspace)
        )
        # With the area full, failing here names the block to clear.
        yield arrangement.on_table_at(self.block, *self.aim)


@dataclass(frozen=True)
class Turned(Predicate):
    """Turned about the vertical from its pose at the start: counter-clockwise, by at most half a turn."""

    angle: float

    def holds(self, arrangement: Arrangement) -> bool:
        start = self._start(arrangement)
        wanted = moved(start, start[:3], self.angle)
        return angle_between(arrangement.poses[self.block], wanted) <= ANGLE_TOLERANCE

    def turns(self, arrangement: Arrangement) -> Sequence[float]:
        so_far = heading(arrangement.poses[self.block]) - heading(self._start(arrangement))
        # Wrapping about the half-way point keeps the direction of a half turn.
        return [self.angle / 2 - math.remainder(so_far - self.angle / 2, math.tau)]

    def _start(self, arrangement: Arrangement) -> Pose:
        return arrangement.scene.blocks[self.block].pose


def goal_to_json(goal: Goal) -> list[dict[str, Any]]:
    return [{"predicate": type(predicate).__name__, **asdict(predicate)} for predicate in goal]


def goal_from_json(data: list[dict[str, Any]]) -> Goal:
    def read(predicate: str, **fields: Any) -> Predicate:
        if predicate not in Predicate.kinds:
            raise ValueError(f"unknown predicate {predicate!r}")
        values: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
        return Predicate.kinds[predicate](**values)

    return tuple(read(**item) for item in data)
