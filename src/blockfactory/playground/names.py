"""From words for a block, a glyph or a place to the thing that they mean."""

import re

from blockfactory.errors import InputError
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.glyphs import GLYPHS, spoken
from blockfactory.planner.predicates import Side
from blockfactory.planner.scene import COLORS, Scene
from blockfactory.planner.shapes.orientations import up_face
from blockfactory.planner.sight import legible
from blockfactory.skills.language.areas import TOWARD, Area, areas, columns, rows
from blockfactory.skills.naming import front_face, listed, plain_names, plural

_GLYPHS = {glyph.lower(): glyph for glyph in GLYPHS}
_NOUN = "(?:block|cube|one)"
_LABELLED = r"(?: (?:labell?ed |with (?:the )?label )?([a-z0-9])\b)?"

# Patterns for text that `plain` has made. Those in capitals have no groups, so a sentence can hold many.
COLOR, GLYPH = f"(?:{'|'.join(COLORS)})", rf"(?:{'|'.join(_GLYPHS)})\b"
FACE = f"(?:the |an? )?(?:letter |number )?{GLYPH}"
_MARKED = f" (?:marked )?with {FACE}(?: on top| on its front)?"
# `with_tokens` puts these in place of the names of objects with no glyphs.
VESSEL, FLEXIBLE = r"vessel\d+", r"flexible\d+"
TOKEN = "(?:vessel|flexible|rack|item)"
BLOCK = (
    rf"(?:{TOKEN}\d+|(?:the )?{COLOR}(?: {GLYPH})?(?: {_NOUN}(?:{_MARKED})?)?"
    rf"|the (?:letter |number )?{GLYPH}(?: {_NOUN})?|the {_NOUN}{_MARKED}|block {GLYPH})\b"
)
EVERY = "(?:all (?:of )?)?(?:the )?(?:blocks|cubes)|everything"
SOME = f"{BLOCK}(?: (?:and )?(?:then )?{BLOCK}){{0,15}}"
BLOCKS = f"(?:{EVERY}|{SOME})"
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


def all_names(scene: Scene) -> str:
    """The names of the scene's objects, as a sentence lists them."""
    names = plain_names(scene)
    return listed([names[block] for block in scene.objects])


def glyph_named(phrase: str) -> str:
    """The glyph that ends a phrase such as "the letter a"."""
    return _GLYPHS[phrase.split()[-1]]


def block_named(start: Arrangement, phrase: str) -> int:
    """The slot of the one block that a phrase names, or else a `Refusal`.

    A glyph on top counts before one on another face, and one in view before one that is hidden.
    """
    if token := re.fullmatch(rf"{TOKEN}(\d+)", with_tokens(start, phrase)[0]):
        if int(token[1]) in start.scene.objects:
            return int(token[1])
        phrase = f"object {token[1]}"
    if not re.fullmatch(BLOCK, phrase):
        raise Refusal(f"{phrase[:60]!r} does not name a block. The blocks are {all_names(start.scene)}.")
    (color, glyph), blocks = _marks(phrase), start.scene.blocks
    fitting = [
        b
        for b in start.scene.objects
        if color in (None, blocks[b].color) and glyph in (None, *blocks[b].faces)
    ]
    if re.search(r"\b(block|cube)\b", phrase):
        fitting = [block for block in fitting if start.form(block).shape.is_box]
    face_of = front_face if phrase.endswith(" on its front") else up_face
    fitting = [b for b in fitting if glyph and blocks[b].faces[face_of(start.poses[b])] == glyph] or fitting
    if glyph and len(fitting) > 1:
        fitting = [block for block in fitting if _shows(start, block, glyph)] or fitting
    if len(fitting) == 1:
        return fitting[0]
    names, kind = plain_names(start.scene), f"{color} " if color else ""
    marked = f" with {spoken(glyph)}" if glyph else ""
    if not fitting:
        raise Refusal(f"There is no {kind}block{marked}. The blocks are {all_names(start.scene)}.")
    choices = listed([names[block] for block in fitting], "or")
    raise Refusal(f"There are {len(fitting)} {kind}blocks{marked}. Say which: {choices}.")


