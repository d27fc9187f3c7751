import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe
from blockfactory.build.cache.store import Cache
from support.datasets import make_trajectory

SERIES = "trajectories/" + "a" * 32


def test_an_entry_travels_as_bytes_and_is_checked_on_arrival(tmp_path):
    here, there, key = Cache(tmp_path / "here"), Cache(tmp_path / "there"), f"{SERIES}/7"
    assert here.export(key) is None
    here.store_trajectory(key, make_trajectory(1))
    data = here.export(key)
    for wrong_key, wrong in ((key, data[:-30]), (key, data.replace(b"pick", b"kick")), (f"{SERIES}/8", data)):
        with pytest.raises(BlockfactoryError, match="arrived damaged"):
            there.receive(wrong_key, wrong)
    assert not there.root.exists()
    there.receive(key, data)
    assert np.array_equal(there.trajectory(key).joints, make_trajectory(1).joints)
    there.discard(key)
    assert not there.has(key)


def test_no_changed_bit_changes_what_an_entry_gives(tmp_path):
    cache, key = Cache(tmp_path), f"{SERIES}/0"
    cache.store_note(key, ["sound"])
    [path], data = tmp_path.rglob("*.entry"), cache.export(key)

    @given(st.integers(0, len(data) - 1), st.integers(0, 7))
    def check(place, bit):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :])
        assert cache.note(key) in (None, ["sound"])

    check()


def test_an_entry_that_is_cut_short_or_zeroed_is_missing(tmp_path):
    cache, key = Cache(tmp_path), f"{SERIES}/0"
    cache.store_note(key, "sound")
    data = cache.read_entry(key)
    for end in range(len(data)):
        for damaged in (data[:end], bytes(end), b"\0\0\0\0" + b"\xff" * end):
            cache.write_entry(key, damaged)
            assert cache.note(key) is None


def test_a_trajectory_comes_back_with_its_types_in_arrays_that_kernels_take(tmp_path):
    cache, key, stored = Cache(tmp_path), f"{SERIES}/0", make_trajectory(3, chained=True)
    cache.store_trajectory(key, stored)
    for name, found in vars(cache.trajectory(key)).items():
        np.testing.assert_equal(found, getattr(stored, name))
        if isinstance(found, np.ndarray):
            assert found.dtype == getattr(stored, name).dtype and found.flags.carray


def test_a_listing_agrees_with_the_keys_across_folders(tmp_path):
    cache, ranks = Cache(tmp_path), [0, 999, 1000, 3001, 3500]
    for rank in ranks:
        cache.store_note(f"{SERIES}/{rank}", rank)
    next(tmp_path.rglob("999.entry")).with_name(".0f.partial").touch()
    assert np.flatnonzero(cache.present(SERIES, 3500)).tolist() == ranks[:-1]
    assert cache.present(SERIES, 0).size == 0


def test_a_cache_that_cannot_be_written_is_not_called_full(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BlockfactoryError, match=r"Not a directory\. Set BLOCKFACTORY_CACHE"):
        Cache(tmp_path / "file").store_note(f"{SERIES}/0", 1)


def test_a_cache_in_the_datasets_folder_is_refused_before_any_work(empty_cache):
    with pytest.raises(InputError, match=r"the cache .* lies in"):
        build_dataset(load_recipe("smoke"), empty_cache.parent, 1)
    assert not empty_cache.exists()
