"""The skills that a recipe can take, and adding one."""

import inspect
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from blockfactory.errors import InputError
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.mixture import Cell, Entry, skills
from blockfactory.recipe.model import Recipe
from blockfactory.skills.naming import listed
from blockfactory.skills.skill import Skill
from blockfactory.studio.controls.misfits import Misfit, misfit
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.drafts import free_name


def addable() -> dict[str, type[Skill]]:
    """The skills that need no parameter, by name."""
    return {
        name: kind
        for name, kind in skills().items()
        if not any(field.is_required() for field in kind.model_fields.values())
    }


def summaries() -> dict[str, str]:
    """One line about each of `addable`."""
    return {name: (inspect.getdoc(kind) or "").partition("\n")[0] for name, kind in addable().items()}


def objection(recipe: Recipe, skill: str) -> str | None:
    """Why the skill can run in none of the recipe's regions, with its robot, objects and cameras."""
    causes = []
    for _, cause in _by_region(recipe, skill):
        if cause is None:
            return None
        causes.append(cause.cause)
    return causes[0]


def add_entry(revision: Revision, skill: str) -> None:
    """With the least weight that an entry has, in the regions where it fits."""
    recipe = revision.recipe
    if cause := objection(recipe, skill):
        raise InputError(f"{skill} was not added: {cause}.")
    name, misfits = free_name(skill, recipe.skills), {r: m for r, m in _by_region(recipe, skill) if m}
    more: dict[str, Any] = {} if name == skill else {"skill": skill}
    if misfits:
        more["regions"] = [region for region in recipe.regions if region not in misfits]
        revision.notes.append(
            f"{name} is left out of {listed([*misfits])}: {next(iter(misfits.values())).briefly}."
        )
    weight = min(entry.weight for entry in recipe.skills.values() if entry.weight)
    revision.set(["skills", name], more | {"weight": weight} if more else weight)
    revision.keep_valid(f"{skill} was not added")


def _by_region(recipe: Recipe, name: str) -> Iterator[tuple[str, Misfit | None]]:
    if name not in addable():
        raise InputError(f"There is no skill {name[:40]!r} that runs without parameters.")
    skill = addable()[name]()
    entries = recipe.skills | {free_name(name, recipe.skills): Entry(skill=skill)}
    viewpoint = Viewpoint(recipe.model_copy(update={"skills": entries}))
    for key, region in recipe.regions.items():
        if region.weight:
            yield key, misfit(Cell(name, key, skill, region.over(recipe.domain), Fraction(1)), viewpoint)
