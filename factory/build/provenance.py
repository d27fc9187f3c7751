"""Fingerprints of each stage's source and libraries, and what a dataset records about its software."""

import inspect
from collections import defaultdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import blockfactory.planner
import blockfactory.skills
from blockfactory.build.imports import modules_in, reached
from blockfactory.fingerprint import fingerprint, platform_name
from blockfactory.recipe.model import Recipe
from blockfactory.render.renderer import RENDERERS
from blockfactory.sim.backend import BACKENDS
from blockfactory.sim.engines import Kind
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import Skill

_FACTORY = Path(__file__).parent.parent
_PLANNER = Path(blockfactory.planner.__file__).parent
_SKILLS = Path(blockfactory.skills.__file__).parent
_EVERY_STAGE = ("example-robot-data", "llvmlite", "numba", "numpy")
_NOT_PHYSICS = (_SKILLS / "look.py", _SKILLS / "goal_vector.py")
_SHOWN = ("compiled", "front_view", "geometry", "glyphs", "kinematics", "orientations", "robot", "scene")


def simulation_fingerprint(skill: Skill, backend: str) -> str:
    """Covers what all skills share and the skill's own source, but only those other skills that it uses."""
    return _simulation_fingerprint(frozenset(_kinds(skill)), backend)


def _kinds(skill: Skill) -> set[type[Skill]]:
    return {type(skill)}.union(*map(_kinds, skill.parts))


@cache
def _simulation_fingerprint(kinds: frozenset[type[Skill]], backend: str) -> str:
    bases = [base for kind in kinds for base in kind.__mro__ if issubclass(base, Skill)]
    modules = modules_in(_SKILLS, blockfactory.skills.__name__)
    shared = modules.keys() - {other.__module__ for other in skills().values()}
    modules |= {kind.__module__: Path(inspect.getfile(kind)) for kind in (*skills().values(), *bases)}
    used = sorted(shared | reached((base.__module__ for base in bases), modules))
    sources = [
        *sorted(_PLANNER.rglob("*.py")),
        *(modules[name] for name in used if modules[name] not in _NOT_PHYSICS),
        *_sources("sim", BACKENDS[backend]),
        _FACTORY / "build" / "attempts.py",
    ]
    return fingerprint(sources, (*_EVERY_STAGE, *BACKENDS[backend].libraries))


@cache
def filming_fingerprint(renderer: str) -> str:
    drawing = [path for path in _sources("render", RENDERERS[renderer]) if path.name != "preview.py"]
    shown = [_PLANNER / f"{name}.py" for name in _SHOWN]
    shown += [_SKILLS / "look.py", _FACTORY / "episode.py"]
    return fingerprint([*drawing, *shown], (*_EVERY_STAGE, *RENDERERS[renderer].libraries))


@cache
def recording_fingerprint() -> str:
    """Covers what turns a trajectory into rows. No cache depends on it, but a growing release does."""
    rows = [_FACTORY / "dataset" / f"{name}.py" for name in ("columns", "features", "record")]
    return fingerprint([*rows, _SKILLS / "goal_vector.py"], ())


def provenance(recipe: Recipe) -> dict[str, Any]:
    libraries = {*_EVERY_STAGE, *BACKENDS[recipe.backend].libraries, *RENDERERS[recipe.renderer].libraries}
    return {
        "platform": platform_name(),
        "versions": {name: version(name) for name in sorted({"blockfactory", "pyarrow", *libraries})},
        "fingerprints": {
            "simulate": _by_skill(recipe),
            "film": filming_fingerprint(recipe.renderer),
            "record": recording_fingerprint(),
        },
    }


def continued(ours: dict[str, Any], before: dict[str, Any], episodes: int) -> dict[str, Any]:
    """For a dataset that starts with so many episodes of another. `earlier` lists other software's runs."""
    *earlier, last = runs(before)
    if last != ours and all(run.get("until_episode") != episodes for run in earlier):
        earlier.append(last | {"until_episode": episodes})
    return ours | {"earlier": earlier} if earlier else ours


def runs(recorded: dict[str, Any]) -> list[dict[str, Any]]:
    """The provenance of each run of episodes, in their order. A dataset that never grew has one."""
    earlier = recorded.get("earlier")
    last = {key: value for key, value in recorded.items() if key != "earlier"}
    return [*(run for run in earlier if isinstance(run, dict)), last] if isinstance(earlier, list) else [last]


def same_physics(recorded: dict[str, Any], recipe: Recipe) -> bool:
    """Whether a dataset with this provenance was simulated as it would be here, whatever filmed it."""

    def physics(run: dict[str, Any]) -> tuple[Any, Any]:
        fingerprints = run.get("fingerprints")
        return run.get("platform"), fingerprints.get("simulate") if isinstance(fingerprints, dict) else None

    return all(physics(run) == (platform_name(), _by_skill(recipe)) for run in runs(recorded))


def _by_skill(recipe: Recipe) -> dict[str, str]:
    found = defaultdict(set)
    for cell in recipe.cells():
        found[cell.skill.name].add(simulation_fingerprint(cell.skill, recipe.backend))
    # Two entries of one skill have several only if their parts differ.
    return {name: "+".join(sorted(found[name])) for name in sorted(found)}


def _sources(stage: str, kind: Kind) -> list[Path]:
    return [path for folder in (stage, *kind.folders) for path in sorted((_FACTORY / folder).glob("*.py"))]
