"""Compiles numeric kernels, and keeps the machine code between runs."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from platformdirs import user_cache_path


def prepared_dir() -> Path:
    """Where kernels and meshes are kept: apart from episodes, so emptying that cache compiles nothing."""
    chosen = os.environ.get("BLOCKFACTORY_PREPARED") or user_cache_path("blockfactory") / "prepared"
    return Path(chosen).expanduser()


@cache
def _cache_dir(source_dir: Path) -> str:
    # Numba notices a change to a kernel's own file, but not to a kernel that it calls in another.
    sources = (path.read_bytes() for path in sorted(source_dir.glob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source))
    return str(prepared_dir() / "kernels" / digest.hexdigest()[:16])


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Like `numba.njit(**options)`. A kernel may call kernels and read constants of its own folder only."""

    def decorate(function: F) -> F:
        users_dir = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = _cache_dir(Path(function.__code__.co_filename).parent)
        try:
            return cast(F, numba.njit(cache=True, error_model="numpy", **options)(function))
        finally:
            numba.config.CACHE_DIR = users_dir

    return decorate
