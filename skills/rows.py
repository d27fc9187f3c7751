"""Goals that put blocks in rows and towers, where the workspace has room for them."""

from collections.abc import Sequence
from itertools import pairwise

from blockfactory.planner.arrangement import POSITION_TOLERANCE
from blockfactory.planner.predicates import SIDES, Aligned, Goal, InArea, NextTo, On, Side
from blockfactory.planner.predicates.places import ROW_GAP
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import Rectangle, Scene
from blockfactory.skills.domain import Domain
from blockfactory.skills.primitives.pick import widest_grasp
from blockfactory.skills.skill import NoProblem

MOST_IN_ROW = 8
DIRECTIONS: dict[Side, str] = {
    "right": "from left to right",
    "left": "from right to left",
    "front": "from back to front",
    "behind": "from front to back",
}
_FINGER_GAP = 0.045
_FRONT_BAND = 0.03  # so shallow that no other block fits in front, where it would hide a face


def anchor(scene: Scene, block: int, figure: Rectangle, what: str, at_front: bool = False) -> InArea:
    """The block lies where the figure, whose bounds are given from that block, fits in the workspace."""
    for box in sorted(scene.workspace_boxes, key=lambda box: -box.x[1]):
        x = box.x[0] - figure.x[0], box.x[1] - figure.x[1]
        y = box.y[0] - figure.y[0], box.y[1] - figure.y[1]
        if x[0] <= x[1] and y[0] <= y[1]:
            x = (max(x[0], x[1] - _FRONT_BAND), x[1]) if at_front else x
            room = Rectangle(x, y).shrunk(-POSITION_TOLERANCE)
            return InArea(block, room.x, room.y)
    depth, width = figure.x[1] - figure.x[0], figure.y[1] - figure.y[0]
    raise NoProblem(
        "workspace",
        f"{what} needs a box of {depth:.3g} m in x and {width:.3g} m in y; widen the workspace, or lower"
        " block_size or the number of blocks",
    )


def row_gap(longest_edge: float) -> float:
    """Blocks in a row are held by their front and back. One too long for that needs room for the fingers."""
    return ROW_GAP if longest_edge <= widest_grasp(panda()) else _FINGER_GAP


def row_length(domain: Domain, count: int) -> float:
    """From the first centre to the last, with the domain's largest blocks."""
    edge = domain.block_size[1] * max(domain.block_aspect[1], 1)
    return (count - 1) * (edge + row_gap(edge))


def row(
    scene: Scene,
    blocks: Sequence[int],
    side: Side = "right",
    at_front: bool = False,
    gap: float | None = None,
) -> Goal:
    """Square with the table, each block to that side of the one before."""
    edges = [max(scene.blocks[block].size) for block in blocks]
    gap = gap or row_gap(max(edges))
    length = sum((first + second) / 2 + gap for first, second in pairwise(edges))
    dx, dy = (length * part for part in SIDES[side])
    figure = Rectangle((min(dx, 0), max(dx, 0)), (min(dy, 0), max(dy, 0)))
    return (
        anchor(scene, blocks[0], figure, f"a row of {len(blocks)}", at_front),
        *(NextTo(block, before, side, gap) for before, block in pairwise(blocks)),
        *map(Aligned, blocks),
    )


def tower(blocks: Sequence[int]) -> Goal:
    """From the bottom up. Where the lowest lies is left open."""
    return tuple(On(block, under) for under, block in pairwise(blocks))
