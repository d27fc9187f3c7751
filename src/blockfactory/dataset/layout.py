"""Where a dataset's files lie, and when one shard ends and the next begins."""

import glob
import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from blockfactory.errors import InputError

ASSETS = "meta/assets/"
CARD = "README.md"
BUILD = "meta/build.json"
EXTRAS = "meta/extras/"
HISTOGRAMS = "meta/histograms.json"
INFO = "meta/info.json"
PREVIEW = "preview.gif"  # only in a published dataset
RECIPE = "meta/recipe.yaml"
STATS = "meta/stats.json"
TASKS = "meta/tasks.parquet"

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
EPISODES_PATH = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"

MEGABYTE = 1 << 20
_BLOCK_BYTES = 4 * MEGABYTE

type Shard = tuple[int, int]  # chunk_index, file_index


@dataclass(frozen=True)
class ShardLimits:
    """A file takes no further episode once it has reached a limit, so its end depends on its past alone."""

    data_bytes: int = 100 * MEGABYTE  # before compression
    video_bytes: int = 200 * MEGABYTE
    video_frames: int = 20_000  # PyAV takes longer to open a longer file, and LeRobot opens one for each read
    episode_rows: int = 1000  # in one file of meta/episodes
    chunk_files: int = 1000

    def shard(self, number: int) -> Shard:
        """Where the file with this running number lies."""
        return divmod(number, self.chunk_files)


def shard_path(template: str, shard: Shard, video_key: str = "") -> str:
    """Fills in DATA_PATH, EPISODES_PATH or VIDEO_PATH, which gives a name relative to the dataset."""
    return template.format(chunk_index=shard[0], file_index=shard[1], video_key=video_key)


def list_files(folder: Path) -> list[str]:
    """The sorted relative names of everything but folders. A link is listed, and not followed."""
    names, pending = [], [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    names.append(prefix + entry.name)
    return sorted(names)


def is_litter(name: str) -> bool:
    """Whether a file manager left this file behind."""
    base = name.rpartition("/")[2]
    return base in (".DS_Store", ".directory", "Thumbs.db", "desktop.ini") or base.startswith("._")


def is_foreign(folder: Path) -> bool:
    """Whether the folder holds a LeRobot dataset that blockfactory did not write."""
    has_info, *are_ours = (os.path.lexists(folder / name) for name in (INFO, BUILD, RECIPE))
    return has_info and not any(are_ours)


def existing_file(folder: Path, name: str) -> Path:
    """The absolute path of a dataset's regular file, which no link or `..` may lead out of the folder."""
    path = Path(os.path.realpath(folder / name))
    if not path.is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{name}: leads out of the dataset's folder; copy the file in instead of linking it")
    if not path.is_file():
        raise InputError(f"{name}: {'is not a regular file' if path.exists() else 'is missing'}")
    return path


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's content, in hex."""
    total = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        # After each of `hashlib.file_digest`'s small blocks, a thread would wait for the interpreter lock.
        while block := file.read(_BLOCK_BYTES):
            total.update(block)
    return total.hexdigest()


def holds(folder: Path, hashes: Mapping[str, str]) -> bool:
    """Whether the folder has just these files and a card, and no build is or was at work beside it."""
    try:
        target = Path(os.path.realpath(folder))
        return (
            not any(target.parent.glob(f".{glob.escape(target.name)}.blockfactory-*"))
            and {name for name in list_files(folder) if not is_litter(name)} == {CARD, *hashes}
            and all(file_hash(existing_file(folder, name)) == hashes[name] for name in hashes)
        )
    except (OSError, InputError):
        return False


def some_of(names: Iterable[str]) -> str:
    """The first few names, and how many more there are, for a message."""
    ordered = sorted(names)
    return ", ".join(ordered[:3]) + (f" and {len(ordered) - 3} more" if len(ordered) > 3 else "")
