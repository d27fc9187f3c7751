"""Recipes that are `like` a real dataset, and LeRobot's merge of the two."""

import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

from blockfactory import (
    CameraFrames,
    EvalOptions,
    build_dataset,
    evaluate_policy,
    load_recipe,
    verify_dataset,
)
from blockfactory.build import episodes as making
from blockfactory.build.replay import replay
from blockfactory.build.spec import specs
from blockfactory.dataset.lerobot_v21.export import export
from blockfactory.evaluate.observing import setting_of
from blockfactory.hub.local import Local
from blockfactory.recipe.like.real_dataset import RealDataset
from blockfactory.recipe.schema import json_schema
from blockfactory.recordings.dataset import Recordings
from support import real as theirs
from support.damage import edit_table, reseal
from support.datasets import contents, make_dataset, make_trajectory, read_picture
from support.hub.fixture import hub as hub
from support.offline import offline_libraries
from support.real import edit_meta, write_real
from support.recipes import load_refusal, parse, write
from support.releases import REPO, command, published

FRONT, WRIST = theirs.CAMERAS


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    with offline_libraries(tmp_path_factory.mktemp("huggingface")):
        yield


@pytest.fixture(scope="module")
def real(tmp_path_factory, offline):
    return write_real(tmp_path_factory.mktemp("like") / "real")


@pytest.fixture
def edited(real, tmp_path):
    return shutil.copytree(real, tmp_path / "real")


def recipe_file(real, more=""):
    return write(real.parent / "r.yaml", f"skills: move\nlike: {real.name}\n{more}")


@pytest.fixture(scope="module")
def built(real):
    recipe = load_recipe(recipe_file(real, "episodes: 2\naction_noise: 0.02"))
    build_dataset(recipe, real.parent / "built", workers=1)
    return real.parent / "built"


def merged(folders, out):
    from lerobot.datasets import LeRobotDataset, merge_datasets

    merge_datasets([LeRobotDataset(f"local/{each.name}", root=each) for each in folders], "local/both", out)
    return LeRobotDataset("local/both", root=out)


def test_it_takes_the_layout_and_the_grippers_range(real, caplog):
    recipe = load_recipe(path := recipe_file(real))
    assert (recipe.fps, recipe.video.codec, recipe.like.robot_type) == (30, "av1", "franka_fr3")
    assert {name: (c.key, c.width, c.height) for name, c in recipe.cameras.items()} == {
        "front": (FRONT, 96, 64),
        "wrist": (WRIST, 96, 64),
    }
    assert recipe.gripper.model_dump() == {"open": 0.08, "closed": 0, "action": {"open": 1, "closed": -1}}
    assert parse(recipe.to_yaml()) == recipe and str(real.parent) not in recipe.to_yaml()
    assert not caplog.records
    for text in (path.read_text(), recipe.to_yaml()):
        jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.slow
