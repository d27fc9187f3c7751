"""Makes one goal of two requests, where the order in which they are carried out does not matter."""

from dataclasses import replace
from itertools import product

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import (
    Beside,
    Goal,
    In,
    InArea,
    InSlot,
    Lifted,
    On,
    OnTable,
    OutOf,
    Stays,
    held_at_end,
)
from blockfactory.planner.subgoals import foreseen
from blockfactory.playground.listening import Meaning
from blockfactory.playground.request import Request
from blockfactory.skills.skill import is_solved

AND = ", and "
_CHOICES = 4  # of each request's goals


def outcome(request: Request) -> Arrangement:
    """How things will lie when the next request starts. A lifted block has been set down by then."""
    goal = tuple(fact for fact in request.meaning.goals[0] if not fact.in_hand)
    return Arrangement.at_start(foreseen(goal, request.start).as_scene())


def joined(first: Request, second: Request) -> Request | None:
    """One request for both; None if they must run in turn. The second starts from the first's `outcome`."""
    pairs = product(enumerate(first.meaning.goals[:_CHOICES]), enumerate(second.meaning.goals[:_CHOICES]))
    ranked = sorted(pairs, key=lambda pair: pair[0][0] + pair[1][0])
    if not _remaining(first.meaning.goals[0], second.meaning.goals[0]):
        return replace(second, start=first.start)
    goals = [goal for (_, one), (_, other) in ranked if (goal := _both(one, other, second.start))]
    if len(goals) < len(ranked) or not is_solved(goals[0], foreseen(goals[0], first.start)):
        return None
    phrases = {**first.phrases, **second.phrases}
    meaning = Meaning(first.meaning.skill, goals)
    understood = f"{first.understood.rstrip('.')}{AND}{lowered(second.understood)}"
    return Request(first.sentence, meaning, first.start, phrases, understood, subjects=second.subjects)


def lowered(sentence: str) -> str:
    """As it is written after a conjunction."""
    return sentence[:1].lower() + sentence[1:]


def _remaining(first: Goal, second: Goal) -> Goal:
    """The first goal without what only leads up to the second, as "grab red" does to "put it on blue"."""
    ungrasped = {fact.block for fact in second if not fact.allows_grasp}
    placed = {
        f.block for f in second if isinstance(f, On | In | InArea | Beside | InSlot | Lifted)
    } - ungrasped
    return tuple(
        fact
        for fact in first
        if not (type(fact) in (OnTable, OutOf) and fact.block in placed)
        and not (fact.in_hand and fact.block in _mentioned(second))
    )


def _both(first: Goal, second: Goal, between: Arrangement) -> Goal | None:
    first = _remaining(first, second)
    own = {fact.block for fact in first}
    # These only say that a block is as the first goal leaves it.
    idle = [f for f in second if type(f) in (OnTable, Stays) and f.block in own and f.holds(between)]
    second = tuple(fact for fact in second if fact not in idle)
    depended_on = {other for fact in first for other in fact.references}
    if held_at_end(first) is not None or depended_on & _mentioned(second) or own & {f.block for f in second}:
        return None
    return *first, *second


def _mentioned(goal: Goal) -> set[int]:
    return {block for fact in goal for block in (fact.block, *fact.references)}
