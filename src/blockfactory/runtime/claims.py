"""Has one process make what many need, such as a compiled kernel, while the others do something else.

A claim is a lock on an empty file, so it ends with its process. It only saves work: where locks or writes
fail, or the claimant is stuck, each process makes its own.
"""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from blockfactory.heartbeat import beat

_POLL = 0.02  # seconds
_MOST_POLLS = 3000  # a minute; a process of another build may be stopped for good, as by Ctrl-Z

_chores: ContextVar[list[Callable[[], object]] | None] = ContextVar("chores", default=None)
_may_wait = ContextVar("may_wait", default=True)


class Busy(Exception):
    """A chore needs what another process is making."""


@contextmanager
def meanwhile(*chores: Callable[[], object]) -> Iterator[None]:
    """In this block, `made_once` does these before it waits. They should make what will be needed next.

    A chore ends where it would have to wait too, or where it fails: the work itself then meets that error.
    """
    with _setting(_chores, list(chores)):
        yield


def made_once[T](claim: Path, load: Callable[[], T | None], make: Callable[[], T]) -> T:
    """What `load` finds, if need be once another process has stored it; or else what `make` gives.

    `make` should store it for the others.
    """
    if (found := load()) is not None:
        return found
    with _locked(claim, fcntl.LOCK_EX) as is_ours:
        if is_ours:
            return _made(load, make)
    if not _may_wait.get():
        raise Busy
    chores = _chores.get() or []
    for _ in range(_MOST_POLLS):
        with _locked(claim, fcntl.LOCK_SH) as is_free:
            if is_free:
                break
        beat()
        if chores:
            with _setting(_may_wait, False), suppress(Exception):
                chores.pop(0)()
        else:
            time.sleep(_POLL)
    # With no claim, or on a full disk the processes would make it one after another.
    return _made(load, make)


def _made[T](load: Callable[[], T | None], make: Callable[[], T]) -> T:
    # Others may wait for this, so it is neither given up nor put off.
    with _setting(_chores, None), _setting(_may_wait, True):
        return make() if (found := load()) is None else found


@contextmanager
def _locked(path: Path, kind: int) -> Iterator[bool]:
    """False if another process is in the way."""
    file, is_locked = None, True
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        fcntl.flock(file := path.open("a+b"), kind | fcntl.LOCK_NB)
    except OSError as error:
        is_locked = not isinstance(error, BlockingIOError)
    try:
        yield is_locked
    finally:
        if file:
            file.close()


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
