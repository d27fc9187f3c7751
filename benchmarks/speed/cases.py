"""The cases of `make bench`, with their sizes and targets."""

import math
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.builds import Build, Builder, median
from benchmarks.speed.checkouts import RELEASE, Checkout
from benchmarks.speed.floor import floor_seconds
from benchmarks.speed.pictures import decoded_psnr
from benchmarks.speed.processes import CORES, on_all_cores
from benchmarks.speed.reading import read_seconds
from benchmarks.speed.results import Figure, Result
from benchmarks.speed.stock_stack import Stock, stock_pace
from benchmarks.speed.videos import OFFICIAL, Videos, judge, write_datasets
from benchmarks.speed.workloads import Workload
from blockfactory.recipe.outputs import COMPRESSIONS

STACK_HEAVY, STACK_HEAVY_1000 = Workload("stack_heavy", 100), Workload("stack_heavy", 1000)
LARGE = Workload("stack_heavy", 20, ("fps=30",)).sized(640, 480)
_READS = 500


class Bench:
    """What the cases share. `episodes` caps every workload, and `runs` is how often short builds repeat."""

    def __init__(
        self, scratch: Path, out: Path, episodes: int | None, runs: int, released: Path | None
    ) -> None:
        self.scratch, self.out, self.episodes, self.runs = scratch, out, episodes, runs
        self.ours = Builder(Path(sys.executable).with_name("blockfactory"), os.environ, scratch / "ours")
        self.release = Checkout(RELEASE, scratch / "release", released)
        self._stock: dict[tuple[str, tuple[str, ...]], Stock] = {}

    def stock(self, workload: Workload) -> Stock:
        """Measured once for a recipe, whatever its number of episodes."""
        if (key := (workload.source, workload.changes)) not in self._stock:
            camera = next(iter(workload.recipe().cameras.values()))
            picture = self.out / f"bench-stock-{workload.source}-{camera.width}x{camera.height}.png"
            self._stock[key] = stock_pace(workload, picture)
        return self._stock[key]


def first_dataset(bench: Bench, result: Result) -> None:
    episodes = STACK_HEAVY.at_most(bench.episodes).episodes
    old = bench.release.first_dataset_seconds(episodes)
    new = Checkout("HEAD", bench.scratch / "head").first_dataset_seconds(episodes)
    result.note("seconds", **{"HEAD": new, RELEASE: old})
    result.figures.append(
        Figure(f"time of the first `make dataset`, over {RELEASE}'s", new / old, at_most=0.6)
    )


def speed(
    bench: Bench,
    result: Result,
    workload: Workload,
    runs: int = 1,
    real_time: float | None = None,
    of_floor: float | None = None,
    over_stock: float | None = None,
    of_release: float | None = None,
) -> None:
    """Builds the workload beside its floor and the stock stack. The other arguments are its targets."""
    workload, ours, old = workload.at_most(bench.episodes), [], []
    builder = bench.release.builder() if of_release else None
    for _ in range(runs):  # in turns, so that the machine's moods hit both alike
        old += [builder.build(workload)] if builder else []
        ours.append(bench.ours.build(workload))
    build = _noted(result, "build", ours)
    result.figures.append(Figure("times real time", build.times_real_time, real_time))
    if old:
        ratio = build.frame_seconds / _noted(result, RELEASE, old).frame_seconds
        result.figures.append(Figure(f"wall time of a frame, over {RELEASE}'s", ratio, at_most=of_release))
    floor = floor_seconds(workload, bench.ours.cache)
    result.note("floor, ms a frame", **{part: 1000 * seconds for part, seconds in floor.items()})
    ours_on_a_core = CORES * build.frame_seconds
    result.figures.append(
        Figure("speed, as a share of the floor's", sum(floor.values()) / ours_on_a_core, of_floor)
    )
    stock = bench.stock(workload)
    result.note("stock stack, ms a frame", all=1000 * stock.frame_seconds, driver=stock.driver)
    result.figures.append(Figure("times the stock stack", stock.frame_seconds / ours_on_a_core, over_stock))


def stack_heavy(bench: Bench, result: Result) -> None:
    speed(bench, result, STACK_HEAVY, bench.runs, real_time=24, of_floor=0.4, over_stock=10, of_release=0.7)


def pictures(bench: Bench, result: Result) -> None:
    bench.ours.have(workload := STACK_HEAVY.at_most(bench.episodes))
    for name, (mean, worst) in decoded_psnr(workload.recipe(), bench.ours.dataset).items():
        result.note(f"{name}, dB", all=mean, worst=worst)
        result.figures.append(Figure(f"{name}: decoded luma against a supersampled render, dB", mean, 32))


