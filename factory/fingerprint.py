"""Hashes that name cached results by all that went into them."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any


def digest(*parts: Any) -> str:
    """32 hex digits for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def fingerprint(sources: Iterable[Path], libraries: Iterable[str]) -> str:
    # Read as text, so that a checkout with other line endings counts as the same.
    return digest([path.read_text("utf-8") for path in sources], {name: version(name) for name in libraries})
