"""Users' mesh files, from the recipe to a dataset that replays."""

import io
import re
import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from blockfactory import EvalOptions, build_dataset, evaluate_policy, verify_dataset
from blockfactory.build.replay import replay
from blockfactory.build.spec import specs
from blockfactory.compare.words import sides
from blockfactory.dataset.reader import read_episodes
from blockfactory.dataset.stored import stored_digests
from blockfactory.errors import InputError
from blockfactory.planner.kept import keep, kept_at
from blockfactory.planner.shapes.registry import shape_named
from blockfactory.recipe.load import load_draft, load_recipe
from blockfactory.recipe.own_mesh import packing, reading
from blockfactory.recipe.own_mesh.entry import MeshEntry
from blockfactory.recipe.own_mesh.nouns import noun_in
from support import meshes
from support.recipes import load_refusal, write
from support.rendering import embedded, scene_of, shot_of
from support.shapes import thing

SMALL = "cameras: {front: {width: 64, height: 48}, wrist: null}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    meshes.write(folder := tmp_path_factory.mktemp("meshes"))
    return folder


def recipe_file(folder, objects, skills="lift", more=""):
    return write(folder / "r.yaml", f"skills: {skills}\ndomain: {{objects: {objects}}}\n{more}")


def form_of_file(folder, objects):
    domain = load_recipe(recipe_file(folder, objects), known=lambda _: True).domain
    return domain.extreme(domain.objects[0], 0)


@pytest.mark.parametrize("name", ["bracket.obj", "clamp.stl", "dumbbell.glb", "bottle.obj"])
def test_its_parts_follow_a_concave_mesh(folder, name):
    form, mesh = form_of_file(folder, f"./{name}"), trimesh.load_scene(folder / name).to_mesh()
    assert form.volume == pytest.approx(mesh.volume, rel=0.1) and form.volume < 0.92 * mesh.convex_hull.volume
    assert sorted(form.size) == pytest.approx(sorted(mesh.extents), abs=0.002)
    assert form.shape.noun == name.split(".")[0]


def test_a_scan_with_holes_is_solid_and_thinned(folder):
    form, mesh = form_of_file(folder, "potato.obj"), trimesh.load_mesh(folder / "potato.obj")
    assert not mesh.is_watertight and len(mesh.faces) > 15_000
    assert form.volume == pytest.approx(mesh.convex_hull.volume, rel=0.1)
    assert len(form.shape.surface(form.size).corners) < 7000


def test_inside_out_or_far_from_its_origin_it_is_the_same_shape(folder, tmp_path):
    mesh = meshes.clamp().apply_translation((3, -2, 1))
    mesh.invert()
    mesh.export(tmp_path / "clamp.stl")
    ours, usual = form_of_file(tmp_path, "clamp.stl"), form_of_file(folder, "clamp.stl")
    assert ours.size == pytest.approx(usual.size, abs=1e-4) and ours.volume == pytest.approx(
        usual.volume, rel=0.02
    )
    assert np.linalg.det(ours.shape.surface(ours.size).corners).sum() > 0


@pytest.mark.parametrize(
    ("name", "colors"),
    [
        ("can.obj", [(200, 30, 30), (255, 255, 255)]),
        ("duck.glb", [(253, 212, 43)]),
        ("potato.obj", [(170, 125, 75)]),
    ],
)
def test_it_is_drawn_in_its_own_colours(folder, name, colors):
    scene = scene_of(thing(form_of_file(folder, name).shape.name, 0.62, 0.0))
    shot = shot_of(scene, size=(640, 640))
    [picture], [(_, ids)] = embedded().render([shot]), embedded().survey([shot])
    hues = picture[ids == 3] / np.linalg.norm(picture[ids == 3], axis=1, keepdims=True)
    for color in colors:
        assert (hues @ color / np.linalg.norm(color) > 0.995).mean() > 0.15


