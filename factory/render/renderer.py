"""What every renderer does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene, State
from blockfactory.render.camera import Pinhole
from blockfactory.render.look import Look


@dataclass(frozen=True, eq=False)
class Shot:
    """All that one picture depends on."""

    scene: Scene
    state: State
    look: Look
    camera: Pinhole


class Renderer(Protocol):
    def render(self, shots: Sequence[Shot]) -> Sequence[Array]:
        """A new uint8 [height, width, 3] RGB picture for each shot.

        A batch may be many worlds at one instant, or one world at many. Shots that share a `State` object
        should be neighbours, so that a renderer can pose the world once for them.
        """
        ...


def make_renderer(name: str) -> Renderer:
    if name == "embedded":
        from blockfactory.render.embedded import EmbeddedRenderer

        return EmbeddedRenderer()
    raise InputError(f"There is no renderer named {name!r}. The only renderer is embedded.")
