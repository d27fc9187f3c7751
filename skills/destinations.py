"""Places to take a block to that words can name: an area of the table, or beside another block."""

from abc import ABC
from typing import Annotated, Literal

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import flat_distance
from blockfactory.planner.predicates import Beside, Goal, Stays
from blockfactory.skills.areas import BESIDE_WORDS
from blockfactory.skills.ranges import one_or_more
from blockfactory.skills.skill import Streams
from blockfactory.skills.staged import Staged

LEAST_MOVE = 0.03

type Option = tuple[Goal, tuple[str, ...]]  # a goal, and ways to say where that is


class Transport(Staged, ABC):
    """Takes one block somewhere. With a second block, the task is to bring the first beside it."""

    needs = "to reach into two named areas, and to have room for one block beside another"

    to: Annotated[tuple[Literal["area", "block"], ...], one_or_more()] = ("area", "block")
    """The kinds of destination, each as likely as the other."""

    @property
    def most_blocks(self) -> int:
        return 2 if "block" in self.to else 1

    def count(self, streams: Streams) -> int:
        return 1 + (streams.choice("to", self.to) == "block")


def beside(start: Arrangement, block: int, reference: int, name: str) -> list[Option]:
    options: list[Option] = []
    for side, phrases in BESIDE_WORDS.items() if start.lies_on_table(reference) else ():
        predicate = Beside(block, reference, side)
        point = predicate.point(start)
        if (
            start.scene.outside_workspace(*point) == 0
            and flat_distance(point, start.poses[block]) >= LEAST_MOVE
        ):
            # Without `Stays` the planner could move the named block, and with it the destination.
            options.append(((predicate, Stays(reference)), tuple(phrase.format(name) for phrase in phrases)))
    return options