def test_it_is_packed_once_and_to_the_same_bytes_anywhere(folder, tmp_path, monkeypatch):
    entry, packed = MeshEntry(file="", noun="banana"), []
    for place in ("first", "second"):
        monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path / place))
        packed.append(packing.packed_mesh(folder / "banana.glb", entry))
    monkeypatch.setattr(packing, "_pack", None)
    assert packed[0] == packed[1] == packing.packed_mesh(folder / "banana.glb", entry)


@pytest.mark.parametrize(
    ("path", "noun"),
    [
        ("toys/Rubber_Duck-v2 (1).STL", "rubber duck"),
        ("025_mug/textured.obj", "mug"),
        ("CoffeeMug01_scan.glb", "coffee mug"),
        ("Tässchen.stl", "tässchen"),
        ("ycb/005_tomato_soup_can/google_16k/textured.obj", "tomato soup can"),
        ("my meshes/3DBenchy.stl", "benchy"),
        ("apple_green.glb", "green apple"),
        ("orange.stl", "orange"),
        ("toys/Untitled.stl", None),
        ("toys/IMG_2041.stl", None),
        ("toys/007.stl", None),
        ("toys/red.stl", None),
        ("anna/my meshes/model.obj", None),
        ("textured.obj", None),
    ],
)
def test_its_noun_comes_from_its_name(path, noun):
    assert noun_in(path) == noun


def test_a_painted_mesh_loses_the_colour_in_its_name_and_needs_no_material_file(tmp_path):
    mesh = trimesh.creation.box((0.03, 0.03, 0.03))
    write(tmp_path / "red_cube.obj", "mtllib gone.mtl\nusemtl one\n" + mesh.export(file_type="obj"))
    painted = form_of_file(tmp_path, "red_cube.obj").shape
    mesh.visual.vertex_colors = (200, 0, 0)
    mesh.export(tmp_path / "red_cube.glb")
    assert (painted.noun, "colors" in painted.axes) == ("cube", True)
    assert form_of_file(tmp_path, "red_cube.glb").shape.noun == "red cube"


def test_a_can_also_lies_on_its_side_and_a_ball_stands_any_way_up(folder, tmp_path):
    can = form_of_file(folder, "can.obj")
    weights = np.array([rest.weight for rest in can.shape.rests(can.size)])
    assert can.shape.rolls and 0.25 < weights[np.less(can.heights, 0.05)].sum() / weights.sum() <= 0.5
    assert not form_of_file(folder, "clamp.stl").shape.rolls
    trimesh.creation.icosphere(3, 0.02).export(tmp_path / "ball.stl")
    assert len(form_of_file(tmp_path, "{file: ball.stl, up: z}").heights) == 1


def test_diff_names_a_mesh_as_the_card_does(folder):
    name = form_of_file(folder, "can.obj").shape.name
    change = SimpleNamespace(is_share=False, before=["cube"], after=["cube", name])
    assert re.fullmatch(r"\[cube, can-[0-9a-f]{6} \(a mesh\)\]", sides(change)[1])


def test_up_keeps_it_upright(folder):
    form = form_of_file(folder, "{file: bottle.obj, up: z, noun: the Flask}")
    assert (form.shape.noun, form.heights) == ("Flask", pytest.approx([0.085], abs=0.001))
    assert len(form_of_file(folder, "bottle.obj").heights) > 1


def test_millimetres_get_the_line_that_works(tmp_path):
    (tmp_path / "a, b").mkdir()
    meshes.clamp().apply_scale(1000).export(tmp_path / "a, b/7.stl")
    unnamed = load_refusal(recipe_file(tmp_path, "'a, b/7.stl'"))
    named = re.search(r"write (\{.*\})", unnamed)[1].replace("WORD", "clamp")
    message = load_refusal(recipe_file(tmp_path, f"[cube, {named}]"))
    assert message.startswith(f"{tmp_path}/r.yaml:2: domain.objects") and "70 x 55 x 28 m" in message
    fixed = re.search(r"in millimetres, write (\{.*\})", message)[1]
    assert max(form_of_file(tmp_path, fixed).size) == pytest.approx(0.07, abs=0.001)


