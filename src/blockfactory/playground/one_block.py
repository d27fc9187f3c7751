"""Sentences about one block: where it goes, and which way it faces."""

import math
import re
from itertools import chain

from blockfactory.planner.glyphs import spoken
from blockfactory.planner.predicates import (
    Aligned,
    Flipped,
    Found,
    Goal,
    InArea,
    Inverted,
    NearArea,
    OnTable,
    Predicate,
    PutBack,
    Shows,
    Stays,
    Turned,
    Unflipped,
    Ungrasped,
)
from blockfactory.planner.scene import Scene
from blockfactory.playground.listening import Listener, Meaning, Said, Words, rule
from blockfactory.playground.names import (
    ANY_OF,
    BLOCK,
    CLOCKWISE,
    FACE,
    PLACE,
    Refusal,
    glyph_named,
    side_named,
)
from blockfactory.skills.language.areas import TOWARD
from blockfactory.skills.naming import legible_at_start, listed
from blockfactory.skills.tasks.flip import Flip
from blockfactory.skills.tasks.lift import Lift, lifted
from blockfactory.skills.tasks.move import Move
from blockfactory.skills.tasks.push import Push
from blockfactory.skills.tasks.rotate import IN_PLACE, Rotate
from blockfactory.skills.tasks.search import Search
from blockfactory.skills.tasks.show_face import WHERE, ShowFace

LEAST_TURN, MOST_TURN = 15, 180  # degrees

_IT, _THERE, _GLYPH = f"(?P<block>{BLOCK})", f"(?P<place>{PLACE})", f"(?P<glyph>{FACE})"
_EDGE, _SIDE = "that block|the table", "left|right|front|back"
_SQUARE = "square with|lined up with|with its sides parallel to|and square it up with"
_AMOUNT = r"-?[\d.]+ degrees|a quarter turn|half a turn"
_BY, _WAY = f"(?: by)? (?P<amount>{_AMOUNT})", f" (?P<direction>{CLOCKWISE})"
_STAYING = f"(?: as seen from above| and {IN_PLACE})?"
_WHERE = (
    f"(?:{'|'.join(chain(*WHERE.values()))}|face up|up|facing front|on the front|at the front)"
    "(?: the right way up| upright)?"
)
_TURNS = {"a quarter turn": 90, "half a turn": 180}


@rule(Said(Move, place=PLACE))
def move(listener: Listener, words: Words) -> Meaning:
    """Reads "move the red block to the front left", or to a place beside another block."""
    places = _places(listener, listener.block(words["block"]), words["place"])
    return Meaning("move", [(place, *map(Stays, place.references)) for place in places])


@rule(
    Said(Push, place=PLACE, edge=_EDGE),
    f"(?:without lifting it )?(?:push|slide) {_IT} (?:until it is |so that it (?:ends|lies) )?{_THERE}"
    f" (?:{_SQUARE}) (?P<edge>{_EDGE})",
)
def push(listener: Listener, words: Words) -> Meaning:
    """Reads "push the red block to the middle", which forbids grasping or tipping it."""
    block, goals = on_the_table(listener, words["block"], "pushed"), []
    exact = bool(words["edge"]) or not listener.start.form(block).shape.is_box
    for place in _places(listener, block, words["place"], exact):
        beside = place.references if words["edge"].endswith("block") else ()
        square = [Aligned(block, *beside)] if words["edge"] else []
        goals.append((place, *map(Stays, place.references), *square, *only_pushed(listener, block)))
    return Meaning("push", goals)


@rule(Said(Flip, side=_SIDE), f"tip {_IT} onto its side")
def flip(listener: Listener, words: Words) -> Meaning:
    """Reads "flip the red block toward the left". With no side, any will do."""
    block, start = on_the_table(listener, words["block"], "flipped"), listener.start
    flips = [Flipped(block, side) for side in ([side_named(words["side"])] if words["side"] else TOWARD)]
    landings = {each: each.landing(start)[:2] for each in flips}
    flips.sort(
        key=lambda f: (start.scene.outside_workspace(*landings[f]), not listener.is_free(block, landings[f]))
    )
    parameters = {"direction": words["side"]} if words["side"] else {}
    return Meaning("flip", [(each, Ungrasped(block)) for each in flips], parameters)


@rule(f"turn {_IT} upside down")
def invert(listener: Listener, words: Words) -> Meaning:
    """Reads "turn the red block upside down", which takes two flips."""
    block = listener.block(words["block"])
    return Meaning("flip", [(Inverted(block), OnTable(block))])


