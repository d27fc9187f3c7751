"""A dry run: what a build would make, what it would reuse, and roughly what it would cost."""

import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from blockfactory.build.batches import Crew
from blockfactory.build.cache import Cache
from blockfactory.build.making import cached_renders, make_episode, make_trajectory
from blockfactory.build.order import Order, orders
from blockfactory.build.processes import available_cores
from blockfactory.build.schedule import counts
from blockfactory.dataset.writer import write_dataset
from blockfactory.recipe.assets import recipe_assets
from blockfactory.recipe.model import Recipe

_SAMPLES = 12  # episodes simulated for their length; the mixture holds in every prefix, so the first will do


@dataclass(frozen=True)
class CellForecast:
    entry: str
    skill: str
    region: str
    episodes: int
    simulated: int  # trajectories in the cache
    filmed: int  # of those, the ones with all their clips


@dataclass(frozen=True)
class Forecast:
    cells: list[CellForecast]
    to_render: int  # renders that lack a clip
    workers: int
    frames: int
    bytes: int
    seconds: float | None  # unknown where starting an engine to find out would take minutes


def forecast(recipe: Recipe, workers: int | None = None) -> Forecast:
    """Costs are measured here and now, on a few episodes. Neither the cache nor any dataset changes."""
    crew = Crew.for_recipe(recipe, workers, "cpu")  # no engine is started
    cache, samples = Cache(), list[Order]()
    simulated, filmed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    renders = to_render = recipe.episodes * recipe.renders_per_episode
    for order in orders(recipe):
        if len(samples) < _SAMPLES:
            samples.append(order)
        elif not cache.root.is_dir():
            break
        if cache.has(order.key):
            simulated[order.entry, order.region] += 1
            done = cached_renders(order, cache)
            filmed[order.entry, order.region] += done == order.renders
            to_render -= done
    episodes = counts(recipe)
    cells = [
        CellForecast(
            cell.entry, cell.skill.name, cell.region, episodes.get(key, 0), simulated[key], filmed[key]
        )
        for cell in recipe.cells()
        for key in [(cell.entry, cell.region)]
    ]
    # Lengths and sizes differ little among back ends and renderers, so the default ones stand in for all.
    usual: dict[str, Any] = {"backend": Recipe.model_fields["backend"].default, "renderer": "embedded"}
    cost, workers = _measure(recipe, [replace(order, **usual) for order in samples]), crew.workers
    work = (recipe.episodes - simulated.total()) * cost.simulate + to_render * cost.film
    assemble = renders * cost.assemble
    seconds = max(assemble, (work + assemble) / min(workers, available_cores()))
    frames, size = round(renders * cost.frames), round(renders * cost.bytes)
    size += sum(path.stat().st_size for path in recipe_assets(recipe).values())
    return Forecast(cells, to_render, workers, frames, size, None if crew.physics else seconds)


@dataclass(frozen=True)
class _Cost:
    """Of an average episode; times are CPU seconds."""

    frames: float
    bytes: float
    simulate: float
    film: float
    assemble: float


def _measure(recipe: Recipe, samples: list[Order]) -> _Cost:
    with tempfile.TemporaryDirectory() as scratch:
        cache, folder = Cache(Path(scratch, "cache")), Path(scratch, "dataset")
        # The first episode loads kernels and meshes, which a build does only once.
        first, _ = make_episode(samples[0], Cache(Path(scratch, "warm-up")))
        began = time.process_time()
        frames = fmean(make_trajectory(order).frames for order in samples)
        simulate = (time.process_time() - began) / len(samples)
        last, effort = make_episode(samples[-1], cache)
        folder.mkdir()
        with effort.stage("assemble"):
            written = write_dataset(folder, recipe, [first, last], {}).frames
        size = sum(
            path.stat().st_size for name in ("data", "videos") for path in folder.glob(f"{name}/**/*.*")
        )
    film, assemble = (
        effort.cpu_seconds["film"] / last.trajectory.frames,
        effort.cpu_seconds["assemble"] / written,
    )
    return _Cost(frames, frames * size / written, simulate, frames * film, frames * assemble)
