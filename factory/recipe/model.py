"""A recipe, with `extends` and overrides applied and every default filled in."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from blockfactory.skills.domain import Domain, Settings
from blockfactory.skills.skill import Skill


class Camera(Settings):
    width: int = 224
    height: int = 224


class Video(Settings):
    codec: Literal["h264", "av1"] = "h264"


class Publish(Settings):
    repo: str | None = None
    license: str = "apache-2.0"


@dataclass(frozen=True)
class Cell:
    """One entry in one region."""

    entry: str
    region: str
    skill: Skill  # with the entry's parameters
    domain: Domain  # with the region's axes
    share: Fraction  # of all episodes


class Recipe(Settings):
    version: Literal[1] = 1
    description: str = ""
    seed: int = 0
    episodes: int = 100
    skills: dict[str, Any]
    backend: Literal["mujoco", "isaaclab"] = "mujoco"
    fps: int = 20
    cameras: dict[str, Camera] = {"front": Camera(), "wrist": Camera()}
    video: Video = Video()
    publish: Publish = Publish()

    def cells(self) -> list[Cell]:
        """Every cell with a share above zero, sorted by entry and region."""
        raise NotImplementedError

    def to_yaml(self) -> str:
        """The recipe with every default spelled out."""
        raise NotImplementedError
