"""Sentences about several blocks: towers, rows, circles, groups and words."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice, permutations, product

from blockfactory.planner.arrangement import CONTACT_TOLERANCE, Arrangement
from blockfactory.planner.glyphs import kind_of
from blockfactory.planner.predicates import Goal, InArea, InRow, OnTable, ReadsTop, Side, Spells
from blockfactory.planner.predicates.figures import room_for
from blockfactory.planner.subgoals import Subgoal
from blockfactory.playground import as_built
from blockfactory.playground.kinds import KIND, THINGS, of_kind
from blockfactory.playground.listening import Listener, Meaning, Said, Words, rule
from blockfactory.playground.names import (
    BLOCK,
    BLOCKS,
    CLOCKWISE,
    COLOR,
    EVERY,
    SOME,
    Refusal,
    plain,
    strip_named,
    top_glyph,
)
from blockfactory.skills.axes.ranges import Fault
from blockfactory.skills.goals.groups import by_tops, in_areas, in_order
from blockfactory.skills.goals.rows import DIRECTIONS, row, tower
from blockfactory.skills.language.areas import Area
from blockfactory.skills.language.words import read_words
from blockfactory.skills.naming import legible_at_start, listed
from blockfactory.skills.tasks.arrange import Arrange, circle, circle_width, pyramid, pyramid_rows
from blockfactory.skills.tasks.sort import ORDERS, Sort
from blockfactory.skills.tasks.spell import Spell, spelling
from blockfactory.skills.tasks.stack import MOST_LEVELS, Stack
from blockfactory.skills.tasks.unstack import Unstack

_THEM = f"(?P<blocks>{BLOCKS})"
_WAY = f"(?:{'|'.join(DIRECTIONS.values())})"
_PLAINER = {
    "size": ["by size"],
    "letter": ["in alphabetical order", "alphabetically"],
    "number": ["by number"],
}
_ORDERS = {by: "|".join([*map(plain, ORDERS[by]), *_PLAINER[by]]) for by in ORDERS}
_ORDER = "|".join(_ORDERS.values())
_IN_A_ROW = f"(?: (?:in(?:to)? a (?:row|line)|side by side|{_WAY}|{_ORDER}))"
_CLASS = f"(?:the {KIND}|(?:{COLOR} (?:blocks|cubes|ones)|blocks with a (?:letter|number|picture) on top))"
_BY = "colou?r|kind|shape"
_STRIP = "(?:(?:on|in|at|to) the (?:left|center|right|back|front)|halfway back)"
_IN_STRIPS = f"{_CLASS} {_STRIP}(?: (?:and )?{_CLASS} {_STRIP})*"
_IN_GROUPS = f"{_CLASS}(?: (?:and )?{_CLASS}){{1,2}} in groups (?P<way>{_WAY})"
_ROWS = f"{_THEM} at the bottom(?: (?P<middle>{BLOCKS}) above them)? (?P<top>{BLOCK}) on top"
_LETTERS = r"\w+|\w(?: \w)+"
_WORD = f"(?P<word>{_LETTERS})"
_WIDTH = r"(?P<width>\d{1,3}) cm"
_MOST_WAYS = 200  # to choose or order the blocks
_SEARCH_COST = 100  # in flips


class MissingLetters(Refusal):
    """The blocks on the table cannot spell `word`, though another scene's could."""

    def __init__(self, message: str, word: str) -> None:
        super().__init__(message)
        self.word = word


@rule(
    Said(Stack, rest=BLOCKS, later=BLOCKS, upwards=BLOCKS, downwards=BLOCKS),
    f"stack (?P<blocks>{EVERY})",
)
def stack(listener: Listener, words: Words) -> Meaning:
    """Reads "put the red block on the blue block", and other towers of stated blocks."""
    blocks = listener.blocks(
        *(words[slot] for slot in ("base", "top", "second", "rest", "blocks", "later", "upwards"))
    )
    blocks = blocks or listener.blocks(words["downwards"])[::-1]
    if not 2 <= len(blocks) <= MOST_LEVELS:
        raise Refusal(f"A tower has 2 to {MOST_LEVELS} blocks, and this would have {len(blocks)}.")
    stays_up = words["base"] and not listener.start.lies_on_table(blocks[0])
    goal = (*([] if stays_up else [OnTable(blocks[0])]), *tower(blocks))
    if listener.phrases:
        return Meaning("stack", [goal])
    return Meaning("stack", [goal], {"levels": len(blocks)}, partial(as_built.towers, len(blocks)))


