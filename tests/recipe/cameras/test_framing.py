import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory import InputError
from blockfactory.build.spec import first_specs, specs
from blockfactory.compare.meaning import changes
from blockfactory.evaluate.problems import eval_specs
from blockfactory.experiment.design import design
from blockfactory.planner.front_view import front_eye
from blockfactory.planner.robots.station import Station
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.orientations import up_face
from blockfactory.recipe.cameras.visibility import glyph_warning
from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe, peek_recipe
from blockfactory.render.camera import camera_for, place_camera
from blockfactory.render.look import Look
from blockfactory.skills.naming import legible_at_start
from support.recipes import load_refusal, parse, refusal, write

SPREAD = """\
skills: [move, search]
regions: {near: {workspace: {x: [0.3, 0.5]}}, far: {workspace: {x: [0.55, 0.7]}, table_height: 0.08}}
holdout: {wide: {workspace: {y: [0.25, 0.35]}}, big: {block_size: 0.07}}
"""
BARE = Scene((), 0.0, Station().table, ())


def orders_of(recipe):
    splits = [recipe, recipe.for_validation(), *map(recipe.for_holdout, recipe.holdout)]
    return [spec for split in splits for spec in first_specs(split).values()]


def front(spec, scene=BARE):
    return camera_for("front", spec.cameras["front"], scene, Look())


def views(specs):
    return {(front(spec).focal, front(spec).mount.tobytes()) for spec in specs}


def with_front(text, **keys):
    return parse(f"{text}\ncameras: {{front: {json.dumps(keys)}}}")


def test_every_region_and_split_has_one_pose_and_lens():
    specs = orders_of(parse(SPREAD))
    assert len(specs) == 16 and len(views(specs)) == 1
    assert len(views(orders_of(with_front(SPREAD, position=[1.2, 0.3, 0.7])))) == 1
    assert len(views(orders_of(with_front(SPREAD, framing="region")))) > 2


def test_faces_are_read_from_where_the_camera_is():
    for recipe in (parse(SPREAD), with_front(SPREAD, position=[1.2, 0.3, 0.7])):
        for spec in orders_of(recipe)[2:4]:
            assert front_eye(spec.problem(0).scene) == pytest.approx(front(spec).mount[:3, 3])


def test_a_default_camera_that_steps_back_simulates_again_only_what_reads_faces():
    usual, moved = (first_specs(r) for r in (parse(SPREAD), with_front(SPREAD, framing={"y": [-0.5, 0.5]})))
    assert {entry for entry, region in usual if usual[entry, region].key != moved[entry, region].key} == {
        "search"
    }


def test_blocks_are_named_by_glyphs_that_a_placed_camera_shows():
    text = "episodes: 8\nskills: stack\ndomain: {colors: red, icons: none, distractors: 0}"
    for spec in specs(with_front(text, position=[2.0, 0, 0.25])):
        problem = spec.problem(0)
        tops = {block.faces[up_face(block.pose)] for block in problem.scene.blocks}
        shown = {
            block.faces[face]
            for number, block in enumerate(problem.scene.blocks)
            for face in legible_at_start(problem.scene, number)
        }
        named = set(re.findall(r"(?<!^)\b[B-Z0-9]\b|(?<=the )A\b", problem.instruction))  # not "I want"
        assert named and named <= shown and problem.scene.eye == (2.0, 0, 0.25) and tops - shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("skills: search\ncameras: {front: {position: [1, 0, 0.5], look_at: [2, 0, 0.5]}}", "front alone"),
        ("skills: spell\ncameras: {front: {fov: 8}}", "front alone"),
        ("skills: spell\ndomain: {look: {camera: {orbit: 100}}}", "swings it"),
        ("skills: {sort: {by: letter}}\ncameras: {front: {position: [1.6, 0, 0.15]}, wrist: null}", "on top"),
    ],
)
def test_the_camera_that_faces_are_read_from_must_show_them(tmp_path, text, cause):
    assert cause in load_refusal(write(tmp_path / "r.yaml", text))


def test_a_datasets_own_recipe_opens_whatever_its_cameras_show(tmp_path):
    (tmp_path / "meta").mkdir()
    stored = write(
        tmp_path / "meta/recipe.yaml", parse("skills: show_face\ncameras: {front: null}").to_yaml()
    )
    assert load_recipe(stored, ["episodes=1"]).episodes == 1
    with pytest.raises(InputError, match="turns faces to the front"):
        load_recipe(stored, ["skills=search"])


