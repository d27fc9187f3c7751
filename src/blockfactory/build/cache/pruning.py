"""Measures and prunes the cache. Only files named like its own entries are counted or removed."""

import os
import re
import time
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from blockfactory.build.cache.store import LAYOUT, PARTIALS, SUFFIX
from blockfactory.errors import BlockfactoryError

KINDS = ("trajectories", "clips", "rows", "receipts", "outdated")

_HEX, _PLATFORM = "[0-9a-f]{32}", r"[^/]+-[0-9a-f]{6}"
_OLD_LAYOUT = "v4"  # which no build reads
# For each kind, its folders and the names in them.
_PLACES = [
    (kind, re.compile(folder), re.compile(name))
    for kind, folder, name in (
        ("trajectories", rf"{LAYOUT}/{_PLATFORM}/trajectories/{_HEX}/\d+", rf"\d{{1,3}}\{SUFFIX}"),
        ("clips", rf"{LAYOUT}/{_PLATFORM}/clips/{_HEX}/\d+", rf"\d{{1,3}}\{SUFFIX}"),
        ("rows", rf"{LAYOUT}/{_PLATFORM}/rows/{_HEX}/\d+", rf"\d{{1,3}}\{SUFFIX}"),
        ("receipts", rf"{LAYOUT}/{_PLATFORM}/datasets/{_HEX}/0", rf"0\{SUFFIX}"),
        ("outdated", rf"{_OLD_LAYOUT}/{_PLATFORM}/(trajectories|clips|datasets)/{_HEX}/\d+", r"\d{1,3}\.npz"),
        ("outdated", f"{PARTIALS}|{_OLD_LAYOUT}/partial", "(?!)"),
    )
]
_PARTIAL = re.compile(rf"\.?{_HEX}\.partial")
_ABANDONED = 3600  # seconds after which no build is still writing a file
_DEPTH = 5  # of the deepest folder


@dataclass
class Amount:
    """A number of files, and their total size."""

    files: int = 0
    bytes: int = 0

    def add(self, size: int) -> None:
        """Counts one more file of `size` bytes."""
        self.files, self.bytes = self.files + 1, self.bytes + size


@dataclass(frozen=True)
class Usage:
    """What a pruning kept, for each of `KINDS`, and what it removed."""

    kept: dict[str, Amount] = field(default_factory=lambda: {kind: Amount() for kind in KINDS})
    removed: Amount = field(default_factory=Amount)


class _Entry(NamedTuple):
    path: str
    kind: str
    size: int
    used: float  # when it was last written or read; 0 for one that nothing will read


def prune(
    root: Path,
    max_bytes: int | None = None,
    max_age: float | None = None,
    outdated: bool = False,
    dry_run: bool = False,
) -> Usage:
    """Removes what no build has used for `max_age` seconds, and the least recently used beyond `max_bytes`.

    With no limit it only measures. A build that runs meanwhile makes again what it then misses.
    """
    too_old = time.time() - max_age if max_age is not None else 0.0 if outdated else -np.inf
    newest, spare = (-np.inf, 0) if max_bytes is None else _cut(root, max_bytes)
    usage, emptied = Usage(), set()
    for entry in _entries(root):
        goes = entry.used <= too_old or entry.used < newest
        if entry.used == newest and not goes:
            goes, spare = entry.size > spare, spare - entry.size
        if not goes:
            usage.kept[entry.kind].add(entry.size)
            continue
        usage.removed.add(entry.size)
        if not dry_run:
            emptied.add(_remove(Path(entry.path)))
    for folder in emptied:
        with suppress(OSError):  # it holds something
            while folder != root:
                folder.rmdir()
                folder = folder.parent
    return usage


def _cut(root: Path, max_bytes: int) -> tuple[float, int]:
    """The last use of the newest entry that must go, and the bytes left for others last used then."""
    pairs = array("d")  # a cache may have millions of entries
    for entry in _entries(root):
        pairs.extend((entry.used, entry.size))
    used, sizes = np.frombuffer(pairs).reshape(-1, 2).T
    order = np.argsort(-used)
    beyond = order[np.cumsum(sizes[order]) > max_bytes]
    if not len(beyond):
        return -np.inf, 0
    newest = float(used[beyond[0]])
    return newest, max_bytes - int(sizes[used > newest].sum())


def _remove(path: Path) -> Path:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise BlockfactoryError(f"cannot remove {path}: {error.strerror}") from error
    return path.parent


def _entries(root: Path) -> Iterator[_Entry]:
    """Links are never followed, nor counted."""
    pending = [
        each.name for each in _listing(root) if each.name in (LAYOUT, _OLD_LAYOUT) and _is_folder(each)
    ]
    now = time.time()
    while pending:
        folder = pending.pop()
        kind, names = next(((k, names) for k, place, names in _PLACES if place.fullmatch(folder)), ("", None))
        for each in _listing(root / folder):
            if _is_folder(each):
                if folder.count("/") < _DEPTH - 1:
                    pending.append(f"{folder}/{each.name}")
            elif names and each.is_file(follow_symlinks=False):
                try:
                    status = each.stat()
                except OSError:  # another process has removed it
                    continue
                if names.fullmatch(each.name):
                    yield _Entry(
                        each.path, kind, status.st_size, 0.0 if kind == "outdated" else status.st_mtime
                    )
                elif _PARTIAL.fullmatch(each.name) and status.st_mtime < now - _ABANDONED:
                    yield _Entry(each.path, "outdated", status.st_size, 0.0)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
