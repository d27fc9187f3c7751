"""Whatever befalls a real build, it ends in the bytes of an undisturbed one."""

import json
import random
import shutil
import subprocess
from contextlib import closing
from signal import SIGINT, SIGKILL, SIGSEGV, SIGSTOP, SIGTERM

import pytest

from blockfactory import BlockfactoryError, build_dataset, load_recipe
from blockfactory.build import pipeline
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import build_with
from blockfactory.build.spec import specs
from blockfactory.runtime.shelf import shelf_of
from blockfactory.sim.engines import Engine
from support.mishaps import SPIN, SmallDisk, tripwires
from support.program import is_gone, started, wait_until
from support.tabletop import files_of


@pytest.fixture
def whole(smoke_dataset):
    return files_of(smoke_dataset)


@pytest.fixture(scope="module")
def earlier(smoke_dataset, tmp_path_factory):
    """Another dataset than `smoke`, for a build to replace."""
    out = tmp_path_factory.mktemp("earlier") / "dataset"
    build_dataset(load_recipe("smoke", ["episodes=1"]), out, 1)
    return out


@pytest.fixture
def disk(tmp_path):
    with closing(SmallDisk(tmp_path / "disk")) as disk:
        yield disk


def ended(process):
    """Its output, once none of its processes is left."""
    output, errors = process.communicate()
    wait_until(lambda: is_gone(process.pid))
    assert "Traceback" not in errors
    return output, errors


def leftovers(out, cache):
    return [*(set(out.parent.iterdir()) - {out, shelf_of(out)}), *cache.rglob("*partial*")]


def test_a_build_is_killed_in_every_stage_and_resumes(whole, earlier, empty_cache, tmp_path):
    out = shutil.copytree(earlier, tmp_path / "out" / "dataset")
    command = "build", "smoke", "--out", out, "--workers", "2"
    for point, number, whom in [
        ("simulate", SIGKILL, "parent"),
        ("store", SIGKILL, "group"),
        ("film", SIGINT, "group"),
        ("assemble", SIGKILL, "parent"),
        ("verify", SIGTERM, "group"),
        ("swap", SIGKILL, "parent"),
        ("swapped", SIGKILL, "parent"),
    ]:
        with tripwires(tmp_path, (point, number, whom)):
            process = started(*command)
            _, errors = ended(process)
        assert process.returncode == (-number if number == SIGKILL else 128 + number)
        assert files_of(out) == (whole if point == "swapped" else files_of(earlier)), point
        assert bool(leftovers(out, empty_cache)) == (number == SIGKILL), point
        assert ("Stopped." in errors) == (number != SIGKILL)
        assert point != "store" or list(empty_cache.rglob("*.partial"))
    shutil.copytree(out.parent, tmp_path / "as-killed")
    # By the second, the cache knows this dataset for finished. It must still clear up.
    for each in (out, tmp_path / "as-killed" / out.name):
        assert build_dataset(load_recipe("smoke"), each, 1).rendered == 0
        assert files_of(each) == whole and not leftovers(each, empty_cache)


