"""A dry run: what a build would make, what it would reuse, and roughly what it would cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from blockfactory.build.cache.receipt import Receipt
from blockfactory.build.cache.store import Cache
from blockfactory.build.estimates.costs import measure_levels
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.lengths import likely_counts
from blockfactory.build.spec import EpisodeSpec, first_specs, specs
from blockfactory.dataset.layout import CARD
from blockfactory.dataset.manifest import read_build
from blockfactory.recipe.assets.store import recipe_assets
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.outputs import Compression

_SAMPLES = 8  # episodes whose length is taken; the mixture holds in every prefix, so the first will do
_HASHED_BYTES_A_SECOND = 1e9


@dataclass(frozen=True)
class CellForecast:
    """How many episodes one cell (an entry in a region) gets, and how many of them are cached."""

    entry: str
    skill: str
    region: str
    episodes: int
    simulated: int  # trajectories in the cache
    filmed: int  # of those, the ones with all their clips


@dataclass(frozen=True)
class Forecast:
    """The work that a build has left, its estimated wall-clock time, and the size of its dataset."""

    cells: list[CellForecast]
    to_simulate: int
    to_render: int  # renders that lack a clip
    workers: int
    frames: int
    bytes: int
    seconds: float | None  # unknown where starting an engine to find out would take minutes
    up_to_date: bool = False  # the folder already holds the dataset, whatever the cache has
    cache_bytes: int = 0  # that the cache gains at most


def forecast(recipe: Recipe, workers: int | None = None, out: Path | None = None) -> Forecast:
    """Estimates a build by measuring a few episodes. Neither the cache nor any dataset changes."""
    own = recipe.video.compression
    return forecast_levels(recipe, [own], workers, out)[own]


def forecast_levels(
    recipe: Recipe, levels: Sequence[Compression], workers: int | None = None, out: Path | None = None
) -> dict[Compression, Forecast]:
    """The `forecast` for each of some `levels` of `video.compression`, the recipe's among them."""
    resources = BuildResources.for_recipe(recipe, workers, "cpu")  # no engine is started
    cache, episodes = Cache(), likely_counts(recipe)
    found = {level: _work(_at(recipe, level), episodes, cache, resources.workers, out) for level in levels}
    if all(work.up_to_date for work in found.values()):
        return found
    simulates = any(work.to_simulate for work in found.values())
    films = any(work.to_render for work in found.values())
    costs = measure_levels(recipe, list(islice(specs(recipe), _SAMPLES)), cache, simulates, films, levels)
    renders = recipe.episodes * recipe.renders_per_episode
    assets = sum(path.stat().st_size for path in recipe_assets(recipe).values())
    for level, work in found.items():
        if not work.up_to_date:
            cost = costs[level]
            seconds = cost.seconds(work.to_simulate, work.to_render, renders, resources.workers)
            found[level] = replace(
                work,
                frames=round(renders * cost.frames),
                bytes=round(renders * cost.bytes) + assets,
                cache_bytes=round(work.to_render * cost.bytes + renders * cost.cached_bytes),
                seconds=None if resources.physics else seconds,
            )
    return found


def _at(recipe: Recipe, level: Compression) -> Recipe:
    return recipe.model_copy(update={"video": recipe.video.model_copy(update={"compression": level})})


def _work(
    recipe: Recipe, episodes: Mapping[tuple[str, str], int], cache: Cache, workers: int, out: Path | None
) -> Forecast:
    """What is left to do. It has a size and a time only if the folder is up to date."""
    stock = [_stock(spec, episodes[cell], cache) for cell, spec in first_specs(recipe).items()]
    cells = [cell for cell, _ in stock]
    if out and (files := Receipt(recipe, cache).found_at(out)):
        size = sum((out / name).stat().st_size for name in (*files, CARD))
        frames = sum(cell.frames for cell in read_build(out).yields)
        return Forecast(cells, 0, 0, workers, frames, size, size / _HASHED_BYTES_A_SECOND, True)
    to_simulate = recipe.episodes - sum(cell.simulated for cell in cells)
    to_render = recipe.episodes * recipe.renders_per_episode - sum(done for _, done in stock)
    return Forecast(cells, to_simulate, to_render, workers, 0, 0, None)


def _stock(spec: EpisodeSpec, episodes: int, cache: Cache) -> tuple[CellForecast, int]:
    """What the cache has for the spec's cell, and how many of its renders need not be made again."""
    simulated, renders = cache.present(spec.series, episodes), np.zeros(episodes, int)
    for render in range(spec.renders):
        clips = [cache.present(spec.clip_series(stream, render), episodes) for stream in spec.videos]
        renders += np.all(clips, axis=0)
    # MuJoCo simulates a lost trajectory again to the last bit, so its clips still serve.
    reused = renders.sum() if spec.backend == "mujoco" else renders[simulated].sum()
    found = int(simulated.sum()), int((renders[simulated] == spec.renders).sum())
    return CellForecast(spec.entry, spec.skill.name, spec.region, episodes, *found), int(reused)