def test_pictures_too_small_for_glyphs_are_warned_of():
    assert "pixels wide" in glyph_warning(parse("skills: spell\ncameras: {front: {width: 32}, wrist: null}"))
    assert not any(glyph_warning(peek_recipe(name)) for name in shipped_recipes().keys() - {"smoke"})


@pytest.mark.parametrize(
    ("entry", "width", "is_warned"),
    [
        ("insert: {named_by: label}", 224, True),
        ("insert: {which: by_label}", 224, True),
        ("insert: {named_by: label}", 960, False),
        ("insert: 1", 32, False),
        ("lay_tubing: 1", 32, False),
    ],
)
def test_so_are_those_too_small_for_the_labels_that_a_skill_reads(entry, width, is_warned):
    cameras = f"cameras: {{front: {{width: {width}, height: {width}}}, wrist: null}}"
    warning = glyph_warning(parse(f"skills: {{{entry}}}\n{cameras}"))
    assert "thinnest vial" in warning if is_warned else warning is None


@pytest.mark.parametrize(
    "change",
    [
        "holdout: {big: {block_size: [0.05, 0.06]}}",
        "holdout: {dim: {look: varied}}",
        "regions: {a: {workspace: {x: [0.4, 0.5]}}, b: 3}",
    ],
)
def test_what_the_usual_pose_shows_does_not_move_it(change):
    usual = views(orders_of(parse("skills: stack")))
    assert views(orders_of(parse(f"skills: stack\n{change}"))) == usual


def test_weights_do_not_move_it():
    assert views(orders_of(parse(SPREAD.replace("far: {", "far: {weight: 0, ")))) == views(
        orders_of(parse(SPREAD))
    )


def spans(low, high):
    return st.lists(st.floats(low, high).map(lambda x: round(x, 2)), min_size=2, max_size=2).map(sorted)


AXES = st.fixed_dictionaries(
    {
        "workspace": st.fixed_dictionaries({"x": spans(0.2, 0.8), "y": spans(-0.55, 0.55)}),
        "table_height": spans(-0.15, 0.15),
        "block_size": spans(0.02, 0.12),
        "block_aspect": spans(0.5, 2.5),
    }
)


@settings(max_examples=60)
@given(
    st.lists(AXES, min_size=1, max_size=3),
    st.integers(2, 5),
    st.sampled_from([(64, 64), (64, 36), (32, 96)]),
    st.sampled_from([None, [2.0, 0.8, 1.6], [0.5, 0.0, 3.0]]),
)
def test_every_block_is_whole_in_the_picture(regions, levels, size, position):
    named = {f"r{number}": axes for number, axes in enumerate(regions)}
    text = f"skills: {{stack: {{levels: {levels}}}}}\nregions: {json.dumps(named)}"
    for spec in first_specs(with_front(text, width=size[0], height=size[1], position=position)).values():
        domain, view = spec.domain, front(spec)
        edge = domain.block_size[1] * max(domain.block_aspect[1], 1)
        reach = np.array([-1, 1]) * np.hypot(edge, domain.block_size[1]) / 2
        sides = (
            domain.boxes[0].x + reach,
            domain.boxes[0].y + reach,
            np.add(domain.table_height, (0, levels * edge)),
        )
        corners = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 3)
        pixels = view.project(corners, None)[:, :2]
        margin = 0.011 * max(size) if position else 1e-6
        assert (pixels >= -margin).all() and (pixels <= np.add(size, margin)).all()


@pytest.mark.parametrize("text", ["skills: move", SPREAD])
@pytest.mark.parametrize("keys", [{}, {"width": 320, "height": 180}, {"look_at": [0.4, 0.1, 0]}])
def test_its_present_position_changes_neither_lens_nor_aim(text, keys):
    usual = front(orders_of(with_front(text, **keys))[0])
    exact, rounded = (
        front(orders_of(with_front(text, position=position.tolist(), **keys))[0])
        for position in (usual.mount[:3, 3], usual.mount[:3, 3].round(2))
    )
    assert exact.focal == rounded.focal == usual.focal
    assert exact.mount == pytest.approx(usual.mount, abs=1e-9)


