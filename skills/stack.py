"""Building towers."""

from typing import Annotated

from blockfactory.planner.predicates import On, OnTable
from blockfactory.skills.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.naming import listed, name_blocks
from blockfactory.skills.ranges import numbers
from blockfactory.skills.skill import Problem, Skill, Streams

_PAIR = (
    "Stack {second} on {base}.",
    "Put {second} on top of {base}.",
    "Place {second} on {base}.",
    "Pick up {second} and stack it on {base}.",
    "Build a tower with {base} at the bottom and {second} on top.",
)
_TOWER = (
    "Build a tower from bottom to top: {upwards}.",
    "Stack {rest} on {base}, in that order.",
    "Put {second} on {base}, then {later} on top.",
    "Make a tower that has, from top to bottom, {downwards}.",
    "Starting with {base} at the bottom, stack {rest} in that order.",
)


class Stack(Skill):
    """Build a tower of named blocks in a stated order."""

    name = "stack"

    levels: Annotated[tuple[int, int], numbers(2, 5)] = (2, 3)
    """How many blocks the tower has."""

    @property
    def most_blocks(self) -> int:
        return self.levels[1]

    @property
    def most_levels(self) -> int:
        return self.levels[1]

    def sample(self, domain: Domain, streams: Streams) -> Problem:
        levels = streams.integer("levels", self.levels)
        scene = draw_scene(domain, streams, [1] * levels, self.covered)
        names = name_blocks(scene, streams, levels)
        instruction = streams.choice("wording", _PAIR if levels == 2 else _TOWER).format(
            base=names[0],
            second=names[1],
            rest=listed(names[1:]),
            later=", then ".join(names[2:]),
            upwards=listed(names),
            downwards=listed(names[::-1]),
        )
        return Problem(
            scene, (OnTable(0), *(On(block, block - 1) for block in range(1, levels))), instruction
        )
