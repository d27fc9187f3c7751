"""Readings of clauses that build towers, rows, circles, pyramids and words."""

import re

from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context, count_in, is_any
from blockfactory.playground.everyday.mentions import THING, THINGS
from blockfactory.playground.everyday.moving import AREA, in_area
from blockfactory.playground.everyday.placing import stacked
from blockfactory.playground.names import Refusal
from blockfactory.skills.tasks.stack import MOST_LEVELS

_BUILD = (
    "build|make|create|form|construct|arrange|rearrange|assemble|put|place|set|lay|do|have|get|give me"
    "|use|move|organize|organise|stack|pile|line|turn"
)
_WITH = f"(?:make )?(?:out of|of|with|from|use)(?= {THING})"
_PARTICLES = ("me|us", "up|out|together", "to (?:build|make|form|create)", _WITH, _WITH, "on the table")
_ORDER = r"in (?:(?:that|this|the following|the) )?order|going|as follows|like @\d+"
_LISTED = rf"(?<=\| )(?:, )?(?P<listed>{THING}(?: ,| and| then)* {THINGS})$"
_THE_BLOCKS = ("them", "blocks", "cubes", "the blocks", "the cubes")
_USUAL_LEVELS = 3

reading = Readings()


def _figure(nouns: str) -> str:
    sizes = "small|little|big|tall|nice|neat|straight|single|simple|new|horizontal"
    # With no article, "stack" and "line" are verbs, unless they follow one.
    article = r"(?:(?:in|as|like|to form|to make) )?(?:the (?:shape|form) of )?(?:an?|another) |in |(?<=^\| )"
    return f"(?:{article})(?:(?:{sizes}) )*(?:(?P<size>{THING}) )??(?:{nouns})(?: shape)?"


_WORD = "(?P<word>[A-Z0-9]*[A-Z][A-Z0-9]*|\\d+)"
_TO_SPELL = "(?:so (?:@\\d+ )?|to |that |which )?(?:spells?|writes?|says?|reads?)(?: out)?(?: me)?"
_SPELLED = (
    "(?P<tower>(?:in |as )?an? (?:tower|stack)|vertically|(?:from )?top to bottom)|(?:in |as )?an? "
    "(?:row|line)",
    "(?:from )?left to right",
    "(?:with |use )?the letters",
    *_PARTICLES,
)


@reading("spell|write|say", f"(?:the word |word )?(?:, )?{_WORD}", may_have=_SPELLED)
@reading(
    f"{_BUILD}|show", f"(?:{_TO_SPELL} (?:the word )?|(?:in )?the word )(?:, )?{_WORD}", may_have=_SPELLED
)
def spell(clause: Clause, context: Context) -> list[str]:
    """Reads "spell out BUS", "make the blocks say HI"."""
    is_general = all(each.kind in ("it", "them") for each in context.mentioned(clause.objects))
    if not (is_general or _is_all(clause, context)):
        raise Refusal("The letters decide which blocks spell a word. Leave the blocks unnamed.")
    is_tower = clause.said["tower"] or clause.said["verb"] in ("stack", "pile")
    return [f"Spell {clause.said['word']}{' in a tower' * bool(is_tower)}"]


_LEVELS = (
    f"(?:with )?(?P<bottom>{THING}) (?:put |is )?(?:(?:at|on|as|for) (?:the )?(?:very )?(?:bottom|base)"
    "|first|bottom(?! to| up))"
    f"|(?:starting|beginning|start) (?:with|from) (?P<first>{THING})(?: (?:at|on) the bottom)?",
    f"(?:with )?(?P<top>{THING}) (?:put |is )?(?:on top|(?:at|on) the (?:very )?top|last)|"
    f"(?:ending|finishing) with (?P<final>{THING})",
)
_TOWER = (
    *_LEVELS,
    "(?P<downward>(?:from )?(?:the )?top (?:to (?:the )?bottom|down))|(?:from )?(?:the )?bottom "
    "(?:to (?:the )?top|up)",
    "(?P<tallest>as (?:high|tall) as(?: possible)?)",
    "(?:@\\d+ )?you can",
    f"(?:that is )(?P<height>{THING})",
    f"on (?P<under>{THING})",
    _ORDER,
    AREA,
    *_PARTICLES,
    _LISTED,
)
_MIDDLE = f"(?:with )?(?P<middle>{THINGS}) (?:put |is )?(?:in the middle|in between|second)"
_A_TOWER = _figure("tower|stack|pile|column")