def rebuild(bench: Bench, result: Result) -> None:
    workload = STACK_HEAVY_1000.at_most(bench.episodes)
    build = _noted(result, "rebuild", [bench.ours.rebuild(workload) for _ in range(bench.runs)])
    result.figures.append(Figure("times real time, with every episode cached", build.times_real_time, 1000))


def large_av1(bench: Bench, result: Result) -> None:
    speed(bench, result, LARGE.changed("video.codec=av1"), of_release=0.5)
    found = _videos(bench, result, LARGE.at_most(2), [f"av1 {OFFICIAL}", "av1 fast"])
    result.figures += _quality(found, "av1 fast", f"av1 {OFFICIAL}")


def sizes(bench: Bench, result: Result, workload: Workload) -> None:
    kinds = [f"{codec} {level}" for codec in ("av1", "h264") for level in (OFFICIAL, *COMPRESSIONS[::-1])]
    found, official = _videos(bench, result, workload, kinds), f"h264 {OFFICIAL}"
    for kind in (f"{codec} {level}" for codec in ("h264", "av1") for level in COMPRESSIONS):
        ratio, target = found[kind].bytes / found[official].bytes, 1 if kind.endswith("small") else None
        result.figures.append(Figure(f"{kind}: bytes, over {official}'s", ratio, at_most=target))
    for kind, other in (("h264 small", official), ("av1 small", official), ("av1 fast", f"av1 {OFFICIAL}")):
        result.figures += _quality(found, kind, other)


def reading(bench: Bench, result: Result) -> None:
    """Ours is slower if it trails by two standard errors of the paired differences."""
    ours, officials = "h264 fast", [f"av1 {OFFICIAL}", f"h264 {OFFICIAL}"]
    workload = STACK_HEAVY.at_most(10).at_most(bench.episodes)
    with TemporaryDirectory(dir=bench.scratch) as scratch:
        folders = write_datasets(workload, [*officials, ours], Path(scratch))
        [(seconds, decoder)] = on_all_cores(read_seconds, [(folders, _READS)])
    result.note("ms a read", **{kind: 1000 * each.mean() for kind, each in seconds.items()}, decoder=decoder)
    for kind in officials:
        theirs, margin = (
            seconds[kind].mean(),
            2 * (seconds[kind] - seconds[ours]).std(ddof=1) / math.sqrt(_READS),
        )
        name, bound = f"time of a random read, over {kind}'s", round(1 + margin / theirs, 3)
        result.figures.append(Figure(name, seconds[ours].mean() / theirs, at_most=bound))


def _noted(result: Result, name: str, builds: list[Build]) -> Build:
    build = median(builds)
    runs = [round(each.seconds, 2) for each in builds]
    result.note(name, seconds=build.seconds, runs=runs, frames=build.frames, real_time=build.times_real_time)
    result.note(f"{name}, ms a frame", **build.milliseconds())
    return build


def _videos(bench: Bench, result: Result, workload: Workload, kinds: Iterable[str]) -> dict[str, Videos]:
    workload = workload.at_most(bench.episodes)
    with TemporaryDirectory(dir=bench.scratch) as scratch:
        found = judge(workload, write_datasets(workload, kinds, Path(scratch)))
    for kind, videos in found.items():
        result.note(kind, **asdict(videos))
    return found


def _quality(found: dict[str, Videos], kind: str, other: str) -> list[Figure]:
    ours, theirs = found[kind], found[other]
    return [
        Figure(f"{kind}: luma PSNR above {other}'s, dB", ours.luma - theirs.luma, 0),
        Figure(f"{kind}: chroma PSNR above {other}'s, dB", ours.chroma - theirs.chroma, 0),
    ]


# In this order each case finds what the one before has built.
CASES: dict[str, Callable[[Bench, Result], None]] = {
    "first_dataset": first_dataset,
    "stack_heavy": stack_heavy,
    "pictures": pictures,
    "stack_heavy_1000": partial(speed, workload=STACK_HEAVY_1000, of_floor=0.5),
    "rebuild": rebuild,
    **{
        name: partial(speed, workload=Workload(name, 300), of_floor=0.45, over_stock=15)
        for name in ("so101_pick_place", "droid_pick_place", "tableware")
    },
    "640x480_h264": partial(speed, workload=LARGE),
    "640x480_av1": large_av1,
    "sizes": partial(sizes, workload=STACK_HEAVY.at_most(4)),
    "sizes_noisy": partial(sizes, workload=Workload("so101_pick_place", 2)),
    "reading": reading,
}
