"""Makes one episode, reusing what the cache has. Every way of running a build calls this."""

import time
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache as once

from blockfactory.build.cache.store import Cache
from blockfactory.build.spec import EpisodeSpec
from blockfactory.episode import Clip, Episode, Trajectory
from blockfactory.errors import room_for
from blockfactory.render import ahead
from blockfactory.render.renderer import Renderer, make_renderer
from blockfactory.runtime.prepared import prepared_dir
from blockfactory.sim.backend import make_backend

# Each process sets up once. They import their heavy libraries late, so a build from the cache loads none.
backend_for = once(make_backend)
renderer_for = once(make_renderer)
_counted = Counter[str]()  # the CPU seconds of all this process's stages


@dataclass
class Effort:
    """The work that was done for some episodes, not counting what came from the cache."""

    simulated: int = 0  # trajectories
    rendered: int = 0  # renders of them
    cpu_seconds: Counter[str] = field(default_factory=Counter)  # by stage

    def add(self, other: "Effort") -> None:
        self.simulated += other.simulated
        self.rendered += other.rendered
        self.cpu_seconds.update(other.cpu_seconds)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Adds the CPU seconds that this process spends in the `with` block to the named stage.

        Those of a stage within it are left out, whichever `Effort` counts them.
        """
        began = time.process_time() - _counted.total()
        yield
        spent = {name: time.process_time() - _counted.total() - began}
        self.cpu_seconds.update(spent)
        _counted.update(spent)


def cached_renders(spec: EpisodeSpec, cache: Cache) -> int:
    """How many of the spec's renders have all their clips in the cache."""
    return sum(
        all(cache.has(spec.clip_key(stream, render)) for stream in spec.videos)
        for render in range(spec.renders)
    )


def is_cached(spec: EpisodeSpec, cache: Cache) -> bool:
    """Whether the cache has files for the trajectory and all its clips. Their content is not checked."""
    return cache.has(spec.key) and cached_renders(spec, cache) == spec.renders


@contextmanager
def room_for_kernels() -> Iterator[None]:
    """Reports a full disk as no room for compiled kernels. The episode cache raises its own errors."""
    with room_for(f"compiled kernels in {prepared_dir()}", "Free some, or set BLOCKFACTORY_PREPARED."):
        yield


def make_episode(
    spec: EpisodeSpec, cache: Cache, render: int = 0, trajectory: Trajectory | None = None
) -> tuple[Episode, Effort]:
    """One render of the spec's episode, and the work it took. What the cache lacks is made and stored."""
    effort = Effort()
    if (trajectory := trajectory or cache.trajectory(spec.key)) is None:
        with effort.stage("simulate"), ahead.preparing(spec.renderer, spec.domain.robot):
            trajectory = make_trajectory(spec)
            cache.store_trajectory(spec.key, trajectory)
        effort.simulated = 1
    clips = cached_clips(spec, render, trajectory, cache)
    if len(clips) < len(spec.videos):
        with effort.stage("film"), ahead.compiling(spec.renderer, trajectory, spec.cameras):
            clips |= render_missing(spec, render, trajectory, clips, cache, renderer_for(spec.renderer))
        effort.rendered = 1
    return _episode(spec, render, trajectory, clips), effort


def cached_episode(
    spec: EpisodeSpec, cache: Cache, render: int, trajectory: Trajectory | None = None
) -> Episode | None:
    """One render of the episode from the cache, or None if any of its entries is missing or damaged."""
    if (trajectory := trajectory or cache.trajectory(spec.key)) is None:
        return None
    clips = cached_clips(spec, render, trajectory, cache)
    return _episode(spec, render, trajectory, clips) if len(clips) == len(spec.videos) else None


def _episode(spec: EpisodeSpec, render: int, trajectory: Trajectory, clips: dict[str, Clip]) -> Episode:
    look = spec.look(render).drawn
    return Episode(spec.entry, spec.skill.name, spec.region, spec.worded(trajectory), clips, render, look)


def cached_clips(spec: EpisodeSpec, render: int, trajectory: Trajectory, cache: Cache) -> dict[str, Clip]:
    """The clips of one render that the cache has for this trajectory, by the video stream's name."""
    clips = {stream.name: cache.clip(spec.clip_key(stream, render), trajectory) for stream in spec.videos}
    return {name: clip for name, clip in clips.items() if clip}


@room_for_kernels()
def render_missing(
    spec: EpisodeSpec,
    render: int,
    trajectory: Trajectory,
    present: Container[str],
    cache: Cache,
    renderer: Renderer,
    batch: int | None = None,
) -> dict[str, Clip]:
    """Renders, stores and returns the video streams not named in `present`, `batch` frames at a time."""
    from blockfactory.render.film import film, survey

    missing = [stream for stream in spec.videos if stream.name not in present]
    cameras = {each.camera: spec.cameras[each.camera] for each in missing if each.kind == "color"}
    maps, look = [each for each in missing if each.kind != "color"], spec.look(render)
    seed, video = spec.look_seed(render), spec.video
    clips = film(renderer, trajectory, cameras, spec.fps, video.codec, look, batch, seed, video.compression)
    clips |= survey(renderer, trajectory, spec.cameras, maps, spec.fps, look, batch)
    for stream in missing:
        cache.store_clip(spec.clip_key(stream, render), clips[stream.name], trajectory)
    return clips


@room_for_kernels()
def make_trajectory(spec: EpisodeSpec) -> Trajectory:
    """Plans and simulates the spec in this process until an attempt succeeds. It uses no cache."""
    from blockfactory.build.attempts import simulate

    [(_, trajectory)] = simulate([spec], backend_for(spec.backend, spec.domain.robot, spec.fps))
    return trajectory
