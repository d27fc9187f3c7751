"""Finds the words for objects in a sentence, and leaves a numbered mark in the place of each."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.glyphs import ICONS
from blockfactory.playground.names import COLOR, GLYPH, plain
from blockfactory.skills.naming import plural

THING, FACE = r"[@#]\d+", r"#\d+"  # a glyph alone may stand for a face, or for the block that has it
THINGS = f"{THING}(?:(?: ,| and| then)* {THING})*"

ANY_NOUN = ("one", "thing", "object", "item", "piece", "toy")
BOX_NOUNS = ("block", "cube", "brick", "square", "box")
# What people call an object, if nothing on the table has that name.
OTHER_NOUNS = {
    "ball": ("sphere", "marble"),
    "bowl": ("dish", "container"),
    "box": ("bin", "crate", "basket", "container"),
    "cup": ("mug", "container"),
    "cylinder": ("can", "tube"),
    "plate": ("dish",),
}
_RANKS = (
    "top|topmost|upper|highest|bottom|lowest|lower|middle|left|leftmost|right|rightmost|front|nearest|closest"
    "|back|furthest|farthest|biggest|largest|big|large|smallest|small|little|other|same|last"
)
_SYMBOL = "(?:letter |number )?"
_MARKED = f"(?:marked with|marked|with|that has|showing|that shows) (?:the |an? )?{_SYMBOL}(?P<mark>{GLYPH})"
# "A" and "I" are letters only before a word that could not follow an article or a pronoun.
_AFTER_LETTER = (
    "$| ,| (?:on|and|then|is|to|in|next|behind|under|off|up|face|facing|side|left|right|inverted|with)\\b"
)
_KINDS = {
    "tower": "(?:(?P<every_tower>all(?: of)? the|all|both(?: of the)?|every)|the|that|this|my|those|these)"
    "(?: whole| entire)? (?:tower|stack|pile|pyramid)(?P<towers>s)?",
    "rest": "everything else|(?:all )?the (?:rest(?: of (?:them|the blocks))?|others)",
    "several": "(?:(?P<all>all|both|each)(?: of)? )?(?:(?P<the>the|these|those|my|your) )?"
    "(?P<others>other |remaining )?"
    r"(?:(?P<end>top|bottom) )?(?:any )?(?:(?P<count>\d+) (?:of (?:the )?)?)?(?:(?P<colors>{color}) )?"
    r"(?P<nouns>{nouns})"
    r"|the (?P<end_alone>top|bottom) (?P<count_alone>\d+)|(?P<all_alone>all) (?P<count_all>\d+)(?: of them)?"
    r"|(?P<count_any>\d)(?: of them|(?= ,| (?:and|then|up|in|stacked)\b|$))"
    "|(?P<every>every|each)(?: single)? (?P<each_noun>{noun})",
    "everything": "everything|it all|the whole (?:lot|thing)",
    "all_of_them": "(?:all|each) of them|them all|all(?! the way)",
    "them": r"both(?: of them)?|them(?: both)?|(?:those|these|the) 2(?: of them)?"
    r"(?= ,| and| then| [a-z]{{2,}}|$)(?! cm| is| on top| side| face| facing| block)|those|these"
    r"|they",
    "one": "(?:(?P<any>a|an|any|another|one more|one|some)(?: of the| other)? |(?:the|that|this|my) "
    "(?:(?P<rank>{ranks}) )?)?"
    "(?P<core>(?P<quality>plain |open )?(?:(?P<color>{color}) )?"
    "(?:{symbol}(?P<glyph>(?<=[a-z] ){glyph}|(?![ai] ){glyph}) )??(?P<noun>{noun})"
    "(?: {marked}(?: on it| (?P<face>on top|on its front))?| (?:labell?ed |with (?:the )?label )"
    "(?P<label>[a-z0-9])"
    "| (?P<tag>(?![ai] )[a-z]|[ai](?={after}))(?![a-z0-9]))?)"
    "(?: (?:of|in) the (?:tower|stack|pile)(?! ))?",
    "color_alone": "(?:the |that )?(?P<shade>{color})",
    "it": "it|(?:that|this)(?! is| way| order| spells| says| reads)|the other(?! way)|the top(?= off)"
    "|whatever|what",
    "symbol": "(?:(?:the|an?|its) {symbol}|letter |number |(?=[a-z]\\w)|(?=[b-hj-z]\\b)|"
    "(?=[ai](?:{after})))(?P<sign>{glyph})(?! (?:{nouns}))"
    "(?: (?:side|symbol|picture|icon|shape)| face(?! up| forward))?",
}
PATTERNS = (
    *_KINDS.values(),
    _RANKS,
    _MARKED,
    *ANY_NOUN,
    *BOX_NOUNS,
    *map(plural, (*ANY_NOUN, *BOX_NOUNS)),
    *ICONS,
)
_QUALIFIER = (
    f"(?P<mark>{THING}) (?P<is>(?:that )?is )?(?:(?P<relation>on|under|in) (?P<anchor>{THING})"
    "|on (?P<top>top)|(?:on|at|in) the (?:far )?(?P<rank>top|bottom|middle|left|right|front|back)(?: side)?"
    f"(?: of (?P<whole>{THING}))?)(?![\\w])"
)


@dataclass(frozen=True)
class Mention:
    """Words for one object or several. `said` holds what each group of its kind's pattern caught."""

    text: str
    kind: str
    said: Mapping[str, str]
    rank: str = ""  # such as "top" or "leftmost"
    relation: str = ""  # "on", "under" or "in" the anchor
    anchor: "Mention | None" = None


