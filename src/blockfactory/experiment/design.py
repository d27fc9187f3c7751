"""What an experiment compares, and on which problems."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from blockfactory.compare.subjects import Loader, recipe_loader
from blockfactory.errors import InputError, printable
from blockfactory.evaluate.problems import in_split, splits_of
from blockfactory.experiment.sweep import Sweep
from blockfactory.recipe.cameras.framing import framed_for_all
from blockfactory.recipe.mixture import Cell
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.naming import recipe_name
from blockfactory.recipe.splits import TRAIN
from blockfactory.recover.recovery import check_recoverable
from blockfactory.skills.axes.ranges import shown, suggestion

MOST_ARMS, MOST_SEEDS = 24, 100
ROLLOUTS = 100
_SEED_RANGE = 2**64
_POLICYS_OWN = (
    "fps",
    "action_space",
    "cameras",
    "include",
    "gripper",
    "like",
    "video",
)  # none of them changes a problem


@dataclass(frozen=True)
class ExperimentArm:
    """One of the recipes that an experiment compares. It gets a policy for each seed."""

    name: str
    source: str  # the name of its recipe, before the sweep
    value: str | None  # of the sweep
    recipe: Recipe
    round: int = 0  # of corrections; the arms that were given have 0
    adds: Literal["corrections", "fresh"] | None = None  # to the data of the given arm that it follows
    by_seed: tuple[Recipe, ...] = ()  # where they differ in more than the seed

    def after(
        self, number: int, adds: Literal["corrections", "fresh"], recipes: Sequence[Recipe]
    ) -> "ExperimentArm":
        """The arm that has these recipes after so many rounds."""
        more = f" + {adds} {number}"
        return ExperimentArm(
            self.name + more, self.source + more, self.value, recipes[0], number, adds, tuple(recipes)
        )

    def seeded(self, seed: int) -> Recipe:
        """Its recipe for one seed. Seed 0 is the recipe itself, so an ordinary build shares the cache."""
        return self.by_seed[seed] if self.by_seed else _reseeded(self.recipe, seed)


@dataclass(frozen=True)
class Exam:
    """One test: the problems of one split of a recipe, on which every policy is scored."""

    name: str
    recipe: Recipe
    split: str

    @property
    def cells(self) -> list[Cell]:
        return in_split(self.recipe, self.split).cells()

    def sat_by(self, arm: ExperimentArm) -> Recipe:
        """The test's recipe for one arm: the same problems, with that arm's cameras, rate and actions."""
        own = {key: getattr(arm.recipe, key) for key in _POLICYS_OWN}
        return in_split(self.recipe, self.split).model_copy(update=own)


@dataclass(frozen=True)
class Design:
    """An experiment's arms and tests, and how many seeds each arm is trained with."""

    arms: list[ExperimentArm]  # the others are compared with the first
    exams: list[Exam]
    seeds: int
    sweep: Sweep | None = None
    rounds: int = 0  # each adds two arms for each of the given ones
    rollouts: int = ROLLOUTS  # problems that a policy tries in a round


