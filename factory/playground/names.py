"""From words for a block, a glyph or a place to the thing that they mean."""

import re

from blockfactory.errors import InputError
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.glyphs import GLYPHS, spoken
from blockfactory.planner.orientations import up_face
from blockfactory.planner.predicates import Side
from blockfactory.planner.scene import COLORS, TABLE, Rectangle, Scene
from blockfactory.skills.areas import COLUMNS, ROWS, TOWARD, Area, areas
from blockfactory.skills.naming import listed, plain_names

_GLYPHS = {glyph.lower(): glyph for glyph in GLYPHS}
_NOUN = "(?:block|cube|one)"

# Patterns for text that `plain` has made. Those in capitals have no groups, so a sentence can hold many.
COLOR, GLYPH = f"(?:{'|'.join(COLORS)})", rf"(?:{'|'.join(_GLYPHS)})\b"
FACE = f"(?:the |an? )?(?:letter |number )?{GLYPH}"
_MARKED = f" (?:marked )?with {FACE}(?: on top)?"
BLOCK = (
    f"(?:(?:the )?{COLOR}(?: {GLYPH})?(?: {_NOUN}(?:{_MARKED})?)?"
    rf"|the (?:letter |number )?{GLYPH}(?: {_NOUN})?|the {_NOUN}{_MARKED}|block {GLYPH})\b"
)
EVERY = "(?:all (?:of )?)?(?:the )?(?:blocks|cubes)|everything"
BLOCKS = f"(?:{EVERY}|{BLOCK}(?: (?:and )?(?:then )?{BLOCK}){{0,15}})"
ANY_OF = f"(?:{EVERY}|{BLOCK}(?: (?:and |or )?{BLOCK}){{0,15}})"
_ACROSS, _ALONG = "(?:left|right|center|centre|middle)", "(?:front|back|middle)"
AREA = f"(?:{_ALONG} {_ACROSS}|{_ACROSS}|front|back)"
_BESIDE = (
    f"(?:just |directly )?(?:(?:to the |on the )?(?:left|right) of|in front of|behind) {BLOCK}"
    f"|(?:next to|beside) {BLOCK}(?: on the (?:left|right))?"
)
_SPOT = f"at the center of the {AREA} area|(?:on|to) the {AREA} spot"
_IN_AREA = f"(?:in|into|at|to|on) the {AREA}(?: (?:part|side|area|corner))?(?: of the table)?"
PLACE = f"(?:{_BESIDE}|{_SPOT}|{_IN_AREA})"
CLOCKWISE = "(?:counter ?|anti ?)?clockwise"


class Refusal(InputError):
    """A request cannot be met, and the message says why."""


def plain(text: str) -> str:
    """Words and numbers in lower case, with single spaces."""
    return " ".join(re.findall(r"(?<!\w)-?\d+(?:\.\d+)?\b|[^\W_]+", text.replace("°", " degrees ").lower()))


def glyph_named(phrase: str) -> str:
    return _GLYPHS[phrase.split()[-1]]


def block_named(start: Arrangement, phrase: str) -> int:
    """A glyph on top counts before one on another face."""
    if not re.fullmatch(BLOCK, phrase):
        raise Refusal(
            f"{phrase[:60]!r} does not name a block. The blocks are {listed(plain_names(start.scene))}."
        )
    words, blocks = phrase.removesuffix(" on top").split(), start.scene.blocks
    color = next((word for word in words if word in COLORS), None)
    glyph = next((_GLYPHS[word] for word in reversed(words) if word in _GLYPHS), None)
    fitting = [
        b for b in start.blocks if color in (None, blocks[b].color) and glyph in (None, *blocks[b].faces)
    ]
    fitting = [block for block in fitting if top_glyph(start, block) == glyph] or fitting
    if len(fitting) == 1:
        return fitting[0]
    names, kind = plain_names(start.scene), f"{color} " if color else ""
    marked = f" with {spoken(glyph)}" if glyph else ""
    if not fitting:
        raise Refusal(f"There is no {kind}block{marked}. The blocks are {listed(names)}.")
    choices = listed([names[block] for block in fitting], "or")
    raise Refusal(f"There are {len(fitting)} {kind}blocks{marked}. Say which: {choices}.")


def top_glyph(start: Arrangement, block: int) -> str:
    return start.scene.blocks[block].faces[up_face(start.poses[block])]


def side_named(word: str) -> Side:
    return next(side for side, own in TOWARD.items() if word in (side, own))


def is_spot(place: str) -> bool:
    """Whether it means an area's very centre."""
    return bool(re.fullmatch(_SPOT, place))


def area_named(place: str, scene: Scene) -> Area:
    """One word for a side means that whole strip of the table."""
    name = re.findall(rf"\b{AREA}\b", place)[-1].replace("centre", "center")
    if name in TOWARD.values():
        return strip_named(name, scene)
    name = "middle" if {*name.split()} <= {"middle", "center"} else re.sub(" middle$", " center", name)
    return next(area for area in areas() if area.name == name)


def strip_named(word: str, scene: Scene) -> Area:
    """Left, center or right; or back, halfway or front."""
    middle_x, middle_y = scene.workspace.centre
    if word in ("left", "center", "right"):
        y, aim = COLUMNS["" if word == "center" else word]
        return Area(word, Rectangle(TABLE.x, y), (middle_x, aim))
    x, aim = ROWS["" if word == "halfway" else word]
    return Area(word, Rectangle(x, TABLE.y), (aim, middle_y))
