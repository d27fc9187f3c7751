"""The stock stack: our planner and physics, `mujoco.Renderer`, and LeRobot's streaming writer."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.speed.official_writer import OfficialWriter
from benchmarks.speed.pictures import our_pictures, views_of
from benchmarks.speed.processes import CORES, on_all_cores
from benchmarks.speed.workloads import Workload
from blockfactory.build.episodes import make_trajectory
from blockfactory.planner.geometry import Array

_ENCODERS = {"h264": {"vcodec": "h264", "preset": "ultrafast", "crf": 23}, "av1": {}}  # at their fastest
_EPISODES, _FRAMES = 2, 24  # for each core, and of each episode


@dataclass(frozen=True)
class Stock:
    frame_seconds: float  # of one core
    driver: str


def stock_pace(workload: Workload, picture: Path) -> Stock:
    """Leaves out start-up and compiling each scene, in its favour. `picture` shows its frames under ours."""
    shares = on_all_cores(_share, [(workload, core, None if core else picture) for core in range(CORES)])
    frames, seconds, drivers = zip(*shares, strict=True)
    return Stock(sum(seconds) / sum(frames), drivers[0])


def _share(workload: Workload, core: int, picture: Path | None) -> tuple[int, float, str]:
    """The frames of some episodes, and their seconds, projected from some frames of each."""
    from benchmarks.speed.stock_scene import StockRenderer  # it loads OpenGL

    recipe, frames, seconds = workload.recipe(), 0, 0.0
    todo = workload.sample(CORES * _EPISODES)[core::CORES]
    with (
        TemporaryDirectory() as scratch,
        closing(OfficialWriter(recipe, Path(scratch, "out"), **_ENCODERS[recipe.video.codec])) as writer,
    ):
        for number, spec in enumerate(todo):
            trajectory = make_trajectory(spec)  # the first time loads kernels and models
            views = views_of(spec, trajectory.scene)
            with closing(StockRenderer(trajectory, spec.look(0), views)) as renderer:
                first = renderer.pictures(0)
                if not number:
                    writer.add(spec, trajectory, [first] * 2)
                    writer.save()
                    if picture:
                        _save(next(our_pictures(spec, trajectory)), first, picture)
                some = np.linspace(0, trajectory.frames - 1, _FRAMES).astype(int)
                began = time.perf_counter()
                make_trajectory(spec)
                each_frame = writer.add(spec, trajectory, map(renderer.pictures, some))
                writer.save()
                seconds += time.perf_counter() - began + each_frame * (trajectory.frames - _FRAMES)
                frames += trajectory.frames
    return frames, seconds, renderer.driver


def _save(ours: dict[str, Array], stock: dict[str, Array], path: Path) -> None:
    columns = [np.concatenate([ours[name], stock[name]]) for name in ours]
    height = max(map(len, columns))
    padded = [np.pad(column, ((0, height - len(column)), (0, 0), (0, 0))) for column in columns]
    Image.fromarray(np.concatenate(padded, axis=1)).save(path)
