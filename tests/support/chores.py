"""Tasks for a pool or a stage, in a light module that their processes can import."""

import itertools
import os
import signal
import threading
import time

from blockfactory.heartbeat import beat


def is_first(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def stop():
    os.kill(os.getpid(), signal.SIGSTOP)


def spin():
    sum(itertools.repeat(0))  # never gives up the interpreter's lock


def deadlock():
    threading.Event().wait()


def poll():
    while True:
        time.sleep(0.01)


def after_mishap(name, marker, mishap):
    if is_first(marker):
        mishap()
    return name


def large_result(name, marker, mishap):
    """The first process gets as far as the result's first bytes."""
    if is_first(marker):
        from multiprocessing.connection import Connection

        def send_half(connection, data):
            os.write(connection.fileno(), len(data).to_bytes(4, "big") + bytes(data[: len(data) // 2]))
            mishap()

        Connection._send_bytes = send_half
    return bytes(5_000_000)


def slow(name, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.05)
        beat()
    return os.getpid()


def fail(name):
    class Local(Exception):
        pass

    raise KeyError(name) if name == "plain" else Local(name)


def announce(path, mishap):
    path.with_suffix(".new").write_text(str(os.getpid()))
    path.with_suffix(".new").rename(path)
    mishap()


def finish_orders(folder, mishaps, engine, orders):
    """Holds three orders at a time, as worlds do. `mishaps` are by rank, and strike once."""
    for batch in itertools.batched(orders, 3):
        for order in reversed(batch):
            if order.rank in mishaps and is_first(folder / f"mishap-{order.rank}"):
                mishaps[order.rank]()
            with (folder / "done").open("a") as done:
                print(order.key, file=done)
            yield order


def die_of_first_order(engine, orders):
    next(orders)
    yield die()


def compile_kernels(name, njit, cpu_seconds):
    end = time.process_time() + cpu_seconds
    while time.process_time() < end:
        njit(lambda x: x + 1)(1)
