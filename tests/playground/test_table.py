import gc
import json
from dataclasses import replace

import numpy as np
import pytest

from blockfactory.dataset.reader import read_recipe
from blockfactory.errors import InputError
from blockfactory.planner.robot import robot_named
from blockfactory.planner.search import NoPlan, find_plan
from blockfactory.playground.goals import goal_lines
from blockfactory.playground.layouts import STARTERS, for_word, tableware, toy_blocks
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import examples
from blockfactory.playground.pictures import live_shot
from blockfactory.playground.planning import plan_goal
from blockfactory.playground.saving import save_dataset
from blockfactory.playground.table import Table
from blockfactory.studio.runs import InstructionRun, by_parser
from support.playground import carried_out, episodes_of
from support.poses import upright_pose
from support.program import run

ROBOTS = ("panda", "so101", "droid")
SENTENCES = [
    "spell CAT",
    "put the yellow block on the purple one",
    "take apart the tower",
    "push the purple block to the back left",
    "flip the yellow block",
    "rotate the purple block 90 degrees clockwise",
]


@pytest.fixture(scope="module")
def done():
    """One after another on the same table."""
    table = Table(toy_blocks(0))
    return [carried_out(table, sentence) for sentence in SENTENCES]


def test_saved_episodes_have_their_skills_verify_and_replay_and_replace_nothing(done, tmp_path):
    takes = [each.take for each in done[2:5]]
    save_dataset(takes, out := tmp_path / "saved")
    assert [row["skill"] for row in episodes_of(out)] == ["unstack", "push", "flip"]
    run("verify", out, "--replay")
    with pytest.raises(InputError, match="there already"):
        save_dataset(takes, out)
    assert "playground" in run("build", out / "meta/recipe.yaml", "--out", tmp_path / "again", code=2).stderr
    assert "playground" in run("build", "smoke", "--out", out, code=2).stderr


@pytest.mark.slow
def test_long_runs_of_one_skill_are_saved_with_the_mixture_in_every_prefix(done, tmp_path):
    save_dataset([done[1].take] * 3 + [done[4].take] * 3, out := tmp_path / "saved")
    assert [row["skill"] for row in episodes_of(out)] == ["flip", "stack"] * 3


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_a_save_that_is_stopped_leaves_nothing(done, tmp_path, share):
    def on_progress(now):
        if now >= share:
            raise LookupError

    with pytest.raises(LookupError):
        save_dataset([done[4].take], tmp_path / "out/playground/saved", on_progress)
    gc.collect()  # which crashes on a video that was left open
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("robot", [pytest.param(name, marks=pytest.mark.slow) for name in ROBOTS])
def test_each_robot_puts_the_cube_in_the_bowl_and_saves_it_as_a_build_would(robot, tmp_path):
    take = carried_out(Table(tableware(0, robot)), "put the cube in the bowl").take
    save_dataset([take], saved := tmp_path / "saved")
    run("verify", saved, "--replay")
    (tmp_path / "recipe.yaml").write_text(f"robot: {robot}\nepisodes: 1\nskills: [lift]")
    run("build", tmp_path / "recipe.yaml", "--out", built := tmp_path / "built")
    ours, theirs = (json.loads((each / "meta/info.json").read_text()) for each in (saved, built))
    assert all(ours[key] == theirs[key] for key in ("robot_type", "fps", "features"))
    assert read_recipe(saved).robot == read_recipe(built).robot


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("starter", STARTERS)
def test_a_starting_scene_fits_its_robot_and_the_live_picture_shows_the_whole_workspace(starter, robot):
    layout, station = STARTERS[starter](3, robot), robot_named(robot).station
    scene = layout.scene
    assert scene.robot.name == robot and layout.recipe.fps == station.fps and len(scene.blocks) == 5
    assert station.block_size[0] <= min(scene.blocks[0].size) <= station.block_size[1]
    assert all(station.workspace.distance(*block.pose[:2]) == 0 for block in scene.blocks)
    around = station.workspace.shrunk(-max(block.size[0] for block in scene.blocks) / 2)
    corners = np.array(
        [(x, y, z) for x in around.x for y in around.y for z in (0, 3 * station.block_size[1])]
    )
    camera = live_shot("front", scene, None, layout.look).camera
    shares = camera.project(corners, np.empty(0))[:, :2] / (camera.width, camera.height)
    assert shares.min() > 0 and shares.max() < 1 and np.ptp(shares[:, 0]) > 0.65


