"""What may follow a release of another format, another split or several renders."""

from pathlib import Path

import pytest

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe
from blockfactory.dataset.manifest import read_build
from blockfactory.hub.names import Version
from support.releases import REPO, assert_released, command, published, release, small

RENDERS = (
    "--episodes",
    1,
    "--set",
    "fps=10",
    "--set",
    "renders_per_episode=2",
    "--set",
    "domain.look.light.tint=[-1, 1]",
)
LOOK = ("--set", "domain.look.noise=[0, 0.01]")


def test_another_split_replaces_a_release_only_on_purpose(hub, three, tmp_path):
    published(three)
    validation = small(tmp_path / "validation", 3, "split: validation")
    hub.requests.clear()
    with pytest.raises(InputError, match=r"split train.*split validation.*--repo"):
        published(validation, adopt=True)
    with pytest.raises(InputError, match=r"split train.*split validation.*--repo"):
        release("--set", "split=validation")
    assert not hub.writes() and not Path("out").exists()
    published(validation, version=Version(2, 0, 0))
    assert_released(hub, validation, "1.0.0", "2.0.0")


@pytest.mark.slow
def test_growing_counts_trajectories_and_keeps_the_renders_and_columns(hub, monkeypatch):
    assert release(*RENDERS, *LOOK)["episodes"] == 2
    for other in ("renders_per_episode=3", "include=[subtasks]"):
        with pytest.raises(BlockfactoryError, match=r"other episodes.*--major"):
            release(*RENDERS, *LOOK, "--grow", 1, "--set", other)
    assert release(*RENDERS, *LOOK, "--grow", 1)["episodes"] == 4
    build_dataset(load_recipe(Path("out/smoke/meta/recipe.yaml")), "whole", workers=1)
    assert_released(hub, Path("whole"), "1.0.0", "1.1.0")
    monkeypatch.setattr("blockfactory.build.fingerprints.provenance.recording_fingerprint", lambda: "changed")
    assert release(*RENDERS, *LOOK, "--grow", 1)["version"] == "1.2.0"
    assert command("verify", f"{REPO}@latest")["ok"]
    assert read_build(Path("out/smoke")).provenance["earlier"][0]["until_episode"] == 4
