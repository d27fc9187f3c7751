"""Finds the words that forbid something, or take back what came before them."""

import re
from collections.abc import Sequence

from blockfactory.playground.everyday.normalizing import without_chatter

_NEGATIONS = frozenset({"not", "never", "nor", "but", "except", "without", "unless"})
_RETRACTION = re.compile(
    r"\b(?:no|nope|nah|wait|sorry|oops|whoops|actually|rather|meant?|said|my bad|never mind"
    r"|on second thoughts?|changed my mind|scratch that|wrong(?! way up))\b"
)


def retraction(words: Sequence[str]) -> str:
    """The word that takes back a part of its own sentence, as in "put red on blue, no, on green"."""
    text, whole = " ".join(words), without_chatter(words)
    for found in _RETRACTION.finditer(text):
        sides = text[: found.start()], text[found.start() :], text[found.end() :]
        if all(without_chatter(side.split()) != whole for side in sides):
            return found[0].split()[0]
    return ""


def is_negated(words: Sequence[str]) -> bool:
    """Whether some of the words say what is not to be done."""
    return bool(_NEGATIONS.intersection(words) or retraction(words))


def affirmed(words: Sequence[str]) -> list[list[str]]:
    """The parts between commas that are neither negated nor taken back."""
    parts = (part.split() for part in _RETRACTION.split(" ".join(words))[-1].split(","))
    return [part for part in parts if part and not _NEGATIONS.intersection(part)]
