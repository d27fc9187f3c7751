"""An episode's goal as an entry of a recipe, which draws that goal in new scenes."""

import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import Found, Goal, Predicate, Slot, Spells
from blockfactory.planner.shapes.registry import DEFAULT_SHAPE
from blockfactory.planner.subgoals import foreseen
from blockfactory.playground.goals import fact_words
from blockfactory.playground.names import COLOR, Refusal, plain
from blockfactory.playground.parser import Request, understand
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.goals.facts import predicates
from blockfactory.skills.naming import plain_names
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import NoProblem, Skill, Streams, is_solved
from blockfactory.skills.tasks.custom import Custom

_TRIALS = 3  # scenes in which a stated goal must be what its sentence asks for
_OF_THE_START = "it depends on how the blocks lay at the start"
_SLOTS = (Slot, Slot | None, tuple[Slot, ...])

type Names = dict[int, str]  # what the entry calls each block, by slot


class LeftOpen(Refusal):
    """The sentence does not say which block goes where, so an entry's instruction would not either."""

    def __init__(self) -> None:
        super().__init__("its sentence does not name each block and its place")


@dataclass(frozen=True)
class Wanted:
    """A goal that was met, with a request for it that needs no earlier one."""

    request: Request
    goal: Goal
    own: Sequence[Skill]  # of the scene's recipe

    @property
    def skill(self) -> Skill:
        """The skill that the goal belongs to: the recipe's own, or else one with its default parameters."""
        name = self.request.meaning.skill
        if found := [part for each in self.own for part in (each, *each.parts) if part.name == name]:
            return found[0]
        return skills()[name]()

    def exact_entry(self) -> dict[str, Any]:
        """A `custom` entry with this very goal. Raises a `Refusal` with the reason if there is none."""
        names, scene = self._names(), self.request.start.scene
        among = [names[block] for block in self._searched if block in self.request.phrases.values()]
        sentence = self._template(names).removesuffix(".") + self._narrowing(names) + "."
        # Neither its colour nor its place in the sentence may give away which block has a hidden glyph.
        turns = [dict(zip(among, among[n:] + among[:n], strict=True)) for n in range(len(among) or 1)]
        said = ({name: f"{{{turn.get(name, name)}}}" for name in names.values()} for turn in turns)
        colors = {names[b]: scene.blocks[b].color for b in self._colored if b not in self._searched}
        is_mixed = any(block.shape != DEFAULT_SHAPE for block in scene.blocks)
        shapes = {name: self.request.start.form(block).shape.noun for block, name in names.items()}
        entry = {
            "skill": Custom.name,
            "goal": [_stated(fact, names) for fact in self._facts],
            "instructions": list(map(sentence.format_map, said)),
            "block_colors": colors,
            "block_shapes": is_mixed and shapes,
        }
        return {key: value for key, value in entry.items() if value}

    def skill_entry(self) -> dict[str, Any] | None:
        """The entry that draws goals of the same kind, if the skill has parameters for that."""
        meaning = self.request.meaning
        return {"skill": meaning.skill, **meaning.parameters} if meaning.parameters else None

    def check(self, stated: Custom, domain: Domain) -> None:
        """Raises a `Refusal` unless, in that domain's scenes, `exact_entry` does what the sentence says."""
        template = self._template(self._names())
        for trial in range(_TRIALS):
            try:
                problem = stated.draw(domain, Streams(f"playground/entry {trial}"))
            except NoProblem as reason:
                raise Refusal(_OF_THE_START if str(reason).endswith("from the start") else reason) from None
            start = Arrangement.at_start(problem.scene)
            words = dict(zip(stated.names, plain_names(problem.scene), strict=False))
            meaning = understand(template.format_map(words), start, self.own).meaning
            end = foreseen(problem.goal, start)
            if not any(is_solved(goal, end) for goal in meaning.acceptable(end)):
                raise Refusal("in a new scene, its sentence would ask for something else")

    @property
    def _searched(self) -> tuple[int, ...]:
        """The blocks of a search among several."""
        searches = (fact for fact in self.goal if isinstance(fact, Found) and not isinstance(fact, Spells))
        return next((fact.among for fact in searches if fact.among[1:]), ())

    @property
    def _facts(self) -> Goal:
        """The goal. A search that names no blocks is among all, however many a new scene has."""
        is_open = self._searched and not self.request.phrases
        return tuple(replace(f, among=()) if is_open and isinstance(f, Found) else f for f in self.goal)

    @property
    def _colored(self) -> list[int]:
        """The named blocks, but those that the sentence knows by their shape alone."""
        blocks = self.request.start.scene.blocks
        named = self.request.phrases.items()
        return [block for phrase, block in named if blocks[block].faces or re.search(rf"\b{COLOR}\b", phrase)]

    def _names(self) -> Names:
        request, facts = self.request, self._facts
        if any(fact.needs_equipment for fact in facts):
            raise Refusal("only their own skills bring racks, vials and tubing")
        blocks = dict.fromkeys(block for fact in facts for block in _blocks_in(fact))
        is_loose = request.meaning.parameters is not None and any(request.meaning.as_built(request.start))
        if is_loose or blocks.keys() - {*request.phrases.values(), *self._searched}:
            raise LeftOpen
        if set(request.phrases.values()) - blocks.keys():
            raise Refusal(_OF_THE_START)
        phrases = sorted(request.phrases, key=plain(request.understood).find)
        in_order = dict.fromkeys((*map(request.phrases.__getitem__, phrases), *blocks))
        return {block: f"block{number}" for number, block in enumerate(in_order, 1)}

    def _template(self, names: Names) -> str:
        """The sentence, with a placeholder for each block."""
        template, phrases = re.sub("[{}]", "", self.request.understood), self.request.phrases
        for phrase in sorted(phrases, key=len, reverse=True):
            typed = r"\b" + r"[\W_]+".join(map(re.escape, phrase.split())) + r"\b"
            template, count = re.subn(typed, f"{{{names[phrases[phrase]]}}}", template, flags=re.IGNORECASE)
            if not count and f"{{{names[phrases[phrase]]}}}" not in template:
                raise LeftOpen
        return template

    def _narrowing(self, names: Names) -> str:
        """Words for the choices that the sentence left open and the goal has made, such as a side."""
        start, others = self.request.start, self.request.meaning.goals
        chosen = [f for f in self.goal if f.block not in self._searched and any(f not in g for g in others)]
        slots = [f"{{{names.get(block)}}}" for block in start.blocks]
        clauses = dict.fromkeys(
            f"{slots[fact.block]} ends up {fact_words(fact, start.scene).format(*slots)}" for fact in chosen
        )
        return ", so that " + " and ".join(clauses).replace("{block1} ends", "it ends", 1) if clauses else ""


def _blocks_in(fact: Predicate) -> list[int]:
    values = (getattr(fact, field.name) for field in fields(fact) if field.type in _SLOTS)
    parts = (part for value in values for part in (value if isinstance(value, tuple) else [value]))
    return [part for part in parts if part is not None]


def _stated(fact: Predicate, names: Names) -> dict[str, Any]:
    """A fact as a recipe writes it: with a list of its arguments, or a map if one has left its default."""

    def written(value: Any, is_block: bool) -> Any:
        if isinstance(value, tuple):
            return [written(part, is_block) for part in value]
        return names[value] if is_block else round(value, 4) if isinstance(value, float) else value

    given = [field for field in fields(fact) if getattr(fact, field.name) != field.default]
    values = {field.name: written(getattr(fact, field.name), field.type in _SLOTS) for field in given}
    name = next(name for name, kind in predicates().items() if kind is type(fact))
    return {name: [*values.values()] if all(field.default is MISSING for field in given) else values}
