"""Splits a sentence into words, and lists the known words that a mistyped one could be."""

import re
from collections.abc import Collection, Iterable

_CONTRACTIONS = {
    r"\blet'?s\b": "lets",
    r"\b(?:can't|cant)\b": "can not",
    r"(?:n't|(?<=\bdo)nt)\b": " not",
    r"\b(it|that|what|where|there|whatever|everything)'s\b": r"\1 is",
    r"\b(that|what)s\b": r"\1 is",
    r"\bi'?d\b": "i would",
    r"'re\b": " are",
    r"'ll\b": " will",
    r"'m\b": " am",
    r"(?<=\d)(?<!,\d),(?=\d+(?![\d,]))": ".",
    r"°": " degrees ",
    r"[&+]": " and ",
    r"/": " or ",
    r"(?<=\d)(?=(?:cm|mm|m|in|deg[a-z]*)\b)": " ",
    r"\s-+\s|[\u2013\u2014]": ",",
}
_SPELLS = (
    "spell",
    "spells",
    "spelling",
    "write",
    "writes",
    "writing",
    "say",
    "says",
    "read",
    "reads",
    "word",
)
_BEFORE_WORD = ("out", "me", "for", "the", "word", ",")
# Words that a slip of one letter separates from a known one, and that mean something else.
_NO_TYPOS = frozenset(
    """
    ban bend bent bin bit bite blow blur bold book boot bow bowel built burn cube drip dump flap flat fling
    flop frown greet grin hole left lend lick lie lit live lose lower mode never nod none nor not pack
    pat peck pet pit plate pluck poke prick pull pun rid rod sell shake shell shot shove slice slow smell snap
    spill spit stall stock stop stuck swat swell tap tear throw tilt tip toe tow town trip undone unless wipe
    """.split()  # noqa: SIM905
)
_SHORTEST = 3  # letters of a word that may be corrected


def words_of(sentence: str) -> list[str]:
    """In lower case, with a comma for any punctuation. A word that is to be spelled is in capitals."""
    # Only its capital tells "A block" from any block.
    text = re.sub(
        r"(?<![Tt]he )(?<![Ll]etter )\bA (?=block|cube)", "the A ", sentence.replace("\u2019", "'")
    ).lower()
    for pattern, long_form in _CONTRACTIONS.items():
        text = re.sub(pattern, long_form, text)
    found = re.findall(r"(?<!\w)-?\d*\.?\d+\b|(?<=\w)'s\b|[^\W_]+|[,.;:!?]", text)
    words = ["," if word in ".;:!?" else word for word in found]
    place = 0
    while place < len(words):
        place = _mark_word(words, place + 1) if _asks_to_spell(words[place]) else place + 1
    return words


def _asks_to_spell(word: str) -> bool:
    return word in _SPELLS or (word != "white" and bool(corrections(word, ("spell", "write"))))


def _mark_word(words: list[str], place: int) -> int:
    """Puts the word that follows in capitals, joining single letters. Returns the place after it."""
    while place < len(words) and words[place] in _BEFORE_WORD and set(words[place + 1 :]) - {","}:
        place += 1
    if not (found := re.match(r"\w(?: (?:, )?\w\b)+|\w+", " ".join(words[place:]))):
        return place
    words[place : place + len(found[0].split())] = [re.sub("[ ,]", "", found[0]).upper()]
    return place + 1


def words_in(patterns: Iterable[str]) -> set[str]:
    """The words that these patterns or templates spell out."""
    text = re.sub(r"\\\w|\(\?P<\w+>|\{\w+\}", " ", " ".join(patterns)).lower()
    return {*re.findall("[a-z]+", text), *re.findall("[a-z]+", re.sub(r"[a-z]\?", "", text))}


def corrections(word: str, known: Collection[str], boldly: bool = False) -> list[str]:
    """The known words that are one slip away, or else the pairs of them that it runs together.

    A slip in the first letter more often makes another word, so it counts only if `boldly`.
    """
    if not (word.isalpha() and word.islower()) or (
        not boldly and (len(word) < _SHORTEST or word in _NO_TYPOS)
    ):
        return []
    near = (each for each in known if len(each) > 1 and _is_one_slip(word, each))
    found = [each for each in near if boldly or each[0] == word[0] or each[:2] == word[1::-1]]
    halves = ((word[:cut], word[cut:]) for cut in range(2, len(word) - 1))
    return sorted(found) + [" ".join(pair) for pair in halves if all(half in known for half in pair)]


def _is_one_slip(typed: str, word: str) -> bool:
    """Whether a letter was added, dropped or replaced, or two neighbours changed places."""
    if abs(len(typed) - len(word)) > 1 or typed == word:
        return False
    same = next(
        (n for n, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), min(len(typed), len(word))
    )
    typed, word = typed[same:], word[same:]
    return typed[1:] in (word, word[1:]) or typed == word[1:] or typed == word[1::-1] + word[2:]
