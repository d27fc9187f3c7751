"""A recipe's `robot`, and the defaults and refusals that follow from it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import blockfactory
from blockfactory.errors import InputError
from blockfactory.planner.robot import robot_named, robot_names
from blockfactory.recipe.load import load_recipe, parse_recipe
from blockfactory.recipe.robot_settings import motors

SPANS = (2714, 2424, 2231, 2352, 4095, 1453)  # steps


def loaded(tmp_path, text, *changes):
    (tmp_path / "recipe.yaml").write_text(text)
    return load_recipe(tmp_path / "recipe.yaml", changes)


def calibration(tmp_path, spans=SPANS, inverted=()):
    joints = {
        name: {
            "id": 1,
            "drive_mode": int(name in inverted),
            "homing_offset": 5,
            "range_min": low,
            "range_max": low + span,
        }
        for name, span, low in zip(
            motors(robot_named("so101")), spans, (700, 810, 858, 801, 0, 1526), strict=True
        )
    }
    (tmp_path / "arm.json").write_text(json.dumps(joints))
    return joints


@pytest.mark.parametrize("name", robot_names())
def test_a_stored_recipe_reads_back_the_same_with_its_dynamics_and_without_a_camera(name):
    for cameras in ("{}", "[wrist]", "{side: null}"):
        recipe = parse_recipe(f"robot: {name}\nskills: [stack]\ncameras: {cameras}", "test")
        assert parse_recipe(recipe.to_yaml(), "stored") == recipe
        assert recipe.robot.servos == robot_named(name).servos
    assert "side" not in recipe.cameras
    assert "stiffness" in recipe.to_yaml()


@pytest.mark.parametrize("typed", ["so101", "SO-101", "so_101", "{name: SO101}"])
def test_defaults_follow_the_robot_and_give_way_to_what_is_typed(tmp_path, typed):
    recipe = loaded(
        tmp_path, f"robot: {typed}\nskills: [stack]\nfps: null\ndomain: {{workspace: {{y: [-0.1, 0.1]}}}}"
    )
    assert (recipe.fps, recipe.controller["flip"], recipe.gripper.open) == (30, "scripted", 100)
    assert (recipe.domain.workspace.x, recipe.domain.workspace.y) == ((0.16, 0.28), (-0.1, 0.1))
    assert (recipe.cameras["wrist"].width, recipe.cameras["wrist"].height) == (640, 480)


def test_a_map_sets_the_dynamics_and_another_robot_does_not_inherit_them(tmp_path):
    text = "robot: {name: so101, stiffness: 20, friction: [0, 0.1, 0.2, 0.3, 0.4]}\nskills: [move]"
    servos = loaded(tmp_path, text, "robot.delay=0.05").cells()[0].domain.servo_model
    assert (servos.stiffness, servos.friction[4], servos.delay) == ((20,) * 5, 0.4, 0.05)
    for change in ("robot=droid", "robot.name=droid"):
        assert loaded(tmp_path, text, change).robot.servos == robot_named("droid").servos


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("robot: so100", r":2: robot: .*did you mean 'so101'"),
        ("robot: {name: so101, stiffness: [1, 2]}", r"robot.stiffness: 2 values, and the arm has 5 joints"),
        ("robot: {units: degrees}", "stored in radians"),
        ("robot: {name: so101, units: normalized}", "set `calibration`"),
        ("robot: {name: so101, calibration: none.json}", "is no file"),
        (f"robot: {{name: so101, calibration: {'folder/' * 12}my_arm.json}}", "my_arm.json' is no file"),
        (
            "robot: so101\ndomain: {workspace: {x: [0.35, 0.5]}}",
            ":3: domain.workspace: .*too far from the base",
        ),
        ("robot: so101\ndomain: {workspace: {x: [0.2, 0.33]}}", "must tilt its hand by"),
        ("robot: so101\ndomain: {table_height: 0.02}", "stands on the table"),
        ("robot: so101\ndomain: {block_size: 0.05}", "cannot grasp one wider"),
        ("robot: so101\ncontroller: learned", "not trained for the SO-101"),
        ("domain: {workspace: {x: [0.1, 0.5]}}", "off the table"),
        ("domain: {dynamics: {friction: [0.5, 1]}}", "no dry friction"),
        ("domain: {look: {robot_color: red}}", "no printed parts"),
        ("domain: {dynamics: {delay: [0, 0.1]}}\nholdout: {late: {dynamics: {delay: 0.05}}}", "overlaps"),
    ],
)
def test_what_a_robot_cannot_do_is_refused_with_the_reason(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, f"skills: [stack]\n{keys}")


def test_a_tower_beyond_its_reach_is_refused(tmp_path):
    with pytest.raises(InputError, match="top of a tower of 5"):
        loaded(tmp_path, "robot: so101\nskills: {stack: {levels: 5}}")


def test_a_holdout_of_dynamics_differs_in_nothing_else(tmp_path):
    from blockfactory.build.spec import specs

    text = "robot: so101\nskills: [move]\ndomain: {dynamics: {gains: [0.9, 1.1]}}\n"
    text += "holdout: {late: {dynamics: {delay: [0.1, 0.15]}}}"
    recipe = loaded(tmp_path, text)
    trained, held = (next(specs(each)).problem(0).scene for each in (recipe, recipe.for_holdout("late")))
    assert (trained.servos.delay, held.robot) == (0, trained.robot)
    assert 0.1 <= held.servos.delay <= 0.15
    assert 0.9 <= held.dynamics.gains <= 1.1


def test_normalized_units_are_lerobots_for_that_calibration(tmp_path):
    from lerobot.motors import MotorCalibration
    from lerobot.robots.so_follower import SOFollower, SOFollowerRobotConfig

    joints = calibration(tmp_path, inverted=["elbow_flex"])
    recipe = loaded(
        tmp_path, "robot: {name: so101, units: normalized, calibration: arm.json}\nskills: [move]"
    )
    bus = SOFollower(SOFollowerRobotConfig(port="unplugged", use_degrees=False, calibration_dir=tmp_path)).bus
    bus.calibration = {name: MotorCalibration(**each) for name, each in joints.items()}
    steps, jaws = np.array([300, -500, 200, 700, -1000, 400]), recipe.embodiment.jaws
    starts = [(each["range_min"] + each["range_max"]) / 2 for each in joints.values()]
    starts[-1] = joints["gripper"]["range_min"]
    theirs = bus._normalize(
        {motor.id: at for motor, at in zip(bus.motors.values(), starts + steps, strict=True)}
    )
    state = steps * recipe.embodiment.resolution
    state[-1] = 1 - state[-1] / (jaws.open - jaws.closed)[0]
    assert recipe.state_units.stored(state) == pytest.approx(list(theirs.values()), abs=0.01)
    assert parse_recipe(recipe.to_yaml(), "stored") == recipe


def test_a_faulty_calibration_is_refused(tmp_path):
    text = "robot: {name: so101, calibration: arm.json}\nskills: [move]"
    calibration(tmp_path, (4095, *SPANS[1:]))
    with pytest.raises(InputError, match="shoulder_pan spans 360 degrees"):
        loaded(tmp_path, text)
    for content, cause in (
        ("{", "is not JSON"),
        ("[1]", "is no LeRobot calibration"),
        ("{}", "expected the joints"),
    ):
        (tmp_path / "arm.json").write_text(content)
        with pytest.raises(InputError, match=cause):
            loaded(tmp_path, text)


def test_no_code_outside_a_robots_own_file_names_it():
    source = Path(blockfactory.__file__).parent
    naming = re.compile(
        r"""\bpanda\(|["'](panda(_\w+)?|so101|droid|robotiq\w*|franka\w*)["']""", re.IGNORECASE
    )
    found = {
        str(path.relative_to(source)) for path in source.rglob("*.py") if naming.search(path.read_text())
    }
    # That one holds the default's name.
    assert {name for name in found if not re.match("planner/robots/(models|grippers)/", name)} == {
        "planner/robot.py"
    }
