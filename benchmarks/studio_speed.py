"""Times the studio's view of a large dataset in headless Chromium, from each click to its picture."""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from blockfactory.build.cache.store import Cache
from blockfactory.build.executors.local import make_all
from blockfactory.build.executors.workers import Workers
from blockfactory.build.fingerprints.provenance import provenance
from blockfactory.build.spec import specs
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.recipe.load import load_recipe

PROGRAM = Path(sys.executable).with_name("blockfactory")
DISTINCT, REPEATS = 100, 10
TARGET = 1.0  # seconds, for each median


def write(folder: Path, episodes: int) -> None:
    """Real episodes at full size, each repeated within its cell, since building all takes half an hour."""
    recipe, by_cell = load_recipe("stack_heavy", [f"episodes={episodes}"]), {}
    distinct = specs(load_recipe("stack_heavy", [f"episodes={DISTINCT}"]))
    with Workers(2) as workers:
        for episode, _ in make_all(distinct, Cache(), workers):
            by_cell.setdefault((episode.entry, episode.region), []).append(episode)

    def repeated(spec):
        own = by_cell[spec.entry, spec.region]
        episode = own[spec.rank % len(own)]
        return replace(episode, trajectory=replace(episode.trajectory, key=spec.episode_key(0)))

    folder.mkdir()
    write_dataset(folder, recipe, map(repeated, specs(recipe)), provenance(recipe))


def timed(page: Page, act: Callable[[], object], element: str, text: str) -> float:
    began = time.perf_counter()
    act()
    shows = "([id, text]) => document.getElementById(id).textContent.includes(text)"
    page.wait_for_function(shows, arg=[element, text])
    return time.perf_counter() - began


def measure(page: Page, address: str, episodes: int) -> dict[str, list[float]]:
    times = {"open the dataset": [timed(page, lambda: page.goto(f"{address}#datasets"), "clock", "frame 0")]}

    def note(name: str, *how) -> None:
        times.setdefault(name, []).append(timed(page, *how))

    for index in random.Random(0).sample(range(50, episodes), REPEATS):
        page.fill("#page", str(index // 50 + 1))
        note("turn to a page", lambda: page.press("#page", "Enter"), "episode-list", f"{index} ·")
        row = page.locator(f'[data-episode="{index}"]')
        note("open an episode", row.click, "episode-about", f"Episode {index} ")
        note("seek", lambda: page.fill("#frame", "40"), "clock", "frame 40 ")
        note("filter by words", lambda: page.fill("#filter-words", "red zebra"), "episode-list", "No episode")
        timed(page, lambda: page.fill("#filter-words", ""), "found", f"{episodes:,}")
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10_000, help="each takes 1 MB of disk")
    episodes = parser.parse_args().episodes
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        write(Path(scratch, "large"), episodes)
        command = [PROGRAM, "studio", "--port", "0", "--no-browser"]
        with (
            subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as server,
            playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        ):
            try:
                times = measure(browser.new_page(), server.stdout.readline().split()[-1], episodes)
            finally:
                server.terminate()
    print(f"{'seconds':<18}{'median':>8}{'longest':>9}")
    for name, each in times.items():
        print(f"{name:<18}{statistics.median(each):>8.2f}{max(each):>9.2f}")
    return int(any(statistics.median(each) > TARGET for each in times.values()))


if __name__ == "__main__":
    sys.exit(main())
