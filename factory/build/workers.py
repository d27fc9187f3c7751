"""Spreads orders over worker processes, and gives their episodes back in order."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future

from blockfactory.build.cache import Cache
from blockfactory.build.making import Effort, is_cached, make_episode
from blockfactory.build.order import Order
from blockfactory.build.processes import process_pool
from blockfactory.episode import Episode

_AHEAD = 8  # orders in flight for each worker: enough that one long episode idles no other worker

type Made = tuple[Episode, Effort]


def make_all(orders: Iterable[Order], cache: Cache, workers: int) -> Generator[Made]:
    """Each order's renders in turn. Close the generator to stop the workers."""
    if workers == 1:
        yield from (made for order in orders for made in _renders(order, cache))
        return
    pending: deque[tuple[Order, Future[Effort] | None]] = deque()

    def oldest() -> Iterator[Made]:
        order, future = pending.popleft()
        in_worker = future.result() if future else Effort()
        for episode, effort in _renders(order, cache):
            if episode.render == 0:
                effort.add(in_worker)
            yield episode, effort

    with process_pool(workers) as pool:
        for order in orders:
            pending.append(
                (order, None if is_cached(order, cache) else pool.submit(_into_cache, order, cache))
            )
            if len(pending) >= workers * _AHEAD:
                yield from oldest()
        while pending:
            yield from oldest()


def _renders(order: Order, cache: Cache) -> Iterator[Made]:
    return (make_episode(order, cache, render) for render in range(order.renders))


def _into_cache(order: Order, cache: Cache) -> Effort:
    """No episode is sent back: a pool hangs if a worker dies half-way through a long message."""
    total = Effort()
    for _, effort in _renders(order, cache):
        total.add(effort)
    return total