@pytest.mark.parametrize(
    "robot", ["so101", *(pytest.param(name, marks=pytest.mark.slow) for name in ("panda", "droid"))]
)
def test_an_object_comes_out_of_a_bowl_that_it_shares(robot):
    table = Table(tableware(5, robot))  # whose first draw has the bowl in the way of the SO-101
    for sentence in ("put the cube in the bowl", "put the ball in the bowl", "take the cube out"):
        carried_out(table, sentence)


def outcome(table, sentence):
    table.begin()
    return by_parser(InstructionRun(1, sentence, None, 1), table)[0]


def test_it_does_not_skip_a_sentence_that_moved_nothing():
    carried_out(table := Table(toy_blocks(0)), "put green on yellow")
    assert outcome(table, "put it on blue slowly") == "unknown"
    assert table.understand("put it on blue").understood.startswith("Put the green block")
    assert outcome(table, "move red 90 cm left") == "refused"
    with pytest.raises(Refusal, match='what "it" means'):
        table.understand("move it 5 cm left")
    assert outcome(table, "put red on the table") == "needless"
    assert table.understand("put it on blue").understood.startswith("Put the red block")
    assert outcome(table, "undo") == "success"


def test_undo_keeps_its_place_when_a_run_is_stopped():
    is_stopping = False

    def on_frame():
        if is_stopping:
            raise InterruptedError

    def stopped(sentence):
        nonlocal is_stopping
        table.begin()
        is_stopping = True
        with pytest.raises(InterruptedError):
            by_parser(InstructionRun(1, sentence, None, 1), table)
        is_stopping = False

    table = Table(toy_blocks(0), on_frame)
    before = table.state.block_poses[:, :3].copy()
    carried_out(table, "put green on yellow")
    stopped("put red on blue")
    assert outcome(table, "undo") == "needless"
    stopped("undo")
    assert outcome(table, "undo") == "success"
    assert np.allclose(table.state.block_poses[:, :3], before, atol=0.01)


def test_a_long_word_gets_smaller_blocks_on_a_small_robot():
    short, long = (for_word(word, 0, "so101").scene.blocks for word in ("ADD", "BIRTHDAY"))
    assert len(long) == 8 and long[0].size < short[0].size


def test_a_search_takes_the_first_block_that_shows_the_glyph():
    """E is on two toys, and out of view. Whichever goal comes first, the arm does the same."""
    takes = []
    for way in (1, -1):
        table = Table(toy_blocks(0))
        goals = table.understand("find the letter E").meaning.goals[::way]
        goal, plan = plan_goal(table.world(), goals, table.primitives)
        assert len(goals) == 2 and plan[-1].subgoal.predicates[0] not in goal
        assert table.run(table.operator.solving(goal, plan, goals)) is None
        takes.append(table.end("Find E.", [table.operator.knowledge.goal]))
    assert takes[0].goal == takes[1].goal and takes[0].actions.tolist() == takes[1].actions.tolist()


