"""Keeps arrays that are slow to make, such as meshes and textures, between runs."""

import contextlib
import hashlib
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from blockfactory.runtime.claims import made_once
from blockfactory.runtime.files import write_atomically
from blockfactory.runtime.fingerprint import version

_FORMAT = b"1"


def prepared_dir() -> Path:
    """Where kernels and meshes are kept: apart from episodes, so emptying that cache compiles nothing."""
    chosen = os.environ.get("BLOCKFACTORY_PREPARED") or user_cache_path("blockfactory") / "prepared"
    return Path(chosen).expanduser()


def prepared(
    name: str,
    make: Callable[[], dict[str, NDArray[Any]]],
    files: Iterable[Path],
    libraries: Iterable[str],
    settings: object = None,
) -> dict[str, NDArray[Any]]:
    """What `make` returns, which must depend on nothing but these files, libraries and settings."""
    key = hashlib.sha256(_FORMAT + repr(settings).encode())
    for file in files:
        key.update(hashlib.sha256(file.read_bytes()).digest())
    key.update(repr([(library, version(library)) for library in libraries]).encode())
    path = prepared_dir() / "arrays" / f"{name}-{key.hexdigest()[:16]}.npz"
    return made_once(
        prepared_dir() / "claims" / path.stem, lambda: _load(path), lambda: _stored(path, make())
    )


def _load(path: Path) -> dict[str, NDArray[Any]] | None:
    # Damage shows as any of a dozen exceptions; the archive's checksums catch what would otherwise parse.
    with contextlib.suppress(Exception), path.open("rb") as stream, np.load(stream) as archive:
        return {member: archive[member] for member in archive["members"].tolist()}
    return None


def _stored(path: Path, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    # A folder that is full or read-only only costs time.
    with contextlib.suppress(OSError):
        np.savez(data := io.BytesIO(), allow_pickle=False, members=np.array(list(arrays)), **arrays)
        write_atomically(path, data.getvalue())
    return arrays
