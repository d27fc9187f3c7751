"""Refuses a build that the disks cannot hold, before it begins."""

import os
import shutil
import sys
from collections import Counter
from concurrent.futures import Executor
from pathlib import Path

from rich.filesize import decimal

from blockfactory.build.cache.store import Cache
from blockfactory.build.estimates.forecast import forecast
from blockfactory.episode import video_streams
from blockfactory.errors import BlockfactoryError
from blockfactory.recipe.model import Recipe

# A bound on an episode's size, about 20 times the usual. Only a build that may not fit by it is measured.
_SECONDS, _ROW_BYTES, _PIXEL_BYTES = 45, 2000, 0.25


def check_room(recipe: Recipe, out: Path, cache: Cache | None, kept: int, workers: Executor) -> None:
    """Raises if the dataset and its cache entries would not fit on their disks.

    `kept` trajectories come from an earlier release, and do not pass through the cache. One of the `workers`
    makes any sample episodes, which would leave a simulator and a renderer in this process's memory.
    """
    renders = recipe.episodes * recipe.renders_per_episode
    cameras = (recipe.cameras[each.camera] for each in video_streams(recipe.cameras, recipe.include))
    frame_bytes = _ROW_BYTES + _PIXEL_BYTES * sum(camera.width * camera.height for camera in cameras)
    places = [_nearest(out), *([_nearest(cache.root)] if cache else [])]
    if all(2 * renders * _SECONDS * recipe.fps * frame_bytes < _free(place) for place in places):
        return
    found = workers.submit(forecast, recipe).result()
    new = renders - kept * recipe.renders_per_episode
    cached = round(found.cache_bytes * min(1, new / (found.to_render or renders)))
    needs, sizes = Counter[int](), (found.bytes, cached)
    for place, size in zip(places, sizes, strict=False):
        needs[place.stat().st_dev] += size
    for place in places:
        if (need := needs[place.stat().st_dev]) > (free := _free(place)):
            uses = f"the dataset takes about {decimal(sizes[0])}"
            uses += f", and the cache {decimal(sizes[1])} more" if cache and sizes[1] else ""
            raise BlockfactoryError(
                f"no room for this build: {uses}. The disk of {place} needs {decimal(need)}, and has"
                f" {decimal(free)} free. Ask for fewer episodes, smaller pictures or another"
                " `video.compression`, or choose another --out"
                + "; BLOCKFACTORY_CACHE moves the cache, and --no-cache does without it"
                * bool(cache)
            )


def _nearest(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    return next(folder for folder in (real, *real.parents) if os.path.isdir(folder))  # noqa: PTH112 (never raises)


def _free(folder: Path) -> int:
    """Some network file systems report no size at all."""
    usage = shutil.disk_usage(folder)
    return usage.free if usage.total else sys.maxsize
