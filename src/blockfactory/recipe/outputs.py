"""What a recipe says about pictures and publishing."""

import difflib
import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from blockfactory.planner.front_view import Space
from blockfactory.planner.geometry import Vector
from blockfactory.planner.robots.station import Station
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.recipe.assets.backgrounds import BackgroundName
from blockfactory.recipe.faults import within
from blockfactory.recordings.files import REPO_PATTERN
from blockfactory.skills.axes.ranges import Fault, lengths, numbers, read_choice, shown, suggestion
from blockfactory.skills.axes.settings import Settings

CAMERAS = ("front", "wrist")
SIDE = "side"  # some robots have this one too
ROBOT_CAMERAS = (*CAMERAS, SIDE)
MAX_CAMERAS = 16
CAMERA_PREFIX = "observation.images."
# Those endings name a camera's other videos.
CAMERA_NAME = "^(?!.*_(?:depth|segmentation)$)[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"
CAMERA_KEY = r"^(?!.*(?:_depth$|_segmentation$|\.\.|\.$))[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
MOUNTS = ("world", "hand")
_BEYOND_FINGERS = (0.0, 0.0, 0.3)
WIDEST_DEFAULT_FOV = 88.0  # degrees
_IN_VIEW = 0.76  # of the usual workspace's width: what an added camera shows to each side of its target
_HAND_REACH = 0.5  # metres from the hand within which it can carry a camera
_LOWEST_CAMERA = -0.7  # just above the floor
# SVT-AV1 kills the process on pictures of 24 pixels or fewer.
SMALLEST_AV1 = 32

Compression = Literal["fast", "balanced", "small"]
COMPRESSIONS: tuple[Compression, ...] = get_args(Compression)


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


def _whole_key(text: str) -> str:
    name = text.strip().removeprefix(CAMERA_PREFIX)
    if not re.fullmatch(CAMERA_KEY, name, re.ASCII) or name.startswith("observation."):
        rule = "of ASCII letters, digits, '_', '-' and '.' that does not end in _depth or _segmentation"
        raise Fault(f"expected {CAMERA_PREFIX}NAME or NAME alone, with a name {rule}; not {shown(text)}")
    return CAMERA_PREFIX + name


