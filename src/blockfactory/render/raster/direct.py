"""Calls a kernel without working out its arguments' types each time, which costs as much as some kernels."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast

import numba

from blockfactory.runtime.claims import Busy

type _Calls = list[tuple[Any, tuple[Any, ...]]]  # kernels, with their arguments' types

_noted: ContextVar[_Calls | None] = ContextVar("noted", default=None)


def direct[F: Callable[..., Any]](kernel: F) -> F:
    """The types of the first call's arguments must be those of every later one. Nothing checks that."""
    compiled: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if (noted := _noted.get()) is not None:
            noted.append((kernel, tuple(map(numba.typeof, arguments))))
            return 0
        compiled = compiled or cast(Any, kernel).compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(F, call)


def compile_ahead(dry_run: Callable[[], object]) -> None:
    """Compiles the direct kernels that `dry_run` calls, but for those that another process has begun.

    In the dry run they do nothing and return 0, so it must keep nothing that they would have written.
    """
    noted: _Calls = []
    token = _noted.set(noted)
    try:
        dry_run()
    finally:
        _noted.reset(token)
    for kernel, signature in reversed(noted):  # the process that is drawing starts from the first
        with suppress(Busy):
            kernel.compile(signature)
