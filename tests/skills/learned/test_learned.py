"""The shipped controllers, and what holds for any network."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from blockfactory.planner import network
from blockfactory.planner.robot import panda
from blockfactory.rl.choices import configs
from blockfactory.rl.progress import Scores
from blockfactory.rl.rollouts import RolloutSpec, play
from blockfactory.sim.backend import make_backend
from blockfactory.sim.engines import Engine
from blockfactory.skills import learned
from blockfactory.skills.errors import BadWeights
from blockfactory.skills.learned.registry import learned_primitives
from blockfactory.skills.learned.weights import OUTPUTS, read_weights, weights_file
from support.places import TESTS
from support.tabletop import simulated

ENGINE = Engine("mujoco", worlds=4)


def scores_of(name, layers, noise=0.0, problems=24):
    _, exam = configs(learned_primitives()[name], None, None)
    return Scores.of(
        play(RolloutSpec(exam, ENGINE, "unseen by any training", range(problems), layers, noise))
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["flip", "push"])
def test_the_shipped_weights_beat_their_guide_and_come_from_the_commands_defaults(name):
    kind = learned_primitives()[name]
    weights = kind.shipped()
    assert scores_of(name, weights.layers).success >= 0.9 > scores_of(name, None).success
    config, _ = configs(kind, None, None)
    assert type(config).model_validate(weights.training["config"]) == config
    assert weights.training["iterations"] == kind.iterations
    assert (Path(learned.__file__).parent / f"{name}.safetensors").stat().st_size < 1e6


def test_even_wild_outputs_cannot_jolt_the_hand():
    calm, wild = (scores_of("flip", None, noise, problems=6) for noise in (0.0, 100.0))
    assert calm.jerk < wild.jerk < 20


def test_worlds_share_each_run_of_a_network_and_get_what_they_would_alone(monkeypatch):
    alone = simulated("controller: learned", "flip: 1, push: 1", 6)
    sizes, forward = [], network.forward
    monkeypatch.setattr(
        network, "forward", lambda layers, seen: sizes.append(len(seen)) or forward(layers, seen)
    )
    together = simulated("controller: learned", "flip: 1, push: 1", 6, make_backend("mujoco", panda(), 20, 6))
    assert max(sizes) == 3
    for one, other in zip(alone, together, strict=True):
        assert np.array_equal(one.actions, other.actions) and one.plan == other.plan


@pytest.mark.parametrize("keys", ["fps: 5", "fps: 60", "action_space: ee_delta, action_noise: 0.02"])
def test_they_serve_other_rates_action_spaces_and_skills(keys):
    made = simulated(f"controller: learned, {keys}", "push: 1, show_face: 1", 4)
    assert {step["primitive"] for each in made for step in each.plan if "weights" in step} == {"flip", "push"}
    assert sum(len(each.failures) for each in made) <= 1


def test_running_them_imports_no_torch():
    code = (
        "import sys; from support.tabletop import simulated;"
        "[made] = simulated('controller: learned', 'flip: 1', 1);"
        "assert made.plan[0]['weights'] and not {'torch', 'rsl_rl'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=TESTS, check=True)


def layer(inputs, outputs, value=0.0):
    return np.full((inputs, outputs), value, np.float32), np.zeros(outputs, np.float32)


GOOD = weights_file("flip", (layer(3, 4), layer(4, OUTPUTS)), {})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a safetensors file"),
        (GOOD[:-3], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not a safetensors file"),
        (save({"weight": np.zeros(3, np.float32)}), "that `train-primitive` writes"),
        (GOOD.replace(b'version\\":1', b'version\\":2'), "has format 2"),
        (GOOD.replace(b"1.bias", b"7.bias"), "a matrix and a bias"),
        (weights_file("flip", (layer(3, OUTPUTS, np.nan),), {}), "not finite"),
        (weights_file("flip", (layer(3, 4), layer(5, OUTPUTS)), {}), "do not fit"),
        (weights_file("flip", (layer(3, OUTPUTS + 1),), {}), "do not fit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    assert read_weights(GOOD).inputs == 3
    with pytest.raises(BadWeights, match=cause):
        read_weights(content)
