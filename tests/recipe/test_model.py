import json
import pickle
import subprocess
import sys
from fractions import Fraction

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe
from support.recipes import EXAMPLE, parse, refusal, write

STACK = "skills: {stack: 1}\n"
ALONE = EXAMPLE.replace("extends: base", "#")


def test_only_skills_is_required():
    recipe = parse(STACK)
    assert (recipe.episodes, recipe.seed, recipe.fps, recipe.video.codec) == (100, 0, 20, "h264")
    assert {name: (c.width, c.height) for name, c in recipe.cameras.items()} == {
        "front": (224, 224),
        "wrist": (224, 224),
    }
    assert [(cell.entry, cell.region, cell.share) for cell in recipe.cells()] == [("stack", "default", 1)]
    assert refusal("seed: 1") == "r.yaml:1: skills: this key is required"


def test_cells_have_exact_shares_and_resolved_parameters():
    cells = {(cell.entry, cell.region): cell for cell in parse(ALONE).cells()}
    assert list(cells) == sorted(cells)
    assert sum(cell.share for cell in cells.values()) == 1
    assert cells["stack", "near"].share == Fraction(5, 9) * Fraction(3, 4)
    assert ("tall", "far") not in cells
    tall = cells["tall", "near"]
    assert (tall.share, tall.skill.name, tall.skill.levels) == (Fraction(1, 9), "stack", (5, 5))


def test_a_region_inherits_each_axis_that_it_does_not_name():
    text = "domain: {friction: 0.7, block_size: 0.04, workspace: {y: [0, 0.2]}}\n"
    [cell] = parse(STACK + text + "regions: {a: {friction: [0.5, 1], workspace: {x: [0.4, 0.5]}}}").cells()
    assert (cell.domain.workspace.x, cell.domain.workspace.y) == ((0.4, 0.5), (0, 0.2))
    assert (cell.domain.friction, cell.domain.block_size) == ((0.5, 1), (0.04, 0.04))


def test_naming_an_axis_at_its_default_is_a_difference():
    start = STACK + "domain: {friction: 0.7}\n"
    assert parse(start + "regions: {a: {friction: [0.5, 1]}}") != parse(start + "regions: {a: {}}")


def test_zero_weights_make_no_cells():
    recipe = parse("skills: {stack: 1, move: 0}\nregions: {a: 1, b: 0}")
    assert [(cell.entry, cell.region, cell.share) for cell in recipe.cells()] == [("stack", "a", 1)]


@pytest.mark.parametrize(
    ("text", "renderer"),
    [
        ("", "embedded"),
        ("backend: isaaclab", "isaaclab"),
        ("backend: isaaclab\nrenderer: embedded", "embedded"),
    ],
)
def test_the_renderer_follows_the_back_end_unless_set(text, renderer):
    assert parse(STACK + text).renderer == renderer


