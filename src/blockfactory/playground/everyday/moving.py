"""Readings of clauses that move objects across the table."""

import re

from blockfactory.planner.predicates import SIDES, InArea
from blockfactory.playground.changes import has_moved
from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context
from blockfactory.playground.everyday.mentions import THING
from blockfactory.playground.everyday.placing import ON_THE_WAY, PUT, WAYS, check_source, contained, stacked
from blockfactory.playground.names import Refusal, strip_named
from blockfactory.skills.language.areas import TOWARD

_PUSH = "push|slide|shove|nudge"
_MOVE = f"{PUT}|{_PUSH}|scoot|scooch|drag|pull|bump|budge"
AREA = (
    "(?:in|at|to|on|along|near|toward|next to|closer to) (?:the )?"
    f"(?P<area>(?:front|back|middle) (?:left|right|middle)|{WAYS}|middle)(?P<region> side| spot)?"
)
_PUSHED = "(?P<unlifted>unlifted)|along the table"
_DISTANCE = r"(?:by )?(\d*\.?\d+) (cm|mm|meters|inches)"
_DIRECTION = (
    f"(?:(?:to|toward|closer to) (?:the )?({WAYS})|(left|right|forward|backward|back|closer|nearer|away))"
)
_MORE = "(?:(?:slightly|further|more|over) )*"
_STEP = f"{_MORE}(?:{_DISTANCE} )?{_MORE}{_DIRECTION}(?: {_DISTANCE}(?! (?:to|left|right|forward|back)))?"
_CENTIMETRES = {"cm": 1, "mm": 0.1, "meters": 100, "inches": 2.54}
_SAME_WAY = {"forward": "front", "closer": "front", "nearer": "front", "backward": "back", "away": "back"}

reading = Readings()


@reading(
    _MOVE,
    f"(?:(?:to|on|at|in) )?(?:the )?(?P<side>{WAYS})(?: side)? of (?P<other>{THING})"
    f"|(?:to|on) (?:its|(?P<owner>{THING}) 's) (?P<own_side>left|right)(?: side)?"
    f"|(?P<relation>behind|next to|by|to|toward|with|in with) (?P<near>{THING})"
    "(?:(?: ,)? on (?:the|its) (?P<which>left|right)(?: side)?)?",
    may_have=(*ON_THE_WAY, _PUSHED),
)
def put_beside(clause: Clause, context: Context) -> list[str]:
    """Reads "put yellow next to red", "slide it behind the tower". "To" a container is into it."""
    said, blocks = clause.said, clause.subjects(context)
    check_source(clause, context, blocks)
    other = context.one(said["other"] or said["owner"] or said["near"], inside=said["relation"] == "to")
    form, holder = context.now.form(other), context.container_of(other)
    if said["relation"] == "to" and (form.cavity or form.shape.slots) and not _is_push(clause):
        return contained(context, blocks, other)
    if said["relation"].endswith("with") and holder is not None:
        return contained(context, blocks, holder)
    if said["relation"] == "to" and blocks[0] in context.tower_of(blocks[0])[1:]:
        return [stacked(context, [other, *blocks])]
    side = said["side"] or said["own_side"] or said["which"] or "back" * (said["relation"] == "behind")
    words = {"": "next to", "front": "in front of", "back": "behind"}.get(side, f"to the {side} of")
    under = context.tower_of(other)[0] if holder is None else holder
    return [_taken(clause, context, block, f"{words} {context.tokens([under])}") for block in blocks]


@reading(_MOVE, f"(?:further )?away from (?P<other>{THING})", may_have=("(?P<little>slightly)", _PUSHED))
def move_away(clause: Clause, context: Context) -> list[str]:
    """Reads "move red away from blue", toward the side that it is on already."""
    block, other = context.one(clause.objects), context.one(clause.said["other"])
    x, y = (context.now.poses[block][axis] - context.now.poses[other][axis] for axis in (0, 1))
    side = max(TOWARD, key=lambda side: SIDES[side][0] * x + SIDES[side][1] * y)
    return [
        _shifted(
            clause, context, block, f"{'a little ' * bool(clause.said['little'])}toward the {TOWARD[side]}"
        )
    ]


