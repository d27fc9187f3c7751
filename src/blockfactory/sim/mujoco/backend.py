"""The embedded back end: a fresh MuJoCo model for each episode, which makes it bit-reproducible."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.sim.backend import Readings
from blockfactory.sim.drive import Drive, substeps
from blockfactory.sim.mujoco.model import build_model
from blockfactory.sim.mujoco.slots import Slots

_FLAT = math.cos(math.radians(2))
_LOAD, _PUSH = 9, 10  # columns that follow a world's `Readings.touch`


class _World:
    """One episode's model and data. It keeps its views of the data, which MuJoCo is slow to make."""

    def __init__(self, scene: Scene, timestep: float, targets: Array) -> None:
        self.model = model = build_model(scene, timestep)
        self.data = data = mujoco.MjData(model)
        self.slots, self.positions, self.control = Slots(model, scene), data.qpos, data.ctrl
        self.joints, self.warnings, self.asleep = data.qpos[: model.nu], data.warning.number, data.tree_asleep
        self.applied, self.on_links = data.xfrc_applied, data.cfrc_ext[1 : 1 + len(scene.robot.links)]
        self._is_pushed = False
        self.joints[:], self.control[:] = scene.first_joints, targets
        self.slots.bend(self.positions)

    def push(self, forces: Array | None) -> None:
        """Sets the [bodies, 3] forces for the next steps."""
        if forces is not None:
            self.applied[1:, :3] = forces[: self.model.nbody - 1]
            self.slots.spread(self.applied)
        elif self._is_pushed:
            self.applied[:] = 0
        self._is_pushed = forces is not None

    def step(self, targets: Array, wrenches: Array) -> None:
        """Takes a physics step for each row of `targets`, and writes the contacts' wrenches on the links."""
        model, data, control, on_links = self.model, self.data, self.control, self.on_links
        wrenches[:] = 0
        for index, row in enumerate(targets):
            control[:] = row
            mujoco.mj_step(model, data)
            if data.ncon:  # none, while the hand is in the air and all else sleeps
                mujoco.mj_rnePostConstraint(model, data)
                wrenches[index] = on_links
                if self._is_pushed:
                    wrenches[index, :, 3:] -= self.applied[1 : 1 + len(on_links), :3]


class MujocoBackend:
    """A `Backend` that steps its worlds one after another, on the CPU."""

    exact = True
    refill_interval = 1

    def __init__(self, robot: Robot, fps: int, worlds: int) -> None:
        self.worlds = worlds
        self.action_size = robot.arm_joints + 1
        self.robot = robot
        self._drive = Drive(robot, fps, worlds)
        self._timestep = 1 / (fps * substeps(fps))
        self._filled: dict[int, _World] = {}
        self._parts = np.array(robot.parts)
        self._wrenches = np.zeros((substeps(fps), len(robot.links), 6))  # on the links, in each physics step
        self._felt = np.zeros((worlds, _PUSH + 1))  # `Readings.touch`, `peak_load` and `peak_push`
        # Warnings are read from each world's counters; the default handler would write a log file.
        mujoco.set_mju_user_warning(_ignore)

    def reset(self, scenes: Mapping[int, Scene]) -> None:
        for (world, scene), targets in zip(scenes.items(), self._drive.reset(scenes), strict=True):
            self._filled[world], self._felt[world] = _World(scene, self._timestep, targets), 0

    def step(self, actions: Array, active: Array, forces: Array | None = None) -> None:
        targets = self._drive.targets(actions, active)
        for number, world in self._filled.items():
            if not active[number]:
                continue
            felt, asleep = self._felt[number], world.asleep.copy()
            was_touching = felt[_LOAD]
            world.push(None if forces is None else forces[number])
            world.step(targets[number], self._wrenches)
            _feel(self._wrenches, self._parts, felt)
            if (was_touching or felt[_LOAD]) and asleep.tobytes() != world.asleep.tobytes():
                _keep_awake(world.model, world.data, asleep < 0)

    def read(self) -> Readings:
        joints, felt = np.zeros((self.worlds, len(self.robot.lower))), self._felt.copy()
        poses, diverged = np.zeros((self.worlds, MAX_BLOCKS, 7)), np.zeros(self.worlds, bool)
        for number, world in self._filled.items():
            joints[number], diverged[number] = world.joints, any(world.warnings.tolist())
            world.slots.read(world.positions, poses[number])
        return Readings(joints, poses, felt[:, :_LOAD], felt[:, _LOAD], felt[:, _PUSH], diverged)

    def contact_forces(self) -> Array:
        forces = np.zeros((self.worlds, len(self.robot.links) + MAX_BLOCKS, 3))
        for number, world in self._filled.items():
            model, data = world.model, world.data
            # MuJoCo drops the contacts of a sleeping block; at rest, they add up to its weight.
            asleep = data.body_awake[:, None] == mujoco.mjtSleepState.mjS_ASLEEP.value
            carried = -model.body_mass[:, None] * model.opt.gravity
            forces[number, : model.nbody - 1] = np.where(asleep, carried, _contact_forces(model, data))[1:]
        return forces


@kernel(_nrt=False)
def _feel(wrenches: Array, parts: Array, out: Array) -> None:
    """Writes `touch_of` the last step, and the peaks of `loads_of` and `pushes_of` over all the steps."""
    load, push = 0.0, 0.0  # squared
    for step in range(len(wrenches)):
        for column in range(_LOAD):
            out[column] = 0.0
        for link in range(1, len(parts)):  # the base cannot move
            for axis in range(3):
                out[3 * parts[link] + axis] += wrenches[step, link, 3 + axis]
        for first in range(0, _LOAD, 3):
            x, y, z = out[first], out[first + 1], out[first + 2]
            load = max(load, x * x + y * y + z * z)
        x, y, z = out[0] + out[3] + out[6], out[1] + out[4] + out[7], out[2] + out[5] + out[8]
        push = max(push, x * x + y * y + z * z)
    out[_LOAD], out[_PUSH] = math.sqrt(max(load, push)), math.sqrt(push)


def _keep_awake(model: mujoco.MjModel, data: mujoco.MjData, trees: Array) -> None:
    """A block that fell asleep while it leant on a still robot would stay in the air when that has gone."""
    for tree in np.flatnonzero(trees & (data.tree_asleep >= 0)).tolist():
        freedom = model.tree_dofadr[tree]
        if np.abs(data.xmat[model.dof_bodyid[freedom], 6:]).max() < _FLAT:
            data.qvel[freedom] = -0.0  # any change of its bytes wakes it


def _contact_forces(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    """On each body, in the last physics step. It writes nothing that a later step reads."""
    mujoco.mj_rnePostConstraint(model, data)
    return data.cfrc_ext[:, 3:] - data.xfrc_applied[:, :3]


def _ignore(message: str) -> None:
    pass
