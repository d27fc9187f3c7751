"""Checks of one camera's videos. Every picture is decoded, and a sample is compared with the statistics."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from blockfactory.dataset.catalog import Row, pointer, read_rows
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import Info
from blockfactory.dataset.layout import MEGABYTE, STATS, VIDEO_PATH, existing_file, shard_path
from blockfactory.dataset.stats import QUANTILES, Stats
from blockfactory.dataset.verify_stats import episode_stats
from blockfactory.dataset.videos import declared_format, open_video, video_format
from blockfactory.planner.geometry import Array
from blockfactory.render.encode import KEYFRAME_INTERVAL

_TIME_TOLERANCE = 1e-5  # seconds; LeRobot allows 1e-4, of which a frame's float32 timestamp may use the rest
_DECODER_CACHE = 100  # how many videos LeRobot keeps open
_SMALL_FRAMES, _SMALL_BYTES = 2000, 20 * MEGABYTE
_SAMPLED_FRAMES = 32  # of an episode, at least
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_BT601 = (2, 5, 6)  # FFmpeg's colour spaces: unspecified, which is read as BT.601, and its two names
_LEVELS = np.arange(256) / 255


def check_videos(
    folder: Path, catalog: list[str], info: Info, key: str, stats: Stats | None, faults: Faults
) -> None:
    camera, seen, small = _Camera(info, key, faults), set(), 0
    rows = read_rows(folder, catalog, [key])
    for name, group in groupby(rows, lambda row: shard_path(VIDEO_PATH, pointer(row, f"videos/{key}"), key)):
        if name in seen:  # the pointers are out of order, which has been said
            continue
        seen.add(name)
        in_file = list(group)
        frames = _check_offsets(in_file, key, info.fps, faults)
        with faults.reading(name):
            path = existing_file(folder, name)
            small += frames < _SMALL_FRAMES and path.stat().st_size < _SMALL_BYTES
            with open_video(path) as container:
                camera.check_file(container, name, in_file)
    if small > _DECODER_CACHE:
        faults.add(f"videos/{key}: has {small} small videos, and LeRobot keeps only {_DECODER_CACHE} open")
    if stats and camera.frames == info.total_frames > 0:
        camera.check_totals(stats)


def _check_offsets(rows: list[Row], key: str, fps: int, faults: Faults) -> int:
    """Returns how many frames these episodes of one file have."""
    frames = 0
    for row in rows:
        for end, due in (("from_timestamp", frames), ("to_timestamp", frames + row["length"])):
            stored = row[f"videos/{key}/{end}"]
            if not abs(stored - due / fps) <= _TIME_TOLERANCE:
                faults.add(
                    f"episode {row['episode_index']}: {end} of {key} is off by {stored * fps - due:+.3g} "
                    f"frames: {stored:.6f} s into its file, not {due / fps:.6f}"
                )
        frames += row["length"]
    return frames


class _Camera:
    def __init__(self, info: Info, key: str, faults: Faults) -> None:
        self.frames = 0  # of the episodes that were decoded whole and have statistics
        self._key, self._feature, self._fps, self._faults = key, info.features[key], info.fps, faults
        self._extradata: bytes | None = None
        self._reformatter = VideoReformatter()
        self._shares = np.zeros((3, 256))  # of each decoded value, summed over frames
        self._moments = np.zeros((2, 3))  # the episodes' stored means and mean squares, summed over frames
        # Statistics are taken before encoding, which blurs colour: the more, the smaller the picture.
        self._tolerance = 0.015 + 0.5 / min(self._feature.shape[:2])

    def check_file(self, container: InputContainer, name: str, rows: list[Row]) -> None:
        stream = container.streams.video[0]
        self._check_stream(stream, name)
        packets = (packet for packet in container.demux(stream) if packet.size)
        pictures, count, due = self._decode(stream, packets, name), 0, sum(row["length"] for row in rows)
        for row in rows:
            length = row["length"]
            stride, histogram, found = max(1, length // _SAMPLED_FRAMES), np.zeros((3, 256)), 0
            for frame, picture in zip(range(length), pictures, strict=False):
                if frame == 0 and not picture.key_frame:
                    self._faults.add(f"{name}: episode {row['episode_index']} does not start on a keyframe")
                if frame % stride == stride // 2:
                    rgb: Array = self._reformatter.reformat(picture, format="rgb24").to_ndarray()
                    histogram += [np.bincount(rgb[..., c].ravel(), minlength=256) for c in range(3)]
                found += 1
            count += found
            if found == length > 0 and (stats := episode_stats(row, self._key, self._feature, self._faults)):
                shares = histogram / histogram[0].sum()
                self._compare(stats, shares, length, f"episode {row['episode_index']}: stats of {self._key}")
                self._shares += length * shares
                self._moments += length * _moments(stats)
                self.frames += length
        count += sum(1 for _ in pictures)
        if count != due:
            self._faults.add(
                f"{name}: has {count} pictures, but the episodes that point to it have {due} frames"
            )

    def check_totals(self, stats: Stats) -> None:
        where = f"{STATS}: {self._key}"
        self._compare(stats, self._shares / self.frames, self.frames, where)
        mean, square = self._moments / self.frames
        for name, pooled in (("mean", mean), ("std", np.sqrt(np.abs(square - mean**2)))):
            if np.abs(stats[name].ravel() - pooled).max() > 1e-3:
                self._faults.add(f"{where}: {name} is not that of all episodes together")

    def _check_stream(self, stream: VideoStream, name: str) -> None:
        context = stream.codec_context
        found, due = f"{video_format(stream)} {context.pix_fmt}", f"{declared_format(self._feature)} yuv420p"
        if found != due:
            self._faults.add(f"{name}: is {found}, not {due}")
        if context.color_range == _FULL_RANGE or context.colorspace not in _BT601:
            self._faults.add(
                f"{name}: its colour is not limited-range BT.601, so decoders will disagree on it"
            )
        if self._extradata is None:
            self._extradata = context.extradata or b""
        elif self._extradata != (context.extradata or b""):
            self._faults.add(f"{name}: has other extradata (encoder settings) than the camera's first video")

    def _decode(
        self, stream: VideoStream, packets: Iterator[av.Packet], name: str
    ) -> Iterator[av.VideoFrame]:
        stream.codec_context.thread_count = 1
        # Otherwise the decoder paints over what it cannot read.
        stream.codec_context.options = {"err_detect": "explode"}
        tick, since_key, said = float(stream.time_base or 0), 0, set()
        for number, packet in enumerate(packets):
            since_key = 0 if packet.is_keyframe else since_key + 1
            if since_key >= KEYFRAME_INTERVAL and "key" not in said:
                said.add("key")
                self._faults.add(f"{name}: keyframes are more than {KEYFRAME_INTERVAL} frames apart")
            time = (packet.pts or 0) * tick
            if abs(time - number / self._fps) > _TIME_TOLERANCE and "time" not in said:
                said.add("time")
                self._faults.add(
                    f"{name}: picture {number} is shown at {time:.6f} s, not {number / self._fps:.6f}"
                )
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                raise ValueError(
                    f"picture {number} is damaged, or was encoded with other extradata"
                ) from error
        yield from stream.decode(None)

    def _compare(self, stats: Stats, shares: Array, frames: int, where: str) -> None:
        """Of stored statistics with the share of decoded pixels that each value has."""
        mean = shares @ _LEVELS
        std = np.sqrt(np.abs(shares @ _LEVELS**2 - mean**2))
        wrong = [
            n
            for n, true in (("mean", mean), ("std", std))
            if np.abs(stats[n].ravel() - true).max() > self._tolerance
        ]
        cumulative, slack = np.cumsum(shares, axis=1), 3 * self._tolerance
        for name, fraction in {"min": 0.0, **QUANTILES, "max": 1.0}.items():
            # A quantile jumps where few pixels lie, so it gets slack in rank as well as in value.
            low, high = ((cumulative < fraction + step).sum(axis=1) / 255 for step in (-slack, slack))
            value = stats[name].ravel()
            if ((value < np.maximum(low - slack, 0)) | (value > np.minimum(high + slack, 1))).any():
                wrong.append(name)
        if stats["count"][0] != frames:
            wrong.append("count")
        if wrong:
            self._faults.add(f"{where}: {', '.join(wrong)} not true of the decoded pictures")


def _moments(stats: Stats) -> Array:
    mean, std = stats["mean"].ravel(), stats["std"].ravel()
    return np.stack([mean, mean**2 + std**2])
