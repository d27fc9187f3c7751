import multiprocessing
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest
from gymnasium.utils.env_checker import check_env

from blockfactory import InputError, build_dataset, load_recipe
from blockfactory.build import pipeline
from blockfactory.build.executors import local as workers
from blockfactory.build.spec import specs
from blockfactory.dataset.reader import read_episodes
from blockfactory.envs import BLOCKS, FOR_LEROBOT
from blockfactory.envs.blocks import BlocksEnv
from blockfactory.evaluate.evaluation import evaluate_policy
from blockfactory.evaluate.observing import columns_of
from blockfactory.evaluate.options import EvalOptions
from blockfactory.policies.guard import PolicyError
from blockfactory.policies.lerobot import as_loaded
from blockfactory.policies.policy import BLOCK_POSE, DONE, STATE, TASK
from blockfactory.render.encode import ClipEncoder
from blockfactory.render.video.packing import unpacked
from support.offline import offline_libraries

FRONT, GOAL = "observation.images.front", "observation.environment_state"
DEPTH = f"{FRONT}_depth"
SMALL = ["cameras.front={width: 48, height: 32}", "cameras.wrist={width: 32, height: 48}"]


@pytest.mark.parametrize("space", ["joint", "ee_pose", "ee_delta"])
def test_it_passes_gymnasiums_checks_with_every_column(space):
    recipe = load_recipe("smoke", [*SMALL, f"action_space={space}"])
    columns = [column for column in columns_of(recipe) if column not in (TASK, DONE, "label.skill")]
    env = gymnasium.make(BLOCKS, recipe=recipe, columns=columns if space == "joint" else None)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # actions are the dataset's
        check_env(env.unwrapped)


def test_a_datasets_actions_give_its_observations_and_succeed(tmp_path, monkeypatch):
    """With the dataset's own problem, and its pictures as they went into the encoder."""
    changes = [
        "episodes=1",
        "skills=move",
        "cameras.wrist=null",
        "include=[goal_vector, depth]",
        "action_space=ee_delta",
    ]
    recipe, pictures, add = load_recipe("smoke", [SMALL[0], *changes]), [], ClipEncoder.add_packed
    monkeypatch.setattr(
        ClipEncoder,
        "add_packed",
        lambda self, new, *noise: pictures.append(new.copy()) or add(self, new, *noise),
    )
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        pipeline, "make_all", lambda todo, cache, _, *rest: workers.make_all(todo, cache, None, *rest)
    )
    build_dataset(recipe, tmp_path / "out", 1)
    (episode,) = read_episodes(tmp_path / "out")
    frames = pq.read_table(next(tmp_path.glob("out/data/*/*"))).to_pylist()

    env = BlocksEnv(recipe)
    monkeypatch.setattr(env, "_spec", lambda _: next(specs(recipe)))
    observation, info = env.reset(seed=0)
    assert set(observation) == {STATE, FRONT, DEPTH, GOAL} and info["task"] == episode.instruction
    rows = {column: value[None] for column, value in observation.items()} | {TASK: [info["task"]]}
    with offline_libraries(tmp_path):
        from lerobot.datasets import LeRobotDataset

        loaded = LeRobotDataset("local/test", tmp_path / "out", video_backend="pyav")[0]
    for column, error in ((STATE, 1e-9), (GOAL, 1e-9), (FRONT, 0.05), (DEPTH, 2)):  # what the codecs lose
        (given,) = as_loaded(rows, observation, "mm")[column]
        assert given.shape == loaded[column].shape and (given - loaded[column]).abs().mean() < error
    for frame, picture in zip(frames, pictures, strict=True):
        assert (observation[FRONT] == unpacked(picture, 48, 32)).all()
        assert [observation[key].tolist() for key in (STATE, GOAL)] == [frame[STATE], frame[GOAL]]
        observation, reward, terminated, truncated, info = env.step(np.array(frame["action"]))
        assert (reward, info["is_success"]) == (pytest.approx(frame["next.reward"]), frame["next.success"])
        if terminated:
            break
    assert terminated and not truncated and info["metrics"]["success"] == 1


def test_seeds_are_the_episodes_of_an_evaluation_and_time_runs_out():
    recipe = load_recipe("left_to_right", SMALL)
    (split,) = recipe.holdout
    wanted = evaluate_policy("random", recipe, EvalOptions(3, [split], max_seconds=0.1, workers=1)).episodes[
        2
    ]
    env = BlocksEnv(recipe, split, columns=[BLOCK_POSE], max_seconds=0.1, render_mode="rgb_array")
    starts = [env.reset(seed=seed)[0][BLOCK_POSE][:3] for seed in (10_002, None, 2)]
    assert [start == pytest.approx(wanted.block_starts[0], abs=1e-4) for start in starts] == [
        False,
        False,
        True,
    ]
    still = env.reset(seed=2)[0][STATE]
    assert [env.step(still)[2:4] for _ in range(3)] == [(False, False), (False, True), (False, True)]
    assert env.render().shape == (48, 80, 3)


def test_lerobot_gets_the_datasets_names_and_units():
    from lerobot.sim.integrations.utils import canonical_observation

    options = {"recipe": "smoke", "overrides": [*SMALL, "include=[depth, segmentation, goal_vector]"]}
    theirs, (ours, info) = gymnasium.make(FOR_LEROBOT, **options), BlocksEnv(**options).reset(seed=1)
    observation = theirs.reset(seed=1)[0]
    assert observation in theirs.observation_space and theirs.task_description == info["task"]
    given = canonical_observation(observation)
    assert set(given) == set(ours) and len(ours) == 8
    for column, value in ours.items():
        expected = np.moveaxis(value, 2, 0) * 1000 if column.endswith("_depth") else value
        assert given[column].dtype == value.dtype and np.array_equal(given[column], expected)


def test_a_worker_of_lerobots_refuses_goals_that_it_would_never_tell_the_policy(monkeypatch):
    gymnasium.make(FOR_LEROBOT, recipe="smoke", overrides=["skills=play"]).close()
    monkeypatch.setattr(multiprocessing, "parent_process", multiprocessing.current_process)
    gymnasium.make(FOR_LEROBOT, recipe="smoke").close()
    with pytest.raises(InputError, match="use_async_envs=false"):
        gymnasium.make(FOR_LEROBOT, recipe="smoke", overrides=["skills=play"])


def test_lerobots_workers_find_it_by_its_namespace():
    script = f"import gymnasium, blockfactory; gymnasium.spec({FOR_LEROBOT!r})"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["privileged.blockpose"]}, "did you mean 'privileged.block_pose'"),
        ({"columns": [TASK]}, "only numbers"),
        ({"split": "rigth"}, "rigth"),
        ({"max_seconds": 0}, "max-seconds"),
        ({"render_mode": "human"}, "rgb_array"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        BlocksEnv("smoke", **options)


def test_a_bad_action_is_refused_and_the_episode_goes_on():
    env = BlocksEnv("smoke", columns=[])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(8))
    state = env.reset(seed=0)[0][STATE]
    for action, message in ((np.full(8, np.nan), "NaN"), (np.zeros(7), "shape")):
        with pytest.raises(PolicyError, match=message):
            env.step(action)
    assert env.step(state)[0][STATE] == pytest.approx(state, abs=1e-3)
