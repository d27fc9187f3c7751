"""Checks of one video's statistics: against each other, and against the decoded pictures."""

import json
from collections.abc import Iterator
from itertools import islice

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from blockfactory.dataset.catalog import Row
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import Feature
from blockfactory.dataset.layout import STATS
from blockfactory.dataset.stats import QUANTILES, Stats, image_stats
from blockfactory.dataset.verify.stats import compare, episode_stats
from blockfactory.planner.geometry import Array
from blockfactory.render.renderer import FIRST_BLOCK_ID
from blockfactory.render.video.lossless import empty_histogram, stored_values

_SAMPLED_FRAMES = 32  # of an episode, at least
_POOLING_TOLERANCE = 1e-3  # clips may count slightly more pixels in one frame than in another
_NOISE_REACH = 4  # standard deviations, beyond which sensor noise moves no pixel
_LEVELS = np.arange(256) / 255


class PictureCheck:
    """Checks a colour video's statistics. It is lossy, so sampled pictures need only come close."""

    def __init__(self, key: str, feature: Feature, faults: Faults) -> None:
        self._key, self._feature, self._faults = key, feature, faults
        self._reformatter = VideoReformatter()
        # Summed over frames: the episodes' stored means and mean squares, and each decoded value's share.
        self._moments, self._stored_frames = np.zeros((2, feature.shape[2])), 0
        self._shares, self._decoded_frames = np.zeros((3, 256)), 0
        # Statistics are taken before encoding, which blurs colour: the more, the smaller the picture.
        self._tolerance = 0.015 + 0.5 / min(feature.shape[:2])
        self._most_noise = 0.0

    def add_episode(self, row: Row) -> None:
        """Checks an episode's stored statistics, and pools them for `check_totals`."""
        if stats := episode_stats(row, self._key, self._feature, self._faults):
            mean, std = stats["mean"].ravel(), stats["std"].ravel()
            self._moments += row["length"] * np.stack([mean, mean**2 + std**2])
            self._stored_frames += row["length"]
            if stats["count"][0] != row["length"]:
                self._faults.add(
                    f"episode {row['episode_index']}: stats of {self._key}: count is not its length"
                )

    def check_decoded(self, stream: VideoStream, packets: Iterator[av.Packet], rows: list[Row]) -> None:
        """Decodes every picture of these episodes, which fill one file."""
        pictures = _decode(stream, packets)
        for row in rows:
            length = row["length"]
            stride, histogram, found = max(1, length // _SAMPLED_FRAMES), np.zeros((3, 256)), 0
            for frame, picture in zip(range(length), pictures, strict=False):
                if frame % stride == stride // 2:
                    rgb: Array = self._reformatter.reformat(picture, format="rgb24").to_ndarray()
                    histogram += [np.bincount(rgb[..., c].ravel(), minlength=256) for c in range(3)]
                found += 1
            if found == length > 0 and (stats := episode_stats(row, self._key, self._feature, self._faults)):
                shares = histogram / histogram[0].sum()
                noise = json.loads(row["look"]).get("noise", 0.0)
                self._compare(stats, shares, noise, f"episode {row['episode_index']}: stats of {self._key}")
                self._most_noise = max(self._most_noise, noise)
                self._shares += length * shares
                self._decoded_frames += length

    def check_totals(self, stats: Stats, frames: int) -> None:
        """Compares the entry in meta/stats.json with all episodes, which have `frames` in total."""
        where = f"{STATS}: {self._key}"
        if self._decoded_frames == frames > 0:
            self._compare(stats, self._shares / frames, self._most_noise, where)
        if self._stored_frames == frames > 0:
            mean, square = self._moments / frames
            for name, pooled in {
                "mean": mean,
                "std": np.sqrt(np.abs(square - mean**2)),
                "count": frames,
            }.items():
                if np.abs(stats[name].ravel() - pooled).max() > _POOLING_TOLERANCE:
                    self._faults.add(f"{where}: {name} is not that of all episodes together")

    def _compare(self, stats: Stats, shares: Array, noise: float, where: str) -> None:
        """Of stored statistics with the share of decoded pixels that each value has.

        The encoder may have smoothed away any part of the sensor `noise`, which is a standard deviation.
        """
        mean = shares @ _LEVELS
        variance = np.abs(shares @ _LEVELS**2 - mean**2)
        ranges = {"mean": (mean, mean), "std": (np.sqrt(variance), np.sqrt(variance + noise**2))}
        wrong = [
            name
            for name, (least, most) in ranges.items()
            if np.abs((value := stats[name].ravel()) - value.clip(least, most)).max() > self._tolerance
        ]
        cumulative, slack = np.cumsum(shares, axis=1), 3 * self._tolerance
        for name, fraction in {"min": 0.0, **QUANTILES, "max": 1.0}.items():
            # A quantile jumps where few pixels lie, so it gets slack in rank as well as in value.
            low, high = ((cumulative < fraction + step).sum(axis=1) / 255 for step in (-slack, slack))
            value, margin = stats[name].ravel(), slack + _NOISE_REACH * noise
            if ((value < np.maximum(low - margin, 0)) | (value > np.minimum(high + margin, 1))).any():
                wrong.append(name)
        if wrong:
            self._faults.add(f"{where}: {', '.join(wrong)} not true of the decoded pictures")


class LosslessCheck(PictureCheck):
    """Depth and segmentation count every pixel, so their statistics must be exact."""

    def __init__(self, key: str, feature: Feature, faults: Faults) -> None:
        super().__init__(key, feature, faults)
        self._histogram, self._counted_frames = empty_histogram(feature.pixel_format), 0

    def check_decoded(self, stream: VideoStream, packets: Iterator[av.Packet], rows: list[Row]) -> None:
        pictures = _decode(stream, packets)
        for row in rows:
            where, length = f"episode {row['episode_index']}", row["length"]
            histogram, found = np.zeros_like(self._histogram), 0
            for picture in islice(pictures, length):
                channels = np.moveaxis(stored_values(picture), 2, 0)
                histogram += [np.bincount(each.ravel(), minlength=histogram.shape[1]) for each in channels]
                found += 1
            if found == length > 0 and (stats := episode_stats(row, self._key, self._feature, self._faults)):
                compare(stats, image_stats(histogram, length), f"{where}: stats of {self._key}", self._faults)
                self._histogram += histogram
                self._counted_frames += length
            ids = FIRST_BLOCK_ID + len(json.loads(row["scene"])["blocks"])
            if self._feature.video_kind == "segmentation" and histogram[:, ids:].any():
                self._faults.add(f"{where}: {self._key} shows a block that its scene does not have")

    def check_totals(self, stats: Stats, frames: int) -> None:
        super().check_totals(stats, frames)
        if self._counted_frames == frames > 0:
            compare(stats, image_stats(self._histogram, frames), f"{STATS}: {self._key}", self._faults)


def _decode(stream: VideoStream, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
    stream.codec_context.thread_count = 1
    # Otherwise the decoder paints over what it cannot read.
    stream.codec_context.options = {"err_detect": "explode"}
    for number, packet in enumerate(packets):
        try:
            yield from stream.decode(packet)
        except av.FFmpegError as error:
            raise ValueError(f"picture {number} is damaged, or was encoded with other extradata") from error
    yield from stream.decode(None)
