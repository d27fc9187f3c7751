"""Plans a goal or a single primitive, and says why when there is no way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.executor import plan_or_reason
from blockfactory.planner.exploring import Knowledge
from blockfactory.planner.motion import Obstruction
from blockfactory.planner.predicates import Flipped, Goal, On, Shows, Stays
from blockfactory.planner.predicates.base import held_at_end
from blockfactory.planner.predicates.containing import In
from blockfactory.planner.predicates.holding import Lifted
from blockfactory.planner.predicates.slotting import LiesReady
from blockfactory.planner.primitive import Plan, Primitive
from blockfactory.planner.spots import STRAY
from blockfactory.planner.subgoals import Subgoal, foreseen
from blockfactory.planner.world import World
from blockfactory.playground.names import Refusal
from blockfactory.skills.language.areas import area_at
from blockfactory.skills.naming import listed, plain_names
from blockfactory.skills.primitives.foresight import most_useful
from blockfactory.skills.primitives.pick import fits_hand
from blockfactory.skills.skill import is_solved

_GOALS = 4  # to try, of those that would do
_CHOICES = 40  # ways to try, for one primitive
_PUSHES = 3


class AlreadySo(Refusal):
    """The goal is met before the arm has moved."""


@dataclass(frozen=True)
class PrimitiveRequest:
    """One primitive, with what it should bring about."""

    primitive: str
    subgoal: Subgoal
    sentence: str  # as a dataset's `label.sentence` has it


def plan_goal(world: World, goals: Sequence[Goal], primitives: Sequence[Primitive]) -> tuple[Goal, Plan]:
    """The first of the goals that has a plan, with that plan. Otherwise a `Refusal` says why."""
    if any(world.held == held_at_end(goal) and is_solved(goal, world.arrangement) for goal in goals):
        raise AlreadySo("That is so already.")
    reasons = []
    for place, goal in enumerate(goals[:_GOALS]):
        knowledge = Knowledge(goal, goals[place + 1 :])
        plan = _plain_fault(world, goal) or plan_or_reason(world, knowledge.aim(world), primitives)
        if not isinstance(plan, str):
            return knowledge.goal, plan
        reasons.append(plan.removeprefix("no plan: "))
    raise Refusal(f"There is no plan: {reasons[0]}.")


def _plain_fault(world: World, goal: Goal) -> str | None:
    """An obvious reason why the goal cannot be met, which a search would only report as blocked."""
    now, names = world.arrangement, plain_names(world.arrangement.scene)
    for fact in goal:
        name = names[fact.block]
        if isinstance(fact, Shows) and not fact.faces(now):
            return f"no face of {name} shows {fact.glyph}"
        if isinstance(fact, On | In | Lifted) and not fact.holds(now) and not fits_hand(world, fact.block):
            return f"{name} is too wide for the hand to lift"
        if isinstance(fact, Stays) and not fact.holds(now):
            return f"{name} must lie on the table for that"
        if isinstance(fact, Flipped) and now.scene.outside_workspace(*fact.landing(now)[:2]) > STRAY:
            return f"{name} would land outside the workspace"
    end = foreseen(goal, now)
    for block in sorted({fact.block for fact in goal}):
        was, will = (now.scene.outside_workspace(*each.poses[block][:2]) for each in (now, end))
        if will > max(was, 2 * STRAY):
            return f"{names[block]} would end {will * 100:.0f} cm outside the workspace"
    return None


def plan_move(
    world: World, move: PrimitiveRequest, primitives: Sequence[Primitive], names: Sequence[str] | None
) -> Plan:
    """Plans one primitive, and clears nothing out of its way. Without `names`, a refusal names no block."""
    blockers: list[int] = []
    for primitive in (each for each in primitives if each.name == move.primitive):
        runs = _runs(world, move.subgoal, primitive, blockers)
        if move.primitive == "pick" and (pick := most_useful(run[0] for run in runs)):
            return (pick,)
        if steps := next(runs, None):
            return steps
    if others := [block for block in dict.fromkeys(blockers) if block != move.subgoal.block]:
        what = listed([names[block] for block in others[:3]]) if names else "another block"
        raise Refusal(f"The {move.primitive} is blocked by {what}.")
    if move.primitive == "pick" and not fits_hand(world, move.subgoal.block):
        raise Refusal("That block is too wide for the hand. It can be pushed.")
    if move.primitive in ("flip", "push") and not world.arrangement.lies_on_table(move.subgoal.block):
        raise Refusal(f"Only a block that lies on the table can take a {move.primitive}.")
    ready = LiesReady(move.subgoal.block)
    if move.primitive == "stand_up" and not ready.holds(world.arrangement):
        raise Refusal(_how_to_turn(world.arrangement, ready, names is not None))
    raise Refusal(f"The arm cannot do that {move.primitive}: it is out of reach, or there is no room for it.")


def _how_to_turn(now: Arrangement, ready: LiesReady, is_told: bool) -> str:
    """Why a vial cannot be stood up as it lies. Only if `is_told` does it give away the angle and place."""
    advice = "Pick it and rotate it"
    if is_told and (places := ready.positions(now)):
        turn = math.degrees(ready.turns(now)[0])
        advice += f" {abs(turn):.0f} degrees {'counter' * (turn > 0)}clockwise"
        if math.dist(places[0][:2], now.poses[ready.block][:2]) > now.scene.tolerance:
            advice += f". It may also have to lie at the {area_at(now.scene, *places[0][:2]).name}"
    return f"The hand cannot lean along the vial as it lies, so the vial must be turned first. {advice}."


def _runs(
    world: World, subgoal: Subgoal, primitive: Primitive, blockers: list[int], run: Plan = ()
) -> Iterator[Plan]:
    """One step; or for a push, as many as its place takes."""
    for choice in islice(primitive.sample(world, subgoal, run), _CHOICES):
        step = primitive.attempt(world, subgoal, choice)
        if isinstance(step, Obstruction):
            blockers += step.blocks
        elif primitive.name != "push" or subgoal.holds(step.after.arrangement):
            yield (*run, step)
        elif len(run) + 1 < _PUSHES:
            yield from _runs(step.after, subgoal, primitive, blockers, (*run, step))
