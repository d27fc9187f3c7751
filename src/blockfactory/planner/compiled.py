"""Compiles numeric kernels, and keeps the machine code between runs."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from blockfactory.planner.compiling.cache import KernelCache
from blockfactory.runtime.fingerprint import sources_in
from blockfactory.runtime.prepared import prepared_dir

_STUDIED = "0.68."  # the release of numba whose inner workings `compiling` relies on
_kernels: list[Any] = []


@cache
def _cache_dir(package: str) -> str:
    # Numba notices a change to a kernel's own file, but not to a kernel that it calls in another.
    folder = Path(str(sys.modules[package].__file__)).parent
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source))
    for path in sources_in("planner/compiled.py", "planner/compiling"):
        digest.update(path.read_bytes())
    return str(prepared_dir() / "kernels" / digest.hexdigest()[:16])


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Like `numba.njit(**options)`. A kernel may use only what its subpackage's kernel files define.

    A constant that one kernel passes to another is typed as any other number.
    """
    options |= {"error_model": "numpy"}

    def decorate(function: F) -> F:
        folder = _cache_dir(".".join(function.__module__.split(".")[:2]))
        if numba.__version__.startswith(_STUDIED):
            from blockfactory.planner.compiling.dispatcher import Kernel

            _kernels.append(Kernel(function, options, folder))
            return cast(F, _kernels[-1])
        compiled = numba.njit(**options)(function)
        if not options.get("no_cpython_wrapper"):  # one without is cached as part of its callers
            compiled._cache = KernelCache(function, folder)
        return cast(F, compiled)

    return decorate


def load_stored_kernels() -> bool:
    """Loads what earlier runs compiled of the kernels imported so far, and says whether there was any."""
    for each in _kernels:
        each.load_stored()
    return any(each.overloads for each in _kernels)
