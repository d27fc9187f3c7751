"""The FFmpeg build inside `av`. One version of `av` can be linked to any FFmpeg and any encoders."""

import ctypes
import re
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any


@cache
def ffmpeg_versions() -> dict[str, Any]:
    """The versions of FFmpeg's libraries and of the x264, x265, libaom and SVT-AV1 encoders, by name."""
    import av

    versions: dict[str, Any] = {**av.library_versions, "x264": None}
    # A name is looked up in the module's libraries too.
    linked = ctypes.CDLL(av._core.__file__)
    with suppress(AttributeError):
        linked.svt_av1_get_version.restype = ctypes.c_char_p
        versions["svt-av1"] = linked.svt_av1_get_version().decode()
    with suppress(AttributeError):
        linked.aom_codec_version_str.restype = ctypes.c_char_p
        versions["libaom"] = linked.aom_codec_version_str().decode()
    with suppress(ValueError):
        versions["x265"] = (ctypes.c_char_p.in_dll(linked, "x265_version_str").value or b"").decode()
    # x264 tells its version only in what it encodes.
    with suppress(ValueError, av.FFmpegError):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "yuv420p"
        encoder.time_base, encoder.thread_count, encoder.options = Fraction(1), 1, {"preset": "ultrafast"}
        packets = [*encoder.encode(av.VideoFrame(16, 16, "yuv420p")), *encoder.encode(None)]
        found = re.search(rb"x264 - (core [ -~]*?) - ", b"".join(map(bytes, packets)))
        versions["x264"] = found and found[1].decode()
    return versions
