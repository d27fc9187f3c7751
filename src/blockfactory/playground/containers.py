"""Sentences about containers. They are tried first, since "on the plate" is no tower."""

import re

from blockfactory.planner.predicates import Goal, OutOf
from blockfactory.playground.kinds import KIND, THINGS, of_kind
from blockfactory.playground.listening import Listener, Meaning, Said, Words, rule
from blockfactory.playground.names import BLOCK, BLOCKS, VESSEL, Refusal
from blockfactory.skills.goals.filling import has_room_for, in_containers
from blockfactory.skills.goals.groups import by_tops
from blockfactory.skills.tasks.put_in import PutIn
from blockfactory.skills.tasks.sort import Sort
from blockfactory.skills.tasks.take_out import TakeOut

_INTO, _OUT = "in|into|inside|on|onto", "out of|off|off of|from"
_THERE = f"(?:{_INTO}) (?P<container>{VESSEL})"
_GROUP = f"the ({KIND}) (?:{_INTO}) ({VESSEL})"
_GROUPS = "{0}(?: (?:and )?{0})+".format(f"the {KIND} (?:{_INTO}) {VESSEL}")


@rule(
    Said(PutIn, blocks=BLOCKS, kind=KIND, into=_INTO, container=VESSEL),
    f"put (?:all (?:of )?)?the (?P<kind>{KIND}) {_THERE}",
)
def put_in(listener: Listener, words: Words) -> Meaning:
    """Reads "put the cube in the bowl", for one object, several, or all of a kind."""
    container = listener.block(words["container"])
    blocks = (
        of_kind(listener.start, words["kind"])
        if words["kind"]
        else listener.blocks(words["block"], words["blocks"])
    )
    parameters = {"containers": listener.start.form(container).shape.name}
    parameters |= {"which": "all" if words["kind"] else "several"} if blocks[1:] else {}
    return Meaning("put_in", [_filling(listener, dict.fromkeys(blocks, container))], parameters)


@rule(Said(Sort, "groups", groups=_GROUPS, by="colou?r|kind|shape", things=THINGS))
def sort_into(listener: Listener, words: Words) -> Meaning:
    """Reads "put the balls in the bowl and the cubes in the box"."""
    containers: dict[int, int] = {}
    tops: list[int] = []
    for kind, vessel in re.findall(_GROUP, words["groups"]):
        if twice := containers.keys() & (members := of_kind(listener.start, kind)):
            raise Refusal(f"It names {listener.name(min(twice))} twice, and it can be in only one place.")
        containers |= dict.fromkeys(members, listener.block(vessel))
        tops += members if "on top" in kind else []
    kinds = sorted({listener.start.form(each).shape.name for each in containers.values()})
    goal = *_filling(listener, containers), *by_tops(listener.start.scene, tops)
    return Meaning("sort", [goal], {"containers": kinds})


@rule(
    Said(TakeOut, out=_OUT, container=VESSEL),
    f"take (?P<block>{BLOCK}) (?:{_OUT}) (?P<container>{VESSEL})",
)
def take_out(listener: Listener, words: Words) -> Meaning:
    """Reads "take the cube out of the bowl", which leaves it on the table."""
    block, container = listener.blocks(words["block"], words["container"])
    if block not in listener.start.covering(container):
        raise Refusal(f"{listener.name(block).capitalize()} is not in {listener.name(container)}.")
    parameters = {"containers": listener.start.form(container).shape.name}
    return Meaning("take_out", [(OutOf(block, container),)], parameters)


def _filling(listener: Listener, containers: dict[int, int]) -> Goal:
    if not containers:
        raise Refusal("There is nothing like that to put in.")
    if vessels := [block for block in containers if listener.start.form(block).cavity]:
        raise Refusal(f"The hand cannot lift {listener.name(vessels[0])}.")
    if not has_room_for(listener.start, goal := in_containers(containers)):
        raise Refusal("There is no room: the container is too small for that.")
    return goal
