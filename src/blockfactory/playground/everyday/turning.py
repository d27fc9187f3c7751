"""Readings of clauses about which way a block faces."""

import re

from blockfactory.planner.glyphs import spoken
from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context
from blockfactory.playground.everyday.mentions import FACE, THING, THINGS
from blockfactory.playground.everyday.taking import taken_apart
from blockfactory.playground.names import Refusal, glyph_named, top_glyph
from blockfactory.skills.tasks.rotate import IN_PLACE

_ROTATE = "rotate|turn|spin|twist|swivel|pivot|give"
_TIP = "tip|flip|roll|topple|tilt|knock|tumble"
_ANY_TURN = f"{_ROTATE}|{_TIP}|orient|reorient|make|get|have|put|set|place|bring|leave|change"
_SHOW = "show|shows|display|reveal|expose|find|locate|look for|search for|hunt for|where is|which block has"
_UP = (
    "(?:(?:facing|faces|face|pointing|points|side|showing) )?"
    "(?:up|on top|(?:on|at|to) the top(?: side| face)?)"
)
_FRONT = (
    "(?:(?:facing|faces|face|pointing|points|showing) )?(?:forward|(?:(?:on|at|to|in|toward) )?"
    "(?:the |its )?front(?: side)?)"
)
_WHERE = f"(?:is |'s |ends up |put )?(?:{_UP}|(?P<front>{_FRONT}))"
_UPRIGHT = "(?P<upright>upright|(?:the )?right way up)"
_OWNER = f"(?:on|of|from) (?P<owners>{THINGS})"
_SO = "(?:so|until|till|with|to have|to get|to put)"
_SEES = (
    "(?:@\\d+ (?:shows|has|displays|is showing)|to show|to display|to reveal|to|show|shows|showing|"
    "(?:i|you|we) (?:can )?see)"
)
_SLIGHT_TURN = 20  # degrees

reading = Readings()


@reading(
    _SHOW,
    f"(?:me |us )?(?P<face>{FACE})",
    may_have=(
        f"(?:and|,|then)(?: then)? (?:turn|put|flip|leave|make) @\\d+ {_UP}",
        _UPRIGHT,
        _WHERE,
        _OWNER,
        "me|us",
    ),
)
@reading(_ANY_TURN, f"(?:{_SO} )?{_SEES} (?P<face>{FACE})", may_have=(_UPRIGHT, _WHERE, "over|around"))
@reading(
    _ANY_TURN,
    f"(?:{_SO} )?(?P<face>{FACE})(?: {_OWNER})? (?:{_WHERE}|(?:is |'s )?(?:showing|visible|shown)|shows)",
    may_have=(_UPRIGHT, _OWNER.replace("owners", "late_owners"), "over|around"),
)
@reading("turn", f"up (?P<face>{FACE})", may_have=(_OWNER,))
@reading("show", f"(?P<owners>{THING}) 's (?P<face>{FACE})", may_have=("me|us", _WHERE))
def show_face(clause: Clause, context: Context) -> list[str]:
    """Reads "show me the heart", "turn green so the K is facing up"."""
    said, now = clause.said, context.now
    glyph = glyph_named(context.mentioned(said["face"])[0].said["sign"])
    marks = " ".join((clause.objects, said["owners"], said["late_owners"]))
    if not all(each.said["any"] for each in context.mentioned(marks)):
        blocks = context.objects(marks)
    elif said["verb"] in ("put", "place", "set") and any(top_glyph(now, b) == glyph for b in now.blocks):
        return [f"Put {context.tokens([context.one(said['face'])])} on {context.tokens([context.one('')])}"]
    elif said["front"] or said["upright"]:
        blocks = [block for block in now.blocks if glyph in now.scene.blocks[block].faces][:1]
    else:
        blocks = []
    if not blocks:
        return [f"Find {spoken(glyph)}"]
    if blocks[1:]:
        if said["front"] or said["upright"]:
            raise Refusal("Name the one block that is to face that way.")
        return [f"Find {spoken(glyph)} on {context.tokens(blocks)}"]
    where = ("facing the front" if said["front"] else "on top") + ", upright" * bool(said["upright"])
    return [f"Turn {context.tokens(blocks)} so that {spoken(glyph)} is {where}"]


