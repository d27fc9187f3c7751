"""Builds on real Ray clusters, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import Effort, is_cached
from blockfactory.build.executors.ray import node as cluster_worker
from blockfactory.build.executors.ray import session as cluster_session
from blockfactory.build.executors.ray.request import OnRay, through_ray
from blockfactory.build.executors.ray.session import session
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import build_with
from blockfactory.build.spec import specs
from blockfactory.dataset.reader import read_episodes
from blockfactory.render.renderer import RENDERERS
from blockfactory.runtime.prepared import prepared_dir
from blockfactory.sim.backend import BACKENDS
from support.cluster import (
    DRIVERS_ALONE,
    MARK,
    free_port,
    kill_all,
    listeners,
    marked,
    node,
    pause_worker,
    variables,
    working,
)
from support.program import run, started, wait_until
from support.robots import ur5_text
from support.tabletop import files_of

EPISODES = 12


@pytest.fixture(scope="module")
def ray_folder():
    # Not under pytest's folder, whose path is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name,
        pytest.MonkeyPatch.context() as patch,
    ):
        for variable, value in variables(Path(name)).items():
            patch.setenv(variable, value)
        yield Path(name)
        assert (Path(name) / "refused").read_text() == ""


@pytest.fixture(scope="module")
def head(ray_folder):
    """Its GPU is only a number in Ray's books."""
    port = free_port()
    with node(ray_folder / "head", "--head", "--port", str(port), "--num-gpus", "1") as folder:
        yield SimpleNamespace(address=f"127.0.0.1:{port}", folder=folder)


@pytest.fixture(scope="module")
def textured(tmp_path_factory):
    """A recipe with a user's images, and the files of its local build."""
    folder = tmp_path_factory.mktemp("textured")
    (folder / DRIVERS_ALONE).mkdir()
    for seed in range(3):
        pixels = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
        Image.fromarray(pixels).save(folder / DRIVERS_ALONE / f"{seed}.png")
    look = f"{{table: ./{DRIVERS_ALONE}, backdrop: ./{DRIVERS_ALONE}}}"
    side = f"{{width: 32, height: 32, position: [0.5, -1, 0.4], background: ./{DRIVERS_ALONE}/0.png}}"
    text = f"extends: smoke\nepisodes: {EPISODES}\ndomain: {{look: {look}}}\ncameras: {{side: {side}}}\n"
    (folder / "r.yaml").write_text(text)
    build_dataset(load_recipe(str(folder / "r.yaml")), folder / "out", workers=1)
    return SimpleNamespace(recipe=folder / "r.yaml", files=files_of(folder / "out"))


def entries(cache):
    return sum("rows" not in path.parts for path in cache.rglob("*.entry"))


@pytest.mark.slow
def test_a_node_that_is_removed_in_mid_build_changes_no_byte(head, textured, empty_cache, tmp_path):
    with node(tmp_path / "second", "--address", head.address) as second:
        options = "--ray", head.address, "--out", tmp_path / "out"
        build = started("build", textured.recipe, *options, env=os.environ | {"BLOCKFACTORY_PATIENCE": "inf"})
        # The head's worker waits, so that the build cannot end before the other has had its turn.
        paused = pause_worker(head.folder)
        made = entries(empty_cache)
        wait_until(lambda: entries(empty_cache) > made and working(second))
        kill_all(second)
        paused.resume()
        listening = listeners(head.folder)
        said = build.communicate(timeout=300)[1]
    assert build.returncode == 0 and "was lost" in said and "Traceback" not in said, said
    assert files_of(tmp_path / "out") == textured.files
    assert entries(second) == entries(head.folder) == 0
    assert listening and {each.laddr.ip.removeprefix("::ffff:") for each in listening} <= {"127.0.0.1", "::1"}
    wait_until(lambda: not working(head.folder))


@pytest.mark.slow
def test_a_users_robot_reaches_a_node_that_never_had_it(head, empty_cache, tmp_path, monkeypatch):
    for name in ("kernels", "arrays"):  # only to save time
        (tmp_path / name).symlink_to(prepared_dir() / name)
    monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path))
    (tmp_path / "arm.yaml").write_text(ur5_text().replace("name: ur5", f"name: ur5-{uuid.uuid4().hex}"))
    options = "--set", f"robot={tmp_path / 'arm.yaml'}", "--episodes", 1, "--out", tmp_path / "out"
    run("build", "smoke", *options, "--ray", head.address)
    assert "1 of them exactly" in run("verify", tmp_path / "out", "--replay").stdout


