"""Decides how many processes and worlds a build gets, and on which devices."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from blockfactory.build.executors.ray.request import OnRay
from blockfactory.build.spec import EpisodeSpec
from blockfactory.errors import InputError
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.recipe.mixture import Cell
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS
from blockfactory.runtime.processes import available_cores
from blockfactory.sim.backend import BACKENDS
from blockfactory.sim.engines import Engine, engines_for

_MOST_CPU_CAMERAS = 8  # each draws on one core, and takes over a gigabyte
_WORKERS_BESIDE_RAY = 2  # they prepare episodes about as fast as the driver takes them


@dataclass(frozen=True)
class BuildResources:
    """A build's workers and engines. A stage without engines runs in the workers, an episode at a time."""

    workers: int
    physics: list[Engine]
    cameras: list[Engine]
    in_process: bool = False  # the only worker is the process that assembles
    ray: OnRay | None = None  # a cluster does the work, and the workers only prepare its episodes

    @classmethod
    def for_recipe(
        cls,
        recipe: Recipe,
        workers: int | None = None,
        device: str | None = None,
        envs: int | None = None,
        ray: str | None = None,
    ) -> "BuildResources":
        """Checks the user's options, and chooses what they leave open to suit this machine."""
        for name, value in (("workers", workers), ("envs", envs)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")
        if ray is not None:
            (asked := OnRay(ray, workers, device and device.strip().lower(), envs)).check(recipe)
            return cls(min(_WORKERS_BESIDE_RAY, available_cores()), [], [], ray=asked)
        workers = min(workers or available_cores(), recipe.episodes)
        physics = engines_for(recipe.backend, BACKENDS[recipe.backend], device, envs)
        # A batch of pictures comes from one episode, so `envs` only ever lowers the cameras' worlds.
        cameras = engines_for(recipe.renderer, RENDERERS[recipe.renderer], device, None)
        cameras = [replace(each, worlds=min(each.worlds, envs or each.worlds)) for each in cameras]
        if [each.device for each in cameras] == ["cpu"]:
            cameras *= min(workers, _MOST_CPU_CAMERAS)
        if device not in (None, "cpu") and not physics + cameras:
            raise InputError(
                f"{recipe.backend} and the {recipe.renderer} renderer run on the CPU alone, not {device}"
            )
        if not physics and envs and not cameras:
            physics = [Engine(recipe.backend, worlds=envs)]
        elif not physics and cameras:
            physics = [Engine(recipe.backend)] * workers
        share = math.ceil(recipe.episodes / max(1, len(physics)))
        physics = [replace(each, worlds=min(each.worlds, share)) for each in physics]
        return cls(workers, physics, cameras)


def most_blocks(recipe: Recipe) -> int:
    """The most blocks that any scene of the recipe can have, distractors included."""
    return min(
        MAX_BLOCKS, max(cell.skill.most_blocks + cell.domain.distractors[1] for cell in recipe.cells())
    )


def most_parts(users: Iterable[Cell | EpisodeSpec]) -> int:
    """The most convex parts that a shape of any of them has, or 0 if all are boxes."""
    distinct = {(id(each.skill), id(each.domain)): each for each in users}.values()
    forms = (
        each.domain.extreme(name, end)
        for each in distinct
        for name in (*each.domain.shapes, *each.skill.own_shapes)
        for end in (0, 1)
    )
    brought = (form for each in distinct for form in each.skill.equipment(each.domain))
    return max((len(form.parts) for form in (*forms, *brought) if not form.shape.is_box), default=0)
