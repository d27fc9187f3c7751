"""A merged dataset, and one that blockfactory never touched, in the hands of every other command."""

import json
import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from released.frozen import DATASETS, unpack

from blockfactory import InputError, verify_dataset
from blockfactory.build.samples import of_dataset
from blockfactory.dataset.card.edits import front_matter
from blockfactory.studio.browsing import browse
from support.damage import reseal
from support.datasets import contents, make_dataset, make_recipe, read_picture
from support.hub.fixture import hub as hub
from support.real import edit_meta
from support.recorded import FIRST, LENGTHS, TASKS, as_v21, assert_shows, episodes_of
from support.releases import REPO, assert_released, command, dataset_files
from support.studio import chromium, serving_studio, tab


@pytest.fixture(scope="module")
def old(real, tmp_path_factory):
    return as_v21(real, tmp_path_factory.mktemp("v21") / "old")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(params=["real", "old", "both"])
def each(request):
    """With the index of its last episode, which is the last recording in all."""
    return request.getfixturevalue(request.param), 9 if request.param == "both" else 3


def test_it_verifies_previews_and_exports(each, tmp_path):
    folder, last = each
    before = contents(folder)
    assert command("verify", folder)["ok"]
    sheet, _ = command("preview", folder, "--out", tmp_path / "preview", "--episodes", 1)["files"]
    assert Image.open(sheet).width > 8 * 224
    assert command("export", folder, "--out", tmp_path / "old")["episodes"] == last + 1
    assert verify_dataset(tmp_path / "old") == []
    assert json.loads((tmp_path / "old/meta/modality.json").read_text())["state"]["gripper"]["start"] == 7
    assert "| recorded | 4 |" in (tmp_path / "old/README.md").read_text()
    assert contents(folder) == before and {path.name for path in tmp_path.iterdir()} == {"preview", "old"}


def test_a_preview_takes_turns_among_the_sources(both):
    first, second = of_dataset(both, 2)
    assert re.fullmatch(r"episode 0, sim, \w+, \w+", first.caption)
    assert (second.caption, second.instruction) == ("episode 6, real", TASKS[0])
    assert read_picture(list(second.pictures["wrist"]())[-1]) == (FIRST, LENGTHS[0] - 1, "wrist")


def test_the_studio_reads_it(each):
    folder, last = each
    browser = browse(folder)
    assert browser.overview()["episodes"] == last + 1 and browser.overview()["yield"] is None
    assert browser.episodes({}, "drawer", 0)["rows"][-1]["episode_index"] == last
    episode = browser.episode(last)
    assert episode["goals"] == [{"instruction": TASKS[1], "start_frame": 0}]
    assert np.shape(episode["actions"]) == (8, LENGTHS[-1]) and episode["plan"] == episode["forces"] == []
    strip = np.asarray(Image.open(BytesIO(browser.strip(last, "front", 5, 2))))
    assert [read_picture(half) for half in np.split(strip, 2)] == [(FIRST + 3, n, "front") for n in (5, 6)]


def test_the_studio_follows_no_link_out_of_a_dataset(real, tmp_path):
    linked = shutil.copytree(real, tmp_path / "linked", ignore=shutil.ignore_patterns("videos"))
    (linked / "videos").symlink_to(real / "videos")
    with pytest.raises(InputError, match="leads out of its folder"):
        browse(linked).strip(0, "front", 0, 1)


def test_verify_finds_faults_in_a_merged_dataset(both, tmp_path):
    copy = shutil.copytree(both, tmp_path / "copy")
    edit_meta(copy, "stats.json", lambda stats: stats["action"]["q50"].__setitem__(0, 0.123))
    assert any("has changed since the build" in fault for fault in verify_dataset(copy))
    reseal(copy)
    assert "action: q50 not true of the frames" in verify_dataset(copy)[0]
    edit_meta(copy, "build.json", lambda build: build["sources"][1].update(episodes=3))
    assert "the size of source 1" in verify_dataset(copy)[0]


def test_verify_finds_faults_in_a_foreign_dataset(real, tmp_path):
    copy = shutil.copytree(real, tmp_path / "copy")
    edit_meta(copy, "stats.json", lambda stats: stats["action"]["mean"].__setitem__(0, 0.5))
    assert verify_dataset(copy) == ["meta/stats.json: action: mean not true of the frames"]
    shutil.copy(copy / "data/chunk-000/file-000.parquet", copy / "data/chunk-000/file-001.parquet")
    edit_meta(copy, "info.json", lambda info: info.update(total_frames=1))
    assert [fault.split(": ")[1][:15] for fault in verify_dataset(copy)] == [
        "total_frames is",
        "is a stale file",
    ]


