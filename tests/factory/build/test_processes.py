import subprocess
import sys

import pytest

from blockfactory.build import processes

HALF_A_RESULT = """
import gc, multiprocessing.queues, os, pathlib, time
from blockfactory.build.processes import process_pool

def send_half():
    (results,) = (each for each in gc.get_objects() if isinstance(each, multiprocessing.queues.SimpleQueue))
    os.write(results._writer.fileno(), (1000).to_bytes(4, "big") + b"half")
    pathlib.Path("sent").touch()
    time.sleep(600)

if __name__ == "__main__":
    with process_pool(1) as pool:
        pool.submit(send_half)
        while not pathlib.Path("sent").exists():
            time.sleep(0.05)
"""


def test_a_pool_stops_while_a_worker_is_half_way_through_a_result(tmp_path):
    (tmp_path / "script.py").write_text(HALF_A_RESULT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 64)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(processes, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(processes.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert processes.available_cores() == cores
