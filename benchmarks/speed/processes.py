"""Runs commands against the clock, and functions on both cores at once."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

CORES = 2


class CannotMeasure(Exception):
    """A case lacks something, or one of its commands failed."""


def timed(
    *command: object, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> tuple[str, float]:
    """A command's output, and its wall seconds."""
    words = list(map(str, command))
    began = time.perf_counter()
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder, env=environment)
    if done.returncode:
        raise CannotMeasure(f"`{' '.join(words)}` failed:\n{done.stderr[-2000:]}")
    return done.stdout.strip(), time.perf_counter() - began


def on_all_cores[T](function: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> list[T]:
    """Calls the function with each job's arguments, in new processes."""
    with ProcessPoolExecutor(CORES, get_context("spawn"), _silence) as pool:
        return [job.result() for job in [pool.submit(function, *arguments) for arguments in jobs]]


def _silence() -> None:
    """LeRobot lets FFmpeg report on every episode. Exceptions still reach the caller."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
