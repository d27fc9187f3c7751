"""Makes one episode, reusing what the cache has. Every way of running a build calls this."""

import time
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache as once

from blockfactory.build.cache import Cache
from blockfactory.build.order import Order
from blockfactory.episode import Clip, Episode, Trajectory
from blockfactory.errors import room_for
from blockfactory.planner.compiled import prepared_dir
from blockfactory.planner.robot import panda
from blockfactory.render.renderer import Renderer, make_renderer
from blockfactory.sim.backend import make_backend

# Each process sets up once. They import their heavy libraries late, so a build from the cache loads none.
backend_for = once(make_backend)
renderer_for = once(make_renderer)


@dataclass
class Effort:
    simulated: int = 0  # trajectories
    rendered: int = 0  # renders of them
    cpu_seconds: Counter[str] = field(default_factory=Counter)  # by stage

    def add(self, other: "Effort") -> None:
        self.simulated += other.simulated
        self.rendered += other.rendered
        self.cpu_seconds.update(other.cpu_seconds)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self.cpu_seconds.update({name: time.process_time() - began})


def cached_renders(order: Order, cache: Cache) -> int:
    """How many of the order's renders have all their clips."""
    return sum(
        all(cache.has(order.clip_key(footage, render)) for footage in order.footage)
        for render in range(order.renders)
    )


def is_cached(order: Order, cache: Cache) -> bool:
    return cache.has(order.key) and cached_renders(order, cache) == order.renders


@contextmanager
def room_for_kernels() -> Iterator[None]:
    """The episode cache speaks for itself, and nothing else writes while episodes are made."""
    with room_for(f"compiled kernels in {prepared_dir()}", "Free some, or set BLOCKFACTORY_PREPARED."):
        yield


def make_episode(order: Order, cache: Cache, render: int = 0) -> tuple[Episode, Effort]:
    effort = Effort()
    trajectory = cache.trajectory(order.key)
    if trajectory is None:
        with effort.stage("simulate"):
            trajectory = make_trajectory(order)
            cache.store_trajectory(order.key, trajectory)
        effort.simulated = 1
    clips = cached_clips(order, render, trajectory, cache)
    if len(clips) < len(order.footage):
        with effort.stage("film"):
            clips |= film_missing(order, render, trajectory, clips, cache, renderer_for(order.renderer))
        effort.rendered = 1
    return _episode(order, render, trajectory, clips), effort


def cached_episode(
    order: Order, cache: Cache, render: int, trajectory: Trajectory | None = None
) -> Episode | None:
    """None if any of its entries is missing or damaged."""
    if (trajectory := trajectory or cache.trajectory(order.key)) is None:
        return None
    clips = cached_clips(order, render, trajectory, cache)
    return _episode(order, render, trajectory, clips) if len(clips) == len(order.footage) else None


def _episode(order: Order, render: int, trajectory: Trajectory, clips: dict[str, Clip]) -> Episode:
    look = order.look(render).drawn
    return Episode(order.entry, order.skill.name, order.region, trajectory, clips, render, look)


def cached_clips(order: Order, render: int, trajectory: Trajectory, cache: Cache) -> dict[str, Clip]:
    clips = {
        footage.name: cache.clip(order.clip_key(footage, render), trajectory) for footage in order.footage
    }
    return {name: clip for name, clip in clips.items() if clip}


@room_for_kernels()
def film_missing(
    order: Order,
    render: int,
    trajectory: Trajectory,
    present: Container[str],
    cache: Cache,
    renderer: Renderer,
    batch: int | None = None,
) -> dict[str, Clip]:
    from blockfactory.render.film import film, survey

    missing = [footage for footage in order.footage if footage.name not in present]
    cameras = {each.camera: order.cameras[each.camera] for each in missing if each.kind == "color"}
    surveys, look = [each for each in missing if each.kind != "color"], order.look(render)
    clips = film(renderer, trajectory, cameras, order.fps, order.codec, look, batch, order.look_seed(render))
    clips |= survey(renderer, trajectory, order.cameras, surveys, order.fps, look, batch)
    for footage in missing:
        cache.store_clip(order.clip_key(footage, render), clips[footage.name], trajectory)
    return clips


@room_for_kernels()
def make_trajectory(order: Order) -> Trajectory:
    from blockfactory.build.attempts import simulate

    [(_, trajectory)] = simulate([order], backend_for(order.backend, panda(), order.fps))
    return trajectory
