"""Turns pictures into an MP4 that can be joined to others without decoding, and back."""

import io
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Literal, cast

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.stream import VideoStream

from blockfactory.episode import Clip
from blockfactory.planner.geometry import Array

type Codec = Literal["h264", "av1"]

KEYFRAME_INTERVAL = 2  # LeRobot's: a random read decodes two frames at most

_ENCODERS = {
    "h264": (
        "libx264",
        # A fixed quantiser needs no analysis pass. `stitchable` keeps the content out of the headers.
        {"preset": "ultrafast", "qp": "23", "x264-params": "cpu-independent=1:stitchable=1:scenecut=0"},
    ),
    "av1": ("libsvtav1", {"preset": "10", "crf": "28", "svtav1-params": "lp=1"}),
}
_BT601, _LIMITED_RANGE = 6, 1  # FFmpeg's AVCOL_SPC_SMPTE170M and AVCOL_RANGE_MPEG


class ClipEncoder:
    """Takes one picture at a time, so that several cameras can be filmed in step."""

    def __init__(self, width: int, height: int, fps: int, codec: Codec) -> None:
        # Late, so that decoding does not pay for loading numba.
        from blockfactory.render import yuv

        # SVT-AV1 prints to stderr by itself, and has no other switch.
        os.environ.setdefault("SVT_LOG", "1")
        name, options = _ENCODERS[codec]
        self._yuv = yuv
        self._shape = (height, width, 3)
        self._planes = np.empty(width * height * 3 // 2, np.uint8)
        self._histogram = np.zeros((3, 256), np.int64)
        self._frames = 0
        # One frame serves for all, since both encoders copy a picture before they return.
        self._frame = av.VideoFrame(width, height, "yuv420p")
        self._targets = [_rows_of(plane) for plane in self._frame.planes]
        parts = np.split(self._planes, [width * height, width * height * 5 // 4])
        self._sources = [
            part.reshape(target.shape) for part, target in zip(parts, self._targets, strict=True)
        ]
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4", container_options={"fflags": "+bitexact"})
        self._stream = cast(VideoStream, self._container.add_stream(name, rate=fps, options=dict(options)))
        context = self._stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        context.time_base = self._frame.time_base = Fraction(1, fps)
        context.gop_size, context.max_b_frames, context.thread_count = KEYFRAME_INTERVAL, 0, 1
        context.colorspace, context.color_range = _BT601, _LIMITED_RANGE

    def add(self, picture: Array) -> None:
        """Appends a uint8 [height, width, 3] RGB picture."""
        if picture.shape != self._shape or picture.dtype != np.uint8:
            raise ValueError(
                f"expected a uint8 picture of {self._shape}, not {picture.dtype} {picture.shape}"
            )
        picture = np.ascontiguousarray(picture)
        self._yuv.to_yuv(picture.reshape(-1), picture.shape[1], picture.shape[0], self._planes)
        self._yuv.count_values(picture, self._frames, self._histogram)
        for target, source in zip(self._targets, self._sources, strict=True):
            target[:] = source
        self._frame.pts = self._frames
        self._frames += 1
        self._container.mux(self._stream.encode(self._frame))

    def finish(self) -> Clip:
        if not self._frames:
            raise ValueError("a clip needs at least one picture")
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return Clip(self._file.getvalue(), self._histogram)


def _rows_of(plane: VideoPlane) -> Array:
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[:, : plane.width]


def encode_clip(frames: Iterable[Array], width: int, height: int, fps: int, codec: Codec) -> Clip:
    """Encodes uint8 [height, width, 3] RGB pictures. The same pictures always give the same bytes."""
    encoder = ClipEncoder(width, height, fps, codec)
    for picture in frames:
        encoder.add(picture)
    return encoder.finish()


def decode_clip(mp4: bytes) -> Iterator[Array]:
    """A clip's pictures in order, as uint8 [height, width, 3] RGB."""
    with av.open(io.BytesIO(mp4), "r") as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")
