"""Evaluations and experiments, as the pages that the command line makes of them."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from blockfactory.errors import InputError
from blockfactory.evaluate.leaderboard import MOST_FILES, Entrant, Leaderboard
from blockfactory.evaluate.leaderboard_page import leaderboard_page
from blockfactory.evaluate.results import EpisodeResult, Results
from blockfactory.studio.folders import Folders, kind_of
from blockfactory.studio.versions import version_of

_MOST_FAILURES = 30
_FAILURE_KEYS = {"instruction", "failure", "entry", "split", "stress", "video", "transcript"}


@dataclass(frozen=True)
class Report:
    """A page of HTML, and what the studio shows around it."""

    page: bytes
    left_out: list[str] = field(default_factory=list)  # why, for each file that is not on the page
    failures: list[dict[str, Any]] = field(default_factory=list)  # the first few, those with a video first
    failed: int = 0


def report_of(folders: Folders, names: list[str], shared: bool = False) -> Report:
    """A stored page, or evaluations ranked together. `shared` counts only the problems that all have."""
    return _report(folders, tuple(names), shared, version_of(list(map(folders.path, names))))


@lru_cache(maxsize=4)
def _report(folders: Folders, names: tuple[str, ...], shared: bool, version: str) -> Report:
    if len(names) == 1 and kind_of(path := folders.path(names[0])) == "page":
        return Report(path.read_bytes())
    entrants, left_out = [], []
    for name in names[:MOST_FILES]:
        try:
            entrants.append(_entrant(folders, name))
        except InputError as error:
            left_out.append(str(error))
    if not entrants:
        raise InputError("\n".join(left_out))
    if len(names) > MOST_FILES:
        left_out.append(f"all files after the first {MOST_FILES}; tick those that you want to compare")
    page = leaderboard_page(Leaderboard.among(entrants, shared))
    each_ones = [[(its, each) for each in _failed(its.whole)] for its in entrants]
    failed = sorted(filter(None, chain(*zip_longest(*each_ones))), key=lambda pair: pair[1].video is None)
    return Report(page, left_out, [_failure(folders, *pair) for pair in failed[:_MOST_FAILURES]], len(failed))


def failure_video(folders: Folders, name: str, video: str) -> Path:
    """The path of a video, which must be one that the evaluation `name` lists."""
    results = folders.path(name)
    if not any(each.video == video for each in Results.load(results).episodes):
        raise InputError("that evaluation has no such video")
    path = folders.path(results.parent / video)
    if path.suffix != ".mp4" or not path.is_file():
        raise InputError(f"Its video is missing: {folders.name_of(path)}")
    return path


def _entrant(folders: Folders, name: str) -> Entrant:
    if not (path := folders.path(name)).exists():
        raise InputError(f"{name[:200]} is not there. It may have been moved or removed.")
    return Entrant.load(Path(folders.name_of(path)))


def _failed(results: Results) -> list[EpisodeResult]:
    return sorted((each for each in results.episodes if each.failure), key=lambda each: each.video is None)


def _failure(folders: Folders, entrant: Entrant, episode: EpisodeResult) -> dict[str, Any]:
    origin = {
        "name": entrant.file,
        "policy": entrant.name,
        "version": version_of([folders.path(entrant.file)]),
    }
    return episode.model_dump(include=_FAILURE_KEYS) | origin
