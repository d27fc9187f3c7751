"""Ranks several evaluations. Only those with the same problems and rules are ranked together."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from blockfactory.errors import InputError
from blockfactory.evaluate.acceptance import RULES
from blockfactory.evaluate.intervals import Estimate
from blockfactory.evaluate.results import NO_STRESS, Grouping, Results, ScoreSummary
from blockfactory.recipe.model import ABOUT

MOST_FILES = 100
_LEVEL = 0.05
_HARMLESS_KEYS = (*ABOUT, "episodes", "video", "include", "renders_per_episode")


@dataclass(frozen=True)
class Entrant:
    """One evaluation on a leaderboard, with the name that it is shown under."""

    name: str
    file: str
    results: Results
    whole: Results  # as in its file, before any problem was left out

    @classmethod
    def load(cls, path: Path, name: str | None = None) -> "Entrant":
        """Reads a file of results, which must have something to rank. The default name is its policy's."""
        results = Results.load(path)
        if not results.unstressed:
            raise InputError(f"{path} has no finished episode to rank")
        return cls(name or _name_of(results), str(path), results, results)

    @cached_property
    def summary(self) -> ScoreSummary:
        assert self.results.summary
        return self.results.summary

    @cached_property
    def gaps(self) -> dict[str, dict[str, Estimate | None]]:
        return self.results.gaps()

    @cached_property
    def outcomes(self) -> list[bool]:
        """The success on each problem without stress, in the same order for all entrants of a board."""
        return [each.success for each in sorted(self.results.unstressed, key=lambda each: each.problem)]


@dataclass(frozen=True)
class Board:
    """A ranking of entrants that had the same problems, back end, time limit and rules for success."""

    entrants: list[Entrant]  # the best first

    @cached_property
    def splits(self) -> dict[str, "Board"]:
        """A ranking on each split by itself, as one on all of them would mix training and holdouts."""
        each = [(entrant, entrant.results.splits()) for entrant in self.entrants]
        return {
            name: Board(sorted((replace(entrant, results=its[name]) for entrant, its in each), key=_merit))
            for name in self.entrants[0].results.by("split")
        }

    def place(self, entrant: Entrant) -> int:
        """The entrant's index here, found by name, so that it keeps its colour in each split's ranking."""
        return [each.name for each in self.entrants].index(entrant.name)

    def rank(self, entrant: Entrant) -> int:
        """The place by success rate, from 1. Ties share a rank."""
        return 1 + sum(other.summary.success.mean > entrant.summary.success.mean for other in self.entrants)

    def chance(self, entrant: Entrant) -> float:
        """The p-value of McNemar's exact test between the entrant and the leader, on paired problems."""
        pairs = Counter(zip(self.entrants[0].outcomes, entrant.outcomes, strict=True))
        fewer, more = sorted((pairs[True, False], pairs[False, True]))
        term = tail = 1
        for count in range(fewer):
            term = term * (fewer + more - count) // (count + 1)
            tail += term
        return min(1.0, 2 * tail / 2 ** (fewer + more))

    def is_behind(self, entrant: Entrant) -> bool:
        """Whether the entrant differs from the leader at the 5% level."""
        return self.chance(entrant) < _LEVEL

    def gap(self, entrant: Entrant, split: str) -> Estimate | None:
        """Its success on that holdout minus that on the training problems, if there were any."""
        return self.entrants[self.place(entrant)].gaps.get(split, {}).get("success")

    def breakdown(self, key: Grouping) -> tuple[list[str], list[dict[str, ScoreSummary]]]:
        """The groups' names, and each entrant's summaries of those that it has."""
        rows = [entrant.results.by(key) for entrant in self.entrants]
        return list(dict.fromkeys(name for row in rows for name in row)), rows

    @property
    def conditions(self) -> str:
        """The problems, back end and time limit, as a phrase for a heading."""
        first = self.entrants[0].results
        recipes = ", ".join(dict.fromkeys(entrant.results.recipe for entrant in self.entrants))
        limit = f", {first.max_seconds:g} s for each goal" if first.max_seconds else ""
        count = len(first.unstressed)
        rules = f", by version {first.rules} of the rules for success" * (first.rules != RULES)
        return f"{count} problem{'s' * (count != 1)} of {recipes} on {first.backend}{limit}{rules}"

    @property
    def warnings(self) -> list[str]:
        """Sentences on what may make the ranking unfair, such as unfinished runs or differing recipes."""
        found = [
            f"{entrant.name} stopped after {len(whole.episodes)} of {whole.planned} episodes:"
            f" {whole.error or 'no cause is recorded'}"
            for entrant in self.entrants
            if not (whole := entrant.whole).complete
        ]
        found += self.entrants[0].results.gap_notes
        recipes = [_sections(entrant.results.recipe_yaml) for entrant in self.entrants]
        keys = {key for recipe in recipes for key in recipe} - set(_HARMLESS_KEYS)
        if differing := sorted(key for key in keys if len({recipe.get(key) for recipe in recipes}) > 1):
            found.append(f"The problems are the same, but the recipes differ in: {', '.join(differing)}.")
        if len(versions := sorted({entrant.results.blockfactory for entrant in self.entrants})) > 1:
            found.append(f"They were measured by different versions of blockfactory: {', '.join(versions)}.")
        under: dict[str, set[frozenset[str]]] = defaultdict(set)
        for entrant in self.entrants:
            for stress, problems in _problems_by_stress(entrant.results).items():
                under[stress].add(problems)
        if unequal := [stress for stress, sets in under.items() if len(sets) > 1]:
            found.append(f"Under these stresses they did not have the same problems: {', '.join(unequal)}.")
        return found


