"""Measures what an episode of a recipe costs on this machine, with as little work as will do."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import Effort, cached_episode, make_episode, make_trajectory
from blockfactory.build.estimates.compression import measure_encoding
from blockfactory.build.spec import EpisodeSpec
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.episode import Episode, Trajectory
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.outputs import Compression
from blockfactory.runtime.processes import available_cores

_WITH_CLOSING = 2  # appending, then statistics and checks, as a multiple of appending alone


@dataclass(frozen=True)
class Costs:
    """The length, size on disk and CPU seconds in each stage of an average episode."""

    frames: float
    bytes: float
    cached_bytes: float  # of its trajectory and its rows; the cache holds its videos too
    simulate: float
    render: float
    prepare: float  # its rows, which the workers do
    assemble: float

    def seconds(self, to_simulate: int, to_render: int, renders: int, workers: int) -> float:
        """A build's wall-clock time. One process assembles, however many workers there are."""
        work = to_simulate * self.simulate + to_render * (self.render + self.prepare)
        assemble = renders * self.assemble
        return max(assemble, (work + assemble) / min(workers, available_cores()))


def measure_costs(
    recipe: Recipe, samples: list[EpisodeSpec], cache: Cache, simulates: bool, renders: bool
) -> Costs:
    """Measures costs on the `samples`, and stores nothing in the cache.

    `simulates` and `renders` say which stages the build will run. The others use cached samples, untimed.
    """
    own = recipe.video.compression
    return measure_levels(recipe, samples, cache, simulates, renders, [own])[own]


def measure_levels(
    recipe: Recipe,
    samples: list[EpisodeSpec],
    cache: Cache,
    simulates: bool,
    renders: bool,
    levels: Sequence[Compression],
) -> dict[Compression, Costs]:
    """Like `measure_costs`, for each of some `levels` of `video.compression`, the recipe's among them."""
    # Lengths and sizes differ little among back ends and renderers, so the default ones stand in for all.
    backend = Recipe.model_fields["backend"].default
    usual = [replace(spec, backend=backend, renderer="embedded") for spec in samples]
    trajectories, simulate = _simulated(usual, [cache.trajectory(spec.key) for spec in samples], simulates)
    frames = fmean(trajectory.frames for trajectory in trajectories)
    episodes = [episode for spec in samples if (episode := cached_episode(spec, cache, 0, None))]
    with tempfile.TemporaryDirectory() as scratch:
        render = 0.0
        if renders or not episodes:
            rendered, render = _rendered(usual, trajectories, Cache(Path(scratch, "cache")))
            episodes = episodes or rendered
        episodes, cached, prepare = _prepared(recipe, samples, episodes, Cache(Path(scratch, "rows")))
        size, assemble = _written(recipe, episodes, Path(scratch, "dataset"))
    costs = Costs(frames, *(frames * each for each in (size, cached, simulate, render, prepare, assemble)))
    if len(levels) == 1 and not renders:
        return dict.fromkeys(levels, costs)
    # Pictures from all the samples tell the videos' size better than the two shortest episodes do.
    encodings, rest = measure_encoding(usual, trajectories, levels), size - _color_bytes(samples[0], episodes)
    drawing = max(0, render - encodings[recipe.video.compression].seconds)
    return {
        level: replace(costs, bytes=frames * (rest + each.bytes), render=frames * (drawing + each.seconds))
        for level, each in encodings.items()
    }


def _color_bytes(spec: EpisodeSpec, episodes: list[Episode]) -> float:
    """The bytes per frame of the colour videos. Depth and segmentation are lossless at every level."""
    names = [stream.name for stream in spec.videos if stream.kind == "color"]
    size = sum(len(episode.clips[name].mp4) for episode in episodes for name in names)
    return size / sum(episode.trajectory.frames for episode in episodes)


def _simulated(
    specs: list[EpisodeSpec], cached: list[Trajectory | None], is_timed: bool
) -> tuple[list[Trajectory], float]:
    """The trajectories, and the seconds that a frame takes."""
    if is_timed:
        cached = [None, None, *cached[2:]]
    trajectories, timed = [], []
    for spec, trajectory in zip(specs, cached, strict=False):
        if trajectory is None:
            began, trajectory = time.process_time(), make_trajectory(spec)
            timed.append((time.process_time() - began, trajectory.frames))
        trajectories.append(trajectory)
    timed = timed[1:] or timed  # the first loads kernels, which a build does only once
    return trajectories, sum(seconds for seconds, _ in timed) / max(1, sum(frames for _, frames in timed))


def _rendered(
    specs: list[EpisodeSpec], trajectories: list[Trajectory], cache: Cache
) -> tuple[list[Episode], float]:
    """Renders the two shortest. Gives them, and the second one's seconds per frame, with kernels loaded."""
    episodes = []
    for spec, trajectory in sorted(zip(specs, trajectories, strict=True), key=lambda pair: pair[1].frames)[
        :2
    ]:
        cache.store_trajectory(spec.key, trajectory)
        episode, effort = make_episode(spec, cache)
        episodes.append(episode)
    return episodes, effort.cpu_seconds["film"] / trajectory.frames


def _prepared(
    recipe: Recipe, specs: list[EpisodeSpec], episodes: list[Episode], cache: Cache
) -> tuple[list[Episode], float, float]:
    """The episodes with their rows; and per frame the bytes that an empty cache gets, and the seconds."""
    rows, prepared, seconds = RowCache(recipe), list[Episode](), []
    for spec, episode in zip(specs, episodes, strict=False):  # a spec gives only the keys
        cache.store_trajectory(spec.key, episode.trajectory)
        began = time.process_time()
        prepared.append(rows.prepared(spec, episode, cache))
        seconds.append((time.process_time() - began) / episode.trajectory.frames)
    size = sum(path.stat().st_size for path in cache.root.rglob("*") if path.is_file())
    return prepared, size / sum(each.trajectory.frames for each in episodes), min(seconds)


def _written(recipe: Recipe, episodes: list[Episode], folder: Path) -> tuple[float, float]:
    """The bytes and seconds per frame of writing. The first episode opens files, so an untimed copy leads."""
    effort, frames = Effort(), sum(episode.trajectory.frames for episode in episodes)

    def timed() -> Iterator[Episode]:
        yield episodes[0]
        with effort.stage("assemble"):
            yield from episodes

    folder.mkdir()
    written = write_dataset(folder, recipe, timed(), {}).frames
    size = sum(path.stat().st_size for name in ("data", "videos") for path in folder.glob(f"{name}/**/*.*"))
    return size / written, _WITH_CLOSING * effort.cpu_seconds["assemble"] / frames