@pytest.mark.parametrize("text", ["cameras: {wrist: null}", "cameras: [front]", "cameras: front"])
def test_a_camera_can_be_removed_from_the_defaults(text):
    recipe = parse(STACK + text)
    assert list(recipe.cameras) == ["front"]
    assert parse(recipe.to_yaml()) == recipe


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("episode: 5", "episode: unknown key; did you mean 'episodes'?"),
        ("extend: base", "did you mean 'extends'?"),
        ("friction: 1", "it belongs under `domain`"),
        ("move: 1", "it belongs under `skills`"),
        ("domian: null", "did you mean 'domain'?"),
        ("domain: {weight: 1}", "domain.weight: unknown key"),
        ("domain: {colours: red}", "did you mean 'colors'?"),
        ("domain: 5", "expected a map"),
        ("version: 3\nnew_key: 1", "reads versions 1 to 2, not 3"),
        ("episodes: 0", "not within 1 to 10000000"),
        ("episodes: 2.5", "whole number"),
        ("episodes: [1, 2]", "expected a number, not a list"),
        ("seed: -1", "not within"),
        ("fps: 4", "not within 5 to 60"),
        ("fps: 61", "not within 5 to 60"),
        ("backend: mujocco", "did you mean 'mujoco'?"),
        ("video: {codec: hevc}", "(valid: av1, h264)"),
        ("domain: {block_size: [0.05, 0.03]}", "reversed; write [0.03, 0.05]"),
        ("domain: {block_size: [3, 5]}", "if these are centimetres, write [0.03, 0.05]"),
        ("domain: {block_size: 40}", "if these are millimetres, write 0.04"),
        ("domain: {workspace: {y: [-25, 25]}}", "domain.workspace.y: [-25, 25] is not within"),
        ("domain: {colors: [red, gren]}", "did you mean 'green'?"),
        ("domain: {colors: []}", "expected 1 to"),
        ("domain: {colors: [red, Red]}", "'red' is listed twice"),
        ("domain: {letters: true}", "'true' is not a choice"),
        ("regions: {a: 0, b: {weight: 0}}", "regions: all weights are zero"),
        ("regions: {a: -1}", "regions.a.weight: -1 is not within 0"),
        ("regions: {a: .inf}", "finite"),
        ("regions: {a: .nan}", "finite"),
        ("regions: [near]", "expected a map of names"),
        ("regions: {'a|b': 1}", "a name has 1 to 40"),
        ('regions: {"a\\n": 1}', "a name has 1 to 40"),
        ("regions: {" + "a" * 41 + ": 1}", "a name has 1 to 40"),
        ("cameras: {top: {}}", "unknown camera"),
        ("cameras: {front: null, wrist: null}", "at least one camera"),
        ("cameras: null", "at least one camera"),
        ("cameras: {front: {width: 223}}", "even size; write 222 or 224"),
        ("cameras: {front: {width: 14}}", "not within 16 to 2048"),
        (
            "cameras: {front: {height: 30}}\nvideo: {codec: av1}",
            "front.height: the av1 codec needs at least 32",
        ),
        ("publish: {repo: ../x}", "ORG/NAME"),
        ("publish: {license: 'a: b'}", "licence identifier"),
        ("description: {a: b}", "put it in quotes"),
        ('description: "\\e[2J"', "control character '\\x1b'"),
        ('description: "\\ud800"', "description"),
        ("description: " + "x" * 4001, "the limit is 4000"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_value_is_refused_with_its_line_and_cause(text, expected):
    message = refusal(STACK + text)
    assert message.startswith("r.yaml:2: ")
    assert expected in message


@pytest.mark.parametrize(
    ("skills", "expected"),
    [
        ("{stak: 1}", "skills.stak: unknown skill; did you mean 'stack'?"),
        ("{tall: {levels: 5}}", "needs a `skill` key"),
        ("{tall: {skill: stak}}", "skills.tall.skill: 'stak' is not a choice here; did you mean 'stack'?"),
        ("{stack: {wieght: 2}}", "did you mean 'weight'?"),
        ("{stack: {level: 2}}", "did you mean 'levels'?"),
        ("{stack: {friction: 1}}", "under `domain` or in a region"),
        ("{stack: {levels: 6}}", "skills.stack.levels: 6 is not within 2 to 5"),
        ("{stack: {covered: 50}}", "not within 0 to 1"),
        ("{stack: {regions: [near]}}", "unknown region 'near'; (valid: default)"),
        ("{stack: {regions: a}}\nregions: {a: 0, b: 1}", "all weights of these regions are zero"),
        ("{stack: 0, move: 0}", "all weights are zero"),
        ("{stack: true}", "'true' is not a number"),
        ("{}", "name at least one skill"),
        ("[stack, stack]", "listed twice"),
    ],
)
def test_a_bad_entry_is_refused(skills, expected):
    message = refusal(f"seed: 1\nskills: {skills}")
    assert message.startswith("r.yaml:2: skills")
    assert expected in message


def test_an_item_of_a_list_is_blamed_on_its_own_line():
    assert refusal(STACK + "domain:\n  colors:\n  - red\n  - gren\n").startswith("r.yaml:5: domain.colors:")


def test_the_number_of_names_and_cells_is_limited():
    def grid(entries, regions):
        skills = {f"e{i}": {"skill": "move"} for i in range(entries)}
        return json.dumps({"skills": skills, "regions": {f"r{i:039}": 1 for i in range(regions)}})

    largest = parse(grid(40, 25))
    assert len(largest.cells()) == 1000
    assert parse(largest.to_yaml()) == largest
    assert "the limit is 1000" in refusal(grid(41, 25))
    assert "the limit is 64" in refusal(grid(65, 1))


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_survives_being_written_out(name, tmp_path):
    recipe = load_recipe(name)
    again = load_recipe(write(tmp_path / "recipe.yaml", recipe.to_yaml()))
    assert (again, again.cells(), again.to_yaml()) == (recipe, recipe.cells(), recipe.to_yaml())
    assert pickle.loads(pickle.dumps(recipe)).cells() == recipe.cells()


def test_every_default_is_spelled_out():
    written = yaml.safe_load(parse(STACK).to_yaml())
    recipe = parse(STACK)
    assert {*written, "origin", "notes", "citation"} == set(type(recipe).model_fields) and next(
        iter(written)
    ) == "version"
    assert list(written["domain"]) == list(type(recipe.domain).model_fields)
    assert set(written["skills"]["stack"]) >= {"skill", "weight", "regions", "levels", "covered"}
    assert (written["regions"], written["renderer"]) == ({"default": {"weight": 1}}, "embedded")


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.randoms(use_true_random=False))
def test_the_written_form_does_not_depend_on_order(random):
    def shuffled(value):
        if not isinstance(value, dict):
            return value
        return {key: shuffled(value[key]) for key in random.sample(list(value), len(value))}

    data = yaml.safe_load(ALONE)
    data["domain"]["colors"] = ["red", "green", "blue", "white"]
    expected = parse(json.dumps(data)).to_yaml()
    random.shuffle(data["domain"]["colors"])
    assert parse(json.dumps(shuffled(data))).to_yaml() == expected


names = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_-]{0,5}", fullmatch=True) | st.sampled_from(
    ["null", "NO", "true", "010", "1e3", "2024-01-01", "1_0"]
)
texts = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from("\n\t'\"#:\u201c\u00a0 ")
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(texts, names, st.floats(1e-12, 1e12), st.floats(-0.15, 0.15), st.integers(0, 2**64 - 1))
def test_any_recipe_survives_being_written_out(description, name, weight, height, seed):
    data = {
        "description": description,
        "seed": seed,
        "skills": {name: {"skill": "stack", "weight": weight, "regions": [name]}},
        "regions": {name: {"table_height": height}},
    }
    recipe = parse(json.dumps(data))
    again = parse(recipe.to_yaml())
    assert (again, again.cells(), again.to_yaml()) == (recipe, recipe.cells(), recipe.to_yaml())
    assert (again.seed, again.skills[name].weight) == (seed, weight)


def test_importing_the_loader_does_not_import_numba():
    code = "import sys, blockfactory.recipe.load; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_stored_recipe_is_not_checked_for_feasibility():
    assert parse(STACK + "domain: {workspace: {x: 0.8, y: 0.55}}").domain.workspace.x == (0.8, 0.8)
