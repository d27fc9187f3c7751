import os
import tempfile
import time
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.build.cache.pruning import prune
from blockfactory.build.cache.store import PARTIALS, Cache

DAY, HEX = 86400, "ab" * 16


def put(path, size=10, days=0, now=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    os.utime(path, ((now or time.time()) - days * DAY,) * 2)
    return path


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 3)), max_size=8), st.integers(0, 40))
def test_the_least_recently_used_go_and_no_more_than_must(entries, limit):
    with tempfile.TemporaryDirectory() as root:
        cache, now = Cache(Path(root)), time.time()
        paths = [put(cache.path(f"clips/{HEX}/{n * 700}"), *entry, now) for n, entry in enumerate(entries)]
        foreseen = prune(cache.root, limit, dry_run=True)
        assert all(path.exists() for path in paths) and prune(cache.root, limit) == foreseen
        kept = [entry for entry, path in zip(entries, paths, strict=True) if path.exists()]
        gone = [entry for entry, path in zip(entries, paths, strict=True) if not path.exists()]
    size = sum(size for size, _ in kept)
    assert size == foreseen.kept["clips"].bytes <= limit and foreseen.removed.files == len(gone)
    assert all(days <= other for _, days in kept for _, other in gone)
    assert not gone or size + max(size for size, _ in gone) > limit


def test_reading_an_entry_keeps_it_young(tmp_path):
    cache, keys = Cache(tmp_path), [f"trajectories/{HEX}/{rank}" for rank in range(2)]
    for key in keys:
        cache.store_note(key, 1)
        os.utime(cache.path(key), (time.time() - 9 * DAY,) * 2)
    cache.note(keys[0])
    assert prune(tmp_path, max_age=10 * DAY).removed.files == 0
    prune(tmp_path, max_age=8 * DAY)
    assert list(map(cache.has, keys)) == [True, False]


def test_only_our_own_files_go_from_a_shared_folder(tmp_path):
    root, cache = tmp_path / "shared", Cache(tmp_path / "shared")
    entry = put(cache.path(f"clips/{HEX}/5"))
    old = [put(root / PARTIALS / f".{HEX}.partial", days=1)]
    names = ("thesis.tex", "v4/notes.npz", "v3/ab/weights.npz", f"v9/ab/{HEX}.npz", f"models/ab/{HEX}.npz")
    others = [put(root / name, days=99) for name in names]
    others += [put(entry.with_name("mine.npz")), put(root / PARTIALS / f"{'c' * 32}.partial")]
    others.append(put(tmp_path / f"elsewhere/ab/{HEX}.npz"))
    (root / "v4/link").symlink_to(tmp_path / "elsewhere")
    (root / "v3/empty").mkdir()
    others.append(root / "v3/empty")

    assert prune(root).kept["outdated"].files == prune(root, outdated=True).removed.files == 1
    assert entry.exists() and not any(path.exists() for path in old)
    assert prune(root, max_bytes=0).removed.files == 1
    assert all(path.exists() for path in others) and not entry.exists()


def test_entries_of_the_released_layout_are_outdated(tmp_path):
    entry = put(Cache(tmp_path).path(f"clips/{HEX}/5"))
    old = [put(tmp_path / f"v4/linux-{HEX[:6]}/{kind}/{HEX}/0/0.npz") for kind in ("clips", "datasets")]
    assert prune(tmp_path).kept["outdated"].files == prune(tmp_path, outdated=True).removed.files == len(old)
    assert entry.exists() and not (tmp_path / "v4").exists()