def test_a_build_at_30_fps_in_av1_merges_and_trains(real, built, tmp_path):
    both, ours = merged([real, built], tmp_path / "both"), pq.read_table(built / "data")
    assert set(ours.column_names) == set(pq.read_table(real / "data").column_names)
    start, cameras = theirs.EPISODES * theirs.FRAMES, CameraFrames(built)
    assert len(both) == start + len(ours)
    for index in (0, len(ours) // 2, len(ours) - 1):
        row, [own] = both[start + index], ours.slice(index, 1).to_pylist()
        assert row["action"].tolist() == own["action"] and row["task"] != "Wipe the table."
        assert np.abs(row[FRONT].permute(1, 2, 0).numpy() * 255 - cameras(own)[FRONT]).mean() < 1
    assert {row[-1] for row in ours["action"].to_pylist()} == {1, -1}
    assert ours["observation.state"][0].as_py()[-1] == pytest.approx(0.08)

    tiny = (
        "dim_model=32",
        "dim_feedforward=64",
        "n_encoder_layers=1",
        "n_vae_encoder_layers=1",
        "chunk_size=4",
    )
    policy = (*tiny, "n_action_steps=4", "type=act", "device=cpu", "pretrained_backbone_weights=null")
    training = subprocess.run(
        [
            Path(sys.executable).with_name("lerobot-train"),
            *(f"--policy.{each}" for each in (*policy, "push_to_hub=false")),
            *(
                "--dataset.repo_id=local/both",
                f"--dataset.root={tmp_path / 'both'}",
                "--trackio.enable=false",
            ),
            *("--steps=2", "--batch_size=4", "--num_workers=0", f"--output_dir={tmp_path / 'run'}"),
        ],
        capture_output=True,
        text=True,
    )
    assert training.returncode == 0, training.stderr[-2000:]
    options = EvalOptions(episodes=1, max_seconds=0.3, videos=0)
    [episode] = evaluate_policy(
        str(tmp_path / "run"), load_recipe(built / "meta/recipe.yaml"), options
    ).episodes
    assert episode.path_length > 0


@pytest.mark.parametrize(("codec", "fps"), [("libsvtav1", 30), ("h264", 7), ("h264", 59)])
def test_every_merged_picture_is_the_right_one(tmp_path, codec, fps):
    real = write_real(tmp_path / "real", codec, fps)
    ours = make_dataset(tmp_path / "ours", load_recipe(recipe_file(real, "episodes: 3")))
    assert verify_dataset(ours) == []
    due = {
        ours: [(index, frame) for index in range(3) for frame in range(make_trajectory(index).frames)],
        real: [(theirs.FIRST_NUMBER + e, f) for e in range(theirs.EPISODES) for f in range(theirs.FRAMES)],
    }
    for first, second in ((real, ours), (ours, real))[: 1 if codec == "h264" else 2]:  # as the manual says
        both = merged([first, second], tmp_path / f"after-{first.name}")
        shown = [read_picture(both[i][WRIST].permute(1, 2, 0).numpy() * 255) for i in range(len(both))]
        assert shown == [(*place, "wrist") for place in due[first] + due[second]]


def test_it_still_replays_rebuilds_and_exports_without_the_real_dataset(built, tmp_path):
    report = replay(built)
    assert (verify_dataset(built), report.faults, report.exact) == ([], [], 2)
    build_dataset(load_recipe(built / "meta/recipe.yaml"), tmp_path / "again", workers=1)
    assert contents(tmp_path / "again") == contents(built)
    export(built, tmp_path / "old")
    for folder in (built, tmp_path / "old"):
        assert Local(folder).written_card == (folder / "README.md").read_text()
    assert "set `like: null`" in load_refusal(built / "meta/recipe.yaml", "fps=20")


def test_verify_sees_both_halves(built, tmp_path):
    copy = shutil.copytree(built, tmp_path / "copy")
    edit_meta(copy, "info.json", lambda info: info.update(robot_type="panda"))
    edit_table(next(copy.glob("meta/extras/*/*")), lambda table: table.drop_columns("label.skill"))
    reseal(copy)
    faults = "\n".join(verify_dataset(copy))
    assert "does not agree with `like`" in faults and "lacks the column label.skill" in faults


def test_it_is_published_grown_and_read_from_the_hub(hub, real, tmp_path):
    arguments = "release", recipe_file(real, "episodes: 1"), "--repo", REPO, "--workers", 1
    command(*arguments)
    assert command(*arguments, "--grow", 1)["tag"] == "release-1.1.0"
    published(
        make_dataset(tmp_path / "other", parse("skills: move\nepisodes: 1\nfps: 12\n" + SIZES)), "lab/b"
    )
    write(tmp_path / "r.yaml", f"skills: stack\nlike: {REPO}")
    assert load_recipe("r.yaml").gripper == load_recipe(recipe_file(real)).gripper
    assert "cannot be fetched from the Hub" in load_refusal("r.yaml", "like=lab/none")
    assert load_recipe("r.yaml", ["like=lab/b", "gripper={open: 0, closed: 1}"]).fps == 12


SIZES = "cameras: {front: {width: 96, height: 64}, wrist: {width: 96, height: 64}}"


def test_keys_and_range_by_hand_simulate_and_film_nothing_and_reach_policies(tmp_path, empty_cache):
    plain = load_recipe(write(tmp_path / "r.yaml", f"skills: stack\nepisodes: 1\n{SIZES}"))
    build_dataset(plain, tmp_path / "plain", workers=1)
    changes = [
        "cameras.front.key=image",
        "cameras.wrist.key=observation.images.front",
        "gripper={open: 100, closed: 0}",
    ]
    recipe, out = load_recipe(tmp_path / "r.yaml", changes), tmp_path / "out"
    report = build_dataset(recipe, out, workers=1)
    assert (report.simulated, report.rendered, verify_dataset(out), replay(out).exact) == (0, 0, [], 1)
    videos = {"image": "front", "front": "wrist"}
    for key, name in videos.items():
        ends = (f"videos/observation.images.{each}/chunk-000/file-000.mp4" for each in (key, name))
        assert (out / next(ends)).read_bytes() == (tmp_path / "plain" / next(ends)).read_bytes()
    assert (
        len(merged([out, shutil.copytree(out, tmp_path / "twin")], tmp_path / "both"))
        == 2 * report.summary.frames
    )

    seen = []

    def closing(observation):
        seen.append((observation["observation.state"][0, -1], observation["observation.images.image"].shape))
        return observation["observation.state"] * [1, 1, 1, 1, 1, 1, 1, 0]

    evaluate_policy(closing, recipe, EvalOptions(episodes=1, max_seconds=1, videos=0))
    assert seen[0] == (100, (1, 64, 96, 3)) and seen[-1][0] < 1
    assert evaluate_policy("oracle", recipe, EvalOptions(episodes=1, videos=0)).episodes[0].success


def test_cameras_are_matched_by_key_by_name_and_then_placed(edited, caplog):
    def add(info):
        info["features"] |= {
            f"observation.images.{name}": info["features"][FRONT] for name in ("top", "front")
        }

    edit_meta(edited, "info.json", add)
    write(
        edited.parent / "parent.yaml", "fps: 10\ninclude: depth\ncameras: {side: {position: [0.5, 1, 0.5]}}"
    )
    more = "extends: parent.yaml\ncameras: {high: {position: [0.5, 0, 1], key: top}}\n"
    more += "gripper: {open: 1, closed: 0}"
    recipe = load_recipe(recipe_file(edited, more))
    assert {name: camera.shown_as(name) for name, camera in recipe.cameras.items()} == {
        "front": "front",
        "wrist": "hand_cam",
        "high": "top",
        "view1": "exterior_image_1",
    }
    assert (recipe.fps, recipe.include, recipe.gripper.open, recipe.gripper.action) == (30, (), 1, None)
    assert f"{FRONT} is seen from" in caplog.text


def test_a_camera_on_the_hand_is_never_taken_for_the_front(edited):
    def rename(info):
        info["features"]["observation.images.wrist_front"] = info["features"].pop(WRIST)

    edit_meta(edited, "info.json", rename)
    cameras = load_recipe(recipe_file(edited, "gripper: {open: 0.08, closed: 0}")).cameras
    assert (cameras["front"].key, cameras["wrist"].key) == (FRONT, "observation.images.wrist_front")


def feature(key, **changes):
    return "info.json", lambda info: info["features"].setdefault(key, {}).update(changes)


def stats(*keys, scale):
    def change(data):
        for key in keys:
            data[key] = {name: np.multiply(values, scale).tolist() for name, values in data[key].items()}

    return "stats.json", change


def as_images(info):
    for key in theirs.CAMERAS:
        info["features"][key]["dtype"] = "image"


POSE = ["ee_x", "ee_y", "ee_z", "ee_qx", "ee_qy", "ee_qz", "ee_qw", "gripper"]


@pytest.mark.parametrize(
    ("change", "more", "message"),
    [
        (
            ("info.json", lambda info: info.update(robot_type="so101")),
            "robot: panda",
            "its robot_type is 'so101', and the recipe has a Franka Panda (write `robot: so101`)",
        ),
        (("info.json", lambda info: info.update(codebase_version="v1.6")), "", "not v2.1 or v3.0"),
        (("info.json", lambda info: info.update(fps=29.97)), "", "it has 29.97 fps"),
        (("info.json", lambda info: info.update(features=[])), "", "not as LeRobot writes it"),
        (feature("action", shape=[7], names=None), "", "its action has 7 numbers"),
        (feature("action", names=POSE), "", "set `action_space: ee_pose`"),
        (feature("action", names={"motors": [f"j{n}.vel" for n in range(8)]}), "", "holds joint velocities"),
        (feature("action", names=["gripper", *theirs.NAMES[:-1]]), "", "does not have the gripper last"),
        (feature("observation.state", names=POSE), "", "not joint positions"),
        (("info.json", as_images), "", "as single images"),
        (stats("action", scale=0.001), "", "not absolute joint positions"),
        (stats("action", "observation.state", scale=57.3), "", "in degrees"),
        (None, "action_space: ee_delta", "its action holds joint positions"),
        (None, "fps: 20", "r.yaml:3: fps: the dataset under `like` has 30"),
        (None, "cameras: {front: {width: 224}}", "cameras.front.width: the dataset under `like` has 96"),
        (None, "cameras: {front: {key: hand_kam}}", "did you mean 'observation.images.hand_cam'"),
        (None, "cameras: {side: {position: [0.5, 1, 0.5]}}", "has no such camera"),
        (stats("observation.state", scale=-1), "", "not a Franka Panda's joints"),
        (None, "video: h264", "video: expected a map"),
        (None, "cameras: {front: 5}", "cameras.front: expected a map"),
        (None, "cameras: {wrist: null}", "keep wrist"),
        (None, "include: depth", "has its columns and no more"),
    ],
)
def test_a_difference_is_named(edited, change, more, message):
    if change:
        edit_meta(edited, *change)
    assert message in load_refusal(recipe_file(edited, more))


def test_what_cannot_be_known_is_asked_for(edited):
    edit_meta(edited, "info.json", lambda info: info.update(robot_type="our_arm"))
    (edited / "meta/stats.json").unlink()
    shutil.rmtree(edited / "data")
    like = f"like={{dataset: {edited}, robot: franka}}"
    assert "do not show the gripper's range" in load_refusal(recipe_file(edited), like)
    recipe = load_recipe(recipe_file(edited), [like, "gripper={open: 0.08, closed: 0}"])
    assert recipe.like.robot_type == "our_arm" and recipe.gripper.open == 0.08
    assert "did you mean 'dataset'" in load_refusal("smoke", "like={datset: x}")
    assert "expected one dataset" in load_refusal("smoke", "like={robot: franka}")
    assert "set `robot` to another" in load_refusal("smoke", f"like={{dataset: {edited}, robot: xarm}}")
    assert "is neither a folder" in load_refusal(recipe_file(edited), "like=nowhere")
    assert "it has no meta/info.json" in load_refusal(recipe_file(edited), f"like={edited.parent}")
    assert "would share one column" in load_refusal("smoke", "cameras.front.key=wrist")
    assert "they must differ" in load_refusal("smoke", "gripper.open=1")


@pytest.mark.parametrize("names", [POSE, None])
@pytest.mark.parametrize(
    ("space", "low", "high"),
    [
        ("ee_pose", [0.3, -0.2, 0.1, 0.9, -0.1, -0.1, -0.1], [0.6, 0.2, 0.4, 1, 0.1, 0.1, 0.1]),
        ("ee_delta", [*[-0.01] * 6, 0.999], [*[0.01] * 6, 1]),
    ],
)
def test_the_numbers_tell_a_pose_from_its_steps(edited, names, space, low, high):
    found = {"min": [*low, -1], "max": [*high, 1], "mean": [*np.mean([low, high], axis=0), 0]}
    edit_meta(edited, "stats.json", lambda data: data["action"].update(found))
    edit_meta(edited, *feature("action", names=names))
    assert load_recipe(recipe_file(edited, f"action_space: {space}")).action_space == space
    assert RealDataset(Recordings(str(edited))).action_space() == space
    for other in {"joint", "ee_pose", "ee_delta"} - {space}:
        assert f"set `action_space: {space}`" in load_refusal(recipe_file(edited, f"action_space: {other}"))


def test_each_half_of_the_gripper_is_taken_apart(edited, caplog):
    gripper = load_recipe(recipe_file(edited, "gripper: {action: {open: 1, closed: -1}}")).gripper
    assert (gripper.open, gripper.commands.closed, caplog.text) == (0.08, -1, "")
    load_recipe(recipe_file(edited, "gripper: {open: 0.08, closed: 0}"))
    assert "in its action seems to be 1 open and -1 closed" in caplog.text
    edit_meta(edited, "stats.json", lambda data: data["action"]["max"].__setitem__(-1, 3))
    assert "do not show the gripper's range in action" in load_refusal(recipe_file(edited))


def test_an_inherited_gripper_holds_only_where_the_numbers_show_none(edited):
    write(edited.parent / "parent.yaml", "gripper: {open: 100, closed: 0, action: {open: 0, closed: 255}}")
    gripper = load_recipe(path := recipe_file(edited, "extends: parent.yaml")).gripper
    assert (gripper.open, gripper.commands.closed) == (0.08, -1)
    gripper = load_recipe(path, ["gripper.open=90"]).gripper
    assert (gripper.open, gripper.closed, gripper.commands.closed) == (90, 0, 255)
    (edited / "meta/stats.json").unlink()
    assert load_recipe(path).gripper.open == 0.08
    shutil.rmtree(edited / "data")
    assert load_recipe(path).gripper.open == 100


def test_an_action_that_shows_no_range_keeps_the_inherited_one(edited, caplog):
    write(edited.parent / "parent.yaml", "gripper: {open: 100, closed: 0}")
    edit_meta(edited, "stats.json", lambda data: data["action"]["max"].__setitem__(-1, 3))
    gripper = load_recipe(recipe_file(edited, "extends: parent.yaml")).gripper
    assert (gripper.open, gripper.commands.open, gripper.commands.closed, caplog.text) == (0.08, 100, 0, "")


def test_other_columns_and_forms_are_left_out_or_made_ours(edited, tmp_path):
    def change(info):
        features = info["features"]
        features["observation.effort"] = {"dtype": "float32", "shape": [7], "names": None}
        features["language_instruction"] = {"dtype": "string", "shape": [1]}
        features["timestamp"]["dtype"] = features["action"]["dtype"] = "float64"
        features[FRONT]["info"]["video.codec"] = "hevc"
        features[WRIST] = {"dtype": "video", "shape": [3, 64, 96]}

    edit_meta(edited, "info.json", change)
    recipe = load_recipe(recipe_file(edited, "episodes: 1"))
    assert recipe.video.codec == "h264" and recipe.like.sizes == {FRONT: (96, 64), WRIST: (96, 64)}
    ours = make_dataset(tmp_path / "ours", recipe)
    assert verify_dataset(ours) == [] and "observation.effort" not in recipe.like.features
    assert merged([ours], tmp_path / "loaded")[0][WRIST].shape == (3, 64, 96)


def test_a_refusal_has_every_reason_and_no_other(edited):
    def change(info):
        info["fps"], info["features"]["action"]["shape"] = 29.97, [17]
        info["features"]["observation.state"] |= {"shape": [7], "names": [*"xyz", "r", "p", "yaw", "gripper"]}
        info["features"]["reward"] = {"dtype": "float32", "shape": [1]}

    edit_meta(edited, "info.json", change)
    fps, state, action = load_refusal(recipe_file(edited)).partition("cannot be matched: ")[2].split("; ")
    assert "29.97 fps" in fps and "holds the hand's pose" in state and "action has 17 numbers" in action


def test_a_policy_knows_a_camera_by_the_recipes_name(real):
    assert setting_of(load_recipe(recipe_file(real))).camera_of(FRONT) == "front"


@pytest.mark.parametrize("fps", [6, 7, 11, 59])
def test_contacts_work_at_odd_rates(fps):
    recipe = load_recipe("smoke", [f"fps={fps}", "episodes=3", "skills=[flip, push, stack]"])
    assert all(making.make_trajectory(spec).successes[-1] for spec in specs(recipe))
    assert load_recipe("smoke", [f"fps={fps}", "controller.flip=learned"]).controller["flip"] == "learned"
