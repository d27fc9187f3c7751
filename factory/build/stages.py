"""Runs a stage that works in batches over all its orders, in one process for each engine."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle, repeat
from multiprocessing.connection import Connection, wait
from multiprocessing.queues import Queue
from typing import Any

from blockfactory.build.order import Order
from blockfactory.build.processes import (
    SPAWN,
    WORKER_DIED,
    end_with_parent,
    interrupts_blocked,
    start_tracker,
)
from blockfactory.errors import BlockfactoryError
from blockfactory.sim.engines import Engine, explained

type Work = Callable[
    [Engine, Iterator[Order]], Iterator[object]
]  # yields once for each order that it finishes

_WAITING_ORDERS = 256


def run_stage(
    work: Work, engines: list[Engine], orders: Iterable[Order], on_done: Callable[[], None]
) -> float:
    """Returns the CPU seconds of the engines' processes. With no orders, none is started."""
    orders = iter(orders)
    first = next(orders, None)
    if first is None:
        return 0.0
    start_tracker()
    queues: list[Queue[Order | None]] = [SPAWN.Queue(_WAITING_ORDERS) for _ in engines]
    processes, lines, cpu_seconds = [], [], 0.0
    try:
        for engine, todo in zip(engines, queues, strict=True):
            todo.cancel_join_thread()  # after a failure nobody reads it
            ours, theirs = SPAWN.Pipe(duplex=False)
            process = SPAWN.Process(target=_serve, args=(work, engine, todo, theirs))
            with interrupts_blocked(), theirs:
                process.start()
                processes.append(process)
            lines.append(ours)
        # Dealt in turn, or the engine that starts first would take all that it has room for.
        deals = chain(zip(cycle(queues), chain([first], orders)), zip(queues, repeat(None)))
        deal = next(deals, None)
        while lines:
            while deal and not deal[0].full():
                deal[0].put(deal[1])
                deal = next(deals, None)
            ready = wait(lines, timeout=0.05)
            for line in [line for line in lines if line in ready]:
                report = _receive(line)
                if report is None:
                    on_done()
                else:
                    cpu_seconds += report
                    lines.remove(line)
    finally:
        for process in processes:
            process.kill()
            process.join()
    return cpu_seconds


def _receive(line: "Connection[Any, Any]") -> float | None:
    try:
        report = line.recv()
    except EOFError:
        raise BlockfactoryError(WORKER_DIED) from None
    if isinstance(report, Exception):
        raise report
    return report


def _serve(work: Work, engine: Engine, todo: "Queue[Order | None]", line: "Connection[Any, Any]") -> None:
    """Sends None for each order, and at the end its CPU seconds or what went wrong."""
    end_with_parent()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what libraries print must not spoil `--json`
    try:
        orders = iter(todo.get, None)
        first = next(orders, None)
        with explained(engine):
            for _ in work(engine, chain([first], orders)) if first else ():
                line.send(None)
        line.send(time.process_time())
    except BlockfactoryError as error:
        line.send(error)
    except Exception:
        line.send(RuntimeError(traceback.format_exc()))
    # The parent ends this process, which spares it the slow and noisy teardown of a simulator.
    threading.Event().wait()
