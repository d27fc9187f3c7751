import json
import os
import signal
from pathlib import Path

import pytest

from blockfactory.cli.eval import _slug
from blockfactory.errors import InputError
from blockfactory.evaluate.evaluation import Stopped, evaluate_policy
from blockfactory.evaluate.options import EvalOptions
from blockfactory.evaluate.results import Results
from blockfactory.policies.loading import name_of
from blockfactory.render.encode import decode_clip
from support import policies
from support.program import is_gone, run, started, wait_until
from support.releases import command
from support.trials import SMALL, STACK, recipe_of

FAULTY = Path(policies.__file__)
TWO = "skills: {move: 1, stack: {levels: 2}}\nholdout: {big: {block_size: 0.06}}\n"


@pytest.fixture
def recipe_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.yaml").write_text(SMALL + TWO)
    return "r.yaml"


def test_the_command_gives_the_same_results_with_workers_and_other_batches(recipe_file):
    said = run(
        "eval", "oracle", recipe_file, "--episodes", 3, "--workers", 2, "--min-success", 0.95, "--json"
    )
    report = json.loads(said.stdout)
    assert report["passed"] and report["out"] == "out/eval/r-oracle.json" and not report["videos"]
    assert list(report["by_split"]) == ["train", "big"] and set(report["by_skill"]) == {"move", "stack"}
    assert report["gaps"]["big"]["success"]["low"] < 0 < report["gaps"]["big"]["success"]["high"]
    alone = evaluate_policy(
        "oracle", recipe_of(TWO), EvalOptions(episodes=3, workers=1, envs=2, recipe_name="r")
    )
    assert Results.load(Path(report["out"])) == alone and report["problems"] == alone.problems


def test_min_success_fails_a_poor_policy_and_its_failures_are_filmed(recipe_file):
    options = "--episodes", 4, "--split", "train", "--max-seconds", 0.5, "--videos", 2, "--workers", 1
    said = run("eval", "random", recipe_file, *options, "--min-success", 0.5, "--out", "a/b.json", code=1)
    assert "below --min-success 0.5" in said.stderr and "4 failed: out of time" in said.stdout
    filmed = [episode for episode in Results.load(Path("a/b.json")).episodes if episode.video]
    assert {episode.skill for episode in filmed} == {"move", "stack"} and len(filmed) == 2
    frames = list(decode_clip(Path("a", filmed[0].video).read_bytes()))
    assert len(frames) == 11 and frames[0].shape[0] > 224 and (frames[0] != frames[-1]).any()


