import random

import pytest

from blockfactory import BlockfactoryError, build_dataset, load_recipe
from blockfactory.build.cache.store import Cache
from blockfactory.build.estimates.forecast import forecast
from blockfactory.build.spec import specs
from support.tabletop import files_of


def built(out, *overrides, workers=1):
    report = build_dataset(load_recipe("smoke", overrides), out, workers, replace=True)
    return report.simulated, report.rendered


def test_the_bytes_depend_on_neither_workers_nor_cache(smoke_dataset, empty_cache, tmp_path):
    assert built(tmp_path / "two", workers=2) == (4, 4)
    assert built(tmp_path / "cached", workers=2) == (0, 0)
    assert files_of(tmp_path / "two") == files_of(tmp_path / "cached") == files_of(smoke_dataset)


def test_the_stored_recipe_gives_the_dataset_again(smoke_dataset, tmp_path):
    build_dataset(load_recipe(smoke_dataset / "meta/recipe.yaml"), tmp_path / "again", 1)
    assert files_of(tmp_path / "again") == files_of(smoke_dataset)


def test_only_what_changed_is_made_and_the_plan_foresees_it(empty_cache, tmp_path):
    out = tmp_path / "dataset"
    assert built(out) == (4, 4)
    assert built(out, "episodes=5") == (1, 1)
    assert built(out, "cameras.front.width=64") == (0, 4)
    assert built(out, "cameras.wrist=null") == (0, 0)
    assert built(out, "episodes=1", "video.codec=av1") == (0, 1)
    assert built(out, "episodes=1", "domain.look.noise=0.01") == (0, 1)

    changes, cached = ("skills.stack=3", "episodes=6"), files_of(empty_cache)
    foreseen = forecast(load_recipe("smoke", changes))
    assert files_of(empty_cache) == cached
    assert sum(cell.filmed for cell in foreseen.cells) == sum(cell.simulated for cell in foreseen.cells) == 4
    report = build_dataset(load_recipe("smoke", changes), out, 1)
    assert (report.simulated, report.rendered) == (2, 2)
    assert foreseen.frames == report.summary.frames
    assert foreseen.bytes == pytest.approx(sum(map(len, files_of(out).values())), rel=0.4)

    # As after pruning: a trajectory is gone while its clips stay, and another has lost a clip.
    recipe = load_recipe("smoke", changes)
    first, second, *_ = specs(recipe)
    for key in (first.key, second.cache_keys()[-1]):
        Cache().discard(key)
    foreseen = forecast(recipe)
    assert (foreseen.to_simulate, foreseen.to_render) == built(tmp_path / "pruned", *changes) == (1, 1)
    assert files_of(tmp_path / "pruned") == files_of(out)


def test_damaged_cache_entries_are_made_again(smoke_dataset, empty_cache, tmp_path):
    built(tmp_path / "first")
    chance = random.Random(0)
    for path in sorted(empty_cache.rglob("*.entry")):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(chance.choice([data, data[:100], b""]))
    assert built(tmp_path / "second") == (4, 4)
    assert files_of(tmp_path / "second") == files_of(smoke_dataset)


def test_a_cache_that_cannot_be_written_is_named_and_leaves_no_dataset(empty_cache, tmp_path):
    empty_cache.write_text("a file, not a folder")
    with pytest.raises(BlockfactoryError, match="BLOCKFACTORY_CACHE"):
        built(tmp_path / "out" / "dataset", workers=2)
    assert not list(tmp_path.glob("out/*"))
