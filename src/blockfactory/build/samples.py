"""Chooses a few episodes of a recipe or a dataset to look at."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path
from typing import Any

from blockfactory.build.cache.store import Cache, temporary_cache
from blockfactory.build.episodes import Effort
from blockfactory.build.executors.batched import fill_cache
from blockfactory.build.executors.local import make_all
from blockfactory.build.executors.ray.request import through_ray
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.executors.workers import Workers
from blockfactory.build.spec import EpisodeSpec, specs
from blockfactory.dataset.extras import read_info
from blockfactory.dataset.features import CAMERA_PREFIX, cameras_of
from blockfactory.dataset.layout import is_foreign
from blockfactory.dataset.manifest import read_build
from blockfactory.dataset.reader import read_episodes, read_frames
from blockfactory.dataset.showing import instructions, kind_of
from blockfactory.episode import Episode
from blockfactory.planner.geometry import Array
from blockfactory.recipe.model import Recipe
from blockfactory.recordings.dataset import Recording, Recordings
from blockfactory.recordings.files import about
from blockfactory.render.encode import decode_clip
from blockfactory.render.preview import PreviewEpisode

_LOOK_AHEAD = 500  # episodes searched for the rarer entries


def of_recipe(recipe: Recipe, count: int, device: str | None = None) -> list[PreviewEpisode]:
    """Up to `count` episodes to preview. Only first renders are made, and a build reuses them."""
    shown = recipe.model_copy(update={"renders_per_episode": 1, "include": ()})
    chosen = varied(enumerate(specs(shown)), lambda item: item[1].entry, count)
    resources = BuildResources.for_recipe(shown.model_copy(update={"episodes": len(chosen)}), device=device)
    with closing(make_some(shown, [spec for _, spec in chosen], resources)) as made:
        return [
            PreviewEpisode(
                _caption(index * recipe.renders_per_episode, episode.entry, episode.region),
                episode.trajectory.instruction,
                episode.trajectory.frames,
                {name: partial(decode_clip, episode.clips[name].mp4) for name in sorted(episode.clips)},
                _later_instructions(episode.trajectory.later_goals),
            )
            for (index, _), episode in zip(chosen, made, strict=True)
        ]


def make_some(
    recipe: Recipe, todo: list[EpisodeSpec], resources: BuildResources, keep_cache: bool = True
) -> Generator[Episode]:
    """A few of the recipe's episodes, by way of the cache."""
    with nullcontext(Cache()) if keep_cache else temporary_cache() as cache:
        fill_cache(recipe, lambda: todo, resources, cache, lambda stage: None)
        with (
            closing(
                through_ray(resources.ray, recipe, lambda: todo, cache, lambda _: None, Effort())
            ) as ready,
            Workers(min(resources.workers, len(todo))) as workers,
        ):
            yield from (episode for episode, _ in make_all(ready, cache, workers))


def of_dataset(folder: Path, count: int) -> list[PreviewEpisode]:
    """Up to `count` episodes of any LeRobot dataset to preview, spread over its sources and entries."""
    if is_foreign(folder) or (build := read_build(folder)).export or build.sources:
        with about(str(folder)):
            return _of_recordings(folder, count)
    firsts = (episode for episode in read_episodes(folder) if episode.render == 0)
    chosen = varied(firsts, lambda episode: episode.entry, count)
    cameras = sorted(cameras_of(read_info(folder).features))
    return [
        PreviewEpisode(
            _caption(episode.index, episode.entry, episode.region),
            episode.instruction,
            episode.frames,
            {name: partial(read_frames, folder, episode, name) for name in cameras},
            _later_instructions(episode.later_goals),
        )
        for episode in chosen
    ]


def _of_recordings(folder: Path, count: int) -> list[PreviewEpisode]:
    recordings, sources = Recordings.at(folder), () if is_foreign(folder) else read_build(folder).sources
    cameras, tasks = (
        sorted(key for key in recordings.camera_keys if kind_of(recordings, key) == "color"),
        recordings.tasks(),
    )

    def pictures(episode: Recording, key: str) -> Iterator[Array]:
        with about(str(folder)):
            yield from recordings.pictures(episode, key, range(episode.length))

    def shown(episode: Recording) -> PreviewEpisode:
        (_, first), *later = instructions(recordings.table(episode, ["task_index"]), tasks).items()
        source = sources[episode.labels["source"]].name if len(sources) > 1 else ""
        return PreviewEpisode(
            _caption(
                episode.index, source, episode.labels.get("entry", ""), episode.labels.get("region", "")
            ),
            first,
            episode.length,
            {key.removeprefix(CAMERA_PREFIX): partial(pictures, episode, key) for key in cameras},
            dict(later),
        )

    def firsts(episodes: Iterable[Recording]) -> Iterator[Recording]:
        renders = groupby(episodes, lambda each: each.labels.get("episode_key") or each.index)
        return (first for _, its in renders if (first := next(its)).length)

    listed = recordings.episodes(["source", "entry", "region", "episode_key"])
    of_each = [
        varied(firsts(its), lambda each: each.labels.get("entry") or str(each.tasks[:1]), count)
        for _, its in groupby(listed, lambda each: each.labels.get("source"))
    ]
    return [shown(each) for each in islice(filter(None, chain(*zip_longest(*of_each))), count)]


def varied[T](items: Iterable[T], entry_of: Callable[[T], str], count: int) -> list[T]:
    """The first episode of each entry, then the second of each, and so on."""
    rounds: dict[str, int] = {}
    ranked = []
    for item in islice(items, _LOOK_AHEAD):
        rounds[entry_of(item)] = rounds.get(entry_of(item), 0) + 1
        ranked.append((rounds[entry_of(item)], item))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])[:count]]


def _later_instructions(later_goals: list[dict[str, Any]]) -> dict[int, str]:
    return {later["start_frame"]: later["instruction"] for later in later_goals}


def _caption(index: int, *labels: str) -> str:
    return ", ".join([f"episode {index}", *(str(each) for each in labels if each)])
