"""The floor: what physics and encoding alone take, with both cores at work."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.speed.pictures import our_batches
from benchmarks.speed.processes import CORES, CannotMeasure, on_all_cores
from benchmarks.speed.workloads import Workload
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import backend_for, make_episode
from blockfactory.build.spec import EpisodeSpec
from blockfactory.render.encode import ClipEncoder
from blockfactory.render.video.packing import packed

_EPISODES, _PIXELS = 48, 20_000_000  # large pictures get fewer episodes


def floor_seconds(workload: Workload, cache: Path) -> dict[str, float]:
    """A core's seconds for one frame, by part. `cache` has the workload's episodes."""
    pixels = sum(camera.width * camera.height for camera in workload.recipe().cameras.values())
    count = CORES * -(-min(_EPISODES, workload.episodes, _PIXELS // pixels) // CORES)
    spent = sum(on_all_cores(_share, [(workload, count, core, cache) for core in range(CORES)]), Counter())
    frames = spent.pop("frames")
    return {part: seconds / frames for part, seconds in spent.items()}


def _share(workload: Workload, count: int, core: int, cache: Path) -> Counter[str]:
    todo = workload.sample(count)[core::CORES]
    _episode(todo[0], Cache(cache))  # pays for loading
    return sum((_episode(spec, Cache(cache)) for spec in todo), Counter())


def _episode(spec: EpisodeSpec, cache: Cache) -> Counter[str]:
    """Steps the physics through the recorded actions, and encodes pictures that are drawn off the clock."""
    episode, _ = make_episode(spec, cache)
    trajectory, active = episode.trajectory, np.ones(1, bool)
    spent = Counter(frames=trajectory.frames)

    @contextmanager
    def clock(part: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        spent[part] += time.perf_counter() - began

    backend = backend_for(spec.backend, spec.domain.robot, spec.fps)
    with clock("physics"):
        backend.reset({0: trajectory.scene})
        for action in trajectory.actions:
            backend.step(action[None], active)
    with clock("encoding"):
        encoders = {
            name: ClipEncoder(camera.width, camera.height, spec.fps, spec.video.codec, spec.video.compression)
            for name, camera in spec.cameras.items()
        }
    for batch in our_batches(spec, trajectory):
        for name, encoder in encoders.items():
            pictures = [packed(frame[name]) for frame in batch]
            with clock("encoding"):
                for picture in pictures:
                    encoder.add_packed(picture)
    with clock("encoding"):
        clips = {name: encoder.finish() for name, encoder in encoders.items()}
    if any(clip.mp4 != episode.clips[name].mp4 for name, clip in clips.items()):
        raise CannotMeasure(f"the floor's videos of {spec} differ from the build's")
    return spent
