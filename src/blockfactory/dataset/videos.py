"""Joins one camera's clips into video files, by copying their encoded pictures."""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from blockfactory.dataset.features import Feature
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.layout import VIDEO_PATH, Shard, ShardLimits, shard_path
from blockfactory.dataset.mp4 import Track, header
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.geometry import Array

_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class VideoSpan:
    """Where one episode's clip lies among the video files."""

    shard: Shard
    first_frame: int  # within that file


def open_video(source: Path | io.BytesIO) -> InputContainer:
    """Opens an MP4 to read."""
    # Naming the format keeps FFmpeg from following a playlist that poses as a video.
    return av.open(source, "r", format="mp4")


def video_format(stream: VideoStream) -> str:
    """A stream's codec and size in pixels, as in `h264 224x224`."""
    return f"{stream.codec_context.codec.canonical_name} {stream.width}x{stream.height}"


def declared_format(feature: Feature) -> str:
    """The `video_format` that a video's entry in meta/info.json promises."""
    return f"{(feature.info or {}).get('video.codec')} {feature.shape[1]}x{feature.shape[0]}"


def track_of(mp4: bytes, feature: Feature, frames: int, fps: int, clip: str) -> Track:
    """A clip's video, if it fits the feature and can follow another. `clip` names it in errors."""
    try:
        track = Track.of(mp4)
    except ValueError as error:
        raise BlockfactoryError(f"{clip} is not a readable MP4: {error}") from error
    if track.format != declared_format(feature):
        raise BlockfactoryError(f"{clip} is {track.format}, not {declared_format(feature)}")
    if len(track.sizes) != frames:
        raise BlockfactoryError(f"{clip} has {len(track.sizes)} pictures for {frames} frames")
    if not track.is_at(fps):
        raise BlockfactoryError(f"{clip} does not hold its pictures in order at {fps} fps")
    if not track.is_keyframe[0]:
        raise BlockfactoryError(f"{clip} does not start with a keyframe")
    return track


class VideoShards:
    """Writes the numbered files of one video key, and starts a new one when a limit is reached.

    A file is whole once `hashes` has its hash.
    """

    def __init__(self, folder: Path, key: str, fps: int, limits: ShardLimits, hashes: FileHashes) -> None:
        self._folder, self._key, self._fps, self._limits, self._hashes = folder, key, fps, limits, hashes
        self._file: IO[bytes] | None = None
        self._extradata: bytes | None = None
        self._number = self._frames = self._bytes = 0
        self._sizes: list[Array] = []
        self._keyframes: list[Array] = []

    def append(self, mp4: bytes, episode: int) -> VideoSpan:
        """Copies in a clip that `track_of` has passed. `episode` is its index, for error messages."""
        track = Track.of(mp4)
        if self._extradata not in (None, track.extradata):
            raise BlockfactoryError(
                f"the {self._key} clip of episode {episode} has other extradata (encoder settings)"
                " than the clips before it"
            )
        self._extradata = track.extradata
        if self._file is None:
            (path := self._folder / self._name).parent.mkdir(parents=True, exist_ok=True)
            self._file, self._first = path.open("wb"), track
        self._file.write(track.payload)
        self._sizes.append(track.sizes)
        self._keyframes.append(track.is_keyframe)
        span = VideoSpan(self._limits.shard(self._number), self._frames)
        self._frames, self._bytes = self._frames + len(track.sizes), self._bytes + len(track.payload)
        if self._frames >= self._limits.video_frames or self._bytes >= self._limits.video_bytes:
            self.end_file()
        return span

    def end_file(self) -> None:
        """Has another thread put the index in front of the open file's pictures."""
        if self._file is not None:
            self.close()
            index = header(
                self._first, np.concatenate(self._sizes), np.concatenate(self._keyframes), self._fps
            )
            self._hashes.start(self._name, partial(_prepend, self._folder / self._name, index))
            self._number, self._frames, self._bytes = self._number + 1, 0, 0
            self._sizes, self._keyframes = [], []

    def close(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            file.close()

    @property
    def _name(self) -> str:
        return shard_path(VIDEO_PATH, self._limits.shard(self._number), self._key)


def _prepend(path: Path, head: bytes) -> None:
    """Moves the file's content back in place, from its end, so that it needs no room for a copy."""
    block = memoryview(bytearray(_BLOCK_BYTES))
    with path.open("r+b") as file:
        for end in range(file.seek(0, io.SEEK_END), 0, -_BLOCK_BYTES):
            start = file.seek(max(0, end - _BLOCK_BYTES))
            file.readinto(block[: end - start])
            file.seek(start + len(head))
            file.write(block[: end - start])
        file.seek(0)
        file.write(head)
