import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.errors import InputError
from blockfactory.recipe.yaml.editing import with_value, without
from support.recipes import EXAMPLE, parse

TEXTS = [
    EXAMPLE.replace("extends: base", ""),
    "skills: stack  # one\n",
    "skills: [stack, move]  # two",
    "skills:\n- stack  # unindented\n- move: 2\n",
    '{"skills": {"stack": 1, "move": {"weight": 2}}}',
    "---\n# top\nskills:\n    stack:   # blank\n    move:\n        # within\n        weight: 3\n\n# bottom\n",
    "skills:\n  move: &same {weight: 2}  # anchor\n  stack: *same\nregions:\n  near: 2  # short\n",
    "description: |\n  Not # a comment\nskills:\n  stack: {\n    weight: 1,  # inside\n  }\n",
    "skills: {stack: 1}\nregions:\n  near:\n    workspace:\n    - x: [0.35, 0.5]  # first\n"
    "    - x:\n      - 0.5  # low\n      - 0.65\n",
]


def comments(text):
    return sorted(re.findall("#.*", text))


@settings(max_examples=120)
@given(
    st.sampled_from(TEXTS),
    st.lists(
        st.tuples(st.sampled_from(["stack", "push", "flip"]), st.sampled_from([1, 7, 0.25, 1e-7])), max_size=3
    ),
    st.sampled_from([0.3, 0.36]),
)
def test_edits_arrive_and_every_comment_survives(text, weights, low):
    edited = text
    for name, weight in weights:
        edited = with_value(edited, ["skills", name, "weight"], weight)
    edited = with_value(edited, ["regions", "near", "workspace"], {"x": [low, 0.6], "y": [-0.25, 0.25]})
    before, after = parse(text), parse(edited)
    assert comments(edited) == comments(text)
    assert {name: after.skills[name].weight for name, _ in weights} == dict(weights)
    assert [box.x for box in after.regions["near"].over(after.domain).boxes] == [(low, 0.6)]
    assert all(after.skills[name].skill == entry.skill for name, entry in before.skills.items())


@pytest.mark.parametrize("text", TEXTS)
def test_removing_an_entry_keeps_the_rest(text):
    grown = with_value(text, ["skills", "push", "weight"], 2)
    shrunk = without(grown, ["skills", "stack"])
    assert comments(shrunk) == comments(text)
    assert parse(shrunk).skills == {
        name: each for name, each in parse(grown).skills.items() if name != "stack"
    }


def test_only_the_value_changes():
    assert with_value(EXAMPLE, ["skills", "unstack", "weight"], 9.0) == EXAMPLE.replace(
        "unstack: 2", "unstack: 9"
    )


@pytest.mark.parametrize("skills", ["{lift: &w 2, move: *w}", "[lift: &w 2, move: *w]"])
def test_an_alias_of_a_weight_gets_its_own(skills):
    text = f"skills: {skills}"
    assert with_value(text, ["skills", "move", "weight"], 5) == text.replace("*w", "5")
    assert parse(with_value(text, ["skills", "move", "regions"], ["default"])).skills["move"].weight == 2


@pytest.mark.parametrize("far", ["*near", "{<<: *near}", "{workspace: *box}", "\n    <<: *near  # as near"])
def test_setting_one_side_of_a_shared_workspace_keeps_the_other(far):
    near = "&near {workspace: &box {x: [0.35, 0.5], y: [-0.2, 0.1]}}"
    text = f"skills: lift\nregions:\n  near: {near}\n  far: {far}\n"
    edited = with_value(text, ["regions", "far", "workspace", "x"], [0.5, 0.6])
    recipe = parse(edited)
    (box,) = recipe.regions["far"].over(recipe.domain).boxes
    assert (box.x, box.y) == ((0.5, 0.6), (-0.2, 0.1))
    assert near in edited and '"' not in edited and comments(edited) == comments(text)


def test_an_entry_that_an_alias_needs_is_not_removed():
    with pytest.raises(InputError, match="cannot be removed"):
        without("skills: {stack: &same {weight: 2}, move: *same}", ["skills", "stack"])


def test_a_text_that_is_no_map_is_refused():
    with pytest.raises(InputError, match="map of keys"):
        with_value("- stack", ["episodes"], 3)
