"""The filter of episodes by the words of their instructions."""

import pyarrow as pa
import pytest

from blockfactory.studio.word_search import WordSearch

TEXTS = [
    "Turn the red block clockwise.",
    "Turn the blue block 90° counterclockwise.",
    "Starting with red, build a tower.",
    "Find the star.",
    "Find the letter A on the red block.",
    "Find the letter L on a block.",
    "Put Ä on “B” (the A block).",
    "把红色方块放进碗里",
    "",
]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("clockwise", [0]),
        ("COUNTERCLOCKWISE", [1]),
        ("star", [3]),
        ("letter A", [4]),
        ("letter a", [4]),
        ("letter L", [5]),
        ("A", [4, 6]),
        ("build a tower", [2]),
        ("block red", [0, 4]),
        ('"block red"', []),
        ('turn "red block"', [0]),
        ('"red block', [0, 4]),
        ("90", [1]),
        ("9", []),
        ("ä b", [6]),
        ("star.", [3]),
        ("s.ar", []),
        ("方块", [7]),
        ("( .", range(len(TEXTS))),
        ('"', range(len(TEXTS))),
    ],
)
def test_whole_words_match(typed, found):
    tests = [each.to_pylist() for each in WordSearch(pa.chunked_array([TEXTS])).tests(typed)]
    assert [place for place in range(len(TEXTS)) if all(each[place] for each in tests)] == list(found)