@rule(r"build a tower of (?P<count>\d{1,3}) blocks")
def any_tower(listener: Listener, words: Words) -> Meaning:
    """Reads "build a tower of three blocks", which any blocks may make."""
    levels = int(words["count"])
    if not 2 <= levels <= min(len(listener.boxes), MOST_LEVELS):
        raise Refusal(f"A tower has 2 to {MOST_LEVELS} blocks, and the table has {len(listener.boxes)}.")
    blocks = listener.blocks("blocks")[:levels]
    goal = (OnTable(blocks[0]), *tower(blocks))
    return Meaning("stack", [goal], {"levels": levels}, partial(as_built.towers, levels))


@rule(
    Said(Unstack, blocks=BLOCKS, them="it|them"),
    f"put (?P<blocks>{SOME}) on the table",
    f"move (?P<blocks>{SOME}) from the tower to the table",
    f"unstack the tower on (?P<base>{BLOCK})",
    "take apart every tower",
)
def unstack(listener: Listener, words: Words) -> Meaning:
    """Reads "take the red block off the blue block" and "take apart the tower"."""
    start, base = listener.start, listener.blocks(words["base"])
    loose = [b for b in listener.things if not any(start.contains(each, b) for each in start.blocks)]
    blocks = listener.blocks(words["blocks"]) or (start.covering(base[0]) if base else loose)
    if base and (apart := [block for block in blocks if block not in start.covering(base[0])]):
        raise Refusal(f"{listener.name(apart[0]).capitalize()} is not on {listener.name(base[0])}.")
    raised = sum(not start.lies_on_table(block) for block in blocks)
    goal = tuple(map(OnTable, [*blocks, *filter(start.lies_on_table, base)]))
    return Meaning("unstack", [goal], {"levels": min(max(raised + 1, 2), MOST_LEVELS)})


@rule(
    Said(Sort, "row", blocks=BLOCKS, order=_ORDER, direction=_WAY),
    Said(Arrange, "line", blocks=BLOCKS, direction=_WAY),
    f"(?:line up|make a (?:row|line) of) {_THEM}{_IN_A_ROW}*(?: along the (?P<strip>front|middle|back))?",
    f"(?:going {_WAY} )?(?:put|sort|arrange|order) {_THEM}{_IN_A_ROW}+",
)
def line_up(listener: Listener, words: Words) -> Meaning:
    """Reads "line up the blocks", with any direction, and any order by size, letter or number."""
    start, blocks, how = listener.start, listener.blocks(words["blocks"] or "blocks"), words["sentence"]
    said = [side for side, way in DIRECTIONS.items() if way in how]
    sides = said or ["right"]
    orders = [by for by, pattern in _ORDERS.items() if re.search(pattern, how)]
    if len(sides) > 1 or len(orders) > 1 or len(blocks) < 2:
        raise Refusal("A row has two blocks or more, one direction and one order.")
    if words["strip"]:
        if orders or sides[0] not in ("left", "right"):
            raise Refusal(
                f"A row along the {words['strip']} goes from side to side, in the order that you name."
            )
        return Meaning(
            "arrange",
            [_row_along(start, blocks, sides[0], words["strip"])],
            None if listener.phrases else {"shape": "line"},
        )
    if not orders:
        goals = [row(start.scene, blocks, sides[0])]
        if said and listener.phrases:
            return Meaning("arrange", goals)
        others = partial(as_built.rows, blocks, said[0] if said else None)
        return Meaning("arrange", goals, {"shape": "line", "blocks": max(len(blocks), 3)}, others)
    [by], parameters = orders, {"by": orders[0], "blocks": len(blocks)}
    if by == "size":
        blocks.sort(key=lambda block: math.prod(start.size(block)))
        others = partial(as_built.rows_by_size, blocks, sides[0])
        return Meaning("sort", [row(start.scene, blocks, sides[0])], parameters, others)
    if odd := [block for block in blocks if _top_kind(start, block) != by]:
        raise Refusal(f"{listener.name(odd[0]).capitalize()} has no {by} on top.")
    # Blocks with the same glyph on top may change places.
    blocks.sort(key=lambda block: top_glyph(start, block))
    ties = (permutations(same) for _, same in groupby(blocks, key=lambda block: top_glyph(start, block)))
    ways = [list(chain(*way)) for way in islice(product(*(islice(t, _MOST_WAYS) for t in ties)), _MOST_WAYS)]
    return Meaning(
        "sort", [(*row(start.scene, way, sides[0]), *map(ReadsTop, way)) for way in ways], parameters
    )