@rule(
    Said(Rotate, amount=_AMOUNT, direction=CLOCKWISE, stay=IN_PLACE),
    f"(?:rotate|turn|spin) {_IT}{_BY}(?:{_WAY})?{_STAYING}",
    f"(?:rotate|turn|spin) {_IT}{_WAY}{_BY}{_STAYING}",
)
def rotate(listener: Listener, words: Words) -> Meaning:
    """Reads "rotate the red block 90 degrees clockwise". With no direction, either will do."""
    block, amount = on_the_table(listener, words["block"], "turned in its place"), words["amount"]
    degrees = _TURNS[amount] if amount in _TURNS else float(re.findall(r"-?\d+(?:\.\d+)?", amount)[0])
    if not LEAST_TURN <= degrees <= MOST_TURN:
        raise Refusal(f"A turn is of {LEAST_TURN} to {MOST_TURN} degrees, clockwise or counterclockwise.")
    signs = [1, -1] if not words["direction"] else [-1 if words["direction"] == "clockwise" else 1]
    place = Stays(block) if IN_PLACE in words["sentence"] else PutBack(block)
    return Meaning("rotate", [(place, Turned(block, math.radians(sign * degrees))) for sign in signs])


@rule(Said(ShowFace, glyph=FACE, where=_WHERE))
def show_face(listener: Listener, words: Words) -> Meaning:
    """Reads "turn the red block so that the letter A is on top", or at the front."""
    block, glyph = listener.block(words["block"]), glyph_named(words["glyph"])
    if glyph not in (faces := listener.start.scene.blocks[block].faces):
        raise Refusal(
            f"No face of {listener.name(block)} has {spoken(glyph)}. It has {listed(faces or ['none'])}."
        )
    is_upright = words["where"].endswith(("the right way up", "upright"))
    shows = Shows(block, glyph, "front" if "front" in words["where"] else "up", is_upright)
    if legible_at_start(listener.start.scene, block).isdisjoint(shows.faces(listener.start)):
        shows = Found(block, glyph, shows.side, shows.upright, among=(block,))
    return Meaning("show_face", [(shows, OnTable(block))])


@rule(
    Said(Search, glyph=FACE, blocks=ANY_OF),
    f"(?:find|look for) {_GLYPH}(?: on (?P<blocks>{ANY_OF}))?(?: and (?:turn it face up|leave it on top))?",
    f"search (?P<blocks>{ANY_OF}) for {_GLYPH}",
)
def search(listener: Listener, words: Words) -> Meaning:
    """Reads "find the star", on any block or among stated ones."""
    among, glyph = listener.blocks(words["blocks"] or "the blocks"), glyph_named(words["glyph"])
    holders = [block for block in among if glyph in listener.start.scene.blocks[block].faces]
    if not holders:
        raise Refusal(f"None of those blocks has {spoken(glyph)} on any face.")
    goals = [(Found(block, glyph, among=tuple(among)), OnTable(block)) for block in holders]
    return Meaning("search", [*goals], {"blocks": min(len(among), 4)})


@rule(Said(Lift))
def lift(listener: Listener, words: Words) -> Meaning:
    """Reads "pick up the red block", which ends with it in the hand."""
    return Meaning("lift", [lifted(listener.start, listener.block(words["block"]))], {})


def only_pushed(listener: Listener, block: int) -> Goal:
    """The facts that forbid grasping or tipping it."""
    return Ungrasped(block), *[Unflipped(block)] * listener.start.form(block).shape.is_box


def _places(listener: Listener, block: int, words: str, exact: bool = False) -> list[Predicate]:
    start, places = listener.start, listener.places(block, words, exact)
    if raised := [other for other in places[0].references if not start.lies_on_table(other)]:
        raise Refusal(f"{listener.name(raised[0]).capitalize()} must lie on the table for that.")
    # A goal is generous. Whoever asks for what it already accepts wants the block nearer to the place.
    if any(place.holds(start) for place in places):
        return [_narrowed(place, start.scene) for place in places]
    return places


def _narrowed(place: Predicate, scene: Scene) -> Predicate:
    if isinstance(place, NearArea) and place.x[0] < place.x[1]:  # an area, and no spot
        return InArea(place.block, place.x, place.y, place.aim)
    return place.aims(scene)[0]


def on_the_table(listener: Listener, phrase: str, done: str) -> int:
    """The block that a phrase names, or a `Refusal` if it lies too high to be `done`, such as "pushed"."""
    block = listener.block(phrase)
    if not listener.start.lies_on_table(block):
        raise Refusal(f"Only a block on the table can be {done}, and {listener.name(block)} is not on it.")
    return block