@reading(f"{_TIP}|turn|put|set|place|stand|make|have|get|rotate", "inverted", may_have=("over", "back"))
@reading("flip|turn", "over", may_have=("back", "completely|all the way"))
@reading("flip|invert|upend|overturn", may_have=("completely", "180 degrees"))
def invert(clause: Clause, context: Context) -> list[str]:
    """Reads "turn red upside down", "flip it over"."""
    if any(each.kind == "tower" for each in context.mentioned(clause.objects)):
        return [f"Stack {context.tokens(clause.subjects(context)[::-1])}, from the bottom up"]
    return [f"Turn {context.tokens([block])} upside down" for block in clause.subjects(context)]


_TOWARD = (
    "(?:(?:to|toward|on|over) )?(?:the |its )?(?P<side>left|right|front|back|forward|backward)(?: side)?"
)


@reading(_TIP, may_have=(_TOWARD, "over", "once|one time", "sideways", "unlifted", "90 degrees"))
@reading("turn|lay|put|set|place|push|have", "sideways", may_have=("over", "down"))
@reading("push", "over", may_have=("once",))
def tip(clause: Clause, context: Context) -> list[str]:
    """Reads "tip yellow onto its side", "roll it to the left". To knock a tower over is to take it apart."""
    blocks, side = clause.subjects(context), clause.said["side"]
    kinds = {each.kind for each in context.mentioned(clause.objects)}
    if (
        clause.said["verb"] in ("knock", "push", "topple")
        and kinds <= {"tower", "it"}
        and context.tower_of(blocks[0])[1:]
    ):
        return taken_apart(context, context.tower_of(blocks[0]) if kinds != {"tower"} else blocks)
    side = {"forward": "front", "backward": "back"}.get(side, side)
    names = [context.tokens([block]) for block in blocks]
    if clause.said["verb"] == "roll" and side and not context.now.form(blocks[0]).shape.is_box:
        return [f"Move {name} toward the {side}" for name in names]
    return [f"Flip {name} toward the {side}" if side else f"Tip {name} onto its side" for name in names]


@reading(
    _ROTATE,
    may_have=(
        r"(?:by |through )?(?P<degrees>\d+(?:\.\d+)?)(?: degrees)?|(?P<little>slightly)",
        "(?P<way>clockwise|counterclockwise)|(?:(?:to|toward) (?:the )?)?(?P<side>left|right)",
        "(?P<around>around|round)",
        "(?P<a_turn>a (?:turn|spin|twist))",
        "more|further",
        r"(?P<stays>in place|on the spot|where @\d+ is)",
    ),
)
def rotate(clause: Clause, context: Context) -> list[str]:
    """Reads "rotate blue 90 degrees clockwise", "give it a quarter turn". The default is a quarter turn."""
    said = clause.said
    if said["verb"] == "give" and not (said["degrees"] or said["a_turn"]):
        raise Refusal("Say what to do with it.")
    if re.fullmatch(f"{THING} {THING}", clause.objects):  # as in "turn red green"
        raise Refusal('To turn two objects, join their names with "and".')
    degrees = said["degrees"] or (180 if said["around"] else _SLIGHT_TURN if said["little"] else 90)
    way = said["way"] or {"left": "counterclockwise", "right": "clockwise"}.get(said["side"], "")
    how = f"{degrees} degrees {way}".strip() + f", and {IN_PLACE}" * bool(said["stays"])
    return [f"Rotate {context.tokens([block])} {how}" for block in clause.subjects(context)]