@reading(
    _MOVE,
    f"(?:back )?(?P<steps>{_STEP}(?:(?: ,)?(?: and)? {_STEP})?)(?! side| spot| middle| of)",
    may_have=("(?:by )?(?P<little>slightly)", "(?P<more>further|(?:some )?more)", "over|across", _PUSHED),
)
def shift(clause: Clause, context: Context) -> list[str]:
    """Reads "move red 10 cm to the right", "nudge it left a bit", "move red to the left"."""
    steps, said = clause.said["steps"], clause.said
    if corner := re.fullmatch("(?:over )?to (?:the )?((?:front|back) (?:left|right))", steps):
        return _to_area(clause, context, corner[1])
    blocks = _movers(clause, context)
    is_back = steps == "back" and not (said["little"] or said["more"] or _is_push(clause))
    if is_back and any(has_moved(blocks[0], then, context.now) for then in context.past):
        return [f"Put {context.tokens([block])} back as it was" for block in blocks]
    is_little = said["little"] or "slightly" in steps or said["verb"] in ("nudge", "bump", "budge")
    parts = []
    for number, unit, named, alone, late_number, late_unit in re.findall(_STEP, steps):
        if number and late_number:
            raise Refusal("A move in one direction has one distance.")
        amount = "a little " * bool(is_little)
        if unit or late_unit:
            amount = f"{float(number or late_number) * _CENTIMETRES[unit or late_unit]:.4g} cm "
        parts.append(f"{amount}toward the {named or _SAME_WAY.get(alone, alone)}")
    if steps == "away" and said["verb"] not in ("move", *_PUSH.split("|")):
        raise Refusal('Say where "away" is.')
    way = re.fullmatch(f"(?:over )?to (?:the )?({WAYS})", steps) if not (is_little or said["more"]) else None
    sentences = []
    for block in _bases(clause, context, blocks):
        if way and blocks[1:]:
            sentences.append(_taken(clause, context, block, in_area(way[1])))
        elif way:
            sentences.append(to_the_side(context, block, way[1], _is_push(clause)))
        else:
            sentences.append(_shifted(clause, context, block, " and ".join(parts)))
    return [*sentences, *_rebuilt(clause, context, blocks)]


@reading(_MOVE, AREA, may_have=("all the way", *ON_THE_WAY, _PUSHED))
@reading(_MOVE, f"all the way (?P<area>{WAYS}|forward|backward)", may_have=("over", _PUSHED))
def move_to_area(clause: Clause, context: Context) -> list[str]:
    """Reads "bring purple over to the right side"."""
    return _to_area(clause, context, _SAME_WAY.get(clause.said["area"], clause.said["area"]))


@reading("middle")
def center(clause: Clause, context: Context) -> list[str]:
    """Reads "center the red block"."""
    return _to_area(clause, context, "middle")


def in_area(area: str) -> str:
    """A part of the table, as the skills' sentences word it."""
    return f"in the {area.replace(' middle', ' center')}{' part' * (area != 'middle')} of the table"


def _to_area(clause: Clause, context: Context, area: str) -> list[str]:
    blocks = _movers(clause, context)
    check_source(clause, context, blocks)
    place = f"on the {area} spot" if clause.said["region"] == " spot" else in_area(area)
    moves = [_taken(clause, context, block, place) for block in _bases(clause, context, blocks)]
    return [*moves, *_rebuilt(clause, context, blocks)]


@reading(f"{_MOVE}|arrange", "(?:closer )?together")
def bring_together(clause: Clause, context: Context) -> list[str]:
    """Reads "put red and blue next to each other"."""
    if len(blocks := clause.subjects(context)) == 2:
        return [_taken(clause, context, blocks[0], f"next to {context.tokens(blocks[1:])}")]
    return [f"Line up {context.tokens(blocks)}"]


def _movers(clause: Clause, context: Context) -> list[int]:
    """Its subjects. Just after a tower of three or more is built, "it" is the whole of that."""
    blocks, kinds = clause.subjects(context), [each.kind for each in context.mentioned(clause.objects)]
    return context.tower_of(blocks[0]) if kinds == ["it"] and context.subjects[1:] else blocks


def _is_tower(clause: Clause, context: Context, blocks: list[int]) -> bool:
    kinds = [each.kind for each in context.mentioned(clause.objects)]
    is_whole = len(blocks) > 1 and blocks == context.tower_of(blocks[0])
    return kinds == ["tower"] or (kinds in (["them"], ["it"]) and is_whole)


def _bases(clause: Clause, context: Context, blocks: list[int]) -> list[int]:
    """A tower moves as its lowest block does, and is then `_rebuilt`."""
    if not _is_tower(clause, context, blocks):
        return blocks
    if sum(map(context.now.lies_on_table, blocks)) > 1 or _is_push(clause):
        raise Refusal("The arm moves a tower only by building it anew, and one at a time.")
    return blocks[:1]


def _rebuilt(clause: Clause, context: Context, blocks: list[int]) -> list[str]:
    return [stacked(context, blocks)] * _is_tower(clause, context, blocks)


def _is_push(clause: Clause) -> bool:
    return bool(clause.said["unlifted"]) or clause.said["verb"] in _PUSH.split("|")


def to_the_side(context: Context, block: int, side: str, is_push: bool) -> str:
    """The sentence for "to the left": into that part of the table or, for a block that is there, further."""
    bounds, name = strip_named(side, context.now.scene).bounds, context.tokens([block])
    if InArea(block, bounds.x, bounds.y).holds(context.now):
        return f"{'Push' if is_push else 'Move'} {name} further toward the {side}"
    return f"{f'Push {name} until it is' if is_push else f'Put {name}'} {in_area(side)}"


def _taken(clause: Clause, context: Context, block: int, place: str) -> str:
    name = context.tokens([block])
    return f"Push {name} until it is {place}" if _is_push(clause) else f"Put {name} {place}"


def _shifted(clause: Clause, context: Context, block: int, steps: str) -> str:
    return f"{'Push' if _is_push(clause) else 'Move'} {context.tokens([block])} {steps}"