@reading(
    _BUILD,
    _figure("pyramid"),
    may_have=(_LEVELS[1], f"(?:with )?(?P<lower>{THINGS}) (?:at|on|as) the (?:bottom|base)", *_PARTICLES),
)
def pyramid(clause: Clause, context: Context) -> list[str]:
    """Reads "build a pyramid with red on top"."""
    said = clause.said
    top = context.objects(said["top"] or said["final"]) if said["top"] or said["final"] else []
    lower = context.objects(said["lower"]) if said["lower"] else []
    count = _count(clause, context)
    mentions = context.mentioned(_marks(clause, context))
    is_open = count in (None, 3) and all(is_any(each) or each.text in _THE_BLOCKS for each in mentions)
    if is_open and not (top or lower or said["but"]):
        return ["Build a pyramid"]
    lower += [] if is_open else [block for block in _members(clause, context) if block not in (*top, *lower)]
    return [
        f"Build a pyramid of {context.tokens([*lower, *context.spare(max(3 - len(lower + top), 0)), *top])}"
    ]


@reading(
    _BUILD,
    _figure("circle|ring"),
    may_have=(
        r"(?P<width>\d+) cm (?:across|wide|in diameter)",
        "(?P<way>clockwise|counterclockwise)",
        *_PARTICLES,
    ),
)
def circle(clause: Clause, context: Context) -> list[str]:
    """Reads "arrange the cubes in a circle"."""
    said = clause.said
    how = f" {said['width']} cm across" * bool(said["width"]) + f" {said['way']}" * bool(said["way"])
    return [f"Put {_listed(clause, context)} in a circle{how}"]


_ROW = (
    "(?:going )?(?:from )?(?:the )?(?P<way>left to right|right to left|back to front|front to back)",
    "(?P<sorted>by size|(?:from )?smallest to (?:largest|biggest)|alphabetically|in alphabetical order"
    "|by number)",
    "(?:along|at|across|in|on) the (?P<strip>front|middle|back)(?: side)?|across the table|horizontally",
    _ORDER,
    *_PARTICLES,
    _LISTED,
)


_ENDS = (
    f"(?:starting with|with) (?P<leftmost>{THING})(?: on the left| first)|starting with (?P<first>{THING})",
    f"(?P<between>{THINGS}) in the middle(?=(?: ,| and)* {THING} on the right)",
    f"(?P<rightmost>{THING}) (?:on the right|last)",
)


@reading("line|align", may_have=(_figure("row|line"), *_ROW))
@reading(_BUILD, _figure("row|line"), may_have=_ROW)
@reading("line|align", _ENDS[0], may_have=(*_ENDS[1:], _ORDER, *_PARTICLES))
@reading(_BUILD, _figure("row|line"), _ENDS[0], may_have=(*_ENDS[1:], _ORDER, *_PARTICLES))
@reading("sort|order|arrange|put", f"{_ROW[0]}|{_ROW[1]}", may_have=(_figure("row|line"), *_ROW))
def row(clause: Clause, context: Context) -> list[str]:
    """Reads "line them up", "make a row of red, green and blue"."""
    said = clause.said
    if first := said["leftmost"] or said["first"]:
        left = context.objects(f"{first} {said['between']}")
        right = context.objects(said["rightmost"]) if said["rightmost"] else []
        others = _members(clause, context) if clause.objects or not said["between"] else []
        blocks = [*left, *(block for block in others if block not in (*left, *right)), *right]
        return [f"Line up {context.tokens(blocks)} from left to right"]
    order = "by size" if "smallest" in said["sorted"] else said["sorted"]
    parts = order, said["way"] and f"from {said['way']}", said["strip"] and f"along the {said['strip']}"
    return [" ".join(filter(None, ("Line up", _listed(clause, context), *parts)))]


