"""Results go to stdout, as tables or as JSON; progress goes to stderr."""

import json
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.progress import Progress, TaskID

type Parts = list[RenderableType]

_LOG_WIDTH = 120
_SLOW_START = 12  # seconds
_WHY_SLOW = "The first run on a machine compiles kernels: a quarter of a minute, or minutes for Isaac Lab."


@dataclass(frozen=True)
class Result:
    """A command's report, in both of its forms."""

    data: dict[str, Any]  # for `--json`
    parts: "Sequence[RenderableType]"  # for people

    def __add__(self, other: "Result") -> "Result":
        return Result(self.data | other.data, [*self.parts, *other.parts])


def show(result: Result, as_json: bool) -> None:
    """Prints a report on stdout."""
    if as_json:
        print(json.dumps(result.data, indent=2))
        return
    console = _console()
    for part in result.parts:
        console.print(part, soft_wrap=isinstance(part, str))


def table(labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> "RenderableType":
    """Columns of labels, then right-aligned columns of figures."""
    from rich import box
    from rich.table import Table

    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in labels:
        result.add_column(heading, overflow="fold")
    for heading in figures:
        result.add_column(heading, justify="right")
    for row in rows:
        result.add_row(*row)
    return result


@contextmanager
def progress(total: int, compiles: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with a stage's name for each episode. A log gets lines in place of bars."""
    console = _console(stderr=True)
    with _bars(console) as bars:
        starting = bars.add_task("Starting", total=None)
        tasks: dict[str, TaskID] = {}
        done = Counter[str]()

        def advance(stage: str) -> None:
            if stage not in tasks:
                note.cancel()
                bars.update(starting, visible=False)
                tasks[stage] = bars.add_task(stage, total=total)
            done[stage] += 1
            bars.advance(tasks[stage])
            if not console.is_terminal and done[stage] * 10 // total > (done[stage] - 1) * 10 // total:
                console.print(f"{stage} {done[stage]}/{total}")

        with _slow_note(console) as note:
            if not compiles:
                note.cancel()
            yield advance


@contextmanager
def steps(total: int, what: str, then: str) -> Iterator[Callable[[int, str], None]]:
    """Gives a function to call with how many steps are done, and a note. A log gets some twenty lines."""
    console = _console(stderr=True)
    with _bars(console, "{task.fields[note]}") as bars, _slow_note(console) as slow:
        task = bars.add_task("Starting", total=total, note="", start=False)

        def show(done: int, note: str) -> None:
            slow.cancel()
            if not bars.tasks[0].started:  # a resumed run's first steps took no time
                bars.reset(task, completed=done)
            bars.update(task, completed=done, note=note, description=what if done < total else then)
            if not console.is_terminal and done * 20 // total > (done - 1) * 20 // total:
                console.print(f"{what} {done}/{total}: {note}" + f"\n{then}" * (done == total))

        yield show


@contextmanager
def working(what: str, compiles: bool = True) -> Iterator[None]:
    """A spinner, for work that is not counted in episodes."""
    console = _console(stderr=True)
    with console.status(what), _slow_note(console) if compiles else nullcontext():
        yield


@contextmanager
def if_stopped(advice: str) -> Iterator[None]:
    """Says what has been kept, if Ctrl-C or a signal stops the work."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        say(f"Stopped. {advice}")
        raise


def say(line: str) -> None:
    """Prints a line on stderr."""
    print(line, file=sys.stderr, flush=True)


def _bars(console: "Console", *more: str) -> "Progress":
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, *more, console=console, refresh_per_second=4, disable=not console.is_terminal)


@contextmanager
def _slow_note(console: "Console") -> Iterator[threading.Timer]:
    note = threading.Timer(_SLOW_START, console.print, [_WHY_SLOW])
    note.start()
    try:
        yield note
    finally:
        note.cancel()


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Without markup, brackets and colons in users' names and paths stay as they are.
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    return console
