"""The axes along which scenes vary."""

import string
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator

from blockfactory.planner.scene import COLORS, MAX_BLOCKS
from blockfactory.skills.ranges import Fault, lengths, numbers, one_or_more, read_as, shown, suggestion


class Settings(BaseModel):
    """A part of a recipe: frozen, with no unknown keys. A docstring under a field describes it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        # A default then has the same form, and so the same hash, as that value typed out.
        validate_default=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Refuses unknown keys, and gives a key that is null its default."""
        if isinstance(data, cls):
            return data
        if not isinstance(data, dict):
            raise Fault(f"expected a map with keys from: {', '.join(cls.model_fields)}; not {shown(data)}")
        for key in data:
            if key not in cls.model_fields:
                raise Fault(f"unknown key; {suggestion(str(key), cls.model_fields)}", key)
        return {key: value for key, value in data.items() if value is not None}

    @field_validator("*", mode="before")
    @classmethod
    def _from_text(cls, value: Any, info: ValidationInfo) -> Any:
        return read_as(cls.model_fields[str(info.field_name)].annotation, value)


class Workspace(Settings):
    """A rectangle on the table."""

    x: Annotated[tuple[float, float], lengths(0.2, 0.8)] = (0.35, 0.65)
    """Metres in front of the robot's base."""
    y: Annotated[tuple[float, float], lengths(-0.55, 0.55)] = (-0.25, 0.25)
    """Metres to the side; negative is left as the front camera sees it."""


class Domain(Settings):
    """What scenes are drawn from."""

    workspace: Workspace = Workspace()
    """Where the centres of blocks start and are put."""
    block_size: Annotated[tuple[float, float], lengths(0.02, 0.07)] = (0.03, 0.05)
    """Edge length in metres, drawn for each block. The gripper opens to 0.08."""
    table_height: Annotated[tuple[float, float], lengths(-0.15, 0.15)] = (-0.02, 0.02)
    """Height of the table top above the robot's base, in metres."""
    friction: Annotated[tuple[float, float], numbers(0.1, 2.0)] = (0.5, 1.0)
    """Sliding friction, drawn for each block."""
    distractors: Annotated[tuple[int, int], numbers(0, MAX_BLOCKS - 1)] = (0, 3)
    """How many blocks lie on the table that the instruction does not mention."""
    colors: Annotated[tuple[str, ...], one_or_more(COLORS)] = tuple(sorted(COLORS))
    """The colours that blocks are drawn from."""
    letters: Annotated[tuple[str, ...], one_or_more(string.ascii_uppercase)] = tuple(string.ascii_uppercase)
    """The letters that blocks are drawn from."""
