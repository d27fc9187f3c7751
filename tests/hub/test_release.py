"""`release`, and the commands that take a release, on real builds."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe
from blockfactory.build import episodes as making
from blockfactory.build import spec
from blockfactory.build.fingerprints import provenance
from blockfactory.dataset import features, record
from blockfactory.dataset.reader import read_episodes
from blockfactory.dataset.verify import meta as verify_meta
from support.datasets import contents
from support.hub.routes import IDENTITY, READER, WRITER, Reply
from support.hub.store import Repo
from support.program import run
from support.releases import REPO, assert_released, command, dataset_files, release
from support.weights import own_weights

OUT = Path("out/smoke")


@pytest.fixture
def forget(tmp_path, monkeypatch):
    """Makes this a new machine."""

    def forget():
        monkeypatch.setenv("BLOCKFACTORY_CACHE", str(tmp_path / "new cache"))
        for folder in ("out", "new cache", "hf"):
            shutil.rmtree(tmp_path / folder, ignore_errors=True)

    return forget


def _with_other_forces(trajectory):
    return replace(trajectory, contact_forces=trajectory.contact_forces / 2)


@pytest.fixture
def new_code(monkeypatch):
    """Changes the simulation's fingerprint and, on request, what it makes."""

    def change(episodes_too=False):
        for module in (spec, provenance):
            monkeypatch.setattr(module, "simulation_fingerprint", lambda *_: "changed")
        make = making.make_trajectory
        if episodes_too:
            monkeypatch.setattr(making, "make_trajectory", lambda o: _with_other_forces(make(o)))

    return change


def test_a_release_that_is_there_is_not_built(hub, forget, smoke_dataset):
    assert release()["tag"] == "release-1.0.0"
    assert_released(hub, smoke_dataset, "1.0.0")
    forget()
    hub.requests.clear()
    assert release()["status"] == "unchanged"
    assert not hub.writes() and not OUT.exists() and not Path("new cache").exists()


def test_growing_builds_only_the_new_episodes_and_gives_the_bytes_of_a_whole_build(hub, forget):
    assert release("--grow", 2)["episodes"] == 4
    forget()
    assert release("--grow", 2, "--dry-run")["episodes"] == 6 and not Path("out").exists()
    grown = release("--grow", 2)
    assert [grown[key] for key in ("version", "episodes", "simulated", "rendered")] == ["1.1.0", 6, 2, 2]
    assert [path.name for path in Path("out").iterdir()] == ["smoke"]
    build_dataset(load_recipe("smoke", ["episodes=6"]), "whole", workers=1)
    assert_released(hub, Path("whole"), "1.0.0", "1.1.0")
    hub.requests.clear()
    assert release("--grow", 1, "--set", "description=Longer.")["version"] == "1.2.0"
    assert not any(".mp4" in request.path for request in hub.requests)  # they were in `out`


@pytest.mark.slow
def test_it_never_shrinks_unasked(hub):
    release("--episodes", 5)
    assert (release()["status"], release("--set", "seed=1")["episodes"]) == ("unchanged", 5)
    with pytest.raises(InputError, match="--allow-shrink"):
        release("--episodes", 2)
    assert [release("--allow-shrink")[key] for key in ("version", "episodes")] == ["3.0.0", 4]


@pytest.mark.parametrize(
    "fails",
    [
        "/commit/main",
        "/tag/",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("/commit/blockfactory-staging", "/commit/v3.0", "DELETE")
        ),
    ],
)
def test_an_unfinished_release_is_completed_and_does_not_grow_twice(hub, forget, fails):
    release()
    hub.intercept = lambda r, proceed: Reply(status=500) if fails in r.method + r.path else proceed()
    with nullcontext() if fails == "DELETE" else pytest.raises(BlockfactoryError, match="carries on"):
        release("--grow", 1)
    hub.intercept, built = None, Path(shutil.move(OUT, "built"))
    landed = len(hub.repos[REPO].contents()["meta/info.json"].split(b'"total_episodes": 5')) > 1
    assert command("releases", REPO)["unfinished"] == ("1.1.0" if landed else None)
    forget()
    again = release("--grow", 1)
    assert (again["episodes"], again["simulated"]) == (5, 0 if landed else 1)
    assert_released(hub, built, "1.0.0", "1.1.0")


