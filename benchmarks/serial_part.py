"""What one build costs its assembling process for each frame, which limits how many cores it can use.

It uses the episode cache. With an empty BLOCKFACTORY_CACHE it also gives the workers' cost.
"""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import typer

from blockfactory import load_recipe
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import build_with


class Sample(NamedTuple):
    """CPU seconds so far."""

    main: float
    threads: dict[int, float]


def sample() -> Sample:
    threads = psutil.Process().threads()
    return Sample(time.thread_time(), {each.id: each.user_time + each.system_time for each in threads})


def main(name: str = "stack_heavy", episodes: int = 1000, ray: str | None = None) -> None:
    recipe, marks, appended = load_recipe(name, [f"episodes={episodes}"]), [], 0

    def progress(stage: str) -> None:
        nonlocal appended
        appended += stage == "Building"
        if stage == "Building" and appended in (1, episodes):
            marks.append(sample())

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "dataset")
        report = build_with(BuildResources.for_recipe(recipe, ray=ray), recipe, out, progress)
        end, size = sample(), sum(path.stat().st_size for path in out.rglob("*"))
    first, last = marks
    seconds = {
        "all stages": sum(report.cpu_seconds.values()),
        "appending, on the busiest thread": max(
            spent - first.threads.get(thread, 0) for thread, spent in last.threads.items()
        ),
        "closing, on the main thread": end.main - last.main,
    }
    frames = report.summary.frames
    print(f"{frames:,} frames of {size / frames / 1000:.1f} kB; {report.rendered} episodes were not cached")
    for part, spent in seconds.items():
        print(f"{spent / frames * 1000:8.4f} ms of CPU a frame: {part}")


if __name__ == "__main__":
    typer.run(main)
