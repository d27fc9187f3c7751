"""A goal in words, and as an entry of a recipe."""

import re
from dataclasses import fields
from typing import Any

from blockfactory.planner import predicates as facts
from blockfactory.planner.predicates import Goal, Predicate, Slot
from blockfactory.planner.scene import Scene
from blockfactory.playground.names import COLOR
from blockfactory.playground.parser import Request
from blockfactory.skills.areas import area_at
from blockfactory.skills.facts import predicates
from blockfactory.skills.naming import plain_names


def goal_lines(goal: Goal, scene: Scene) -> list[str]:
    """A sentence for each block."""
    names, lines = plain_names(scene), []
    for block in dict.fromkeys(predicate.block for predicate in goal):
        parts = dict.fromkeys(_words(predicate) for predicate in goal if predicate.block == block)
        lines.append(f"T{names[block][1:]}: {', '.join(parts).format(*names)}")
    return lines


def _words(predicate: Predicate) -> str:
    match predicate:
        case facts.Stays():
            return "where it is now"
        case facts.Shows(upright=True):
            return f"{predicate.words}, upright"
        case facts.Flipped(toward=side):
            return f"flipped toward the {side.replace('behind', 'back')}"
        case facts.Aligned(reference=other):
            return f"square with {'the table' if other is None else f'{{{other}}}'}"
        case facts.At(x=x, y=y):
            return f"on the {area_at(x, y).name} spot"
        case facts.InArea(x=x, y=y):
            return f"within x {x[0]:.2f} to {x[1]:.2f} and y {y[0]:.2f} to {y[1]:.2f}"
        case facts.Offset(reference=other, dx=dx, dy=dy):
            return f"{dx:+.2f} m in x and {dy:+.2f} m in y from {{{other}}}"
        case facts.Clear(side=side):
            return f"with nothing to its {side}"
    others = {"Ungrasped": "never grasped", "Unflipped": "with the same face up", "OnTable": "on the table"}
    return predicate.words or others.get(type(predicate).__name__, type(predicate).__name__)


def recipe_entry(request: Request, goal: Goal) -> dict[str, Any]:
    """The value of an entry whose problems are like this one, in scenes of their own."""
    meaning, scene = request.meaning, request.start.scene
    if meaning.parameters is not None:
        return {"skill": meaning.skill, **meaning.parameters}
    names = {block: f"block{n}" for n, block in enumerate(dict.fromkeys(request.phrases.values()), 1)}
    template = re.sub("[{}]", "", request.sentence)
    for phrase in sorted(request.phrases, key=len, reverse=True):
        typed = r"\b" + r"[\W_]+".join(phrase.split()) + r"\b"
        template = re.sub(typed, f"{{{names[request.phrases[phrase]]}}}", template, flags=re.IGNORECASE)
    colored = (block for phrase, block in request.phrases.items() if re.search(rf"\b{COLOR}\b", phrase))
    colors = {names[block]: scene.blocks[block].color for block in colored}
    return {
        "skill": "custom",
        "goal": [_stated(predicate, names) for predicate in goal],
        "instructions": [template[0].upper() + template[1:].rstrip(".!? ") + "."],
        **({"block_colors": colors} if colors else {}),
    }


def _stated(predicate: Predicate, names: dict[int, str]) -> dict[str, Any]:
    def written(value: Any, is_block: bool) -> Any:
        if isinstance(value, tuple):
            return [written(part, is_block) for part in value]
        return names[value] if is_block else round(value, 4) if isinstance(value, float) else value

    slots = (Slot, Slot | None, tuple[Slot, ...])
    given = ((getattr(predicate, field.name), field.type in slots) for field in fields(predicate))
    name = next(name for name, kind in predicates().items() if kind is type(predicate))
    return {name: [written(value, is_block) for value, is_block in given if value is not None]}
