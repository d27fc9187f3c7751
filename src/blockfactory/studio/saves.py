"""Saves the playground's episodes, one dataset at a time, so that a page can follow it and cancel it."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from blockfactory.errors import InputError
from blockfactory.playground.saving import Recording, save_dataset

_REMEMBERED = 100  # cancelled tickets


class _Cancelled(Exception):
    pass


class Saves:
    """A save is known by a ticket that its page chose, so a cancel counts even if it arrives first."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.status: dict[str, Any] | None = None  # of the save that is running
        self._on_change, self._turn = on_change, threading.Lock()
        self._cancelled = deque[str](maxlen=_REMEMBERED)

    def save(self, recordings: Sequence[Recording], out: Path, ticket: str) -> bool:
        """Writes the dataset in this thread. Returns False, with nothing written, if it was cancelled."""

        def on_progress(share: float) -> None:
            if ticket in self._cancelled:
                raise _Cancelled
            self._show({"ticket": ticket, "name": out.name, "percent": int(100 * share)})

        if not self._turn.acquire(blocking=False):
            raise InputError("Another dataset is being saved. Wait for it, or cancel it.")
        try:
            on_progress(0)
            save_dataset(recordings, out, on_progress)
        except _Cancelled:
            return False
        finally:
            self._show(None)
            self._turn.release()
        return True

    def cancel(self, ticket: str) -> None:
        self._cancelled.append(ticket)

    def close(self) -> None:
        """Cancels any save, and waits until it has cleared up."""
        if status := self.status:
            self.cancel(status["ticket"])
        with self._turn:
            pass

    def _show(self, status: dict[str, Any] | None) -> None:
        if status != self.status:
            self.status = status
            self._on_change()