def nouns_of(start: Arrangement) -> dict[str, list[int]]:
    """The objects that each noun could mean in this scene. An object's own noun comes before any other's."""
    shapes = {block: start.form(block).shape for block in start.scene.objects}
    own, alike = defaultdict(list), defaultdict(list)
    for block, shape in shapes.items():
        own[noun := plain(shape.noun)].append(block)
        for other in {*shape.likeness, *OTHER_NOUNS.get(noun, ()), *BOX_NOUNS * shape.is_box}:
            alike[other].append(block)
    boxes = [block for block, shape in shapes.items() if shape.is_box]
    return {**{noun: [*shapes] for noun in ANY_NOUN}, **alike, **own, "block": boxes, "cube": boxes}


def marked(text: str, start: Arrangement) -> tuple[str, list[Mention]]:
    """The `normalized` text with "@0" for its first mention, or "#0" if that is a glyph alone, and so on."""
    mentions: list[Mention] = []
    nouns, ends = nouns_of(start), set[int]()

    def mark(found: re.Match[str]) -> str:
        if found[0].isdigit() and found["count_any"] and found.start() - 1 in ends:
            return found[0]  # "flip red 2" is not about two more blocks
        ends.add(found.end())
        kind = next(kind for kind in _KINDS if found[kind])
        mentions.append(Mention(found[0], kind, found.groupdict(""), found["rank"] or ""))
        return f"{'#' if kind == 'symbol' else '@'}{len(mentions) - 1}"

    def qualify(found: re.Match[str]) -> str:
        mention = mentions[number := int(found["mark"][1:])]
        if not (_is_vague(mention, nouns) or (found["is"] == "that is " and mention.kind != "symbol")):
            return found[0]
        if found["anchor"]:
            mentions[number] = replace(
                mention, relation=found["relation"], anchor=mentions[int(found["anchor"][1:])]
            )
        elif found["whole"] and mentions[int(found["whole"][1:])].kind != "tower":
            return found[0]
        else:
            mentions[number] = replace(mention, rank=found["top"] or found["rank"])
        return found["mark"]

    text = _pattern(tuple(nouns)).sub(mark, text)
    for number in reversed(range(len(mentions))):
        text = re.sub(f"(?=[@#]{number} ){_QUALIFIER}", qualify, text)
    return text, mentions


def mentioned(marks: str, mentions: Sequence[Mention]) -> list[Mention]:
    """Those that the marks in some text stand for."""
    return [mentions[int(number)] for number in re.findall(r"[@#](\d+)", marks)]


def _is_vague(mention: Mention, nouns: Mapping[str, list[int]]) -> bool:
    """Whether it is like "the block", which names nothing unless the words after it say which."""
    if mention.kind == "one":
        return mention.text == f"the {mention.said['noun']}" and len(nouns[mention.said["noun"]]) > 1
    return mention.text in ("what", "whatever")


@lru_cache(maxsize=16)
def _pattern(nouns: tuple[str, ...]) -> re.Pattern[str]:
    def any_of(words: list[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))

    parts = {
        **{"noun": any_of([*nouns]), "nouns": any_of([plural(n) for n in nouns if plural(n) != n])},
        **{"color": COLOR, "glyph": GLYPH, "ranks": _RANKS, "symbol": _SYMBOL, "marked": _MARKED},
        "after": _AFTER_LETTER,
    }
    kinds = "|".join(f"(?P<{kind}>{pattern.format(**parts)})" for kind, pattern in _KINDS.items())
    return re.compile(rf"(?<![\w'.-])(?:{kinds})(?![\w.])")
