"""What a build asks of Ray. Without a cluster it costs nothing, since Ray is imported late."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from itertools import islice

from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import Effort, is_cached
from blockfactory.build.spec import EpisodeSpec
from blockfactory.errors import InputError
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS
from blockfactory.runtime.extras import require_extra
from blockfactory.sim.backend import BACKENDS


@dataclass(frozen=True)
class OnRay:
    """The cluster that a build was asked to use, and the limits on what it takes there."""

    address: str  # local, auto or HOST:PORT
    workers: int | None = None  # at most; by default, as many as the cluster holds
    device: str | None = None  # cpu or cuda; by default, GPUs if the cluster has any
    envs: int | None = None

    def check(self, recipe: Recipe) -> None:
        """Refuses wrong options, missing packages and an address that does not answer, before Ray starts."""
        from blockfactory.build.executors.ray.session import check_address

        kinds = BACKENDS[recipe.backend], RENDERERS[recipe.renderer]
        if self.device not in (None, "cpu", "cuda"):
            raise InputError(
                f"with --ray, --device is cpu or cuda, and Ray picks the GPUs; not {self.device!r}"
            )
        if self.device == "cuda" and not any(kind.worlds for kind in kinds):
            raise InputError(
                f"{recipe.backend} and the {recipe.renderer} renderer need no GPU; leave out --device"
            )
        for kind in kinds:
            kind.require()
        require_extra("ray", "Building on Ray")
        check_address(self.address)


def through_ray(
    asked: OnRay | None,
    recipe: Recipe,
    todo: Callable[[], Iterable[EpisodeSpec]],
    cache: Cache,
    progress: Callable[[str], None],
    effort: Effort,
) -> Generator[EpisodeSpec]:
    """Yields each spec in order, once a cluster has put it into the cache; with no cluster, at once.

    Ray starts only when an episode is missing. Close the generator to disconnect.
    """
    passed = 0
    for spec in todo():
        if asked and not is_cached(spec, cache):
            break
        passed += 1
        yield spec
    else:
        return
    from blockfactory.build.executors.ray.driver import cached_on_ray

    yield from cached_on_ray(recipe, lambda: islice(todo(), passed, None), asked, cache, progress, effort)
