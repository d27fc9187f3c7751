"""Sliding a block to a pose, without a grasp."""

from collections.abc import Sequence

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import flat_distance
from blockfactory.planner.predicates import Aligned, At, Unflipped, Ungrasped
from blockfactory.skills.areas import areas
from blockfactory.skills.destinations import LEAST_MOVE, Option, Transport, beside
from blockfactory.skills.skill import Streams, Task

_WORDINGS = (
    "Push {block} until it is {at}, square with {edge}.",
    "Without lifting it, slide {block} so that it ends {at}, lined up with {edge}.",
    "Push {block} so that it lies {at}, with its sides parallel to {edge}.",
    "Slide {block} until it is {at}, and square it up with {edge}.",
)


class Push(Transport):
    """Push a block to a named spot and square it with the table, or beside a block and square with that."""

    name = "push"
    needs = "to hold the centre of a named area, and to have room for one block beside another"

    def task(
        self, start: Arrangement, blocks: Sequence[int], names: Sequence[str], streams: Streams
    ) -> Task | None:
        block, reference = blocks[0], blocks[1] if blocks[1:] else None
        options = _spots(start, block) if reference is None else beside(start, block, reference, names[1])
        if not options or not start.lies_on_table(block):
            return None
        goal, phrases = streams.choice("destination", options)
        instruction = streams.choice("wording", _WORDINGS).format(
            block=names[0],
            at=streams.choice("wording", phrases),
            edge="that block" if blocks[1:] else "the table",
        )
        return Task((*goal, Aligned(block, reference), Ungrasped(block), Unflipped(block)), instruction)


def _spots(start: Arrangement, block: int) -> list[Option]:
    return [
        ((At(block, *area.centre),), (f"on the {area.name} spot", f"at the center of the {area.name} area"))
        for area in areas()
        if start.scene.outside_workspace(*area.centre) == 0
        and flat_distance(area.centre, start.poses[block]) >= LEAST_MOVE
    ]
