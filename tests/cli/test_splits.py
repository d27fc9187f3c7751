"""Holdouts and validation data on the command line. It runs in this process, to save a dozen starts."""

import json
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

import blockfactory
from blockfactory.cli.main import app
from blockfactory.cli.shared.sources import default_out
from blockfactory.dataset.reader import read_episodes
from support.places import ROOT
from support.tabletop import files_of

SMALL = ["episodes=2", "cameras={front: {width: 32, height: 32}, wrist: null}"]
OPTIONS = [word for change in SMALL for word in ("--set", change)]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def refusal(*arguments):
    with pytest.raises(blockfactory.InputError) as error:
        run(*arguments)
    return str(error.value)


def starts(folder):
    return {block.pose[1] for episode in read_episodes(folder) for block in episode.scene.blocks}


@pytest.mark.slow
def test_each_split_is_a_dataset_of_its_own_which_its_stored_recipe_rebuilds():
    recipe, right = blockfactory.load_recipe("left_to_right", SMALL), Path("out/left_to_right-holdout-right")
    blockfactory.build_dataset(recipe, "out/left_to_right", workers=1)
    printed = run("build", "left_to_right", "--holdout", "right", "--workers", 1, *OPTIONS).stdout
    report = json.loads(
        run("build", "left_to_right", "--validation", "--workers", 1, "--json", *OPTIONS).stdout
    )
    assert "2 episodes of the holdout right" in printed
    assert (report["split"], report["out"]) == ("validation", "out/left_to_right-validation")

    trained, validated = starts(Path("out/left_to_right")), starts(Path(report["out"]))
    assert max(trained | validated) < 0 < min(starts(right)) and trained.isdisjoint(validated)
    assert "No episode lies in a holdout (right)." in run("verify", report["out"]).stdout
    assert "Every episode lies in the holdout right." in run("verify", right, "--replay").stdout

    run("build", right / "meta/recipe.yaml", "--workers", 1)
    assert files_of(Path(f"{right}-rebuilt")) == files_of(right)

    planned = json.loads(run("plan", "left_to_right", "--holdout", "right", "--json", *OPTIONS).stdout)
    assert planned["to_simulate"] == 0
    run("preview", "left_to_right", "--holdout", "right", *OPTIONS)
    run("preview", right, "--out", "of-dataset")
    assert files_of(Path(f"{right}-preview")) == files_of(Path("of-dataset"))

    assert "is a dataset" in refusal("preview", right, "--validation")
    assert "holds the split right, not validation" in refusal("publish", right, "--validation")


def test_a_split_that_a_recipe_sets_itself_has_its_own_folder_too():
    recipe = blockfactory.load_recipe("left_to_right", ["split=right"])
    assert default_out("left_to_right", recipe=recipe) == Path("out/left_to_right-holdout-right")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--holdout", "rihgt"], "--holdout: unknown holdout 'rihgt'; did you mean 'right'?"),
        (["--holdout", "right", "--validation"], "choose one"),
        (["--set", "domain.workspace.y=[-0.2, 0.1]"], "both have workspace x 0.35 to 0.65, y 0 to 0.1."),
    ],
)
def test_a_bad_choice_is_refused_and_makes_nothing(options, message):
    assert message in refusal("build", "left_to_right", "--workers", 1, *options)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("variable", "option"), [("HOLDOUT=right", '--holdout "$HOLDOUT"'), ("VALIDATION=1", "--validation")]
)
@pytest.mark.parametrize("target", ["dataset", "publish", "release"])
def test_make_passes_the_split_on(target, variable, option):
    root = ROOT
    assert option in subprocess.check_output(["make", "-n", "-C", root, target, variable], text=True)
