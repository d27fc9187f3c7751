"""Renders many worlds at one instant, in the way that suits each renderer."""

import pickle
from collections.abc import Sequence
from typing import Any, Literal

from blockfactory.build.making import renderer_for
from blockfactory.build.processes import SPAWN
from blockfactory.build.supervised import Line, Lost, Worker
from blockfactory.build.watchdog import patience
from blockfactory.errors import BlockfactoryError
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS, Shot
from blockfactory.sim.engines import Engine, engines_for, explained

type Method = Literal["render", "survey"]

SLOW_START = 15  # times the usual patience: Warp compiles for minutes without a sign


class Cameras:
    """Nothing is set up before the first picture."""

    def __init__(self, recipe: Recipe, device: str | None = None) -> None:
        self._name, self._device = recipe.renderer, device
        self._worker: Worker | None = None

    def take(self, method: Method, shots: list[Shot]) -> Sequence[Any]:
        if not shots:
            return []
        if RENDERERS[self._name].worlds:
            return self._take_elsewhere(method, shots)
        return getattr(renderer_for(self._name), method)(shots)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker.release()
            self._worker = None

    def _take_elsewhere(self, method: Method, shots: list[Shot]) -> list[Any]:
        """Isaac Lab has one simulation for each process, and this one's may be the physics."""
        if self._worker is None:
            self._engine = engines_for(self._name, RENDERERS[self._name], self._device, None)[0]
            self._worker = Worker(SPAWN, _serve, patience() * SLOW_START)
        try:
            self._worker.send(pickle.dumps((self._engine, method, shots)))
            answer = self._worker.receive()
        except Lost as lost:
            raise BlockfactoryError(f"the renderer's process {lost}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _serve(line: Line) -> None:
    while True:
        engine: Engine
        engine, method, shots = line.receive()
        try:
            with explained(engine):
                renderer = renderer_for(engine.name, engine.worlds, engine.device)
                line.send(list(getattr(renderer, method)(shots)))
        except Exception as error:
            line.send_error(error)
