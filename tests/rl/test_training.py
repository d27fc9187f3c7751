"""Real trainings, kept short."""

import json
import os
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import blockfactory
from blockfactory.planner.network import forward
from blockfactory.rl import learner
from blockfactory.rl.choices import configs, primitive_named
from blockfactory.rl.rollouts import RolloutSpec, play
from blockfactory.sim.engines import Engine
from blockfactory.skills.learned.weights import read_weights, weights_file
from support.places import ROOT
from support.program import is_gone, run, started, wait_until
from support.recipes import write

SHORT = "train-primitive", "flip", "--problems", "32", "--tests", "16", "--seed", "3"
ITERATIONS = 12


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    result = run(*SHORT, "--iterations", ITERATIONS, "--workers", 1, "--out", out, "--json")
    return out, json.loads(result.stdout), result.stderr


@pytest.mark.slow
def test_training_raises_the_return(trained):
    out, report, progress = trained
    returns = [each["mean_return"] for each in report["history"]]
    assert np.mean(returns[-3:]) > np.mean(returns[:3]) + 2
    assert report["test"]["guide"]["success"] == 0 and report["test"]["learned"]["success"] > 0.7
    assert f"Training {ITERATIONS}/{ITERATIONS}: return" in progress
    assert "problems solved" in "".join(ElementTree.parse(out / "curve.svg").getroot().itertext())
    weights = read_weights((out / "weights.safetensors").read_bytes())
    assert (weights.digest, weights.training["config"]["seed"]) == (report["hash"], 3)


@pytest.mark.slow
def test_a_stopped_training_resumes_to_the_same_bytes_with_other_workers(trained, tmp_path):
    command = *SHORT, "--iterations", str(ITERATIONS), "--workers", "2", "--out", tmp_path
    first = started(*command)
    wait_until((tmp_path / "checkpoint.safetensors").exists)
    first.send_signal(signal.SIGSTOP)
    assert "another training" in run(*command, code=2).stderr
    first.send_signal(signal.SIGCONT)
    os.killpg(first.pid, signal.SIGINT)
    assert "carries on from the checkpoint" in first.communicate(timeout=120)[1]
    wait_until(lambda: is_gone(first.pid))
    assert 0 < json.loads(run(*command, "--json").stdout)["resumed"] < ITERATIONS
    for name in ("weights.safetensors", "checkpoint.safetensors", "curve.svg"):
        assert (tmp_path / name).read_bytes() == (trained[0] / name).read_bytes()


@pytest.mark.slow
def test_nothing_that_is_there_is_replaced(trained, tmp_path):
    out = trained[0]
    before = (out / "checkpoint.safetensors").read_bytes()
    assert "with seed 3, not 4" in run(*SHORT, "--seed", 4, "--out", out, code=2).stderr
    assert "12 iterations already" in run(*SHORT, "--iterations", 5, "--out", out, code=2).stderr
    assert (out / "checkpoint.safetensors").read_bytes() == before
    write(tmp_path / "mine/notes.txt", "mine")
    assert "holds notes.txt" in run(*SHORT, "--out", tmp_path / "mine", code=2).stderr
    write(tmp_path / "cut/checkpoint.safetensors", before[:-9])
    assert "is damaged" in run(*SHORT, "--out", tmp_path / "cut", code=2).stderr
    assert "are for Isaac Lab" in run(*SHORT, "--device", "cuda:0", "--out", out, code=2).stderr
    assert "did you mean 'flip'" in run("train-primitive", "flp", code=2).stderr


def test_the_exported_layers_are_the_actor():
    config, _ = configs(primitive_named("push"), None, None)
    records = [
        r for each in play(RolloutSpec(config, Engine("mujoco"), "x", range(4), None, 0.3)) for r in each
    ]
    pupil = learner.Learner(config, records)
    pupil.learn(records, 0)
    seen = np.concatenate([record.observations for record in records])
    with torch.no_grad():
        expected = pupil._ppo.actor(learner._tensors(seen)).numpy()
    assert np.abs(expected).max() > 0.02
    np.testing.assert_allclose(forward(pupil.layers, seen), expected, atol=1e-3)


def test_a_recipe_gives_the_regions_and_the_rate():
    recipe = blockfactory.load_recipe("nonprehensile", ["fps=30"])
    config, exam = configs(primitive_named("push"), recipe, None)
    assert config == exam and config.rates == (30,)
    assert config.regions["wide"][1].block_size == (0.075, 0.09)
    with pytest.raises(blockfactory.InputError, match=r"at least 0\.35"):
        configs(primitive_named("flip"), blockfactory.load_recipe("smoke", ["domain.friction=0.2"]), None)


@pytest.mark.slow
def test_the_manuals_primitive_trains_and_the_planner_uses_it(monkeypatch, tmp_path):
    manual = (ROOT / "docs/guides/learned-primitives.md").read_text()
    section = manual.partition("## A primitive of your own")[2]
    source = write(tmp_path / "my_primitives.py", re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
    write(tmp_path / "r.yaml", re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    write(tmp_path / "mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write(
        tmp_path / "mine-1.0.dist-info/entry_points.txt",
        "[blockfactory.primitives]\ndrag = my_primitives:Drag\n",
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    training = "train-primitive", "drag", "--iterations", 14, "--problems", 32, "--tests", 16, "--workers", 1
    test = json.loads(run(*training, "--json").stdout)["test"]
    assert test["learned"]["success"] > test["guide"]["success"] + 0.5

    build = "build", "r.yaml", "--episodes", 2, "--workers", 1, "--json"
    run(*build)
    plans = pq.read_table("out/r/meta/episodes")["plan"].to_pylist()
    assert [json.loads(plan)[0]["primitive"] for plan in plans] == ["drag", "drag"]

    assert "comes with no weights" in run(*build, "--set", "controller.drag=learned", code=2).stderr
    shipped = *build, "--set", "controller.drag=learned", "--out", "shipped"
    weights = read_weights(Path("out/primitives/drag/weights.safetensors").read_bytes())
    for note in ("first", "second"):
        write(source.with_suffix(".safetensors"), weights_file("drag", weights.layers, {"note": note}))
        assert json.loads(run(*shipped).stdout)["simulated"] == 2
    source.write_text(source.read_text().replace("3 * contact.gained", "4 * contact.gained"))
    assert json.loads(run(*build).stdout)["simulated"] == 2
    assert "has changed since" in run(*training, code=2).stderr
    monkeypatch.delenv("PYTHONPATH")
    run("verify", "shipped", "--replay")
