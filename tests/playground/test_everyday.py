import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.planner.predicates import On, OnTable, OutOf, aimed
from blockfactory.playground.layouts import of_recipe
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import NotUnderstood, understand
from blockfactory.playground.table import Table
from support.places import ROOT
from support.recipes import parse

sys.path.append(str(ROOT / "benchmarks"))
import everyday_requests as benchmark

HERE = Path(__file__).parent
GROUPS = yaml.safe_load((HERE / "phrasings.yaml").read_text())


def table_after(*sentences, scene="toys"):
    table = benchmark.Imagined(benchmark.SCENES[scene](0))
    for sentence in sentences:
        table.say(sentence)
    return table


prepared = cache(lambda scene, *sentences: table_after(*sentences, scene=scene))


def heard(table, sentence):
    return understand(sentence, table.begin(), (), table.earlier)


def changes(request):
    """What it would have the arm do, whichever of two facts says that a block is on the table."""
    goal = aimed(request.meaning.goals[0], request.start.scene)
    unmet = (fact for fact in goal if not fact.holds(request.start))
    return {OnTable(fact.block) if isinstance(fact, OutOf) else fact for fact in unmet}, request.then


@pytest.mark.parametrize(
    "group", GROUPS, ids=lambda group: "; ".join([group["scene"], *group.get("after", ())])
)
def test_phrasings_mean_what_a_plain_sentence_does(group):
    table, faults = table_after(*group.get("after", ()), scene=group["scene"]), []
    for sentence, phrasings in group["same"].items():
        meant = changes(heard(table, sentence))
        assert meant[0], sentence
        for phrasing in phrasings:
            try:
                request = heard(table, phrasing)
                # What it says that it understood must mean the same, with no pronoun left to resolve.
                if meant != changes(request) or meant[0] != changes(heard(table, request.understood))[0]:
                    faults.append(f"WRONG {phrasing}: {request.understood} {request.then}")
            except Refusal as refusal:
                faults.append(f"{phrasing}: {refusal}")
    for phrasing in group.get("refused", ()):
        try:
            faults.append(f"WRONG {phrasing}: {heard(table, phrasing).understood}")
        except Refusal as refusal:
            assert str(refusal).endswith(".")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "kind", [benchmark.Imagined, pytest.param(benchmark.Simulated, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("path", sorted((HERE / "requests").glob("*.yaml")), ids=lambda path: path.stem)
def test_most_requests_are_carried_out_and_none_wrongly(path, kind):
    items = yaml.safe_load(path.read_text())
    results = [(item["say"], benchmark.tried(item, number, kind)) for number, item in enumerate(items)]
    others = [(say, result) for say, result in results if result.verdict != benchmark.RIGHT]
    assert benchmark.passes(Counter(result.verdict for _, result in results)), others


@pytest.mark.parametrize(
    ("say", "means"),
    [
        ("put red on blue", ["on", "blue", "red"]),
        ("put red on blue and green on yellow", ["on", "red", "blue"]),
        ("make a tower of 3", ["tower", 4]),
        ("move green 5 cm to the right", ["shifted", "green", "right", 10]),
        ("move green forward", ["shifted", "green", "right"]),
        ("put red in the back left corner", ["area", "red", "front left"]),
        ("put green behind red", ["side", "green", "front", "red"]),
        ("tip red over", ["upside_down", "red"]),
        ("flip red over", ["tipped", "red"]),
        ("rotate red 90 degrees clockwise", ["turned", "red", 90]),
        ("swap red and blue", ["swapped", "red", "green"]),
        ("spell ACT", ["spells", "CAT"]),
        ("line up red, green and blue", ["row", "green", "red", "blue"]),
        ("make a row", ["circle"]),
        ("put red on the table", ["on", "red", "blue"]),  # "That is so already" is a wrong answer too
        ("make a tower of 3", ["pyramid"]),
    ],
)
def test_the_benchmark_tells_a_wrong_action(say, means):
    item = {"say": say, "scene": "toys", "means": [means]}
    assert benchmark.tried(item, 0, benchmark.Imagined).verdict == benchmark.WRONG


def test_the_benchmark_tells_a_nudge_of_a_block_that_was_in_nobodys_way():
    item = {
        "say": "put red on blue and move green 3 cm right",
        "scene": "toys",
        "means": [["on", "red", "blue"]],
    }
    assert benchmark.tried(item, 0, benchmark.Imagined).detail.endswith("Moved without need: green")


@pytest.mark.parametrize(
    ("typed", "word", "nearest"),
    [
        ("put red on blue slowly", "slowly", "Put red on blue."),
        ("put ted on blue", "ted", "Put red on blue."),
        ("put red on blue or green", "or", "Put red on blue."),
        ("grab red and juggle it", "juggle", "Pick up the red block."),
        ("smash green into purple", "smash", "Put the green block next to the purple block."),
        ("", "", ""),
        ("put red on blue, slowly", "slowly", "Put red on blue."),
        ("spell cat backwards", "backwards", "Spell CAT."),
        ("put yellow between red and blue", "between", "Put the yellow block on the red block."),
        ("flip red 2", "2", "Turn the red block upside down."),
        ("dont put red on blue", "dont", ""),
        ("put red on anything but blue", "but", ""),
        ("don't touch red, put blue on yellow", "don't", "Put blue on yellow."),
        ("put red on blue, not green", "not", "Put red on blue."),
        ("put red on blue, no, on green", "no", ""),
        ("flip red, sorry, put red on green", "sorry", "Put red on green."),
    ],
)
def test_a_refusal_names_the_word_and_offers_a_sentence_that_is_understood(typed, word, nearest):
    with pytest.raises(NotUnderstood) as caught:
        heard(table_after(), typed)
    assert (caught.value.word, caught.value.nearest) == (word, nearest)
    assert word in str(caught.value) and nearest.rstrip(".") in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "reason"), [("put red in the bowl", "There is no bowl in"), ("turn red green", "To turn two")]
)
def test_what_only_looks_possible_is_refused(typed, reason):
    with pytest.raises(Refusal, match=reason):
        heard(table_after(), typed)


