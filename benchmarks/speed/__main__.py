"""Times builds on two cores beside their floors, the stock stack and the last release, and checks videos."""

import argparse
import json
import os
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.cases import CASES, Bench
from benchmarks.speed.checkouts import RELEASE
from benchmarks.speed.processes import CORES, CannotMeasure
from benchmarks.speed.results import Result, table


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--cases", help=f"some of {', '.join(CASES)}; by default all")
    parser.add_argument("--episodes", type=int, help="at most so many in any case, for a quick trial")
    parser.add_argument("--runs", type=int, default=3, help="of stack_heavy and rebuild; the median counts")
    parser.add_argument("--released", type=Path, help=f"a checkout of {RELEASE}, in place of git's history")
    parser.add_argument("--out", type=Path, default=Path("out"), help="for bench.json and pictures")
    options = parser.parse_args()
    options.cases = (options.cases or "").replace(",", " ").split() or list(CASES)
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; the cases are {', '.join(CASES)}")
    if options.runs < 1 or (options.episodes is not None and options.episodes < 1):
        parser.error("it takes at least one run and one episode")
    if options.released and not (options.released / "Makefile").is_file():
        parser.error(f"{options.released} is not a checkout of blockfactory")
    return options


def measured(name: str, bench: Bench) -> Result:
    """A case that fails does not stop the others."""
    print(name, flush=True)
    result, began = Result(), time.perf_counter()
    try:
        CASES[name](bench, result)
    except CannotMeasure as error:
        result.failure = str(error)
    except Exception as error:
        result.failure = f"{error!r}\n{traceback.format_exc()}"
    if result.failure:
        print(f"  {result.failure}")
    result.note("whole case", seconds=time.perf_counter() - began)
    return result


def main() -> int:
    options, results = parsed(), {}
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / "bench.json"
    with TemporaryDirectory() as scratch:
        os.environ |= {"BLOCKFACTORY_CACHE": f"{scratch}/cache", "HF_DATASETS_CACHE": f"{scratch}/tables"}
        bench = Bench(Path(scratch), options.out, options.episodes, options.runs, options.released)
        for name in (name for name in CASES if name in options.cases):
            results[name] = measured(name, bench)
            cases = {name: result.as_json() for name, result in results.items()}
            path.write_text(json.dumps({"episodes_at_most": options.episodes, "cases": cases}, indent=2))
    print(f"\n{table(results)}\n\nThe figures are in {path}, and the stock stack's pictures beside it.")
    if options.episodes:
        print(
            f"This was a trial with at most {options.episodes} episodes. The targets are for the full sizes."
        )
    return int(not all(result.is_met for result in results.values()))


if __name__ == "__main__":
    raise SystemExit(main())
