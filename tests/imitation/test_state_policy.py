import json
import math
import shutil

import numpy as np
import pytest

from blockfactory import EvalOptions, InputError, evaluate_policy, load_recipe
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import make_episode, make_trajectory
from blockfactory.build.spec import specs
from blockfactory.dataset.reader import read_episodes
from blockfactory.imitation.examples import Examples
from blockfactory.imitation.features import BLOCK_FEATURES, Instants, block_features
from blockfactory.imitation.loading import load_learned
from blockfactory.imitation.state_training import train_state_policy
from blockfactory.planner.robot import panda
from support.poses import upright_pose


@pytest.fixture(scope="module")
def recipe():
    return load_recipe("stack_two", ["episodes=40", "domain.distractors=0"])


@pytest.fixture(scope="module")
def trained(recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    train_state_policy(map(make_trajectory, specs(recipe)), recipe.fps, folder, 1000, seed=0)
    return folder


@pytest.mark.slow
def test_it_learns_to_stack_on_unseen_problems(trained, recipe):
    assert evaluate_policy(trained, recipe, EvalOptions(12, workers=1)).summary.success.mean >= 0.5


def test_it_is_taught_to_close_from_the_moment_that_a_slow_jaw_starts_to():
    made = make_trajectory(next(specs(load_recipe("so101_pick_place", ["domain.style=fixed"]))))
    commands, labels = made.actions[:, -1], Examples([made])._columns["target"][:, -1]
    closing = np.flatnonzero(commands > commands[0])[0]
    assert commands[closing] < commands[0] + 0.02 and labels[closing] > 0.5 > labels[closing - 1]


def test_a_dataset_and_its_trajectories_train_the_same_policy_and_a_seed_another(smoke_dataset, tmp_path):
    def weights(demonstrations, seed):
        train_state_policy(demonstrations, 20, tmp_path, 3, seed)
        return (tmp_path / "weights.safetensors").read_bytes()

    first = weights(read_episodes(smoke_dataset), 0)
    assert first == weights(read_episodes(smoke_dataset), 0) != weights(read_episodes(smoke_dataset), 1)
    made = (make_episode(spec, Cache())[0].trajectory for spec in specs(load_recipe("smoke")))
    stored, direct = (
        Examples(each).batch(200, np.random.default_rng(0)) for each in (read_episodes(smoke_dataset), made)
    )
    assert np.array_equal(stored.block, direct.block)
    np.testing.assert_allclose(stored.targets, direct.targets, atol=1e-3)
    np.testing.assert_allclose(stored.now.goals, direct.now.goals, atol=1e-5)


@pytest.mark.parametrize("asked", [math.pi, -math.pi, 0.8])
@pytest.mark.parametrize("share", [-0.05, 0, 0.5, 1.05])
def test_the_turn_that_is_left_keeps_its_direction(asked, share):
    goal = np.array([[[1, 0, 0, 0.5, 0, 0.02, 0.5, 0, 0.02, 0, 0, asked]]])
    start, now = (np.array([[upright_pose(0.5, 0, 0.02, 2 + turned)]]) for turned in (0, share * asked))
    hand, sizes = np.array([[0.5, 0, 0.2, 0, 0]]), np.full((1, 1, 3), 0.04)
    features = block_features(
        Instants(hand, now, sizes, goal, start[..., 3:], np.zeros((1, 1)), np.full((1, 1), 0.08))
    )
    assert features.shape == (1, 1, BLOCK_FEATURES)
    assert features[0, 0, -3:] == pytest.approx([0, 0, (1 - share) * asked], abs=1e-5)


def test_damaged_and_newer_policies_are_refused(trained, tmp_path):
    from safetensors.numpy import save_file

    folder = shutil.copytree(trained, tmp_path / "policy")
    save_file({"block.0.matrix": np.zeros((2, 2))}, folder / "weights.safetensors")
    with pytest.raises(InputError, match="does not fit the built-in network"):
        load_learned(folder, panda())
    (folder / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be read"):
        load_learned(folder, panda())
    description = json.loads((folder / "policy.json").read_text())
    (folder / "policy.json").write_text(json.dumps(description | {"format_version": 2}))
    with pytest.raises(InputError, match="format_version"):
        load_learned(folder, panda())
