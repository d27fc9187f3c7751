"""A user's textures travel with the dataset, so that it can be built again without them."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from blockfactory import InputError, build_dataset, load_recipe, verify_dataset
from support.damage import reseal
from support.datasets import contents
from support.faults import assert_found
from support.releases import REPO, command, dataset_files, published, release

RECIPE = """extends: smoke
episodes: 1
fps: 10
domain: {look: {table: photos}}
"""


def recipe_in(folder):
    (folder / "photos").mkdir()
    for name, color in (("red.png", "red"), ("blue.jpg", "blue")):
        Image.new("RGB", (16, 16), color).save(folder / "photos" / name)
    (folder / "mine.yaml").write_text(RECIPE)
    return load_recipe(folder / "mine.yaml")


@pytest.fixture(scope="module")
def textured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("textured")
    build_dataset(recipe_in(folder), folder / "out", 1)
    stored, given = (
        {Image.open(path).tobytes() for path in (folder / name).iterdir()}
        for name in ("out/meta/assets", "photos")
    )
    assert stored == given
    shutil.rmtree(folder / "photos")
    return folder / "out"


def test_its_own_recipe_builds_it_again_even_in_its_place(textured, empty_cache, tmp_path):
    copy = shutil.copytree(textured, tmp_path / "copy")
    assert build_dataset(load_recipe(copy / "meta/recipe.yaml"), copy, 1).rendered == 1
    assert contents(copy) == contents(textured) and verify_dataset(copy) == []
    assert "meta/assets/" in (copy / "README.md").read_text()


@pytest.mark.slow
def test_a_release_is_built_again_and_grown_from_the_hub_alone(hub, textured, empty_cache):
    published(textured)
    assert command("build", f"{REPO}@latest", "--out", "again", "--workers", 1)["rendered"] == 1
    assert contents(Path("again")) == contents(textured)
    grown = command(
        "release", f"{REPO}@latest", "--repo", REPO, "--grow", 1, "--out", "grown", "--workers", 1
    )
    assert grown["version"] == "1.1.0"
    assert dataset_files(hub.repos[REPO].contents("main")) == dataset_files(contents(Path("grown")))
    assert contents(Path("grown/meta/assets")) == contents(textured / "meta/assets")
    release("--episodes", 2, "--set", "fps=10")
    assert not [name for name in hub.repos[REPO].contents("main") if "assets" in name]


def test_a_texture_that_changes_after_loading_stops_the_build(tmp_path):
    recipe = recipe_in(tmp_path)
    Image.new("RGB", (16, 16), "green").save(tmp_path / "photos/red.png")
    with pytest.raises(InputError, match=r"red\.png has changed"):
        build_dataset(recipe, tmp_path / "out", 1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("message", "damage"),
    {
        "png: is missing": Path.unlink,
        "png: is not the image": lambda path: Image.new("RGB", (16, 16)).save(path),
        "other.png: is a stale file": lambda path: shutil.copy(path, path.with_stem("other")),
    }.items(),
)
def test_verify_finds_a_wrong_texture(textured, tmp_path, message, damage):
    copy = shutil.copytree(textured, tmp_path / "copy")
    damage(next(copy.glob("meta/assets/*.png")))
    reseal(copy)
    assert_found(copy, message)
