"""Depth, segmentation, subtasks, several renders and chained goals, in LeRobot's hands and in `verify`'s."""

import json
import shutil
from itertools import islice

import numpy as np
import pyarrow.parquet as pq
import pytest

from blockfactory import CameraFrames, verify_dataset
from blockfactory.build.samples import of_dataset
from blockfactory.dataset.layout import ShardLimits
from blockfactory.dataset.manifest import read_build
from blockfactory.dataset.reader import read_episodes
from blockfactory.dataset.record import EpisodeRecord
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.render.video.lossless import LosslessEncoder
from blockfactory.runtime.pool import Pool
from support.damage import reseal
from support.datasets import (
    PROVENANCE,
    contents,
    make_dataset,
    make_episodes,
    make_recipe,
    make_trajectory,
    read_picture,
    survey_map,
)
from support.faults import assert_found, copied, episode_row, frames_of, scaled
from support.offline import offline_libraries

SETTINGS = """include: [depth, segmentation, subtasks]
renders_per_episode: 2
domain: {look: {noise: [0, 0.01]}}
"""
TRAJECTORIES, FRAMES = 3, 9
LIMITS = ShardLimits(video_frames=3 * FRAMES)
DEPTH, IDS = "observation.images.wrist_depth", "observation.images.wrist_segmentation"
SENTENCES = ["Pick it up."] * 3 + ["Move the hand away."] + ["Put Ä."] * 3 + ["Move the hand away."] * 2


def recipe_of(trajectories=TRAJECTORIES):
    recipe = make_recipe(trajectories, more=SETTINGS)
    return recipe.model_copy(update={"cameras": {"wrist": recipe.cameras["wrist"]}})


@pytest.fixture(scope="module")
def episodes():
    return list(make_episodes(recipe_of(), FRAMES, chained=True))


@pytest.fixture(scope="module")
def full(tmp_path_factory, episodes):
    return make_dataset(tmp_path_factory.mktemp("full"), recipe_of(), episodes, LIMITS)


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    with offline_libraries(tmp_path_factory.mktemp("huggingface")):
        yield


