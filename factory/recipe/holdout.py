"""Problems that are kept out of training, and the rule that keeps them out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from blockfactory.recipe.mixture import Axes, Cell, Entries, Entry, Region, cells_of
from blockfactory.skills.domain import Domain
from blockfactory.skills.ranges import CHANCE, Choices, Fault, Limits
from blockfactory.skills.settings import Settings


class Holdout(Axes):
    """The training mixture with some axes, or its skills, replaced."""

    skills: Entries | None = None
    """Entries that replace the training mixture's."""

    def cells(
        self, entries: Mapping[str, Entry], regions: Mapping[str, Region], domain: Domain
    ) -> list[Cell]:
        cells = cells_of(self.skills or entries, regions, domain)
        return [replace(cell, domain=self.over(cell.domain)) for cell in cells]


def _values_intersect(a: Any, b: Any, annotations: list[Any]) -> bool:
    if any(annotation is CHANCE for annotation in annotations):
        return {a, b} != {0, 1}
    if any(isinstance(annotation, Choices) for annotation in annotations):
        return not set(a).isdisjoint(b)
    if isinstance(a, tuple) and any(isinstance(annotation, Limits) for annotation in annotations):
        if isinstance(a[0], int):
            return a[0] <= b[1] and b[0] <= a[1]
        return a == b or (a[0] < b[1] and b[0] < a[1])
    return a == b


def _intersect(a: Settings, b: Settings, keys: Iterable[str]) -> bool:
    """Whether some draw fits both in all the given keys. A map of keys can name the inner ones too."""
    fields = type(a).model_fields
    for key in keys:
        first, second = getattr(a, key), getattr(b, key)
        if isinstance(first, Settings) and type(first) is type(second):
            inner = keys[key] if isinstance(keys, dict) else type(first).model_fields
            if not _intersect(first, second, list(inner)):
                return False
        elif not _values_intersect(first, second, fields[key].metadata):
            return False
    return True


def _same_problems(a: Cell, b: Cell) -> bool:
    return type(a.skill) is type(b.skill) and _intersect(a.skill, b.skill, list(type(a.skill).model_fields))


def check_apart(
    holdout: Holdout, held: list[Cell], training: list[Cell], regions: Mapping[str, Region]
) -> None:
    """Refuses a holdout all of whose named axes intersect one training cell."""
    axes = holdout.named_axes()
    if not axes and not holdout.skills:
        raise Fault("a holdout names at least one axis, or `skills`")
    # A skill depends only on the entry and a domain only on the region, so each pair is compared once.
    same_skill: dict[tuple[str, str], bool] = {}
    same_domain: dict[tuple[str, str, bool], bool] = {}
    # Without `skills`, the named axes are the same in all of the holdout's cells.
    for cell in held if holdout.skills else held[:1]:
        # An entry that is limited to some regions names their axes too.
        limited = holdout.skills is not None and holdout.skills[cell.entry].regions != tuple(regions)
        keys = list(Domain.model_fields) if limited else axes
        for other in training:
            if (entries := (cell.entry, other.entry)) not in same_skill:
                same_skill[entries] = not holdout.skills or _same_problems(cell, other)
            if (places := (cell.region, other.region, limited)) not in same_domain:
                same_domain[places] = _intersect(cell.domain, other.domain, keys)
            if same_skill[entries] and same_domain[places]:
                named = ", ".join([*axes, *(["skills"] if holdout.skills else [])])
                raise Fault(
                    f"overlaps the training entry {other.entry!r} in the region {other.region!r}, "
                    f"in all that it names ({named}); move one of these outside the training data"
                )
