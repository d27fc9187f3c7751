"""A pool of processes that replaces one that dies or hangs, and gives its task to the next.

The standard pool and loky's fail every task when one process dies. Pebble's processes share a pipe and
its lock, and it times tasks by the clock.
"""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from blockfactory.build.processes import worker_context
from blockfactory.build.supervised import Line, Losses, Lost, Worker
from blockfactory.build.watchdog import patience


@dataclass(frozen=True)
class _Task:
    name: str
    call: bytes
    future: Future[Any]


class Pool(Executor):
    """Tasks must be safe to run again. A process starts only when there is work for it."""

    def __init__(self, workers: int, slower: int = 1) -> None:
        """`slower` stretches the time after which a silent process counts as hung."""
        self._most, self._patience = workers, patience() * slower
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._free = threading.Semaphore(0)
        self._crew: list[tuple[Worker, threading.Thread]] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Messages name the task by its first argument, if that has a name for people."""
        is_named = args and type(args[0]).__str__ is not object.__str__
        task = _Task(str(args[0]) if is_named else "a task", pickle.dumps((fn, args, kwargs)), Future())
        self._tasks.put(task)
        if len(self._crew) < self._most and not self._free.acquire(blocking=False):
            worker = Worker(worker_context(), _serve, self._patience)
            thread = threading.Thread(target=self._feed, args=(worker,), daemon=True)
            self._crew.append((worker, thread))
            thread.start()
        return task.future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stops the workers at once: they hold nothing that cannot be made again."""
        for worker, _ in self._crew:
            worker.close()
            self._tasks.put(None)
        for _, thread in self._crew:
            if thread.is_alive():
                thread.join()

    def _feed(self, worker: Worker) -> None:
        while task := self._tasks.get():
            if not task.future.set_running_or_notify_cancel():
                continue
            try:
                answer = self._answer(worker, task)
            except Exception as error:
                answer = error
            self._free.release()
            if isinstance(answer, BaseException):
                task.future.set_exception(answer)
            else:
                task.future.set_result(answer[0])
        worker.release()

    def _answer(self, worker: Worker, task: _Task) -> tuple[Any] | BaseException:
        losses = Losses()
        while True:
            worker.patience = losses.stretched(self._patience)
            try:
                worker.send(task.call)
                return worker.receive()
            except Lost as lost:
                if worker.closed:
                    raise
                losses.add(lost, task.name)


def _serve(line: Line) -> None:
    while True:
        try:
            function, args, kwargs = line.receive()
            line.send((function(*args, **kwargs),))
        except Exception as error:
            line.send_error(error)
