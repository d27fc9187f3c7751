"""Where a scene's block slots are in a MuJoCo model."""

import mujoco
import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene
from blockfactory.sim.mujoco import rods

_XYZW = np.array([0, 1, 2, 4, 5, 6, 3])  # MuJoCo puts w first


class Slots:
    """Each slot is a body. A rigid object has a free joint, a decal none, and a later link a ball joint."""

    def __init__(self, model: mujoco.MjModel, scene: Scene) -> None:
        self._model, self._first = model, 1 + len(scene.robot.links)
        self._start = [block.pose for block in scene.first_blocks]
        shapes = [block.form.shape for block in scene.blocks]
        # What has no free joint gets a row of nonsense, which `read` then writes over.
        starts = [
            0 if shape.link or shape.is_decal else self._address(slot) for slot, shape in enumerate(shapes)
        ]
        self._rows = np.array(starts, int)[:, None] + _XYZW
        self._decals = [slot for slot, shape in enumerate(shapes) if shape.is_decal]
        chains = dict.fromkeys(scene.links_of(slot) for slot, shape in enumerate(shapes) if shape.link)
        self._rods = [
            (slice(each.start, each.stop), slice(self._address(each[0]), self._address(each[-1]) + 4))
            for each in chains
        ]

    def bend(self, positions: Array) -> None:
        """Sets the rods in `qpos` to their first poses. The model has the other objects at theirs."""
        for slots, own in self._rods:
            positions[own] = rods.joint_positions(self._model, self._first + slots.start, self._start[slots])

    def read(self, positions: Array, poses: Array) -> None:
        """Fills in the [slots, 7] poses from `qpos`."""
        poses[: len(self._rows)] = positions.take(self._rows, mode="clip")
        for slot in self._decals:
            poses[slot] = self._start[slot]
        for slots, own in self._rods:
            poses[slots] = rods.link_poses(self._model, self._first + slots.start, positions[own])

    def spread(self, forces: Array) -> None:
        """Shares out what pushes a rod among its links, in the [bodies, 6] `xfrc_applied`."""
        for slots, _ in self._rods:
            own = forces[self._first :][slots]
            own[:] = own.mean(axis=0)

    def _address(self, slot: int) -> int:
        return int(self._model.jnt_qposadr[self._model.body_jntadr[self._first + slot]])
