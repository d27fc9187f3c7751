"""Choosing episodes, splitting, and what happens to a folder that is in the way."""

import shutil
import signal

import pytest

from blockfactory import InputError, build_dataset, load_recipe, verify_dataset
from blockfactory.dataset.manifest import read_build
from blockfactory.errors import Occupied
from support.datasets import contents, make_dataset, make_recipe
from support.program import started, wait_until
from support.recorded import episodes_of
from support.releases import command


@pytest.mark.parametrize(
    ("flags", "passes"),
    [
        (["--episodes", "1-2, 8"], lambda index, *_: index in (1, 2, 8)),
        (["--skill", "rotate", "--drop"], lambda _, skill, *__: skill != "rotate"),
        (["--skill", "stack", "--region", "near"], lambda _, *its: its[:2] == ("stack", "near")),
        (["--instruction", "WIPE", "--instruction", "tower"], lambda index, *_: index in (2, 6, 8)),
        (["--source", "real"], lambda index, *_: index >= 6),
    ],
)
def test_it_keeps_what_matches(both, tmp_path, flags, passes):
    command("select", both, *flags, "--out", tmp_path / "out")
    rows = episodes_of(both, "episode_index", "skill", "region", "digest")
    due = [row[-1:] for row in rows if passes(*row)]
    assert 0 < len(due) < len(rows) and episodes_of(tmp_path / "out", "digest") == due


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--episodes", "3-10"], "has no episode 10; its last is 9"),
        (["--episodes", "5-2"], "numbers and ranges"),
        (["--skill", "stak"], "its skills are rotate, stack"),
        (["--instruction", "juggle", "--drop"], "no instruction of .* contains 'juggle'"),
        (["--drop"], "--drop needs"),
        (["--episodes", "0-9", "--drop"], "no episode of .* would be left"),
        (["--split", "../a=1,b=1"], "--split takes two or more names"),
        (["--split", "a=1,A=1"], "--split takes two or more names"),
        (["--split", "a=99,b=1"], "b would get none of the 10"),
    ],
)
def test_a_slip_is_refused(both, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        command("select", both, *flags, "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_split_keeps_the_renders_of_a_trajectory_together(real, tmp_path):
    more = "renders_per_episode: 3\ndomain: {look: {noise: [0, 0.01]}}"
    renders = make_dataset(tmp_path / "renders", make_recipe(4, more=more))
    command("merge", real, renders, "--out", tmp_path / "all")
    report = command("select", tmp_path / "all", "--split", "train=3,validation=1", "--out", tmp_path / "out")
    assert [each["episodes"] for each in report["splits"].values()] == [3 + 9, 1 + 3]
    train, held = (tmp_path / "out" / name for name in report["splits"])
    keys = [set(episodes_of(each, "episode_key")) - {("",)} for each in (train, held)]
    assert [len(each) for each in keys] == [3, 1] and not keys[0] & keys[1]
    assert read_build(held).split == "validation" and "**validation**" in (held / "README.md").read_text()
    notes = command("merge", train, held, "--out", tmp_path / "again")["notes"]
    assert "Warning: it mixes the splits train, validation." in notes


def test_a_recording_that_was_merged_in_twice_stays_in_one_split(real, tmp_path):
    command("merge", real, real, "--out", tmp_path / "twice")
    command("select", tmp_path / "twice", "--split", "a=1,b=1", "--out", tmp_path / "out")
    first, second = (episodes_of(tmp_path / "out" / name, "source_episode") for name in "ab")
    assert len(first) == len(second) == 4 and not set(first) & set(second)


def test_no_source_and_no_stranger_is_replaced(real, sim, tmp_path):
    mine, built = shutil.copytree(real, tmp_path / "mine"), shutil.copytree(sim, tmp_path / "built")
    before = contents(tmp_path)
    for source, out, message in (
        (mine, mine, "a source is never changed"),
        (mine, mine / "part", "a source is never changed"),
        (mine, tmp_path, "a source is never changed"),
        (real, mine, "not a dataset that blockfactory made"),
    ):
        with pytest.raises(InputError, match=message):
            command("select", source, "--out", out, "--replace")
    with pytest.raises(Occupied, match="built from a recipe"):
        command("select", real, "--out", built)
    assert contents(tmp_path) == before
    assert "Their recipe is kept" in command("select", real, "--out", built, "--replace")["notes"][0]


def test_replacing_a_result_keeps_its_recordings_and_its_cards_edits(real, sim, both, tmp_path):
    out, shelf = shutil.copytree(both, tmp_path / "out"), tmp_path / "out.replaced"
    card = out / "README.md"
    card.write_text(card.read_text().replace("## Sources", "For our paper.\n\n## Sources"))
    command("merge", sim, real, "--share", "1,1", "--out", out)
    assert "For our paper." in card.read_text() and not shelf.exists()
    before = contents(out)
    with pytest.raises(Occupied, match=r"other sources \(real, sim\)"):
        command("select", sim, "--out", out)
    with pytest.raises(Occupied, match="merged or selected"):
        build_dataset(load_recipe("smoke"), out)
    command("select", sim, "--out", out, "--replace")
    assert [contents(each) for each in shelf.iterdir()] == [before]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_merge_leaves_nothing_half_made(real, sim, both, tmp_path, number):
    out = shutil.copytree(both, tmp_path / "out")
    with started("merge", *[sim, real] * 10, "--out", out) as process:
        wait_until(lambda: any(tmp_path.glob(".out.blockfactory-new/data/*/*")))
        process.send_signal(number)
        said = process.communicate()[1]
    assert process.returncode and contents(out) == contents(both)
    if number == signal.SIGINT:
        assert "Nothing was written" in said and list(tmp_path.iterdir()) == [out]
    command("merge", real, sim, "--out", out)
    assert list(tmp_path.iterdir()) == [out] and verify_dataset(out) == []
