"""Child processes that leave Ctrl-C to their parent and never outlive it."""

import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from multiprocessing.context import BaseContext
from pathlib import Path
from typing import Any

from blockfactory.errors import BlockfactoryError

# Spawned, since a fork would copy the state of threads and, with a GPU, of its driver.
SPAWN = multiprocessing.get_context("spawn")
_for_workers: BaseContext = SPAWN
_WORKERS_IMPORTS = ("build.attempts", "build.making", "render.embedded", "render.film", "sim.mujoco_backend")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
WORKER_DIED = (
    "a worker process died, perhaps for lack of memory. Finished episodes are cached:"
    " run the same command again, with fewer --workers or --envs if need be."
)


def available_cores() -> int:
    """A container sees all of its host's cores, and is given the time of only some."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = _CPU_QUOTA.read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    return cores


@contextmanager
def interrupts_blocked() -> Iterator[None]:
    """A process that starts in here inherits the mask, and so ignores Ctrl-C from its first instant."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_tracker() -> None:
    """The tracker frees the semaphores of a child that we kill. That is its job, and needs no warning."""
    before = os.environ.get("PYTHONWARNINGS")
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, [before, "ignore:resource_tracker"]))
    try:
        resource_tracker.ensure_running()
    finally:
        del os.environ["PYTHONWARNINGS"]
        os.environ.update({} if before is None else {"PYTHONWARNINGS": before})


def preload_workers() -> None:
    """Has another process do the workers' imports, once for all and while this one does its own.

    It takes over multiprocessing's one fork server, so it is for the command line and not for a library.
    """
    global _for_workers
    if sys.platform == "linux":
        forkserver.set_forkserver_preload([f"blockfactory.{name}" for name in _WORKERS_IMPORTS])
        start_tracker()  # first, since it undoes the signal mask
        with suppress(OSError), interrupts_blocked():
            forkserver.ensure_running()
            _for_workers = multiprocessing.get_context("forkserver")


def end_with_parent() -> None:
    """Call it in a child: it exits when its parent does, even one that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Pool(ProcessPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with interrupts_blocked():  # the pool starts a process only when it has work for one
            return super().submit(fn, *args, **kwargs)


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Leaving stops the workers at once: they hold nothing that is not in the cache."""
    others = set(multiprocessing.active_children())
    pool = _Pool(workers, _for_workers, initializer=end_with_parent)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise BlockfactoryError(WORKER_DIED) from error
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        # The pool would wait for ever for the rest of a result that was being sent, while this end is open.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        pool.shutdown()


class Inline(Executor):
    """Does each task at once, in this process."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future
