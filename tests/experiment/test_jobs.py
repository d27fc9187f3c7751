import json

import pytest

from blockfactory import BlockfactoryError, load_recipe, verify_dataset
from blockfactory.dataset.reader import read_episodes, read_recipe
from blockfactory.dataset.summary import DatasetSummary
from blockfactory.evaluate.options import EvalOptions
from blockfactory.evaluate.results import Results
from blockfactory.experiment import jobs
from blockfactory.experiment import run as conduct
from blockfactory.experiment.design import design
from blockfactory.experiment.folder import ExperimentRun, claimed
from blockfactory.experiment.lerobot_trainer import LeRobotTrainer
from blockfactory.experiment.sweep import Sweep
from blockfactory.experiment.trainers import POLICY, ThroughLeRobot, TrainedPolicy, TrainingResources
from blockfactory.imitation.state_training import train_state_policy
from blockfactory.runtime.processes import Inline
from support.program import run
from support.releases import command

TINY = "smoke --set skills=move --vary episodes=1,2 --seeds 2 --steps 3 --problems 2 --max-seconds 0.3"


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr(conduct, "write_report", lambda *_: None)


@pytest.mark.slow
def test_it_films_nothing_resumes_and_reuses_nothing_stale(tmp_path, empty_cache, monkeypatch, no_page):
    out = tmp_path / "out"
    arguments = "experiment", *TINY.split(), "--workers", 1, "--out", out
    result = run(*arguments, "--json")
    first = json.loads(result.stdout)
    assert "Simulated 4 of 6 episodes" in result.stderr
    assert first["work"] == {"trained": 4, "scored": 4}
    assert not list(empty_cache.glob("**/clips"))
    assert "episodes=2 solves 0%" in (out / "report.html").read_text()
    policies = [out / policy for arm in first["arms"] for policy in arm["policies"]]
    described = [json.loads((policy / "policy.json").read_text()) for policy in policies]
    assert [(each["steps"], each["seed"]) for each in described] == [(3, 0), (3, 1)] * 2
    assert first["arms"][1]["frames"] == round((described[2]["frames"] + described[3]["frames"]) / 2)
    scores = [out / file for arm in first["arms"] for [file] in arm["results"]]
    assert len({Results.load(file).problems for file in scores}) == 1

    monkeypatch.setattr(jobs, "Pool", lambda workers: Inline())  # a worker takes seconds to import torch
    assert command(*arguments)["work"] == {"trained": 0, "scored": 0}
    # As kills leave them: a training without its record, and half a score. And a damaged policy.
    (policies[0].parent / "trained.json").unlink()
    whole = Results.load(scores[1])
    whole.model_copy(update={"episodes": whole.episodes[:1]}).save(scores[1])
    (policies[2] / "weights.safetensors").write_bytes(b"")
    resumed = command(*arguments)
    assert resumed["work"] == {"trained": 2, "scored": 3}
    assert resumed["groups"] == first["groups"]

    assert command(*arguments, "--seeds", 1, "--problems", 1)["work"] == {"trained": 0, "scored": 2}


@pytest.mark.slow
def test_rounds_add_corrections_beside_a_control_and_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "Pool", lambda workers: Inline())
    tiny = (
        "smoke --set skills=lift --episodes 2 --seeds 2 --steps 3 --problems 2 --max-seconds 1 --rollouts 2"
    )
    arguments = "experiment", *tiny.split(), "--workers", 1, "--out", tmp_path / "out"
    assert command(*arguments, "--rounds", 1)["work"] == {"trained": 6, "scored": 6}
    [kept, _] = (tmp_path / "out").glob("runs/*/corrections-*/recipe.yaml")
    written = kept.stat().st_mtime_ns
    report = command(*arguments, "--rounds", 2)
    assert report["work"] == {"trained": 4, "scored": 4} and kept.stat().st_mtime_ns == written
    names = [arm["name"].removeprefix("smoke") for arm in report["arms"]]
    assert names == ["", " + corrections 1", " + fresh 1", " + corrections 2", " + fresh 2"]
    assert [each["places"] for each in report["rounds"]] == [[0, 2, 1], [0, 4, 3]]
    given, *others = (arm["frames"] for arm in report["arms"])
    assert given < others[0] < others[2]
    assert others[1::2] == pytest.approx(others[::2], abs=given / 2)  # to within an episode
    assert "Corrections against as many fresh frames" in (tmp_path / "out/report.html").read_text()


def test_lerobot_gets_a_built_dataset_for_each_arm_and_a_warning_about_the_goal(
    tmp_path, monkeypatch, no_page
):
    given = []

    def train(self, dataset, out, steps, seed, log, on_step):
        given.append((verify_dataset(dataset), read_recipe(dataset).episodes, steps, seed))
        train_state_policy(read_episodes(dataset), 20, out / "last", steps, seed)
        return out / "last"

    monkeypatch.setattr(LeRobotTrainer, "train", train)
    planned = design(["smoke"], ["skills=move", "seed=7"], Sweep.parse("episodes=1,2"), seeds=1)
    trainer, scoring = (
        ThroughLeRobot("act", 2, LeRobotTrainer("act")),
        EvalOptions(episodes=1, max_seconds=0.2),
    )
    report = conduct.run_experiment(planned, trainer, scoring, tmp_path, TrainingResources(1))
    assert given == [([], 1, 2, 7), ([], 2, 2, 7)]
    assert "no way to see the goal" in report.warnings[0]
    assert report.groups[0].metrics["success"][1].verdict == "no interval"
    recipe = planned.arms[0].recipe
    assert trainer.key(recipe) != trainer.key(recipe.model_copy(update={"include": ("goal_vector",)}))
    assert trainer.key(recipe) != ThroughLeRobot("act", 2, LeRobotTrainer("act", ["batch_size=2"])).key(
        recipe
    )


def test_forces_that_a_stock_policy_would_ignore_get_a_warning():
    check = ThroughLeRobot("smolvla", 2, LeRobotTrainer("smolvla")).check
    assert "`forces_in_state`" in check(load_recipe("smoke", ["include=forces"]))
    assert check(load_recipe("smoke", ["include=[forces, forces_in_state]"])) is None


def test_a_checkpoint_that_changed_is_kept_where_no_training_resumes_from_it(tmp_path):
    run, checkpoint = ExperimentRun("a", load_recipe("smoke"), tmp_path), tmp_path / POLICY / "last"
    checkpoint.mkdir(parents=True)
    (checkpoint / "config.json").write_text("trained")
    run.begin()  # as after a kill, which leaves it to resume from
    run.finish(TrainedPolicy(checkpoint, DatasetSummary(())), 1)
    (checkpoint / "notes.txt").write_text("mine")
    assert run.record()
    (checkpoint / "config.json").write_text("edited")
    assert not run.record()
    run.begin()
    assert not checkpoint.exists()
    assert (tmp_path / "policy-changed-1/last/config.json").read_text() == "edited"


def test_two_experiments_cannot_share_a_folder_at_once(tmp_path):
    with claimed(tmp_path), pytest.raises(BlockfactoryError, match="another experiment"), claimed(tmp_path):
        pass