def _row_along(start: Arrangement, blocks: Sequence[int], side: Side, word: str) -> Goal:
    scene = start.scene
    first, *others = row(scene, blocks, side)
    assert isinstance(first, InRow)
    strip, room = strip_named(word.replace("middle", "halfway"), scene), room_for(scene, first.bounds(scene))
    if room is None or strip.holding(0, scene) is None:
        raise Refusal(f"The {word} of the table lies outside this scene's workspace.")
    return InArea(blocks[0], strip.bounds.x, room.y, (strip.centre[0], room.centre[1])), first, *others


@rule(Said(Sort, "groups", groups=_IN_STRIPS, by=_BY, things=THINGS), f"move (?P<groups>{_IN_STRIPS})")
def group(listener: Listener, words: Words) -> Meaning:
    """Reads a sort into strips of the table, as in "move the red blocks to the left"."""
    start, by = listener.start, "kind" if "on top" in words["groups"] else "color"
    areas: dict[int, Area] = {}
    tops: list[int] = []
    for kind, strip in re.findall(f"({_CLASS}) ({_STRIP})", words["groups"]):
        area = strip_named("halfway" if "halfway" in strip else strip.split()[-1], start.scene)
        if area.holding(0, start.scene) is None:
            raise Refusal(f'"{strip.capitalize()}" lies outside this scene\'s workspace.')
        members = _members(listener, kind, areas)
        areas |= dict.fromkeys(members, area)
        tops += members if "on top" in kind else []
    return Meaning(
        "sort", [(*in_areas(start.scene, areas), *by_tops(listener.start.scene, tops))], {"by": by}
    )


@rule(Said(Sort, "groups", groups=_IN_GROUPS, by=_BY, things=THINGS), f"move (?P<groups>{_IN_GROUPS})")
def group_in_order(listener: Listener, words: Words) -> Meaning:
    """Reads a sort into groups that follow each other in one direction, anywhere on the table."""
    groups: dict[int, int] = {}
    tops: list[int] = []
    for number, kind in enumerate(re.findall(_CLASS, words["groups"])):
        members = _members(listener, kind, groups)
        groups |= dict.fromkeys(members, number)
        tops += members if "on top" in kind else []
    side = next(side for side, way in DIRECTIONS.items() if way == words["way"])
    goal = *in_order(listener.start.scene, groups, side), *by_tops(listener.start.scene, tops)
    return Meaning("sort", [goal], {"by": "kind" if tops else "color"})


def _members(listener: Listener, kind: str, taken: Collection[int]) -> list[int]:
    members = of_kind(listener.start, kind)
    if twice := [block for block in members if block in taken]:
        raise Refusal(f"It names {listener.name(twice[0])} twice, and a block can be in only one place.")
    return members


@rule(
    Said(Arrange, "circle", blocks=BLOCKS, width=r"\d{1,3}", direction=CLOCKWISE),
    f"(?:arrange|put) {_THEM} in a (?:circle|ring)(?: {_WIDTH} across)?"
    f"(?: (?P<direction>{CLOCKWISE})(?: from the front)?)?",
    f"make a (?:circle|ring)(?: {_WIDTH} wide)?(?: of {_THEM})?"
    f"(?: starting at the front and going (?P<direction>{CLOCKWISE}))?",
)
def ring(listener: Listener, words: Words) -> Meaning:
    """Reads "make a circle", with any blocks, width in centimetres and direction."""
    scene, blocks = listener.start.scene, listener.blocks(words["blocks"] or "the blocks")
    if len(blocks) < 3:
        raise Refusal("A circle has three blocks or more.")
    least = circle_width(scene, blocks)
    if (width := int(words["width"] or least)) < least:
        raise Refusal(f"A circle of these blocks is at least {least} cm across, or the fingers have no room.")
    clockwise, named_width = words["direction"] in ("", "clockwise"), width if words["width"] else None
    goals = [circle(scene, blocks, width, clockwise)]
    if words["direction"] and listener.phrases:
        return Meaning(
            "arrange",
            goals,
            None,
            partial(
                as_built.ordered_circles, blocks, named_width, clockwise, "the front" in words["sentence"]
            ),
        )
    others = partial(as_built.circles, blocks, named_width)
    return Meaning("arrange", goals, {"shape": "circle", "blocks": len(blocks)}, others)


