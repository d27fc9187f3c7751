"""Writes the same pictures with our encoders and with the official writer, and compares the videos."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.official_writer import OfficialWriter, video_keys
from benchmarks.speed.pictures import our_pictures
from benchmarks.speed.processes import on_all_cores
from benchmarks.speed.workloads import Workload
from blockfactory import build_dataset
from blockfactory.build.episodes import make_trajectory
from blockfactory.build.spec import specs
from blockfactory.planner.geometry import Array

OFFICIAL = "official"  # in place of a level of compression
_JUDGED_STEP = 7  # an odd step takes keyframes and others alike
_TO_YUV = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]], np.float32).T


@dataclass(frozen=True)
class Videos:
    """A dataset's bytes of video, and their PSNR in dB against the pictures that were encoded."""

    bytes: int
    luma: float
    chroma: float


def write_datasets(workload: Workload, kinds: Iterable[str], scratch: Path) -> dict[str, Path]:
    """A folder for each kind: a codec and a level, as in `h264 small`, or a codec and `official`."""
    folders = {kind: scratch / kind.replace(" ", "-") for kind in kinds}
    on_all_cores(_write, [(workload, *kind.split(), folder) for kind, folder in folders.items()])
    return folders


def _write(workload: Workload, codec: str, level: str, folder: Path) -> None:
    if level != OFFICIAL:
        recipe = workload.changed(f"video.codec={codec}", f"video.compression={level}").recipe()
        build_dataset(recipe, folder, workers=1)
        return
    recipe = workload.recipe()
    with closing(OfficialWriter(recipe, folder, vcodec=codec)) as writer:
        for spec in specs(recipe):
            trajectory = make_trajectory(spec)
            writer.add(spec, trajectory, our_pictures(spec, trajectory))
            writer.save()


def judge(workload: Workload, folders: Mapping[str, Path]) -> dict[str, Videos]:
    """Decodes to RGB, as a policy gets it, and weighs all judged frames of all cameras alike."""
    recipe = workload.recipe()
    decoded = {
        (kind, name): _judged_pictures(folder / "videos" / key)
        for kind, folder in folders.items()
        for name, key in video_keys(recipe).items()
    }
    originals = (frame for spec in specs(recipe) for frame in our_pictures(spec, make_trajectory(spec)))
    errors: dict[str, list[tuple[float, float]]] = {kind: [] for kind in folders}
    for frame in islice(originals, 0, None, _JUDGED_STEP):
        for (kind, name), pictures in decoded.items():
            errors[kind].append(_squared_errors(next(pictures), frame[name]))
    return {
        kind: Videos(
            sum(path.stat().st_size for path in folder.glob("videos/**/*.mp4")),
            *(10 * np.log10(255**2 / np.mean(errors[kind], axis=0))).tolist(),
        )
        for kind, folder in folders.items()
    }


def _judged_pictures(folder: Path) -> Iterator[Array]:
    def frames() -> Iterator[av.VideoFrame]:
        for path in sorted(folder.rglob("*.mp4")):
            with av.open(path) as video:
                yield from video.decode(video=0)

    return (frame.to_ndarray(format="rgb24") for frame in islice(frames(), 0, None, _JUDGED_STEP))


def _squared_errors(picture: Array, original: Array) -> tuple[float, float]:
    """Of luma, and of chroma at the half resolution at which video keeps it."""
    error = (picture.astype(np.float32) - original) @ _TO_YUV
    chroma = sum(error[row::2, column::2, 1:] for row in (0, 1) for column in (0, 1)) / 4
    return float(np.square(error[..., 0]).mean()), float(np.square(chroma).mean())
