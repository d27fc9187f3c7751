"""Finds the skills: each file in this folder may define one, and other packages add theirs by entry point."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from blockfactory.skills.errors import BadPlugin
from blockfactory.skills.skill import Skill

ENTRY_POINT_GROUP = "blockfactory.skills"


def built_in_skills() -> dict[str, type[Skill]]:
    found: dict[str, type[Skill]] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.ispkg:
            members = vars(import_module(f"{__package__}.{module.name}")).values()
            found |= {member.name: member for member in members if _is_skill(member)}
    return found


@cache
def skills() -> dict[str, type[Skill]]:
    """Every installed skill, sorted by name."""
    found = built_in_skills()
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            skill = entry.load()
        except Exception as error:
            raise BadPlugin(f"the skill plug-in {entry.value} does not load: {error}") from error
        if not _is_skill(skill):
            raise BadPlugin(
                f"the skill plug-in {entry.value} is not a complete subclass of Skill with a name"
            )
        if found.setdefault(skill.name, skill) is not skill:
            raise BadPlugin(f"the skill plug-in {entry.value} takes the name {skill.name!r}, which is in use")
    return dict(sorted(found.items()))


def _is_skill(member: object) -> bool:
    is_subclass = inspect.isclass(member) and issubclass(member, Skill)
    return is_subclass and not inspect.isabstract(member) and hasattr(member, "name")
