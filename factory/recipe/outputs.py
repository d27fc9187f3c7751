"""What a recipe says about pictures and publishing."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from blockfactory.skills.ranges import Fault, numbers, shown, suggestion
from blockfactory.skills.settings import Settings

CAMERAS = ("front", "wrist")
# SVT-AV1 kills the process on pictures of 24 pixels or fewer.
SMALLEST_AV1 = 32


def _even(pixels: int) -> int:
    if pixels % 2:
        raise Fault(f"video needs an even size; write {pixels - 1} or {pixels + 1}")
    return pixels


def _text_like(pattern: str, example: str) -> Any:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise Fault(f"expected {example}, not {shown(text)}")
        return text

    return AfterValidator(check)


_PART = r"(?![^/]*(?:--|\.\.))[A-Za-z0-9_](?:[A-Za-z0-9._-]{0,94}[A-Za-z0-9_])?"
REPO_PATTERN = f"^{_PART}/{_PART}$"
_LICENSE = "^[A-Za-z0-9][A-Za-z0-9.+_-]{0,63}$"

Pixels = Annotated[int, numbers(16, 2048), AfterValidator(_even), Field(json_schema_extra={"multipleOf": 2})]
Repo = Annotated[
    str, _text_like(REPO_PATTERN, "ORG/NAME on the Hub"), Field(json_schema_extra={"pattern": REPO_PATTERN})
]
License = Annotated[
    str,
    _text_like(_LICENSE, "a licence identifier such as apache-2.0"),
    AfterValidator(lambda text: text.lower()),
    Field(json_schema_extra={"pattern": _LICENSE}),
]


class Camera(Settings):
    """The size of one camera's pictures."""

    width: Pixels = 224
    """Pixels, an even number."""
    height: Pixels = 224
    """Pixels, an even number."""


class Video(Settings):
    """How pictures are encoded."""

    codec: Literal["h264", "av1"] = "h264"
    """H.264 is faster to encode. AV1 needs pictures of at least 32 by 32."""


class Publish(Settings):
    """Where the dataset belongs, and on what terms."""

    repo: Repo | None = None
    """The dataset's repository on the Hugging Face Hub, as ORG/NAME."""
    license: License = "apache-2.0"
    """The identifier of the dataset's licence, for its card."""


def _over_default_cameras(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Fault(f"expected a map with keys from: {', '.join(CAMERAS)}; not {shown(value)}")
    for name in value:
        if name not in CAMERAS:
            raise Fault(f"unknown camera; {suggestion(str(name), CAMERAS)}", name)
    cameras = {name: camera for name in CAMERAS if (camera := value.get(name, {})) is not None}
    if not cameras:
        raise Fault("at least one camera must stay")
    return cameras


def _with_removed_cameras(cameras: dict[str, Camera]) -> dict[str, Any]:
    return {name: cameras[name].model_dump() if name in cameras else None for name in CAMERAS}


Cameras = Annotated[
    dict[str, Camera], BeforeValidator(_over_default_cameras), PlainSerializer(_with_removed_cameras)
]
