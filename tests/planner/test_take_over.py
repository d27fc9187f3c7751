"""The planner recovers from the states in which policies leave an arm, within the robot's limits."""

import math
from dataclasses import fields, replace

import numpy as np
import pytest

from blockfactory.build.attempts import simulate_once
from blockfactory.build.spec import specs
from blockfactory.planner.geometry import rotation
from blockfactory.planner.ik import reach, solve
from blockfactory.planner.kinematics import ee_poses, product
from blockfactory.planner.lead_in import is_ready
from blockfactory.planner.predicates import On, OutOf, Turned
from blockfactory.planner.scene import Block, Takeover
from blockfactory.recipe.failure_states import FailureState
from blockfactory.recipe.load import parse_recipe
from blockfactory.recover.corrections import OneState
from blockfactory.sim.backend import make_backend
from blockfactory.skills.skill import Problem
from support.poses import upright_pose
from support.tabletop import cube, scene_of

SCENE, GOAL = scene_of(cube(0.45, -0.15), cube(0.55, 0.1), cube(0.4, 0.2)), (On(0, 1),)
OPEN, HOLDING, SHUT = 0.04, 0.0199, 0.0


def turn(axis, degrees):
    half = math.radians(degrees) / 2
    return np.append(np.eye(3)["xyz".index(axis)] * math.sin(half), math.cos(half))


def left(grip, opening, tilt=("x", 0), **poses):
    """SCENE with the hand at a grip, and the blocks b0, b1 or b2 elsewhere."""
    robot = SCENE.robot
    angles = solve(robot, np.array([grip]))[0]
    pose = ee_poses(robot, angles[None])[0]
    angles = reach(robot, np.append(pose[:3], product(turn(*tilt), pose[3:])), angles)
    joints = robot.with_opening(angles[None], opening)[0]
    placed = tuple(tuple(poses.get(f"b{n}", block.pose)) for n, block in enumerate(SCENE.blocks))
    return replace(SCENE, takeover=Takeover(tuple(joints.tolist()), float(opening < OPEN), placed))


def corrected(scene, goal, keys="skills: stack"):
    recipe = parse_recipe(keys, "test")
    state = FailureState(Problem(scene, goal, "Do it."), "default", "stalled", "seed")
    usual = next(specs(recipe))
    own = {each.name: getattr(usual, each.name) for each in fields(usual) if each.init}
    spec = OneState(**own, state=state)
    [(_, made)] = simulate_once([spec], make_backend("mujoco", scene.robot, recipe.fps))
    assert not isinstance(made, str), made
    assert made.successes[-1] and np.allclose(made.block_poses[0], scene.takeover.poses)
    return made


AIR = 0.5, -0.05, 0.15
CASES = {
    "tilted": (left((*AIR, 0), OPEN, ("y", 50)), "pick 0, place 0"),
    "tilted among blocks": (left((0.45, -0.15, 0.03, 0), OPEN, ("y", 35)), "pick 0, place 0"),
    "shut on top of the block": (left((0.45, -0.15, 0.0494, 0), SHUT), "pick 0, place 0"),
    "one finger on the block": (left((0.45, -0.11, 0.0494, 0), OPEN), "pick 0, place 0"),
    "holding": (left((*AIR, 0), HOLDING, b0=upright_pose(*AIR, 0)), "place 0"),
    "holding in a tilted hand": (
        left((*AIR, 0), HOLDING, ("x", 30), b0=(*AIR, *turn("x", 30))),
        "place 0",
    ),
    "holding askew": (left((*AIR, 0), HOLDING, b0=(*AIR, *turn("y", 30))), "release 0, pick 0, place 0"),
    "holding another": (left((*AIR, 0), HOLDING, b2=upright_pose(*AIR, 0)), "place 2, pick 0, place 0"),
    "never letting go": (
        left((0.55, 0.1, 0.06, 0), HOLDING, b0=upright_pose(0.55, 0.1, 0.06, 0)),
        "release 0",
    ),
    "fallen against its base": (
        left((*AIR, 0), OPEN, b0=upright_pose(0.55, 0.0595, 0.02, 0)),
        "pick 0, place 0",
    ),
    "toppled and far apart": (
        left((*AIR, 0), OPEN, b0=(0.7, -0.3, 0.02, *turn("x", 90)), b1=upright_pose(0.3, 0.3, 0.02, 0.4)),
        "pick 0, place 0",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_recovers_with_no_step_to_spare(case):
    scene, steps = CASES[case]
    assert ", ".join(f"{step['primitive']} {step['block']}" for step in corrected(scene, GOAL).plan) == steps


@pytest.mark.parametrize("space", ["joint_velocity", "ee_delta"])
def test_the_lead_in_works_in_other_action_spaces(space):
    made = corrected(CASES["tilted"][0], GOAL, f"{{skills: stack, action_space: {space}}}")
    assert not is_ready(SCENE.robot, made.joints[0]) and made.plan[0]["start_frame"] > 0


def test_a_hand_that_stopped_just_short_goes_straight_on():
    made = corrected(left((0.456, -0.146, 0.03, 0.1), OPEN), GOAL)
    heights = ee_poses(SCENE.robot, made.joints[: made.plan[0]["end_frame"]])[:, 2]
    assert heights.max() < 0.031 and made.plan[0]["worked"]


def test_a_turn_counts_from_the_problems_start():
    scene = left((*AIR, 0), OPEN, b0=upright_pose(0.45, -0.15, 0.02, math.radians(40)))
    x, y, _ = rotation(corrected(scene, (Turned(0, math.pi / 2),)).block_poses[-1, 0].tolist())[:, 0]
    assert math.degrees(math.atan2(y, x)) == pytest.approx(90, abs=3)


def test_an_so101_unfolds():
    keys = "{robot: so101, skills: lift, domain: {style: fixed}}"
    problem = next(specs(parse_recipe(keys, "test"))).problem(0)
    scene, robot = problem.scene, problem.scene.robot
    folded = np.clip(np.radians([0, -99, 95, 55, 0]), *robot.limits)  # as real recordings begin
    joints = tuple(robot.with_opening(folded[None], 0.0)[0].tolist())
    scene = replace(scene, takeover=Takeover(joints, 1.0, tuple(block.pose for block in scene.blocks)))
    assert [step["primitive"] for step in corrected(scene, problem.goal, keys).plan] == ["pick", "lift"]


@pytest.mark.parametrize(
    ("place", "primitives"), [((0.038, 0.032), "push pick place"), ((0, 0), "pick place")]
)
def test_what_lies_in_the_corner_of_a_box_is_first_drawn_out_of_it(place, primitives):
    box = Block(
        (0.14, 0.128, 0.036), "blue", (), 0.15, 0.35, upright_pose(0.5, 0, 0.018, 0), "box", "plastic"
    )
    scene = scene_of(box, cube(0.5, 0, 0.005, size=0.048))
    poses = box.pose, upright_pose(0.5 + place[0], place[1], 0.029, 0)
    scene = replace(scene, takeover=Takeover(tuple(scene.first_joints.tolist()), 0.0, poses))
    assert [step["primitive"] for step in corrected(scene, (OutOf(1, 0),)).plan] == primitives.split()


def test_a_state_in_which_the_goal_is_met_gives_no_episode():
    with pytest.raises(AssertionError, match="solved from the start"):
        corrected(left((*AIR, 0), OPEN, b0=upright_pose(0.55, 0.1, 0.06, 0)), GOAL)
