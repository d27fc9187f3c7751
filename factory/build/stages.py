"""Runs a stage that works in batches over all its orders, in one process for each engine."""

import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, cycle, repeat
from queue import Empty, Queue, SimpleQueue

from blockfactory.build.order import Order
from blockfactory.build.processes import SPAWN
from blockfactory.build.supervised import Line, Losses, Lost, Worker
from blockfactory.build.watchdog import patience
from blockfactory.sim.engines import Engine, explained

type Work = Callable[[Engine, Iterator[Order]], Iterator[Order]]  # yields each order that it has finished
type _Report = float | Exception | None  # a process's CPU seconds, a failure, or None for a finished order

_WAITING_ORDERS = 256
_HANDFUL = 16  # orders in one message
_SLOWER = 15  # an engine's patience, in workers': Warp compiles for minutes without a sign


def run_stage(
    work: Work, engines: list[Engine], orders: Iterable[Order], on_done: Callable[[], None]
) -> float:
    """Returns the CPU seconds of the engines' processes. With no orders, none is started."""
    orders = iter(orders)
    first = next(orders, None)
    if first is None:
        return 0.0
    reports: SimpleQueue[_Report] = SimpleQueue()
    shifts: list[_Shift] = []
    try:
        shifts.extend(_Shift(work, engine, reports) for engine in engines)
        queues = [shift.todo for shift in shifts]
        # Dealt in turn, or the engine that starts first would take all that it has room for.
        deals = chain(zip(cycle(queues), chain([first], orders)), zip(queues, repeat(None)))
        deal = next(deals, None)
        cpu_seconds: list[float] = []
        while len(cpu_seconds) < len(engines):
            while deal and deal[0].qsize() < _WAITING_ORDERS:
                deal[0].put(deal[1])
                deal = next(deals, None)
            try:
                report = reports.get(timeout=0.05)
            except Empty:
                continue
            if isinstance(report, Exception):
                raise report
            if report is None:
                on_done()
            else:
                cpu_seconds.append(report)
    finally:
        for shift in shifts:
            shift.stop()
    return sum(cpu_seconds)


class _Shift:
    """Gets one engine's orders done, by as many processes in turn as that takes."""

    def __init__(self, work: Work, engine: Engine, reports: SimpleQueue[_Report]) -> None:
        self.todo: Queue[Order | None] = Queue()  # None ends it
        self._task, self._reports = pickle.dumps((work, engine)), reports
        self._patience, self._losses = patience() * _SLOWER, Losses()
        self._worker = Worker(SPAWN, _serve, self._patience)
        self._unfinished: dict[str, Order] = {}  # of those taken from `todo`
        self._has_all = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._worker.close()
        self.todo.put(None)
        self._thread.join()

    def _run(self) -> None:
        try:
            self._reports.put(self._finish())
        except Exception as error:
            self._reports.put(error)
        finally:
            # Killed, which spares it the slow and noisy teardown of a simulator.
            self._worker.close()
            self._worker.release()

    def _finish(self) -> float:
        while self._unfinished or self._take():
            self._worker.patience = self._losses.stretched(self._patience)
            try:
                return self._converse()
            except Lost as lost:
                if self._worker.closed:
                    raise
                if suspects := list(self._unfinished.values()):
                    others = f" or one of {len(suspects) - 1} more" if suspects[1:] else ""
                    self._losses.add(lost, f"{suspects[0]}{others}")
        return 0.0

    def _converse(self) -> float:
        handful = list(self._unfinished.values())
        self._worker.send(self._task)
        while True:
            match self._worker.receive():
                case None:
                    self._worker.send(pickle.dumps(handful or self._take()))
                    handful = []
                case str(key):
                    del self._unfinished[key]
                    self._losses = Losses()
                    self._reports.put(None)
                case float(cpu_seconds):
                    return cpu_seconds
                case error:
                    raise error

    def _take(self) -> list[Order]:
        """Waits for one order, and adds others that are there. Empty at the end."""
        taken: list[Order] = []
        with suppress(Empty):
            while not self._has_all and len(taken) < _HANDFUL:
                if order := self.todo.get(block=not taken):
                    taken.append(order)
                self._has_all = order is None
        self._unfinished |= {order.key: order for order in taken}
        return taken


def _serve(line: Line) -> None:
    """Sends None to ask for orders, the key of each that is done, and at last its CPU seconds or an error."""

    def ask() -> list[Order]:
        line.send(None)
        return line.receive()

    try:
        work, engine = line.receive()
        with explained(engine):
            for order in work(engine, chain.from_iterable(iter(ask, []))):
                line.send(order.key)
        line.send(time.process_time())
    except Exception as error:
        line.send_error(error)
    threading.Event().wait()
