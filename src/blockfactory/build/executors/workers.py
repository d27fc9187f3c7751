"""A build's worker processes, which also help to assemble and check it."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from blockfactory.build.episodes import Effort
from blockfactory.runtime.pool import Pool
from blockfactory.runtime.processes import Inline


class Workers(Pool):
    """Starting them takes longer than reading a few episodes from the cache.

    So they get cached episodes, and other small tasks, only once they are `in_use`.
    """

    def __init__(self, count: int, in_use: bool = False) -> None:
        super().__init__(count)
        self.count, self.in_use = count, in_use

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self.in_use = True
        return super().submit(fn, *args, **kwargs)

    def helping(self, effort: Effort, stage: str) -> Executor:
        """Where a small task runs soonest. The CPU that it takes in a worker is added to that stage."""
        return _Charged(self, effort, stage) if self.in_use else Inline()


@dataclass(frozen=True)
class _Charged(Executor):
    pool: Executor
    effort: Effort
    stage: str

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        result: Future[Any] = Future()

        def settle(done: Future[tuple[Any, Effort]]) -> None:
            if error := done.exception():
                result.set_exception(error)
            else:
                self.effort.add(done.result()[1])
                result.set_result(done.result()[0])

        self.pool.submit(_timed, partial(fn, *args, **kwargs), self.stage).add_done_callback(settle)
        return result


def _timed(call: Callable[[], Any], stage: str) -> tuple[Any, Effort]:
    with (effort := Effort()).stage(stage):
        return call(), effort
