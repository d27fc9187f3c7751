"""Writes files that appear whole or not at all, and clears up after writers that were killed."""

import fcntl
import uuid
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes, partials: Path) -> None:
    """`partials` is a folder on the same file system. It may raise FileNotFoundError if a sweep cuts in."""
    partial = partials / f"{uuid.uuid4().hex}.partial"
    partials.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            with suppress(OSError):  # a file system without locks
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.write(data)
            file.flush()
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sweep(partials: Path) -> None:
    """A lock ends with its process, so a file that can be locked has no writer."""
    for partial in partials.glob("*.partial"):
        with suppress(OSError), partial.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            partial.unlink()
    with suppress(OSError):
        partials.rmdir()
