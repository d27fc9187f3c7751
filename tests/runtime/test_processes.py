import os
import subprocess
import sys

import pytest

from blockfactory.runtime import processes


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 64)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(processes, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(processes.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert processes.available_cores() == cores


PRELOAD = """
import os, sys
import blockfactory.build.executors.preload
print(len(os.listdir("/proc/self/task")), "blockfactory.sim.mujoco.backend" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")
def test_the_fork_server_imports_without_starting_a_thread_or_compiling(tmp_path):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "BLOCKFACTORY_PREPARED": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", PRELOAD], env=environment, text=True).split() == [
        "1",
        "True",
    ]
    assert not list(tmp_path.rglob("*.n*"))


STORED = """
from blockfactory.planner import kinematics, robot

def poses():
    return kinematics.link_poses(robot.panda(), robot.panda().lower[None]).tobytes().hex()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")
def test_the_fork_server_loads_stored_kernels():
    def run(code):
        return subprocess.check_output([sys.executable, "-c", STORED + code], text=True)

    loads = "import blockfactory.build.executors.preload\nassert kinematics._link_poses.signatures\n"
    assert run("print(poses())") == run(loads + "print(poses())")
