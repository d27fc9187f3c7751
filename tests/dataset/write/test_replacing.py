"""What a build or an export may replace, and what it keeps."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe, verify_dataset
from blockfactory.build.estimates import disk
from blockfactory.build.fingerprints import provenance
from blockfactory.dataset.lerobot_v21.export import export
from support.datasets import contents
from support.recipes import write
from support.releases import command

TINY = "episodes: 2\nfps: 5\nskills: move\ncameras: {front: {width: 32, height: 32}, wrist: null}\n"
OUT = Path("out/mine")


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("a", "b"):
        Path(folder).mkdir()
    write(Path("a/mine.yaml"), TINY)
    write(Path("b/mine.yaml"), TINY + "seed: 1")


def built(source="a/mine.yaml", *overrides, out=OUT, **options):
    return build_dataset(load_recipe(source, overrides), out, 1, **options)


def assert_refused(message, action):
    before = contents(Path("out"))
    with pytest.raises(InputError, match=f"holds {message}.*--replace"):
        action()
    assert contents(Path("out")) == before


@pytest.mark.parametrize("keep_cache", [True, False])
def test_another_file_of_the_same_name_needs_the_users_word(keep_cache):
    built(keep_cache=keep_cache)
    assert_refused("the dataset of .*a/mine.yaml", lambda: built("b/mine.yaml"))
    assert "Their recipe is kept" in built("b/mine.yaml", replace=True).replaced[0]
    assert_refused("the dataset of .*b/mine.yaml", built)


def test_a_trial_does_not_replace_a_larger_dataset_but_an_edit_does():
    built()
    assert_refused("2 episodes, and this would leave 1", lambda: built("a/mine.yaml", "episodes=1"))
    write(Path("a/mine.yaml"), TINY.replace("episodes: 2", "episodes: 1"))
    assert built().summary.episodes == 1
    built("a/mine.yaml", "episodes=2")
    assert_refused("2 episodes, and this would leave 1", built)


def test_an_edit_says_what_it_replaced_and_the_kept_recipe_gives_that_again():
    Image.new("RGB", (8, 8), "red").save("a/table.jpg")
    write(Path("a/mine.yaml"), TINY + "domain: {look: {table: table.jpg}}")
    built()
    before = contents(OUT)
    write(Path("a/mine.yaml"), TINY + "seed: 1")
    Path("a/table.jpg").unlink()
    [note] = built().replaced
    assert note.startswith("Replaced the 2 episode(s) that were in out/mine")
    *_, kept = shlex.split(note.split("`")[1])
    built(kept, out="again")
    assert contents(Path("again")) == before
    built(kept)  # and in its old place, which still belongs to its file
    assert contents(OUT) == before and built().replaced


def test_a_dataset_that_nothing_is_known_of_is_kept_whole():
    built(out="elsewhere")
    shutil.copytree("elsewhere", OUT)
    [note] = built("b/mine.yaml").replaced
    [kept] = Path("out/mine.replaced").iterdir()
    assert (
        str(kept) in note
        and contents(kept) == contents(Path("elsewhere")) != contents(OUT)
        and not verify_dataset(kept)
    )


def test_a_file_that_was_changed_is_kept():
    built()
    before = contents(OUT)
    (OUT / "meta/stats.json").write_text("mine")
    [note] = built().replaced
    assert contents(Path(note.split()[-1].removesuffix("."))) == {"meta/stats.json": b"mine"}
    assert contents(OUT) == before


def test_splits_and_exports_do_not_take_each_others_place():
    built()
    export(OUT, old := Path("out/old"))
    validation = load_recipe("a/mine.yaml").for_validation()
    assert_refused("the split train", lambda: build_dataset(validation, OUT, 1))
    assert_refused("an export in the format v2.1", lambda: built(out=old))
    built("b/mine.yaml", out="out/other")
    assert_refused("a dataset that is no export", lambda: export(OUT, Path("out/other")))
    assert_refused("the export of .*out/mine", lambda: export(Path("out/other"), old))
    assert export(OUT, old).replaced == []


def test_an_edited_modality_file_stays_or_is_kept():
    built()
    export(OUT, old := Path("out/old"))
    (old / "meta/modality.json").write_text('{"mine": 1}')
    assert_refused("an export whose meta/modality.json has been edited", lambda: export(OUT, old))
    assert "meta/modality.json" in command("export", OUT, "--out", old, "--replace")["replaced"][0]
    [kept] = Path("out/old.replaced").glob("*/meta/modality.json")
    assert json.loads(kept.read_text()) == {"mine": 1} and not verify_dataset(old)


def test_a_cards_edits_survive_builds_and_reach_exports():
    built()
    card = OUT / "README.md"
    card.write_text(card.read_text().replace("license: apache-2.0", "license: mit") + "Ask Zoë first.\n")
    assert built().up_to_date
    built("a/mine.yaml", "episodes=3")
    export(OUT, old := Path("out/old"))
    for text in (card.read_text(), (old / "README.md").read_text()):
        assert "license: mit" in text and text.count("Ask Zoë first.") == 1 and "3 demonstrations" in text
    assert not verify_dataset(OUT) and not verify_dataset(old)


@pytest.mark.parametrize("is_copy", [False, True])
def test_another_datasets_card_is_kept_and_not_passed_on(is_copy):
    built(out="elsewhere" if is_copy else OUT)
    if is_copy:
        shutil.copytree("elsewhere", OUT)
    card = OUT / "README.md"
    card.write_text(mine := card.read_text().replace("license: apache-2.0", "license: mit") + "Secret.\n")
    built("b/mine.yaml", replace=not is_copy)
    assert "Secret" not in card.read_text() and "license: mit" not in card.read_text()
    assert [kept.read_text() for kept in Path("out/mine.replaced").glob("*/README.md")] == [mine]


def test_a_dataset_that_this_software_would_not_give_again_is_kept_whole(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "recording_fingerprint", lambda: "an earlier release's")
        built(keep_cache=False)
        built(out="out/same", keep_cache=False)
    before = contents(OUT)
    assert "Other software made them" in built("a/mine.yaml", "seed=2").replaced[0]
    [kept] = Path("out/mine.replaced").iterdir()
    assert contents(kept) == before
    built(out="out/same")  # its episodes come out as they were
    assert not Path("out/same.replaced").exists()


def test_a_card_that_cannot_be_merged_is_kept():
    built()
    (OUT / "README.md").write_bytes("Спасибо".encode("cp1251"))
    assert "README.md" in built(keep_cache=False).replaced[0] and not verify_dataset(OUT)
    [kept] = Path("out/mine.replaced").glob("*/README.md")
    assert kept.read_text("cp1251") == "Спасибо"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_build_that_the_disk_cannot_hold_is_refused_before_it_begins(empty_cache, workers):
    with pytest.raises(
        BlockfactoryError, match=r"no room for this build: the dataset takes about [\d.]+ [TP]B"
    ):
        build_dataset(load_recipe("stack_heavy", ["episodes=10000000", "fps=60"]), OUT, workers)
    assert not Path("out").exists() and not list(empty_cache.rglob("*.entry"))


@pytest.mark.parametrize("level", ["fast", "small"])
def test_the_room_for_the_cache_counts_its_trajectories_and_rows(level, empty_cache):
    changes = "episodes=4", f"video.compression={level}"
    expected = disk.forecast(load_recipe("a/mine.yaml", changes)).cache_bytes
    built("a/mine.yaml", *changes)
    assert expected == pytest.approx(
        sum(each.stat().st_size for each in empty_cache.rglob("*.entry")), rel=0.2
    )


def test_room_is_counted_for_the_dataset_and_its_cache_together(empty_cache, monkeypatch):
    recipe = load_recipe("a/mine.yaml")
    room = int(1.5 * disk.forecast(recipe).bytes)
    monkeypatch.setattr(disk, "_free", lambda folder: room)
    with pytest.raises(BlockfactoryError, match="and the cache"):
        built()
    assert built(keep_cache=False).summary.episodes == 2
