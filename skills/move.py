"""Pick and place."""

from itertools import product
from typing import Annotated, Literal

from blockfactory.planner.arrangement import POSITION_TOLERANCE, Arrangement
from blockfactory.planner.geometry import flat_distance
from blockfactory.planner.predicates import At, Beside, InArea, Side
from blockfactory.planner.scene import TABLE, Rectangle
from blockfactory.skills.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.naming import name_blocks
from blockfactory.skills.ranges import one_or_more
from blockfactory.skills.skill import NoProblem, Problem, Skill, Streams

_VERBS = (
    "Put {block} {at}.",
    "Place {block} {at}.",
    "Pick up {block} and set it down {at}.",
    "Set {block} {at}.",
)
_SIDE_WORDS: dict[Side, tuple[str, ...]] = {
    "left": ("to the left of {}", "just left of {}", "next to {}, on the left"),
    "right": ("to the right of {}", "just right of {}", "next to {}, on the right"),
    "front": ("in front of {}", "just in front of {}"),
    "behind": ("behind {}", "just behind {}"),
}
# Areas belong to the table, not to a recipe's workspace, so a name means the same in every dataset.
# Each band has its range and the coordinate to aim at.
_ROWS = {"back": ((TABLE.x[0], 0.45), 0.40), "": ((0.45, 0.55), 0.50), "front": ((0.55, TABLE.x[1]), 0.60)}
_COLUMNS = {
    "left": ((TABLE.y[0], -0.08), -0.17),
    "": ((-0.08, 0.08), 0.0),
    "right": ((0.08, TABLE.y[1]), 0.17),
}
_LEAST_MOVE = 0.03
_SCENE_TRIES = 50

type _Option = tuple[Beside | InArea, tuple[str, ...]]  # a goal, and ways to say where that is


class Move(Skill):
    """Pick a block, and place it beside a named block or in a named area of the table."""

    name = "move"

    to: Annotated[tuple[Literal["area", "block"], ...], one_or_more()] = ("area", "block")
    """The kinds of destination, each as likely as the other."""

    @property
    def most_blocks(self) -> int:
        return 2 if "block" in self.to else 1

    def sample(self, domain: Domain, streams: Streams) -> Problem:
        beside = streams.choice("to", self.to) == "block"
        for _ in range(_SCENE_TRIES):
            scene = draw_scene(domain, streams, [1, 1] if beside else [1], self.covered)
            start = Arrangement.at_start(scene)
            if options := _sides(start) if beside else _areas(start):
                predicate, phrases = options[streams.integer("destination", (0, len(options) - 1))]
                block, *reference = name_blocks(scene, streams, 1 + beside)
                at = streams.choice("wording", phrases).format(*reference)
                # Otherwise the planner could move the named block, and with it the destination.
                stays = [At(1, *start.poses[1][:2])] if beside else []
                return Problem(
                    scene, (predicate, *stays), streams.choice("wording", _VERBS).format(block=block, at=at)
                )
        need = "to have room for one block beside another" if beside else "to reach into two named areas"
        raise NoProblem("workspace", f"`move` needs the workspace {need}; widen it")


def _sides(start: Arrangement) -> list[_Option]:
    options: list[_Option] = []
    for side, phrases in _SIDE_WORDS.items():
        predicate = Beside(0, 1, side)
        point = predicate.point(start)
        if (
            start.scene.workspace.distance(*point) == 0
            and flat_distance(point, start.poses[0]) >= _LEAST_MOVE
        ):
            options.append((predicate, phrases))
    return options


def _areas(start: Arrangement) -> list[_Option]:
    options: list[_Option] = []
    workspace = start.scene.workspace
    for (row, (x, aim_x)), (column, (y, aim_y)) in product(_ROWS.items(), _COLUMNS.items()):
        area, aim = Rectangle(x, y), workspace.nearest(aim_x, aim_y)
        usable = area.shrunk(POSITION_TOLERANCE).distance(*aim) == 0
        if usable and area.distance(*start.poses[0][:2]) >= _LEAST_MOVE:
            options.append((InArea(0, x, y, aim), _area_phrases(row, column)))
    return options


def _area_phrases(row: str, column: str) -> tuple[str, ...]:
    if not row and not column:
        return "in the middle of the table", "in the center of the table"
    name = f"{row or 'middle'} {column or 'center'}"
    return f"at the {name} of the table", f"in the {name} area", f"in the {name} part of the table"
