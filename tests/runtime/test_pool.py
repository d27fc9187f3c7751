"""Real processes die, stop and spin."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numba
import psutil
import pytest

from blockfactory import BlockfactoryError, InputError, heartbeat, load_recipe
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import make_trajectory, render_missing, renderer_for
from blockfactory.build.spec import specs
from blockfactory.runtime.hangs import CpuSample, Stall, hang_timeout
from blockfactory.runtime.pool import Pool
from blockfactory.runtime.processes import SPAWN
from blockfactory.runtime.worker import Worker
from support import chores
from support.program import is_gone, wait_until


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", "1")
    # Without a fork server, which another test may have started, a worker loads next to nothing.
    monkeypatch.setattr("blockfactory.runtime.processes._for_workers", SPAWN)


def test_a_worker_that_dies_or_hangs_is_replaced(tmp_path, caplog):
    endings = {
        chores.die: "was ended by signal 9",
        chores.stop: "was stopped by a signal",
        chores.spin: "computed without advancing",
        chores.deadlock: "waited without advancing",
        chores.poll: "waited without advancing",
    }
    names = [mishap.__name__ for mishap in endings]
    with Pool(5) as pool:
        markers = [tmp_path / name for name in names]
        assert list(pool.map(chores.after_mishap, names, markers, endings)) == names
    assert len(caplog.messages) == len(names)
    for name, ending in zip(names, endings.values(), strict=True):
        assert any(ending in message and f"during {name};" in message for message in caplog.messages)


def test_a_hang_keeps_its_cause_while_the_killed_worker_lingers(tmp_path, caplog, monkeypatch):
    release = Worker.release
    monkeypatch.setattr(Worker, "release", lambda worker: time.sleep(1) or release(worker))
    with Pool(1) as pool:
        pool.submit(chores.after_mishap, "stop", tmp_path / "stop", chores.stop).result()
    assert "was stopped by a signal" in caplog.text


@pytest.mark.parametrize("mishap", [chores.die, chores.stop])
def test_half_a_large_result_holds_nothing_up(tmp_path, mishap, caplog):
    with Pool(1) as pool:
        assert pool.submit(chores.large_result, "", tmp_path / "once", mishap).result() == bytes(5_000_000)
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_that_is_lost_between_tasks_is_replaced(number):
    with Pool(1) as pool:
        first = pool.submit(os.getpid).result()
        os.kill(first, number)
        assert pool.submit(chores.slow, "more than a pipe holds" * 100_000, 0).result() != first
    assert not psutil.pid_exists(first)


def test_neither_long_work_that_advances_nor_idleness_is_a_hang(caplog):
    with Pool(2) as pool:
        long, short = pool.submit(chores.slow, "long", 3), pool.submit(chores.slow, "short", 0)
        assert long.result() != short.result() and psutil.pid_exists(short.result())
    assert not caplog.messages


@pytest.mark.slow
def test_compiling_is_progress(monkeypatch, caplog):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", "2.5")
    with Pool(1) as pool:
        pool.submit(chores.compile_kernels, "", numba.njit, 3.5).result()
    assert not caplog.messages


def test_each_step_of_physics_and_each_batch_of_pictures_is_progress(tmp_path, monkeypatch):
    beats, spec = [], next(specs(load_recipe("smoke")))
    monkeypatch.setattr(heartbeat, "_INTERVAL", -1)
    monkeypatch.setattr(heartbeat, "_listener", lambda: beats.append(1))
    trajectory = make_trajectory(spec)
    assert len(beats) > trajectory.frames
    beats.clear()
    render_missing(spec, 0, trajectory, (), Cache(tmp_path), renderer_for(spec.renderer), batch=10)
    assert len(beats) >= trajectory.frames / 10


@pytest.mark.parametrize(
    ("mishap", "message"),
    [(chores.die, "died 6 times over .*/poison; .*signal 9"), (chores.stop, "hung 3 times .*PATIENCE")],
)
def test_a_task_that_ends_every_worker_is_named_and_harms_no_other(tmp_path, mishap, message):
    with Pool(1) as pool:
        poison, other = pool.submit(chores.announce, tmp_path / "poison", mishap), pool.submit(abs, -1)
        with pytest.raises(BlockfactoryError, match=message):
            poison.result()
        assert other.result() == 1


def test_a_tasks_error_arrives_with_its_traceback():
    with Pool(1) as pool:
        plain, local = (pool.submit(chores.fail, name).exception() for name in ("plain", "local"))
    assert isinstance(plain, KeyError) and "chores.py" in plain.__notes__[0]
    assert isinstance(local, RuntimeError) and "Local: local" in str(local)


def pool_in_a_process(folder, task, hang_timeout):
    """It leads a group of its own, and its worker has begun the task."""
    script = (
        "import functools, pathlib, time\n"
        "from blockfactory.runtime.pool import Pool; from support import chores\n"
        f"with Pool(1) as pool: pool.submit(chores.announce, pathlib.Path('pid'), {task}).result()"
    )
    variables = {"PYTHONPATH": str(Path(chores.__file__).parents[1]), "BLOCKFACTORY_PATIENCE": hang_timeout}
    process = subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    wait_until((folder / "pid").exists)
    return process


@pytest.mark.slow
def test_a_pause_of_the_whole_build_is_no_hang(tmp_path):
    with pool_in_a_process(tmp_path, "functools.partial(time.sleep, 4)", "3") as parent:
        time.sleep(0.6)
        os.killpg(parent.pid, signal.SIGSTOP)
        time.sleep(3)
        os.killpg(parent.pid, signal.SIGCONT)
        assert (parent.communicate()[1], parent.returncode) == (b"", 0)


@pytest.mark.parametrize("mishap", ["stop", "spin"])
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker must be able to run to end itself")
def test_a_hung_worker_ends_with_its_killed_parent(tmp_path, mishap):
    with pool_in_a_process(tmp_path, f"chores.{mishap}", "inf") as parent:
        parent.kill()
    wait_until(lambda: is_gone(parent.pid))


def samples_until_hung(status, cpu_seconds_each):
    stall = Stall(60, CpuSample(5, status))
    samples = (CpuSample(5 + count * cpu_seconds_each, status) for count in range(1, 10_000))
    return next((count for count, sample in enumerate(samples, 1) if stall.verdict(sample, 1)), None)


def test_patience_is_spent_by_computing_or_resting_and_not_by_waiting_for_the_machine():
    assert samples_until_hung("running", 1) == samples_until_hung("sleeping", 0) == 61
    assert samples_until_hung("running", 1 / 64) == 64 * 60 + 1  # one core for 64 processes
    assert samples_until_hung("sleeping", 16) == 61  # its other threads compute
    assert samples_until_hung("stopped", 0) == 11
    assert samples_until_hung("disk-sleep", 0) is None


@pytest.mark.parametrize("text", ["soon", "0", "-5", "nan"])
def test_a_senseless_patience_is_refused(monkeypatch, text):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", text)
    with pytest.raises(InputError, match=f"BLOCKFACTORY_PATIENCE .* not '{text}'"):
        hang_timeout()
