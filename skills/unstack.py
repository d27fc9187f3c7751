"""Taking towers apart."""

from typing import Annotated

from blockfactory.planner.predicates import OnTable
from blockfactory.skills.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.naming import listed, name_blocks
from blockfactory.skills.ranges import numbers
from blockfactory.skills.skill import Problem, Skill, Streams

_WORDINGS = (
    "Take {upper} off {base} and put {them} on the table.",
    "Unstack {upper} from {base} onto the table.",
    "Take apart the tower that has {base} at the bottom.",
    "Unstack the tower on {base} so that every block is on the table.",
    "Move {upper} from the tower down to the table.",
)


class Unstack(Skill):
    """Take a tower apart, until all its blocks lie on the table."""

    name = "unstack"

    levels: Annotated[tuple[int, int], numbers(2, 5)] = (2, 3)
    """How many blocks the tower starts with."""

    @property
    def most_blocks(self) -> int:
        return self.levels[1]

    @property
    def most_levels(self) -> int:
        return self.levels[1] + (self.covered > 0)

    def sample(self, domain: Domain, streams: Streams) -> Problem:
        levels = streams.integer("levels", self.levels)
        scene = draw_scene(domain, streams, [levels], self.covered)
        base, *upper = name_blocks(scene, streams, levels)
        instruction = streams.choice("wording", _WORDINGS).format(
            base=base, upper=listed(upper[::-1]), them="it" if levels == 2 else "them"
        )
        return Problem(scene, tuple(OnTable(block) for block in reversed(range(levels))), instruction)
