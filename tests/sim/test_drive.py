"""The drive's kernel does what its plain definition says."""

from dataclasses import replace

import numpy as np
import pytest

from blockfactory.planner.robot import robot_named
from blockfactory.planner.scene import Dynamics
from blockfactory.sim.drive import Drive, substeps
from support.tabletop import scene_of


def drive_for(name, fps, delay):
    robot = robot_named(name)
    dynamics = Dynamics(delay=delay, calibration_offset=(0.01,) * robot.arm_joints)
    scene = replace(scene_of(), robot=robot, arm_start=tuple(robot.rest), dynamics=dynamics)
    drive = Drive(robot, fps, 2)
    return scene, drive, drive.reset({0: scene, 1: scene})[0]


@pytest.mark.parametrize("name", ["panda", "droid", "so101"])
@pytest.mark.parametrize(("fps", "delay"), [(20, 0), (30, 0.02), (50, 0.13)])
def test_targets_are_the_commands_after_backlash_a_ramp_and_a_delay(name, fps, delay):
    scene, drive, start = drive_for(name, fps, delay)
    robot, steps, random = scene.robot, substeps(fps), np.random.default_rng(fps)
    commands = scene.start + np.cumsum(random.normal(0, 0.02, (30, robot.arm_joints + 1)), axis=0)
    is_arm = np.arange(len(start)) < robot.arm_joints
    play, ends = is_arm * scene.servos.backlash / 2, [start]
    for wanted in robot.joint_targets(commands + scene.offsets):
        ends.append(np.clip(ends[-1], wanted - play, wanted + play))
    delays = np.round(np.where(is_arm, scene.servos.delay, robot.jaws.servos.delay) * fps * steps)
    frames = (np.arange(1, steps * len(commands) + 1) - delays[:, None]) / steps
    paths = zip(frames, np.transpose(ends), strict=True)
    expected = [np.interp(times, range(len(ends)), path) for times, path in paths]

    got = []
    for row in commands:
        drive.targets(np.array([row + 1, row + 1]), np.array([True, False]))  # the second world is idle
        got.append(drive.targets(np.array([row, row]), np.array([False, True]))[1])
    np.testing.assert_allclose(np.concatenate(got).T, expected, atol=1e-12)


def test_a_command_that_is_not_a_number_reaches_the_servos():
    scene, drive, _ = drive_for("panda", 20, 0)
    commands, active = np.array([scene.start * np.nan] * 2), np.ones(2, bool)
    *_, after_the_delay = (drive.targets(commands, active) for _ in range(4))
    assert np.isnan(after_the_delay).all()
