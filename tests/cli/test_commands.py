"""The installed program, run as users run it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from blockfactory.runtime.prepared import prepared_dir
from support.places import ROOT
from support.program import run
from support.tabletop import files_of


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_build_reports_in_json_and_in_a_table(smoke_dataset, empty_cache):
    result = run("build", "smoke", "--json")
    report = json.loads(result.stdout)
    assert [report[key] for key in ("episodes", "attempts", "simulated", "rendered")] == [4] * 4
    assert report["frames"] == json.loads(Path("out/smoke/meta/info.json").read_text())["total_frames"]
    assert report["seconds"] > 0 and "4/4" in result.stderr
    assert files_of(Path("out/smoke")) == files_of(smoke_dataset)

    table = run("build", "smoke", "--set", "skills.move=2", "--episodes", 2, "--out", "a :smile: b").stdout
    assert re.search(r"move +move +default +1 +40.0% +50.0% +\d+.\d% +100.0%", table)
    assert "are in a :smile: b." in table and "x real time" in table


@pytest.mark.slow
def test_out_expands_the_home_folder_and_stays_out_of_datasets(smoke_dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(prepared_dir()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run("build", "smoke", "--out=~/data")
    assert [path.name for path in tmp_path.iterdir()] == ["home"] and "is sound" in run(
        "verify", "~/data"
    ).stdout
    assert "lies in the dataset" in run("build", "smoke", "--out=~/data/inner", code=2).stderr
    assert "is not UTF-8" in run("build", "smoke", "--out=caf\udce9", code=2).stderr
    assert run("build", "smoke", "--backend", "isaac", code=2).stderr.startswith("error: --backend: 'isaac'")
    assert re.fullmatch(r"blockfactory \d\S+\n", run("--version").stdout)


def test_a_build_needs_no_torch_display_or_opengl(empty_cache):
    script = (
        "import sys\n"
        "absent = 'torch pandas scipy OpenGL glfw huggingface_hub'.split()\n"
        "sys.modules.update(dict.fromkeys(absent))\n"
        "import blockfactory as b\n"
        "b.build_dataset(b.load_recipe('smoke', ['episodes=1']), 'out', workers=1)\n"
        "print(b.verify_dataset('out'))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_help_loads_no_numeric_library():
    script = "import sys, blockfactory.cli.main; print({'numpy', 'pydantic', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert all(
        name in run("--help").stdout for name in ("build", "plan", "preview", "verify", "list", "schema")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "stack_hevy"], "stack_heavy"),
        (["build", "typo.yaml"], r"typo.yaml:3: .*levels"),
        (["build", "smoke", "--set", "domain.block_size=4"], "centimetres"),
        (["build", "smoke", "--episodes", "0"], "--episodes"),
        (["build", "smoke", "--backend", "bullet"], "mujoco"),
        (["build", "smoke", "--device", "cuda"], "CPU alone"),
        (["build", "smoke", "--out", "mine"], "mine"),
        (["verify", "mine"], "mine"),
        (["preview", "mine"], "mine"),
    ],
)
def test_bad_input_exits_with_2_and_harms_nothing(arguments, message):
    Path("typo.yaml").write_text("skills:\n  stack:\n    levles: 3\n")
    Path("mine").mkdir()
    Path("mine/thesis.tex").write_text("years of work")
    before = files_of(Path())
    result = run(*arguments, code=2)
    assert re.search(message, result.stderr) and not result.stdout
    assert files_of(Path()) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [[], ["--no-cache"], ["--holdout", "none"], ["--set", "weight_by=frames"]]
)
def test_an_infeasible_recipe_is_refused_though_the_workers_have_begun(options):
    result = run(
        "build", "smoke", "--set", "domain.block_size=0.078", "--set", "skills.stack=1", *options, code=2
    )
    assert re.fullmatch(r"error: .*block_size.*cannot grasp.*\n", result.stderr) and not result.stdout
    assert not list(Path().iterdir())


def test_verify_tells_sound_from_damaged(smoke_dataset):
    assert "4 of them exactly" in run("verify", smoke_dataset, "--replay").stdout
    shutil.copytree(smoke_dataset, "copy")
    shutil.copy("copy/data/chunk-000/file-000.parquet", "copy/data/chunk-000/file-001.parquet")
    report = json.loads(run("verify", "copy", "--json", code=1).stdout)
    assert not report["ok"] and "file-001.parquet" in report["faults"][0]


def test_plan_makes_nothing(empty_cache):
    report = json.loads(run("plan", "smoke", "--episodes", 1000, "--json").stdout)
    assert [cell["episodes"] for cell in report["cells"]] == [250] * 4 and report["to_simulate"] == 1000
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_a_recipe_and_its_dataset_have_the_same_preview(smoke_dataset):
    run("preview", "smoke", "--out", "of-recipe")
    run("preview", smoke_dataset)
    assert files_of(Path("of-recipe")) == files_of(Path("out/smoke-preview"))
    assert Image.open("of-recipe/clip.gif").n_frames > 20
    assert "must stay as built" in run("preview", "smoke", "--out", smoke_dataset, code=2).stderr


def test_list_and_schema_describe_the_skills():
    listing = json.loads(run("list", "--json").stdout)
    assert listing["skills"]["stack"]["parameters"]["levels"]["default"] == [2, 3]
    assert listing["recipes"]["stack_heavy"]["episodes"] == 100
    assert listing["recipes"]["left_to_right"]["holdouts"] == ["right"]
    assert listing["skills"]["custom"]["parameters"]["goal"]["required"]
    text = run("list").stdout
    assert "Default: [45, 90, 135, 180]" in text and text.count(" covered ") == 1 and "ZOO" not in text
    assert "skills" in json.loads(run("schema").stdout)["properties"]


@pytest.mark.slow
def test_the_manuals_example_of_a_skill_works_as_a_plug_in(monkeypatch, tmp_path):
    manual = (ROOT / "docs/guides/adding-skills.md").read_text()
    Path("my_skills.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    Path("mine-1.0.dist-info").mkdir()
    Path("mine-1.0.dist-info/METADATA").write_text("Name: mine\nVersion: 1.0\n")
    entry_points = Path("mine-1.0.dist-info/entry_points.txt")
    entry_points.write_text("[blockfactory.skills]\nswap = my_skills:Swap\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    report = json.loads(run("build", "smoke", "--set", "skills.swap=100", "--episodes", 2, "--json").stdout)
    assert {cell["skill"]: cell["episodes"] for cell in report["cells"]}["swap"] == 2
    run("verify", "out/smoke", "--replay")

    entry_points.write_text("[blockfactory.skills]\nswap = my_skills:Missing\n")
    assert "my_skills:Missing does not load" in run("list", code=1).stderr
