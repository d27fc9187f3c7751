"""Trajectories, clips and rows on disk, each in a file named for its key.

A key is SERIES/RANK. A series, such as one cell's trajectories or one camera's clips of them, has a folder
for each thousand ranks. So folders stay small, and a few listings show all that is there.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from blockfactory.build.cache.entries import Entry, packed, unpacked
from blockfactory.episode import Clip, Trajectory
from blockfactory.errors import NO_ROOM, BlockfactoryError, InputError
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene
from blockfactory.runtime import files
from blockfactory.runtime.fingerprint import platform_name
from blockfactory.runtime.paths import from_home

LAYOUT = "v5"  # raise it when a file changes and its key does not
SUFFIX = ".entry"
PARTIALS = f"{LAYOUT}/partial"
_ARRAYS = (
    "joints",
    "block_poses",
    "actions",
    "rewards",
    "successes",
    "noise",
    "gripper_noise",
    "disturbances",
    "contact_forces",
)
_FOLDER_SIZE = 1000
_PLACES = {f"{place}{SUFFIX}": place for place in range(_FOLDER_SIZE)}


def cache_root(chosen: Path | None = None) -> Path:
    """The chosen folder, or BLOCKFACTORY_CACHE, or one in the user's cache folder."""
    default = os.environ.get("BLOCKFACTORY_CACHE") or user_cache_path("blockfactory") / "episodes"
    return from_home(chosen or default).absolute()


class Cache:
    """The episode cache. Writes are atomic, and an entry that fails its checksums counts as missing."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = cache_root(root)

    def has(self, key: str) -> bool:
        """Whether the key has a file. Its content is not checked."""
        return os.path.isfile(self.path(key))  # noqa: PTH113 (pathlib's raises on an unreadable folder)

    def present(self, series: str, count: int) -> Array:
        """For each rank below `count`, whether the series has a file for it. No file is opened."""
        folders = -(-count // _FOLDER_SIZE)
        found = np.zeros((folders, _FOLDER_SIZE + 1), bool)  # other names land in the last column
        for number in range(folders):
            with suppress(OSError):
                names = os.listdir(self.path(f"{series}/{number * _FOLDER_SIZE}").parent)  # noqa: PTH208 (faster)
                found[number, [_PLACES.get(name, _FOLDER_SIZE) for name in names]] = True
        return found[:, :-1].ravel()[:count]

    def entry(self, key: str) -> Entry | None:
        """What was stored, or None if it is missing or damaged."""
        return unpacked(key, self.read_entry(key))

    def store(self, key: str, entry: Entry) -> None:
        self.write_entry(key, packed(key, entry))

    def trajectory(self, key: str) -> Trajectory | None:
        """The stored trajectory, or None if it is missing or damaged."""
        if (entry := self.entry(key)) is None:
            return None
        parsed = {"scene": Scene.from_json(entry.about["scene"]), "failures": tuple(entry.about["failures"])}
        return Trajectory(**{**entry.about, **parsed, **entry.arrays})

    def store_trajectory(self, key: str, trajectory: Trajectory) -> None:
        about = {name: value for name, value in vars(trajectory).items() if name not in _ARRAYS}
        arrays = {name: getattr(trajectory, name) for name in _ARRAYS}
        self.store(key, Entry(about | {"scene": trajectory.scene.to_json()}, arrays))

    def clip(self, key: str, trajectory: Trajectory) -> Clip | None:
        """The stored clip, if it shows exactly this trajectory: a GPU may simulate a lost one differently."""
        if (entry := self.entry(key)) is None or entry.about != checksum(trajectory):
            return None
        labels = dict(entry.arrays)
        return Clip(entry.content, labels.pop("histogram"), labels)

    def store_clip(self, key: str, clip: Clip, trajectory: Trajectory) -> None:
        self.store(key, Entry(checksum(trajectory), {"histogram": clip.histogram, **clip.labels}, clip.mp4))

    def note(self, key: str) -> Any:
        """The JSON value that was stored, or None."""
        return entry.about if (entry := self.entry(key)) else None

    def store_note(self, key: str, value: Any) -> None:
        self.store(key, Entry(value))

    def export(self, key: str) -> bytes | None:
        """An undamaged entry as bytes, for `receive` on another machine; else None."""
        data = self.read_entry(key)
        return None if unpacked(key, data) is None else data

    def receive(self, key: str, data: bytes) -> None:
        """Stores what `export` gave, unless it is damaged or was made for another key."""
        if unpacked(key, data) is None:
            raise BlockfactoryError(f"the cache entry {key} arrived damaged, or was made for another key")
        self.write_entry(key, data)

    def discard(self, key: str) -> None:
        with suppress(OSError):
            self.path(key).unlink()

    def read_entry(self, key: str) -> bytes:
        """An entry's bytes, unchecked, and empty if it is missing. All reading goes through here."""
        path, data = self.path(key), b""
        with suppress(OSError):
            data = path.read_bytes()
            os.utime(path)  # pruning goes by last use, and few systems keep the time of access
        return data

    def write_entry(self, key: str, data: bytes) -> None:
        """Stores an entry's bytes, unchecked. All writing goes through here."""
        try:
            files.write_atomically(self.path(key), data, self.root / PARTIALS)
        except OSError as error:
            raise BlockfactoryError(self._cannot_write(error)) from error

    def check_outside(self, out: Path) -> None:
        """Refuses an output folder that contains the cache, since a build replaces that folder."""
        if Path(os.path.realpath(self.root)).is_relative_to(os.path.realpath(out)):
            raise InputError(
                f"the cache {self.root} lies in {out}, which the dataset replaces whole;"
                " choose another --out, or set BLOCKFACTORY_CACHE to another folder"
            )

    def sweep(self) -> None:
        """Removes what killed processes left half written, and nothing that a live one is writing."""
        files.sweep(self.root / PARTIALS)
        with suppress(OSError):
            (self.root / PARTIALS).rmdir()

    @contextmanager
    def swept(self) -> Iterator[None]:
        """Sweeps before a build, to make room, and after it, to clean up after its own workers."""
        self.sweep()
        try:
            yield
        finally:
            self.sweep()

    def path(self, key: str) -> Path:
        series, _, rank = key.rpartition("/")
        folder, place = divmod(int(rank), _FOLDER_SIZE)
        return self.root / f"{LAYOUT}/{platform_name()}/{series}/{folder}/{place}{SUFFIX}"

    def _cannot_write(self, error: OSError) -> str:
        first = "Free some room with `blockfactory cache`, or set" if error.errno in NO_ROOM else "Set"
        return (
            f"cannot write to the cache in {self.root}: {error.strerror}."
            f" {first} BLOCKFACTORY_CACHE to use another folder."
        )


class Scratch(Cache):
    """A cache for entries that are not kept. `setting` is the option that errors name to move its folder."""

    def __init__(self, root: Path, setting: str) -> None:
        super().__init__(root)
        self._setting = setting

    def _cannot_write(self, error: OSError) -> str:
        return (
            f"cannot write episodes to the scratch folder {self.root}: {error.strerror}."
            f" Free some room on its disk, or choose another {self._setting}."
        )


@contextmanager
def temporary_cache() -> Iterator[Cache]:
    """A cache in a temporary folder, which is removed on exit."""
    with TemporaryDirectory(prefix="blockfactory-") as folder:
        yield Scratch(Path(folder), "TMPDIR")


def checksum(trajectory: Trajectory) -> str:
    """Tells apart the trajectories that a GPU has made under one key."""
    return hashlib.sha256(trajectory.joints.tobytes() + trajectory.block_poses.tobytes()).hexdigest()
