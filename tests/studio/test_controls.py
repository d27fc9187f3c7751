"""What the controls of the recipes view do to a recipe's text."""

import difflib

import pytest
import trimesh

from blockfactory import InputError, load_recipe
from blockfactory.planner.geometry import Rectangle
from blockfactory.recipe.files import shipped_recipes
from blockfactory.studio.controls.entries import add_entry, addable, objection
from blockfactory.studio.controls.outline import outline
from blockfactory.studio.controls.picking import pick
from blockfactory.studio.controls.regions import add_region, move_region, remove_region
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.controls.robots import switch_robot
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.folders import Folders
from blockfactory.studio.samples import samples

UR5 = """\
urdf: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
flange: tool0
gripper: robotiq_2f85
rest: [0, -1.571, 1.571, -1.571, -1.571, 0]
"""
FIXED_CAMERA = """\
skills: [lift]
cameras: {front: {position: [1.15, 0, 0.5], look_at: [0.5, 0, 0.1], fov: 50}, wrist: null}
"""


@pytest.fixture
def revise(tmp_path):
    def revision(text):
        text = shipped_recipes()[text].read_text() if text in shipped_recipes() else text
        return Revision(Drafts(Folders([tmp_path])), Draft(source="", text=text))

    return revision


def valid(revision):
    """As the command line loads it."""
    (path := revision.folder / "revised.yaml").write_text(revision.text)
    return load_recipe(path)


def says(revision, words):
    return any(words in note for note in revision.notes)


def boxes(recipe, region):
    return recipe.regions[region].over(recipe.domain).boxes


slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("recipe", "x", "y", "note"),
    [
        ("stack_heavy", (0.6, 0.85), (0.1, 0.6), "clipped to the Franka Panda's reach"),
        ("skills: [stack]", (0.4, 0.44), (0.3, 0.34), "enlarged"),
        ("skills: {rotate: 3, spell: 1}", (0.4, 0.55), (0.3, 0.4), "spell is left out"),
        (FIXED_CAMERA, (0.4, 0.6), (0, 0.5), "cameras see"),
        pytest.param("stack_heavy", (0.15, 0.85), (-0.6, 0.6), "reach", marks=slow),
        pytest.param("stack_heavy", (0.66, 0.8), (-0.2, 0.2), "reach", marks=slow),
        pytest.param("stack_heavy", (0.17, 0.33), (-0.5, -0.1), "reach", marks=slow),
        pytest.param("left_to_right", (0.2, 0.4), (-0.3, 0.3), "not held out", marks=slow),
        pytest.param("droid_pick_place", (0.3, 0.8), (0.26, 0.6), "reach", marks=slow),
        pytest.param("lab_bench", (0.3, 0.6), (0.1, 0.55), "cameras see", marks=slow),
    ],
)
def test_a_drawn_region_leaves_a_valid_recipe_and_the_user_is_told_what_changed(revise, recipe, x, y, note):
    add_region(revision := revise(recipe), drawn := Rectangle(x, y))
    [box] = boxes(recipe := valid(revision), "region")
    assert drawn.distance(*box.centre) == 0
    assert "region" in {cell.region for cell in recipe.cells()}
    assert says(revision, note), revision.notes


def test_a_region_out_of_reach_is_refused_and_a_good_one_is_taken_as_drawn(revise):
    with pytest.raises(InputError, match="SO-101 cannot reach there"):
        add_region(revise("so101_pick_place"), Rectangle((0.4, 0.6), (-0.2, 0.2)))
    text = "skills: [lift]\nregions:\n  near: {workspace: {x: [0.35, 0.50]}}  # close\n"
    move_region(revision := revise(text), "near", [Rectangle((0.35, 0.6), (-0.25, 0.25))])
    assert (revision.text, revision.notes) == (text.replace("0.50", "0.6"), [])


def test_an_edge_that_is_dragged_too_far_stops_and_no_other_moves(revise):
    move_region(revision := revise("skills: [lift]\n"), "default", [Rectangle((0.35, 0.8), (-0.25, 0.25))])
    assert revision.text == "skills: [lift]\ndomain:\n  workspace: {x: [0.35, 0.75]}\n"
    assert revision.notes == ["The workspace was clipped to the Franka Panda's reach."]


