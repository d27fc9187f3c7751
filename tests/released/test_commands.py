"""The commands of the released docs are still accepted, and those that need no other machine still run."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from released.commands import ROOT, commands, dry_checkout, lines, make
from released.frozen import OPTIONS, options, read_json, samples
from typer.main import get_command
from typer.testing import CliRunner

from blockfactory import verify_dataset
from blockfactory.cli.main import app
from support.offline import offline_environment
from support.real import write_real
from support.recipes import write

SAMPLES = samples()
WITH_COMMANDS = [name for name, each in SAMPLES.items() if each.language in ("sh", "text") and commands(name)]
# These run pytest, linters or uv, so they are only looked up.
DEVELOPERS_TARGETS = re.compile(r"test.*|lint|lock|wheel-test")

# What a command gets after its own arguments, to make it small. The last of an option counts.
SMALL_PICTURES = "--set cameras.front.width=64 --set cameras.front.height=64 --set cameras.wrist=null"
SMALL = {
    "build": "--episodes 2 --workers 1",
    "release": "--episodes 2 --workers 1",
    "preview": "--episodes 1",
    "diff": "--no-estimate",
    "eval": "--episodes 1 --max-seconds 0.5 --videos 0 --workers 1",
    "experiment": "--episodes 2 --seeds 1 --steps 2 --problems 1 --max-seconds 0.5 --workers 1",
    "train-primitive": "--iterations 1 --problems 4 --tests 1 --workers 1",
}
TINY_ACT = (
    "--steps=1 --batch_size=2 --num_workers=0 --policy.device=cpu --policy.pretrained_backbone_weights=null"
    " --policy.dim_model=32 --policy.dim_feedforward=64 --policy.n_encoder_layers=1"
    " --policy.n_vae_encoder_layers=1 --policy.chunk_size=10 --policy.n_action_steps=5"
)
POLICIES = """
def act(observation):
    return observation["observation.state"]


def say(observation):
    return ["Move the hand away."] * len(observation["task"])
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return dry_checkout(tmp_path_factory.mktemp("checkout"))


def test_every_command_keeps_its_options():
    now = options()
    missing = {name: set(flags) - set(now[name]) for name, flags in read_json(OPTIONS).items()}
    assert not any(missing.values()), missing


def test_no_command_of_a_sample_is_overlooked():
    for name, sample in SAMPLES.items():
        if sample.language in ("sh", "text"):
            text = re.sub("#.*", "", sample.text)
            assert len(commands(name)) == len(
                re.findall(r"\bmake |blockfactory (?!&&|release REPO)\w", text)
            ), name


@pytest.mark.parametrize("name", WITH_COMMANDS)
def test_make_and_blockfactory_accept_it(checkout, name):
    for program, *arguments in commands(name):
        if program == "make" and DEVELOPERS_TARGETS.fullmatch(arguments[0]):
            assert re.search(f"(?m)^{arguments[0]}:", (ROOT / "Makefile").read_text())
            continue
        if program == "make":
            program, *arguments = make(checkout, arguments)
        if program == "blockfactory":
            get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
        elif program == "python" and arguments[0] == "-m":
            assert (ROOT / arguments[1].replace(".", "/") / "__main__.py").is_file()
        elif program == "python":
            assert (ROOT / arguments[0]).is_file()
        else:
            assert program == "setup.sh" and set(re.findall(r"\w+", arguments[1])) <= extras()


def extras():
    return set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])


def test_the_extras_that_the_docs_list_exist():
    assert extras() >= {"gym", "isaaclab", "learn", "lerobot", "llm", "mcp", "openpi", "ray", "rl"}


def expanded(word):
    """As a shell does, and with the stand-in's organisation."""
    word = word.replace("my-lab/", "lab/")
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


@pytest.fixture
def shell(checkout, hub, stored):
    """Runs a documented command in a user's folder, with the stand-in as the Hub. It gives the JSON."""

    def run(line, more="", code=0, small=True):
        program, *arguments = make(checkout, line[1:]) if line[0] == "make" else line
        assert program == "blockfactory"
        arguments = [word for each in arguments for word in expanded(each)]
        arguments += [*SMALL.get(arguments[0], "").split() * small, *more.split(), "--json"]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout)

    write(Path("mine.yaml"), SAMPLES["README/1"].text)
    write(Path("mine.py"), SAMPLES["policies/1"].text + POLICIES)
    write(Path("planner.py"), POLICIES)
    return run


def lerobot(line, more=""):
    command = [Path(sys.executable).with_name(line[0]), *line[1:], *more.split()]
    done = subprocess.run(
        command, capture_output=True, text=True, env=offline_environment(Path("hf").absolute())
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
def test_building_previewing_verifying_and_exporting(shell):
    built = shell(lines("README/0")[0])
    assert built.keys() >= {
        *("out", "split", "episodes", "renders_per_episode", "frames", "attempts", "simulated", "rendered"),
        *("up_to_date", "seconds", "dataset_seconds", "cpu_seconds", "cells", "coverage", "warnings"),
    }
    assert built["out"] == "out/stack_heavy"
    build, preview, verify = lines("README/2")
    assert shell(build)["out"] == "out/mine"
    assert all(Path(file).is_file() for file in shell(preview)["files"])
    assert shell(verify)["replay"]["exact"] == 2
    assert shell(lines("README/inline")[2])["out"] == "out/mine-v2.1"
    export, publish = lines("training/2")
    assert verify_dataset(shell(export)["out"]) == [] and shell(publish)["tag"] == "release-1.0.0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "number"),
    [("actions/inline", 0), ("holdouts/inline", 0), ("recipes/inline", 2), ("learned-primitives/0", 0)],
)
def test_other_builds(shell, name, number):
    assert verify_dataset(shell(lines(name)[number], SMALL_PICTURES)["out"]) == []


