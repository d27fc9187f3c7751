import json
import math
from dataclasses import replace

import pytest

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import (
    At,
    Beside,
    InArea,
    On,
    OnTable,
    Turned,
    goal_from_json,
    goal_to_json,
)
from support.tabletop import cube, scene_of

BASE = cube(0.5, 0.0)
BESIDE = 0.06 + 0.04 / math.sqrt(2)
AREA = InArea(0, (0.45, 0.55), (0.08, 0.6), (0.5, 0.17))
TILTED = replace(BASE, pose=(0.4, 0.1, 0.02, math.sin(0.1), 0, 0, math.cos(0.1)))
ON_ITS_SIDE = replace(BASE, pose=(0.4, 0.1, 0.02, math.sqrt(0.5), 0, 0, math.sqrt(0.5)))


def turned(degrees, x=0.4, y=0.1, floor=0.0):
    return cube(x, y, floor, yaw=math.radians(degrees))


@pytest.mark.parametrize(
    ("predicate", "block", "holds"),
    [
        (On(0, 1), cube(0.509, 0, 0.04), True),
        (On(0, 1), cube(0.508, 0.008, 0.04), False),
        (On(0, 1), turned(99, 0.5, 0, 0.04), True),
        (On(0, 1), turned(101, 0.5, 0, 0.04), False),
        (On(0, 1), cube(0.5, 0, 0.045), False),
        (On(0, 1), cube(0.5, 0, 0.08), False),
        (On(1, 0), cube(0.5, 0, 0.04), False),
        (OnTable(0), ON_ITS_SIDE, True),
        (OnTable(0), TILTED, False),
        (OnTable(0), cube(0.5, 0, 0.04), False),
        (OnTable(0), cube(0.9, 0), False),
        (Beside(0, 1, "left"), cube(0.5, -BESIDE - 0.009), True),
        (Beside(0, 1, "left"), cube(0.511, -BESIDE), False),
        (Beside(0, 1, "left"), cube(0.5, BESIDE), False),
        (Beside(0, 1, "front"), cube(0.5 + BESIDE, 0), True),
        (Beside(0, 1, "behind"), cube(0.5 + BESIDE, 0), False),
        (AREA, cube(0.46, 0.09), True),
        (AREA, cube(0.5, 0.079), False),
        (AREA, cube(0.5, 0.17, 0.04), False),
        (At(0, 0.4, 0.1), cube(0.4, 0.111), False),
        (Turned(0, math.radians(90)), turned(81), True),
        (Turned(0, math.radians(90)), turned(79), False),
        (Turned(0, math.radians(90)), turned(-90), False),
        (Turned(0, math.radians(90)), turned(0), False),
        (Turned(0, math.radians(90)), ON_ITS_SIDE, False),
    ],
)
def test_predicates_accept_the_tolerance_and_reject_near_misses(predicate, block, holds):
    arrangement = Arrangement.at_start(scene_of(turned(0), BASE)).with_pose(0, block.pose)
    assert predicate.holds(arrangement) == holds


@pytest.mark.parametrize(
    ("angle", "so_far", "left"), [(180, 0, 180), (-180, 0, -180), (-180, -170, -10), (45, 60, -15)]
)
def test_the_turn_that_is_left_keeps_its_direction(angle, so_far, left):
    arrangement = Arrangement.at_start(scene_of(turned(100))).with_pose(0, turned(100 + so_far).pose)
    assert Turned(0, math.radians(angle)).turns(arrangement) == pytest.approx([math.radians(left)])


def test_goals_survive_json():
    goal = (On(0, 1), OnTable(1), AREA, Beside(2, 1, "left"), At(3, 0.4, 0.1), Turned(3, -1.0))
    assert goal_from_json(json.loads(json.dumps(goal_to_json(goal)))) == goal
    with pytest.raises(ValueError, match="unknown predicate 'Under'"):
        goal_from_json([{"predicate": "Under", "block": 0}])
