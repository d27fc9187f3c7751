"""Times a whole build process on two cores, with an empty episode cache and compiled kernels."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NEEDED = 12  # times real time
CORES = 2


def timed_build(recipe: str, *options: str) -> tuple[dict, float]:
    """The build's report, and its wall seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("blockfactory"), "build", recipe, *options]
        command += ["--out", f"{scratch}/dataset", "--workers", str(CORES), "--json"]
        environment = os.environ | {"BLOCKFACTORY_CACHE": f"{scratch}/cache"}
        began = time.perf_counter()
        output = subprocess.check_output(command, env=environment)
        return json.loads(output), time.perf_counter() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default="stack_heavy")
    recipe = parser.parse_args().recipe
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    timed_build(recipe, "--episodes", "1")  # compiles the kernels, if need be
    report, wall = timed_build(recipe)
    cpu = CORES * wall

    factor = report["dataset_seconds"] / wall
    print(
        f"{recipe}: {report['episodes']} episodes, {report['frames']} frames, {report['attempts']} attempts"
    )
    print(f"{report['dataset_seconds']:.0f} s of data in {wall:.1f} s: {factor:.1f}x real time, of {NEEDED}x")
    print(f"{report['episodes'] / wall * 60:.0f} episodes a minute\n")
    print(f"{'stage':<20}{'CPU s':>8}{'ms a frame':>12}")
    stages = report["cpu_seconds"] | {
        "start-up and idle": cpu - sum(report["cpu_seconds"].values()),
        "all": cpu,
    }
    for stage, seconds in stages.items():
        print(f"{stage:<20}{seconds:>8.1f}{seconds / report['frames'] * 1000:>12.2f}")
    return int(factor < NEEDED)


if __name__ == "__main__":
    raise SystemExit(main())