def test_a_removed_region_leaves_the_lists_of_the_entries(revise):
    text = "skills:\n  lift: {regions: [a, b]}\n  move: 1\nregions: {a: 1, b: 1, c: 1}\n"
    remove_region(revision := revise(text), "b")
    assert revision.text == text.replace("a, b", "a").replace("b: 1, ", "")


def test_each_page_of_samples_shows_every_region_however_rare(revise):
    regions = {"main": 1000} | {f"rare{number}": 1 for number in range(6)}
    recipe = revise(f"skills: {{lift: 100, move: 1}}\nregions: {regions}").recipe
    first, second = (samples(recipe, page) for page in (0, 1))
    for page in (first, second):
        assert (
            {scene["region"] for scene in page["scenes"]} == {dot[0] for dot in page["blocks"]} == {*regions}
        )
        assert {scene["entry"] for scene in page["scenes"]} == {"lift", "move"}
    assert not {scene["picture"] for scene in first["scenes"]} & {
        each["picture"] for each in second["scenes"]
    }


def test_samples_pair_each_entry_with_each_region(revise):
    scenes = samples(revise("skills: [lift, move]\nregions: {a: 1, b: 1}").recipe, 0)["scenes"]
    assert len({(scene["entry"], scene["region"]) for scene in scenes}) == 4


def test_another_robot_gets_the_regions_to_its_scale_and_no_tower_that_it_cannot_build(revise):
    switch_robot(revision := revise("stack_heavy"), "so101")
    recipe = valid(revision)
    assert [boxes(recipe, name)[0].x for name in ("near", "far")] == [(0.16, 0.22), (0.22, 0.28)]
    assert [name for name, entry in recipe.skills.items() if not entry.weight] == ["tall"]
    assert says(revision, "tall now has the weight 0")


def test_a_workspace_that_regions_share_is_scaled_once_and_stays_shared(revise):
    shared = "  same: *wide\n  more: {<<: *wide, weight: 3}\n"
    revision = revise(f"skills: lift\nregions:\n  wide: &wide {{workspace: {{x: [0.35, 0.65]}}}}\n{shared}")
    switch_robot(revision, "so101")
    recipe = valid(revision)
    assert boxes(recipe, "more")[0].x == recipe.embodiment.station.workspace.x
    assert shared in revision.text


def test_a_robot_that_suits_the_recipe_changes_one_line(revise):
    text = "robot:\n  name: so101  # mine\n  delay: 0.03\nskills: [lift]  # one\n"
    switch_robot(revision := revise(text), "droid")
    assert revision.text == "# mine\nrobot: droid\nskills: [lift]  # one\n"
    assert revision.notes == ["The SO-101's own settings were removed: delay."]


def test_inherited_values_that_a_robot_cannot_have_go_back_to_its_defaults(revise):
    switch_robot(revision := revise("extends: so101_pick_place\n"), "panda")
    assert valid(revision).domain.arm_start.x == (0.4, 0.4)
    assert says(revision, "domain.arm_start is back at its default")


def test_a_recipe_that_cannot_suit_a_robot_says_why(revise):
    switch_robot(revision := revise("skills: {stack: {levels: 5}}"), "so101")
    assert says(revision, "does not suit") and "tower of 5" in str(revision.fault())


@slow
@pytest.mark.parametrize("robot", ["so101", "droid", "panda", "ur5.yaml"])
@pytest.mark.parametrize("recipe", ["lab_bench", "left_to_right", "learned_contact", "so101_pick_place"])
def test_shipped_recipes_stay_valid_with_any_robot(revise, tmp_path, recipe, robot):
    (tmp_path / "ur5.yaml").write_text(UR5)
    switch_robot(revision := revise(recipe), robot)
    assert valid(revision).embodiment.title == outline(revision)["robot"]["title"]
    assert f"robot: {robot}\n" in revision.text


def test_the_reach_that_is_drawn_is_where_a_recipe_stops_being_valid(revise):
    def fault(x):
        place = f"{{workspace: {{x: {x}, y: [0, 0]}}, distractors: 0}}"
        return str(revise(f"robot: so101\nskills: [lift]\ndomain: {place}").fault())

    near, far = outline(revise("so101_pick_place"))["robot"]["reach"]
    assert fault([near + 0.005, far - 0.005]) == "None"
    assert "reach" in fault([near - 0.005, 0.25]) and "reach" in fault([0.2, far + 0.005])