def test_one_too_large_to_grasp_gets_a_scale_that_fits_and_can_be_pushed_or_clutter(tmp_path):
    trimesh.creation.box((0.1, 0.09, 0.09)).export(tmp_path / "crate.stl")
    message = load_refusal(recipe_file(tmp_path, "[cube, crate.stl]", "put_in"))
    scale = re.search(r"finds no grasp on the crate .* `scale` by (0\.\d+)", message)[1]
    assert load_recipe(recipe_file(tmp_path, f"{{file: crate.stl, scale: {scale}}}"))
    assert load_recipe(recipe_file(tmp_path, "crate.stl", "push"))
    assert load_recipe(recipe_file(tmp_path, "cube, clutter: crate.stl"))


def test_a_long_mesh_gets_a_container_that_suits_it_as_often_as_a_small_object(tmp_path):
    trimesh.creation.box((0.12, 0.015, 0.01)).export(tmp_path / "knife.stl")

    def drawn(skills, objects="[cube, knife.stl]"):
        recipe = load_recipe(recipe_file(tmp_path, f"{objects}, distractors: 0", skills, "episodes: 30"))
        scenes = (spec.problem(0).scene for spec in specs(recipe))
        return Counter(" ".join(sorted(block.form.shape.noun for block in each.blocks)) for each in scenes)

    assert set(drawn("{put_in: {containers: [bowl, cup]}}")) == {"bowl knife", "bowl cube", "cube cup"}
    assert sum(count for pair, count in drawn("take_out").items() if "knife" in pair) >= 10
    for skills, objects, words in (
        ("{put_in: {containers: cup}}", "[cube, knife.stl]", "the knife .* fits in no cup"),
        (
            "{take_out: {containers: bowl}}",
            "[cube, knife.stl], container_width: 0.15",
            "knife, in a bowl.*`scale`",
        ),
    ):
        assert re.search(words, load_refusal(recipe_file(tmp_path, objects, skills)))


def test_a_mesh_with_its_own_colours_is_sorted_by_shape_and_not_by_colour(folder):
    message = load_refusal(recipe_file(folder, "can.obj", "{sort: {by: color}}"))
    assert "colours of its own" in message and "`by: shape`" in message
    assert load_recipe(recipe_file(folder, "[can.obj, duck.glb]", "{sort: {by: [color, shape]}}"))


def test_the_oracles_levels_take_a_mesh_out_of_a_container(folder):
    path = recipe_file(
        folder, "[potato.obj, duck.glb], distractors: 0", "{take_out: {containers: box}}", SMALL
    )
    options = EvalOptions(episodes=5, workers=1, high_level="oracle")
    assert all(each.success for each in evaluate_policy("oracle", load_recipe(path), options).episodes)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.stl", b"", "no triangles|damaged"),
        ("a.glb", b"glTF" + bytes(40), "damaged"),
        ("a.obj", b"v 0 0 0\nv 0.05 0 0\nv 0 0.05 0\nf 1 2 3\n", "is flat"),
        ("a.obj", b"v 0 0 0\nf 1 1 1\n", "is flat"),
        ("a.obj", b"v 0 0 0\nv 1e200 0 0\nv 0 1e200 0\nv 0 0 1e200\nf 1 2 3\nf 1 2 4\n", "measures"),
        ("a.obj", b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\n", "no triangles"),
        ("a.obj", b"mtllib ../gone.mtl\nvt 0 0\n", "needs '../gone.mtl'.* delete the OBJ's `mtllib` line"),
        ("a.fbx", b"x", "no STL, OBJ or GLB"),
        ("meshes/007.stl", b"x", "gives no noun"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, words):
    write(tmp_path / name, content)
    assert re.search(
        rf"r\.yaml:2: domain\.objects: .*{name} .*({words})", load_refusal(recipe_file(tmp_path, name))
    )


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ("gone.stl", "neither a built-in shape nor a file"),
        ("{file: clamp.stl, noun: '{0}'}", "letters, digits"),
        ("{file: clamp.stl, scael: 2}", "did you mean 'scale'"),
        ("{file: banana.glb, up: x}", "topples"),
        ("clamp.stl, clutter: {file: clamp.stl, noun: vice}", "named twice"),
    ],
)
def test_so_is_a_bad_entry(folder, objects, words):
    assert words in load_refusal(recipe_file(folder, objects))