@pytest.mark.slow
def test_failure_states_reach_a_node_that_never_had_them(head, empty_cache, tmp_path, monkeypatch):
    for name in ("kernels", "arrays"):  # only to save time
        (tmp_path / name).symlink_to(prepared_dir() / name)
    monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path))
    seeded = "--set", f"seed={uuid.uuid4().int % 10**9}", "--set", "episodes=1", "--episodes", 1
    run("recover", "random", "smoke", *seeded, "--max-seconds", 1, "--out", tmp_path / "fixed.yaml")
    run("build", tmp_path / "fixed.yaml", "--out", tmp_path / "out", "--ray", head.address)
    assert any(episode.scene.takeover for episode in read_episodes(tmp_path / "out"))


@pytest.mark.slow
def test_a_hung_worker_is_replaced_and_ctrl_c_leaves_nothing(ray_folder, empty_cache, tmp_path):
    ours = os.environ | {MARK: str(tmp_path), "SPT_NOENV": "1", "BLOCKFACTORY_PATIENCE": "8"}
    options = "--ray", "local", "--workers", "1", "--episodes", "1000", "--out", tmp_path / "out"
    build = started("build", "smoke", *options, env=ours)
    try:
        wait_until(lambda: entries(empty_cache))
        hung = pause_worker(tmp_path)
        wait_until(lambda: set(working(tmp_path)) - {hung})
        made = entries(empty_cache)
        wait_until(lambda: entries(empty_cache) >= made + 6)
        os.killpg(build.pid, signal.SIGINT)
        said = build.communicate(timeout=60)[1]
        wait_until(lambda: not marked(tmp_path))
    finally:
        kill_all(tmp_path)
    assert build.returncode == 130 and "stopped advancing" in said and "Traceback" not in said, said
    assert not (tmp_path / "out").exists()
    # Among them is the episode that hung.
    first = list(specs(load_recipe("smoke", ["episodes=1000"])))[: made // 3 + 1]
    assert all(is_cached(spec, Cache()) for spec in first)


@pytest.mark.slow
def test_a_local_cluster_ends_with_a_driver_that_is_killed(ray_folder, empty_cache, tmp_path):
    options = "--ray", "local", "--workers", "1", "--episodes", "1000", "--out", tmp_path / "out"
    build = started("build", "smoke", *options, env=os.environ | {MARK: str(tmp_path), "SPT_NOENV": "1"})
    try:
        wait_until(lambda: working(tmp_path))
        build.kill()
        killed = time.monotonic()
        build.wait()
        wait_until(lambda: not marked(tmp_path))
        assert time.monotonic() - killed < 20  # left alone, Ray's agents take a minute
    finally:
        kill_all(tmp_path)
        build.stderr.close()


@pytest.mark.slow
def test_a_driver_that_is_killed_while_ray_starts_leaves_nothing(tmp_path):
    """Ray's place is taken by a start that never ends, with a process that would outlive the driver."""
    program = """
import subprocess, time
from blockfactory.build.executors.ray import session as cluster_session

def start(*_):
    subprocess.Popen(["sleep", "300"], start_new_session=True)
    time.sleep(2)
    print(flush=True)
    time.sleep(300)

cluster_session._connect = start
with cluster_session.session("local", 1):
    pass
"""
    ours = os.environ | {MARK: str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=ours, stdout=subprocess.PIPE) as driver:
        try:
            assert driver.stdout.readline()
            driver.kill()
            killed = time.monotonic()
            wait_until(lambda: not marked(tmp_path) or time.monotonic() > killed + 20)
            assert not marked(tmp_path)
        finally:
            kill_all(tmp_path)


@pytest.fixture(scope="module")
def connected(head):
    """As a program that uses Ray itself."""
    on_term = signal.getsignal(signal.SIGTERM)
    with session(head.address, 1):
        assert signal.getsignal(signal.SIGTERM) == on_term
        yield


def test_a_new_look_simulates_nothing(connected, smoke_dataset, empty_cache, tmp_path):
    build_dataset(load_recipe("smoke", ["domain.look=varied"]), tmp_path / "out", workers=1)
    report = build_dataset(load_recipe("smoke"), tmp_path / "out", ray="auto")
    assert (report.simulated, report.rendered) == (0, 4) and report.cpu_seconds["film"] > 0
    assert files_of(tmp_path / "out") == files_of(smoke_dataset)


@pytest.mark.slow
def test_the_cluster_waits_for_a_slow_assembly(connected, empty_cache):
    recipe, effort = load_recipe("smoke", ["episodes=1000000"]), Effort()
    with closing(through_ray(OnRay("auto"), recipe, lambda: specs(recipe), Cache(), print, effort)) as ready:
        for taken in range(1, 5):
            assert is_cached(next(ready), Cache())
            time.sleep(0.3)
            assert taken <= effort.simulated == entries(empty_cache) / 3 <= taken + 8


@pytest.mark.slow
def test_batches_take_a_gpu_each(connected, smoke_dataset, empty_cache, tmp_path, monkeypatch):
    """MuJoCo and the embedded renderer go Isaac Lab's way, and ignore the device."""
    import ray

    monkeypatch.setitem(BACKENDS, "mujoco", replace(BACKENDS["mujoco"], worlds=(1, 2)))
    monkeypatch.setitem(RENDERERS, "embedded", replace(RENDERERS["embedded"], worlds=(1, 7)))
    recipe, free_gpus = load_recipe("smoke"), {}

    def note(stage):
        free_gpus.setdefault(stage, []).append(ray.available_resources().get("GPU", 0))

    report = build_with(
        BuildResources.for_recipe(recipe, device="cuda", ray="auto"), recipe, tmp_path / "out", note
    )
    assert free_gpus["Simulating"] == free_gpus["Rendering"] == [0] * 4
    assert (report.simulated, report.rendered) == (4, 4)
    assert files_of(tmp_path / "out") == files_of(smoke_dataset)


@pytest.mark.slow
def test_a_node_with_other_software_gets_no_work(connected, empty_cache, tmp_path, monkeypatch):
    hashed = cluster_worker.fingerprint
    monkeypatch.setattr(cluster_worker, "platform_name", lambda: "plan9")
    monkeypatch.setattr(cluster_worker, "version", lambda name: "0.1")
    monkeypatch.setattr(
        cluster_worker,
        "fingerprint",
        lambda paths, _: "edited" if paths[0].name == "episodes.py" else hashed(paths, _),
    )
    with pytest.raises(
        BlockfactoryError, match=r"node .*127\.0\.0\.1.* would not make the same bytes"
    ) as refusal:
        build_dataset(load_recipe("smoke"), tmp_path / "out", ray="auto")
    for difference in (
        "the platform is .* and plan9",
        r"build/episodes.py is \w+ there",
        "pydantic is .* and 0.1",
    ):
        refusal.match(difference)
    assert entries(empty_cache) == 0 and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_an_episode_that_cannot_be_made_stops_the_build_with_its_cause(connected):
    recipe = load_recipe("smoke")
    spec = next(specs(recipe))
    huge = replace(spec, domain=spec.domain.model_copy(update={"block_size": (0.4, 0.4)}))
    with pytest.raises(BlockfactoryError, match="20 attempts in a row"):
        next(through_ray(OnRay("auto"), recipe, lambda: [huge], Cache(), print, Effort()))


def test_a_cached_build_starts_no_cluster(smoke_dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path / "ray"))
    report = json.loads(run("build", "smoke", "--ray", "local", "--out", tmp_path / "out", "--json").stdout)
    assert report["rendered"] == 0 and not (tmp_path / "ray").exists()