def assert_frame(item, index, frame):
    from lerobot.datasets.language_render import active_at

    assert read_picture(item["observation.images.wrist"].permute(1, 2, 0).numpy() * 255)[:2] == (index, frame)
    true = survey_map(index, frame, "wrist", "depth").clip(max=10)
    # Half a step of LeRobot's quantiser, and its rounding to millimetres.
    assert (np.abs(item[DEPTH][0].numpy() / 1000 - true) < 1.7e-4 * (true + 3.5) + 5.1e-4).all()
    assert ((item[IDS] * 255).round().numpy() == survey_map(index, frame, "wrist", "segmentation")).all()
    trajectory = make_trajectory(index // 2, FRAMES, chained=True)
    assert item["task"] == (
        trajectory.later_goals[0]["instruction"] if 4 <= frame < 8 else trajectory.instruction
    )
    subtask = active_at(float(item["timestamp"]), persistent=item["language_persistent"], style="subtask")
    assert subtask["content"] == item["label.sentence"] == SENTENCES[frame]
    assert item["label.episode_key"] == trajectory.key


def assert_holds(dataset, indices):
    assert len(dataset) == FRAMES * len(indices)
    for number in range(len(dataset)):
        assert_frame(dataset[number], indices[number // FRAMES], number % FRAMES)


def test_lerobot_loads_and_streams_every_frame(full):
    from lerobot.datasets import LeRobotDataset, StreamingLeRobotDataset

    dataset = LeRobotDataset("local/test", full)
    assert_holds(dataset, range(6))
    millimetres = np.array([dataset[number][DEPTH] for number in range(len(dataset))])
    assert dataset.meta.stats[DEPTH]["mean"].item() == pytest.approx(millimetres.mean(), abs=0.5)
    items = list(StreamingLeRobotDataset("local/test", full))
    assert len(items) == len(dataset)
    for item in items:
        assert_frame(item, int(item["episode_index"]), int(item["frame_index"]))


def test_lerobot_deletes_splits_and_merges_without_loss(full, tmp_path):
    from lerobot.datasets import LeRobotDataset
    from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets, split_dataset

    dataset = LeRobotDataset("local/test", full)
    assert_holds(delete_episodes(dataset, [1, 2, 3], tmp_path / "fewer"), [0, 4, 5])
    assert_holds(merge_datasets([dataset, dataset], "local/twice", tmp_path / "twice"), [*range(6)] * 2)
    part = split_dataset(dataset, {"one": [4], "other": [0]}, tmp_path / "parts")["one"]
    # LeRobot gives a file that it cuts another time base, and does not convert between them when it joins.
    merged = merge_datasets([dataset, part], "local/merged", tmp_path / "merged", concatenate_videos=False)
    assert_holds(merged, [*range(6), 4])


def test_load_dataset_and_camera_frames_give_metres_and_ids(full):
    from datasets import load_dataset

    row = load_dataset(str(full), split="train")[4 * FRAMES + 5]
    assert [each["content"] for each in row["language_persistent"]] == [SENTENCES[n] for n in (0, 3, 4, 7)]
    pictures = CameraFrames(full)(row)
    assert pictures[DEPTH][..., 0] == pytest.approx(
        survey_map(4, 5, "wrist", "depth").clip(max=10), abs=2.3e-3
    )
    assert (pictures[IDS] == survey_map(4, 5, "wrist", "segmentation")[..., None]).all()


def test_renders_are_episodes_and_yields_count_trajectories(full, episodes):
    assert verify_dataset(full) == []
    stored = list(read_episodes(full))
    assert [(each.render, each.look) for each in stored] == [(n % 2, {"sun": n}) for n in range(6)]
    assert [each.later_goals for each in stored] == [each.trajectory.later_goals for each in episodes]
    assert {len(tasks) for tasks in pq.read_table(full / "meta/episodes")["tasks"].to_pylist()} == {2}
    yields = read_build(full).yields
    totals = [sum(getattr(cell, key) for cell in yields) for key in ("episodes", "attempts", "frames")]
    assert totals == [3, 1 + 2 + 3, 6 * FRAMES]


def test_a_preview_shows_each_trajectory_once_in_colour_with_its_goals(full, episodes):
    shown = sorted(of_dataset(full, 6), key=lambda each: each.caption)
    assert [(each.caption[:9], list(each.pictures)) for each in shown] == [
        (f"episode {n}", ["wrist"]) for n in (0, 2, 4)
    ]
    first, later = episodes[0].trajectory.instruction, episodes[0].trajectory.later_goals[0]["instruction"]
    assert [shown[0].instruction_at(frame) for frame in (3, 4, 7, 8)] == [first, later, later, first]


def test_it_grows_to_the_bytes_of_a_whole_build(full, episodes, tmp_path):
    base = make_dataset(tmp_path / "base", recipe_of(2), episodes[:4], LIMITS)
    (tmp_path / "grown").mkdir()
    rest = islice(make_episodes(recipe_of(), FRAMES, chained=True), 4, None)
    write_dataset(tmp_path / "grown", recipe_of(), rest, PROVENANCE, LIMITS, base)
    assert contents(tmp_path / "grown") == contents(full)


def test_a_digest_covers_the_later_goals(episodes):
    record = EpisodeRecord.of(episodes[0], recipe_of())
    other = record.labels["later_goals"].replace('"start_frame": 4', '"start_frame": 5')
    assert (
        EpisodeRecord({**record.labels, "later_goals": other}, record.columns, record.clips, {}).digest
        != record.digest
    )


def later_goals(**changes):
    return {"later_goals": lambda text: json.dumps([later | changes for later in json.loads(text)])}


def videos(key):
    return [f"videos/{key}/chunk-000/file-00{number}.mp4" for number in (0, 1)]


def unknown_ids(folder):
    encoder = LosslessEncoder("segmentation", 96, 64, 20)
    for _ in range(3 * FRAMES):
        encoder.add(np.full((64, 96), 4, np.uint8))
    (folder / videos(IDS)[0]).write_bytes(encoder.finish().mp4)


FAULTS = {
    "episode 3: is render 0 of its trajectory, where render 1 belongs": episode_row(3, {"render": 0}),
    "episode 3: is a further render .* another episode_key": episode_row(3, {"episode_key": "other"}),
    "episode 3: is a further render .* another action": frames_of(3, {"action": [0.0] * 8}),
    "episode 2: its later goals do not start one after another": episode_row(2, later_goals(start_frame=4)),
    "episode 2: its tasks are not the instructions": episode_row(2, later_goals(instruction="Other.")),
    "episode 0: its task_index does not lead": frames_of(0, {"task_index": 0}),
    "episode 2: its look is not a JSON object": episode_row(2, {"look": "[]"}),
    "episode 2: language_persistent does not hold": frames_of(2, {"language_persistent": lambda r: r[1:]}),
    "episode 3: stats of .*depth: .*mean.* not true": copied(*videos(DEPTH)),
    "episode 3: stats of .*segmentation: mean.* not true": copied(*videos(IDS)),
    "is hevc 96x64 gbrp, not hevc 96x64 gray12le": copied(videos(IDS)[0], videos(DEPTH)[0]),
    "stats.json: .*depth: q50 not true": scaled(DEPTH, "q50", 1.001),
    "episode 0: .*segmentation shows a block that its scene does not have": unknown_ids,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_found_by_its_meaning(full, tmp_path, message):
    copy = shutil.copytree(full, tmp_path / "copy")
    FAULTS[message](copy)
    reseal(copy)
    assert_found(copy, message)


def test_workers_compare_a_further_render_with_the_last_episode_of_the_file_before(tmp_path, episodes):
    folder = make_dataset(tmp_path / "dataset", recipe_of(), episodes, ShardLimits(data_bytes=1))
    assert len(list(folder.glob("data/*/*"))) == len(episodes)
    with Pool(2) as workers:
        assert verify_dataset(folder, False, workers=workers) == []
        frames_of(3, {"action": [0.0] * 8})(folder)
        reseal(folder)
        faults = verify_dataset(folder, False, workers=workers)
    assert "episode 3: is a further render of the episode before it, but has another action" in faults
    assert faults == verify_dataset(folder, False)
