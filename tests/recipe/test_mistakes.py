"""What people type with another meaning in mind than the literal one."""

import string

import pytest

from blockfactory import load_recipe
from blockfactory.build.spec import specs
from blockfactory.planner.glyphs import lookalikes
from blockfactory.planner.shapes.orientations import up_face
from blockfactory.recipe.naming import recipe_name
from support.recipes import load_refusal, parse, refusal, write


@pytest.mark.parametrize(
    ("typed", "letters"),
    [
        ("A to D", "ABCD"),
        ("a-d", "ABCD"),
        ("[A-C, X]", "ABCX"),
        ("A..C, X", "ABCX"),
        ("A B C", "ABC"),
        ("TO", "OT"),
        ("all", string.ascii_uppercase),
    ],
)
def test_letters(typed, letters):
    assert parse(f"skills: [move]\ndomain:\n  letters: {typed}").domain.letters == tuple(letters)


@pytest.mark.parametrize("typed", ["random", "ANY", "A and B", "D-A", "A through F"])
def test_words_are_not_spelled_out_as_letters(typed):
    assert "r.yaml:3: domain.letters" in refusal(f"skills: [move]\ndomain:\n  letters: {typed}")


def test_anticlockwise():
    assert parse("skills: {rotate: {direction: anticlockwise}}") == parse(
        "skills: {rotate: {direction: counterclockwise}}"
    )


def test_blocks_of_one_colour_have_no_letters_that_look_alike():
    domain = "{colors: red, letters: MWNZCUHIAB, digits: none, icons: none}"
    for spec in specs(parse(f"{{skills: [stack], domain: {domain}}}")):
        tops = [block.faces[up_face(block.pose)] for block in spec.problem(0).scene.blocks]
        assert all(lookalikes(top).intersection(tops) == {top} for top in tops[:2])


def test_an_instruction_may_hold_joined_emoji():
    sentence = "Put {a} on {b} \U0001f468\u200d\U0001f4bb"
    recipe = parse(f"skills: {{custom: {{goal: [on: [a, b]], instructions: '{sentence}'}}}}")
    assert parse(recipe.to_yaml()).skills["custom"].skill.instructions == (sentence,)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("regions: {naer: 5}", "mine.yaml:2: regions.naer: unknown name; did you mean 'near'?"),
        ("domain: {workspace: {x: [0.4, 0.45]}}", "mine.yaml:2: domain.workspace.x: has no effect"),
        ("domain: {distractors: [0, 8]}", "mine.yaml: the changes do not go with stack_heavy.yaml:13"),
    ],
)
def test_changes_to_an_inherited_recipe(tmp_path, line, message):
    assert message in load_refusal(write(tmp_path / "mine.yaml", f"extends: stack_heavy\n{line}"))


def test_a_change_to_the_domain_that_some_region_takes_is_fine():
    assert "has no effect" in load_refusal("stack_heavy", "domain.workspace.x=[0.4, 0.6]")
    recipe = load_recipe("stack_heavy", ["domain.workspace.x=[0.4, 0.6]", "regions.far.workspace=null"])
    assert {cell.domain.workspace.x for cell in recipe.cells() if cell.region == "far"} == {(0.4, 0.6)}


def test_a_stored_recipe_is_named_for_its_dataset():
    assert recipe_name("out/mine/meta/recipe.yaml") == "mine-rebuilt"
