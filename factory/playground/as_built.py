"""Where a sentence leaves the choice or order of blocks open: the goals that take them as they lie."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import SIDES, Goal, OnTable, Side
from blockfactory.skills.arrange import circle, circle_width, pyramid, pyramid_rows
from blockfactory.skills.rows import row, tower
from blockfactory.skills.skill import NoProblem


def towers(levels: int, now: Arrangement) -> Iterator[Goal]:
    for base in now.blocks:
        if len(column := [base, *sorted(now.covering(base), key=now.bottom)]) == levels:
            yield OnTable(base), *tower(column)


def rows(blocks: Sequence[int], sides: Sequence[Side], now: Arrangement) -> Iterator[Goal]:
    for side in sides:
        dx, dy = SIDES[side]
        along = sorted(blocks, key=lambda block: dx * now.poses[block][0] + dy * now.poses[block][1])
        with suppress(NoProblem):
            yield row(now.scene, along, side)


def circles(blocks: Sequence[int], width: float | None, now: Arrangement) -> Iterator[Goal]:
    x, y = _middle(blocks, now)
    around = sorted(blocks, key=lambda block: math.atan2(now.poses[block][1] - y, now.poses[block][0] - x))
    first = around.index(max(blocks, key=lambda block: now.poses[block][0]))
    return ordered_circles(around[first:] + around[:first], width, False, now)


def ordered_circles(
    blocks: Sequence[int], width: float | None, clockwise: bool, now: Arrangement
) -> Iterator[Goal]:
    middle = _middle(blocks, now)
    measured = 200 * sum(math.dist(now.poses[block][:2], middle) for block in blocks) / len(blocks)
    least = circle_width(now.scene, blocks)
    for each in [width] if width else [least, max(measured, least)]:
        with suppress(NoProblem):
            yield circle(now.scene, blocks, each, clockwise)


def _middle(blocks: Sequence[int], now: Arrangement) -> list[float]:
    return [sum(now.poses[block][axis] for block in blocks) / len(blocks) for axis in (0, 1)]


def pyramids(among: Sequence[int], count: int, now: Arrangement) -> Iterator[Goal]:
    for top in among:
        under = [block for block in among if block == top or top in now.covering(block)]
        near = sorted(among, key=lambda b: (b not in under, math.dist(now.poses[b][:2], now.poses[top][:2])))
        levels = pyramid_rows(sorted(near[:count], key=now.bottom))
        with suppress(NoProblem):
            yield pyramid(now.scene, [sorted(each, key=lambda block: now.poses[block][1]) for each in levels])
