import pytest

from support.recipes import parse, refusal

TRAINING = """\
skills:
  stack: {levels: [2, 3], regions: left}
  rotate: {degrees: [45, 90]}
  unstack: 0
domain: {colors: [red, green], block_size: [0.03, 0.05], distractors: [0, 3], table_height: 0}
regions:
  left: {workspace: {y: [-0.25, 0]}, friction: [0.5, 0.7]}
  right: {workspace: {y: [0, 0.2]}, friction: [0.8, 1]}
  unused: {weight: 0, friction: 2}
holdout:
  held: """


@pytest.mark.parametrize(
    "holdout",
    [
        "{block_size: [0.05, 0.06]}",
        "{block_size: 0.05}",
        "{distractors: [4, 5]}",
        "{colors: [blue, white]}",
        "{friction: [1.5, 2]}",
        "{workspace: {y: [0.2, 0.3]}}",
        "{workspace: {y: [0.1, 0.2]}, friction: [0.5, 0.6]}",
        "{block_size: 0.04, distractors: 5}",
        "{skills: unstack}",
        "{skills: {stack: {levels: [4, 5]}}}",
        "{skills: {rotate: {degrees: 180}}}",
        "{skills: stack, friction: 0.9}",
        "{skills: {stack: {regions: right}}}",
    ],
)
def test_a_holdout_apart_from_every_training_cell_is_accepted(holdout):
    recipe = parse(TRAINING + holdout)
    assert recipe.cells() == parse(TRAINING.partition("holdout")[0]).cells()
    again = parse(recipe.to_yaml())
    assert (again, again.holdout_cells("held")) == (recipe, recipe.holdout_cells("held"))


@pytest.mark.parametrize(
    ("holdout", "entry", "region"),
    [
        ("{block_size: [0.049, 0.06]}", "rotate", "left"),
        ("{block_size: 0.04}", "rotate", "left"),
        ("{table_height: 0}", "rotate", "left"),
        ("{table_height: [-0.1, 0.1]}", "rotate", "left"),
        ("{distractors: [3, 5]}", "rotate", "left"),
        ("{colors: [blue, red]}", "rotate", "left"),
        ("{workspace: {y: [0.1, 0.3]}, friction: [0.9, 2]}", "rotate", "right"),
        ("{skills: {tall: {skill: stack, levels: [3, 5]}}}", "stack", "left"),
        ("{skills: {stack: {covered: 0.5}}}", "stack", "left"),
        ("{skills: {move: 1, rotate: {degrees: [90, 180], regions: right}}}", "rotate", "right"),
    ],
)
def test_an_overlap_is_refused_and_named(holdout, entry, region):
    expected = f"r.yaml:11: holdout.held: overlaps the training entry '{entry}' in the region '{region}'"
    assert refusal(TRAINING + holdout).startswith(expected)


@pytest.mark.parametrize(
    ("holdout", "expected"),
    [
        ("{}", "names at least one axis"),
        ("{weight: 1}", "unknown key"),
        ("{block_size: 6}", "centimetres"),
        ("{skills: {mvoe: 1}}", "holdout.held.skills.mvoe: unknown skill"),
        ("{skills: {move: {regions: rihgt}}}", "holdout.held.skills.move.regions: unknown region"),
    ],
)
def test_a_holdout_is_checked_like_the_rest(holdout, expected):
    assert expected in refusal(TRAINING + holdout)
