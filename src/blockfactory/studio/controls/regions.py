"""Puts a region where it was drawn, or as near to that as leaves a valid recipe."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from functools import partial

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Rectangle
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.cameras.visibility import check_visible
from blockfactory.recipe.extents import AreaExtent, Span
from blockfactory.recipe.mixture import Cell, Region
from blockfactory.recipe.model import Recipe
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.ranges import Fault
from blockfactory.skills.naming import listed
from blockfactory.studio.controls.misfits import Misfit, misfit
from blockfactory.studio.controls.reach import ONE_OBJECT, area, largest, limits, reaches, within
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.drafts import free_name

_WORTH_CLIPPING = 0.5  # of a box that must remain, for it to be cut down to suit a tall tower
_MARGINS = (0.0, 0.02, 0.04, 0.07, 0.1, 0.15)  # metres by which a box with no room grows, for a full-size arm


def is_implicit(recipe: Recipe) -> bool:
    """Whether it names no region, so that its domain is the only one."""
    return [(name, each.model_fields_set) for name, each in recipe.regions.items()] == [("default", set())]


def add_region(revision: Revision, box: Rectangle) -> None:
    """A new region with that box, for the entries that fit there."""
    recipe = revision.recipe
    name = free_name("region", recipe.regions)
    if is_implicit(recipe):
        revision.set(["regions", "default", "weight"], 1)
    weight = min(region.weight for region in recipe.regions.values() if region.weight)
    usual = asdict(recipe.embodiment.station.workspace if recipe.domain.boxes[1:] else recipe.domain.boxes[0])
    revision.set(["regions", name], {"weight": weight, "workspace": {k: list(v) for k, v in usual.items()}})
    entries = {key: entry for key, entry in revision.recipe.skills.items() if entry.weight}
    apart = [key for key, entry in entries.items() if name not in (entry.regions or ())]
    if len(apart) == len(entries):  # it would have no episode
        for key in (key for key, entry in entries.items() if not entry.corrections):
            revision.set(["skills", key, "regions"], [*(entries[key].regions or ()), name])
    elif apart:
        revision.notes.append(f"The region {name!r} is not among those listed for {listed(apart)}.")
    fit_region(revision, name, [box])
    revision.keep_valid("No region was added")


def move_region(revision: Revision, name: str, boxes: Sequence[Rectangle]) -> None:
    """Gives a region these boxes."""
    if name not in revision.recipe.regions:
        raise InputError(f"The recipe has no region {name[:40]!r}.")
    fit_region(revision, name, boxes)
    revision.keep_valid(f"The region {name!r} stays as it was")


def remove_region(revision: Revision, name: str) -> None:
    """Also from the entries that list it among others."""
    for key, entry in revision.recipe.skills.items():
        others = [region for region in entry.regions or () if region != name]
        if others and name in (entry.regions or ()) and revision.typed("skills", key, "regions"):
            revision.set(["skills", key, "regions"], others)
    revision.remove("regions", name)


def fit_region(revision: Revision, name: str, drawn: Sequence[Rectangle], may_stop: bool = False) -> None:
    """Clips the boxes, and then gives up what has no room: first distractors, and then entries.

    It grows them if most episodes would not fit, or an entry that has no other region. With `may_stop`, such
    an entry gets the weight 0 instead.
    """
    site = _Site(revision.recipe, name, may_stop)
    clipped, causes = site.clipped(drawn)
    plan = site.best_plan(clipped)
    owner = ["domain"] if is_implicit(site.recipe) else ["regions", name]
    title = "The workspace" if is_implicit(site.recipe) else f"The region {name!r}"
    _write_boxes(revision, [*owner, "workspace"], site.domain.boxes, plan.boxes)
    if causes:
        revision.notes.append(f"{title} was clipped to {listed(causes)}.")
    if plan.boxes != clipped:
        revision.notes.append(f"{title} was enlarged, to have room for the objects.")
    if plan.distractors != site.domain.distractors:
        revision.set([*owner, "distractors"], list(plan.distractors))
        revision.notes.append(f"{title} has {_distractors(plan.distractors[1])}.")
    _leave_out(revision, site, plan.misfits)


def _distractors(most: int) -> str:
    return f"room for at most {most} distractor{'s' * (most > 1)}" if most else "no room for distractors"


def _write_boxes(
    revision: Revision, keys: list[str], old: Sequence[Rectangle], new: Sequence[Rectangle]
) -> None:
    sides = [{"x": list(box.x), "y": list(box.y)} for box in new]
    if len(old) == len(new) == 1 and not isinstance(getattr(revision.typed(*keys), "value", None), list):
        for axis in "xy":
            if getattr(old[0], axis) != getattr(new[0], axis):
                revision.set([*keys, axis], sides[0][axis])
    elif set(old) != set(new):
        revision.set(keys, sides)


def _leave_out(revision: Revision, site: "_Site", misfits: dict[str, Misfit]) -> None:
    for entry, cause in misfits.items():
        if entry in site.confined:
            revision.set(["skills", entry, "weight"], 0)
            revision.notes.append(f"{entry} now has the weight 0: {cause.briefly}.")
        else:
            others = [region for region in site.recipe.skills[entry].regions or () if region != site.name]
            revision.set(["skills", entry, "regions"], others)
            revision.notes.append(f"{entry} is left out of {site.name!r}: {cause.briefly}.")


@dataclass(frozen=True)
class _Plan:
    boxes: list[Rectangle]
    distractors: tuple[int, int]
    misfits: dict[str, Misfit]  # by entry


class _Site:
    """One region of a recipe, with the entries that run in it."""

    def __init__(self, recipe: Recipe, name: str, may_stop: bool) -> None:
        self.recipe, self.name = recipe, name
        self.domain = recipe.regions[name].over(recipe.domain)
        self._entries = {k: e for k, e in recipe.skills.items() if e.weight and name in (e.regions or ())}
        weighted = {key for key, region in recipe.regions.items() if region.weight and key != name}
        self.confined = {k for k, entry in self._entries.items() if weighted.isdisjoint(entry.regions or ())}
        self._needed = set() if may_stop else self.confined
        zones = (zone for holdout in recipe.holdout for zone in recipe.holdout_zones(holdout))
        self._held = [
            zone.axes["workspace"] for zone in zones if not zone.skill and [*zone.axes] == ["workspace"]
        ]

    def clipped(self, drawn: Sequence[Rectangle]) -> tuple[list[Rectangle], list[str]]:
        """The boxes, and in words what they were clipped to."""
        robot = self.recipe.embodiment
        steps: list[tuple[str, Callable[[Rectangle], Rectangle | None], str]] = [
            (f"the {robot.title}'s reach", self._reached, f"The {robot.title} cannot reach there."),
            ("what is not held out", partial(self._largest, fits=self._is_apart), "That place is held out."),
            ("what the cameras see", self._seen, "No camera shows that place."),
        ]
        boxes, causes = [limits(robot.station).nearest_part(box) for box in drawn], []
        for cause, clip, refusal in steps:
            if not (left := [box for box in map(clip, boxes) if box]):
                raise InputError(refusal)
            causes += [cause] * (left != boxes)
            boxes = left
        return boxes, causes

    def best_plan(self, boxes: list[Rectangle]) -> _Plan:
        """For the smallest boxes that suit most of the weight, or else any entry."""
        total, usable = sum(entry.weight for entry in self._entries.values()), []
        for margin in _MARGINS:
            plan = self._plan([self._grown(box, margin) for box in boxes])
            if self._needed.isdisjoint(plan.misfits):
                if sum(self._entries[entry].weight for entry in plan.misfits) <= total / 2:
                    return plan
                usable += [plan] * (len(plan.misfits) < len(self._entries))
        if usable:
            return usable[0]
        entry, cause = min(plan.misfits.items(), key=lambda each: each[0] not in self.confined)
        raise InputError(f"{entry} cannot run there: {cause.cause}.")

    def _grown(self, box: Rectangle, margin: float) -> Rectangle:
        station = self.recipe.embodiment.station
        wider = limits(station).nearest_part(box.shrunk(-round(margin * station.scale, 2)))
        wider = Rectangle(*((round(low, 6), round(high, 6)) for low, high in (wider.x, wider.y)))
        with suppress(InputError):
            return self.clipped([wider])[0][0] if margin else box
        return box

    def _plan(self, boxes: list[Rectangle]) -> _Plan:
        """The most distractors with which as many entries fit as with none."""
        fewest, most = self.domain.distractors
        as_it_is = _Plan(boxes, (fewest, most), self._misfits(boxes, (fewest, most), list(self._entries)))
        crowded = [entry for entry, cause in as_it_is.misfits.items() if cause.axis == "workspace"]
        hopeless = self._misfits(boxes, (0, 0), crowded)
        if not (helped := [entry for entry in crowded if entry not in hopeless]):
            return as_it_is
        spans = ((min(fewest, count), count) for count in reversed(range(most)))
        span = next(span for span in spans if not any(self._misfits(boxes, span, [each]) for each in helped))
        others = [entry for entry in self._entries if entry not in hopeless]
        return _Plan(boxes, span, hopeless | self._misfits(boxes, span, others))

    def _misfits(
        self, boxes: Sequence[Rectangle], distractors: tuple[int, int], entries: Sequence[str]
    ) -> dict[str, Misfit]:
        domain = within(self.domain, *boxes).model_copy(update={"distractors": distractors})
        viewpoint = self._viewpoint(domain)
        # A holdout with no entries of its own has those of every region too.
        domains = [domain, *(each.over(domain) for each in self.recipe.holdout.values() if not each.skills)]
        found = {}
        for entry in entries:
            cells = (
                Cell(entry, self.name, self._entries[entry].skill, each, Fraction(1)) for each in domains
            )
            if cause := next(filter(None, (misfit(cell, viewpoint) for cell in cells)), None):
                found[entry] = cause
        return found

    def _viewpoint(self, domain: Domain) -> Viewpoint:
        """The default `front` moves to show every region."""
        workspace = {"workspace": [asdict(box) for box in domain.boxes]}
        if is_implicit(self.recipe):
            return Viewpoint(self.recipe.model_copy(update={"domain": domain}))
        region = Region.model_validate(self.recipe.regions[self.name].model_dump() | workspace)
        return Viewpoint(
            self.recipe.model_copy(update={"regions": self.recipe.regions | {self.name: region}})
        )

    def _largest(self, box: Rectangle, fits: Callable[[Rectangle], bool]) -> Rectangle | None:
        return largest(box, fits, self.domain.boxes)

    def _reached(self, box: Rectangle) -> Rectangle | None:
        """For the tallest tower that is needed, or that leaves enough of the box."""
        if not (low := self._largest(box, partial(reaches, ONE_OBJECT, self.domain))):
            return None
        for name, entry in sorted(self._entries.items(), key=lambda each: -each[1].skill.most_levels):
            tall = self._largest(low, partial(reaches, entry.skill, self.domain))
            if tall and (name in self._needed or area(tall) >= _WORTH_CLIPPING * area(low)):
                return tall
        return low

    def _is_apart(self, box: Rectangle) -> bool:
        return not any(held.overlap(AreaExtent(((Span(*box.x), Span(*box.y)),))) for held in self._held)

    def _seen(self, box: Rectangle) -> Rectangle | None:
        cell = Cell("", self.name, ONE_OBJECT, within(self.domain, box), Fraction(1))
        viewpoint = self._viewpoint(cell.domain)

        def is_seen(part: Rectangle) -> bool:
            try:
                check_visible(replace(cell, domain=within(self.domain, part)), viewpoint)
            except Fault:
                return False
            return True

        return self._largest(box, is_seen)
