"""The bytes of a cache entry: a checksum, a JSON header, and then raw arrays.

A build reads three entries for each episode, and parsing them as `.npz` took longer than writing the dataset.
"""

import json
import math
import struct
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from blockfactory.planner.geometry import Array

_WORD = struct.Struct("<I")  # there are two: the CRC-32 of all that follows it, and the header's length


class Entry(NamedTuple):
    """What an entry holds."""

    about: Any  # a JSON value
    arrays: Mapping[str, Array] = {}
    content: bytes = b""


def packed(key: str, entry: Entry) -> bytes:
    """The entry's bytes. They name the key, so that a file in the wrong place counts as damaged."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in entry.arrays.items()}
    header = json.dumps([key, entry.about, shapes]).encode()
    parts = [_WORD.pack(len(header)), header, *(array.tobytes() for array in entry.arrays.values())]
    body = b"".join(parts)
    return b"".join([_WORD.pack(zlib.crc32(entry.content, zlib.crc32(body))), body, entry.content])


def unpacked(key: str, data: bytes) -> Entry | None:
    """What `packed` was given, or None if the bytes are damaged or were made for another key."""
    try:
        if _WORD.unpack_from(data) != (zlib.crc32(memoryview(data)[_WORD.size :]),):
            return None
        start = 2 * _WORD.size + _WORD.unpack_from(data, _WORD.size)[0]
        its_key, about, shapes = json.loads(data[2 * _WORD.size : start])
        arrays = {}
        for name, (dtype, shape) in shapes.items():
            # Copied, because a kernel is compiled again for an array that is read-only or unaligned.
            arrays[name] = np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape).copy()
            start += arrays[name].nbytes
    except (struct.error, ValueError, TypeError, AttributeError):
        return None
    return Entry(about, arrays, data[start:]) if its_key == key else None
