"""Fingerprints of each stage's source and libraries, and what a dataset records about its software."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from blockfactory.build.fingerprints.ffmpeg import ffmpeg_versions
from blockfactory.build.fingerprints.imports import modules_in, reached
from blockfactory.build.fingerprints.plugins import (
    data_files,
    is_plugin,
    libraries_of,
    own_modules,
    plugins_of,
    texts_of,
)
from blockfactory.dataset.layout import file_hash
from blockfactory.planner.primitive import Primitive
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.primitives import learned_kinds, weights_hashes
from blockfactory.render.renderer import RENDERERS
from blockfactory.runtime.fingerprint import PACKAGE, digest, fingerprint, platform_name, sources_in, version
from blockfactory.runtime.sources import watch
from blockfactory.sim.backend import BACKENDS
from blockfactory.sim.engines import Kind
from blockfactory.skills.learned.primitive import LearnedPrimitive
from blockfactory.skills.learned.registry import learned_primitives
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import Skill

_EVERY_STAGE = ("example-robot-data", "llvmlite", "numba", "numpy", "trimesh", "yourdfpy")
# What each stage runs. A test follows their imports, so a file that is missing here is noticed.
_BOTH = (
    "build/episodes.py",
    "build/spec.py",
    "episode.py",
    "recipe/corrections.py",
    "recipe/failure_states.py",
    "recipe/splits.py",
    "runtime/fingerprint.py",
    "runtime/paths.py",
)
_PHYSICS = (
    *_BOTH,
    "planner",
    "sim",
    "build/attempts.py",
    "recipe/controllers.py",
    "recipe/execution.py",
    "recipe/primitives.py",
)
_APPEARANCE, _GOAL_VECTOR = "skills/axes/appearance.py", "skills/goals/vector.py"
# A clip's key has its trajectory's, and so follows the planner and the skills too.
_RENDERING = (*_BOTH, "render", "recipe/assets", "recipe/cameras", "recipe/outputs.py", _APPEARANCE)


def simulation_fingerprint(skill: Skill, backend: str, controllers: Mapping[str, str] | None = None) -> str:
    """A hash of the code, libraries and data files that decide a skill's trajectories.

    It covers what all skills share and the skill's own source, but only those other skills that it uses.
    """
    parameters = texts_of([skill.model_dump(), skill.data_files]) if is_plugin(type(skill).__module__) else ()
    kinds = learned_kinds(controllers or {}).union(_kinds(skill))
    return _simulation_fingerprint(kinds, backend, tuple(parameters))


def _kinds(skill: Skill) -> set[type[Skill]]:
    return {type(skill)}.union(*map(_kinds, skill.parts))


@cache
def _skill_modules() -> dict[str, Path]:
    return modules_in(PACKAGE / "skills", "blockfactory.skills")


@cache
def _simulation_fingerprint(kinds: frozenset[type], backend: str, parameters: tuple[str, ...]) -> str:
    bases = [base for kind in kinds for base in kind.__mro__ if issubclass(base, Skill | Primitive)]
    modules = dict(_skill_modules())
    # A skill or a learned primitive counts only where it is used.
    shared = modules.keys() - {
        other.__module__ for other in (*skills().values(), *learned_primitives().values())
    }
    for kind in bases:
        if is_plugin(kind.__module__):
            modules |= own_modules(kind.__module__, Path(inspect.getfile(kind)))
    modules |= {
        kind.__module__: Path(inspect.getfile(kind))
        for kind in (*skills().values(), *bases)
        if kind is not Primitive
    }
    used = sorted(shared | reached((base.__module__ for base in bases), modules))
    unphysical = sources_in(_APPEARANCE, _GOAL_VECTOR)
    sources = [
        *_sources(_PHYSICS, BACKENDS, backend),
        *(modules[name] for name in used if modules[name] not in unphysical),
    ]
    # Their hashes are in the keys. Watching them shows a change to a running command.
    shipped = (kind.weights_path() for kind in kinds if issubclass(kind, LearnedPrimitive))
    watch([path for path in shipped if path.is_file()])
    theirs = {name: modules[name] for name in used if is_plugin(name)}
    code = fingerprint(watch(sources), (*_EVERY_STAGE, *BACKENDS[backend].libraries, *libraries_of(theirs)))
    data = [(path.name, file_hash(path)) for path in watch(data_files(theirs, parameters))]
    return digest(code, data) if data else code


@cache
def rendering_fingerprint(renderer: str) -> str:
    """A hash of the code, libraries and encoders that turn a trajectory into clips."""
    sources = [path for path in _sources(_RENDERING, RENDERERS, renderer) if path.name != "preview.py"]
    libraries = (*_EVERY_STAGE, *RENDERERS[renderer].libraries)
    return digest(fingerprint(watch(sources), libraries), ffmpeg_versions())


@cache
def recording_fingerprint() -> str:
    """A hash of the code that turns a trajectory into rows. Only a growing release depends on it."""
    rows = (f"dataset/{name}.py" for name in ("columns", "features", "forces", "record"))
    return fingerprint(sources_in(*rows, _GOAL_VECTOR), ())


@cache
def program_fingerprint() -> str:
    """A hash of all blockfactory's source, and of libraries outside any stage that affect a dataset."""
    return fingerprint(sources_in("."), ("pydantic", "ruamel.yaml"))


