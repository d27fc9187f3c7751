"""How far an arm with five joints tilts its hand: as little as lets it reach, and always away from its base.

The tilt depends on the place alone and changes smoothly, so a grip stays four numbers for every robot.
"""

import math
from collections.abc import Callable

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.robots.parts import posed
from blockfactory.runtime.fingerprint import sources_in
from blockfactory.runtime.prepared import prepared

type _Solver = Callable[[Array, Array], Array | None]  # from grips and leans to the arm's angles

_CELLS, _BELOW = 40, 8  # across the arm's reach; and below its base
_TILTS = np.radians(np.arange(0, 91, 6))
_LIMIT_MARGIN = math.radians(2)
_STRETCH_MARGIN = 0.02  # of the reach: a straight elbow would have to move without bound


class Lean:
    """A table of the least tilt, by distance from the first joint's axis and height."""

    def __init__(self, robot: Robot, solver: _Solver) -> None:
        links = robot.links[: robot.hand + 1]
        poses = posed(links, robot.rest)
        joints = [pose[:, 3] for link, pose in zip(links, poses, strict=True) if link.joint != "fixed"]
        self._robot, self._solver, self._pivot = robot, solver, joints[0][:2].copy()
        self._roll_axis = np.linalg.solve(poses[-1], joints[-1])[:2]  # in the hand's frame
        reach = (
            np.linalg.norm(np.diff([*joints, poses[-1][:, 3]], axis=0), axis=1).sum() + robot.jaws.grip_offset
        )
        self._cell = float(reach) / _CELLS
        sources = sources_in("planner/lean.py", "planner/ik.py")
        settings = np.round(poses, 9).tolist(), robot.limits.tolist(), robot.jaws.grip_offset
        self._table = prepared("lean", self._measured, sources, (), settings)["tilts"]

    def at(self, grips: Array, more: Array | float) -> Array:
        """[n, 2]: the x and y of the tilt's rotation vector at [n, 4] grips, with `more` radians."""
        leans, more = np.empty((len(grips), 2)), np.full(len(grips), more, float)
        grips = np.ascontiguousarray(grips, float)
        _interpolate(self._table, self._cell, self._pivot, self._roll_axis, grips, more, leans)
        return leans

    def _measured(self) -> dict[str, Array]:
        places = np.arange(_CELLS) * self._cell
        tilts = np.array([[self._least(x, z - _BELOW * self._cell) for z in places] for x in places])
        # Out of reach it goes on as at the nearest place within it, or the edge would tilt wildly.
        known, unknown = np.argwhere(~np.isnan(tilts)), np.argwhere(np.isnan(tilts))
        nearest = known[np.linalg.norm(unknown[:, None] - known, axis=2).argmin(axis=1)]
        tilts[*unknown.T] = tilts[*nearest.T]
        return {"tilts": tilts}

    def _least(self, distance: float, height: float) -> float:
        high = next((tilt for tilt in _TILTS.tolist() if self._reaches(distance, height, tilt)), math.nan)
        step = float(_TILTS[1])
        for _ in range(4 if high > 0 else 0):
            step /= 2
            high -= step * self._reaches(distance, height, high - step)
        return high

    def _reaches(self, distance: float, height: float, tilt: float) -> bool:
        """With the roll axis over the line along x, at the yaw at which the grip is beside that axis."""
        x, y = np.add(self._pivot, (distance, 0)) - self._roll_axis * (1, -1)
        grips = np.array([(x, y, height, 0.0), (x + _STRETCH_MARGIN * _CELLS * self._cell, y, height, 0.0)])
        angles = self._solver(grips, np.array([(0, -tilt)] * 2, float))
        low, high = self._robot.limits
        return angles is not None and np.minimum(angles[0] - low, high - angles[0]).min() >= _LIMIT_MARGIN


@kernel(_nrt=False)
def _interpolate(
    table: Array, cell: float, pivot: Array, roll_axis: Array, grips: Array, more: Array, out: Array
) -> None:
    for index in range(len(grips)):
        sine, cosine = math.sin(grips[index, 3]), math.cos(grips[index, 3])
        x = grips[index, 0] + cosine * roll_axis[0] + sine * roll_axis[1] - pivot[0]
        y = grips[index, 1] + sine * roll_axis[0] - cosine * roll_axis[1] - pivot[1]
        distance = math.hypot(x, y) + 1e-12
        row, row_weights = _spline(distance / cell)
        column, column_weights = _spline(grips[index, 2] / cell + _BELOW)
        tilt = more[index]
        for i in range(4):
            for j in range(4):
                tilt += row_weights[i] * table[row + i, column + j] * column_weights[j]
        out[index, 0], out[index, 1] = y * tilt / distance, -x * tilt / distance


@kernel(_nrt=False)
def _spline(place: float) -> tuple[int, tuple[float, float, float, float]]:
    """The first of the four cells around a place in the table, and their weights in a cubic B-spline."""
    place = min(place, _CELLS - 2.001) if place > 1 else 1.0
    t = place - int(place)
    s = 1 - t
    return int(place) - 1, (
        s * s * s / 6,
        2 / 3 + t * t * (t / 2 - 1),
        2 / 3 + s * s * (s / 2 - 1),
        t * t * t / 6,
    )
