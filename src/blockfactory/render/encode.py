"""Turns pictures into an MP4 that can be joined to others without decoding, and back."""

import io
import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.stream import VideoStream

from blockfactory.episode import Clip
from blockfactory.errors import OUT_OF_MEMORY, BlockfactoryError
from blockfactory.planner.geometry import Array
from blockfactory.recipe.outputs import Compression
from blockfactory.render.video.encoders import ENCODERS, Codec
from blockfactory.runtime.processes import scheduling_kept

KEYFRAME_INTERVAL = 2  # LeRobot's: a random read decodes two frames at most

# Pictures wait to be encoded together, so that encoding and rendering seldom empty the caches for each other.
_BATCH_PIXELS, _MOST_WAITING = 2_500_000, 16
_BT601, _LIMITED_RANGE = 6, 1  # FFmpeg's AVCOL_SPC_SMPTE170M and AVCOL_RANGE_MPEG


class ClipFile:
    """An MP4 in memory, with LeRobot's keyframes and its pictures in the order of their times."""

    def __init__(
        self, encoder: str, options: dict[str, str], width: int, height: int, pixel_format: str, fps: int
    ) -> None:
        if encoder not in av.codecs_available:
            raise BlockfactoryError(
                f"the FFmpeg inside `av` lacks the encoder {encoder}; install PyPI's wheel of av 15"
            )
        self.frames = 0
        self._tick = Fraction(1, fps)
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4", container_options={"fflags": "+bitexact"})
        # Left to the collector, a half-written container may outlive its file, and then crashes the process.
        self._close = weakref.finalize(self, self._container.close)
        self._stream = cast(VideoStream, self._container.add_stream(encoder, rate=fps, options=dict(options)))
        self.context = context = self._stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, pixel_format
        context.time_base = self._tick
        context.gop_size, context.max_b_frames, context.thread_count = KEYFRAME_INTERVAL, 0, 1

    def add(self, frame: av.VideoFrame) -> None:
        frame.pts, frame.time_base = self.frames, self._tick
        self.frames += 1
        with scheduling_kept() if self.frames == 1 else nullcontext():  # the first opens the encoder
            self._encode(frame)

    def finish(self) -> bytes:
        """Flushes the encoder, and returns the bytes of the MP4."""
        if not self.frames:
            raise ValueError("a clip needs at least one picture")
        self._encode(None)
        self._close()
        return self._file.getvalue()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        try:
            self._container.mux(self._stream.encode(frame))
        # With settings as fixed as ours, the encoders give these generic errors only for lack of memory.
        except (MemoryError, av.ExternalError, av.InvalidDataError, av.error.ValueError) as error:
            what = f"the video encoder {self.context.name}, at {self.context.width}x{self.context.height},"
            raise BlockfactoryError(f"{what} is {OUT_OF_MEMORY}") from error


class ClipEncoder:
    """Encodes a colour video one picture at a time, so that several cameras can be rendered in step."""

    def __init__(
        self, width: int, height: int, fps: int, codec: Codec, compression: Compression = "fast"
    ) -> None:
        # Late, so that decoding does not pay for loading numba.
        from blockfactory.render import noise
        from blockfactory.render.video import packing, yuv

        # SVT-AV1 prints to stderr by itself, and has no other switch.
        os.environ.setdefault("SVT_LOG", "1")
        self._noise, self._packing, self._yuv = noise, packing, yuv
        self._rows = np.empty((2, width + 16), np.int32)
        self._shape = (height, width, 3)
        self._histogram = np.zeros((3, 256), np.int64)
        # They serve again and again, since the encoders copy a picture before they return.
        count = max(1, _BATCH_PIXELS // (width * height))
        self._frames = [av.VideoFrame(width, height, "yuv420p") for _ in range(min(count, _MOST_WAITING))]
        self._planes = [tuple(map(_rows_of, frame.planes)) for frame in self._frames]
        self._waiting = 0
        self._file = ClipFile(*ENCODERS[codec, compression], width, height, "yuv420p", fps)
        self._file.context.colorspace, self._file.context.color_range = _BT601, _LIMITED_RANGE

    def add(self, picture: Array) -> None:
        """Appends a uint8 [height, width, 3] RGB picture."""
        if picture.shape != self._shape or picture.dtype != np.uint8:
            raise ValueError(
                f"expected a uint8 picture of {self._shape}, not {picture.dtype} {picture.shape}"
            )
        self.add_packed(self._packing.packed(picture))

    def add_packed(self, pixels: Array, noise: float = 0.0, seed: int = 0) -> None:
        """Appends a packed picture: int32 0xBBGGRR, at least [height, width].

        With sensor `noise` to add, as a share of white, its rows must hold whole runs of 16 pixels.
        """
        height, width, _ = self._shape
        if len(pixels) < height or pixels.shape[1] < width + (-width % 16 if noise else 0):
            raise ValueError(f"expected at least {height} rows of {width} pixels, not {pixels.shape}")
        frame, planes = self._file.frames + self._waiting, self._planes[self._waiting]
        grain = self._noise.noise_of(noise, seed)
        self._yuv.convert(pixels, (width, height), grain, self._rows, frame, self._histogram, planes)
        self._waiting += 1
        if self._waiting == len(self._frames):
            self._encode_waiting()

    def finish(self) -> Clip:
        """Ends the video, and returns its MP4 with a histogram of sampled pixels."""
        self._encode_waiting()
        return Clip(self._file.finish(), self._histogram)

    def _encode_waiting(self) -> None:
        for frame in self._frames[: self._waiting]:
            self._file.add(frame)
        self._waiting = 0


def _rows_of(plane: VideoPlane) -> Array:
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)


def encode_clip(
    frames: Iterable[Array],
    width: int,
    height: int,
    fps: int,
    codec: Codec,
    compression: Compression = "fast",
) -> Clip:
    """Encodes uint8 [height, width, 3] RGB pictures. The same pictures always give the same bytes."""
    encoder = ClipEncoder(width, height, fps, codec, compression)
    for picture in frames:
        encoder.add(picture)
    return encoder.finish()


def decode_clip(mp4: bytes) -> Iterator[Array]:
    """A clip's pictures in order, as uint8 [height, width, 3] RGB."""
    with av.open(io.BytesIO(mp4), "r") as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")
