"""When objects count as being at rest."""

import math
from collections.abc import Sequence

from blockfactory.planner.geometry import Array, Pose, angle_between

REST_SECONDS = 0.25
_DISTANCE, _ANGLE = 0.001, math.radians(1)  # the most that an object at rest moves in that time


def rest_frames(fps: int) -> int:
    """How many states in a row show rest."""
    return math.ceil(REST_SECONDS * fps) + 1


def is_at_rest(recent: Sequence[Sequence[Pose] | Array], held: int | None) -> bool:
    """Whether the latest poses are about those of each earlier state. A held object may shake."""
    return all(
        math.dist(pose[:3], earlier[:3]) <= _DISTANCE and angle_between(pose, earlier) <= _ANGLE
        for poses in recent
        for block, (pose, earlier) in enumerate(zip(recent[-1], poses, strict=True))
        if block != held and math.dist(pose, earlier)  # most sleep, and have not moved at all
    )
