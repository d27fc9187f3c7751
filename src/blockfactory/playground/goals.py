"""A goal in words."""

import math

from blockfactory.planner import predicates as facts
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.predicates import Goal, Predicate
from blockfactory.planner.predicates.slotting import InSlot
from blockfactory.planner.scene import Scene
from blockfactory.playground.names import strip_named
from blockfactory.skills.goals.rows import DIRECTIONS
from blockfactory.skills.language.areas import area_at, areas, side_words
from blockfactory.skills.naming import plain_names


def goal_lines(goal: Goal, scene: Scene) -> list[str]:
    """The goal in words, with a sentence for each block."""
    names, lines = plain_names(scene), []
    for block in dict.fromkeys(predicate.block for predicate in goal):
        parts = dict.fromkeys(fact_words(predicate, scene) for predicate in goal if predicate.block == block)
        lines.append(f"T{names[block][1:]}: {', '.join(parts).format(*names)}")
    return lines


def fact_words(predicate: Predicate, scene: Scene) -> str:
    """What follows "the block is". Each other block is its slot in braces."""
    match predicate:
        case facts.Stays():
            return "where it is now"
        case facts.Shows(upright=True):
            return f"{predicate.words}, upright"
        case facts.Flipped(toward=side):
            return f"flipped toward the {side.replace('behind', 'back')}"
        case facts.Turned(angle=angle):
            return f"turned {abs(math.degrees(angle)):.0f} degrees {'counter' * (angle > 0)}clockwise"
        case facts.Aligned(reference=other):
            return f"square with {'the table' if other is None else f'{{{other}}}'}"
        case facts.At(x=x, y=y):
            return f"on the {area_at(scene, x, y).name} spot"
        case facts.Grouped(side=side):
            return f"in its group, going {DIRECTIONS[side]}"
        case facts.NearArea(aim=(x, y)) if predicate.x == (x, x):
            return f"on the {area_at(scene, x, y).name} spot"
        case facts.InRow(references=(last,), side=side):
            return facts.Beside(predicate.block, last, side).words
        case facts.InRow(row=blocks, side=side):
            return f"first in a row {DIRECTIONS[side]}" if blocks[1:] else "on the table"
        case facts.InCircle(circle=blocks, width=width, clockwise=clockwise):
            place, way = blocks.index(predicate.block), "clockwise" if clockwise else "counterclockwise"
            return (
                f"{way} from {{{blocks[place - 1]}}}" if place else f"in a circle {100 * width:.0f} cm across"
            )
        case facts.InArea(x=x, y=y):
            return _area_words(Rectangle(x, y), scene)
        case facts.Offset(reference=other, dx=dx, dy=dy):
            distance, way = 100 * math.hypot(dx, dy), side_words(math.atan2(dy, dx))
            return f"{distance:.0f} cm from {{{other}}}, toward the {way}"
        case facts.Clear(side=side):
            return f"with nothing to its {side}"
        case facts.OutOf(container=other):
            return f"on the table, {scene.blocks[other].form.shape.out_of} {{{other}}}"
        case InSlot(rack=rack, first_free=True):
            return f"in the first free slot of {{{rack}}}"
        case InSlot(rack=rack, slots=(first, *others)):
            return f"in {f'a slot from {first} to {others[-1]}' if others else f'slot {first}'} of {{{rack}}}"
        case facts.Lifted():
            return "held above the table"
        case facts.Ungrasped():
            return "never grasped"
        case facts.Unflipped():
            return "with the same face up"
    return predicate.words_in(scene) or (
        "on the table" if isinstance(predicate, facts.OnTable) else type(predicate).__name__
    )


def _area_words(bounds: Rectangle, scene: Scene) -> str:
    strips = (strip_named(word, scene) for word in ("left", "center", "right", "back", "halfway", "front"))
    if name := next((area.name for area in (*areas(scene), *strips) if area.bounds == bounds), None):
        return "halfway back" if name == "halfway" else f"in the {name} part of the table"
    return "in the stated part of the table"
