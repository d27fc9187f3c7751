"""What every robot's datasets must do."""

import json
import shutil

import numpy as np
import pytest

from blockfactory import EvalOptions, build_dataset, evaluate_policy, verify_dataset
from blockfactory.build.attempts import simulate
from blockfactory.build.replay import replay
from blockfactory.build.spec import specs
from blockfactory.dataset.reader import read_episodes, read_recipe
from blockfactory.dataset.stored import stored_digests
from blockfactory.errors import InputError
from blockfactory.playground.layouts import of_recipe
from blockfactory.playground.planning import plan_goal
from blockfactory.playground.saving import Recording, save_dataset
from blockfactory.playground.table import Table
from blockfactory.sim.backend import make_backend
from support.program import run
from support.robots import ROBOTS, recipe_for

SMALL = tuple(f"cameras.{name}={{width: 64, height: 48}}" for name in ("front", "wrist"))
WIDTHS = {"panda": 7, "so101": 5, "droid": 7, "ur5": 6}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {}

    def build(robot, *changes):
        if (robot, changes) not in folders:
            folders[robot, changes] = tmp_path_factory.mktemp(robot) / "dataset"
            build_dataset(
                recipe_for(robot, "episodes=2", *SMALL, *changes), folders[robot, changes], workers=1
            )
        return folders[robot, changes]

    return build


def in_lerobot(folder):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    return LeRobotDataset("local/robot", root=folder)


@pytest.mark.parametrize("robot", ROBOTS)
def test_it_verifies_replays_loads_and_exports(built, robot, tmp_path):
    folder, joints = built(robot), WIDTHS[robot]
    assert not verify_dataset(folder)
    report = replay(folder)
    assert (report.faults, report.exact, report.must_be_exact) == ([], 2, True)
    frame = in_lerobot(folder)[3]
    assert frame["observation.state"].shape == frame["action"].shape == (joints + 1,)
    run("export", folder, "--format", "v2.1", "--out", tmp_path / "old")
    modality = json.loads((tmp_path / "old/meta/modality.json").read_text())
    parts = {"single_arm": {"start": 0, "end": joints}, "gripper": {"start": joints, "end": joints + 1}}
    assert modality["state"] == modality["action"] == parts
    assert set(modality["video"]) == set(read_recipe(folder).shown_cameras)


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_oracle_scores_at_least_95_percent(robot):
    results = evaluate_policy("oracle", recipe_for(robot), EvalOptions(episodes=20, workers=1))
    assert sum(episode.success for episode in results.episodes) >= 19


@pytest.mark.parametrize("space", ["joint_delta", "joint_velocity", "ee_pose", "ee_delta"])
@pytest.mark.parametrize("robot", ROBOTS)
def test_it_works_in_every_action_space(robot, space):
    recipe = recipe_for(robot, f"action_space={space}", "episodes=1", "action_noise=0.01")
    [(_, trajectory)] = simulate(specs(recipe), make_backend("mujoco", recipe.embodiment, recipe.fps))
    assert trajectory.failures == ()
    assert trajectory.actions.shape[1] == 1 + (7 if space.startswith("ee") else WIDTHS[robot])


@pytest.mark.parametrize("space", ["joint_delta", "ee_delta"])
def test_steps_in_degrees_replay_exactly_with_noise_and_varied_dynamics(built, space):
    dynamics = "domain.dynamics={gains: [0.8, 1.2], delay: [0, 0.05], calibration_offset: [-0.03, 0.03]}"
    folder = built("so101", f"action_space={space}", "action_noise=0.01", dynamics)
    assert replay(folder).exact == 2
    first, second = (episode.scene.dynamics for episode in read_episodes(folder))
    assert first.gains != second.gains
    assert len(set(first.calibration_offset)) == 5


