"""Lets Ctrl-C and SIGTERM end a program of ours, whatever code they land in."""

import _thread
import signal
import sys
import threading
import time
from contextlib import suppress

_TERMINATED = 128 + signal.SIGTERM
_LATER = 0.05  # seconds; enough to have left the finalizer


def unwind_on_signals() -> None:
    """A scheduler's SIGTERM unwinds like Ctrl-C, so that workers stop and half-made folders go.

    Python prints and drops what a finalizer raises, so a signal that lands in one is sent again.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    report = sys.unraisablehook

    def on_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            _send_again(signal.SIGINT)
        elif is_from_sigterm(dropped.exc_value):
            _send_again(signal.SIGTERM)
        else:
            report(dropped)

    sys.unraisablehook = on_dropped


def is_from_sigterm(error: BaseException | None) -> bool:
    return isinstance(error, SystemExit) and error.code == _TERMINATED


def _send_again(number: int) -> None:
    def send() -> None:
        time.sleep(_LATER)
        signal.pthread_kill(threading.main_thread().ident or 0, number)

    # A `Thread` takes locks that the interrupted code may hold. None starts once Python is ending anyway.
    with suppress(RuntimeError):
        _thread.start_new_thread(send, ())
