"""Times `blockfactory build` as a whole process."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.speed.processes import CORES, timed
from benchmarks.speed.workloads import Workload

_WARM_UP = 16  # episodes, so that every skill has compiled its kernels


@dataclass(frozen=True)
class Build:
    seconds: float
    frames: int
    dataset_seconds: float
    cpu_seconds: dict[str, float]  # by stage

    @property
    def times_real_time(self) -> float:
        return self.dataset_seconds / self.seconds

    @property
    def frame_seconds(self) -> float:
        return self.seconds / self.frames

    def milliseconds(self) -> dict[str, float]:
        """A core's, for one frame, by stage."""
        parts = self.cpu_seconds | {
            "start-up and idle": CORES * self.seconds - sum(self.cpu_seconds.values())
        }
        return {part: 1000 * seconds / self.frames for part, seconds in parts.items()}


def median(builds: Iterable[Build]) -> Build:
    ranked = sorted(builds, key=lambda build: build.seconds)
    return ranked[len(ranked) // 2]


class Builder:
    """One installation of blockfactory. Its episode cache and its latest dataset lie in `scratch`."""

    def __init__(self, program: Path, environment: Mapping[str, str], scratch: Path) -> None:
        self.cache, self.dataset = scratch / "cache", scratch / "dataset"
        self._program, self._environment = program, {**environment, "BLOCKFACTORY_CACHE": str(self.cache)}
        self._warm: set[str] = set()
        self._latest: Workload | None = None

    def build(self, workload: Workload) -> Build:
        """From an empty episode cache, with compiled kernels."""
        if workload.source not in self._warm:
            self._run(replace(workload, episodes=_WARM_UP).at_most(workload.episodes).sized(64, 64))
            self._warm.add(workload.source)
        shutil.rmtree(self.cache, ignore_errors=True)
        return self._run(workload)

    def rebuild(self, workload: Workload) -> Build:
        """From a cache that has every episode."""
        self.have(workload)
        return self._run(workload)

    def have(self, workload: Workload) -> None:
        """Makes sure that `cache` and `dataset` are this workload's."""
        if self._latest != workload:
            self.build(workload)

    def _run(self, workload: Workload) -> Build:
        self._latest = None
        shutil.rmtree(self.dataset, ignore_errors=True)
        os.sync()  # or the disk would still be busy with the build before
        output, seconds = timed(
            *(self._program, "build", workload.source, f"--episodes={workload.episodes}", "--json"),
            *(f"--out={self.dataset}", f"--workers={CORES}", *(f"--set={each}" for each in workload.changes)),
            environment=self._environment,
        )
        self._latest, report = workload, json.loads(output)
        return Build(seconds, report["frames"], report["dataset_seconds"], report["cpu_seconds"])
