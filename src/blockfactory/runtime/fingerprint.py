"""Hashes that name cached results by all that went into them."""

import hashlib
import json
import math
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parents[1]
_NUMPYS = (np.sin, np.cos, np.arccos, np.arctan, np.exp)
_C_LIBRARYS = (math.sin, math.cos, math.atan, math.exp)

version = cache(metadata.version)  # each call searches the path and parses a package's whole description


def digest(*parts: Any) -> str:
    """A hash of JSON values, as 32 hex digits."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def sources_in(*places: str) -> list[Path]:
    """Our source files in these folders, at any depth, or of these names. Each is relative to the package."""
    return [file for place in places for file in _sources_at(PACKAGE / place)]


@cache
def _sources_at(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def fingerprint(sources: Iterable[Path], libraries: Iterable[str]) -> str:
    """A hash of these source files' text and these libraries' versions."""
    # Read as text, so that a checkout with other line endings counts as the same.
    return digest([path.read_text("utf-8") for path in sources], {name: version(name) for name in libraries})


@cache
def platform_name() -> str:
    """Names this platform. Machines with the same name make the same trajectories, to the last bit.

    The C library and numpy pick their routines by the processor's features, so the name ends with a hash of
    some of their results.
    """
    values = np.arange(1, 8192) / 8192
    results = [function(values * scale) for function in _NUMPYS for scale in (0.1, 1.0)]
    results += [np.array([function(x) for x in (values * 3).tolist()]) for function in _C_LIBRARYS]
    sample = hashlib.sha256(np.concatenate(results).tobytes()).hexdigest()[:6]
    python = f"py{sys.version_info.major}.{sys.version_info.minor}"  # its `sum` and `math` change too
    return "-".join(filter(None, [sys.platform, platform.machine(), *platform.libc_ver(), python, sample]))
