"""Keeps arrays that are slow to make, such as meshes and textures, between runs."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from blockfactory.planner.compiled import prepared_dir
from blockfactory.planner.geometry import Array

_FORMAT = b"1"


def prepared(
    name: str,
    make: Callable[[], dict[str, Array]],
    files: Iterable[Path],
    libraries: Iterable[str],
    settings: object = None,
) -> dict[str, Array]:
    """What `make` returns, which must depend on nothing but these files, libraries and settings."""
    key = hashlib.sha256(_FORMAT + repr(settings).encode())
    for file in files:
        key.update(hashlib.sha256(file.read_bytes()).digest())
    key.update(repr([(library, version(library)) for library in libraries]).encode())
    path = prepared_dir() / "render" / f"{name}-{key.hexdigest()[:16]}.npz"
    # Damage shows as any of a dozen exceptions; the archive's checksums catch what would otherwise parse.
    with contextlib.suppress(Exception), path.open("rb") as stream, np.load(stream) as archive:
        return {member: archive[member] for member in archive["members"].tolist()}
    arrays = make()
    # A folder that is full or read-only only costs time.
    with contextlib.suppress(OSError):
        _write(path, arrays)
    return arrays


def _write(path: Path, arrays: dict[str, Array]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            np.savez(stream, allow_pickle=False, members=np.array(list(arrays)), **arrays)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
