"""A build that keeps no cache: each episode's entries lie in a scratch folder only until it is assembled."""

import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import batched
from pathlib import Path

from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.store import Cache, Scratch
from blockfactory.build.executors.local import Made
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.spec import EpisodeSpec
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS
from blockfactory.sim.backend import BACKENDS

type Todo = Callable[[], Iterable[EpisodeSpec]]

_LEAST_BATCH = 2048  # episodes in a batch; engines start anew for each
_REFILLS = 4  # episodes that each world runs in a batch


def scratch_batch_size(resources: BuildResources, recipe: Recipe) -> int | None:
    """How many episodes an uncached build makes at a time, or None if it can stream them.

    Batched engines finish all that they are given before any is assembled, so this bounds the scratch space.
    """
    if resources.physics or BACKENDS[recipe.backend].worlds or RENDERERS[recipe.renderer].worlds:
        return max(_LEAST_BATCH, _REFILLS * sum(engine.worlds for engine in resources.physics))
    return None


def uncached(
    make: Callable[[Todo, Cache], Generator[Made]],
    todo: Todo,
    rows: RowCache,
    folder: Path,
    batch_size: int | None,
    first: Callable[[Cache], None] = lambda cache: None,
) -> Generator[Made]:
    """Runs `make` with a scratch cache, `batch_size` specs at a time, and deletes each entry once read.

    The scratch cache is in the staged `folder`, so it is cleared with that. `first` is called with it once.
    """
    cache = Scratch(folder / ".scratch", "--out")
    first(cache)
    batches: Iterable[Todo] = [todo]
    if batch_size:
        batches = (partial(list, specs) for specs in batched(todo(), batch_size))
    for each in batches:
        specs: Iterator[EpisodeSpec] = iter(each())
        with closing(make(each, cache)) as made:
            for episode, effort in made:
                if episode.render == 0:
                    spec = next(specs)
                if episode.render == spec.renders - 1:
                    for key in (*spec.cache_keys(), *rows.cache_keys(spec)):
                        cache.discard(key)
                yield episode, effort
    shutil.rmtree(cache.root, ignore_errors=True)
