"""The axes along which scenes vary."""

import string
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from blockfactory.planner.scene import COLORS, MAX_BLOCKS
from blockfactory.skills.ranges import lengths, numbers, one_or_more


class Settings(BaseModel):
    """A part of a recipe: frozen, with no unknown keys. A docstring under a field describes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Workspace(Settings):
    x: Annotated[tuple[float, float], lengths(0.2, 0.8)] = (0.35, 0.65)
    """Metres in front of the robot's base."""
    y: Annotated[tuple[float, float], lengths(-0.55, 0.55)] = (-0.25, 0.25)
    """Metres to the side; negative is left as the front camera sees it."""


class Domain(Settings):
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
    colors: Annotated[tuple[str, ...], one_or_more()] = tuple(sorted(COLORS))
    """The colours that blocks are drawn from."""
    letters: Annotated[tuple[str, ...], one_or_more()] = tuple(string.ascii_uppercase)
    """The letters that blocks are drawn from."""
