"""What lies between a command and a servo on every back end: calibration, backlash, a ramp and a delay."""

import math
from collections.abc import Mapping

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Robot, Servos
from blockfactory.planner.scene import Scene
from blockfactory.planner.teleoperator import holding

SERVO_FIELDS = ("stiffness", "damping", "viscous_friction", "friction", "max_torque")  # one for each joint
_LONGEST_STEP = 0.005  # seconds; grasps and towers are steady up to this


def substeps(fps: int) -> int:
    """How many physics steps make one frame."""
    return math.ceil(1 / (fps * _LONGEST_STEP) - 1e-9)


def servo_values(arm: Servos, robot: Robot, name: str) -> Array:
    """A field of `Servos` for every joint: the arm's, then the gripper's."""
    return np.array([*getattr(arm, name), *getattr(robot.jaws.servos, name)], float)


class Drive:
    """Turns each frame's commands for a batch of worlds into the servos' targets in each physics step."""

    def __init__(self, robot: Robot, fps: int, worlds: int) -> None:
        joints = len(robot.lower)
        self._robot, self._rate = robot, fps * substeps(fps)
        self._ramp = np.linspace(0, 1, substeps(fps) + 1)[1:]
        self._fingers = np.array([robot.jaws.closed, robot.jaws.open - robot.jaws.closed], float)
        self._offsets, self._play = np.zeros((worlds, robot.arm_joints + 1)), np.zeros((worlds, joints))
        self._delays = np.zeros((worlds, joints), int)  # in physics steps
        self._sent = np.zeros((worlds, 1, joints))  # the latest steps' targets, before the delay

    def reset(self, scenes: Mapping[int, Scene]) -> Array:
        """Returns the [scenes, joints] targets that hold each robot at its start."""
        robot, arm = self._robot, self._robot.arm_joints
        for world, scene in scenes.items():
            servos, self._offsets[world] = scene.servos, scene.offsets
            self._play[world, :arm] = servos.backlash / 2
            self._delays[world, :arm] = round(servos.delay * self._rate)
            self._delays[world, arm:] = round(robot.jaws.servos.delay * self._rate)
            self._sent[world] = robot.joint_targets(holding(scene, scene.start) + scene.offsets)
        more = max(0, int(self._delays.max()) + 1 - self._sent.shape[1])
        self._sent = np.concatenate([self._sent[:, :1].repeat(more, axis=1), self._sent], axis=1)
        return self._sent[list(scenes), -1]

    def targets(self, commands: Array, active: Array) -> Array:
        """[worlds, physics steps, joints], for [worlds, arm joints + 1] commands. Idle worlds stay."""
        out = np.empty((len(self._sent), len(self._ramp), self._sent.shape[2]))
        servos = self._fingers, self._play, self._delays, self._ramp
        _send(*servos, commands + self._offsets, active, self._sent, out)
        return out


@kernel(_nrt=False)
def _send(
    fingers: Array,
    play: Array,
    delays: Array,
    ramp: Array,
    commands: Array,
    active: Array,
    sent: Array,
    out: Array,
) -> None:
    """Writes the targets that are due in each step, and moves the active worlds' `sent` on by a frame."""
    (worlds, kept, joints), arm, steps = sent.shape, commands.shape[1] - 1, len(ramp)
    for world in range(worlds):
        for joint in range(joints):
            wanted, last = commands[world, min(joint, arm)], sent[world, kept - 1, joint]
            if joint >= arm:  # as `Robot.joint_targets` has it
                wanted = fingers[0, joint - arm] + (1 - wanted) * fingers[1, joint - arm]
            # In this order, a command that is not a number reaches physics, which reports it.
            stride = min(max(wanted - play[world, joint], last), wanted + play[world, joint]) - last
            for step in range(steps):
                due = step - delays[world, joint]
                out[world, step, joint] = (
                    last + ramp[due] * stride if due >= 0 else sent[world, kept + due, joint]
                )
            for row in range(kept if active[world] else 0):
                due = row + steps - kept
                sent[world, row, joint] = (
                    last + ramp[due] * stride if due >= 0 else sent[world, kept + due, joint]
                )