@pytest.mark.slow
def test_new_code_that_makes_the_same_episodes_grows_on(hub, forget, new_code):
    release()
    keys = [episode.key for episode in read_episodes(OUT)]
    forget()
    new_code()
    assert release("--grow", 2, "--dry-run", "--no-cache")["episodes"] == 6 and not Path("new cache").exists()
    assert release("--grow", 2)["version"] == "1.1.0"
    assert [episode.key for episode in read_episodes(OUT)][:4] == keys
    assert release()["status"] == "unchanged"
    assert command("verify", f"{REPO}@latest", "--replay")["replay"]["exact"] == 6
    rebuilt = command("build", f"{REPO}@release-1.1.0", "--workers", 1)
    assert not rebuilt["matches"] and rebuilt["comparison"]["differing_episodes"] == 0
    assert "before number 4 were kept" in rebuilt["advice"][0]


@pytest.mark.slow
def test_a_failure_to_tidy_up_does_not_invite_a_second_growth(hub):
    release()

    def down_after_the_last(request, proceed):
        if request.method == "DELETE":
            proceed()
            hub.intercept = lambda request, proceed: Reply(status=503)
            return None
        return proceed()

    hub.intercept = down_after_the_last
    assert release("--grow", 1)["status"] == "released"


def test_a_failed_download_is_tried_again(hub, forget):
    release()
    forget()
    failed = set()

    def first_time(request, proceed):
        if ".mp4" in request.path and request.path not in failed:
            failed.add(request.path)
            return Reply(status=502)
        return proceed()

    hub.intercept = first_time
    assert release("--grow", 1)["simulated"] == 1 and len(failed) == 2


def test_a_new_column_needs_a_major_release(hub, monkeypatch):
    release()
    columns, declared = record.frame_columns, features.table_features
    more = {"next.extra": features.Feature(dtype="float32", shape=(1,))}
    for module in (features, verify_meta):
        monkeypatch.setattr(module, "table_features", lambda *settings: declared(*settings) | more)
    monkeypatch.setattr(
        record, "frame_columns", lambda e, recipe: columns(e, recipe) | {"next.extra": e.trajectory.rewards}
    )
    monkeypatch.setattr(provenance, "recording_fingerprint", lambda: "changed")
    with pytest.raises(BlockfactoryError, match=r"different episodes.*--major"):
        release("--grow", 1)
    assert release()["version"] == "2.0.0"


def test_new_code_alone_is_a_patch(hub, new_code):
    release()
    new_code()
    assert [release()["version"], release()["status"]] == ["1.0.1", "unchanged"]


def test_new_code_that_makes_other_episodes_needs_a_major_release(hub, forget, new_code):
    release()
    forget()
    new_code(episodes_too=True)
    hub.requests.clear()
    with pytest.raises(BlockfactoryError, match=r"now makes different episodes.*--major"):
        release("--grow", 1)
    assert not hub.writes()
    rebuilt = command("build", f"{REPO}@1.0.0", "--workers", 1, code=1)
    assert rebuilt["comparison"]["differing_episodes"] == 4
    assert "blockfactory 0.1.0" in rebuilt["advice"][0] and "other source code" in rebuilt["advice"][1]
    assert release("--grow", 1, "--major")["version"] == "2.0.0"


@pytest.mark.slow
def test_new_code_grows_only_under_the_controllers_that_made_the_release(hub, new_code, tmp_path):
    flips = "--set", "skills=flip", "--episodes", 1
    own = "--set", f"controller={own_weights(tmp_path / 'w')}"
    release(*flips, *own)
    new_code()
    with pytest.raises(BlockfactoryError, match=r"different episodes.*has `controller: \{flip: assets/"):
        release(*flips, "--grow", 1)
    assert release(*flips, *own, "--grow", 1)["version"] == "1.1.0"


@pytest.mark.slow
def test_growing_needs_the_same_mixture_on_any_scale(hub):
    release()
    with pytest.raises(BlockfactoryError, match=r"other episodes.*--major"):
        release("--grow", 1, "--set", "skills.stack=9")
    with pytest.raises(BlockfactoryError, match=r"other episodes.*--major"):
        release("--grow", 1, "--set", "video.compression=small")
    doubled = "skills={move: 2, stack: 2, unstack: 2, rotate: 2}"
    assert release("--grow", 1, "--set", doubled)["version"] == "1.1.0"


