"""Turning a block where it lies."""

import math
from typing import Annotated, Literal

from blockfactory.planner.predicates import At, Turned
from blockfactory.skills.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.naming import name_blocks
from blockfactory.skills.ranges import numbers, one_or_more
from blockfactory.skills.skill import Problem, Skill, Streams

_WORDINGS = (
    "Rotate {block} {amount} {direction}.",
    "Turn {block} {direction} by {amount}.",
    "Turn {block} {amount} {direction}, as seen from above.",
    "Rotate {block} {direction} by {amount} and leave it where it is.",
)
_FRACTIONS = {90: "a quarter turn", 180: "half a turn"}


class Rotate(Skill):
    """Turn a block about the vertical, by a stated amount and direction, and leave it in its place."""

    name = "rotate"

    degrees: Annotated[tuple[Annotated[int, numbers(15, 180)], ...], one_or_more()] = (45, 90, 135, 180)
    """The amounts to choose from, each from 15 to 180."""
    direction: Annotated[tuple[Literal["clockwise", "counterclockwise"], ...], one_or_more()] = (
        "clockwise",
        "counterclockwise",
    )
    """The directions to choose from, as seen from above."""

    @property
    def most_blocks(self) -> int:
        return 1

    def sample(self, domain: Domain, streams: Streams) -> Problem:
        scene = draw_scene(domain, streams, [1], self.covered)
        degrees, direction = (
            streams.choice("degrees", self.degrees),
            streams.choice("direction", self.direction),
        )
        amount = streams.choice(
            "wording", (f"{degrees} degrees", _FRACTIONS.get(degrees, f"{degrees} degrees"))
        )
        instruction = streams.choice("wording", _WORDINGS).format(
            block=name_blocks(scene, streams, 1)[0], amount=amount, direction=direction
        )
        angle = math.radians(-degrees if direction == "clockwise" else degrees)
        return Problem(scene, (At(0, *scene.blocks[0].pose[:2]), Turned(0, angle)), instruction)