@pytest.mark.parametrize(("videos", "stresses"), [(1, {"delay"}), (3, {"none", "delay", "noise"})])
def test_failures_under_stress_are_filmed_too(tmp_path, videos, stresses):
    out, stress = tmp_path / "r.json", ("delay", "noise")
    options = EvalOptions(episodes=2, stress=stress, max_seconds=0.1, workers=1, videos=videos, out=out)
    filmed = [each for each in evaluate_policy("random", recipe_of(TWO), options).episodes if each.video]
    assert {each.stress for each in filmed} == stresses
    assert len({(each.split, each.entry) for each in filmed}) == videos
    assert all(list(decode_clip((tmp_path / each.video).read_bytes())) for each in filmed)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (policies.Nan, "at frame 0 .*returned NaN for joint3"),
        (policies.Narrow, r"shape \(1, 7\); expected .*\(1, 8\)"),
        (policies.Silent, "returned a NoneType"),
        (policies.Raising, "ConnectionResetError: the server went away"),
        (policies.Hanging, r"no answer in 3 s \(at policies.py:\d+, in fail\)"),
    ],
)
def test_a_policy_that_goes_wrong_is_named_and_finished_episodes_are_kept(policy, cause, tmp_path):
    out, timeout = tmp_path / "r.json", 3 if policy is policies.Hanging else 600
    with pytest.raises(Stopped, match=cause) as stopped:
        evaluate_policy(policy, recipe_of(), EvalOptions(episodes=3, envs=1, timeout=timeout, out=out))
    kept = Results.load(out)
    assert kept == stopped.value.results and not kept.complete and kept.error in str(stopped.value)
    assert [episode.success for episode in kept.episodes] == [True]


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "cause"), [("Dying", "exited with status 3"), ("Deaf", "hung")])
def test_a_policy_that_dies_or_cannot_be_interrupted_does_not_take_the_command_along(
    policy, cause, recipe_file, monkeypatch
):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", "1")
    options = "--episodes", 1, "--envs", 1, "--timeout", 3, "--json"
    said = run("eval", f"{FAULTY}:{policy}", recipe_file, *options, code=1)
    report = json.loads(said.stdout)
    assert cause in said.stderr and "1 finished" in said.stderr
    assert not report["complete"] and len(Results.load(Path(report["out"])).episodes) == 1


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        ("orcale", {}, "Did you mean 'oracle'"),
        ("oracle", {"splits": ["bgi"]}, "did you mean 'big'"),
        ("oracle", {"episodes": 10**6}, "--episodes must be from 1 to 100000"),
        ("oracle", {"max_seconds": float("nan")}, "--max-seconds"),
        ("oracle", {"high_level": "random"}, "--high-level is oracle"),
        ("oracle", {"device": "cuda"}, "for Isaac Lab"),
        ("oracle", {"out": Path("r.yaml")}, "would replace something else"),
        ("oracle", {"out": Path("r.yaml/x.json")}, "cannot be written"),
        (print, {"workers": 2}, "give module:name"),
        (type("Nested", (), {"inputs": [["task"]], "act": print}), {}, "must be a list of column names"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(policy, options, cause, recipe_file):
    with pytest.raises(InputError, match=cause):
        evaluate_policy(policy, recipe_of(TWO), EvalOptions(**{"workers": 1} | options))
    assert list(Path().iterdir()) == [Path(recipe_file)] and Path(recipe_file).read_text() == SMALL + TWO


def test_complete_results_outlive_a_rerun_that_fails(tmp_path):
    out = tmp_path / "r.json"
    complete = evaluate_policy("oracle", recipe_of(), EvalOptions(episodes=1, workers=1, out=out))
    for _ in range(2):
        with pytest.raises(Stopped):
            evaluate_policy(policies.Nan, recipe_of(), EvalOptions(episodes=3, envs=1, out=out))
        [kept] = tmp_path.glob("r.json.replaced/*/r.json")
        assert Results.load(kept) == complete != Results.load(out)


@pytest.mark.slow
def test_ctrl_c_ends_every_process_quietly_and_keeps_what_finished(recipe_file):
    out = Path("out/eval/r-oracle.json")
    with started("eval", "oracle", recipe_file, "--episodes", "5000", "--workers", "1") as process:
        wait_until(lambda: out.exists() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate()[1].splitlines()
    wait_until(lambda: is_gone(process.pid))
    assert [line.split()[0] for line in said if "Evaluating" not in line and "kernels" not in line] == [
        "Stopped."
    ]
    assert Results.load(out).episodes and "KeyboardInterrupt" in Results.load(out).error


def test_a_policy_for_another_frame_rate_is_refused():
    def slow(observation):
        raise AssertionError

    slow.fps = 10
    with pytest.raises(InputError, match="--set fps=10"):
        evaluate_policy(slow, recipe_of(STACK))


def test_a_servers_key_stays_out_of_results():
    assert name_of("wss://me:secret@localhost:8000/a?key=secret#key=secret") == "wss://localhost:8000/a"


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--set episodes=9", "use --episodes"), ("--high-interval 2", "is for a --high-level")],
)
def test_an_option_that_would_do_nothing_is_refused(options, cause, recipe_file):
    with pytest.raises(InputError, match=cause):
        command("eval", "oracle", recipe_file, *options.split())


def test_policies_whose_names_end_alike_do_not_replace_each_others_results():
    end = "/2026-01-01/12-00-00_diffusion/checkpoints/020000/pretrained_model"
    specs = f"left{end}", f"whole{end}", "左", "右", "ws://localhost:1#steps=1", "ws://localhost:1#steps=5"
    assert len(set(map(_slug, specs))) == len(specs)