def test_each_goal_is_put_in_words(done):
    for each in done:
        lines = goal_lines(each.goal, each.request.start.scene)
        assert lines and all(line.startswith("The ") and "{" not in line for line in lines)


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("put the red block on the table", "so already"),
        ("put the red block on the red block", "twice"),
        ("spell 42", "No block has 2 or 4"),
        ("turn the red block so that the letter Z is on top", "No face of the red block"),
        ("take the red block off the blue one", "is not on"),
    ],
)
def test_an_impossible_request_gets_its_reason(sentence, reason):
    table = Table(toy_blocks(0))
    with pytest.raises(Refusal, match=reason):
        plan_goal(table.world(), table.understand(sentence).meaning.goals, table.primitives)


def test_an_example_that_has_no_plan_is_not_offered():
    layout = toy_blocks(0)
    red, *others = layout.scene.blocks
    wide = replace(red, size=(0.1, 0.1, red.size[2]))
    table = Table(replace(layout, scene=replace(layout.scene, blocks=(wide, others[0]))))
    too_wide = "Put the red block on the blue block"
    assert too_wide in examples(table.world().arrangement)
    assert too_wide not in table.examples()
    assert len(table.examples()) > 2


def test_put_it_down_is_done_by_setting_down_what_is_held():
    carried_out(table := Table(toy_blocks(0)), "pick up green")
    run = carried_out(table, "put it down")
    assert "set it down" in run.message and run.take is None
    assert outcome(table, "put it down") == "needless"
    carried_out(table, "pick up green")
    assert outcome(table, "put red on the table") == "needless"


def at_the_edge(x, y, yaw, **changes):
    layout = toy_blocks(0, "so101")
    red, blue, *_ = layout.scene.blocks
    red = replace(red, pose=upright_pose(x, y, red.pose[2], yaw), **changes)
    return replace(layout, scene=replace(layout.scene, blocks=(red, blue)))


@pytest.mark.parametrize("place", [(0.283, 0.137, -1.1), (0.28, -0.135, 0.4), (0.288, -0.02, 0.8)])
def test_a_block_that_is_tilted_by_lifting_it_at_the_edge_of_the_reach_is_set_down_flat(place):
    carried_out(table := Table(at_the_edge(*place)), "pick up red")
    assert table.world().arrangement.tilt(0) > np.radians(7)
    request = table.understand("put red on blue")
    assert table.solve(request, *plan_goal(table.world(), request.meaning.goals, table.primitives)) is None
    assert [(each.primitive, each.worked) for each in table.operator.executed[2:]] == [("place", True)]


@pytest.mark.parametrize("place", [(0.283, 0.137, -1.1), (0.288, 0.144, -1.22)])
@pytest.mark.parametrize("changes", [{}, {"shape": "cylinder", "faces": ()}, {"shape": "ball", "faces": ()}])
def test_whatever_is_lifted_there_is_set_down_and_not_dropped(place, changes):
    layout, heights = at_the_edge(*place, **changes), []
    table = Table(layout, lambda: heights.append(table.state.block_poses[0, 2]))
    carried_out(table, "pick up red")
    table.begin()
    assert table.world().held is None and heights[-1] == pytest.approx(heights[0], abs=0.001)
    assert -np.diff(heights).min() * layout.recipe.fps < 0.3  # m/s; a fall from that height reaches 1


@pytest.mark.parametrize(("robot", "number", "frames"), [("panda", 0, 18), ("so101", 1, 36)])
def test_what_is_stopped_over_the_bowl_has_no_placement_and_is_lowered_all_the_same(robot, number, frames):
    heights = []

    def on_frame():
        if heights or (table.operator.step and table.operator.step.before.held is not None):
            heights.append(table.state.block_poses[0, 2])
            if len(heights) == frames:
                raise InterruptedError

    table = Table(tableware(number, robot), on_frame)
    with pytest.raises(InterruptedError):
        carried_out(table, "put the cube in the bowl")
    with pytest.raises(NoPlan):
        find_plan(table.world(), (), table.primitives)
    table.begin()
    assert heights[frames - 1] - heights[-1] > 0.04
    assert -np.diff(heights[frames - 1 :]).min() * table.layout.recipe.fps < 0.3
