"""Where the cache lies, and how a file gets into it. It imports nothing heavy."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from blockfactory.build.partials import write_whole
from blockfactory.paths import from_home

LAYOUT = "v4"  # raise it when what a file holds changes, and teach pruning.py the old one
PARTIALS = f"{LAYOUT}/partial"
_WRITE_TRIES = 5


def cache_root(chosen: Path | None = None) -> Path:
    default = os.environ.get("BLOCKFACTORY_CACHE") or user_cache_path("blockfactory") / "episodes"
    return from_home(chosen or default).absolute()


def replace_file(root: Path, path: Path, data: bytes) -> None:
    """The file appears in the cache whole or not at all."""
    for _ in range(_WRITE_TRIES - 1):
        with suppress(FileNotFoundError, FileExistsError):  # pruning or a sweep took a folder that was empty
            return write_whole(path, data, root / PARTIALS)
    write_whole(path, data, root / PARTIALS)