def test_past_the_limits_it_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(129 << 20)
    assert "more than 128 MiB" in load_refusal(recipe_file(tmp_path, "huge.stl"))
    monkeypatch.setattr(reading, "MAX_TRIANGLES", 100)
    trimesh.creation.icosphere(2, 0.021).export(tmp_path / "dense.stl")
    assert "has 320 triangles; decimate" in load_refusal(recipe_file(tmp_path, "dense.stl"))


def test_the_studio_is_asked_before_a_mesh_or_its_texture_is_opened(folder):
    asked = []
    load_draft("skills: lift\ndomain: {objects: can.obj}", folder / "r.yaml", asked.append, thorough=False)
    assert {".obj", ".mtl", ".png"} <= {path.suffix for path in asked}


def test_a_packed_mesh_that_was_tampered_with_is_refused(folder):
    with np.load(kept_at(form_of_file(folder, "can.obj").shape.name)) as archive:
        arrays = dict(archive)
    for key, value in (
        ("noun", "{0.__class__}"),
        ("uv", arrays["uv"][:1]),
        ("hulls", arrays["hulls"] * np.nan),
    ):
        np.savez(content := io.BytesIO(), **arrays | {key: value})
        with pytest.raises(InputError, match="is no mesh that this blockfactory reads"):
            shape_named(keep(content.getvalue(), "can-.mesh"))


def test_its_dataset_replays_and_rebuilds_without_the_files(tmp_path, monkeypatch):
    (own := tmp_path / "own").mkdir()
    meshes.write(own, "can.obj", "bracket.obj")
    more = f"episodes: 2\n{SMALL}\nholdout: {{new: {{objects: bracket.obj}}}}"
    build_dataset(
        load_recipe(recipe_file(own, "can.obj", "put_in", more)), out := tmp_path / "out", workers=1
    )
    shutil.rmtree(own)
    assets = sorted((out / "meta/assets").iterdir())
    for asset in assets:
        kept_at(asset.name).unlink()
    shape_named.cache_clear()
    assert [asset.name.split("-")[0] for asset in assets] == ["bracket", "can"]
    assert not verify_dataset(out) and replay(out).exact == 2
    card = (out / "README.md").read_text().replace("\\", "")
    assert "The meshes in `meta/assets/` came with the recipe" in card and "# Object manipulation" in card
    assert "| containers | bowl, box |" in card and "| container_width | 0.12 to 0.18 |" in card
    assert "block_size" not in card
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(tmp_path / "empty"))
    build_dataset(load_recipe(out / "meta/recipe.yaml"), again := tmp_path / "again", workers=1)
    assert list(stored_digests(again)) == list(stored_digests(out))


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["panda", "so101"])
def test_ten_meshes_keep_85_percent_and_replay(folder, robot, tmp_path):
    objects = meshes.objects([folder / name for name in meshes.MAKERS], robot)
    more = f"robot: {robot}\nepisodes: 45\n{SMALL}"
    skills = "{lift: 1, put_in: {containers: all}, take_out: {containers: all}}"
    recipe = load_recipe(recipe_file(folder, objects, skills, more))
    build_dataset(recipe, tmp_path / "out", workers=1)
    made = list(read_episodes(tmp_path / "out"))
    assert 45 / (45 + sum(len(each.failures) for each in made)) >= 0.85
    assert len({each.scene.blocks[each.goal[0]["block"]].shape for each in made}) >= 9
    assert replay(tmp_path / "out").exact == 45
