"""The first scenes that a recipe draws, as its own camera sees them."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from blockfactory.build.order import Order, orders
from blockfactory.build.samples import varied
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import State
from blockfactory.playground.pictures import data_url, jpeg, picture_of
from blockfactory.recipe.model import Recipe
from blockfactory.render.camera import camera_for
from blockfactory.render.renderer import Shot
from blockfactory.skills.skill import NoProblem, Problem

_SCENES, _DOTTED = 6, 60  # with a picture; with their blocks on the top view
_PIXELS = 400  # along a picture's longer side


def samples(recipe: Recipe, page: int) -> dict[str, Any]:
    """Each page has later episodes than the one before. Every entry gets a turn before any gets two."""
    endless = recipe.model_copy(update={"episodes": (page + 1) * _DOTTED})
    drawn = []
    for order in islice(orders(endless), page * _DOTTED, None):
        with suppress(NoProblem):
            drawn.append((order, order.problem(0)))
    return {
        "scenes": [
            {"entry": order.entry, "region": order.region, "instruction": problem.instruction}
            | {"picture": _picture(order, problem)}
            for order, problem in varied(drawn, lambda each: each[0].entry, _SCENES)
        ],
        "blocks": [
            [order.region, round(block.pose[0], 3), round(block.pose[1], 3)]
            for order, problem in drawn
            for block in problem.scene.blocks
        ],
    }


def _picture(order: Order, problem: Problem) -> str:
    name = min(
        order.cameras, key=lambda name: (order.cameras[name].mounted_on(name) == "hand", name != "front")
    )
    scene, look = problem.scene, order.look(0)
    view = camera_for(name, order.cameras[name], scene, look)
    scale = _PIXELS / max(view.width, view.height)
    view = replace(
        view, width=round(view.width * scale), height=round(view.height * scale), focal=view.focal * scale
    )
    joints = np.array([*scene.arm_start, *[panda().finger_travel] * 2])
    state = State(joints, np.array([block.pose for block in scene.blocks]))
    return data_url(jpeg(picture_of(Shot(scene, state, look, view))))