def test_only_skills_that_can_run_are_added_and_only_where_they_fit(revise):
    revision = revise("so101_pick_place")
    assert "custom" not in addable() and objection(revision.recipe, "lift") is None
    with pytest.raises(InputError, match=r"spell was not added.*needs a `block`"):
        add_entry(revision, "spell")
    revision = revise(
        "skills: {lift: 0.5}\nregions: {all: 1, dot: {workspace: {x: 0.5, y: 0}, distractors: 0}}"
    )
    add_entry(revision, "stack")
    add_entry(revision, "lift")
    assert "stack: {regions: [all], weight: 0.5}, lift2: {skill: lift, weight: 0.5}" in revision.text
    assert says(revision, "stack is left out of dot")


def test_picking_changes_one_item_of_a_list(revise):
    text = "skills: [put_in]\ndomain:\n  objects:\n    - cube  # red\n    - ball  # round\n"
    revision, objects = revise(text), ["domain", "objects"]
    for _ in range(2):
        pick(revision, objects, "cylinder", True)
        pick(revision, objects, "cube", False)
    changed = [line for line in difflib.ndiff(text.split("\n"), revision.text.split("\n")) if line[0] in "+-"]
    assert changed == ["-     - cube  # red", "+     # red", "+     - cylinder"]
    pick(revision, objects, "ball", False)
    with pytest.raises(InputError, match="cylinder is the last of the objects"):
        pick(revision, objects, "cylinder", False)


@pytest.mark.parametrize("name", ["broken.stl", "broken.obj", "broken.glb"])
def test_a_damaged_mesh_is_refused_and_one_of_an_odd_size_stays_to_be_scaled(revise, tmp_path, name):
    (tmp_path / name).write_text("no triangles here")
    with pytest.raises(InputError, match=f"{name} was not added"):
        pick(revise("skills: [lift]\n"), ["domain", "objects"], name, True)
    trimesh.creation.box((3, 2.5, 2)).export(tmp_path / "centimetres.stl")
    pick(revision := revise("skills: [lift]\n"), ["domain", "objects"], "centimetres.stl", True)
    assert "centimetres.stl" in revision.text
    assert "scale" in str(revision.fault(thorough=False))


@pytest.mark.parametrize("side", [0.03, 30])
def test_a_flat_mesh_is_refused_in_any_unit(revise, tmp_path, side):
    trimesh.Trimesh([(0, 0, 0), (side, 0, 0), (0, side, 0)], [(0, 1, 2)]).export(tmp_path / "sheet.stl")
    with pytest.raises(InputError, match=r"was not added.*is flat"):
        pick(revise("skills: [lift]\n"), ["domain", "objects"], "sheet.stl", True)


def test_an_inherited_mesh_keeps_its_place_when_another_object_is_picked(revise, tmp_path):
    (tmp_path / "lab").mkdir()
    trimesh.creation.box((30, 25, 20)).export(tmp_path / "lab/brick.stl")
    (tmp_path / "lab/base.yaml").write_text(
        "skills: [lift]\ndomain: {objects: {file: brick.stl, scale: 0.001}}"
    )
    pick(revision := revise("extends: lab/base.yaml\n"), ["domain", "objects"], "cube", True)
    assert "objects: [{file: lab/brick.stl, scale: 0.001}, cube]" in revision.text
    assert len(revision.recipe.domain.objects) == 2


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("skils:\n  stack: 1\n", "recipe"),
        ("Skills\n  stack: 1\n", "recipe"),
        ("extend: base\n", "recipe"),
        ("description: Mine.\nepisodes: 3\n", "recipe"),
        (UR5, "robot"),
        ("version: 3\nservices:\n  web: {}\n", None),
        ("name: lab\ndescription: An environment.\ndependencies: [python]\n", None),
    ],
)
def test_yaml_files_are_told_apart_even_with_a_fault(tmp_path, text, kind):
    (tmp_path / "file.yaml").write_text(text)
    found = Folders([tmp_path]).search(("recipe", "robot"))
    assert [name for name, paths in found.items() if paths] == [kind] * bool(kind)
