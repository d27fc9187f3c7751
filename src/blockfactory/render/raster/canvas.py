"""One camera's picture, and all that it keeps so as to draw only what changes for its next one."""

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.render.raster.records import RUN, SLOT
from blockfactory.render.raster.samples import BLANK, FIRST_SLOT, ROOM
from blockfactory.render.raster.simd import LANES
from blockfactory.render.raster.vectors import TILE, aligned


class Canvas:
    """For pictures of one size. What stands still is a layer of samples, under all that moves."""

    def __init__(self, width: int, height: int, background: Array) -> None:
        rows, runs = -(-height // TILE), -(-width // (TILE * LANES))
        tiles = rows * runs * LANES
        self.background = background  # empty, unless the camera has one
        self.picture = aligned(tiles * LANES, np.int32, np.empty).reshape(rows * TILE, -1)
        self.runs = aligned(rows * runs, RUN, np.empty).reshape(rows, runs)
        self.marks, self.causes, self._kept_marks = (aligned(tiles, np.int32) for _ in range(3))
        # Memory that is never touched costs nothing, and few tiles get a slot.
        self.slots = aligned(FIRST_SLOT + 2 * tiles, SLOT, np.empty)
        self.slots[BLANK] = 0, ROOM, 0
        self.queue = np.empty(LANES * (rows // TILE + 1) * runs * TILE + 2, np.int64)  # of tiles that wait
        self.fresh = FIRST_SLOT  # the first slot that is not of the layer
        self.layer: int | None = None  # a bit for each object in it, beside the robot's first link
        self._poses: list[list[float]] | None = None

    def moved_since(self, poses: list[list[float]]) -> int:
        """A bit for each object that has moved since the last call; at the first call, all bits."""
        before, self._poses = self._poses, poses
        if before is None:
            return -1
        return sum(1 << slot for slot, pose in enumerate(poses) if pose != before[slot])

    def keep_layer(self, objects: int, used: int) -> None:
        """Makes all that has been drawn the layer."""
        self.layer, self.fresh, self._kept_marks[:] = objects, used, self.marks

    def clear(self) -> None:
        """Takes away all that was drawn over the layer."""
        self.marks[:] = self._kept_marks

    def drop_layer(self) -> None:
        self.layer, self.fresh, self.marks[:] = None, FIRST_SLOT, 0
