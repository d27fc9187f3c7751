"""The routes of the controls. Each change answers with the new text, and notes on what else it changed."""

import os
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, JsonValue
from starlette.routing import Route

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.robot import FIRST_ROBOT, robot_named, robot_names
from blockfactory.planner.shapes.registry import shapes
from blockfactory.skills.axes.domain import MAX_BOXES
from blockfactory.studio.controls.entries import add_entry, objection, summaries
from blockfactory.studio.controls.outline import outline
from blockfactory.studio.controls.picking import pick
from blockfactory.studio.controls.regions import add_region, move_region, remove_region
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.controls.robots import switch_robot
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.endpoints import route
from blockfactory.studio.folders import Folders

type Keys = Annotated[list[str], Field(min_length=1, max_length=8)]
type Side = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(lambda ends: tuple(sorted(ends)))]


class Edit(Draft):
    """A request to set one value in a draft. `keys` is the path to it."""

    keys: Keys
    value: JsonValue  # None removes the key


class Picking(Draft):
    """A request to add an item to the list at `keys`, or to remove it."""

    keys: Keys
    name: str
    wanted: bool


class Naming(Draft):
    """A request about one skill or robot."""

    name: str


class Box(BaseModel):
    """A rectangle on the table, in metres."""

    x: Side
    y: Side


class Placing(Draft):
    """A request to move a region, or without a name to add one."""

    name: str | None = None
    boxes: list[Box] = Field(min_length=1, max_length=MAX_BOXES)


def control_routes(folders: Folders, drafts: Drafts) -> list[Route]:
    """The routes that outline a draft, say what it could have, and change it."""

    def outlined(draft: Draft) -> dict[str, Any]:
        return outline(Revision(drafts, draft))

    def choices(draft: Draft) -> dict[str, Any]:
        folder, found = drafts.path(draft.source).parent, folders.search(("robot", "mesh"))
        return {
            "robots": {name: robot_named(name).title for name in robot_names() if name != FIRST_ROBOT},
            "shapes": {name: shape.is_container for name, shape in shapes().items()},
            "robot_files": [os.path.relpath(path, folder) for path in found["robot"]],
            "mesh_files": [os.path.relpath(path, folder) for path in found["mesh"]],
        }

    def objected(asked: Naming) -> dict[str, str | None]:
        return {"objection": objection(drafts.load(asked, thorough=False), asked.name)}

    def edited(edit: Edit) -> dict[str, Any]:
        revision = Revision(drafts, edit)
        if edit.value is not None:
            revision.set(edit.keys, edit.value)
            return revision.answer()
        if fault := revision.fault(thorough=False):
            raise fault
        match edit.keys:
            case ["regions", name]:
                remove_region(revision, name)
            case keys:
                revision.remove(*keys)
        if fault := revision.fault(thorough=False):
            raise InputError(f"{edit.keys[-1]} stays, since without it: {fault}")
        return revision.answer()

    def picked(asked: Picking) -> dict[str, Any]:
        pick(revision := Revision(drafts, asked), asked.keys, asked.name, asked.wanted)
        return revision.answer()

    def with_skill(asked: Naming) -> dict[str, Any]:
        add_entry(revision := Revision(drafts, asked), asked.name)
        return revision.answer()

    def with_robot(asked: Naming) -> dict[str, Any]:
        switch_robot(revision := Revision(drafts, asked), asked.name)
        return revision.answer()

    def placed(asked: Placing) -> dict[str, Any]:
        revision, boxes = Revision(drafts, asked), [Rectangle(box.x, box.y) for box in asked.boxes]
        if asked.name is None:
            add_region(revision, boxes[0])
        else:
            move_region(revision, asked.name, boxes)
        return revision.answer()

    return [
        route("POST", "recipe/outline", outlined),
        route("POST", "recipe/choices", choices),
        route("GET", "recipe/skills", summaries),
        route("POST", "recipe/objection", objected),
        route("POST", "recipe/edit", edited),
        route("POST", "recipe/pick", picked),
        route("POST", "recipe/skill", with_skill),
        route("POST", "recipe/robot", with_robot),
        route("POST", "recipe/region", placed),
    ]
