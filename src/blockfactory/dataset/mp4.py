"""Reads the sample tables of a clip's MP4, and writes those of many clips in a row.

FFmpeg's remuxer gives the same bytes, but a call for each picture made it the dearest part of assembling.
This handles only what our encoders write: one track, with its pictures in order and back to back.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from blockfactory.planner.geometry import Array

_BOX, _WORD = struct.Struct(">I4s"), struct.Struct(">I")  # a box starts with its size and its name
_CONTAINERS = (b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl")
_CODECS = {b"avc1": "h264", b"av01": "av1", b"hev1": "hevc", b"hvc1": "hevc"}
_SETTINGS = (b"avcC", b"av1C", b"hvcC")
_DESCRIPTION_FIELDS = 94  # bytes of `stsd` before the boxes that it holds
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Track:
    """The video in a clip."""

    mp4: bytes
    boxes: Mapping[bytes, memoryview]  # the content of each, by name
    sizes: Array  # of each encoded picture
    is_keyframe: Array

    @classmethod
    def of(cls, mp4: bytes) -> "Track":
        """Raises a `ValueError` if it is damaged, or not laid out as our clips are."""
        try:
            boxes = dict(_nested(memoryview(mp4)))
            boxes |= _boxes(boxes[b"stsd"][_DESCRIPTION_FIELDS:])
            _, size, count, *_ = _words(boxes[b"stsz"][:12])
            if count > len(mp4):
                raise ValueError("it lists more pictures than it has bytes")
            sizes = np.full(count, size) if size else _words(boxes[b"stsz"][12:])
            is_keyframe = np.full(count, b"stss" not in boxes)
            is_keyframe[_words(boxes.get(b"stss", b""))[2:] - 1] = True
            if len(sizes) != count or sizes.sum() != len(boxes[b"mdat"]):
                raise ValueError("its pictures do not fill it")
        except (LookupError, struct.error) as error:
            raise ValueError("it lacks a video, or is cut short") from error
        return cls(mp4, boxes, sizes, is_keyframe)

    @property
    def payload(self) -> memoryview:
        """All encoded pictures."""
        return self.boxes[b"mdat"]

    @property
    def format(self) -> str:
        """The codec and size in pixels, as in `h264 224x224`."""
        name, width, height = struct.unpack_from(">12x4s24xHH", self.boxes[b"stsd"])
        return f"{_CODECS.get(name, name.decode(errors='replace'))} {width}x{height}"

    @property
    def extradata(self) -> bytes:
        """The encoder's settings, which a decoder reads once for a whole file."""
        return b"".join(self.boxes.get(name, b"") for name in _SETTINGS)

    @property
    def timescale(self) -> int:
        """Ticks in a second."""
        return int(_words(self.boxes[b"mdhd"])[3])

    def is_at(self, fps: int) -> bool:
        """Whether each picture is shown in its turn, at that rate."""
        counts, durations = _words(self.boxes[b"stts"])[2:].reshape(-1, 2).T
        is_even = (np.repeat(durations, counts)[:-1] * fps == self.timescale).all()
        return bool(is_even) and not self.timescale % fps and b"ctts" not in self.boxes

    def packets(self) -> Iterator[memoryview]:
        """Each encoded picture."""
        payload = self.payload
        return (payload[start:end] for start, end in pairwise([0, *np.cumsum(self.sizes).tolist()]))


def header(first: Track, sizes: Array, is_keyframe: Array, fps: int) -> bytes:
    """All that comes before the pictures in a file that starts with the clip `first` and has these pictures.

    With the index first, a streaming reader or a browser need not fetch the file's end.
    """
    frames, total, boxes = len(sizes), int(sizes.sum()), first.boxes
    ticks = first.timescale // fps
    duration = -(-frames * int(_words(boxes[b"mvhd"])[3]) // fps)
    starts = np.cumsum(sizes) - sizes
    chunks = _chunks(starts, total)
    counts = np.diff(chunks, append=frames)
    runs = np.flatnonzero(np.diff(counts, prepend=0))
    changed = {
        b"mvhd": _with_word(boxes[b"mvhd"], 4, duration),
        b"tkhd": _with_word(boxes[b"tkhd"], 5, duration),
        b"elst": _with_word(boxes[b"elst"], 2, duration),
        b"mdhd": _with_word(boxes[b"mdhd"], 4, frames * ticks),
    }
    tables = [
        _box(b"stsd", _description(first, 8 * total * fps // frames, fps)),
        _table(b"stts", np.array([[frames, ticks]])),
        b"" if is_keyframe.all() else _table(b"stss", np.flatnonzero(is_keyframe) + 1),
        _table(b"stsc", np.column_stack([runs + 1, counts[runs], np.ones_like(runs)])),
        _box(b"stsz", _packed([0, sizes[0], frames] if np.ptp(sizes) == 0 else np.r_[0, 0, frames, sizes])),
    ]

    def before(offset: int) -> bytes:
        samples = b"".join(tables) + _table(b"stco", offset + starts[chunks])
        index = _box(b"moov", _rewritten(boxes[b"moov"], changed | {b"stbl": samples}))
        return _box(b"ftyp", boxes[b"ftyp"]) + index + _box(b"free", b"") + _BOX.pack(total + 8, b"mdat")

    return before(len(before(0)))


def _chunks(starts: Array, total: int) -> Array:
    """The first picture of each chunk, which has as many as stay under its size, and at least one."""
    ends, firsts = np.append(starts[1:], total), [0]
    while firsts[-1] < len(starts):
        firsts.append(max(firsts[-1] + 1, int(np.searchsorted(ends, starts[firsts[-1]] + _CHUNK_BYTES))))
    return np.array(firsts[:-1])


def _description(first: Track, bit_rate: int, fps: int) -> bytes:
    description = first.boxes[b"stsd"]
    highest = max(bit_rate, 8 * len(first.payload) * fps // len(first.sizes))  # as FFmpeg guesses it
    rates = {b"btrt": _packed([0, highest, bit_rate])}
    return bytes(description[:_DESCRIPTION_FIELDS]) + _rewritten(description[_DESCRIPTION_FIELDS:], rates)


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while data:
        size, name = _BOX.unpack_from(data)
        if not _BOX.size <= size <= len(data):
            raise ValueError("it is cut short")
        yield name, data[_BOX.size : size]
        data = data[size:]


def _nested(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    for name, content in _boxes(data):
        yield name, content
        if name in _CONTAINERS:
            yield from _nested(content)


def _rewritten(data: memoryview, changed: Mapping[bytes, bytes]) -> bytes:
    """The same boxes, at any depth, with other content in those that are named."""
    return b"".join(
        _box(name, changed.get(name) or (_rewritten(content, changed) if name in _CONTAINERS else content))
        for name, content in _boxes(data)
    )


def _box(name: bytes, content: bytes | memoryview) -> bytes:
    return _BOX.pack(_BOX.size + len(content), name) + content


def _table(name: bytes, rows: Array) -> bytes:
    return _box(name, _packed([0, len(rows)]) + _packed(rows))


def _words(content: bytes | memoryview) -> Array:
    return np.frombuffer(content, ">u4").astype(np.int64)


def _packed(words: Array | list[int]) -> bytes:
    return np.asarray(words).astype(">u4").tobytes()


def _with_word(content: memoryview, place: int, value: int) -> bytes:
    changed = bytearray(content)
    _WORD.pack_into(changed, place * _WORD.size, value)
    return bytes(changed)
