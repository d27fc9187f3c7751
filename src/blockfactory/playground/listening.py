"""What the parser's rules share: the scene that they speak of, and what they make of a sentence."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.predicates import Goal, NearArea, Predicate, ToSide
from blockfactory.playground.names import (
    BLOCK,
    EVERY,
    Refusal,
    area_named,
    block_named,
    is_spot,
    plain,
    side_named,
)
from blockfactory.skills.goals.destinations import is_near
from blockfactory.skills.language.areas import TOWARD
from blockfactory.skills.language.templates import PLACEHOLDER, Wording
from blockfactory.skills.naming import plain_names
from blockfactory.skills.skill import Skill, is_solved

type Words = Mapping[str, str]  # the `sentence`, the `wording`'s kind, and what each group caught, or nothing
type Rule = Callable[["Listener", Words], "Meaning"]

EIGHTH_TURN = math.pi / 4  # with this tolerance each way, the four sides cover every direction
_LEEWAY = 0.001  # metres
_SIDESTEPS = (0.0, 0.03, -0.03, 0.06, -0.06)
RULES: list[tuple["Said | str", Rule]] = []
_OPENING, _CLOSING = "please|now|can you|could you", "please|thanks|thank you"
COURTESY = f"{_OPENING}|{_CLOSING}"
_AT_ENDS = rf"(?i)^(?:(?:{_OPENING})[ ,]+)+|(?:[ ,.?!]+(?:{_CLOSING}))+[.!?]*$"


@dataclass(frozen=True)
class Meaning:
    """What a sentence asks for: the skill that it belongs to, and the goals that would satisfy it."""

    skill: str
    goals: list[Goal]  # any of which will do, the easiest first
    # The skill's parameters for problems of this kind; None where the goal itself says it better.
    parameters: dict[str, Any] | None = None
    as_built: Callable[[Arrangement], Iterable[Goal]] = field(default=lambda now: (), compare=False)

    def acceptable(self, now: Arrangement) -> list[Goal]:
        """Its goals, and those that `now` meets with another valid choice or order of blocks."""
        return [*self.goals, *(goal for goal in self.as_built(now) if is_solved(goal, now))]


class Said:
    """A skill's wordings of some kinds, by default all. `slots` are patterns for what is not one block."""

    def __init__(self, skill: type[Skill], *kinds: str, **slots: str) -> None:
        self.skill, self.kinds, self.slots = skill, kinds or tuple(skill.templates), slots

    def built_in(self) -> Iterator[tuple[str, Wording]]:
        grammar = self.skill.own_grammar()
        return ((kind, Wording(text)) for kind in self.kinds for text in grammar.texts(kind))

    def of_users(self, skill: Skill) -> Iterator[tuple[str, Wording]]:
        pools = skill.phrasebook.pools if type(skill) is self.skill else {}
        return ((kind, each) for kind in self.kinds for each in pools.get(kind, ()) if each.is_users)


def rule(*forms: Said | str) -> Callable[[Rule], Rule]:
    """Registers a function as the parser's rule for these wordings and patterns. Each is a whole sentence."""

    def register(read: Rule) -> Rule:
        RULES.extend((form, read) for form in forms)
        return read

    return register


def slots_in(text: str, template: str, slots: Mapping[str, str]) -> dict[str, str] | None:
    """What each placeholder and inner group stands for, if the `plain` text has this wording."""
    parts = _parts(template)
    # Compiling the patterns of all templates would take seconds.
    if not all(words in text for words in parts[::2]):
        return None
    found = re.fullmatch(pattern_of(template, slots), text)
    if found is None:
        return None
    names = dict.fromkeys(parts[1::2])
    return found.groupdict("") | {name: found[f"slot{number}"] for number, name in enumerate(names)}


def pattern_of(template: str, slots: Mapping[str, str]) -> str:
    """A template as a pattern for `plain` text. A slot matches its pattern in `slots`, or else a block."""
    seen: list[str] = []

    def group(name: str) -> str:
        if name in seen:
            return f"(?P=slot{seen.index(name)})"
        seen.append(name)
        return f"(?P<slot{len(seen) - 1}>{slots.get(name, BLOCK)})"

    words = (group(part) if number % 2 else re.escape(part) for number, part in enumerate(_parts(template)))
    return " ".join(filter(None, words))


def without_courtesy(text: str) -> str:
    """The text without "please" and the like at its ends."""
    return re.sub(_AT_ENDS, "", text)