def design(
    sources: Sequence[str],
    overrides: Sequence[str] = (),
    sweep: Sweep | None = None,
    seeds: int = 3,
    tests: Sequence[str] = (),
    splits: Sequence[str] = (),
    backend: str | None = None,
    rounds: int = 0,
    rollouts: int = ROLLOUTS,
) -> Design:
    """Loads the arms that `sources` and `sweep` give, and chooses their tests.

    `overrides` change every arm. `tests` are recipes to draw problems from, in place of the arms' own.
    `backend` is that of the arms and of the tests.
    """
    everywhere = [f"backend={backend}"] if backend else []
    overrides = [*overrides, *everywhere]
    if rounds < 0:
        raise InputError(f"--rounds is how often to correct each policy and train again; not {rounds}")
    size = len(sources) * (len(sweep.values) if sweep else 1) * (1 + 2 * rounds)
    if size < 2:
        raise InputError(
            "an experiment compares two or more recipes; add one, --vary KEY=a,b,c or --rounds 1"
        )
    if size > MOST_ARMS or len(tests) > MOST_ARMS:
        each = ", with two for each round" * bool(rounds)
        raise InputError(f"that makes {max(size, len(tests))} recipes{each}; the limit is {MOST_ARMS}")
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"--seeds is how many seeds to run, from 1 to {MOST_SEEDS}; not {seeds}")
    loaders = dict(zip(_names(sources), map(recipe_loader, sources), strict=True))
    plain = [ExperimentArm(name, name, None, load(overrides)) for name, load in loaders.items()]
    arms = list(_swept(loaders, overrides, sweep)) if sweep else plain
    if tests:
        recipes = [recipe_loader(source)(everywhere) for source in tests]
        exams = _exams(dict(zip(_names(tests), recipes, strict=True)), splits)
    else:
        exams = _exams(_covering(plain, arms), splits)
    # One viewpoint for all. Otherwise the camera would move with the workspace, between arms and in tests.
    everything = [*(arm.recipe for arm in arms), *(exam.recipe for exam in exams)]
    arms = [replace(arm, recipe=framed_for_all(arm.recipe, everything)) for arm in arms]
    for arm in arms if rounds else ():
        check_recoverable(arm.recipe, rounds)
    return Design(arms, exams, seeds, sweep, rounds, rollouts)


def _names(sources: Sequence[str]) -> list[str]:
    names: list[str] = []
    for source in sources:
        name = recipe_name(os.path.abspath(source))  # noqa: PTH100 (it also names `.` and `..`)
        numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
        names.append(next(each for each in numbered if each not in names))
    return names


def _swept(loaders: dict[str, Loader], overrides: Sequence[str], sweep: Sweep) -> Iterator[ExperimentArm]:
    for source, load in loaders.items():
        for value in sweep.values:
            change = f"{sweep.key}={value}"
            try:
                recipe = load([*overrides, change])
            except InputError as error:
                raise InputError(str(error).replace(f"--set {change}", f"--vary {change}")) from None
            yield ExperimentArm(
                printable(change if len(loaders) == 1 else f"{source} {change}"), source, value, recipe
            )


def _covering(plain: list[ExperimentArm], arms: list[ExperimentArm]) -> dict[str, Recipe]:
    """Every recipe as it was given, and those arms of a sweep that train on problems which these lack."""
    recipes = {arm.name: arm.recipe for arm in plain}
    for arm in reversed(arms):
        covered = [_problems(recipe, cell) for recipe in recipes.values() for cell in recipe.cells()]
        if any(_problems(arm.recipe, cell) not in covered for cell in arm.recipe.cells()):
            recipes[arm.name] = arm.recipe
    return recipes


def _problems(recipe: Recipe, cell: Cell) -> tuple[Any, ...]:
    """What decides a cell's problems. The engines count, so that each arm's simulator gets a test."""
    return recipe.backend, recipe.renderer, cell.skill.name, cell.skill.model_dump(), cell.domain.model_dump()


def _exams(recipes: dict[str, Recipe], splits: Sequence[str]) -> list[Exam]:
    valid = [TRAIN, *dict.fromkeys(name for recipe in recipes.values() for name in recipe.holdout)]
    for split in splits:
        if split not in valid:
            raise InputError(printable(f"--split: no recipe has {shown(split)}; {suggestion(split, valid)}"))
    exams: list[Exam] = []
    seen = []
    for name, recipe in recipes.items():
        asked = [split for split in splits if split == TRAIN or split in recipe.holdout]
        # A seed for each recipe, or two that share an entry would set the same problems twice.
        while any(exam.recipe.seed == recipe.seed for exam in exams):
            recipe = _reseeded(recipe, 1)
        for split in splits_of(recipe, asked or None) if asked or not splits else ():
            exam = Exam(name if split == TRAIN else f"{name}/{split}", recipe, split)
            if (mixture := [(_problems(recipe, cell), cell.share) for cell in exam.cells]) not in seen:
                seen.append(mixture)
                exams.append(exam)
    return exams


def _reseeded(recipe: Recipe, step: int) -> Recipe:
    return recipe.model_copy(update={"seed": (recipe.seed + step) % _SEED_RANGE})
