"""Readings of clauses that put objects on or in others, or in each other's places."""

import re

from blockfactory.planner.glyphs import spoken
from blockfactory.planner.predicates.slotting import occupants
from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context, is_open
from blockfactory.playground.everyday.mentions import THING, THINGS
from blockfactory.playground.names import Refusal, glyph_named

PUT = (
    "put|place|set|move|bring|take|get|have|go|stick|position|lay|drop|pop|plop|plonk|throw|toss|chuck"
    "|carry|transfer"
    "|relocate|reposition|shift|send|leave|balance|rest|sit|add|insert|load|dump|gather|collect|lift"
    "|return|stand|pack"
)
WAYS = "left|right|front|back"
_FROM = f"(?:from|off|out of) (?P<source>{THING})|from the (?:table|(?:{WAYS}|middle)(?: side)?)"
ON_THE_WAY = (_FROM, "back", "down", "over|across", "up", "away", "on the table")
_LATER = f"(?:, |and )*then (?:add |put )?(?P<later>{THINGS})(?: on top|$)"

reading = Readings()


@reading(
    f"{PUT}|stack|pile",
    f"(?:on|over) (?P<base>{THING})(?P<lower>(?: on {THING})*)",
    may_have=(
        _LATER,
        *ON_THE_WAY,
        "in (?:that|this) order",
    ),
)
@reading("add", f"to (?P<base>{THING})", may_have=("on top",))
@reading(f"{PUT}|stack|pile", "on top|on there|(?:at|on|to) the top", may_have=(_LATER, *ON_THE_WAY))
def put_on(clause: Clause, context: Context) -> list[str]:
    """Reads "put red on blue", "red on green on blue", "add yellow to the tower", "now green on top"."""
    said = clause.said
    if said["base"] and not (said["lower"] or said["later"]) and (sentence := _own_face_up(clause, context)):
        return [sentence]
    if said["base"] and any(map(is_open, context.mentioned(clause.objects))):
        base, blocks = context.one(said["base"]), clause.subjects(context)
    else:
        blocks = clause.subjects(context)
        base = context.one(said["base"]) if said["base"] else _top(context)
    check_source(clause, context, blocks)
    blocks += context.objects(said["later"]) if said["later"] else []
    if said["lower"]:
        return [stacked(context, [*context.objects(said["lower"])[::-1], base, *blocks])]
    if context.now.form(base).shape.traits or context.now.form(base).cavity:
        return contained(context, blocks, base)
    if blocks[1:]:
        return [f"Stack {context.tokens(blocks)} on {context.tokens([base])}, in that order"]
    return [f"Put {context.tokens(blocks)} on {context.tokens([base])}"]


def _own_face_up(clause: Clause, context: Context) -> str:
    """Words such as "get the star on top of red" are about a face, if the star is on no other block."""
    if [each.kind for each in context.mentioned(clause.objects)] != ["symbol"]:
        return ""
    glyph = glyph_named(context.mentioned(clause.objects)[0].said["sign"])
    holders = [block for block, its in enumerate(context.now.scene.blocks) if glyph in its.faces]
    if holders != context.objects(clause.said["base"]):
        context.taken.clear()
        return ""
    return f"Turn {context.tokens(holders)} so that {spoken(glyph)} is on top"


def stacked(context: Context, blocks: list[int]) -> str:
    """The sentence for a tower of these blocks, from the bottom up."""
    if len(blocks) == 2:
        return f"Put {context.tokens(blocks[1:])} on {context.tokens(blocks[:1])}"
    return f"Stack {context.tokens(blocks)}, from the bottom up"


def _top(context: Context) -> int:
    """What "on top" means: the tower that was last spoken of, or the only one."""
    if not context.subjects and len(context.towers) == 1:
        return context.towers[0][-1]
    return context.tower_of(context.one(""))[-1]


@reading(PUT, f"under (?P<top>{THING})")
def put_under(clause: Clause, context: Context) -> list[str]:
    """Reads "put blue under red"."""
    return [stacked(context, [context.one(clause.objects), *context.objects(clause.said["top"])])]


@reading(
    f"{PUT}|fit|tidy|sort", f"in (?P<container>{THING})|in there|inside|in(?= too|$)", may_have=ON_THE_WAY
)
def put_in(clause: Clause, context: Context) -> list[str]:
    """Reads "drop the cube in the box", "the ball in there too"."""
    blocks = clause.subjects(context)
    check_source(clause, context, blocks)
    return contained(context, blocks, context.one(clause.said["container"], inside=True))