@lru_cache(maxsize=4096)
def _parts(template: str) -> tuple[str, ...]:
    """Its `plain` words and its placeholders' names in turn."""
    parts = [each if number % 2 else plain(each) for number, each in enumerate(PLACEHOLDER.split(template))]
    parts[0] = without_courtesy(f"{parts[0]} ").strip()
    parts[-1] = without_courtesy(f" {parts[-1]}").strip()
    return tuple(parts)


@dataclass
class Listener:
    """Resolves one sentence's words for blocks and places, in the arrangement `start`."""

    start: Arrangement
    past: Sequence[Arrangement] = ()  # before each request that can still be undone, oldest first
    phrases: dict[str, int] = field(default_factory=dict)  # those that have named a block

    @property
    def boxes(self) -> list[int]:
        """The objects that a sentence means by "the blocks"."""
        return [block for block in self.start.blocks if self.start.form(block).shape.is_box]

    @property
    def things(self) -> list[int]:
        """Those that it means by "everything": all but containers and equipment."""
        forms = {block: self.start.form(block) for block in self.start.scene.objects}
        return [block for block, form in forms.items() if not form.cavity and not form.shape.traits]

    def name(self, block: int) -> str:
        return plain_names(self.start.scene)[block]

    def block(self, phrase: str) -> int:
        """The slot of the block that a phrase names. The phrase is noted in `phrases`."""
        self.phrases[phrase] = block_named(self.start, phrase)
        return self.phrases[phrase]

    def blocks(self, *lists: str) -> list[int]:
        """The slots that these lists name, none twice. "The blocks" are all, the largest first."""
        found: list[int] = []
        for phrases in lists:
            if re.fullmatch(EVERY, phrases):
                every = self.things if phrases == "everything" else self.boxes
                found += sorted(every, key=lambda block: -min(self.start.size(block)))
            else:
                found += map(self.block, re.findall(rf"\b{BLOCK}", phrases))
        if twice := [block for block in found if found.count(block) > 1]:
            raise Refusal(f"It names {self.name(twice[0])} twice, and a block can be in only one place.")
        return found

    def places(self, block: int, place: str, exact: bool = False) -> list[Predicate]:
        """Where those words put the block. "Next to" leaves the side open. `exact` is as for `NearArea`."""
        if other := re.search(rf"\b{BLOCK}", place):
            if (reference := self.block(other[0])) == block:
                raise Refusal(f"{self.name(block).capitalize()} cannot lie beside itself.")
            said = re.search(r"\b(left|right|front|behind)\b", place)
            sides = [side_named(said[0])] if said else TOWARD
            options = [ToSide(block, reference, side, is_near(place)) for side in sides]
            if not said:
                options = [replace(each, slant=EIGHTH_TURN) for each in options]
            options.sort(key=lambda each: self._trouble(block, each.point(self.start)))
            return [*options]
        area = area_named(place, self.start.scene)
        if (inside := area.receiving(block, self.start.scene, exact)) is None:
            raise Refusal(f"The {area.name} of the table lies outside this scene's workspace.")
        x, y = area.centre
        if is_spot(place):
            return [NearArea(block, (x, x), (y, y), (x, y), exact=True)]
        return [self._straight_into(inside, area.name) if area.name in TOWARD.values() else inside]

    def is_free(self, block: int, point: Sequence[float]) -> bool:
        """Whether the block could be put down and let go there, with nothing cleared away."""
        start = self.start
        return all(
            math.dist(point, start.poses[other][:2]) >= start.radius(other) + start.room(block) - _LEEWAY
            for other in start.blocks
            if other != block and other not in start.covering(block)
        )

    def _trouble(self, block: int, point: tuple[float, float]) -> tuple[float, bool, float]:
        outside = self.start.scene.outside_workspace(*point)
        return outside, not self.is_free(block, point), math.dist(point, self.start.poses[block][:2])

    def _straight_into(self, strip: NearArea, word: str) -> NearArea:
        """Aims at a free place in a strip of the table, as nearly straight toward that side as can be."""
        scene, (x, y, *_) = self.start.scene, self.start.poses[strip.block]
        assert strip.aim
        steps = product(_SIDESTEPS, _SIDESTEPS[:3])
        points = (
            (x + aside * scene.scale, strip.aim[1] + deeper * scene.scale)
            if word in ("left", "right")
            else (strip.aim[0] + deeper * scene.scale, y + aside * scene.scale)
            for aside, deeper in steps
        )
        inner = Rectangle(strip.x, strip.y).shrunk(scene.tolerance)
        for point in points:
            is_within = not inner.distance(*point) and not scene.outside_workspace(*point)
            if is_within and self.is_free(strip.block, point):
                return replace(strip, aim=point, exact=True)
        return strip