def provenance(recipe: Recipe) -> dict[str, Any]:
    """The platform, versions, plug-ins and fingerprints that a dataset of the recipe records."""
    libraries = {*_EVERY_STAGE, *BACKENDS[recipe.backend].libraries, *RENDERERS[recipe.renderer].libraries}
    return {
        "platform": platform_name(),
        "versions": {name: version(name) for name in sorted({"blockfactory", "pyarrow", *libraries})},
        **({"plugins": plugins} if (plugins := plugins_of(recipe)) else {}),
        "fingerprints": {
            "simulate": _by_skill(recipe),
            "film": rendering_fingerprint(recipe.renderer),
            "record": recording_fingerprint(),
            **({"weights": weights} if (weights := weights_used(recipe)) else {}),
        },
    }


def weights_used(recipe: Recipe) -> dict[str, list[str]]:
    """The hashes of each learned primitive's weights. It has several if entries choose their own."""
    found = defaultdict(set)
    for cell in recipe.cells():
        for name, each in weights_hashes(recipe.execution_of(cell).controller).items():
            found[name].add(each)
    return {name: sorted(found[name]) for name in sorted(found)}


def continued(ours: dict[str, Any], before: dict[str, Any], episodes: int) -> dict[str, Any]:
    """The provenance of a dataset whose first `episodes` come from one with the provenance `before`.

    Its key `earlier` lists the runs of episodes that other software made.
    """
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
    """Whether a dataset with this provenance was simulated as it would be here, whatever rendered it."""

    def physics(run: dict[str, Any]) -> tuple[Any, Any]:
        fingerprints = run.get("fingerprints")
        return run.get("platform"), fingerprints.get("simulate") if isinstance(fingerprints, dict) else None

    return all(physics(run) == (platform_name(), _by_skill(recipe)) for run in runs(recorded))


def _by_skill(recipe: Recipe) -> dict[str, str]:
    found = defaultdict(set)
    for cell in recipe.cells():
        controllers = recipe.execution_of(cell).controller
        found[cell.skill.name].add(simulation_fingerprint(cell.skill, recipe.backend, controllers))
    # Two entries of one skill have several only if their parts differ.
    return {name: "+".join(sorted(found[name])) for name in sorted(found)}


def _sources(places: Iterable[str], kinds: Mapping[str, Kind], chosen: str) -> list[Path]:
    """Without the folders that only other back ends or renderers run."""
    others = set(sources_in(*(folder for kind in kinds.values() for folder in kind.folders)))
    return [path for path in sources_in(*places) if path not in others] + sources_in(*kinds[chosen].folders)