def test_a_merged_dataset_is_released_and_merged_again_from_the_hub(hub, real, sim, both, tmp_path):
    with pytest.raises(InputError, match="say where to publish"):
        command("publish", both)
    assert command("publish", both, "--repo", REPO)["version"] == "1.0.0"
    assert_released(hub, both, "1.0.0")
    card = hub.repos[REPO].contents("main")["README.md"].decode()
    assert 'LeRobotDataset("lab/blocks", revision="release-1.0.0")' in card and "Rebuilding" not in card
    assert command("publish", both, "--repo", REPO)["status"] == "unchanged"
    assert command("verify", f"{REPO}@latest")["ok"]
    with pytest.raises(InputError, match="merged or selected, so it has no recipe"):
        command("build", f"{REPO}@latest")

    more = command("merge", f"{REPO}@latest", real, "--out", tmp_path / "more")
    assert [each["name"] for each in more["sources"]] == ["sim", "real", "real-2"]
    assert command("publish", tmp_path / "more", "--repo", REPO)["version"] == "1.1.0"
    with pytest.raises(InputError, match="--allow-shrink"):
        command("publish", both, "--repo", REPO)
    command("export", f"{REPO}@release-1.0.0", "--out", tmp_path / "old")
    assert command("publish", tmp_path / "old", "--repo", "lab/old")["episodes"] == 10


def test_a_foreign_dataset_is_published_under_its_own_licence(hub, real, tmp_path):
    assert command("publish", real, "--repo", REPO)["episodes"] == 4
    assert command("publish", real, "--repo", REPO)["status"] == "unchanged"
    files = hub.repos[REPO].contents("v3.0")
    matter, text = front_matter(files["README.md"].decode())
    assert matter["license"] == "cc-by-4.0" and "simulat" not in text and "preview.gif" in files
    for name, content in dataset_files(files).items():
        (tmp_path / "got" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "got" / name).write_bytes(content)
    assert_shows(tmp_path / "got", range(FIRST, FIRST + 4))


def test_episodes_of_a_private_source_are_published_in_private(hub, old, tmp_path):
    from huggingface_hub import HfApi

    HfApi().create_repo("lab/real", repo_type="dataset", private=True)
    HfApi().upload_folder(repo_id="lab/real", repo_type="dataset", folder_path=old)
    ours = make_dataset(tmp_path / "ours", make_recipe(1))
    command("publish", ours, "--repo", "lab/ours")
    report = command("merge", "lab/real", "lab/ours", "--out", tmp_path / "out")
    found = [(each["name"], each["private"], each["replays"]) for each in report["sources"]]
    assert found == [("lab/real", True, False), ("lab/ours", False, True)]
    assert episodes_of(tmp_path / "out", "length") == [(each,) for each in (*LENGTHS, 9)]
    assert command("publish", tmp_path / "out", "--repo", REPO)["private"]
    with pytest.raises(InputError, match="lab/none is no folder here"):
        command("select", "lab/none", "--out", tmp_path / "none")


@pytest.mark.slow
def test_lerobot_trains_on_it(both, tmp_path):
    sizes = "dim_model=32", "dim_feedforward=64", "n_encoder_layers=1", "chunk_size=4", "n_action_steps=4"
    policy = *sizes, "type=act", "device=cpu", "pretrained_backbone_weights=null", "push_to_hub=false"
    training = subprocess.run(
        [
            Path(sys.executable).with_name("lerobot-train"),
            *(f"--policy.{each}" for each in policy),
            *("--dataset.repo_id=local/both", f"--dataset.root={both}", "--trackio.enable=false"),
            *("--steps=2", "--batch_size=4", "--num_workers=0", f"--output_dir={tmp_path / 'run'}"),
        ],
        capture_output=True,
        text=True,
    )
    assert training.returncode == 0, training.stderr[-3000:]
    assert any(tmp_path.glob("run/checkpoints/*/pretrained_model/model.safetensors"))


@pytest.mark.slow
def test_a_browser_shows_both_kinds_of_episode(real, both, tmp_path):
    from playwright.sync_api import expect

    for folder in (real, both):
        shutil.copytree(folder, tmp_path / folder.name)
    with serving_studio(tmp_path) as studio, chromium() as browser, tab(browser, studio, "datasets") as page:
        expect(page.locator("#dataset-about")).to_have_text("From sim (simulated), real (recorded)")
        expect(page.locator("#sensed-plot b")).to_have_text("Contact force, N")
        page.click("#mixture button:has-text('real')")
        expect(page.locator("#found")).to_have_text("4 episodes")
        page.click('[data-episode="7"]')
        expect(page.locator("#instruction")).to_have_text(TASKS[1])
        expect(page.locator("#sensed-plot b")).to_contain_text("State")
        page.click("#shelf a[title='real']")
        expect(page.locator("#dataset-about")).to_have_text("Not made by blockfactory")
        expect(page.locator("#filter-skill")).to_be_hidden()
        expect(page.locator("#action-plot polyline")).to_have_count(8)


@pytest.mark.parametrize("name", DATASETS)
def test_a_released_dataset_is_selected_from_and_still_replays(released, name, tmp_path):
    report = command("select", released / "datasets" / name, "--episodes", 0, "--out", tmp_path / "out")
    assert report["sources"][0]["is_simulated"] and report["notes"] == []
    verified = command("verify", tmp_path / "out", "--replay")
    assert verified["replay"]["episodes"] == report["sources"][0]["replays"]
