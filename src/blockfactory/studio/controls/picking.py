"""The lists that are picked from: a domain's objects and clutter, and an entry's containers and regions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from blockfactory.errors import InputError
from blockfactory.planner.shapes.mesh import OWN_MESH
from blockfactory.recipe.yaml.editing import with_item, without_item
from blockfactory.studio.controls.revision import Revision

_MILLIMETRE = 0.001

type Item = str | dict[str, Any]  # a name, a mesh's path, or a map about a mesh


def members(revision: Revision, keys: Sequence[str]) -> dict[str, Item]:
    """The items of a list, by name or path. A mesh is as it was typed, with its path from the draft."""
    match keys:
        case ["domain", "objects"]:
            names = revision.recipe.domain.objects
        case ["domain", "clutter"] if revision.recipe.domain.clutter:
            names = revision.recipe.domain.clutter
        case ["domain", "clutter"]:
            return members(revision, ["domain", "objects"])
        case ["skills", name, "containers" | "regions" as key] if name in revision.recipe.skills:
            return {each: each for each in revision.recipe.skills[name].as_typed().get(key, ())}
        case _:
            raise InputError(f"{'.'.join(keys)[:200]} is no list to pick from.")
    found: dict[str, Item] = {name: name for name in names if not re.fullmatch(OWN_MESH, name)}
    node = revision.typed(*keys)
    for item in [] if node is None else node.value if isinstance(node.value, list) else [node]:
        typed, folder = item.plain(), Path(item.place.source).parent
        if isinstance(typed, dict) or re.search(r"[./\\]", typed):
            file = typed["file"] if isinstance(typed, dict) else typed
            if folder != revision.folder and not re.fullmatch(OWN_MESH, file):
                file = os.path.relpath(folder / file, revision.folder)
            found[file] = typed | {"file": file} if isinstance(typed, dict) else file
    return found


def pick(revision: Revision, keys: Sequence[str], name: str, is_wanted: bool) -> None:
    """Adds an item to a list or removes it. Doing so twice changes nothing more."""
    items, before = members(revision, keys), revision.text
    if (name in items) == is_wanted:
        return
    if not is_wanted:
        others = [item for key, item in items.items() if key != name]
        revision.text = without_item(before, keys, name, others)
        if not others and revision.fault(thorough=False):
            raise InputError(f"{name} is the last of the {keys[-1]}. Add another one first.")
        revision.keep_valid(f"{name} stays", thorough=False)
        return
    revision.text = with_item(before, keys, name, [*items.values()])
    if not Path(name).suffix:
        revision.keep_valid(f"{name} was not added", thorough=False)
    elif fault := revision.fault(thorough=False):
        # A mesh file has no unit, and programs for CAD write millimetres.
        in_metres = revision.text
        revision.text = with_item(before, keys, {"file": name, "scale": _MILLIMETRE}, [*items.values()])
        if not (scaled := revision.fault(thorough=False)):
            revision.notes.append(f"{name} is too large to be in metres, so it is read as millimetres.")
            return
        revision.text = in_metres  # for the user to give it a scale
        if str(scaled) == str(fault):  # but no scale will help
            revision.keep_valid(f"{name} was not added", thorough=False)
