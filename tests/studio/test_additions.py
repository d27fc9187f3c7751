"""An episode's goal as an entry of a recipe."""

import pytest

from blockfactory.build.episodes import make_trajectory
from blockfactory.build.spec import specs
from blockfactory.errors import InputError
from blockfactory.playground.goals import goal_lines
from blockfactory.playground.layouts import tableware, toy_blocks
from blockfactory.playground.table import Table
from blockfactory.studio.additions import Addition
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.folders import Folders
from support.playground import carried_out

slow = pytest.mark.slow


@pytest.fixture
def drafts(tmp_path):
    return Drafts(Folders([tmp_path]))


def addition(layout, *sentences):
    table = Table(layout)
    run = [carried_out(table, sentence) for sentence in sentences][-1]
    return run, Addition.of(run.wanted, layout.recipe)


def added(drafts, addition, source=""):
    revision = Revision(drafts, Draft(source=source, text=drafts.open(source)["text"]))
    if source:
        addition.add(revision)
    else:
        addition.start(revision, addition.robot)
    return revision.recipe


def facts(goal, scene):
    """The goal's lines without their subjects, whose colours a search leaves open."""
    return [line.partition(":")[2] for line in goal_lines(goal, scene)]


@pytest.mark.parametrize(
    ("robot", "sentence"),
    [
        ("panda", "put red next to blue"),
        ("panda", "find the heart"),
        ("so101", "put the red block on the green one"),
        ("droid", "move green to the back left"),
        pytest.param("panda", "flip the yellow block", marks=slow),
        pytest.param("panda", "push the green block to the middle", marks=slow),
        pytest.param("panda", "stack red, green and blue", marks=slow),
        pytest.param("so101", "put green next to blue", marks=slow),
        pytest.param("so101", "pick up the C block", marks=slow),
        pytest.param("panda", "swap red and green", marks=slow),
        pytest.param("droid", "move yellow a bit to the left", marks=slow),
        pytest.param("so101", "turn the green block upside down", marks=slow),
        pytest.param("droid", "rotate purple", marks=slow),
        pytest.param("droid", "turn the red block so that the letter M is on top", marks=slow),
    ],
)
def test_a_new_recipe_has_the_episodes_robot_and_very_goal_and_builds(drafts, robot, sentence):
    run, offered = addition(toy_blocks(0, robot), sentence)
    recipe = added(drafts, offered)
    spec = next(iter(specs(recipe)))
    problem = spec.problem(0)
    assert not offered.note and recipe.robot.name == robot and len(recipe.skills) == 1
    assert facts(problem.goal, problem.scene) == facts(run.goal, run.request.start.scene)
    assert make_trajectory(spec).successes[-1]


def test_a_side_that_the_sentence_left_open_is_named_in_the_entrys_instruction():
    run, offered = addition(toy_blocks(0), "put red next to blue")
    side = run.goal_lines[0].removeprefix("The red block: ").removesuffix("the blue block")
    assert offered.entry["instructions"][0].endswith(f"so that it ends up {side}{{block2}}.")


def test_nothing_in_a_search_gives_away_which_block_has_the_glyph():
    entry = addition(toy_blocks(0), "find the heart on the blue block or the green block")[1].entry
    firsts = {sentence[sentence.index("{") :][:8] for sentence in entry["instructions"]}
    assert firsts == {"{block1}", "{block2}"} and "block_colors" not in entry


def test_a_goal_goes_only_into_a_recipe_that_can_draw_it(drafts):
    offered = addition(tableware(0, "so101"), "put the cube in the bowl")[1]
    for source in ("", "so101_pick_place"):
        recipe = added(drafts, offered, source).only(["my_put_in"])
        problem = next(iter(specs(recipe))).problem(0)
        [fact] = problem.goal
        assert [problem.scene.blocks[each].shape for each in (fact.block, fact.container)] == ["cube", "bowl"]
    with pytest.raises(InputError, match=r"does not suit that recipe.*not among the domain's objects"):
        added(drafts, offered, "stack_two")


def test_a_place_on_one_robots_table_does_not_go_into_anothers_recipe(drafts):
    offered = addition(toy_blocks(0, "so101"), "move green to the back right")[1]
    with pytest.raises(InputError, match="does not suit that recipe"):
        added(drafts, offered, "stack_two")


@pytest.mark.parametrize(
    ("sentences", "note", "entry"),
    [
        (["put red on blue", "take red off blue"], "cannot state", {"skill": "unstack", "levels": 2}),
        (["build a tower of 2 blocks"], "which block goes where", {"skill": "stack", "levels": 2}),
    ],
)
def test_the_skill_is_offered_with_the_reason_where_the_goal_cannot_be_stated(drafts, sentences, note, entry):
    offered = addition(toy_blocks(0), *sentences)[1]
    assert note in offered.note and offered.entry == entry
    assert [each.skill.name for each in added(drafts, offered).skills.values()] == [entry["skill"]]