@pytest.mark.parametrize(
    "address", ["", "head", "127.0.0.1:0", "127.0.0.1:99999", "ray://127.0.0.1:1", "a b:1"]
)
def test_a_malformed_address_is_bad_input(address, tmp_path):
    with pytest.raises(InputError, match="HOST:PORT"):
        build_dataset(load_recipe("smoke"), tmp_path / "out", ray=address)


def test_an_address_without_ray_fails_soon(tmp_path, monkeypatch):
    closed = run("build", "smoke", "--ray", f"127.0.0.1:{free_port()}", "--out", tmp_path / "out", code=1)
    assert "no Ray cluster answers at 127.0.0.1" in closed.stderr
    monkeypatch.setattr(cluster_session, "_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(BlockfactoryError, match="timed out"):
        build_dataset(load_recipe("smoke"), tmp_path / "out", ray=f"127.0.0.1:{mute.getsockname()[1]}")


def test_ray_picks_the_gpus_and_a_missing_extra_names_its_command(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Ray picks the GPUs"):
        build_dataset(load_recipe("smoke"), tmp_path / "out", device="cuda:1", ray="local")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r'EXTRAS=ray.*pip install "blockfactory\[ray\]"'):
        build_dataset(load_recipe("smoke"), tmp_path / "out", ray="local")
