"""Hashes of each stage's source and libraries, so that a change to either is never served stale results."""

import hashlib
import inspect
import json
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import blockfactory.planner
import blockfactory.skills
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import Skill

_FACTORY = Path(__file__).parent
_PLANNER = Path(blockfactory.planner.__file__).parent
_SKILLS = Path(blockfactory.skills.__file__).parent
_EVERY_STAGE = ("example-robot-data", "llvmlite", "numba", "numpy")
_SIMULATION = (*_EVERY_STAGE, "mujoco")
_FILMING = (*_EVERY_STAGE, "av", "font-fredoka-one", "pillow", "pycollada")


def digest(*parts: Any) -> str:
    """32 hex digits for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@cache
def simulation_fingerprint(skill: type[Skill]) -> str:
    """Covers the skill's own source and what all skills share, but not the other skills."""
    of_any_skill = {_source(other) for other in skills().values()}
    shared = [path for path in sorted(_SKILLS.rglob("*.py")) if path not in of_any_skill]
    own = [_source(base) for base in skill.__mro__ if issubclass(base, Skill)]
    simulation = [*sorted((_FACTORY / "sim").glob("*.py")), _FACTORY / "build" / "attempts.py"]
    return _fingerprint([*sorted(_PLANNER.glob("*.py")), *shared, *own, *simulation], _SIMULATION)


@cache
def filming_fingerprint() -> str:
    drawing = [path for path in sorted((_FACTORY / "render").rglob("*.py")) if path.name != "preview.py"]
    robot = [_PLANNER / f"{name}.py" for name in ("geometry", "kinematics", "robot", "scene")]
    return _fingerprint([*drawing, *robot], _FILMING)


def tool_versions() -> dict[str, str]:
    """Of everything that the bytes of a dataset depend on."""
    return {name: version(name) for name in sorted({"blockfactory", "pyarrow", *_SIMULATION, *_FILMING})}


def _source(skill: type) -> Path:
    return Path(inspect.getfile(skill))


def _fingerprint(sources: Iterable[Path], libraries: Iterable[str]) -> str:
    # Read as text, so that a checkout with other line endings counts as the same.
    return digest([path.read_text("utf-8") for path in sources], {name: version(name) for name in libraries})