@reading(
    _BUILD,
    f"(?P<tallest>the (?:tallest|highest|biggest)) (?:possible )?(?:tower|stack)(?: possible)?|{_A_TOWER}",
    may_have=_TOWER,
)
@reading("stack|pile", may_have=("stacked", *_TOWER))
@reading(_BUILD, "stacked", may_have=_TOWER)
@reading(_BUILD, _LEVELS[0], f"then(?= {THING})", may_have=(_LEVELS[1],))
@reading(_BUILD, *_LEVELS, may_have=(_MIDDLE, _A_TOWER, *_PARTICLES))
def tower(clause: Clause, context: Context) -> list[str]:
    """Reads "make a tower of 3", "a stack with blue at the bottom, then yellow, then red"."""
    said, boxes = clause.said, context.listener.boxes
    bottom, middle, top = (
        context.objects(marks) if marks else []
        for marks in (
            said["bottom"] or said["first"] or said["under"],
            said["middle"],
            said["top"] or said["final"],
        )
    )
    ends, count = [*bottom, *middle, *top], _count(clause, context)
    if said["tallest"]:
        count = min(len(boxes), MOST_LEVELS)
    named = [each for each in context.mentioned(_marks(clause, context)) if not is_any(each)]
    if not (ends or said["area"] or said["but"]):
        if not named or (count and all(each.text in _THE_BLOCKS for each in named)):
            return [f"Build a tower of {count or min(len(boxes), _USUAL_LEVELS)} blocks"]
        if _is_all(clause, context):
            return ["Stack all the blocks"]
    if named:
        others = _members(clause, context)
        starts_at_top = bool(top) and (others[:1] == top or _number(said["top"]) < _number(clause.objects))
        others = [block for block in others if block not in ends]
        if said["downward"] or starts_at_top:
            others.reverse()
    else:
        context.taken += context.objects(said["but"]) if said["but"] else []
        levels = count or (len(ends) if ends[1:] and bottom else _USUAL_LEVELS)
        others = context.spare(max(levels - len(ends), 0))
    blocks = [*bottom, *middle, *others, *top]
    if count not in (None, len(blocks)):
        raise Refusal(f"It names {len(blocks)} blocks for a tower of {count}.")
    moves = [f"Put {context.tokens(blocks[:1])} {in_area(said['area'])}"] if said["area"] else []
    return [*moves, stacked(context, blocks)]


@reading("reverse|flip|swap|switch", "(?:the|their) order(?: of)?")
@reading(
    "stack|put|do", "the other way (?:around|round)|the other way|in reverse(?: order)?|in the opposite order"
)
def reverse(clause: Clause, context: Context) -> list[str]:
    """Reads "reverse the tower", "the other way round"."""
    blocks = context.tower_of(clause.subjects(context)[0])
    if not blocks[1:]:
        raise Refusal("Only a tower can be reversed.")
    return [stacked(context, blocks[::-1])]


def _marks(clause: Clause, context: Context) -> str:
    """Those of the figure's blocks and their number. In "stack them: red, blue" the list says it all."""
    said = clause.said
    marks = re.findall(THING, f"{clause.objects} {said['listed']}")
    if marks[2:] and context.mentioned(marks[0])[0].text in (*_THE_BLOCKS, "all the blocks"):
        marks = marks[1:]
    elif clause.objects and said["listed"]:
        raise Refusal("Name the blocks in one list.")
    return " ".join(filter(None, (said["size"], said["height"], *marks)))


def _number(marks: str) -> int:
    """Mentions are numbered in the order in which they are said."""
    return int(re.findall(r"\d+", f"{marks} 999")[0])


def _count(clause: Clause, context: Context) -> int | None:
    counts = {count_in(each) for each in context.mentioned(_marks(clause, context)) if is_any(each)}
    if len(counts) > 1:
        raise Refusal("It gives two numbers of blocks.")
    if 0 in counts:
        raise Refusal("Nothing can be built of no blocks.")
    return next(iter(counts), None)


def _members(clause: Clause, context: Context) -> list[int]:
    """The blocks of a figure: those that are named, or so many, or all."""
    spared = context.objects(clause.said["but"]) if clause.said["but"] else []
    named = [
        mark for mark in re.findall(THING, _marks(clause, context)) if not is_any(context.mentioned(mark)[0])
    ]
    count = _count(clause, context)
    if not named:
        return context.spare(count or len(set(context.listener.boxes) - set(context.taken)))
    return [block for block in context.objects(" ".join(named)) if block not in spared]


def _is_all(clause: Clause, context: Context) -> bool:
    """Whether it speaks of the blocks as a whole, which leaves their order open."""
    mentions = context.mentioned(_marks(clause, context))
    if clause.said["but"] or any(each.kind in ("one", "color_alone", "symbol") for each in mentions):
        return False
    taken, found = [*context.taken], _members(clause, context)
    context.taken = taken
    return set(found) == set(context.listener.boxes) and _count(clause, context) in (None, len(found))


def _listed(clause: Clause, context: Context) -> str:
    if _is_all(clause, context):
        return "all the blocks"
    blocks = _members(clause, context)
    if (count := _count(clause, context)) not in (None, len(blocks)):
        raise Refusal(f"It asks for {count} blocks, and names {len(blocks)}.")
    return context.tokens(blocks)
