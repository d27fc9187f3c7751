"""Child processes that leave Ctrl-C to their parent and never outlive it."""

import atexit
import ctypes
import fcntl
import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from multiprocessing.context import BaseContext
from pathlib import Path
from typing import Any

# Spawned, since a fork would copy the state of threads and, with a GPU, of its driver.
SPAWN = multiprocessing.get_context("spawn")
_for_workers: BaseContext = SPAWN
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def available_cores() -> int:
    """The cores that this process may use, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = _CPU_QUOTA.read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    return cores


@contextmanager
def interrupts_blocked() -> Iterator[None]:
    """A process that starts in here inherits the mask, and so leaves Ctrl-C and SIGHUP to its parent."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_resource_tracker() -> None:
    """Starts multiprocessing's tracker. Call it before starting a child: it unblocks Ctrl-C as it starts."""
    with interrupts_blocked():
        resource_tracker.ensure_running()


def keep_freed_memory() -> None:
    """By default glibc gives each clip or picture back to the system, and faults its pages in again.

    It tunes the whole process, so it is for the command line and not for a library.
    """
    with suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def preload_workers() -> None:
    """Starts a fork server that imports the workers' code once, while this process imports its own.

    It takes over multiprocessing's one fork server, so it is for the command line and not for a library.
    """
    global _for_workers
    if sys.platform == "linux":
        forkserver.set_forkserver_preload(["blockfactory.build.executors.preload"])
        start_resource_tracker()
        with suppress(OSError), interrupts_blocked():
            forkserver.ensure_running()
            _for_workers = multiprocessing.get_context("forkserver")
            atexit.register(_stop_fork_server)


def _stop_fork_server() -> None:
    """After a short build it may still be loading, and holds this process's output open until it ends."""
    if pid := getattr(forkserver._forkserver, "_forkserver_pid", None):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pauses garbage collection during start-up, and exempts what was made from later collections."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def worker_context() -> BaseContext:
    """How workers start: from the fork server after `preload_workers`, and otherwise by spawning."""
    return _for_workers


def end_with_parent() -> None:
    """Call it in a child: it exits when its parent does, even one that is killed."""
    if (parent := multiprocessing.parent_process()) is None:
        return
    if sys.platform == "linux":
        # The kernel kills it when the parent's pipe closes. No thread can, if it is stopped or stuck.
        with suppress(OSError):
            fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Inline(Executor):
    """Does each task at once, in this process."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@contextmanager
def scheduling_kept() -> Iterator[None]:
    """Undoes any change to how this thread is scheduled.

    For root, SVT-AV1 makes the thread that opens it real-time, and so all that the thread starts later. Those
    then starve every other process, and the watch for hangs too.
    """
    before = (os.sched_getscheduler(0), os.sched_getparam(0)) if sys.platform == "linux" else None
    try:
        yield
    finally:
        if before and os.sched_getscheduler(0) != before[0]:
            os.sched_setscheduler(0, *before)
