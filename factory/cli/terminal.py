"""Results go to stdout, as tables or as JSON; progress goes to stderr."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

_LOG_WIDTH = 120


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]  # for `--json`
    parts: Sequence[RenderableType]  # for people


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.data, indent=2))
        return
    console = _console()
    for part in result.parts:
        console.print(part, soft_wrap=isinstance(part, str))


def table(labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Columns of labels, then right-aligned columns of figures."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in labels:
        result.add_column(heading, overflow="fold")
    for heading in figures:
        result.add_column(heading, justify="right")
    for row in rows:
        result.add_row(*row)
    return result


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call for each episode. A log gets a line for each tenth in place of the bar."""
    console = _console(stderr=True)
    columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, refresh_per_second=4, disable=not console.is_terminal) as bar:
        task, done = bar.add_task(label, total=total), 0

        def advance() -> None:
            nonlocal done
            done += 1
            bar.advance(task)
            if not console.is_terminal and done * 10 // total > (done - 1) * 10 // total:
                console.print(f"{label} {done}/{total}")

        yield advance


def _console(stderr: bool = False) -> Console:
    # Without markup, brackets and colons in users' names and paths stay as they are.
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    return console