@rule(
    Said(Arrange, "pyramid", rows=_ROWS),
    f"build a pyramid(?: of {_THEM})?",
)
def heap(listener: Listener, words: Words) -> Meaning:
    """Reads "build a pyramid", of three or six blocks."""
    start = listener.start
    blocks = listener.blocks(words["blocks"], words["middle"], words["top"]) or listener.blocks("blocks")[:3]
    if len(blocks) not in (3, 6):
        raise Refusal(f"A pyramid has 3 or 6 blocks, and this would have {len(blocks)}.")
    rows = pyramid_rows(blocks)
    if any(max(map(start.height, each)) - min(map(start.height, each)) > CONTACT_TOLERANCE for each in rows):
        raise Refusal("The blocks of one row differ in height, so the next row would not lie flat on them.")
    meaning = Meaning("arrange", [pyramid(start.scene, rows)], {"shape": "pyramid", "levels": len(rows)})
    others = partial(as_built.pyramids, blocks if words["blocks"] else listener.boxes, len(blocks))
    return meaning if words["top"] else replace(meaning, as_built=others)


@rule(
    Said(Spell, word=_LETTERS, letters=_LETTERS),
    f"(?:spell|make the word|line up blocks so that they read) {_WORD}",
    f"build a (?P<tower>tower) that spells {_WORD}",
)
def spell(listener: Listener, words: Words) -> Meaning:
    """Reads "spell CAT", as a row or a tower. Choices of blocks that need the fewest flips come first."""
    start, layout = listener.start, "tower" if words["tower"] else words["wording"] or "row"
    try:
        [word] = read_words((words["word"] or words["letters"]).replace(" ", "").upper())
    except Fault as fault:
        raise Refusal(f"{fault}.") from None
    if layout == "tower" and len(word) > MOST_LEVELS:
        raise Refusal(f"{word} is too long for a tower, which has at most {MOST_LEVELS} blocks.")
    flips = [
        {
            block: Subgoal(block, (Spells(block, letter),)).flips_left(start)
            for block in start.blocks
            if letter in start.scene.blocks[block].faces
        }
        for letter in word
    ]
    if lacking := sorted({letter for letter, options in zip(word, flips, strict=True) if not options}):
        raise MissingLetters(f"No block has {listed(lacking, 'or')} on any face.", word)
    shown = [
        {start.scene.blocks[b].faces[face] for face in legible_at_start(start.scene, b)} for b in start.blocks
    ]
    # A letter that is in view comes before one that must be searched for, however many flips it takes.
    costs = [
        {block: count + _SEARCH_COST * (letter not in shown[block]) for block, count in each.items()}
        for letter, each in zip(word, flips, strict=True)
    ]
    ways = list(islice(_one_each([sorted(each, key=each.__getitem__) for each in costs]), _MOST_WAYS))
    if not ways:
        raise MissingLetters(f"{word} needs a block for each letter, and too few blocks have them.", word)
    priced = sorted((sum(each[b] for each, b in zip(costs, blocks, strict=True)), blocks) for blocks in ways)
    goals = [spelling(start.scene, blocks, word, layout, cost >= _SEARCH_COST) for cost, blocks in priced]
    return Meaning("spell", goals, {"words": [word], "layout": layout})


def _one_each(options: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Ways to take a different block from each list. The shortest goes first, so dead ends are short."""
    if not options:
        yield []
        return
    place = min(range(len(options)), key=lambda place: len(options[place]))
    for block in options[place]:
        others = [[b for b in each if b != block] for each in (*options[:place], *options[place + 1 :])]
        yield from ([*rest[:place], block, *rest[place:]] for rest in _one_each(others))


def _top_kind(start: Arrangement, block: int) -> str:
    return (glyph := top_glyph(start, block)) and kind_of(glyph).replace("digit", "number")
