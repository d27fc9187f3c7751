"""Splits a goal into what is wanted of one block at a time, and samples poses that would do."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Vector, moved
from blockfactory.planner.predicates import Goal, OnTable
from blockfactory.planner.spots import free_spots

# When a goal leaves the yaw free: keep it, unless the fingers need room.
_FREE_TURNS = tuple(map(math.radians, (0, 45, -45, 90, -90)))


class Target(NamedTuple):
    position: Vector
    turn: float  # counter-clockwise about the vertical, from the block's present orientation


@dataclass(frozen=True)
class Subgoal:
    block: int
    predicates: Goal
    keep_free: tuple[Vector, ...] = ()  # places that the rest of the goal needs
    aside: bool = False  # the block is in the way, so staying where it is will not do

    def holds(self, arrangement: Arrangement) -> bool:
        return all(predicate.holds(arrangement) for predicate in self.predicates)

    def targets(self, arrangement: Arrangement) -> Iterator[Target]:
        """Poses at which all the predicates hold, best first."""
        pose = arrangement.poses[self.block]
        turns = _first_given(predicate.turns(arrangement) for predicate in self.predicates) or _FREE_TURNS
        for position in self._positions(arrangement):
            for turn in turns:
                if self.holds(arrangement.with_pose(self.block, moved(pose, position, turn))):
                    yield Target(position, turn)

    def _positions(self, arrangement: Arrangement) -> Iterable[Vector]:
        given = _first_given(predicate.positions(arrangement) for predicate in self.predicates)
        if given is not None:
            return () if self.aside else given
        x, y, z = arrangement.poses[self.block][:3]
        avoid = (*self.keep_free, (x, y, z))
        spots = free_spots(arrangement, self.block, (x, y), arrangement.scene.workspace, avoid)
        return spots if self.aside else chain([(x, y, z)], spots)


def settled(goal: Goal, arrangement: Arrangement) -> set[int]:
    """The blocks whose predicates hold, as do those of every block that they refer to."""
    unsettled = {predicate.block for predicate in goal if not predicate.holds(arrangement)}
    while more := {p.block for p in goal if unsettled.intersection(p.references)} - unsettled:
        unsettled |= more
    return set(arrangement.blocks) - unsettled


def next_subgoals(goal: Goal, arrangement: Arrangement) -> list[Subgoal]:
    """For the blocks that are not in place and wait for no other, the least covered first."""
    done = settled(goal, arrangement)
    subgoals = [
        Subgoal(block, _about(goal, block), _places_needed(goal, arrangement, block))
        for block in dict.fromkeys(predicate.block for predicate in goal)
        if block not in done and all(done.issuperset(p.references) for p in _about(goal, block))
    ]
    return sorted(subgoals, key=lambda subgoal: len(arrangement.covering(subgoal.block)))


def put_aside(goal: Goal, arrangement: Arrangement, block: int) -> Subgoal:
    """Moves a block out of the way, without undoing what the goal asks of it."""
    kept = _about(goal, block) if block in settled(goal, arrangement) else ()
    return Subgoal(block, (OnTable(block), *kept), _places_needed(goal, arrangement, block), aside=True)


def _about(goal: Goal, block: int) -> Goal:
    return tuple(predicate for predicate in goal if predicate.block == block)


def _places_needed(goal: Goal, arrangement: Arrangement, but: int) -> tuple[Vector, ...]:
    options = (predicate.positions(arrangement) for predicate in goal if predicate.block != but)
    return tuple(place for positions in options for place in islice(positions or (), 1))


def _first_given[T](options: Iterable[T | None]) -> T | None:
    return next((option for option in options if option is not None), None)