@pytest.mark.slow
def test_listing_and_previewing_recipes(shell):
    listing, schema, _ = lines("recipes/inline")
    assert "stack_heavy" in json.dumps(shell(listing)) and "skills" in shell(schema)["properties"]
    assert len(shell(lines("rendering/inline")[0], SMALL_PICTURES)["files"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "first"), [("README/5", 0), ("publishing/0", 1)])
def test_releasing_growing_and_checking(shell, name, first):
    release, grow = lines(name)[first:]
    assert shell(release, SMALL_PICTURES)["tag"] == "release-1.0.0"
    assert shell(grow, f"{SMALL_PICTURES} --grow 1")["tag"] == "release-1.1.0"
    grown = shell(grow, f"{SMALL_PICTURES} --grow 1")
    assert (grown["tag"], grown["episodes"], grown["status"]) == ("release-1.2.0", 4, "released")
    verify, build = lines("publishing/4")
    assert shell(verify)["replay"]["exact"] == 4
    assert shell(build, "--workers 1", small=False)["out"] == "out/blocks-release-1.2.0"


@pytest.mark.slow
def test_comparing(shell):
    diff, experiment, sweep = lines("experiments/0")
    assert shell(diff).keys() >= {"a", "b", "changes", "shares", "episodes", "cost", "grid", "notes"}
    assert Path("diff.html").is_file()
    for line, arms in ((experiment, 2), (lines("README/4")[0], 2), (lines("experiments/inline")[1], 2)):
        report = shell(line)
        assert (
            len(report["arms"]) == arms and report["groups"] and Path(report["out"], "report.html").is_file()
        )
    sweep[-1] = "episodes=1,2,3"
    assert len(shell(sweep, SMALL["experiment"].removeprefix("--episodes 2"), small=False)["arms"]) == 3


@pytest.mark.slow
def test_evaluating_and_ranking(shell):
    oracle, _, stress, least = lines("evaluation/0")
    assert shell(oracle, "--max-seconds 60")["summary"]["success"]["mean"] == 1
    assert set(shell(stress, SMALL_PICTURES)["by_stress"]) == {"none", "noise", "dropout", "delay"}
    assert shell(least, SMALL_PICTURES, code=1)["passed"] is False
    assert shell(lines("policies/2")[0])["complete"]
    shutil.copytree(next(Path("experiment/runs").glob("whole-*/policy")), "low")
    for line in lines("evaluation/2"):
        found = shell(line, f"--set fps=10 {SMALL_PICTURES}")  # the rate of that policy
        assert found["complete"] and found["high_level"] == line[-1]

    files = sorted(Path("out/eval").glob("*.json"))
    shutil.copy(files[0], "a.json")
    shutil.copy(files[1], "b.json")
    for line, count, page in zip(
        lines("policies/6"), (len(files), 2), ("out/leaderboard.html", "board.html"), strict=True
    ):
        assert sum(len(group["ranking"]) for group in shell(line)["groups"]) == count and Path(page).is_file()


@pytest.mark.slow
def test_training_a_primitive_and_reading_its_header(shell, capsys):
    shell(lines("learned-primitives/0")[1])
    exec(SAMPLES["learned-primitives/2"].text, {})
    assert json.loads(capsys.readouterr().out)["primitive"] == "flip"


@pytest.mark.slow
def test_training_act_and_scoring_it(shell):
    build, act, _ = lines("training/0")
    shell(build, SMALL_PICTURES)
    lerobot(act, TINY_ACT)
    shutil.copytree("out/act", "outputs/train/act", symlinks=True)
    Path("outputs/train/act/checkpoints/020000").symlink_to("000001")
    for line in (*lines("policies/0")[:2], lines("evaluation/0")[1]):
        assert shell(line, SMALL_PICTURES)["complete"]
    overrides = json.dumps([*SMALL_PICTURES.split()[1::2], "include=goal_vector"], separators=(",", ":"))
    small = "--eval.n_episodes=1 --eval.batch_size=1 --env.max_seconds=0.5 --output_dir=scored"
    lerobot(lines("policies/5")[0], f"{small} --env.overrides={overrides}")
    assert read_json("scored/eval_info.json")["overall"]["n_episodes"] == 1


@pytest.mark.slow
def test_co_training(shell, monkeypatch):
    write_real(Path("data/my_franka").absolute())
    write(Path("work/cotrain.yaml"), SAMPLES["co-training/0"].text)
    monkeypatch.chdir("work")
    build, merge, _ = lines("co-training/1")
    assert shell(build, "--episodes 1")["renders_per_episode"] == 2
    lerobot(merge)
    assert read_json("out/both/meta/info.json")["total_episodes"] == 4
