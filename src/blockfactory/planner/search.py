"""Task and motion search: depth first over subgoals, learning what to clear from the motions that fail."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from blockfactory.planner.motion import Obstruction
from blockfactory.planner.predicates import Goal, aimed
from blockfactory.planner.predicates.base import held_at_end
from blockfactory.planner.primitive import Choice, Plan, Primitive, Step
from blockfactory.planner.subgoals import Subgoal, next_subgoals, put_aside
from blockfactory.planner.world import World

type Suspects = list[int]  # blocks that were in the way; failing searches append to it

MOTION_BUDGET = 3000  # motions tried in one search: a bound that does not depend on the clock
_MAX_CLEARED = 5  # blocks put aside for one subgoal
_MAX_PRIMITIVES = 5  # for one subgoal
_ALTERNATIVES = 2  # different outcomes of a subgoal to try, when the rest of the plan fails


class NoPlan(Exception):
    """The search found no plan, and the message says why."""


def find_plan(world: World, goal: Goal, primitives: Sequence[Primitive], budget: int = MOTION_BUDGET) -> Plan:
    """Steps that reach the goal's aims, and leave the hand empty unless it is to hold. Raises `NoPlan`."""
    search = _Search(aimed(goal, world.arrangement.scene), primitives, budget)
    plan = search.complete(replace(world, is_draft=True), frozenset(), [])
    if plan is None:
        raise NoPlan("every grasp or placement is blocked or out of reach")
    return plan


class _Search:
    def __init__(self, goal: Goal, primitives: Sequence[Primitive], budget: int) -> None:
        self._goal = goal
        self._primitives = primitives
        self._budget = budget
        self._tried: dict[tuple[str, World, Subgoal, Choice], Step | Obstruction] = {}

    def complete(self, world: World, moved_early: frozenset[int], suspects: Suspects) -> Plan | None:
        subgoals = next_subgoals(self._goal, world.arrangement)
        if world.held is not None and (subgoals or world.held != held_at_end(self._goal)):
            subgoals = [subgoal for subgoal in subgoals if subgoal.block == world.held]
            subgoals.append(put_aside(self._goal, world.arrangement, world.held))
        if not subgoals:
            # With the goal unmet, its blocks wait for each other in a circle.
            return () if all(predicate.holds(world.arrangement) for predicate in self._goal) else None
        stuck: Suspects = []
        for subgoal in subgoals:
            if plan := self._begin_with(world, subgoal, moved_early, stuck):
                return plan
        # A block that a later step cannot get at, such as one beside a growing tower, may still be free now.
        for block in dict.fromkeys(stuck):
            if block not in moved_early:
                aside = put_aside(self._goal, world.arrangement, block)
                if plan := self._begin_with(world, aside, moved_early | {block}, []):
                    return plan
        suspects += stuck
        return None

    def _begin_with(
        self, world: World, subgoal: Subgoal, moved_early: frozenset[int], stuck: Suspects
    ) -> Plan | None:
        """Achieves the subgoal, clearing as few blocks as will do, and then the rest of the goal."""
        in_the_way: Suspects = []
        for cleared in range(_MAX_CLEARED + 1):
            achieved = False
            for steps in _alternatives(self._clear_and_achieve(world, subgoal, cleared, in_the_way)):
                achieved = True
                rest = self.complete(steps[-1].after, moved_early, stuck)
                if rest is not None:
                    return steps + rest
            if achieved:
                return None
        stuck += [subgoal.block, *in_the_way]
        return None

    def _clear_and_achieve(
        self, world: World, subgoal: Subgoal, cleared: int, found: Suspects
    ) -> Iterator[Plan]:
        """Plans that put exactly `cleared` blocks aside and then achieve the subgoal."""
        if cleared == 0:
            yield from self._achieve(world, subgoal, found)
            return
        suspects: Suspects = []
        if next(self._achieve(world, subgoal, suspects), None) is not None:
            return
        needed = {block for predicate in self._goal for block in (predicate.block, *predicate.references)}
        suspects.sort(key=needed.__contains__)
        seen = {subgoal.block}
        for block in suspects:  # grows with whatever is in the way of a suspect
            if block not in seen:
                seen.add(block)
                aside = put_aside(self._goal, world.arrangement, block)
                for first in islice(self._achieve(world, aside, suspects), 1):
                    for rest in self._clear_and_achieve(first[-1].after, subgoal, cleared - 1, found):
                        yield first + rest

    def _achieve(self, world: World, subgoal: Subgoal, suspects: Suspects, run: Plan = ()) -> Iterator[Plan]:
        """Runs of primitives that start with `run` and meet the subgoal, with the hand as it asks."""
        if world.held == (subgoal.block if subgoal.in_hand else None) and (run or not subgoal.aside):
            if subgoal.holds(world.arrangement):
                yield run
                return
            suspects += subgoal.hindrances(world.arrangement)
        for primitive in self._primitives if len(run) < _MAX_PRIMITIVES else ():
            for choice in primitive.sample(world, subgoal, run):
                step = self._attempt(primitive, world, subgoal, choice)
                if isinstance(step, Obstruction):
                    suspects += step.blocks
                else:
                    yield from self._achieve(step.after, subgoal, suspects, (*run, step))

    def _attempt(
        self, primitive: Primitive, world: World, subgoal: Subgoal, choice: Choice
    ) -> Step | Obstruction:
        # Remembered results count against the budget too, or a search could cycle among them for ever.
        key = primitive.name, world, subgoal, choice
        self._budget -= 1
        if self._budget < 0:
            raise NoPlan("the search used up its budget of motions")
        if key not in self._tried:
            self._tried[key] = primitive.attempt(world, subgoal, choice)
        return self._tried[key]


def _alternatives(plans: Iterable[Plan]) -> Iterator[Plan]:
    """The first few plans that leave the blocks in different places. Another grasp alone helps nothing."""
    seen = set()
    for plan in plans:
        places = tuple(round(value, 3) for pose in plan[-1].after.arrangement.poses for value in pose[:3])
        if places not in seen:
            seen.add(places)
            yield plan
            if len(seen) == _ALTERNATIVES:
                return
