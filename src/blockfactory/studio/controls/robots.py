"""Gives a recipe another robot, and changes what suited only the old one."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.robots.station import Station
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.primitives import check_controllers
from blockfactory.recipe.yaml.node import Node
from blockfactory.skills.axes.domain import Workspace
from blockfactory.skills.axes.ranges import Fault
from blockfactory.skills.naming import listed
from blockfactory.studio.controls.misfits import CAMERAS, misfit
from blockfactory.studio.controls.reach import limits
from blockfactory.studio.controls.regions import fit_region
from blockfactory.studio.controls.revision import Revision

type Keys = tuple[str, ...]

_OF_THE_TASK = {"workspace", "objects", "clutter", "distractors"}  # axes for which no default is a cure


def switch_robot(revision: Revision, name: str) -> None:
    """What still does not fit is left for the recipe's check, which names its line."""
    old = None if revision.fault(thorough=False) else revision.recipe
    typed = revision.typed("robot")
    revision.set(["robot"], name)
    if old is None:
        return
    if old.like:
        raise InputError("This recipe matches a real dataset, and so its robot. Set `like: null` first.")
    if typed and isinstance(typed.value, dict) and (lost := [key for key in typed.value if key != "name"]):
        revision.notes.append(f"The {old.embodiment.title}'s own settings were removed: {listed(lost)}.")
    with suppress(InputError):
        _move_workspaces(revision, old.embodiment.station)
        _restore_defaults(revision)
        for region in revision.recipe.regions:
            boxes = revision.recipe.regions[region].over(revision.recipe.domain).boxes
            with suppress(InputError):
                fit_region(revision, region, boxes, may_stop=True)
    if revision.fault():
        revision.notes.append("The recipe does not suit this robot yet. Its fault is shown below the YAML.")


def _move_workspaces(revision: Revision, old: Station) -> None:
    """Each keeps its place among the named areas."""
    robot = revision.recipe.embodiment
    if robot.station.workspace == old.workspace:
        return
    recipe, before = revision.recipe, revision.text
    owners = [
        ("domain",),
        *(("regions", n) for n in recipe.regions),
        *(("holdout", n) for n in recipe.holdout),
    ]
    typed = {owner: node for owner in owners if (node := revision.typed(*owner))}
    for owner in sorted(typed, key=lambda owner: typed[owner].place.line or 0):  # anchors before aliases
        node, now = typed[owner].find(["workspace"]), revision.typed(*owner, "workspace")
        if node and now and now.plain() == node.plain():  # or else it has followed its anchor
            moved = [_moved(box, old.workspace, robot.station) for box in _typed_boxes(node)]
            revision.set([*owner, "workspace"], moved if isinstance(node.value, list) else moved[0])
    if revision.text != before:
        revision.notes.append(f"The workspaces were scaled to the {robot.title}'s reach.")
    placed = [name for name in recipe.cameras if revision.typed(CAMERAS, name, "position")]
    if placed:
        revision.notes.append(
            f"The position of {listed(placed)} under `cameras` was set for the other robot."
        )


def _typed_boxes(node: Node) -> list[dict[str, tuple[float, float]]]:
    """With only the sides that were typed, since the others follow the robot."""
    items = node.value if isinstance(node.value, list) else [node]
    return [
        {side: span for side, span in Workspace.model_validate(item.plain()) if item.find([side])}
        for item in items
    ]


def _moved(box: dict[str, tuple[float, float]], old: Rectangle, station: Station) -> dict[str, list[float]]:
    moved = {}
    for side, span in box.items():
        (low, high), (new_low, new_high) = getattr(old, side), getattr(station.workspace, side)
        ends = new_low + (np.array(span) - low) * (new_high - new_low) / (high - low)
        moved[side] = (ends.clip(*getattr(limits(station), side)).round(3) + 0.0).tolist()
    return moved


def _restore_defaults(revision: Revision) -> None:
    """The defaults follow the robot, so a value that it cannot have is removed."""
    while found := next(((k, why) for k, why in _suspects(revision.recipe) if revision.typed(*k)), None):
        revision.remove(*found[0])
        revision.notes.append(f"{'.'.join(found[0])} is back at its default: {found[1]}.")


def _suspects(recipe: Recipe) -> Iterator[tuple[Keys, str]]:
    """The places where a value at fault may have been typed, each with the cause."""
    entries = {("skills", name): entry.controller for name, entry in recipe.skills.items()}
    for owner, controllers in ({(): recipe.controller} | entries).items():
        try:
            check_controllers(controllers, recipe.embodiment)
        except Fault as fault:
            yield (*owner, "controller"), str(fault).partition("; ")[0]
    viewpoint = Viewpoint(recipe)
    for cell in recipe.training_cells():
        if not (cause := misfit(cell, viewpoint)) or cause.axis in _OF_THE_TASK:
            continue
        if cause.axis == CAMERAS:
            yield from (((CAMERAS, "front", key), cause.briefly) for key in ("position", "look_at", "fov"))
        for axes in (("regions", cell.region), ("domain",)):
            yield (*axes, *cause.axis.split(".")), cause.briefly
