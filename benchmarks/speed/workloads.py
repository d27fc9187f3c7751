"""What is built: a recipe, with changes to it and a number of episodes."""

from dataclasses import dataclass, replace

import numpy as np

from blockfactory.build.spec import EpisodeSpec, specs
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.model import Recipe


@dataclass(frozen=True)
class Workload:
    source: str
    episodes: int
    changes: tuple[str, ...] = ()

    def recipe(self) -> Recipe:
        return load_recipe(self.source, [f"episodes={self.episodes}", *self.changes])

    def changed(self, *changes: str) -> "Workload":
        return replace(self, changes=(*self.changes, *changes))

    def sized(self, width: int, height: int) -> "Workload":
        names = self.recipe().cameras
        sides = f"width={width}", f"height={height}"
        return self.changed(*(f"cameras.{name}.{side}" for name in names for side in sides))

    def at_most(self, episodes: int | None) -> "Workload":
        return replace(self, episodes=min(self.episodes, episodes or self.episodes))

    def sample(self, count: int) -> list[EpisodeSpec]:
        """So many episodes, evenly spread. They repeat if there are too few."""
        every = list(specs(self.recipe()))
        return [every[number] for number in ((np.arange(count) + 0.5) * len(every) / count).astype(int)]
