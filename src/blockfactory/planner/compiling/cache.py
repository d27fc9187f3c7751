"""Numba's cache of a kernel's machine code, in a folder of our choice."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):
    """Damaged files count as missing."""

    def __init__(self, function: Callable[..., Any], folder: str) -> None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._load(signature, context)
        except Exception:  # as after a power cut; with an empty index it is compiled anew
            with suppress(OSError):
                self.flush()
            return None

    def _load(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, context)