def with_tokens(start: Arrangement, text: str) -> tuple[str, dict[str, str]]:
    """The text with a token for each name of an object that has no glyphs, and the words that each replaced.

    Such nouns come from the scene, so no fixed pattern could list them.
    """
    blocks, replaced = start.scene.blocks, {}
    shapes = {block: start.form(block).shape for block in start.scene.objects if not blocks[block].faces}
    # A scene of equipment has few kinds of object, so "the tube" is clear there.
    nouns = {b: {plain(its.noun), *(its.likeness if its.traits else ())} for b, its in shapes.items()}

    def token(found: re.Match[str]) -> str:
        kind, color, noun, label = found.groups()
        is_plain, is_open = kind == "plain ", kind == "open "
        before, after = text[: found.start(3)], text[found.end() :]
        if noun in _NOUN and (re.search(rf"\b{GLYPH} $", before) or re.match(_MARKED, after)):
            return found[0]
        fitting = [
            block
            for block, shape in shapes.items()
            if noun in nouns[block]
            and color in (None, blocks[block].color)
            and (not label or label == shape.label.lower())
            and (not is_open or shape.max_tilt)
        ]
        if len(fitting) > 1:
            choices = listed([plain_names(start.scene)[block] for block in fitting], "or")
            raise Refusal(f"There are {len(fitting)} {plural(noun)} like that. Say which: {choices}.")
        if not fitting and not is_plain and noun in _NOUN and any(its.faces for its in blocks):
            return found[0]
        if not fitting:
            said = filter(None, ("open" * is_open, color, noun, label and f"labelled {label.upper()}"))
            raise Refusal(f"There is no {' '.join(said)}. The objects are {all_names(start.scene)}.")
        replaced[name := token_of(start, fitting[0])] = found[0]
        return name

    options = "|".join(map(re.escape, sorted(set().union(*nouns.values()), key=len, reverse=True)))
    labelled = _LABELLED if any(shape.label for shape in shapes.values()) else "()"
    pattern = rf"\b(?:the )?(plain |open )?(?:({COLOR}) )?({options})\b(?! {_NOUN}\b){labelled}"
    return re.sub(pattern, token, text) if nouns else text, replaced


def check_in_view(start: Arrangement, phrase: str, block: int) -> None:
    """Refuses a name that rests on a glyph that cannot be seen: the pictures would not say which is meant."""
    color, glyph = _marks(phrase)
    if glyph and not _shows(start, block, glyph) and sum(b.color == color for b in start.scene.blocks) != 1:
        names = all_names(start.scene)
        raise Refusal(
            f"The front camera does not show {spoken(glyph)} on that block. The blocks are {names}."
        )


def _marks(phrase: str) -> tuple[str | None, str | None]:
    """The colour and the glyph in a block's name."""
    words = phrase.split()
    color = next((word for word in words if word in COLORS), None)
    return color, next((_GLYPHS[word] for word in reversed(words) if word in _GLYPHS), None)


def _shows(start: Arrangement, block: int, glyph: str) -> bool:
    return any(start.scene.blocks[block].faces[face] == glyph for face in legible(start, block))


def top_glyph(start: Arrangement, block: int) -> str:
    """The glyph on the face of a block that points up; empty if it has none."""
    faces = start.scene.blocks[block].faces
    return faces[up_face(start.poses[block])] if faces else ""


def token_of(start: Arrangement, block: int) -> str:
    """The word that stands for that object in a rule's patterns, whatever its name is."""
    form = start.form(block)
    kind = (
        "vessel" if form.cavity else "flexible" if form.shape.link else "rack" if form.shape.slots else "item"
    )
    return f"{kind}{block}"


def side_named(word: str) -> Side:
    """The planner's side for a word such as "left", "back" or "behind"."""
    return next(side for side, own in TOWARD.items() if word in (side, own))


def is_spot(place: str) -> bool:
    """Whether the words for a place mean an area's exact centre."""
    return bool(re.fullmatch(_SPOT, place))


def area_named(place: str, scene: Scene) -> Area:
    """The area of the table that the words name. A side alone, such as "left", means that whole strip."""
    name = re.findall(rf"\b{AREA}\b", place)[-1].replace("centre", "center")
    if name in TOWARD.values():
        return strip_named(name, scene)
    name = "middle" if {*name.split()} <= {"middle", "center"} else re.sub(" middle$", " center", name)
    return next(area for area in areas(scene) if area.name == name)


def strip_named(word: str, scene: Scene) -> Area:
    """A strip across the table: left, center or right; or back, halfway or front."""
    middle_x, middle_y = scene.workspace.centre
    if word in ("left", "center", "right"):
        y, aim = columns(scene)["" if word == "center" else word]
        return Area(word, Rectangle(scene.table.x, y), (middle_x, aim))
    x, aim = rows(scene)["" if word == "halfway" else word]
    return Area(word, Rectangle(x, scene.table.y), (aim, middle_y))
