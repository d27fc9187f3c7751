"""From a recipe to a verified dataset on disk."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from blockfactory.build.cache import Cache
from blockfactory.build.making import Effort
from blockfactory.build.order import orders
from blockfactory.build.provenance import provenance
from blockfactory.build.workers import available_cores, make_all
from blockfactory.dataset.staging import staged
from blockfactory.dataset.summary import Summary
from blockfactory.dataset.verify import verify_files
from blockfactory.dataset.writer import write_dataset
from blockfactory.episode import Episode
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.recipe.model import Recipe


@dataclass(frozen=True)
class BuildReport:
    summary: Summary
    simulated: int  # episodes whose trajectory was not in the cache
    rendered: int  # episodes with a clip that was not
    seconds: float
    cpu_seconds: Mapping[str, float]  # by stage, summed over the workers


def build(
    recipe: Recipe, out: str | Path, workers: int | None = None, on_episode: Callable[[], None] = lambda: None
) -> BuildReport:
    """Builds the dataset, checks its files, and only then lets it appear at `out`."""
    began = time.perf_counter()
    require_installed(recipe)
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    workers = min(workers or available_cores(), recipe.episodes)
    effort = Effort()
    with staged(Path(out)) as folder, closing(make_all(orders(recipe), Cache(), workers)) as made:

        def episodes() -> Iterator[Episode]:
            for episode, its_effort in made:
                effort.add(its_effort)
                # The writer works while this generator is suspended.
                with effort.stage("assemble"):
                    yield episode
                on_episode()

        summary = write_dataset(folder, recipe, episodes(), provenance(recipe))
        with effort.stage("verify"):
            if faults := verify_files(folder, decode=False):
                raise BlockfactoryError("the new dataset failed its checks:\n" + "\n".join(faults))
    return BuildReport(
        summary, effort.simulated, effort.rendered, time.perf_counter() - began, effort.cpu_seconds
    )


def require_installed(recipe: Recipe) -> None:
    if (recipe.backend, recipe.renderer) != ("mujoco", "embedded"):
        raise InputError(
            "Isaac Lab is not part of this version; use `backend: mujoco` and `renderer: embedded`"
        )
