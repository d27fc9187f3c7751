"""Facts about what is in a container."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from blockfactory.planner.arrangement import ANGLE_TOLERANCE, Arrangement
from blockfactory.planner.geometry import Vector, flat_distance, rotation
from blockfactory.planner.predicates.base import Point, Predicate, Slot
from blockfactory.planner.predicates.places import OnTable
from blockfactory.planner.scene import Scene

_FROM_WALL = 0.003
_SNUG = 0.9  # of the circle around an object: how near the centres of neighbours are put
_RING = np.radians(np.arange(0, 360, 30))
_PLACES = 6


@dataclass(frozen=True)
class In(Predicate):
    """It lies in the upright container, or on a plate. A demonstration leaves room for the others `among`."""

    handles = "graspable"
    is_loose = True

    container: Slot
    among: tuple[Slot, ...] = ()
    aim: Point | None = None  # a place in the container to prefer, in the base frame

    @property
    def references(self) -> tuple[int, ...]:
        return (self.container,)

    def words_in(self, scene: Scene) -> str:
        return f"{scene.blocks[self.container].form.shape.into} {{{self.container}}}"

    def holds(self, arrangement: Arrangement) -> bool:
        return arrangement.contains(self.container, self.block)

    def positions(self, arrangement: Arrangement) -> Iterator[Vector]:
        """Free places on the floor in a fixed order, and then the lowest on top of what is there."""
        cavity, pose = arrangement.form(self.container).cavity, arrangement.poses[self.container]
        if cavity is None:
            return
        turn, radius, rise = rotation(pose), arrangement.radius(self.block), arrangement.rise(self.block)
        middle = turn @ (*cavity.centre, 0) + pose[:3]
        others = [other for other in arrangement.contents(self.container) if other != self.block]
        room = max(cavity.radii[-1] - radius - _FROM_WALL, 0)
        places = []
        offsets = self._offsets(arrangement, room)
        if self.aim and flat_distance(self.aim, middle.tolist()) <= room + _FROM_WALL:
            offsets.insert(0, (self.aim[0] - middle[0], self.aim[1] - middle[1]))
        for rank, (dx, dy) in enumerate(offsets):
            x, y = middle[0] + dx, middle[1] + dy
            own_x, own_y, _ = (np.array([x - pose[0], y - pose[1], 0]) @ turn).tolist()
            under = [
                arrangement.top(other)
                for other in others
                if flat_distance((x, y), arrangement.poses[other])
                < 0.8 * (radius + arrangement.radius(other))
            ]
            level = pose[2] + cavity.level_for(cavity.off_centre(own_x, own_y) + 0.7 * radius)
            gaps = (flat_distance((x, y), arrangement.poses[other]) for other in others)
            places.append((bool(under), -min(gaps) if under else rank, (x, y, max([level, *under]) + rise)))
        yield from (place for *_, place in sorted(places)[:_PLACES])

    def _offsets(self, arrangement: Arrangement, room: float) -> list[tuple[float, float]]:
        """From the middle: the corners of a regular figure with one for each of the crowd, then any place."""
        crowd = {self.block, *self.among}
        ring = _SNUG * max(map(arrangement.radius, crowd)) / math.sin(math.pi / max(len(crowd), 2))
        # The first go nearest to the robot, where the later ones hide them least from its hand.
        corners = [(min(ring, room), math.pi + math.tau * each / len(crowd)) for each in range(len(crowd))]
        polar = [*(corners if len(crowd) > 1 else ()), (0.0, 0.0), *product((room / 2, room), _RING.tolist())]
        return [(distance * math.cos(angle), distance * math.sin(angle)) for distance, angle in polar]


@dataclass(frozen=True)
class OutOf(OnTable):
    """It lies on the table, clear of the container, which is still upright."""

    handles = "graspable"

    container: Slot

    @property
    def references(self) -> tuple[int, ...]:
        return (self.container,)

    def holds(self, arrangement: Arrangement) -> bool:
        return arrangement.tilt(self.container) <= ANGLE_TOLERANCE and super().holds(arrangement)
