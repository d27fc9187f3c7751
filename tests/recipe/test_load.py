import os
import re
from pathlib import Path

import pytest

from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.naming import recipe_name
from support.places import ROOT
from support.recipes import EXAMPLE, load_refusal, refusal, write

PARENT = """\
seed: 7
skills:
  stack: 5
  tall: {skill: stack, weight: 2, levels: 4}
  move: 1
domain:
  friction: 0.7
  colors: [red, green, blue]
regions:
  near: {weight: 3, workspace: {x: [0.35, 0.5]}}
  far: 1
cameras:
  wrist: {width: 96}
"""


@pytest.fixture(autouse=True)
def _beside_a_parent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "parent.yaml", PARENT)


def child(text):
    return write(Path("child.yaml"), f"extends: parent.yaml\n{text}")


def test_shipped_recipes_load_by_name_and_path():
    shipped = shipped_recipes()
    assert {"base", "smoke", "stack_heavy"} <= set(shipped)
    assert load_recipe("smoke") == load_recipe(shipped["smoke"]) == load_recipe(Path("smoke"))


def test_the_full_example_loads():
    recipe = load_recipe(write(Path("r.yaml"), EXAMPLE))
    assert recipe.skills["tall"].skill.levels == (5, 5)
    assert {cell.domain.block_size for cell in recipe.holdout_cells("big_blocks")} == {(0.05, 0.06)}


def test_the_examples_in_the_docs_load():
    docs = ROOT / "docs"
    page = (docs / "reference/recipes.md").read_text() + (docs / "guides/holdouts.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 3
    for example in examples:
        assert load_recipe(write(Path("r.yaml"), example)).cells()


@pytest.mark.parametrize(
    ("typed", "override", "read", "expected"),
    [
        ("skills: {stack: {levels: 3}}", "skills.stack.levels=3", "stack", (5, (3, 3))),
        ("skills: {tall: 9}", "skills.tall=9", "tall", (9, (4, 4))),
        ("skills: {tall: {weight: null}}", "skills.tall.weight=null", "tall", (1, (4, 4))),
        ("skills: {tall: {levels: [2, 5]}}", "skills.tall={levels: [2, 5]}", "tall", (2, (2, 5))),
    ],
)
def test_entries_merge_through_their_shorthand(typed, override, read, expected):
    recipe = load_recipe(child(typed))
    assert (recipe.skills[read].weight, recipe.skills[read].skill.levels) == expected
    assert load_recipe("parent.yaml", [override]) == recipe


def test_maps_merge_lists_replace_and_null_removes():
    text = "seed: null\nskills: {move: null}\ndomain: {colors: [red, white]}\nregions: {near: 1, far: ~}\n"
    recipe = load_recipe(child(text + "cameras: {wrist: null}"))
    assert (recipe.seed, list(recipe.skills), list(recipe.cameras)) == (0, ["stack", "tall"], ["front"])
    assert (recipe.domain.friction, recipe.domain.colors) == ((0.7, 0.7), ("red", "white"))
    assert {(cell.region, cell.domain.workspace.x) for cell in recipe.cells()} == {("near", (0.35, 0.5))}
    assert load_recipe("child.yaml", ["cameras.wrist.height=64"]).cameras["wrist"].width == 224


def test_a_list_of_skills_replaces_the_inherited_ones():
    recipe = load_recipe(child("skills: [stack, rotate]"), ["skills.rotate=3"])
    assert {name: entry.weight for name, entry in recipe.skills.items()} == {"stack": 1, "rotate": 3}


def test_an_entry_can_change_its_skill_and_drop_the_old_parameters():
    assert (
        load_recipe(child("skills: {tall: {skill: move, levels: null}}")).skills["tall"].skill.name == "move"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("skills:\n  move:", "child.yaml:3: skills.move: has no value; write null to remove"),
        ("domain:", "child.yaml:2: domain: has no value"),
        ("cameras:\n  front:", "child.yaml:3: cameras.front: has no value"),
        ("skills: {mvoe: null}", "did you mean 'move'?"),
        ("skills: {rotate: null}", "nothing of this name is inherited"),
        ("skills: null", "skills: this key is required"),
        ("skills: {stack: 0, tall: 0, move: 0}", "child.yaml:2: skills: all weights are zero"),
        (
            "skills: {tall: {skill: move}}",
            "parent.yaml:4: skills.tall.levels: unknown key for the skill move",
        ),
    ],
)
def test_faults_in_extending(text, expected):
    assert expected in load_refusal(child(text))


def test_paths_are_relative_to_the_file_that_extends():
    write(Path("a/b/middle.yaml"), "extends: ..\\..\\parent.yaml\nfps: 30")
    write(Path("a/top.yaml"), "extends: b/middle.yaml\nepisodes: 3")
    Path("link.yaml").symlink_to("a/top.yaml")
    recipe = load_recipe("a/top.yaml")
    assert (recipe.seed, recipe.fps, recipe.episodes) == (7, 30, 3)
    assert load_recipe("link.yaml") == recipe


def test_a_fault_is_blamed_on_the_file_that_holds_it():
    write(Path("parent.yaml"), PARENT.replace("0.7", "7"))
    assert load_refusal(child("domain: {distractors: 1}")).startswith("parent.yaml:7: domain.friction: 7 ")
    assert load_refusal(child("domain: {friction: 8}")).startswith("child.yaml:2: domain.friction: 8 ")