def _three_numbers(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 3:
        return value
    found = f"{len(value)} values" if isinstance(value, list | tuple) else shown(value)
    raise Fault(f"expected [x, y, z] in metres, not {found}")


_Metres = Annotated[float, lengths(-4, 4)]
Point = Annotated[tuple[_Metres, _Metres, _Metres], BeforeValidator(_three_numbers)]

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


def usual_target(station: Station, mount: str) -> Vector:
    """What a camera looks at by default: the middle of the workspace, or a point beyond the fingers."""
    return station.target if mount == "world" else _BEYOND_FINGERS


def added_camera_fov(station: Station, position: Sequence[float], target: Sequence[float]) -> float:
    """The default field of view, in degrees, of a fixed camera at `position` aimed at `target` (metres)."""
    in_view = _IN_VIEW * (station.workspace.y[1] - station.workspace.y[0])
    return min(math.degrees(2 * math.atan(in_view / math.dist(position, target))), WIDEST_DEFAULT_FOV)


_USUAL = Space.usual(Station())


class Framing(Settings):
    """Room for blocks that `front` shows, besides the recipe's own."""

    x: Annotated[tuple[float, float], lengths(0, 1.2)] = _USUAL.x
    """Of the blocks' centres, in metres."""
    y: Annotated[tuple[float, float], lengths(-1, 1)] = _USUAL.y
    """Of the blocks' centres, in metres."""
    table_height: Annotated[tuple[float, float], lengths(-0.15, 0.15)] = _USUAL.table_height
    """Metres above the robot's base."""
    block_size: Annotated[float, lengths(0.02, 0.3)] = _USUAL.block_size
    """The longest edge of a block, in metres."""
    levels: Annotated[int, numbers(1, MAX_BLOCKS)] = _USUAL.levels
    """How many such blocks the tallest tower has."""


class Camera(Settings):
    """One camera: the size of its pictures, and where it stands."""

    width: Pixels = 224
    """Pixels, an even number."""
    height: Pixels = 224
    """Pixels, an even number."""
    mount: Literal["world", "hand"] | None = None
    """What it is fixed to, and so the frame of its points: by default the world, but the hand for `wrist`."""
    position: Point | None = None
    """Where it stands, in metres. Only `front` and `wrist` have a default."""
    look_at: Point | None = None
    """The point in the middle of its pictures: by default the workspace, or one beyond the fingers."""
    fov: Annotated[float, numbers(5, 150)] | None = None
    """The field of view across the picture's shorter side, in degrees."""
    roll: Annotated[float, numbers(-180, 180)] = 0.0
    """Degrees by which it turns clockwise about its axis, seen from behind."""
    framing: Framing | Literal["region"] | None = Field(default=None, exclude_if=lambda value: value is None)
    """`front` shows every region and holdout from one pose. A map adds room; `region` frames each apart."""
    key: (
        Annotated[str, AfterValidator(_whole_key), Field(json_schema_extra={"pattern": CAMERA_KEY})] | None
    ) = None
    """Its video's column, with or without `observation.images.` in front; by default its name."""
    background: BackgroundName | None = Field(default=None, exclude_if=lambda value: value is None)
    """The path of a fixed camera's picture of the empty table. The robot and objects are drawn over it."""

    def shown_as(self, name: str) -> str:
        """What a dataset's columns call it."""
        return (self.key or name).removeprefix(CAMERA_PREFIX)

    def mounted_on(self, name: str) -> str:
        """`world` or `hand`. The default depends on the camera's name."""
        return self.mount or _usual_mount(name)

    @field_validator("framing", mode="before")
    @classmethod
    def _word_or_map(cls, value: Any) -> Any:
        """Chooses the kind itself, or an error would list what is wrong with each."""
        if isinstance(value, dict):
            return Framing.model_validate(value)
        return value if isinstance(value, Framing | None) else read_choice(value, ["region"])

    @model_validator(mode="before")
    @classmethod
    def _mount_in_any_case(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("mount") is not None:
            with within("mount"):
                return data | {"mount": read_choice(data["mount"], MOUNTS)}
        return data


class Video(Settings):
    """How pictures are encoded."""

    codec: Literal["h264", "av1"] = "h264"
    """H.264 is faster to encode. AV1 needs pictures of at least 32 by 32."""
    compression: Compression = Field(default="fast", exclude_if=lambda level: level == "fast")
    """Trades a build's speed for size. `small` also gives up detail, down to that of LeRobot's own H.264."""


def _yes_or_no(value: Any) -> bool:
    return read_choice(str(value), ("true", "false", "yes", "no")) in ("true", "yes")


class Publish(Settings):
    """Where the dataset belongs, and on what terms."""

    repo: Repo | None = None
    """The dataset's repository on the Hugging Face Hub, as ORG/NAME. `extends` does not pass it on."""
    license: License = "apache-2.0"
    """The identifier of the dataset's licence, for its card."""
    private: Annotated[bool, BeforeValidator(_yes_or_no)] = Field(
        default=False, exclude_if=lambda private: not private
    )
    """Creates the repository private, and refuses one that is public."""


def _usual_mount(name: str) -> str:
    return "hand" if name == "wrist" else "world"


def check_not_misspelt(typed: dict[str, Any]) -> None:
    """Raises a `Fault` at an added camera whose name is close to that of a default one that was not typed."""
    for name in (
        name for name, camera in typed.items() if isinstance(camera, dict) and camera.get("position")
    ):
        for usual in difflib.get_close_matches(str(name).lower(), set(CAMERAS) - set(typed), cutoff=0.8):
            if usual not in str(name).lower():
                fix = f"To add a camera of this name, write `{usual}: {{}}` or `{usual}: null` as well"
                raise Fault(f"unknown camera; did you mean {usual!r}? {fix}", name)


def _check_added(name: str, typed: dict[str, Any]) -> None:
    camera = typed[name]
    if not isinstance(camera, Camera) and not (isinstance(camera, dict) and camera.get("position")):
        others = [other for other in typed if other != name and typed[other]]
        fix = ". To add a camera, give it a `position`" * (camera is not None)
        raise Fault(f"unknown camera; {suggestion(name, [*CAMERAS, *others])}{fix}", name)
    if not re.fullmatch(CAMERA_NAME, name, re.IGNORECASE | re.ASCII):
        rule = "has 1 to 40 ASCII letters, digits, '_' and '-', starts with a letter or digit"
        raise Fault(f"a camera's name {rule}, and does not end in _depth or _segmentation", name)
    for other in (*CAMERAS, *typed):
        if name != other and name.lower() == other.lower():
            raise Fault(f"differs from {other!r} only in case; write that, or choose another name", name)


def _over_default_cameras(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Fault(f"expected a map with keys from: {', '.join(CAMERAS)}; not {shown(value)}")
    added = sorted(name for name in value if name not in CAMERAS and (name, value[name]) != (SIDE, None))
    cameras = {name: camera for name in (*CAMERAS, *added) if (camera := value.get(name, {})) is not None}
    if len(cameras) > MAX_CAMERAS:
        raise Fault(f"{len(cameras)} cameras; the limit is {MAX_CAMERAS}")
    for name in added:
        _check_added(name, value)
    if not cameras:
        raise Fault("at least one camera must stay")
    return cameras


def check_placed(cameras: dict[str, Camera], station: Station) -> None:
    """Raises a `Fault` at a camera that shares its column, stands where it cannot, or misfits its picture."""
    columns: dict[str, str] = {}
    for name, camera in cameras.items():
        if (other := columns.setdefault(camera.shown_as(name).lower(), name)) != name:
            raise Fault(f"{name} and {other} would share one column", name if camera.key else other, "key")
        mount, position = camera.mounted_on(name), camera.position
        if camera.framing and (name, mount) != ("front", "world"):
            raise Fault("only `front` is framed, and only while it is fixed to the world", name, "framing")
        if camera.background:
            with within(name, "background"):
                if mount == "hand":
                    raise Fault("only a fixed camera can have one, and this one moves with the hand")
                camera.background.check_fits(camera.width, camera.height)
        if position is None:
            if mount != _usual_mount(name):
                raise Fault(f"needs a `position` in the {mount}'s frame", name, "mount")
        elif math.dist(position, camera.look_at or usual_target(station, mount)) < 0.01:
            raise Fault("is the point that the camera looks at; move it, or set `look_at`", name, "position")
        elif mount == "hand" and math.hypot(*position) > _HAND_REACH:
            cause = f"is in the hand's frame, and must be within {_HAND_REACH} metres of it"
            raise Fault(f"{cause}; for the robot's base frame, write `mount: world`", name, "position")
        elif position[2] < _LOWEST_CAMERA:
            raise Fault(f"is in the floor; z must be at least {_LOWEST_CAMERA}", name, "position")


def _with_removed_cameras(cameras: dict[str, Camera]) -> dict[str, Any]:
    return dict.fromkeys(CAMERAS) | {name: camera.model_dump() for name, camera in cameras.items()}


Cameras = Annotated[
    dict[str, Camera],
    BeforeValidator(_over_default_cameras),
    PlainSerializer(_with_removed_cameras),
]
