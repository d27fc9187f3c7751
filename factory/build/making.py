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
from blockfactory.planner.robot import panda
from blockfactory.render.renderer import Renderer, make_renderer
from blockfactory.sim.backend import make_backend

# Each process sets up once. They import their heavy libraries late, so a build from the cache loads none.
backend_for = once(make_backend)
renderer_for = once(make_renderer)


@dataclass
class Effort:
    simulated: int = 0
    rendered: int = 0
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


def is_cached(order: Order, cache: Cache) -> bool:
    return cache.has(order.key) and all(cache.has(order.clip_key(camera)) for camera in order.cameras)


def make_episode(order: Order, cache: Cache) -> tuple[Episode, Effort]:
    effort = Effort()
    trajectory = cache.trajectory(order.key)
    if trajectory is None:
        with effort.stage("simulate"):
            trajectory = make_trajectory(order)
            cache.store_trajectory(order.key, trajectory)
        effort.simulated = 1
    clips = cached_clips(order, trajectory, cache)
    if len(clips) < len(order.cameras):
        with effort.stage("film"):
            clips |= film_missing(order, trajectory, clips, cache, renderer_for(order.renderer))
        effort.rendered = 1
    return Episode(order.entry, order.skill.name, order.region, trajectory, clips), effort


def cached_clips(order: Order, trajectory: Trajectory, cache: Cache) -> dict[str, Clip]:
    return {name: clip for name in order.cameras if (clip := cache.clip(order.clip_key(name), trajectory))}


def film_missing(
    order: Order,
    trajectory: Trajectory,
    present: Container[str],
    cache: Cache,
    renderer: Renderer,
    batch: int | None = None,
) -> dict[str, Clip]:
    from blockfactory.render.film import film

    missing = {name: camera for name, camera in order.cameras.items() if name not in present}
    clips = film(renderer, trajectory, missing, order.fps, order.codec, batch=batch)
    for name, clip in clips.items():
        cache.store_clip(order.clip_key(name), clip, trajectory)
    return clips


def make_trajectory(order: Order) -> Trajectory:
    from blockfactory.build.attempts import simulate

    [(_, trajectory)] = simulate([order], backend_for(order.backend, panda(), order.fps))
    return trajectory
