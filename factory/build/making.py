"""Makes one episode, reusing what the cache has. Every way of running a build calls this."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache as once

from blockfactory.build.cache import Cache
from blockfactory.build.order import Order
from blockfactory.episode import Episode, Trajectory
from blockfactory.planner.robot import panda
from blockfactory.render.renderer import make_renderer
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
    # Clips count only together with the trajectory that they show.
    clips = {
        name: clip for name in order.cameras if trajectory and (clip := cache.clip(order.clip_key(name)))
    }
    if trajectory is None:
        with effort.stage("simulate"):
            trajectory = make_trajectory(order)
            cache.store_trajectory(order.key, trajectory)
        effort.simulated = 1
    if missing := {name: camera for name, camera in order.cameras.items() if name not in clips}:
        from blockfactory.render.film import film

        with effort.stage("film"):
            for name, clip in film(
                renderer_for(order.renderer), trajectory, missing, order.fps, order.codec
            ).items():
                cache.store_clip(order.clip_key(name), clip)
                clips[name] = clip
        effort.rendered = 1
    return Episode(order.entry, order.skill.name, order.region, trajectory, clips), effort


def make_trajectory(order: Order) -> Trajectory:
    from blockfactory.build.attempts import simulate

    [(_, trajectory)] = simulate([order], backend_for(order.backend, panda(), order.fps))
    return trajectory
