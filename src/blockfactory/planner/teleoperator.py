"""Turns the path that the planner wants into the commands that make a real robot's servos follow it.

A person at a leader arm does the same by eye: leads an arm that lags, and holds one that sags a little high.
"""

import math
from functools import cache

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import link_poses, with_fingers
from blockfactory.planner.limiter import Limiter
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import Scene

TRAILING = 0.05  # seconds of lag that are left, which the planner's margins allow for
_GRAVITY = 9.81
_TAKE_UP = 0.006  # radians of the path over which it leans against friction the other way
_EASING = 0.3  # seconds in which it stops leaning on a joint that is to stay
_EYE_RATE, _MOST_BY_EYE = 3.0, 0.5  # per second; and as a share of the dead band
_EYE_GAIN = 0.5
_OPENING = 2  # times as fast as it closes, since an opening jaw hits nothing


def sag(scene: Scene, angles: Array) -> Array:
    """Radians by which each of the arm's servos gives way under the robot's own weight."""
    robot = scene.robot
    if not robot.sags:
        return np.zeros(robot.arm_joints)
    stiffness = (scene.servo_model or robot.servos).stiffness
    poses, torques = link_poses(robot, with_fingers(robot, angles[None]))[0], np.empty(robot.arm_joints)
    _gravity_torques(poses, *_masses(robot), torques)
    return torques / [each * scene.dynamics.gains for each in stiffness]


@kernel(_nrt=False)
def _gravity_torques(
    poses: Array, masses: Array, centres: Array, joints: Array, axes: Array, out: Array
) -> None:
    for joint in range(len(joints)):
        own, out[joint] = joints[joint], 0.0
        for i in range(2):
            moment, axis = 0.0, 0.0  # along x or y, and along the other
            for link in range(own, len(masses)):  # it carries every link from its own on
                centre = 0.0
                for k in range(4):
                    centre += poses[link, i, k] * centres[link, k]
                moment += masses[link] * (centre - poses[own, i, 3])
            for k in range(3):
                axis += poses[own, 1 - i, k] * axes[joint, k]
            out[joint] += _GRAVITY * moment * (axis if i else -axis)


@cache
def _masses(robot: Robot) -> tuple[Array, Array, Array, Array]:
    joints = [index for index, link in enumerate(robot.links) if link.joint != "fixed"][: robot.arm_joints]
    centres = np.array([(*link.centre_of_mass, 1) for link in robot.links])
    axes = np.array([robot.links[index].axis for index in joints])
    return np.array([link.mass for link in robot.links]), centres, np.array(joints), axes


def holding(scene: Scene, state: Array) -> Array:
    """The command that holds the robot in a true joint-space state."""
    return scene.robot.quantised(state + np.append(sag(scene, state[:-1]), 0) - scene.offsets)


class Teleoperator:
    """One arm's corrections. With stiff, quick and true servos there are none."""

    def __init__(self, scene: Scene, fps: int, start: Array) -> None:
        """The robot rests in the true joint-space state `start`."""
        servos, robot = scene.servos, scene.robot
        self._scene, self._fps, self._offsets = scene, fps, scene.offsets[:-1]
        self._lead = np.maximum(servos.lag - TRAILING - 1e-9, 0)
        self._dead_band = np.divide(servos.friction, servos.stiffness) + servos.backlash / 2
        self._is_idle = not (robot.sags or self._lead.any() or self._dead_band.any() or self._offsets.any())
        self._behind = (servos.delay + min(float(servos.lag.mean()), TRAILING)) * fps  # in frames
        self._wanted = np.tile(start[:-1].astype(float), (int(self._behind) + 2, 1))  # the latest first
        self._leaning, self._by_eye = np.zeros((2, robot.arm_joints))
        self._limiter = Limiter(robot, fps, holding(scene, start)[:-1])
        self._gripper = float(start[-1])

    def command(self, wanted: Array, closure: float, joints: Array) -> Array:
        """This frame's command, for the arm's `wanted` angles, with the robot truly at `joints`.

        `closure` is 0 to open the gripper as far as a demonstration does, and 1 to close it.
        """
        robot = self._scene.robot
        gripper = robot.jaws.ready + closure * (1 - robot.jaws.ready)
        most = (robot.jaws.command_speed or math.inf) / self._fps
        self._gripper = min(max(gripper, self._gripper - _OPENING * most), self._gripper + most)
        if not self._is_idle:
            corrected = sag(self._scene, wanted)
            servos = self._lead, self._dead_band, self._offsets, robot.limits, self._behind % 1, self._fps
            _correct(*servos, self._wanted, self._leaning, self._by_eye, wanted, joints, corrected)
            wanted = self._limiter.limit(corrected)
        command = np.empty(len(wanted) + 1)
        command[:-1], command[-1] = wanted, self._gripper
        return robot.quantised(command)


@kernel(_nrt=False)
def _correct(
    lead: Array,
    dead_band: Array,
    offsets: Array,
    ends: Array,
    part: float,
    fps: int,
    earlier: Array,
    leaning: Array,
    by_eye: Array,
    wanted: Array,
    angles: Array,
    out: Array,
) -> None:
    """Turns the sag in `out` into the corrected targets, and moves `earlier`, `leaning` and `by_eye` on.

    The arm should be `part` of the way from the last row but one of `earlier` to the last.
    """
    last = len(earlier) - 1
    for i in range(len(wanted)):
        step = wanted[i] - earlier[0, i]
        error = (1 - part) * earlier[last - 1, i] + part * earlier[last, i] - angles[i]
        leaning[i] *= math.exp(-1 / (_EASING * fps))
        leaning[i] += (math.copysign(1.0, step) - leaning[i]) * min(abs(step) / _TAKE_UP, 1.0)
        most = _MOST_BY_EYE * dead_band[i]  # or it would press ever harder on what it touches
        by_eye[i] = min(max(by_eye[i] + error * _EYE_RATE / fps, -most), most)
        friction = dead_band[i] * leaning[i] + by_eye[i] + min(max(_EYE_GAIN * error, -most), most)
        corrected = wanted[i] + (lead[i] * step * fps + out[i] + friction) - offsets[i]
        out[i] = min(max(corrected, ends[0, i]), ends[1, i])
        for row in range(last, 0, -1):
            earlier[row, i] = earlier[row - 1, i]
        earlier[0, i] = wanted[i]
