"""What the controls show of a draft."""

import os
from collections import Counter
from dataclasses import asdict
from typing import Any

from blockfactory.build.lengths import likely_counts
from blockfactory.planner.robot import robot_names
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.registry import container_names
from blockfactory.recipe.mixture import Entry
from blockfactory.recipe.model import Recipe
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.language.areas import areas
from blockfactory.studio.controls.picking import members
from blockfactory.studio.controls.reach import limits, ring, within
from blockfactory.studio.controls.regions import is_implicit
from blockfactory.studio.controls.revision import Revision


def outline(revision: Revision) -> dict[str, Any]:
    """The mixture, the robot with its table, and the objects. Lengths are in metres."""
    recipe = revision.recipe
    entries, regions = Counter[str](), Counter[str]()
    for (entry, region), count in likely_counts(recipe).items():
        entries[entry] += count
        regions[region] += count
    placed = [name for name, holdout in recipe.holdout.items() if "workspace" in holdout.named_keys]
    return {
        "episodes": recipe.episodes,
        "robot": _robot(recipe) | {"name": _robot_name(revision)},
        "entries": [
            {"name": name, "episodes": entries[name]} | _entry(entry) for name, entry in recipe.skills.items()
        ],
        "regions": [
            {"name": name, "weight": each.weight, "episodes": regions[name]}
            | {"boxes": _boxes(each.over(recipe.domain))}
            for name, each in recipe.regions.items()
        ],
        "implicit": is_implicit(recipe),
        "holdouts": [
            {"name": name, "boxes": _boxes(recipe.holdout[name].over(recipe.domain))} for name in placed
        ],
        "containers": container_names(),
        **{key: list(members(revision, ["domain", key])) for key in ("objects", "clutter")},
    }


def _entry(entry: Entry) -> dict[str, Any]:
    containers = getattr(entry.skill, "containers", None)
    return {
        "skill": entry.skill.name,
        "weight": entry.weight,
        "regions": entry.regions,
        "containers": containers if isinstance(containers, tuple) else None,
    }


def _robot_name(revision: Revision) -> str:
    """A robot file goes by its path, and not by its asset."""
    name, typed = revision.recipe.robot.name, revision.typed("robot", "name")
    return os.path.normpath(typed.plain()) if typed and name not in robot_names() else name


def _robot(recipe: Recipe) -> dict[str, Any]:
    robot, station = recipe.embodiment, recipe.embodiment.station
    return {
        "title": robot.title,
        "scale": station.scale,
        "table": asdict(station.table),
        "limits": asdict(limits(station)),
        "workspace": asdict(station.workspace),
        "reach": ring(within(recipe.domain, station.workspace)),
        "areas": [
            {"name": area.name, **asdict(area.bounds)}
            for area in areas(Scene((), 0.0, station.workspace, (), robot=robot))
        ],
    }


def _boxes(domain: Domain) -> list[dict[str, Any]]:
    return [asdict(box) for box in domain.boxes]
