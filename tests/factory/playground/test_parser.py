from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.build.order import orders
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import OnTable
from blockfactory.planner.subgoals import foreseen
from blockfactory.playground.layouts import toy_blocks
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import NotUnderstood, examples, understand
from blockfactory.skills.skill import NoProblem, is_solved
from support.recipes import parse

TOYS = Arrangement.at_start(toy_blocks(0).scene)
EXAMPLES = examples(TOYS)
ENTRIES = [
    "stack",
    "unstack",
    "move",
    "push",
    "flip",
    "rotate",
    "show_face",
    "search",
    "sort",
    "arrange",
    "spell",
    "play",
]


def problems(entry, count):
    for order in orders(parse(f"episodes: {count}\nskills: {{{entry}: 1}}")):
        with suppress(NoProblem):
            yield order.problem(0)


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_skills_sentence_gives_back_its_goal(entry):
    for problem in problems(entry, 40):
        goals = understand(problem.instruction, Arrangement.at_start(problem.scene)).meaning.goals
        # Some of unstack's sentences leave out the bottom block, which is on the table already.
        unsaid = {OnTable(0)} if entry == "unstack" else set()
        assert any({*problem.goal} - unsaid == {*goal} - unsaid for goal in goals), problem.instruction


@pytest.mark.parametrize(
    "typed",
    [
        "put the red block on the blue one",
        "  Please, stack RED onto blue!",
        "place the C on the A block.",
        "put blue under red, thanks",
    ],
)
def test_plainer_words_mean_the_same(typed):
    assert (
        understand(typed, TOYS).meaning == understand("Stack the red block on the blue block.", TOYS).meaning
    )


@pytest.mark.parametrize(
    "typed", ["do not put red on blue", "put red on blue slowly", "stack red or blue", ""]
)
def test_no_word_is_ignored(typed):
    with pytest.raises(NotUnderstood):
        understand(typed, TOYS)


@pytest.mark.parametrize(
    ("vague", "precise"),
    [
        ("build a tower", "stack purple, green and yellow"),
        ("stack all the blocks", "stack purple, yellow, green, blue and red"),
        ("make a line", "line up green, red, purple, yellow and blue from right to left"),
        ("make a circle", "put green, red, purple, yellow and blue in a circle clockwise"),
        ("put red, blue and green in a circle", "put green, red and blue in a circle 24 cm across"),
        ("build a pyramid", "build a pyramid of purple, yellow and red"),
        ("put C on A", "put red on blue"),
    ],
)
def test_any_order_meets_a_sentence_that_states_none(vague, precise):
    meaning, built = (
        understand(vague, TOYS).meaning,
        foreseen(understand(precise, TOYS).meaning.goals[0], TOYS),
    )
    assert any(is_solved(goal, built) for goal in meaning.acceptable(built))
    assert not any(is_solved(goal, TOYS) for goal in meaning.acceptable(TOYS))


@pytest.mark.parametrize(("way", "is_met"), [("clockwise", True), ("counterclockwise", False)])
def test_a_circle_in_order_may_have_any_width(way, is_met):
    meaning = understand("put red, blue and green in a circle clockwise", TOYS).meaning
    wide = understand(f"put red, blue and green in a circle 24 cm across {way}", TOYS).meaning
    built = foreseen(wide.goals[0], TOYS)
    assert any(is_solved(goal, built) for goal in meaning.acceptable(built)) == is_met


@settings(max_examples=150)
@given(st.data())
def test_a_garbled_example_is_understood_or_refused(data):
    words = data.draw(st.sampled_from(EXAMPLES)).split()
    place = data.draw(st.integers(0, len(words) - 1))
    words[place] = data.draw(st.sampled_from(" ".join(EXAMPLES).split()) | st.text(max_size=4))
    try:
        assert understand(" ".join(words), TOYS).meaning.goals
    except Refusal as refusal:
        assert str(refusal).endswith(".")
