"""From a recipe to a verified dataset on disk."""

import dataclasses
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from blockfactory.build.cache.receipt import Receipt, is_made_here
from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.scratch import Todo, scratch_batch_size, uncached
from blockfactory.build.cache.store import Cache
from blockfactory.build.coverage import measure_coverage
from blockfactory.build.episodes import Effort
from blockfactory.build.estimates.disk import check_room
from blockfactory.build.executors.batched import Progress, fill_cache
from blockfactory.build.executors.local import Made, make_all
from blockfactory.build.executors.ray.request import through_ray
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.executors.workers import Workers
from blockfactory.build.fingerprints.provenance import continued, provenance
from blockfactory.build.held_states import check_states_apart
from blockfactory.build.lengths import Lengths
from blockfactory.build.spec import EpisodeSpec, specs
from blockfactory.dataset.axis_yield import AxisYield
from blockfactory.dataset.catalog import catalog_files, read_rows
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.manifest import add_coverage, all_hashes, read_build
from blockfactory.dataset.reader import read_recipe
from blockfactory.dataset.summary import DatasetSummary
from blockfactory.dataset.verify.files import verify_dataset
from blockfactory.dataset.write.loadable import check_loadable
from blockfactory.dataset.write.replacing import Replacement
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.episode import Episode
from blockfactory.errors import BlockfactoryError
from blockfactory.recipe.load import Check
from blockfactory.recipe.model import Recipe
from blockfactory.runtime.sources import check_unedited

_MANY_RENDERS = 300  # from so many on, starting workers pays even if all are cached


@dataclass(frozen=True)
class BuildReport:
    """What a build made, how much of it was new work, and how long it took."""

    summary: DatasetSummary
    simulated: int  # trajectories that were not in the cache
    rendered: int  # renders with a clip that was not
    seconds: float
    cpu_seconds: Mapping[str, float]  # by stage, summed over the workers
    coverage: Sequence[AxisYield] = ()
    up_to_date: bool = False  # the folder held this very dataset, and was left alone
    replaced: Sequence[str] = ()  # what the folder held before, and where that is kept


def build_dataset(
    recipe: Recipe,
    out: str | Path,
    workers: int | None = None,
    *,
    device: str | None = None,
    envs: int | None = None,
    keep_cache: bool = True,
    ray: str | None = None,
    replace: bool = False,
) -> BuildReport:
    """Builds the dataset, checks its files, and only then lets it appear at `out`.

    `ray` is `local`, `auto` or a cluster's HOST:PORT. `replace` allows overwriting a dataset of another
    recipe, or a larger one.
    """
    resources = BuildResources.for_recipe(recipe, workers, device, envs, ray)
    # One worker needs no `if __name__ == "__main__"` in the caller, and a debugger can follow it.
    resources = dataclasses.replace(resources, in_process=resources.workers == 1)
    return build_with(
        resources, recipe, Path(out), lambda stage: None, keep_cache=keep_cache, replace=replace
    )


def build_with(
    resources: BuildResources,
    recipe: Recipe,
    out: Path,
    progress: Progress,
    base: Path | None = None,
    keep_cache: bool = True,
    replace: bool = False,
    check: Check = lambda: None,
) -> BuildReport:
    """`build_dataset` with given resources and a progress callback.

    `base` is a verified dataset that holds the recipe's first episodes; only the others are made.
    `check` may still refuse the recipe. It runs while the workers make their first episodes.
    """
    check_loadable(out)
    check_states_apart(recipe)
    began, cache, made_with, kept = time.perf_counter(), Cache(), provenance(recipe), 0
    check_unedited()
    if keep_cache:
        cache.check_outside(out)
    receipt = Receipt(recipe, cache) if keep_cache and not base else None
    replacement = Replacement(out, recipe, recipe.source, is_allowed=replace, can_rebuild=is_made_here)
    if receipt and receipt.found_at(out):
        replacement.adopt()
        cache.sweep()
        found = read_build(out)
        seconds = time.perf_counter() - began
        return BuildReport(DatasetSummary(found.yields), 0, 0, seconds, {}, list(found.coverage), True)
    if base:
        kept = read_recipe(base).episodes
        made_with = continued(made_with, read_build(base).provenance, kept * recipe.renders_per_episode)

    effort, lengths = Effort(), Lengths(read_rows(base, catalog_files(base)) if base else ())
    is_large = (recipe.episodes - kept) * recipe.renders_per_episode >= _MANY_RENDERS
    rows = RowCache(recipe)
    workers = Workers(resources.workers, in_use=is_large and resources.workers > 1)

    def todo() -> Iterator[EpisodeSpec]:
        return islice(specs(recipe, lengths), kept, None)

    def produce(todo: Todo, cache: Cache, progress: Progress) -> Generator[Made]:
        effort.add(fill_cache(recipe, todo, resources, cache, progress))
        with closing(through_ray(resources.ray, recipe, todo, cache, progress, effort)) as ready:
            yield from make_all(ready, cache, None if resources.in_process else workers, rows, check)

    def frames_of(cache: Cache, some: list[EpisodeSpec]) -> Iterator[int]:
        with closing(produce(lambda: some, cache, progress)) as made:
            for episode, its_effort in made:
                effort.add(its_effort)
                if episode.render == recipe.renders_per_episode - 1:
                    progress("Scheduling")
                    yield episode.trajectory.frames

    def measure(cache: Cache) -> None:
        lengths.measure(recipe, partial(frames_of, cache), sum(engine.worlds for engine in resources.physics))

    def make(todo: Todo, cache: Cache) -> Generator[Made]:
        measure(cache)
        # By frames, the episodes have all been made and counted by now.
        yield from produce(todo, cache, progress if recipe.weight_by == "episodes" else lambda stage: None)

    with (
        replacement.staged() as folder,
        cache.swept(),
        closing(FileHashes(folder, flushes=True)) as hashes,
        workers,
        closing(
            make(todo, cache)
            if keep_cache
            else uncached(make, todo, rows, folder, scratch_batch_size(resources, recipe), measure)
        ) as made,
    ):
        check_room(recipe, out, cache if keep_cache else None, kept, workers.helping(effort, "assemble"))

        def episodes() -> Iterator[Episode]:
            for episode, its_effort in made:
                effort.add(its_effort)
                yield episode
                if episode.render == recipe.renders_per_episode - 1:
                    progress("Building")

        with effort.stage("assemble"):
            summary = write_dataset(folder, recipe, episodes(), made_with, base=base, hashes=hashes)
            measuring = workers.helping(effort, "assemble").submit(measure_coverage, folder, recipe, lengths)
        with effort.stage("verify"):
            helpers = workers.helping(effort, "verify")
            if faults := verify_dataset(folder, False, folder.parent, workers=helpers, hashes=hashes):
                raise BlockfactoryError("the new dataset failed its checks:\n" + "\n".join(faults))
        add_coverage(folder, coverage := measuring.result())
        hashes.wait_for_disk()
        written = all_hashes(folder)
    if receipt:
        receipt.store(written)
    seconds = time.perf_counter() - began
    return BuildReport(
        summary,
        effort.simulated,
        effort.rendered,
        seconds,
        effort.cpu_seconds,
        coverage,
        replaced=replacement.notes,
    )
