"""Writes reports and results so that a reader, or a resumed run, never finds half of one."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from blockfactory.errors import InputError, room_for


def write_file(path: Path, data: bytes) -> None:
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        with room_for(str(path), "Free some space, or write it elsewhere"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(data)
                with suppress(OSError):
                    shutil.copymode(path, partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
