"""Spreads orders over worker processes, and gives their episodes back in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from blockfactory.build.cache import Cache
from blockfactory.build.making import Effort, is_cached, make_episode
from blockfactory.build.order import Order
from blockfactory.episode import Episode
from blockfactory.errors import BlockfactoryError

_AHEAD = 8  # orders in flight for each worker: enough that one long episode idles no other worker

type Made = tuple[Episode, Effort]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def make_all(orders: Iterable[Order], cache: Cache, workers: int) -> Generator[Made]:
    """Close the generator to stop the workers."""
    if workers == 1:
        yield from (make_episode(order, cache) for order in orders)
        return
    # Spawned, since a fork would copy the state of threads and, with a GPU, of its driver.
    # The pool starts a process only when it has work for one.
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_serve_parent)
    pending: deque[Order | Future[Made]] = deque()

    def oldest() -> Made:
        item = pending.popleft()
        return make_episode(item, cache) if isinstance(item, Order) else item.result()

    try:
        for order in orders:
            pending.append(order if is_cached(order, cache) else _submit(pool, order, cache))
            if len(pending) >= workers * _AHEAD:
                yield oldest()
        while pending:
            yield oldest()
    except BrokenProcessPool as error:
        raise BlockfactoryError(
            "a worker process died, perhaps for lack of memory. Finished episodes are cached:"
            " run the same command again, with fewer --workers if need be."
        ) from error
    finally:
        # Workers hold nothing that is not in the cache, so there is no reason to wait for them.
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        pool.shutdown()


def _submit(pool: ProcessPoolExecutor, order: Order, cache: Cache) -> Future[Made]:
    """A worker that this starts inherits the mask, and so leaves Ctrl-C to us from its first instant."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return pool.submit(make_episode, order, cache)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve_parent() -> None:
    """Ends this worker with its parent, even one that is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