def test_cycles_and_long_chains_are_refused():
    write(Path("parent.yaml"), "\nextends: ./child.yaml")
    assert load_refusal(child("")) == (
        "parent.yaml:2: extends: these form a cycle: child.yaml -> parent.yaml -> child.yaml"
    )
    write(Path("0.yaml"), "skills: stack")
    for depth in range(1, 17):
        write(Path(f"{depth}.yaml"), f"extends: {depth - 1}.yaml")
    assert list(load_recipe("15.yaml").skills) == ["stack"]
    assert "more than 16 files" in load_refusal("16.yaml")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("smoek", "did you mean 'smoke'?"),
        ("parent", "did you mean 'parent.yaml'?"),
        ("folder", "is a folder"),
        ("pipe", "is a device, pipe or socket"),
        ("dangling", "cannot be read"),
        ("x" * 5000, "neither a file nor a shipped recipe"),
        ("", "neither a file nor a shipped recipe"),
    ],
    ids=range(7),
)
def test_a_source_that_is_no_file(target, expected):
    Path("folder").mkdir()
    os.mkfifo("pipe")
    Path("dangling").symlink_to("nowhere")
    assert expected in load_refusal(target)
    message = load_refusal(write(Path("r.yaml"), f"\nextends: '{target}'"))
    assert message.startswith("r.yaml:2: extends: ")
    assert expected in message


def test_odd_values_of_extends():
    assert "one name or path" in load_refusal(write(Path("r.yaml"), "extends: [base, smoke]"))
    assert "neither a file" in load_refusal(write(Path("r.yaml"), 'extends: "a\\0/b"'))
    assert "cannot extend" in refusal("extends: base")


def test_a_dataset_folder_points_to_its_recipe():
    write(Path("out/meta/recipe.yaml"), PARENT)
    assert "out/meta/recipe.yaml" in load_refusal("out")


def test_a_recipe_whose_stored_form_could_not_be_read_is_refused():
    entries = ", ".join(f"e{i}: {{skill: spell, regions: [r0, r1, r2, r3]}}" for i in range(64))
    regions = ", ".join(f"r{i}: {{letters: all, icons: all, digits: all, colors: all}}" for i in range(64))
    message = load_refusal(write(Path("r.yaml"), f"skills: {{{entries}}}\nregions: {{{regions}}}"))
    assert message.startswith("r.yaml, with every default spelled out: ")


def test_overrides_apply_in_order():
    overrides = ["episodes=5", "backend=isaaclab", "description=a=b", "episodes = 6", "regions.mid={}"]
    recipe = load_recipe("parent.yaml", [*overrides, "regions.mid.friction=1"])
    assert (recipe.episodes, recipe.renderer, recipe.description) == (6, "isaaclab", "a=b")
    assert recipe.regions["mid"].friction == (1, 1)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("episodes", "expected KEY=VALUE"),
        ("skills..weight=1", "expected KEY=VALUE"),
        ("episodes=", "has no value"),
        ("episodes=many", "episodes: 'many' is not a number"),
        ("episods=5", "did you mean 'episodes'?"),
        ("skills.tal.weight=1", "did you mean 'tall'?"),
        ("skills.stack.level=3", "did you mean 'levels'?"),
        ("skills.stack.levels=[2, 3", "not closed"),
        ("regions.naer.weight=1", "did you mean 'near'?"),
        ("regions.naer=1", "did you mean 'near'?"),
        ("domain.friction.0=1", "expected [low, high]"),
        ("seed.x=1", "expected a number"),
        ("extends=base", "only a file"),
        ("version=3", "version"),
    ],
)
def test_a_bad_override_is_named(override, expected):
    message = load_refusal("parent.yaml", "fps=30", override, "video.codec=av1")
    assert message.startswith(f"--set {override}: ")
    assert expected in message


CORNER = "workspace: {x: [0.75, 0.8], y: [0.5, 0.55]}"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (f"skills: move\ndomain:\n  {CORNER}", "r.yaml:3: domain.workspace: "),
        (
            f"skills: move\ndomain: {{friction: 1}}\nregions:\n  a:\n    {CORNER}",
            "r.yaml:5: regions.a.workspace: ",
        ),
        (f"skills: move\nholdout:\n  a:\n    {CORNER}", "r.yaml:4: holdout.a.workspace: "),
        ("skills: stack\ndomain:\n  workspace: {x: 0.5, y: [0, 0.02]}", "r.yaml:3: domain.workspace: "),
    ],
)
def test_an_infeasible_cell_is_blamed_on_the_line_that_set_the_axis(text, start):
    assert load_refusal(write(Path("r.yaml"), text)).startswith(start)


def test_too_few_colours_and_letters_are_refused():
    text = "skills: stack\ndomain: {colors: red, letters: A, digits: none, icons: none}"
    message = load_refusal(write(Path("r.yaml"), text))
    assert re.match(r"r.yaml:2: domain\.(colors|letters): .*\(entry 'stack', region 'default'\)", message)


def test_an_infeasible_default_is_blamed_on_the_entry():
    text = "domain: {block_size: 0.07, distractors: 11}\nskills:\n  stack: {levels: 5}"
    assert load_refusal(write(Path("r.yaml"), text)).startswith("r.yaml:3: skills.stack: ")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("stack_heavy", "stack_heavy"),
        (Path("a/b/v1.2.YML"), "v1.2"),
        ("my recipe (2).yaml", "my_recipe_2"),
        ("-rf.yaml", "rf"),
        ("..", "recipe"),
        ("...yaml", "recipe"),
        ("é" * 200, "é" * 50),
    ],
)
def test_recipe_name(source, name):
    assert recipe_name(source) == name
