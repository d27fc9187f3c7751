from dataclasses import replace

import pytest

from blockfactory import build_dataset, load_recipe
from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import cached_episode
from blockfactory.build.spec import specs
from blockfactory.dataset.write.prepared import Preparer
from support.tabletop import files_of


def keys(*changes):
    recipe = load_recipe("smoke", changes)
    spec = next(spec for spec in specs(recipe) if spec.entry == "stack")
    return RowCache(recipe).cache_keys(spec)


def test_a_rebuild_appends_stored_rows_to_the_same_bytes(smoke_dataset, full_cache, tmp_path, monkeypatch):
    build_dataset(load_recipe("smoke"), tmp_path / "first", 1)
    monkeypatch.delattr(Preparer, "prepare")
    build_dataset(load_recipe("smoke"), tmp_path / "second", 1)
    assert files_of(tmp_path / "second") == files_of(tmp_path / "first") == files_of(smoke_dataset)


@pytest.mark.parametrize(
    "change",
    [
        "include=[forces]",
        "cameras.front.key=side",
        "cameras.wrist=null",
        "domain.look.noise=0.01",
        "skills.stack={instructions: ['Pile {top} onto {base}.']}",
    ],
)
def test_what_changes_rows_changes_their_key(change):
    assert keys(change) != keys()


def test_rows_outlast_a_change_of_size_weights_or_description():
    assert keys("episodes=9", "skills.stack=3", "description=Other") == keys()


def test_rows_of_what_a_gpu_made_before_are_not_paired_with_what_it_makes_now(full_cache, tmp_path):
    recipe, cache = load_recipe("smoke"), Cache(tmp_path / "rows")
    spec, rows = next(specs(recipe)), RowCache(recipe)
    before = cached_episode(spec, full_cache, 0)
    swapped = replace(before, clips={"front": before.clips["wrist"], "wrist": before.clips["front"]})
    moved = replace(before, trajectory=replace(before.trajectory, joints=before.trajectory.joints * 0.5))
    for now in (swapped, moved):
        stale = rows.prepared(spec, before, cache).rows
        found, due = rows.prepared(spec, now, cache).rows, Preparer(recipe).prepare(now, "it").rows
        assert found.frames.equals(due.frames) and found.labels == due.labels
        assert found.labels["digest"] != stale.labels["digest"]
