"""LeRobot, `datasets` and CameraFrames read releases from the stand-in, as the card and the docs say."""

import multiprocessing
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from blockfactory import CameraFrames, InputError
from support.datasets import SMALL_SHARDS, make_dataset, make_recipe, make_trajectory, read_picture
from support.places import ROOT
from support.releases import REPO, published, small

READ_EACH_WAY = """
import numpy as np
from datasets import load_dataset
from lerobot.datasets import LeRobotDataset, StreamingLeRobotDataset

from support.datasets import make_trajectory, read_picture

for revision, episodes, shift in (("release-1.0.0", 12, 0), ("release-2.0.0", 7, 2**-10), (None, 7, 2**-10)):
    actions = np.concatenate([make_trajectory(index).actions + shift for index in range(episodes)])
    for streaming in (False, True):
        rows = load_dataset("lab/blocks", revision=revision, split="train", streaming=streaming)
        assert np.array_equal(np.array([row["action"] for row in rows], np.float32), actions)
    dataset = LeRobotDataset("lab/blocks", revision=revision)
    streamed = StreamingLeRobotDataset("lab/blocks", revision=revision, shuffle=False, buffer_size=1)
    for frames in ([dataset[index] for index in range(len(dataset))], list(streamed)):
        assert sorted(int(frame["index"]) for frame in frames) == list(range(len(actions)))
        for frame in frames:
            assert np.array_equal(frame["action"], actions[frame["index"]])
            shown = read_picture(frame["observation.images.wrist"].permute(1, 2, 0).numpy() * 255)
            assert shown == (frame["episode_index"], frame["frame_index"], "wrist")
    print("read", revision)
"""


def python(*scripts):
    Path("script.py").write_text("\n".join(["import support.hub.loopback", *scripts]))
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "JAX_PLATFORMS": "cpu"}
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def snippets(markdown):
    return [token.content for token in MarkdownIt().parse(markdown) if token.info == "python"]


def test_each_reader_gets_exactly_its_version(hub, tmp_path):
    published(small(tmp_path / "first", 12, limits=SMALL_SHARDS))
    published(
        small(
            tmp_path / "second", 7, limits=SMALL_SHARDS, change=lambda _, t: {"actions": t.actions + 2**-10}
        ),
        allow_shrink=True,
    )
    assert python(READ_EACH_WAY).count("read ") == 3


@pytest.mark.slow
def test_the_snippets_of_the_card_and_the_docs_run(hub, three, five):
    published(three)
    published(five)
    repo = hub.repos[REPO]
    card = repo.contents("release-1.1.0")["README.md"].decode()
    docs = (ROOT / "docs/guides/publishing.md").read_text().replace("my-lab/blocks", REPO)
    assert len(snippets(card)) == 4 and len(snippets(docs)) >= 3
    printed = python(*snippets(card), "assert len(dataset) == len(frames) == 67", *snippets(docs))
    assert "Stack the red block." in printed and "(64, 96, 3)" in printed
    assert "torch.Size([32, 64, 96, 3])" in printed and "(8, 64, 96, 3) ArrayImpl" in printed
    headings = re.findall("^## (.*)", card, re.MULTILINE)
    assert headings == [
        *("Mixture", "Scenes", "Features", "Limitations", "Loading", "Training", "Rebuilding", "Citation"),
        "Licence",
        "Releases",
    ]
    assert f"blockfactory build {REPO}@release-1.1.0" in card and "2 episodes added." in card
    Path("preview.gif").write_bytes(repo.contents()[re.search(r"resolve/release-1.1.0/(\S+)\)", card)[1]])
    assert Image.open("preview.gif").n_frames > 5


def every_row(episodes):
    places = [(index, frame) for index in range(episodes) for frame in range(make_trajectory(index).frames)]
    return np.random.default_rng(0).permutation(places)


def shown(cameras, place):
    pictures = cameras({"episode_index": place[0], "frame_index": place[1]})
    return read_picture(pictures["observation.images.front"])[:2]


@pytest.mark.parametrize(("codec", "fps"), [("h264", 20), ("av1", 30)])
def test_camera_frames_gives_each_rows_picture(tmp_path, codec, fps):
    cameras, places = CameraFrames(make_dataset(tmp_path, make_recipe(codec=codec, fps=fps))), every_row(12)
    batch = cameras({"episode_index": places[:, 0].tolist(), "frame_index": places[:, 1]})
    for camera in ("front", "wrist"):
        assert [read_picture(p) for p in batch[f"observation.images.{camera}"]] == [
            (*p, camera) for p in places
        ]
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(list(threads.map(lambda place: shown(cameras, place), places)), places)
    assert shown(pickle.loads(pickle.dumps(cameras)), (3, 4)) == (3, 4)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_camera_frames_works_in_forked_workers(five):
    cameras, places = CameraFrames(str(five)), every_row(5)
    shown(cameras, places[0])

    def read_all():
        assert np.array_equal([shown(cameras, place) for place in places], places)

    workers = [multiprocessing.get_context("fork").Process(target=read_all) for _ in range(2)]
    for worker in workers:
        worker.start()
    read_all()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


def test_camera_frames_fetches_only_what_it_needs_and_refuses_other_rows(hub, tmp_path, monkeypatch):
    published(small(tmp_path / "first", 12, limits=SMALL_SHARDS))
    hub.requests.clear()
    cameras = CameraFrames(REPO, revision="release-1.0.0")
    assert shown(cameras, (11, 2)) == (11, 2)
    assert len({request.path for request in hub.requests if request.path.endswith(".mp4")}) == 2
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert shown(CameraFrames(REPO, revision="release-1.0.0"), (11, 3)) == (11, 3)
    row = {"episode_index": 0, "frame_index": 0}
    for wrong in (
        {"episode_index": 12},
        {"episode_index": -1},
        {"frame_index": 9},
        {"label.episode_key": "x"},
    ):
        with pytest.raises(InputError, match="same dataset and revision"):
            cameras(row | wrong)
    with pytest.raises(InputError, match="frame_index"):
        cameras({"episode_index": 0})