@pytest.mark.slow
def test_a_release_that_lands_during_the_build_wins(hub, monkeypatch):
    release()
    make = making.make_episode

    def meanwhile(*arguments):
        monkeypatch.setattr("blockfactory.build.executors.local.make_episode", make)
        release("--grow", 2, "--out", "rival")
        return make(*arguments)

    monkeypatch.setattr("blockfactory.build.executors.local.make_episode", meanwhile)
    with pytest.raises(BlockfactoryError, match="another publisher"):
        release("--grow", 1)
    assert_released(hub, Path("rival"), "1.0.0", "1.1.0")


@pytest.mark.slow
def test_a_reader_rebuilds_and_verifies_a_release_without_a_token(hub, forget, monkeypatch):
    release()
    release("--grow", 1)
    forget()
    monkeypatch.delenv("HF_TOKEN")
    assert (
        "The hashes of all 9 files match lab/blocks@release-1.0.0"
        in run("build", f"{REPO}@release-1.0.0").stdout
    )
    rebuilt = contents(Path("out/blocks-release-1.0.0"))
    assert dataset_files(rebuilt) == dataset_files(hub.repos[REPO].contents("release-1.0.0"))
    assert "lab/blocks@release-1.1.0 is sound" in run("verify", f"{REPO}@latest").stdout
    assert [entry["episodes"] for entry in command("releases", REPO)["releases"]] == [5, 4]
    assert "1 episode added." in run("releases", REPO).stdout
    assert "are: release-1.0.0, release-1.1.0" in run("build", f"{REPO}@release-1.2.0", code=2).stderr
    assert "no dataset lab/other" in run("verify", "lab/other@latest", code=2).stderr


def test_verify_finds_a_fault_in_a_release(hub):
    release()
    repo = hub.repos[REPO]
    repo.edit({"meta/stats.json": b"{}", "data/chunk-000/file-007.parquet": b"\0", "NOTES.md": b"Fine."})
    repo.tags["release-1.0.0"] = repo.branches["main"]
    faults = " ".join(command("verify", f"{REPO}@release-1.0.0", code=1)["faults"])
    assert "stats.json: has changed" in faults and "file-007.parquet" in faults and "NOTES" not in faults


@pytest.mark.slow
@pytest.mark.parametrize(
    ("token", "exists", "message"),
    [
        ("", False, "needs a Hub token"),
        ("hf_unknownSecret", True, "does not accept the token"),
        ("hf_with spaceSecret", True, "unusual character"),
        (READER, True, "no write access"),
        (READER, False, "no write access"),
        (WRITER, None, "no connection to 127.0.0.1"),
    ],
)
def test_trouble_with_access_is_reported_before_the_build(
    hub, empty_cache, monkeypatch, token, exists, message
):
    monkeypatch.setenv("HF_TOKEN", token)
    if exists:
        hub.repos[REPO] = Repo()
    elif exists is None:
        hub.close()
    result = run("release", "smoke", "--repo", REPO, code=1)
    assert message in result.stderr and "Secret" not in result.stderr + result.stdout
    assert not empty_cache.exists() and not Path("out").exists()


@pytest.mark.slow
def test_only_publish_and_release_publish(hub, monkeypatch):
    Path("mine.yaml").write_text(f"extends: smoke\npublish: {{repo: {REPO}}}")
    assert "is not built" in run("publish", "mine.yaml", code=2).stderr
    for arguments in (
        ("build", "mine.yaml"),
        ("verify", "out/mine"),
        ("preview", "out/mine", "--episodes", 1),
    ):
        command(*arguments)
    assert not hub.requests
    hub.repos[REPO] = Repo()
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setenv("HF_OIDC_RESOURCE", f"datasets/{REPO}")
    monkeypatch.setenv("HF_OIDC_ID_TOKEN", IDENTITY)
    assert "Released lab/blocks@release-1.0.0" in run("publish", "mine.yaml").stdout
    assert_released(hub, Path("out/mine"), "1.0.0")
    assert not any(b"Secret" in content for content in contents(Path()).values())
    Path("mine.yaml").write_text("extends: smoke\nseed: 3")
    assert "built from another recipe" in run("publish", "mine.yaml", code=2).stderr
