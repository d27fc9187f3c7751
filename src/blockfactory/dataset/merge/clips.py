"""Moves episodes' videos into new files: by copying packets where that is safe, or else by encoding."""

import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from blockfactory.dataset.layout import VIDEO_PATH, ShardLimits, shard_path
from blockfactory.dataset.videos import VideoSpan
from blockfactory.planner.geometry import Array
from blockfactory.recipe.outputs import SMALLEST_AV1
from blockfactory.recordings.dataset import Recording, Recordings, reading
from blockfactory.recordings.files import Unreadable
from blockfactory.recordings.video import frames_at, open_mp4
from blockfactory.render.encode import encode_clip
from blockfactory.render.video.lossless import (
    PIXEL_FORMATS,
    LosslessEncoder,
    empty_histogram,
    picture_of,
    stored_values,
)

SAMPLED_FRAMES = 32  # of an episode, for its pictures' statistics
_KINDS = {name: kind for kind, name in PIXEL_FORMATS.items()}


@dataclass(frozen=True)
class Format:
    """What all files of one video column have in common."""

    codec: str  # `images` for pictures that lie in the tables
    width: int
    height: int
    pixels: str

    @classmethod
    def of(cls, stream: VideoStream) -> "Format":
        context = stream.codec_context
        return cls(context.codec.canonical_name, stream.width, stream.height, str(context.pix_fmt))

    @classmethod
    def found(cls, recordings: Recordings, episode: Recording, key: str) -> "Format":
        """From the pictures, since meta/info.json may be silent or wrong."""
        if key not in episode.videos:
            picture = next(recordings.frames(episode, key, [0]))
            return cls("images", picture.width, picture.height, "rgb24")
        name = episode.videos[key][0]
        with reading(name, av.FFmpegError), open_mp4(recordings.files.path(name)) as video:
            found = cls.of(video.streams.video[0])
        return found

    @property
    def is_lossless(self) -> bool:
        return self.pixels in _KINDS

    @property
    def can_encode(self) -> bool:
        codecs = ("h264", "av1") if min(self.width, self.height) >= SMALLEST_AV1 else ("h264",)
        is_even = not (self.width % 2 or self.height % 2)
        is_usual = self.codec in codecs and self.pixels == "yuv420p" and is_even
        return is_usual or (self.is_lossless and self.codec == "hevc")

    def __str__(self) -> str:
        return f"{self.codec} {self.width}x{self.height}"


@dataclass(frozen=True)
class Moved:
    """An episode's video in its new place."""

    span: VideoSpan
    packets: list[av.Packet]
    histogram: Array  # of sampled frames, each counted for the frames around it
    borders: int  # as `borders_of` must find them in the new file
    is_encoded: bool


