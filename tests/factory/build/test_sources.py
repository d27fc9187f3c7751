"""Code that is edited under a running program makes no episodes."""

import importlib
import os
import sys

import pytest

from blockfactory import BlockfactoryError, build_dataset, load_recipe
from blockfactory.build import sources
from blockfactory.build.pool import Pool
from blockfactory.build.provenance import simulation_fingerprint

PLUGIN = "from blockfactory.skills.move import Move\n\nclass Edited(Move):\n    name = 'edited'\n"


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Its file, which was written after blockfactory's import, and a function that takes its fingerprint."""
    path = tmp_path / "edited_skill.py"
    path.write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sources, "_contents", {})
    skill = importlib.import_module(path.stem).Edited()
    yield path, lambda: simulation_fingerprint(skill, "mujoco")
    del sys.modules[path.stem]


def test_old_code_is_not_cached_under_the_new_codes_key(plugin, empty_cache, tmp_path):
    path, fingerprint = plugin
    path.write_text(PLUGIN + "    covered = True\n")
    fingerprint()
    with pytest.raises(BlockfactoryError, match=r"edited_skill\.py has changed .* restart Python"):
        build_dataset(load_recipe("smoke"), tmp_path / "out", 1)
    assert not empty_cache.exists()


def test_no_worker_starts_with_other_code_than_the_keys_name(plugin):
    path, fingerprint = plugin
    fingerprint()
    path.write_text(PLUGIN + "    covered = True\n")
    with Pool(1) as pool, pytest.raises(BlockfactoryError, match=r"edited_skill\.py has changed"):
        pool.submit(abs, -1).result()


def test_saving_a_file_as_it_was_is_no_edit(plugin):
    path, fingerprint = plugin
    fingerprint()
    os.utime(path, (0, 0))
    sources.check_unedited()
