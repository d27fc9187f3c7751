"""The workflow, the make targets that it calls, and the check against a scratch repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.places import ROOT
from support.releases import REPO

WORKFLOW = ROOT / ".github/workflows/release.yml"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflow_passes_actionlint():
    result = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
def test_the_workflows_own_command_releases_and_grows(hub, tmp_path):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    (job,) = workflow["jobs"].values()
    assert job["if"] == "vars.HF_REPO != ''" and workflow["concurrency"]["cancel-in-progress"] is False
    (script,) = (step["run"] for step in job["steps"] if step.get("name") == "Release")
    assert "${{" not in script
    # The real Makefile, with this environment's program in place of the one that it would set up.
    shutil.copy(ROOT / "Makefile", tmp_path)
    flags = f"SIMULATORS= BIN={Path(sys.executable).parent}"
    Path("my recipe's.yaml").write_text("extends: smoke")
    for grow in ("", "1"):
        variables = {"MAKEFLAGS": flags, "RECIPE": "my recipe's.yaml", "HF_REPO": REPO, "GROW": grow}
        unrelated = {"DEVICE": "cuda", "VERSION": "7.7.7"}
        subprocess.run(["bash", "-ec", script], env=os.environ | variables | unrelated, check=True)
    assert sorted(hub.repos[REPO].tags) == ["release-1.0.0", "release-1.1.0"]


def test_makes_switches(tmp_path):
    def would_run(*arguments, **variables):
        command = ["make", "-n", "-f", ROOT / "Makefile", "release", "SIMULATORS=", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    assert "--private --dry-run" in " ".join(would_run(PRIVATE="1", DRY_RUN="true").split())
    assert "--allow-shrink" not in would_run("ALLOW_SHRINK=False")
    assert "ADOPT is 1 or 0" in would_run("ADOPT=never")
    assert "--repo" not in (said := would_run(REPO="a/b")) and "REPO in the environment is ignored" in said


@pytest.mark.slow
def test_the_check_of_a_scratch_repository(hub):
    command = [
        sys.executable,
        "-c",
        "import runpy, sys, support.hub.loopback; runpy.run_path(sys.argv.pop(1), run_name='__main__')",
    ]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    result = subprocess.run(
        [*command, ROOT / "scripts/hub_check.py", REPO], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert "All checks passed" in result.stdout and hub.repos[REPO].private
