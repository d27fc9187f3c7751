"""Spreads orders over worker processes, and gives their episodes back in order."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future

from blockfactory.build.cache import Cache
from blockfactory.build.making import Effort, is_cached, make_episode
from blockfactory.build.order import Order
from blockfactory.build.processes import process_pool
from blockfactory.episode import Episode

_AHEAD = 8  # orders in flight for each worker: enough that one long episode idles no other worker

type Made = tuple[Episode, Effort]


def make_all(orders: Iterable[Order], cache: Cache, workers: int) -> Generator[Made]:
    """Close the generator to stop the workers."""
    if workers == 1:
        yield from (make_episode(order, cache) for order in orders)
        return
    pending: deque[Order | Future[Made]] = deque()

    def oldest() -> Made:
        item = pending.popleft()
        return make_episode(item, cache) if isinstance(item, Order) else item.result()

    with process_pool(workers) as pool:
        for order in orders:
            pending.append(order if is_cached(order, cache) else pool.submit(make_episode, order, cache))
            if len(pending) >= workers * _AHEAD:
                yield oldest()
        while pending:
            yield oldest()