@reading("add")
def add(clause: Clause, context: Context) -> list[str]:
    """Reads "add yellow", to the container or the tower that was last spoken of."""
    blocks, last = clause.subjects(context), context.one("")
    if (container := context.container_of(last)) is not None:
        return contained(context, blocks, container)
    if not (tower := context.tower_of(last))[1:]:
        raise Refusal("Say what to add it to.")
    return [stacked(context, [tower[-1], *blocks])]


@reading("fill", f"with (?P<contents>{THINGS})", may_have=("up",))
def fill(clause: Clause, context: Context) -> list[str]:
    """Reads "fill the box with the balls"."""
    return contained(
        context, context.objects(clause.said["contents"]), context.one(clause.objects, inside=True)
    )


def contained(context: Context, blocks: list[int], container: int) -> list[str]:
    """The sentences that put these objects in a container or a rack."""
    form, there = context.now.form(container), context.tokens([container])
    if form.shape.traits:
        return [f"Put {context.tokens([block])} in {there}" for block in blocks]
    if not form.cavity:
        raise Refusal(f"Nothing can go inside {context.listener.name(container)}.")
    return [f"Put {context.tokens(blocks)} {form.shape.into} {there}"]


@reading(
    PUT,
    r"(?:in|at|to) (?P<slot>(?:slot |position |hole )?[a-z]\d+|the first (?:free|empty) "
    r"(?:slot|position|hole))",
    may_have=(f"(?:of|in) (?P<rack>{THING})", *ON_THE_WAY),
)
def put_in_slot(clause: Clause, context: Context) -> list[str]:
    """Reads "now move it to B3"."""
    vial, said = context.one(clause.objects), clause.said
    check_source(clause, context, [vial])
    rack = f" of {context.tokens([context.one(said['rack'], inside=True)])}" if said["rack"] else ""
    return [
        f"Put {context.tokens([vial])} in {re.sub(r'\w\d', lambda name: name[0].upper(), said['slot'])}{rack}"
    ]


@reading(
    "swap|switch|exchange|trade|interchange",
    may_have=(
        "(?:the |their |'s )?(?:places?|positions?|spots?|locations?)(?: of)?",
        "'s(?: place| position)?",
        f"(?:with|for) (?P<other>{THING})",
        "around|round|over",
        "back",
        f"where(?= {THING})",
        "are$",
    ),
)
def swap(clause: Clause, context: Context) -> list[str]:
    """Reads "switch the blue and yellow blocks", "swap it with red"."""
    blocks = clause.subjects(context) if clause.objects or clause.said["other"] else context.named
    blocks += context.objects(clause.said["other"]) if clause.said["other"] else []
    if len(blocks) != 2:
        raise Refusal(f"A swap is of two objects, and this names {len(blocks)}.")
    return [f"Swap {context.tokens(blocks)}"]


@reading(
    PUT,
    f"where (?P<other>{THING}) is(?: ,| and)+ (?:put )?(?P<again>{THING}) where (?P<first>{THING}) "
    "(?:is|was)",
)
def swap_in_full(clause: Clause, context: Context) -> list[str]:
    """Reads "put red where green is, and green where red is"."""
    blocks = context.objects(f"{clause.objects} {clause.said['other']}")
    if blocks != context.objects(f"{clause.said['first']} {clause.said['again']}"):
        raise Refusal("Only two objects can take each other's places.")
    return [f"Swap {context.tokens(blocks)}"]


def check_source(clause: Clause, context: Context, blocks: list[int]) -> None:
    """Refuses "from the bowl" or "off blue", if that is not where the blocks are."""
    for mention in context.mentioned(clause.said["source"]):
        others = (
            [b for b in context.named if set(blocks) <= set(context.now.covering(b))]
            if mention.kind == "it"
            else []
        )
        others = others or context.objects(clause.said["source"])
        held = {*others, *(each for other in others for each in context.now.covering(other))}
        for rack in (other for other in others if context.now.form(other).shape.slots):
            held.update(occupants(context.now, rack, rack).values())
        if apart := [block for block in blocks if block not in held or others == [block]]:
            place = "in" if context.now.form(others[0]).cavity else "on"
            name = mention.text if others[1:] else context.listener.name(others[0])
            raise Refusal(f"{context.listener.name(apart[0]).capitalize()} is not {place} {name}.")
