"""Hashes a dataset's files on other threads, as hashing needs no interpreter lock."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from blockfactory.dataset.layout import existing_file, file_hash

_THREADS = 4


class _Hashed(NamedTuple):
    digest: str
    stamp: tuple[int, ...]
    flushed: Future[None] | None


class FileHashes:
    """The SHA-256 of a folder's files, by relative name. Each is read again only if it has changed.

    With `flushes` each also starts on its way to the disk, so that the end of a build waits for few.
    """

    def __init__(self, folder: Path, flushes: bool = False) -> None:
        self._folder, self._flushes = folder, flushes
        self._hashing, self._flushing = ThreadPoolExecutor(_THREADS), ThreadPoolExecutor(1)
        self._files: dict[str, Future[_Hashed]] = {}

    def start(self, name: str, finish: Callable[[], None] = lambda: None) -> None:
        """Starts on a file unless it has already. `finish` first completes it, on the same thread."""
        if name not in self._files:
            self._files[name] = self._hashing.submit(self._hash, name, finish)

    def __getitem__(self, name: str) -> str:
        """Waits for the hash, and raises whatever finishing or reading the file raised."""
        self.start(name)
        hashed = self._files[name].result()
        if hashed.stamp != _stamp(existing_file(self._folder, name).stat()):
            return self._hash(name, lambda: None).digest
        return hashed.digest

    def wait_for_disk(self) -> None:
        """Raises if a file could not be flushed. The system reports that only once."""
        for future in self._files.values():
            if flushed := future.result().flushed:
                flushed.result()

    def close(self) -> None:
        """Drops what has not begun, and waits for the rest."""
        for threads in (self._hashing, self._flushing):
            threads.shutdown(cancel_futures=True)

    def _hash(self, name: str, finish: Callable[[], None]) -> _Hashed:
        finish()
        path = existing_file(self._folder, name)
        flushed = self._flushing.submit(flush, path) if self._flushes else None
        stamp = _stamp(path.stat())
        return _Hashed(file_hash(path), stamp, flushed)


def flush(path: Path) -> None:
    """Waits until a file or folder is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
