"""Ties an answer to one state of a dataset or report, so that the page never mixes two."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from blockfactory.dataset.layout import BUILD, INFO
from blockfactory.errors import InputError
from blockfactory.runtime.fingerprint import digest


def version_of(paths: Sequence[Path]) -> str:
    """A hash that changes when one of these datasets or files is written, replaced or removed."""
    return digest([_stamp(file) for path in paths for file in (path, path / BUILD, path / INFO)])


@contextmanager
def unchanged(paths: Sequence[Path], version: str | None) -> Iterator[None]:
    """Raises unless they have that version, or else their present one, both before the block and after."""
    version = version or version_of(paths)

    def check() -> None:
        if version_of(paths) != version:
            raise InputError("It has just changed on disk.")

    check()
    try:
        yield
    finally:
        check()  # this also explains a failure in the block


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return (status.st_ino, status.st_mtime_ns, status.st_size) if file.is_file() else ()
