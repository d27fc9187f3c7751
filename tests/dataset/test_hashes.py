import hashlib
from contextlib import closing

import pytest

from blockfactory.dataset import layout, videos
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.verify.files import verify_dataset
from blockfactory.dataset.write.writer import write_dataset
from support.datasets import PROVENANCE, SMALL_SHARDS, contents, make_dataset, make_episodes, make_recipe


def test_a_file_that_changes_after_it_was_hashed_fails_the_checks(tmp_path):
    recipe = make_recipe(2)
    with closing(FileHashes(tmp_path)) as hashes:
        write_dataset(tmp_path, recipe, make_episodes(recipe), PROVENANCE, SMALL_SHARDS, hashes=hashes)
        assert verify_dataset(tmp_path, hashes=hashes) == []
        with (tmp_path / "meta/histograms.json").open("ab") as file:
            file.write(b" ")
        [fault] = verify_dataset(tmp_path, hashes=hashes)
    assert "histograms.json: has changed since the build" in fault


def test_files_of_many_blocks_are_finished_and_hashed_alike(sound, tmp_path, monkeypatch):
    for module in (layout, videos):
        monkeypatch.setattr(module, "_BLOCK_BYTES", 700)
    assert contents(make_dataset(tmp_path)) == contents(sound)


def test_an_error_on_another_thread_reaches_whoever_waits(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("the disk is gone")

    (tmp_path / "empty").touch()
    monkeypatch.setattr("os.fsync", fail)
    with closing(FileHashes(tmp_path, flushes=True)) as hashes:
        assert hashes["empty"] == hashlib.sha256().hexdigest()
        with pytest.raises(OSError, match="is gone"):
            hashes.wait_for_disk()
        hashes.start("unfinished", fail)
        with pytest.raises(OSError, match="is gone"):
            hashes["unfinished"]
