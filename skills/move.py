"""Pick and place."""

from collections.abc import Sequence

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.robot import panda
from blockfactory.skills.areas import areas
from blockfactory.skills.destinations import LEAST_MOVE, Option, Transport, beside
from blockfactory.skills.primitives.pick import widest_grasp
from blockfactory.skills.skill import Streams, Task

_VERBS = (
    "Put {block} {at}.",
    "Place {block} {at}.",
    "Set {block} {at}.",
    "Pick up {block} and set it down {at}.",
)


class Move(Transport):
    """Put a block beside a named block, or in a named area of the table."""

    name = "move"

    def task(
        self, start: Arrangement, blocks: Sequence[int], names: Sequence[str], streams: Streams
    ) -> Task | None:
        block = blocks[0]
        if not (options := beside(start, block, blocks[1], names[1]) if blocks[1:] else _areas(start, block)):
            return None
        goal, phrases = streams.choice("destination", options)
        is_pushed = sorted(start.size(block))[1] > widest_grasp(panda())
        verb = streams.choice("wording", _VERBS[:-1] if is_pushed else _VERBS)
        return Task(goal, verb.format(block=names[0], at=streams.choice("wording", phrases)))


def _areas(start: Arrangement, block: int) -> list[Option]:
    return [
        ((inside,), _area_phrases(area.name))
        for area in areas()
        if area.bounds.distance(*start.poses[block][:2]) >= LEAST_MOVE
        and (inside := area.holding(block, start.scene))
    ]


def _area_phrases(name: str) -> tuple[str, ...]:
    if name == "middle":
        return "in the middle of the table", "in the center of the table"
    return f"at the {name} of the table", f"in the {name} area", f"in the {name} part of the table"
