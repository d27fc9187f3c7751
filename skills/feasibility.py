"""Refuses, before any work, a skill and a domain that cannot make problems together."""

from itertools import product

import numpy as np

from blockfactory.planner.kinematics import solve
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.skills.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.skill import NoProblem, Skill, Streams

_HEADROOM = 0.05  # above the highest block, for the hand to come and go
_TRIALS = 12


def check_feasible(skill: Skill, domain: Domain) -> None:
    """Raises `NoProblem`, naming the key at fault."""
    count = skill.most_blocks + domain.distractors[1]
    if count > MAX_BLOCKS:
        raise NoProblem(
            "distractors",
            f"{domain.distractors[1]} distractors and the {skill.most_blocks} block(s) of `{skill.name}`"
            f" make {count}; a scene holds at most {MAX_BLOCKS}",
        )
    _check_reach(skill, domain)
    fullest = domain.model_copy(
        update={"block_size": (domain.block_size[1],) * 2, "distractors": (domain.distractors[1],) * 2}
    )
    for trial in range(_TRIALS):
        skill.sample(fullest, Streams(f"feasibility {trial}"))
        # Blocks that start in a tower need room to lie apart too.
        draw_scene(fullest, Streams(f"feasibility {trial}"), [1] * skill.most_blocks)


def _check_reach(skill: Skill, domain: Domain) -> None:
    """Reach is a ring about the base, so the workspace's corners and its nearest point decide."""
    workspace = domain.boxes[0]
    levels = max(skill.most_levels, 2 if skill.covered else 1)
    lowest = domain.table_height[0] + domain.block_size[0] / 2
    highest = domain.table_height[1] + levels * domain.block_size[1] + _HEADROOM
    for (x, y), z in product(
        [workspace.nearest(0, 0), *product(workspace.x, workspace.y)], (lowest, highest)
    ):
        if solve(panda(), np.array([[x, y, z, 0.0]])) is None:
            fault = "too near the base" if np.hypot(x, y) < 0.45 else "too far from the base"
            tower = f" above a tower of {levels}" if z == highest and levels > 1 else ""
            raise NoProblem(
                "workspace",
                f"the arm cannot reach x = {x:g}, y = {y:g} at height {z:.2f}{tower} with its hand pointing"
                f" down: it is {fault}",
            )
