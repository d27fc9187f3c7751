"""Looks for a face, knowing only what the default front camera has shown."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import wrap
from blockfactory.planner.orientations import FACES, around, bearing, normals, up_face
from blockfactory.planner.predicates import Found, Goal, Predicate
from blockfactory.planner.sight import legible
from blockfactory.planner.world import World


@dataclass(frozen=True)
class _Presents(Predicate):
    """The first of the faces is legible. A turn aims to show the second too."""

    faces: tuple[int, ...]

    @property
    def words(self) -> str:
        return "so that a hidden face can be seen"

    def holds(self, arrangement: Arrangement) -> bool:
        return self.faces[0] in legible(arrangement, self.block)

    def ups(self, arrangement: Arrangement) -> Collection[int]:
        return set(FACES) - {self.faces[0] ^ 1}

    def turns(self, arrangement: Arrangement) -> Sequence[float] | None:
        pose = arrangement.poses[self.block]
        if self.faces[0] == up_face(pose):
            return None
        x, y, _ = normals(pose)[list(self.faces)].sum(axis=0)
        return [wrap(-math.atan2(y, x))]


class Knowledge:
    """Keeps a search honest: until a sought face has been seen, nothing depends on where it is."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._sought = [predicate for predicate in goal if isinstance(predicate, Found)]
        self.seen: set[tuple[int, int]] = set()  # block and face

    def aim(self, world: World) -> Goal:
        """Takes in what is in view. The goal if its faces have been seen, or else a look at some others."""
        arrangement = world.arrangement
        for sought in self._sought:
            among = sought.candidates(arrangement)
            self.seen |= {(block, face) for block in among for face in legible(arrangement, block, world)}
            if self.seen.isdisjoint((sought.block, face) for face in sought.faces(arrangement)):
                return self._next_look(arrangement, among)
        return self._goal

    def _next_look(self, arrangement: Arrangement, among: Collection[int]) -> Goal:
        """Block by block, from left to right as they started: its sides, then its top and its underside."""
        for block in sorted(among, key=lambda block: arrangement.scene.blocks[block].pose[1]):
            pose = arrangement.poses[block]
            unseen, up = [face for face in FACES if (block, face) not in self.seen], up_face(pose)
            sides = sorted(set(around(up)).intersection(unseen), key=lambda face: -abs(bearing(pose, face)))
            if sides:
                return (_Presents(block, (sides[0], *[s for s in sides if s in around(sides[0])][:1])),)
            if unseen:
                return (_Presents(block, (up if up in unseen else up ^ 1,)),)
        raise ValueError("no block shows the glyph that is sought")