def test_the_wrists_present_position_keeps_its_lens():
    [spec] = first_specs(parse("skills: move\ncameras: {wrist: {position: [0.06, 0, 0.036]}}")).values()
    placed = camera_for("wrist", spec.cameras["wrist"], BARE, Look())
    assert placed.focal == place_camera("wrist", BARE, 224, 224).focal


def test_the_arms_and_exams_of_an_experiment_share_it(tmp_path):
    sources = [
        str(write(tmp_path / f"{name}.yaml", f"skills: move\ndomain: {{workspace: {{x: {x}}}}}"))
        for name, x in (("near", [0.3, 0.5]), ("far", [0.5, 0.72]))
    ]
    plan = design(sources)
    trained = [spec for arm in plan.arms for spec in orders_of(parse(arm.recipe.to_yaml()))]
    sat = [o for arm in plan.arms for exam in plan.exams for o in eval_specs(exam.sat_by(arm), exam.split, 1)]
    assert len(sat) == 4 and len(views([*trained, *sat])) == 1


def test_diff_says_when_a_holdout_moves_it():
    before, after = (
        parse("skills: move"),
        parse("skills: move\nholdout: {far: {workspace: {x: [0.65, 0.72]}}}"),
    )
    assert ("cameras.front.position", "pictures") in [(c.key, c.effect) for c in changes(before, after)]


def test_only_the_fixed_front_is_framed():
    assert "only `front` is framed" in refusal("skills: move\ncameras: {wrist: {framing: region}}")
    assert "framing.x: " in refusal("skills: move\ncameras: {front: {framing: {x: [0, 9]}}}")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("front: {position: [0.5, -1, 0.4], look_at: [0.5, -2, 0.4]}, wrist: null}", "outside the picture"),
        ("front: {fov: 8}, wrist: null}", "outside the picture"),
        ("front: {position: [1, 0, -0.3]}, wrist: null}", "hidden by the table"),
        ("front: {position: [-0.3, 0, 0.15]}, wrist: null}", "behind the robot"),
        ("front: {position: [3.5, 0, 2], fov: 140, width: 32, height: 32}, wrist: null}", "pixels wide"),
        ("front: null, wrist: {look_at: [1, 0, -1]}}", "for wrist it is outside"),
        ("wrist: null}\ndomain: {look: {camera: {pan: [20, 30]}}}", "camera ranges of `look`"),
        ("front: null}\nholdout: {aside: {workspace: {x: [0.25, 0.45], y: [0.3, 0.5]}}}", "holdout 'aside'"),
    ],
)
def test_cameras_that_would_miss_a_block_are_refused(tmp_path, rest, cause):
    message = load_refusal(write(tmp_path / "r.yaml", "skills: rotate\ncameras: {" + rest))
    assert "r.yaml:2: cameras: no camera would show a block at x = " in message and cause in message


@pytest.mark.parametrize("cameras", ["{front: null}", "{front: {position: [0.5, -1, 0.5]}}"])
def test_faces_must_be_readable_for_a_skill_that_reads_them(tmp_path, cameras):
    load_recipe(write(tmp_path / "r.yaml", f"skills: stack\ncameras: {cameras}"))
    for skill in ("search", "spell", "show_face", "play"):
        message = load_refusal(write(tmp_path / "r.yaml", f"skills: {skill}\ncameras: {cameras}"))
        assert f"`{skill}` turns faces to the front to read them" in message


@pytest.mark.parametrize(
    "rest",
    [
        "cameras: {wrist: null, front: {width: 16, height: 16}}\ndomain: {look: varied}",
        "cameras: {wrist: null}\ndomain: {look: varied, workspace: {x: [0.3, 0.62], y: [-0.4, 0.4]}}",
        "cameras: {wrist: null, front: {width: 120, height: 320}}\ndomain: {look: varied}",
        "cameras: {wrist: null, front: {height: 120}}\ndomain: {look: varied, workspace: {y: [-0.45, 0.45]}}",
        "cameras: {front: null, wrist: null, top: {position: [0.5, 0, 1.2]}}",
        "cameras: {front: {fov: 8}}",
        "cameras: {front: {look_at: [0.5, -0.15, 0]}, wrist: null,"
        " b: {position: [1, 0.5, 1], fov: 30, look_at: [0.5, 0.2, 0]}}",
    ],
)
def test_cameras_that_show_every_place_between_them_are_accepted(tmp_path, rest):
    assert load_recipe(write(tmp_path / "r.yaml", "skills: rotate\n" + rest)).cells()
