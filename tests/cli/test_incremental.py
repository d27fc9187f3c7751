"""Repeated builds, `--no-cache` and `cache`, as users run them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.program import run
from support.tabletop import files_of

PLUGIN = "from blockfactory.skills.tasks.move import Move\n\nclass Mine(Move):\n    name = 'mine'\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def built(*arguments):
    return json.loads(run("build", *arguments, "--json").stdout)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    Path("plugins/mine-1.0.dist-info").mkdir(parents=True)
    Path("plugins/mine-1.0.dist-info/METADATA").write_text("Name: mine\nVersion: 1.0\n")
    Path("plugins/mine-1.0.dist-info/entry_points.txt").write_text(
        "[blockfactory.skills]\nmine = mine:Mine\n"
    )
    Path("plugins/mine.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "plugins"), prepend=os.pathsep)


def test_a_repeated_command_is_up_to_date_until_anything_changes(smoke_dataset, plugin):
    Path("top.yaml").write_text("extends: parent.yaml\n")
    Path("parent.yaml").write_text("extends: smoke\nepisodes: 2\n")

    first, second = built("top.yaml"), built("top.yaml")
    assert second["up_to_date"] and not first["up_to_date"]
    differing = {key for key in first if first[key] != second[key]}
    assert differing == {"up_to_date", "seconds", "cpu_seconds"}
    assert "the dataset was up to date" in run("build", "top.yaml").stdout

    Path("plugins/mine.py").write_text(PLUGIN + "# unused, so the dataset stays right\n")
    assert built("top.yaml")["up_to_date"]

    before = Path("parent.yaml").stat()
    Path("parent.yaml").write_text("extends: smoke\nepisodes: 1\n")
    os.utime("parent.yaml", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert built("top.yaml")["episodes"] == 1

    Path("out/top/meta/stats.json").write_text("Mine.")
    assert not built("top.yaml")["up_to_date"]


@pytest.mark.slow
def test_a_repeated_command_sees_an_edit_to_a_module_that_it_never_imports(plugin):
    Path("plugins/mine.py").write_text(PLUGIN + "\ndef seldom():\n    import my_helper\n")
    Path("plugins/my_helper.py").touch()
    Path("r.yaml").write_text("extends: smoke\nepisodes: 1\nskills: {mine: 1000}\ncameras: {wrist: null}\n")
    assert built("r.yaml")["simulated"] == 1 and built("r.yaml")["up_to_date"]
    Path("plugins/my_helper.py").write_text("LIMIT = 2\n")
    assert built("r.yaml")["simulated"] == 1


def test_no_cache_gives_the_same_bytes_and_keeps_nothing(smoke_dataset, empty_cache):
    shutil.copytree(smoke_dataset, "out/smoke")
    assert json.loads(run("build", "smoke", "--no-cache", "--json").stdout)["simulated"] == 4
    assert files_of(Path("out/smoke")) == files_of(smoke_dataset) and not empty_cache.exists()
    assert sorted(map(str, Path("out").glob("*/.*"))) == [] and len(list(Path("out").iterdir())) == 1


def test_cache_counts_every_file_of_a_build_and_clears_them(smoke_dataset, tmp_path, monkeypatch):
    copy = shutil.copytree(os.environ["BLOCKFACTORY_CACHE"], tmp_path / "copy")
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(copy))
    size = sum(map(len, files_of(copy).values()))
    report = json.loads(run("cache", "--max-size", "1TB", "--older-than", "2w", "--json").stdout)
    assert (report["bytes"], report["removed"]["files"]) == (size, 0) and report["kept"]["clips"][
        "files"
    ] >= 8
    assert "such as 500MB" in run("cache", "--max-size", "20", code=2).stderr
    assert f"Removed {report['files']:,} file(s)" in run("cache", "--clear").stdout
    assert not list(copy.glob("*/*/*/*"))
