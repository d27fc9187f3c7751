"""Finds the learned primitives, and gives the planner its primitives with some of them in."""

import inspect
import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from blockfactory.planner.primitive import Primitive
from blockfactory.skills.errors import BadPlugin
from blockfactory.skills.learned.primitive import LearnedPrimitive
from blockfactory.skills.learned.weights import PRIMITIVE_NAME
from blockfactory.skills.primitives import PRIMITIVES

ENTRY_POINT_GROUP = "blockfactory.primitives"


@cache
def learned_primitives() -> dict[str, type[LearnedPrimitive]]:
    """Those of this folder and those that other packages add by entry point, sorted by name."""
    found: dict[str, type[LearnedPrimitive]] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        name = f"{__package__}.{module.name}"
        for member in list(vars(import_module(name)).values()):
            if inspect.isclass(member) and member.__module__ == name and "name" in dir(member):
                _add(found, member, f"{member.__name__} in {module.name}.py", must_be_one=False)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            member = entry.load()
        except Exception as error:
            raise BadPlugin(f"the primitive plug-in {entry.value} does not load: {error}") from error
        _add(found, member, f"the primitive plug-in {entry.value}", must_be_one=True)
    return dict(sorted(found.items()))


def _add(found: dict[str, type[LearnedPrimitive]], member: object, where: str, must_be_one: bool) -> None:
    if not (inspect.isclass(member) and issubclass(member, LearnedPrimitive)):
        if must_be_one:
            raise BadPlugin(f"{where} is not a subclass of LearnedPrimitive")
        return
    if inspect.isabstract(member):
        raise BadPlugin(f"{where} lacks {', '.join(sorted(member.__abstractmethods__))}")
    if not re.fullmatch(PRIMITIVE_NAME, str(getattr(member, "name", ""))):
        raise BadPlugin(f"{where} needs a `name` of lower-case letters, digits and '_'")
    is_scripted_only = any(
        each.name == member.name and not issubclass(member, type(each)) for each in PRIMITIVES
    )
    if is_scripted_only or found.setdefault(member.name, member) is not member:
        raise BadPlugin(f"{where} takes the name {member.name!r}, which is in use")


def primitives_with(learned: Iterable[LearnedPrimitive]) -> tuple[Primitive, ...]:
    """Each takes the place of its scripted namesake. New ones come first, so the search prefers them."""
    chosen: dict[str, Primitive] = {primitive.name: primitive for primitive in learned}
    known = [chosen.pop(primitive.name, primitive) for primitive in PRIMITIVES]
    return *(chosen[name] for name in sorted(chosen)), *known
