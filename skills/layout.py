"""Draws a scene from a domain: the blocks that a skill needs first, then the distractors."""

import math
from collections.abc import Sequence

import numpy as np

from blockfactory.planner.geometry import Pose, flat_distance, heading, upright_pose
from blockfactory.planner.kinematics import solve
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import MAX_BLOCKS, Block, Rectangle, Scene
from blockfactory.skills.domain import Domain
from blockfactory.skills.naming import ALIKE_WHEN_TURNED
from blockfactory.skills.skill import NoProblem, Streams

_DENSITY = 650.0  # kg/m^3, as of beech
_GAP = 0.01  # the least room between the circles that hold two blocks
_HAND_START = (0.40, 0.0, 0.33)
_HAND_ABOVE = 0.08  # it starts higher than usual rather than nearer than this to the tallest tower
_LAYOUT_TRIES, _SPOT_TRIES = 20, 200


def draw_scene(domain: Domain, streams: Streams, piles: Sequence[int], covered: float = 0.0) -> Scene:
    """A scene whose first blocks stand in piles of the given heights, each listed from the bottom up.

    With the chance `covered`, the first distractor lies on top of one of those piles.
    """
    needed = sum(piles)
    count = needed + streams.integer("distractors", domain.distractors)
    if count > MAX_BLOCKS:
        raise NoProblem("distractors", f"{count} blocks in one scene are more than the {MAX_BLOCKS} allowed")
    numbers = iter(range(count))
    groups = [[next(numbers) for _ in range(height)] for height in piles]
    if streams.chance("covered", covered * (count > needed)):
        streams.choice("covered pile", groups).append(next(numbers))
    groups += [[block] for block in numbers]

    sizes = streams["block_size"].uniform(*domain.block_size, count).tolist()
    for group in groups:
        # A tower is steadiest, and most like one that a person builds, with its largest block lowest.
        members = [block for block in group if block < needed]
        for block, size in zip(members, sorted((sizes[b] for b in members), reverse=True), strict=True):
            sizes[block] = size
    table_height = float(streams["table_height"].uniform(*domain.table_height))
    workspace = domain.boxes[0]
    radii = [max(sizes[block] for block in group) / math.sqrt(2) for group in groups]
    poses: dict[int, Pose] = {}
    for group, (x, y) in zip(groups, _scatter(workspace, radii, streams), strict=True):
        yaw, floor = float(streams["yaw"].uniform(-math.pi, math.pi)), table_height
        for block in group:
            poses[block] = upright_pose(x, y, floor + sizes[block] / 2, yaw)
            yaw, floor = (
                heading(poses[block]) + float(streams["yaw"].uniform(-0.1, 0.1)),
                floor + sizes[block],
            )

    frictions = streams["friction"].uniform(*domain.friction, count).tolist()
    blocks = tuple(
        Block((size,) * 3, color, (letter,) * 6, _DENSITY * size**3, frictions[index], poses[index])
        for index, (size, (color, letter)) in enumerate(
            zip(sizes, _looks(domain, streams, needed, count), strict=True)
        )
    )
    return Scene(blocks, table_height, workspace, _arm_start(blocks), domain.table_height)


def _scatter(workspace: Rectangle, radii: list[float], streams: Streams) -> list[list[float]]:
    """Uniform centres for circles that must not touch."""
    low, high = zip(workspace.x, workspace.y, strict=True)
    for _ in range(_LAYOUT_TRIES):
        centres: list[list[float]] = []
        for radius in radii:
            for point in map(np.ndarray.tolist, streams["workspace"].uniform(low, high, (_SPOT_TRIES, 2))):
                if all(
                    flat_distance(point, c) >= radius + r + _GAP for c, r in zip(centres, radii, strict=False)
                ):
                    centres.append(point)
                    break
            else:
                break
        else:
            return centres
    raise NoProblem(
        "workspace",
        f"{len(radii)} blocks of up to {max(radii) * math.sqrt(2):.3g} m do not fit in the workspace;"
        " widen it, or lower block_size or distractors",
    )


def _looks(domain: Domain, streams: Streams, needed: int, count: int) -> list[tuple[str, str]]:
    """A colour and a letter for each block. No block shares both with one of the first `needed`."""
    colors = streams["colors"].permutation(domain.colors).tolist()
    letters = streams["letters"].permutation(domain.letters).tolist()
    if count > len(colors):
        # Only letters tell some blocks apart, so none may look like another turned.
        letters = [
            letter for i, letter in enumerate(letters) if ALIKE_WHEN_TURNED.get(letter) not in letters[:i]
        ]
    pairs = len(colors) * len(letters)
    if pairs < min(count, needed + 1):
        raise NoProblem(
            "colors",
            f"{len(domain.colors)} colour(s) and {len(letters)} distinct letter(s) cannot tell"
            f" {needed} block(s) from all others in a scene of {count}; add colors or letters",
        )
    # Walking the diagonals repeats neither a colour nor a letter sooner than it must, and never a pair.
    period = math.lcm(len(colors), len(letters))
    steps = (i if i < pairs else needed + (i - needed) % (pairs - needed) for i in range(count))
    return [(colors[i % len(colors)], letters[(i + i // period) % len(letters)]) for i in steps]


def _arm_start(blocks: tuple[Block, ...]) -> tuple[float, ...]:
    x, y, z = _HAND_START
    z = max(z, *(block.pose[2] + block.size[2] / 2 + _HAND_ABOVE for block in blocks))
    angles = solve(panda(), np.array([[x, y, z, 0.0]]))
    if angles is None:
        raise NoProblem(
            "table_height", "the hand cannot start above the tallest tower; lower it or the table"
        )
    return tuple(angles[0].tolist())
