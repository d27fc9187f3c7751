"""Finds the instructions that have certain words."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from blockfactory.dataset.tables import to_arrow

# A phrase in quotes; a glyph as instructions name it, or "letter A" would find "the letter L on a block".
_TERM = re.compile(r'["“”]([^"“”]*)["“”]|((?i:letter|number)\s+\w(?!\w))|([^\s"“”]+)')
_ALONE = r"([\pS\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])"  # symbols, and scripts without spaces
_BETWEEN = r"[^\pL\pM\pN\pS]+"


class WordSearch:
    """Matches whole words in any case and order. A lone capital is a glyph, and matches only a capital."""

    def __init__(self, texts: pa.ChunkedArray) -> None:
        self._cased = _spaced(texts)
        self._lower = pc.utf8_lower(self._cased)

    def tests(self, typed: str) -> list[pa.ChunkedArray]:
        """For each word or phrase that was typed, which of the texts have it."""
        terms = to_arrow(["".join(groups) for groups in _TERM.findall(typed)], pa.string())
        spaced = _spaced(terms)
        return [
            pc.match_substring(self._cased, term)
            if len(term.strip()) == 1 and term.isupper()
            else pc.match_substring(self._lower, lower)
            for term, lower in set(zip(spaced.to_pylist(), pc.utf8_lower(spaced).to_pylist(), strict=True))
            if term.strip()
        ]


def _spaced(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """With one space before and after each word, and no punctuation."""
    apart = pc.replace_substring_regex(texts, _ALONE, r" \1 ")
    padded = pc.replace_substring_regex(apart, r"(?s)^(.+)$", r" \1 ")
    return pc.replace_substring_regex(padded, _BETWEEN, " ")