@dataclass(frozen=True)
class Leaderboard:
    """Evaluations in groups that can be compared, with a ranking for each group."""

    boards: list[Board]  # the fullest first

    @classmethod
    def of(cls, files: Sequence[tuple[str | None, Path]], shared: bool = False) -> "Leaderboard":
        """Ranks (name or None, path) files of results. `shared` keeps only the problems that all have."""
        if not 0 < len(files) <= MOST_FILES:
            raise InputError(f"a leaderboard takes 1 to {MOST_FILES} files of results, not {len(files)}")
        return cls.among([Entrant.load(path, name) for name, path in files], shared)

    @classmethod
    def among(cls, entrants: Sequence[Entrant], shared: bool = False) -> "Leaderboard":
        """Like `of`, for results that are loaded."""
        loaded = [each.whole for each in entrants]
        groups = defaultdict(list)
        for entrant, results in zip(entrants, _in_common(loaded) if shared else loaded, strict=True):
            splits = frozenset(episode.split for episode in results.unstressed)
            rules = results.problems, splits, results.backend, results.max_seconds, results.rules
            groups[rules].append(replace(entrant, results=results))
        boards = [Board(sorted(_told_apart(group), key=_merit)) for group in groups.values()]
        return cls(sorted(boards, key=lambda board: -len(board.entrants)))

    @property
    def warning(self) -> str | None:
        """Why there is more than one ranking, if there is."""
        if len(self.boards) == 1:
            return None
        firsts = [board.entrants[0].results for board in self.boards]
        rules = {first.rules for first in firsts}
        if len(rules) == len(firsts):
            cause, advice = (
                "by the same rules for success",
                " To compare them, evaluate the older ones again.",
            )
        elif len({first.problems for first in firsts}) == 1:
            cause, advice = "with the same back end and time limit", ""
        else:
            cause = "on the same problems"
            common = frozenset.intersection(*(_problems_by_stress(first)[NO_STRESS] for first in firsts))
            advice = (
                f" --shared ranks them on the {len(common)} that all have."
                if common
                else " To compare them, evaluate all with one recipe, seed and split."
            )
        if 1 < len(rules) < len(firsts):
            advice = " Some also had older rules for success; evaluate those again."
        return f"These results were not measured {cause}, so they are ranked in {len(firsts)} groups.{advice}"

    def to_json(self) -> dict[str, Any]:
        return {
            "comparable": len(self.boards) == 1,
            "warning": self.warning,
            "groups": [
                {
                    "problems": board.entrants[0].results.problems,
                    "conditions": board.conditions,
                    "warnings": board.warnings,
                    "splits": {name: _ranking(its) for name, its in board.splits.items()},
                    "gaps": {each.name: to_jsonable_python(each.gaps) for each in board.entrants},
                    "ranking": _ranking(board),
                }
                for board in self.boards
            ],
        }


def _ranking(board: Board) -> list[dict[str, Any]]:
    return [
        {
            "rank": board.rank(entrant),
            "name": entrant.name,
            "file": entrant.file,
            "complete": entrant.whole.complete,
            "p_value": board.chance(entrant),
            "summary": entrant.summary.model_dump(),
        }
        for entrant in board.entrants
    ]


def _merit(entrant: Entrant) -> tuple[float, float, float, float, str]:
    summary = entrant.summary
    time = summary.time_to_success.mean if summary.time_to_success else math.inf
    stages = summary.stage_progress.mean if summary.stage_progress else 0.0
    return -summary.success.mean, -summary.progress.mean, -stages, time, entrant.name


def _name_of(results: Results) -> str:
    return f"{results.policy} under {results.high_level}" if results.high_level else results.policy


def _told_apart(group: Sequence[Entrant]) -> list[Entrant]:
    counts = Counter(each.name for each in group)
    return [
        each if counts[each.name] == 1 else replace(each, name=f"{each.name} ({each.file})") for each in group
    ]


def _problems_by_stress(results: Results) -> Mapping[str, frozenset[str]]:
    found = defaultdict(set)
    for episode in results.counted:
        found[episode.stress].add(episode.problem)
    return {stress: frozenset(problems) for stress, problems in found.items()}


def _in_common(loaded: Sequence[Results]) -> list[Results]:
    """Keeps, for each stress, the problems shared by all results that were run under it."""
    common: dict[str, frozenset[str]] = {}
    for results in loaded:
        for stress, problems in _problems_by_stress(results).items():
            common[stress] = common.get(stress, problems) & problems
    if not common[NO_STRESS]:
        raise InputError(
            "--shared: no problem is in all of these results; evaluate all with one recipe and seed"
        )
    return [
        each.model_copy(update={"episodes": [e for e in each.counted if e.problem in common[e.stress]]})
        for each in loaded
    ]


def _sections(recipe_yaml: str) -> dict[str, str]:
    """By top-level key. A stored recipe is always spelled the same way, so its text can be compared."""
    parts = re.split(r"^(\w+):", recipe_yaml, flags=re.MULTILINE)
    return {key: text.strip() for key, text in zip(parts[1::2], parts[2::2], strict=True)}
