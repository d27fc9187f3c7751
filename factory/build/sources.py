"""Notices source that is edited under a running program, which would cache one code's results as another's.

Fingerprints read files. A process runs what it imported, and a new worker whatever it then finds.
"""

import struct
import sys
import time
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from blockfactory.errors import BlockfactoryError
from blockfactory.heartbeat import IMPORTED_AT

_contents: dict[Path, bytes | None] = {}  # as this program runs them; None if that was lost to an edit


def watch(paths: list[Path]) -> list[Path]:
    """For the files of a fingerprint, as it is taken."""
    for path in paths:
        if path not in _contents:
            _contents[path] = None if _was_edited_since_its_import(path) else path.read_bytes()
    return paths


def watched() -> list[Path]:
    return list(_contents)


def check_unedited() -> None:
    """Call it before making episodes, and before starting a process that will."""
    for path in watched():
        with suppress(OSError):
            if path.read_bytes() != _contents[path]:
                raise BlockfactoryError(
                    f"{path} has changed since this program started, so its episodes would mix old and new"
                    " code. Run the command again, or restart Python."
                )


def _was_edited_since_its_import(path: Path) -> bool:
    """Importing leaves the source's time and size in its bytecode file (PEP 552)."""
    status = path.stat()
    if not IMPORTED_AT < status.st_ctime <= time.time():
        return False
    if all(getattr(each, "__dict__", {}).get("__file__") != str(path) for each in list(sys.modules.values())):
        return False
    header = b""
    with suppress(OSError):
        header = Path(cache_from_source(str(path))).read_bytes()[4:16]
    is_dated = header.startswith(bytes(4))
    return is_dated and header[4:] != struct.pack("<II", int(status.st_mtime) % 2**32, status.st_size)
