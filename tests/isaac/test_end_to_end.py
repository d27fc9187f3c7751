import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from support.program import is_gone, run, started, wait_until

pytestmark = pytest.mark.isaac
SMALL = [
    "smoke",
    "--episodes",
    "2",
    "--set",
    "cameras={front: {width: 48, height: 48}, wrist: {width: 48, height: 48}}",
]


def built(out, *options):
    result = run("build", *SMALL, "--device", "cpu", "--workers", "1", "--out", out, "--json", *options)
    report = json.loads(result.stdout)
    return report["simulated"], report["rendered"], result.stderr


def test_isaac_lab_builds_a_dataset_that_lerobot_loads_and_that_replays(empty_cache, tmp_path):
    from lerobot.datasets import LeRobotDataset

    *counts, said = built(tmp_path / "isaac", "--backend", "isaaclab")
    assert counts == [2, 2] and "Physics: isaaclab on cpu" in said and "Cameras: isaaclab on cpu" in said
    assert (
        json.loads(run("verify", tmp_path / "isaac", "--replay", "--json").stdout)["replay"]["episodes"] == 2
    )

    assert built(tmp_path / "mixed", "--backend", "isaaclab", "--renderer", "embedded")[:2] == (0, 2)
    isaac, mixed = (LeRobotDataset("local/x", root=tmp_path / name) for name in ("isaac", "mixed"))
    assert isaac.num_episodes == 2 and len(isaac) == len(mixed)
    for index in (0, 30, len(isaac) - 1):
        assert (isaac[index]["action"] == mixed[index]["action"]).all()
        for key in isaac.meta.camera_keys:
            pictures = [dataset[index][key].numpy().ravel() for dataset in (isaac, mixed)]
            assert 0.7 < np.corrcoef(*pictures)[0, 1] < 1


def test_lerobot_train_still_starts_beside_isaac_lab():
    subprocess.run([sys.executable, "-c", "import lerobot.scripts.lerobot_train"], check=True)


def test_isaac_labs_cameras_film_mujocos_trajectories(empty_cache, tmp_path):
    assert built(tmp_path / "out", "--renderer", "isaaclab", "--episodes", "1")[:2] == (1, 1)
    assert built(tmp_path / "out", "--episodes", "1")[:2] == (0, 1)


def test_ctrl_c_ends_every_process_quietly(empty_cache, tmp_path):
    with started(
        "build", "smoke", "--backend", "isaaclab", "--device", "cpu", "--envs", "2", cwd=tmp_path
    ) as process:
        wait_until(lambda: any(empty_cache.rglob("*.entry")) or process.poll() is not None)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in said and "leaked" not in said
    wait_until(lambda: is_gone(process.pid))
    assert not list(tmp_path.glob("out/*"))