class VideoWriter:
    """Writes the files of one video column. A file holds only clips that one decoder can play in a row."""

    def __init__(self, folder: Path, key: str, form: Format, fps: int, limits: ShardLimits) -> None:
        self._folder, self._key, self._format, self._fps, self._limits = folder, key, form, fps, limits
        self._output: OutputContainer | None = None
        self._settings: object = None
        self._uncut: Path | None = None
        self._number = self._frames = self._bytes = self._delay = 0

    def add(self, recordings: Recordings, episode: Recording) -> Moved:
        name, start = episode.videos.get(self._key, (episode.data, 0.0))
        with reading(name, av.FFmpegError), ExitStack() as files:
            path, packets = recordings.files.path(name), None
            if self._key in episode.videos and path != self._uncut:
                video = files.enter_context(open_mp4(path))
                if Format.of(video.streams.video[0]) == self._format:
                    packets = _cut(video, start, episode.length, self._fps)
            if is_encoded := packets is None:
                # So is the rest of that file, or the two kinds of clip would alternate in tiny files.
                self._uncut, start = path, 0.0
                mp4 = self._encoded(recordings.frames(episode, self._key, range(episode.length)))
                video = files.enter_context(open_mp4(io.BytesIO(mp4)))
                packets = _cut(video, start, episode.length, self._fps)
            assert packets
            histogram, borders = self._sampled(video, start, episode, name)
            opened = files.pop_all()
        with opened:  # a full disk is no damage of the source's
            return Moved(
                self._append(video.streams.video[0], packets), packets, histogram, borders, is_encoded
            )

    def close(self) -> None:
        if self._output is not None:
            output, self._output = self._output, None
            self._number, self._frames, self._bytes = self._number + 1, 0, 0
            output.close()

    def _encoded(self, frames: Iterator[av.VideoFrame]) -> bytes:
        size = self._format.width, self._format.height
        if not self._format.can_encode:
            raise Unreadable(f"has videos of {self._key} in several formats, or with frames that are missing")
        if self._format.is_lossless:
            encoder = LosslessEncoder(_KINDS[self._format.pixels], *size, self._fps)
            for frame in frames:
                encoder.add(picture_of(frame)[..., 0])
            return encoder.finish().mp4
        pictures = (_fitted(frame, size) for frame in frames)
        return encode_clip(pictures, *size, self._fps, "av1" if self._format.codec == "av1" else "h264").mp4

    def _sampled(
        self, video: InputContainer, start: float, episode: Recording, name: str
    ) -> tuple[Array, int]:
        count = min(episode.length, SAMPLED_FRAMES)
        numbers = np.linspace(0, episode.length - 1, count).round()
        weights = np.diff(np.linspace(0, episode.length, count + 1).round()).astype(np.int64)
        histogram, ends = empty_histogram(self._format.pixels), []
        for place, frame in enumerate(frames_at(video, start + numbers / self._fps, self._fps)):
            if frame is None:
                raise Unreadable(f"has pictures of episode {episode.index} in {name} that cannot be decoded")
            values = stored_values(frame)
            histogram += weights[place] * _counted(values, histogram.shape)
            ends += [frame] * (place in (0, count - 1))
        return histogram, _checksum(ends)

    def _append(self, stream: VideoStream, packets: list[av.Packet]) -> VideoSpan:
        context = stream.codec_context
        settings = context.extradata, context.colorspace, context.color_range
        # With B-frames, a picture is decoded so many frames before it is shown.
        delay = max(place - (packet.pts or 0) for place, packet in enumerate(packets))
        if settings != self._settings or delay > self._delay:
            self.close()
        if self._output is None:
            self._settings, self._delay = settings, delay
            path = self._folder / shard_path(VIDEO_PATH, self._limits.shard(self._number), self._key)
            path.parent.mkdir(parents=True, exist_ok=True)
            options = {"fflags": "+bitexact", "movflags": "+faststart"}
            self._output = av.open(path.absolute(), "w", format="mp4", container_options=options)
            self._output.add_stream_from_template(stream, opaque=True).time_base = Fraction(1, self._fps)
        span = VideoSpan(self._limits.shard(self._number), self._frames)
        for place, packet in enumerate(packets):
            packet.pts, packet.dts = self._frames + (packet.pts or 0), self._frames + place - self._delay
            packet.duration, packet.stream = 1, self._output.streams.video[0]
            packet.time_base = Fraction(1, self._fps)
            self._bytes += packet.size
            self._output.mux_one(packet)
        self._frames += len(packets)
        if self._frames >= self._limits.video_frames or self._bytes >= self._limits.video_bytes:
            self.close()
        return span


def can_copy(recordings: Recordings, key: str) -> bool:
    """Whether every episode's video can be cut out of its file without decoding it."""
    for episode in (each for each in recordings.episodes() if each.length):
        name, start = episode.videos[key]
        with reading(name, av.FFmpegError), open_mp4(recordings.files.path(name)) as video:
            if _cut(video, start, episode.length, recordings.fps) is None:
                return False
    return True


def borders_of(recordings: Recordings, episode: Recording, key: str) -> int:
    """A checksum of an episode's first and last picture, as decoded."""
    return _checksum(recordings.frames(episode, key, {0, episode.length - 1}))


def _cut(video: InputContainer, start: float, frames: int, fps: float) -> list[av.Packet] | None:
    """The episode's packets, with `pts` as its frames' numbers; None if they need any others."""
    stream = video.streams.video[0]
    tick = stream.time_base or Fraction(1)

    def number(packet: av.Packet) -> float:
        return (float((packet.pts or 0) * tick) - start) * fps

    video.seek(max(0, int((start - 0.5) / tick)), stream=stream)
    found = (packet for packet in video.demux(stream) if packet.size and not packet.is_corrupt)
    packets = list(islice(dropwhile(lambda packet: number(packet) < -0.5, found), frames))
    numbers = [number(packet) for packet in packets]
    if len(packets) != frames or not packets[0].is_keyframe or abs(numbers[0]) > 0.25:
        return None
    if np.abs(np.sort(numbers) - np.arange(frames)).max() > 0.25:
        return None
    for packet, each in zip(packets, numbers, strict=True):
        packet.pts = round(each)
    return packets


def _fitted(frame: av.VideoFrame, size: tuple[int, int]) -> Array:
    """Cropped about the centre where the proportions differ, since stretching would change shapes."""
    picture = frame.to_ndarray(format="rgb24")
    if (frame.width, frame.height) == size:
        return picture
    return np.array(ImageOps.fit(Image.fromarray(picture), size, Image.Resampling.LANCZOS))


def _counted(values: Array, shape: tuple[int, ...]) -> Array:
    if values.dtype == np.uint8:
        return np.reshape(Image.fromarray(values).histogram(), shape)
    return np.bincount(values.ravel(), minlength=shape[1])


def _checksum(frames: Iterable[av.VideoFrame]) -> int:
    total = 0
    for frame in frames:
        total = zlib.crc32(stored_values(frame).tobytes(), total)
    return total
