import shutil
from concurrent.futures import Future

import pytest

from blockfactory import build_dataset, load_recipe
from blockfactory.build import pipeline
from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.store import Cache
from blockfactory.build.executors.local import make_all
from blockfactory.build.executors.workers import Workers
from blockfactory.build.spec import specs
from blockfactory.dataset.verify.files import verify_dataset
from support.damage import edit_rows
from support.datasets import make_episodes, make_recipe
from support.tabletop import files_of


class Patient(Workers):
    """Runs its queue in this process, a task at a time and only when a result is awaited."""

    def __init__(self, count):
        super().__init__(count, in_use=True)
        self.queue, self.started = [], []

    def submit(self, fn, spec, *args):
        future = Future()
        future.result = lambda: self.run_until(future)
        self.queue.append((future, fn, spec, args))
        return future

    def run_until(self, wanted):
        while not wanted.done():
            future, fn, spec, args = self.queue.pop(0)
            if future.set_running_or_notify_cancel():
                self.started.append(spec)
                future.set_result(fn(spec, *args))
        return Future.result(wanted)


@pytest.mark.usefixtures("full_cache")
def test_workers_prepare_and_check_cached_episodes_to_the_same_bytes(smoke_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "_MANY_RENDERS", 1)
    for name in ("write.prepared.EpisodeRecord", "verify.videos._check_videos"):
        monkeypatch.delattr(f"blockfactory.dataset.{name}")  # in this process alone
    report = build_dataset(load_recipe("smoke"), tmp_path / "out", 2)
    assert (report.simulated, report.rendered) == (0, 0)
    assert files_of(tmp_path / "out") == files_of(smoke_dataset)


def test_workers_find_the_faults_that_one_process_does(smoke_dataset, tmp_path):
    folder = shutil.copytree(smoke_dataset, tmp_path / "dataset")
    edit_rows(next(folder.glob("data/*/*")), lambda row: row.update(timestamp=7.0))
    next(folder.glob("videos/*/*/*")).write_bytes(b"no video")
    with Workers(1) as workers:
        faults = verify_dataset(folder, workers=workers)
    assert faults == verify_dataset(folder) and len(faults) > 3


def test_the_last_specs_start_longest_first_and_still_come_in_order(tmp_path):
    recipe, cache, workers = make_recipe(12), Cache(tmp_path), Patient(1)
    todo, by_length = list(specs(recipe)), {n: list(make_episodes(recipe, n)) for n in (9, 12)}
    for number, spec in enumerate(todo):
        episode = by_length[12 if spec.entry == "turn" else 9][number]
        cache.store_trajectory(spec.key, episode.trajectory)
        for stream in spec.videos:
            cache.store_clip(spec.clip_key(stream), episode.clips[stream.name], episode.trajectory)
    keys = [episode.trajectory.key for episode, _ in make_all(todo, cache, workers, RowCache(recipe))]
    assert keys == [episode.trajectory.key for episode in by_length[9]]
    assert workers.started[:-3] == todo[:-3] and workers.started != todo
    assert [spec.entry for spec in workers.started[-3:]] == ["turn", "stack", "stack"]
