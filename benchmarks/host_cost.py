"""What the serial part of the step loop costs for each world and control step, apart from the simulator."""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from blockfactory.build.attempts import simulate
from blockfactory.build.batches import most_blocks
from blockfactory.build.cache import Cache
from blockfactory.build.making import make_trajectory
from blockfactory.build.order import orders
from blockfactory.build.processes import available_cores, process_pool
from blockfactory.planner.robot import panda
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.model import Recipe
from blockfactory.sim.backend import make_backend

ALLOWED = 0.5  # ms for each world and step: 100 times real time at 20 fps
ISAAC_REFILLS = 20  # the back end is timed over at least so many, and at least three steps


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            began = time.thread_time()
            result = function(*arguments, **options)
            self.seconds += time.thread_time() - began
            return result

        return timed


def loop_cost(recipe: Recipe, worlds: int) -> tuple[float, float]:
    """CPU seconds for each frame in runner, controllers, pool traffic and cache; and frames for each episode.

    The loop is the same for every back end, so MuJoCo stands in, and its time is taken off.
    """
    backend, physics = make_backend("mujoco", panda(), recipe.fps, worlds), Stopwatch()
    for method in ("reset", "step", "read"):
        setattr(backend, method, physics.around(getattr(backend, method)))
    with tempfile.TemporaryDirectory() as folder, process_pool(available_cores()) as pool:
        cache, frames, began = Cache(Path(folder)), 0, time.process_time()
        for order, trajectory in simulate(orders(recipe), backend, pool):
            cache.store_trajectory(order.key, trajectory)
            frames += trajectory.frames
        return (time.process_time() - began - physics.seconds) / frames, frames / recipe.episodes


def isaac_cost(recipe: Recipe, worlds: int, length: float, device: str) -> float:
    """CPU seconds for each world and step in the Isaac Lab back end, outside the simulator's own step.

    Worlds are refilled as often as episodes of this length end.
    """
    backend = make_backend("isaaclab", panda(), recipe.fps, worlds, most_blocks(recipe), device)
    scenes = [order.problem(0).scene for order in orders(recipe)][:worlds]
    actions = np.array([[*scene.arm_start, 0] for scene in scenes], np.float32)
    backend.reset(dict(enumerate(scenes)))

    def frame(refills: int) -> None:
        if refills:
            backend.reset(dict(enumerate(scenes[:refills])))
        backend.read()
        backend.step(actions, np.ones(worlds, bool))

    frame(1)
    whole, physics = Stopwatch(), Stopwatch()
    backend._advance = physics.around(backend._advance)
    steps = max(3, math.ceil(ISAAC_REFILLS * length / worlds))
    for refills in np.diff(np.ceil(np.arange(steps + 1) * worlds / length)):
        whole.around(frame)(int(refills))
    return (whole.seconds - physics.seconds) / steps / worlds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", type=int, default=[32, 256, 1024])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    rows = []
    for worlds in arguments.worlds:
        recipe = load_recipe("stack_heavy", [f"episodes={max(worlds, 128)}"])
        make_trajectory(next(orders(recipe)))  # loads the kernels
        loop, length = loop_cost(recipe, worlds)
        isaac = isaac_cost(recipe, worlds, length, arguments.device)
        rows.append((worlds, loop * 1000, isaac * 1000))
    print(f"ms for each world and step (allowed: {ALLOWED})\nworlds    loop  back end   total   ms a step")
    for worlds, loop, isaac in rows:
        print(f"{worlds:>6}{loop:>8.3f}{isaac:>10.3f}{loop + isaac:>8.3f}{(loop + isaac) * worlds:>12.1f}")
    return int(any(loop + isaac >= ALLOWED for _, loop, isaac in rows))


if __name__ == "__main__":
    raise SystemExit(main())
