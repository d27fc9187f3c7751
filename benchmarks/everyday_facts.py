"""Judges what a request meant from poses alone. It shares no geometry with the parser's goals.

Objects are named by their colours. Left, right, front and back are as the front camera sees them.
"""

import cmath
import math
import re
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations

import numpy as np
from scipy.spatial.transform import Rotation

from blockfactory.planner.glyphs import SYMMETRY
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.orientations import GLYPH_TOPS, NORMALS

# A point of the table is x + iy.
WAYS = {"left": -1j, "right": 1j, "front": 1, "forward": 1, "back": -1, "backward": -1, "behind": -1}
TOUCHING, SAME_PLACE, BESIDE, HAND = 0.005, 0.015, 0.05, 0.09  # metres
SAME_TURN, SLANT = math.radians(12), math.radians(35)
ROUND = ("ball", "bowl", "cylinder")


@dataclass(frozen=True)
class Body:
    """One object at one instant."""

    color: str
    shape: str
    faces: tuple
    size: np.ndarray
    centre: np.ndarray
    turn: np.ndarray  # 3 by 3

    @property
    def point(self):
        return complex(*self.centre[:2])

    @property
    def half_height(self):
        return self.size[2] / 2 if self.shape == "ball" else np.abs(self.turn[2]) @ self.size / 2

    @property
    def bottom(self):
        return self.centre[2] - self.half_height

    @property
    def top(self):
        return self.centre[2] + self.half_height

    @property
    def radius(self):
        return self.size[0] / 2 * (1 if self.shape in ROUND else math.sqrt(2))

    def face_toward(self, axis):
        """The face that looks along that axis of the base frame, if one does."""
        looks = NORMALS @ self.turn[axis]
        return int(looks.argmax()) if looks.max() > math.cos(SLANT) else None

    def glyph_toward(self, axis):
        face = self.face_toward(axis)
        return self.faces[face] if self.faces and face is not None else None

    @property
    def legend(self):
        """The glyph on its front, if that reads upright."""
        if (glyph := self.glyph_toward(0)) is None:
            return None
        upness = NORMALS[GLYPH_TOPS[self.face_toward(0)]] @ self.turn[2]
        return glyph if {1: upness, 2: abs(upness), 4: 1}[SYMMETRY.get(glyph, 1)] > 0.9 else None

    def rests_on(self, other):
        return abs(self.bottom - other.top) < TOUCHING and abs(self.point - other.point) < other.size[0] * 0.9

    def is_in(self, other):
        x, y, _ = np.abs((self.centre - other.centre) @ other.turn) / (other.size / 2)
        is_within = math.hypot(x, y) < 1 if other.shape in ROUND else max(x, y) < 1
        return other is not self and other.shape in ("bowl", "box") and is_within and self.bottom < other.top

    def lies_like(self, other):
        angle = Rotation.from_matrix(self.turn @ other.turn.T).magnitude()
        is_there = math.dist(self.centre, other.centre) < SAME_PLACE
        return is_there and (self.shape in ROUND or angle < SAME_TURN)


def bodies(scene: Scene, poses) -> dict[str, Body]:
    return {
        block.color: Body(
            block.color,
            block.shape,
            block.faces,
            np.array(block.size),
            np.array(pose[:3]),
            Rotation.from_quat(pose[3:]).as_matrix(),
        )
        for block, pose in zip(scene.blocks, poses, strict=True)
    }


