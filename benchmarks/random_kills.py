"""Kills real builds at random moments, resumes them, and counts what was lost.

python benchmarks/random_kills.py [KILLS] [SEED]
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

EPISODES = 8
MOMENTS = {"starting": 2, "making": 6, "finishing": 3}  # and how often each is chosen
TARGETS = {"parent": 3, "group": 3, "worker": 5, "helper": 1}  # helpers: the fork server and the tracker
SIGNALS = {"SIGKILL": 2, "SIGINT": 1, "SIGTERM": 1, "SIGHUP": 1}
ENDS_WITHIN = 300  # seconds


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Build:
    """One run of the command, as the leader of a group of processes."""

    def __init__(self, folder: Path, episodes: int = EPISODES) -> None:
        self.cache, self.out, self.log = folder / "cache", folder / "out" / "dataset", folder / "log"
        program = Path(sys.executable).with_name("blockfactory")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, "build", "smoke", f"--episodes={episodes}", f"--out={self.out}", "--workers=2"],
                env=os.environ
                | {
                    "BLOCKFACTORY_CACHE": str(self.cache),
                    "TMPDIR": str(folder),
                    "XDG_STATE_HOME": str(folder),
                },
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def entries(self) -> dict[Path, int]:
        """An entry that is made again gets another inode."""
        return {path: path.stat().st_ino for path in self.cache.rglob("*.entry")}

    def is_finishing(self) -> bool:
        return f"{EPISODES}/{EPISODES}" in self.log.read_text()

    def until(self, condition: Callable[[], bool]) -> float:
        """Waits for that or for the build's end, and says for how many seconds."""
        began = time.monotonic()
        while self.process.poll() is None and not condition() and time.monotonic() < began + ENDS_WITHIN:
            time.sleep(0.02)
        return time.monotonic() - began

    def members(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def strike(self, target: str, number: int, chance: random.Random) -> bool:
        """False if there was nobody to strike."""
        if self.process.poll() is not None:
            return False
        with suppress(OSError, psutil.Error, IndexError):
            helpers = psutil.Process(self.process.pid).children()
            workers = [worker for helper in helpers for worker in helper.children()]
            if target in ("parent", "group"):
                (os.kill if target == "parent" else os.killpg)(self.process.pid, number)
            else:
                chance.choice(workers if target == "worker" else helpers).send_signal(number)
            return True
        return False

    def end(self) -> list[str]:
        """Waits for all its processes, and says what went wrong with them."""
        self.until(lambda: False)
        deadline = time.monotonic() + 30
        while (left := self.members()) and time.monotonic() < deadline:
            time.sleep(0.05)
        if left:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        text = self.log.read_text()
        # Until the program has begun, Python answers Ctrl-C in its own way.
        is_unclear = "Traceback" in text and not text.rstrip().endswith("KeyboardInterrupt")
        return [f"{len(left)} processes stayed"] * bool(left) + ["a traceback"] * is_unclear


class Trial:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.chance = folder, random.Random(seed)
        self.kills, self.losses, self.completed = Counter[tuple[str, str, str]](), list[str](), 0
        build = Build(folder, episodes=1)  # this one also compiles the kernels
        if build.process.wait():
            sys.exit(build.log.read_text())
        self.old = contents(shutil.copytree(build.out, folder / "earlier"))
        shutil.rmtree(build.cache)
        build = Build(folder)
        starting = build.until(lambda: bool(build.entries()))
        making = build.until(build.is_finishing) / EPISODES
        self.seconds = {"starting": starting, "making": making, "finishing": build.until(lambda: False)}
        self.new = contents(build.out)
        self.start_over(build)

    def start_over(self, build: Build) -> None:
        shutil.rmtree(build.cache)
        shutil.rmtree(build.out)
        shutil.copytree(self.folder / "earlier", build.out)

    def run_once(self, kills: int) -> None:
        """Strikes one build until it stops or ends, or until there have been so many kills."""
        build, struck, kept, must_stop = Build(self.folder), [], {}, False
        is_stopped = False
        while build.process.poll() is None and not is_stopped and self.kills.total() < kills:
            moment, target, name = (
                self.chance.choices(list(odds), list(odds.values()))[0]
                for odds in (MOMENTS, TARGETS, SIGNALS)
            )
            if moment == "starting" and (struck or kept):
                continue
            self.wait_for(moment, build)
            kept, must_stop = build.entries(), not build.is_finishing()
            if build.strike(target, signal.Signals[name], self.chance):
                struck.append(f"{name} to the {target} while {moment}")
                self.kills[moment, target, name] += 1
                is_stopped = target in ("parent", "group")
        faults = build.end() + self.faults(build, kept, is_stopped)
        if is_stopped and must_stop and build.process.returncode == 0:
            faults.append("the build went on")
        if faults:
            self.losses.append(f"{', '.join(faults)}, after {'; '.join(struck)}\n{build.log.read_text()}")
        if build.process.returncode == 0:
            self.completed += 1
            self.start_over(build)

    def wait_for(self, moment: str, build: Build) -> None:
        before = len(build.entries())
        if moment != "starting":
            build.until(
                lambda: build.is_finishing() or (moment == "making" and len(build.entries()) > before)
            )
        time.sleep(self.chance.uniform(0, self.seconds[moment]))

    def faults(self, build: Build, kept: dict[Path, int], is_stopped: bool) -> list[str]:
        found, is_done = contents(build.out), build.process.returncode == 0
        litter = [*build.out.parent.glob(".*"), *build.cache.rglob("*.partial")]
        checks = {
            "the build failed": not is_done and not is_stopped,
            "the dataset has other bytes": found != self.new and (is_done or found != self.old),
            "finished work was lost": not kept.items() <= build.entries().items(),
            f"files were left ({litter})": is_done and bool(litter),
        }
        return [fault for fault, is_so in checks.items() if is_so]


def main(kills: int = 100, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), seed)
        while trial.kills.total() < kills:
            trial.run_once(kills)
            print(f"{trial.kills.total()}/{kills} kills, {len(trial.losses)} losses", file=sys.stderr)
        trial.run_once(0)
    for place in range(3):
        counts = Counter(kind[place] for kind in trial.kills.elements())
        print(", ".join(f"{name} {count}" for name, count in sorted(counts.items())))
    print(*trial.losses, sep="\n")
    print(f"{kills} kills, {trial.completed} builds carried to the end, {len(trial.losses)} losses")
    sys.exit(bool(trial.losses))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