@pytest.mark.slow
def test_the_only_worker_dies_and_hangs_and_the_build_goes_on(whole, empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", "4")
    out = tmp_path / "out" / "dataset"
    mishaps = ("simulate", SPIN), ("store", SIGKILL), ("film", SIGSTOP), ("film", SIGSEGV)
    with tripwires(tmp_path, *((*mishap, "self") for mishap in mishaps)):
        process = started("build", "smoke", "--out", out, "--workers", "1", "--json", stdout=subprocess.PIPE)
        output, errors = ended(process)
    assert process.returncode == 0, errors
    assert json.loads(output)["attempts"] == 4 and errors.count("another takes over") >= len(mishaps)
    assert files_of(out) == whole and not leftovers(out, empty_cache)


@pytest.mark.slow
def test_batched_stages_outlive_their_engines_and_planners(whole, empty_cache, tmp_path):
    resources = BuildResources(1, [Engine("mujoco", worlds=2)], [Engine("embedded", worlds=7)])
    out, stages = tmp_path / "out" / "dataset", []
    with tripwires(tmp_path, *((point, SIGKILL, "self") for point in ("simulate", "judge", "film"))):
        build_with(resources, load_recipe("smoke"), out, stages.append)
    assert stages == ["Simulating"] * 4 + ["Rendering"] * 4 + ["Building"] * 4
    assert files_of(out) == whole and not leftovers(out, empty_cache)


def test_a_worker_and_not_the_assembler_remakes_damaged_entries(whole, full_cache, tmp_path, monkeypatch):
    first, second, third, _ = (list(spec.cache_keys()) for spec in specs(load_recipe("smoke")))
    read, write = full_cache.read_entry, full_cache.write_entry
    flipped = bytearray(read(second[1]))
    flipped[len(flipped) // 2] ^= 4
    write(first[0], read(first[0])[:-30])
    write(second[1], bytes(flipped))
    write(third[1], read(third[2]))  # the other camera's clip of the same trajectory
    for name in ("make_trajectory", "render_missing"):
        monkeypatch.delattr(f"blockfactory.build.episodes.{name}")
    report = build_with(BuildResources(1, [], []), load_recipe("smoke"), tmp_path / "out", print)
    assert (report.simulated, report.rendered) == (1, 2) and files_of(tmp_path / "out") == whole


@pytest.mark.slow
def test_builds_share_a_cache_that_is_emptied_all_the_while(earlier, empty_cache, tmp_path):
    outs = [tmp_path / "out" / name for name in ("one", "two", "two")]
    processes = [started("build", "smoke", "--episodes", "1", "--out", out) for out in outs]

    def emptied_until_done():
        shutil.rmtree(empty_cache, ignore_errors=True)
        return all(process.poll() is not None for process in processes)

    wait_until(emptied_until_done)
    errors = [ended(process)[1] for process in processes]
    assert processes[0].returncode == 0 and 0 in (processes[1].returncode, processes[2].returncode), errors
    for process, text in zip(processes, errors, strict=True):
        assert process.returncode == 0 or "another build is writing" in text
    assert files_of(outs[0]) == files_of(outs[1]) == files_of(earlier)
    assert sorted((tmp_path / "out").iterdir()) == outs[:2]


@pytest.fixture
def _unforeseen(monkeypatch):
    """As when another program fills the disk, once the build has begun."""
    monkeypatch.setattr(pipeline, "check_room", lambda *_: None)


@pytest.mark.usefixtures("_unforeseen")
def test_the_outputs_disk_fills_at_any_byte(whole, earlier, full_cache, disk):
    out = shutil.copytree(earlier, disk.folder / "dataset")
    needed = (sum if disk.is_real else max)(map(len, whole.values()))
    for room in [0, *random.Random(0).sample(range(needed), 10), needed - 1]:
        with (
            pytest.raises(BlockfactoryError, match="no room for the dataset in") as caught,
            disk.with_room(room),
        ):
            build_dataset(load_recipe("smoke"), out, 1)
        assert caught.type is BlockfactoryError  # not bad input
        del caught
        assert files_of(out) == files_of(earlier) and not leftovers(out, full_cache.root)
    build_dataset(load_recipe("smoke"), out, 1)
    assert files_of(out) == whole


@pytest.mark.usefixtures("_unforeseen")
def test_the_caches_disk_fills(whole, earlier, disk, tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(disk.folder))
    out = shutil.copytree(earlier, tmp_path / "out" / "dataset")
    for room, in_process in ((5_000, True), (20_000, False), *[(150_000, True)] * disk.is_real):
        with (
            pytest.raises(
                BlockfactoryError, match=r"cannot write to the cache in .*disk: (No space|File too)"
            ),
            disk.with_room(room),
        ):
            build_with(BuildResources(1, [], [], in_process=in_process), load_recipe("smoke"), out, print)
        assert files_of(out) == files_of(earlier) and not leftovers(out, disk.folder)
    assert build_dataset(load_recipe("smoke"), out, 1).simulated < 4 or not disk.is_real
    assert files_of(out) == whole


@pytest.mark.usefixtures("_unforeseen")
def test_a_full_disk_without_a_cache_does_not_blame_the_cache(disk, empty_cache):
    out = disk.folder / "dataset"
    with pytest.raises(BlockfactoryError, match=r"scratch folder .* another --out"), disk.with_room(20_000):
        build_dataset(load_recipe("smoke"), out, 1, keep_cache=False)
    assert not list(disk.folder.iterdir()) and not empty_cache.exists()
