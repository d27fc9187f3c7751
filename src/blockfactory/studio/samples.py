"""The first scenes that a recipe draws, as its own camera sees them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from blockfactory.build.spec import EpisodeSpec, first_specs
from blockfactory.planner.scene import State
from blockfactory.playground.pictures import data_url, jpeg, picture_of
from blockfactory.recipe.model import Recipe
from blockfactory.render.camera import camera_for
from blockfactory.render.renderer import Shot
from blockfactory.skills.skill import NoProblem, Problem

_SCENES, _DOTTED = 6, 48  # with a picture; with their blocks on the top view
_ATTEMPTS = 5
_PIXELS = 400  # along a picture's longer side


def samples(recipe: Recipe, page: int) -> dict[str, Any]:
    """One page of a recipe's scenes: a few pictures, and blocks' positions in metres for the top view.

    Each page shows every region that has episodes, and later ones than the page before.
    """
    count = max(_SCENES, len({cell.region for cell in recipe.cells()}))
    chosen = islice(_in_turn(recipe), page * count, page * count + max(count, _DOTTED))
    drawn = [(spec, problem) for spec in chosen if (problem := _first_problem(spec))]
    return {
        "scenes": [
            {"entry": spec.entry, "region": spec.region, "instruction": problem.instruction}
            | {"picture": _picture(spec, problem)}
            for spec, problem in drawn[:count]
        ],
        "blocks": [
            [spec.region, round(block.pose[0], 3), round(block.pose[1], 3)]
            for spec, problem in drawn
            for block in (problem.scene.blocks[problem.scene.middle_of(b)] for b in problem.scene.objects)
        ],
    }


def _in_turn(recipe: Recipe) -> Iterator[EpisodeSpec]:
    """The regions take turns, each with the entry that has been shown least there, whatever their weights."""
    cells, firsts = sorted(recipe.cells(), key=lambda cell: -cell.share), first_specs(recipe)
    shown, ranks = Counter[str](), Counter[tuple[str, str]]()
    for region in cycle(dict.fromkeys(cell.region for cell in cells)):
        its = (cell for cell in cells if cell.region == region)
        entry = min(its, key=lambda cell: (ranks[cell.entry, cell.region], shown[cell.entry])).entry
        yield firsts[entry, region].at_rank(ranks[entry, region])
        shown[entry] += 1
        ranks[entry, region] += 1


def _first_problem(spec: EpisodeSpec) -> Problem | None:
    for attempt in range(_ATTEMPTS):
        with suppress(NoProblem):
            return spec.problem(attempt)
    return None


def _picture(spec: EpisodeSpec, problem: Problem) -> str:
    name = min(
        spec.cameras, key=lambda name: (spec.cameras[name].mounted_on(name) == "hand", name != "front")
    )
    scene, look = problem.scene, spec.look(0)
    view = camera_for(name, spec.cameras[name], scene, look)
    scale = _PIXELS / max(view.width, view.height)
    view = replace(
        view, width=round(view.width * scale), height=round(view.height * scale), focal=view.focal * scale
    )
    state = State(scene.first_joints, np.array([block.pose for block in scene.first_blocks]))
    return data_url(jpeg(picture_of(Shot(scene, state, look, view))))
