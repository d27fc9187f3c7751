"""Trajectories and clips on disk, each in a file named for its key."""

import hashlib
import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from blockfactory.episode import Clip, Trajectory
from blockfactory.errors import BlockfactoryError
from blockfactory.fingerprint import platform_name
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene

_LAYOUT = "v3"  # raise it when what a file holds changes
_ARRAYS = ("joints", "block_poses", "actions", "rewards", "successes", "noise", "knocks", "contact_forces")
_DAMAGE = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Cache:
    """A file appears whole or not at all, and one that fails its checksums counts as missing."""

    def __init__(self, root: Path | None = None) -> None:
        default = os.environ.get("BLOCKFACTORY_CACHE") or user_cache_path("blockfactory") / "episodes"
        self.root = (root or Path(default)).expanduser().absolute()

    def has(self, key: str) -> bool:
        return os.path.isfile(self._path(key))  # noqa: PTH113 (pathlib's raises on an unreadable folder)

    def trajectory(self, key: str) -> Trajectory | None:
        arrays = self._read(key, ("about", *_ARRAYS))
        if arrays is None:
            return None
        about = json.loads(arrays.pop("about").tobytes())
        about |= {"scene": Scene.from_json(about["scene"]), "failures": tuple(about["failures"])}
        return Trajectory(**(about | arrays))

    def store_trajectory(self, key: str, trajectory: Trajectory) -> None:
        about = {name: value for name, value in vars(trajectory).items() if name not in _ARRAYS}
        text = json.dumps(about | {"scene": trajectory.scene.to_json()})
        arrays = {name: getattr(trajectory, name) for name in _ARRAYS}
        self._write(key, about=np.frombuffer(text.encode(), np.uint8), **arrays)

    def clip(self, key: str, trajectory: Trajectory) -> Clip | None:
        """Only if it shows this very trajectory: a GPU that simulates a lost one again may give another."""
        arrays = self._read(key, ("mp4", "histogram", "shows"))
        if arrays is None or not np.array_equal(arrays.pop("shows"), _checksum(trajectory)):
            return None
        return Clip(arrays.pop("mp4").tobytes(), arrays.pop("histogram"), labels=arrays)

    def store_clip(self, key: str, clip: Clip, trajectory: Trajectory) -> None:
        mp4 = np.frombuffer(clip.mp4, np.uint8)
        self._write(key, mp4=mp4, histogram=clip.histogram, shows=_checksum(trajectory), **clip.labels)

    def _path(self, key: str) -> Path:
        return self.root / _LAYOUT / platform_name() / key[:2] / f"{key}.npz"

    def _read(self, key: str, needed: tuple[str, ...]) -> dict[str, Array] | None:
        """All of the file's arrays."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                names = {*needed, *(name.removesuffix(".npy") for name in archive.namelist())}
                if archive.testzip() is not None:
                    return None
                return {name: np.lib.format.read_array(archive.open(f"{name}.npy")) for name in names}
        except _DAMAGE:
            return None

    def _write(self, key: str, **arrays: Any) -> None:
        path = self._path(key)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    np.savez(file, allow_pickle=False, **arrays)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise BlockfactoryError(
                f"cannot write to the cache in {self.root}: {error.strerror}."
                " Set BLOCKFACTORY_CACHE to use another folder."
            ) from error


def _checksum(trajectory: Trajectory) -> Array:
    states = trajectory.joints.tobytes() + trajectory.block_poses.tobytes()
    return np.frombuffer(hashlib.sha256(states).digest(), np.uint8)