def test_lerobots_recorder_takes_an_so101_dataset_for_its_own(built, tmp_path):
    from lerobot.cameras.opencv import OpenCVCameraConfig
    from lerobot.common.control_utils import sanity_check_dataset_robot_compatibility as check
    from lerobot.robots.so_follower import SOFollower, SOFollowerRobotConfig
    from lerobot.utils.feature_utils import hw_to_dataset_features

    cameras = {name: OpenCVCameraConfig(0, fps=30, width=64, height=48) for name in ("front", "wrist")}
    arm = SOFollower(SOFollowerRobotConfig(port="unplugged", cameras=cameras, calibration_dir=tmp_path))
    features = hw_to_dataset_features(arm.action_features, "action")
    features |= hw_to_dataset_features(arm.observation_features, "observation")
    check(in_lerobot(built("so101")), arm, 30, features)
    with pytest.raises(ValueError, match="features"):
        check(in_lerobot(built("so101", "include=labels")), arm, 30, features)


def test_an_so101_is_stored_in_degrees_on_its_servos_steps_with_a_gripper_from_0_to_100(built):
    for episode in read_episodes(built("so101")):
        assert episode.states[0, :-1] == pytest.approx(np.degrees(episode.scene.arm_start), abs=0.05)
        steps = np.vstack([episode.states, episode.actions])[:, :-1] * 4095 / 360
        assert steps == pytest.approx(steps.round(), abs=1e-3)
        assert (episode.actions[:, -1].min(), episode.actions[0, -1]) == (0, pytest.approx(28, abs=1))
        assert 10 < episode.states[episode.plan[-1]["start_frame"], -1] < 20  # a block keeps the jaw open
        assert episode.actions[0, 2] < episode.states[0, 2] - 1  # the elbow is held up against its sag


def test_droid_has_its_cameras_and_its_frame_rate(built):
    meta = in_lerobot(built("droid")).meta
    assert (meta.robot_type, meta.fps) == ("Franka", 15)
    assert sorted(key.split(".")[-1] for key in meta.video_keys) == [
        "exterior_1_left",
        "exterior_2_left",
        "wrist_left",
    ]
    assert {(each.width, each.height) for each in recipe_for("droid").cameras.values()} == {(320, 180)}


def test_a_users_robot_goes_with_its_dataset_to_a_machine_that_never_had_it(built, tmp_path, monkeypatch):
    from blockfactory.runtime.prepared import prepared_dir

    folder = shutil.copytree(built("ur5"), tmp_path / "copy")
    (tmp_path / "prepared").mkdir()
    for name in ("kernels", "arrays"):  # only to save time
        (tmp_path / "prepared" / name).symlink_to(prepared_dir() / name)
    monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path / "prepared"))
    assert "2 of them exactly" in run("verify", folder, "--replay").stdout
    shutil.rmtree(tmp_path / "prepared/kept")
    run("build", folder / "meta/recipe.yaml", "--out", tmp_path / "again", "--no-cache", "--workers", 2)
    assert stored_digests(tmp_path / "again") == stored_digests(folder)


@pytest.mark.parametrize("robot", ROBOTS[1:])
def test_the_playground_drives_it_and_saves_what_it_did(robot, tmp_path):
    table = Table(layout := of_recipe(recipe_for(robot, "skills=[move]", *SMALL), 0))
    table.begin()
    goals = table.understand(layout.instruction).meaning.goals
    goal, plan = plan_goal(table.world(), goals, table.primitives)
    assert table.run(table.operator.solving(goal, plan)) is None
    save_dataset(
        [Recording(table.end(layout.instruction, goals), layout, layout.recipe.skills["move"].skill)],
        tmp_path / "saved",
    )
    assert read_recipe(tmp_path / "saved").embodiment is layout.scene.robot
    assert replay(tmp_path / "saved").exact == 1


def test_like_keeps_the_so101s_gripper_range_wherever_episodes_start(built):
    recipe = recipe_for("so101", f"like={built('so101')}")
    assert (recipe.gripper.open, recipe.gripper.closed, recipe.cameras["front"].width) == (100, 0, 64)
    with pytest.raises(InputError, match="write `robot: so101`"):
        recipe_for("panda", f"like={built('so101')}")
