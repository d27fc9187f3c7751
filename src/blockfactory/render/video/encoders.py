"""The encoder and its options for each codec and each level of `video.compression`."""

from typing import Literal

from blockfactory.recipe.outputs import Compression

type Codec = Literal["h264", "av1"]
type Encoder = tuple[str, dict[str, str]]  # FFmpeg's name for it, and its options


def _x264(preset: str, *params: str, **rate: str) -> Encoder:
    # `stitchable` keeps the content out of the headers.
    params = "cpu-independent=1", "stitchable=1", "scenecut=0", *params
    return "libx264", {"preset": preset, **rate, "x264-params": ":".join(params)}


def _svt(preset: str, crf: str, *params: str) -> Encoder:
    return "libsvtav1", {"preset": preset, "crf": crf, "svtav1-params": ":".join(("lp=1", *params))}


# libaom's real-time mode is three times as fast as SVT-AV1's fastest preset.
_AOM_REAL_TIME = {
    "usage": "realtime",
    "lag-in-frames": "0",
    # Keyframes get `qmin`. Left alone, they would be nearly lossless, and every other frame is one.
    "qmin": "8",
    "qmax": "19",
    "crf": "19",
    "aom-params": ":".join(
        [
            "cpu-used=11",  # FFmpeg's option of this name stops at 8
            *(f"{table}-cost-upd-freq=3" for table in ("coeff", "mode", "mv")),  # never: a third of the time
            "enable-cdef=0:loopfilter-control=0",  # a finer quantiser gains as much as they do, and sooner
        ]
    ),
    "cpu-used": "8",
}
# LeRobot's x264 is `medium` at CRF 30. The same rate control follows its size and quality on any scene,
# and a longer search that is not tuned for the eye wins a little of both.
_THOROUGH = "psy=0", "chroma-qp-offset=-2", "aq-strength=0.8", "trellis=2", "subme=9", "partitions=all"

ENCODERS: dict[tuple[Codec, Compression], Encoder] = {
    ("h264", "fast"): _x264("ultrafast", qp="23"),  # a fixed quantiser needs no analysis pass
    ("h264", "balanced"): _x264("veryfast", "psy=0", qp="24"),
    ("h264", "small"): _x264("medium", *_THOROUGH, crf="29"),
    ("av1", "fast"): ("libaom-av1", _AOM_REAL_TIME),
    ("av1", "balanced"): _svt("10", "28"),
    ("av1", "small"): _svt("8", "47", "scm=0"),  # the tools for screen content cost time, and gain nothing
}
