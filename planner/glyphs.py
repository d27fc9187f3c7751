"""What a face can show, and which glyphs can be taken for each other."""

import string
from typing import Literal

type GlyphKind = Literal["letter", "digit", "picture"]

LETTERS, DIGITS = tuple(string.ascii_uppercase), tuple(string.digits)
ICONS = (
    "anchor", "apple", "bell", "bird", "boat", "car", "cat", "cloud", "crown", "dog", "fish", "flag",
    "heart", "horse", "house", "key", "leaf", "moon", "plane", "rocket", "star", "sun", "tree", "umbrella",
)  # fmt: skip

# In how many of its four quarter turns a glyph reads the same; 1 for all that are not listed.
SYMMETRY = dict.fromkeys("HINSZ08", 2) | dict.fromkeys(("O", "X", "sun"), 4)
# Each of a group can be taken for the others, when it lies at an unknown angle.
_ALIKE = ("MW", "NZ", "CU", "HI", "O0", "69")


def kind_of(glyph: str) -> GlyphKind:
    return "letter" if glyph in LETTERS else "digit" if glyph in DIGITS else "picture"


def lookalikes(glyph: str) -> set[str]:
    """The glyph, and those that can be taken for it."""
    return {glyph}.union(*(group for group in map(tuple, _ALIKE) if glyph in group))