@dataclass(frozen=True)
class Facts:
    """Each public method is a fact of that name, about `now`. `before` is from just before the request."""

    scene: Scene
    sentence: str
    now: dict[str, Body]
    before: dict[str, Body]
    before_last: dict[str, Body]  # from before the request that came before this one

    def holds(self, fact):
        name, *arguments = fact
        return bool(getattr(self, {True: "on", "in": "inside"}.get(name, name))(*arguments))

    def on(self, a, b):
        a, b = self.now[a], self.now[b]
        return a.rests_on(b) and abs(a.point - b.point) < b.size[0] / 2

    def on_table(self, a):
        a = self.now[a]
        is_low = abs(a.bottom - self.scene.table_height) < TOUCHING
        return is_low and not any(map(a.is_in, self.now.values()))

    def no_towers(self):
        return not any(a.rests_on(b) for a, b in permutations(self.now.values(), 2))

    def tower(self, levels):
        return any(len(self._column(base)) == levels for base in filter(self.on_table, self.now))

    def inside(self, a, b):
        return self.now[a].is_in(self.now[b])

    def out_of(self, a, b):
        return not self.inside(a, b) and not self.lifted(a)

    def lifted(self, a):
        is_borne = any(self.now[a].rests_on(b) or self.now[a].is_in(b) for b in self.now.values())
        return self.now[a].bottom > self.scene.table_height + 0.02 and not is_borne

    def area(self, a, place):
        """The workspace is divided in thirds each way. "Left" alone is a whole strip."""
        space, point = self.scene.workspace, self.now[a].point - complex(*self.scene.workspace.centre)
        x, y = 6 * point.real / np.ptp(space.x), 6 * point.imag / np.ptp(space.y)
        ways = [WAYS[word] for word in place.split() if word in WAYS]
        is_central = [abs(x) < 1.1] * all(way.imag for way in ways) + [abs(y) < 1.1] * all(
            way.real for way in ways
        )
        is_there = all(way.real * x + way.imag * y > 0.9 for way in ways)
        return is_there and (len(ways) == len(place.split()) or all(is_central))

    def beside(self, a, b):
        gap = abs(self.now[a].point - self.now[b].point) - self.now[a].radius - self.now[b].radius
        return self.on_table(a) and gap < BESIDE

    def side(self, a, way, b):
        return (
            self.on_table(a) and abs(cmath.phase((self.now[a].point - self.now[b].point) / WAYS[way])) < SLANT
        )

    def shifted(self, a, way, cm=None):
        shift = (self.now[a].point - self.before[a].point) / WAYS[way]
        if cm is not None:
            return abs(shift - cm / 100) < SAME_PLACE
        return shift.real > SAME_PLACE and abs(cmath.phase(shift)) < SLANT

    def upside_down(self, a):
        return self._change(a)[2, 2] < -0.95

    def tipped(self, a):
        return abs(self._change(a)[2, 2]) < 0.2

    def turned(self, a, degrees=None):
        """Counterclockwise from above."""
        change = self._change(a)
        yaw = complex(change[0, 0], change[1, 0])
        off = abs(cmath.phase(yaw / cmath.rect(1, math.radians(degrees or 0))))
        return change[2, 2] > 0.95 and (off > SAME_TURN if degrees is None else off < SAME_TURN)

    def shows(self, a, glyph):
        """On top, or at the front if the request says so."""
        axis = 0 if re.search(r"front|forward|camera|(fac\w+|towards?) (me|us)", self.sentence) else 2
        return any(self.now[b].glyph_toward(axis) == str(glyph) for b in (self.now if a == "any" else [a]))

    def swapped(self, a, b):
        return all(abs(self.now[c].point - self.before[d].point) < SAME_PLACE for c, d in ((a, b), (b, a)))

    def spells(self, word):
        """From left to right, or down a tower."""
        ways = permutations(self.now, len(word))
        spelling = (way for way in ways if [self.now[a].legend for a in way] == [*word.upper()])
        return any(
            all(self.on(a, b) for a, b in pairwise(way))
            or (self._is_line(way) and all(self.side(b, "right", a) for a, b in pairwise(way)))
            for way in spelling
        )

    def row(self, *colors):
        """In that order, if the request names them all. It may run either way, unless the request says."""
        if not all(color in self.sentence.lower() for color in colors):
            return any(map(self._is_line, permutations(colors)))
        is_free = "left to right" not in self.sentence
        return self._is_line(colors) and (is_free or self.side(colors[-1], "right", colors[0]))

    def circle(self):
        """Of the blocks that the request names, or else of all."""
        colors = [color for color in self.now if color in self.sentence.lower()]
        colors = colors if colors[2:] else [*self.now]
        spokes = np.array([self.now[color].point for color in colors])
        spokes -= spokes.mean()
        steps = np.diff(np.sort(np.angle(spokes)))
        is_even = np.abs(steps * len(colors) / math.tau - 1).max() < 0.35
        return (
            all(map(self.on_table, colors))
            and np.ptp(np.abs(spokes)) < 0.2 * np.abs(spokes).mean()
            and is_even
        )

    def pyramid(self):
        low = [self.now[color] for color in filter(self.on_table, self.now)]
        return any(
            top.rests_on(a) and top.rests_on(b) for top in self.now.values() for a, b in combinations(low, 2)
        )

    def undone(self):
        """In a container, anywhere will do."""
        return all(
            body.lies_like(then := self.before_last[color])
            or any(body.is_in(self.now[c]) and then.is_in(self.before_last[c]) for c in self.now)
            for color, body in self.now.items()
        )

    def _change(self, a):
        return self.now[a].turn @ self.before[a].turn.T

    def _column(self, base):
        return [base, *next((self._column(a) for a in self.now if self.on(a, base)), [])]

    def _is_line(self, colors):
        points = np.array([self.now[color].point for color in colors])
        along = (points - points[0]) / cmath.rect(1, cmath.phase(points[-1] - points[0]))
        steps = np.diff(along.real)
        is_straight = np.abs(along.imag).max() < SAME_PLACE
        return all(map(self.on_table, colors)) and is_straight and steps.min() > 0.02 and steps.max() < 0.11


def has_room(facts: Facts, fact) -> bool:
    """Whether the place that a fact asks for lies in the arm's workspace."""
    match fact:
        case ["shifted", a, way, *cm]:
            point = facts.now[a].point + WAYS[way] * (cm or [5])[0] / 100
        case ["side", _, way, b]:
            point = facts.now[b].point + WAYS[way] * (facts.now[b].radius + 0.06)
        case _:
            return True
    return facts.scene.workspace.distance(point.real, point.imag) == 0


def needlessly_moved(facts: Facts, means) -> list[str]:
    """The objects that have moved, though the request was not about them and they were in nobody's way."""
    now, before = facts.now, facts.before
    movers = {color for fact in means for color in _movers(facts, fact)}
    named = {word for fact in means for word in fact if word in now}
    paths = [np.linspace(before[color].point, now[color].point, 10) for color in movers]

    def is_in_the_way(body):
        if body.color in named:  # what another is put on or by is in the way only of its own neighbours
            others = [each.point for each in before.values() if each is not body]
        else:
            others = [*np.ravel(paths), *(before[color].point for color in named)]
        return any(abs(body.point - point) < HAND for point in others)

    moved = (body for color, body in before.items() if color not in movers and not body.lies_like(now[color]))
    return [body.color for body in moved if not is_in_the_way(body)]


def _movers(facts, fact):
    now, before = facts.now, facts.before
    match fact:
        case ["swapped" | "row", *colors]:
            return colors
        case ["tower" | "pyramid", *_]:
            return [c for c, a in now.items() if any(a.rests_on(b) or b.rests_on(a) for b in now.values())]
        case ["no_towers"]:
            return [c for c, a in before.items() if any(map(a.rests_on, before.values()))]
        # A search for a face may turn any block.
        case ["circle" | "undone"] | ["spells", _] | ["shows", "any", _]:
            return [*now]
    return [fact[1]]
