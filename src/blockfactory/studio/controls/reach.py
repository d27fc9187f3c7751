"""Where on the table a robot can work, by the checks that a recipe must pass."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import dist

import numpy as np

from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.robots.station import Station
from blockfactory.skills.axes.domain import X_LIMITS, Y_LIMITS, Domain, Workspace
from blockfactory.skills.feasibility import check_reach
from blockfactory.skills.skill import NoProblem, Skill
from blockfactory.skills.tasks.move import Move

ONE_OBJECT = Move()  # stands for the skills that build no tower
_STEP = 0.01  # metres
_SEEDS = 9  # along each side of a box
_FARTHEST = 2.0  # metres


def limits(station: Station) -> Rectangle:
    """What any workspace must lie in."""
    near, far = station.nearest_and_farthest
    return Rectangle((max(near, X_LIMITS[0]), min(far, X_LIMITS[1])), Y_LIMITS)


def within(domain: Domain, *boxes: Rectangle) -> Domain:
    """The domain with another workspace."""
    workspace = tuple(Workspace.model_construct(x=box.x, y=box.y) for box in boxes)
    return domain.model_copy(update={"workspace": workspace if workspace[1:] else workspace[0]})


def reaches(skill: Skill, domain: Domain, box: Rectangle) -> bool:
    """Whether the arm reaches all of the box, up to the top of the skill's tallest tower."""
    try:
        check_reach(skill, within(domain, box))
    except NoProblem as error:
        return error.axis == "arm_start"  # which is no fault of the box
    return True


@lru_cache(maxsize=64)
def ring(domain: Domain) -> tuple[float, float] | None:
    """The least and the most metres from the base at which the arm can pick an object up."""

    def is_reached(x: float) -> bool:
        return reaches(ONE_OBJECT, domain, Rectangle((x, x), (0, 0)))

    def edge(inside: float, outside: float) -> float:
        while abs(inside - outside) > _STEP / 10:
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_reached(middle) else (inside, middle)
        return round(inside, 3)

    usual = domain.robot.station.workspace.centre[0]
    return (edge(usual, 0), edge(usual, _FARTHEST)) if is_reached(usual) else None


def largest(
    bounds: Rectangle, fits: Callable[[Rectangle], bool], earlier: Sequence[Rectangle] = ()
) -> Rectangle | None:
    """A box in the bounds that fits, grown in their proportions until no side can move; or None.

    If most of an `earlier` box is in the bounds, it grows from that, so that only dragged sides give way.
    """
    if fits(bounds):
        return bounds
    kept = (part for old in earlier if area(part := bounds.nearest_part(old)) > area(old) / 2 and fits(part))
    if (box := next(kept, None) or _middle_point(bounds, fits)) is None:
        return None
    growing = dict.fromkeys(product("xy", (0, 1)), 0.0)  # each side's growth, as a share of the bounds
    while growing:
        axis, end = side = min(growing, key=growing.__getitem__)
        span, (low, high) = list(getattr(box, axis)), getattr(bounds, axis)
        span[end] = min(max(round(span[end] + (_STEP if end else -_STEP), 6), low), high)
        if (wider := replace(box, **{axis: (span[0], span[1])})) != box and fits(wider):
            box = wider
            growing[side] += _STEP / (high - low)
        else:
            del growing[side]
    return box if area(box) else None


def _middle_point(bounds: Rectangle, fits: Callable[[Rectangle], bool]) -> Rectangle | None:
    """Of the part that fits."""
    lines = [np.linspace(*side, _SEEDS).round(2).clip(*side).tolist() for side in (bounds.x, bounds.y)]
    if not (points := [(x, y) for x, y in sorted({*product(*lines)}) if fits(Rectangle((x, x), (y, y)))]):
        return None
    middle = np.mean(points, axis=0)
    x, y = min(points, key=lambda point: dist(point, middle))
    return Rectangle((x, x), (y, y))


def area(box: Rectangle) -> float:
    """Square metres."""
    return (box.x[1] - box.x[0]) * (box.y[1] - box.y[0])