def test_a_decimal_comma_does_not_end_a_clause():
    assert (
        heard(table_after(), "move red 2,5 cm left").understood
        == "Move the red block 2.5 cm toward the left."
    )


def test_a_typo_with_two_readings_is_not_corrected():
    table = table_after()
    assert heard(table, "move red lft").understood == "Move the red block toward the left."  # not "lift"
    with pytest.raises(NotUnderstood, match='"puh"'):  # "put" or "push"
        heard(table, "puh red to the left")


def test_it_says_what_it_understood():
    table = table_after("grab red")
    assert heard(table, "now put it on bleu").understood == "Put the red block on the blue block."
    assert heard(table, "move red left").understood == "Move the red block toward the left."


def test_clauses_whose_order_matters_run_in_turn_and_are_undone_as_one():
    table = table_after("move purple to the front")
    before = table.poses
    request = heard(table, sentence := "put red on blue, then knock it over and spin it")
    assert request.understood == "Put the red block on the blue block."
    assert request.then.endswith("on the table; then rotate the red block 90 degrees.")
    table.say(sentence)
    table.say("undo")
    assert np.allclose(np.array(table.poses)[:, :3], np.array(before)[:, :3])
    table.say("undo")
    assert np.allclose(np.array(table.poses)[:, :3], np.array(table_after().poses)[:, :3])
    with pytest.raises(Refusal, match="nothing to undo"):
        heard(table, "undo")


def test_the_same_for_another_block_goes_to_the_same_side():
    """Green is on the left already, so only for green is "to the left" a relative move."""
    table = table_after("move green to the left")
    assert "further" in table.earlier[0].understood
    assert (
        heard(table, "same with yellow").understood == "Put the yellow block in the left part of the table."
    )


@pytest.mark.parametrize(
    "entry",
    [
        'stack: {levels: 3, instructions: ["Please, can you heave {top} onto {base}, thanks"]}',
        'own: {skill: custom, goal: [{on: [a, b]}], instructions: ["Please heave {a} onto {b}."]}',
    ],
)
def test_a_recipes_own_instruction_may_be_polite(entry):
    table = Table(layout := of_recipe(parse(f"skills: {{{entry}}}"), 0))
    assert layout.instruction.startswith("Please")
    assert any(isinstance(fact, On) for fact in table.understand(layout.instruction).meaning.goals[0])


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_spliced_phrasings_are_understood_or_refused(data):
    group = data.draw(st.sampled_from(GROUPS))
    phrasings = st.sampled_from([each.split() for found in group["same"].values() for each in found])
    first, second, cut = data.draw(phrasings), data.draw(phrasings), data.draw(st.integers(0, 8))
    sentence = " ".join([*first[:cut], *second[data.draw(st.integers(0, 4)) :]])
    try:
        assert all(heard(prepared(group["scene"], *group.get("after", ())), sentence).meaning.goals)
    except Refusal as refusal:
        assert str(refusal).endswith(".")


@pytest.mark.parametrize(
    ("dx", "dy", "is_met"), [(0, -0.03, True), (0.03, -0.2, True), (0, -0.005, False), (0.1, -0.1, False)]
)
def test_any_clear_move_that_way_meets_a_request_with_no_distance(dx, dy, is_met):
    request = heard(table_after(), "move red left")
    [[fact]], (x, y, *rest) = request.meaning.goals, request.start.poses[0]
    assert fact.holds(request.start.with_pose(0, (x + dx, y + dy, *rest))) == is_met
