"""Makes a dataset appear at its place whole, or not at all."""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from blockfactory.dataset.hashes import flush
from blockfactory.dataset.layout import BUILD, list_files
from blockfactory.dataset.write.loadable import check_loadable
from blockfactory.errors import NO_ROOM, BlockfactoryError, InputError, room_for

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # macOS gives RENAME_SWAP the same number
_ROLES = "new", "old", "kept"
_ADVICE = (
    "What was there is unchanged, and the new dataset needs room beside it. Free some, or choose another"
    " --out, and run the same command again."
)


@contextmanager
def staged(out: Path, check: Callable[[], object], prepare: Callable[[Path, Path], None]) -> Iterator[Path]:
    """Gives an empty hidden folder beside `out`, which takes the place of `out` if the block succeeds.

    `check` raises if what `out` holds must stay. `prepare` gets the finished folder, and a path for scratch
    beside it. If `out` is a link, the link stays and the folder that it names is replaced.
    """
    check_loadable(out)
    target = Path(os.path.realpath(out))
    new, old, kept = (target.parent / f".{target.name}.blockfactory-{role}" for role in _ROLES)
    with room_for(f"the dataset in {out}", _ADVICE), ExitStack() as resources:
        try:
            _check_place(target, out)
            resources.callback(_remove_empty, [folder for folder in target.parents if not folder.exists()])
            target.parent.mkdir(parents=True, exist_ok=True)
            resources.enter_context(_locked(target, out))
            _tidy(target, old, new, kept)
            check()
            resources.callback(_tidy, target, old, new, kept)
            new.mkdir()
            if target.exists():
                shutil.copymode(target, new)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            raise InputError(f"cannot write to {out}: {_cause(error)}") from error
        yield new
        prepare(new, kept)
        _flush(new)
        try:
            check()
            if not (target.exists() and _exchange(new, target)):
                with suppress(FileNotFoundError):
                    target.rename(old)
                new.rename(target)
        except OSError as error:
            raise BlockfactoryError(f"cannot move the dataset to {out}: {_cause(error)}") from error


def check_outside_datasets(path: Path, out: Path, flag: str = "--out") -> None:
    """Raises an `InputError` if `path` lies inside a dataset. The message names `out` and `flag`."""
    for folder in Path(os.path.realpath(path)).parents:
        if os.path.isfile(folder / BUILD):  # noqa: PTH113 (pathlib's raises on an unreadable folder)
            raise InputError(
                f"{out} lies in the dataset {folder}, which must stay as built; choose another {flag}"
            )


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _check_place(target: Path, out: Path) -> None:
    check_outside_datasets(target, out)
    inside = f"choose a folder inside it, such as {out / 'dataset'}"
    if os.path.ismount(target):
        raise InputError(f"{out} is a mount point, which cannot be replaced; {inside}")
    # The shell that started us would be left in a deleted folder.
    with suppress(FileNotFoundError):
        if Path.cwd().is_relative_to(target):
            raise InputError(f"{out} is or holds the working directory; choose another folder")
    nearest = next(path for path in (target, *target.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write to {out}: {nearest} is not a folder")
    for folder in (nearest, target.parent):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise InputError(f"cannot write to {out}: {folder} is read-only")


@contextmanager
def _locked(target: Path, out: Path) -> Iterator[None]:
    path = target.parent / f".{target.name}.blockfactory-lock"
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BlockfactoryError(f"another build is writing {out}; wait for it, or choose another") from None
    try:
        yield
    finally:
        # Safe while it is held: filelock does not accept a lock on a file that has been removed.
        with suppress(OSError):
            path.unlink()
        lock.release()


def _tidy(target: Path, old: Path, *others: Path) -> None:
    """Clears up after any build, however far it came. One that ended between two renames is undone."""
    if old.exists() and not os.path.lexists(target):
        old.rename(target)
    for leftover in (old, *others):
        shutil.rmtree(leftover, ignore_errors=True)


def _flush(folder: Path) -> None:
    """Otherwise a power cut could keep the rename and lose the files' contents."""
    files = [folder / name for name in list_files(folder)]
    for path in files:
        flush(path)
    for path in {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}:
        with suppress(OSError):  # some file systems cannot do it for a folder
            flush(path)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system and the file system can."""
    libc = ctypes.CDLL(None, use_errno=True)
    one, other = os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        failed = libc.renamex_np(one, other, _RENAME_EXCHANGE)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM):
        raise OSError(code, os.strerror(code), str(second))
    return not failed


def _cause(error: OSError) -> str:
    return f"{error.strerror} ({error.filename})" if error.filename else str(error)
