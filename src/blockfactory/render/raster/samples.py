"""The samples of a tile: each holds 1 / depth, a code for what it shows, and an object's paint.

Only tiles that the robot or an object touches have a slot of samples. A tile's mark is the number of its
slot times four, plus ROBOT_DRAWN and OBJECT_DRAWN. Slots below `fresh` hold what stands still, and are
copied before they are drawn in.
"""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.simd import INLINE, LANES, Lanes, most, where
from blockfactory.render.raster.vectors import SAMPLES

# A code is positive for the robot, ROOM for the room, and ROOM - 1 - n for face n.
# An object's is OBJECT with its slot in the next byte, and its normal in the three low ones.
ROOM, OBJECT, LEAST_FACE = -1, -(2**31), -128
# Edges' planes are scaled by this, so that the least of them and of a height or 1 / depth is that very
# number inside a shape, and is below all others outside it.
STEEP = 2.0**60
ROBOT_DRAWN, OBJECT_DRAWN = 1, 2
BATCH = 16  # tiles that are shaded together
BLANK, PASSING, FIRST_SLOT = 0, 1, 1 + BATCH  # slots: the empty room, those for a batch, and the tiles' first


@kernel(**INLINE)
def copy_slot(source: Record, target: Record, with_paints: int) -> None:
    """Copies a tile's depths and codes, and on request its paints."""
    for at in range(0, SAMPLES * LANES, LANES):
        store(target.depths, at, load(source.depths, at))
        store(target.codes, at, load(source.codes, at))
    if with_paints:
        for at in range(0, SAMPLES * LANES, LANES):
            store(target.paints, at, load(source.paints, at))


@kernel(**INLINE)
def claim_slot(marks: Array, tile: int, drawn: int, slots: Array, fresh: int, used: int) -> tuple[int, int]:
    """The tile's slot to draw in, and how many slots are then in use."""
    mark = marks[np.uint32(tile)]
    slot = mark >> 2
    if slot < fresh:
        copy_slot(slots[np.uint32(slot)], slots[np.uint32(used)], mark & OBJECT_DRAWN)
        slot, used = used, used + 1
    marks[np.uint32(tile)] = slot << 2 | mark & 3 | drawn
    return int(np.uint32(slot)), used


@kernel(**INLINE)
def keep_nearer(samples: Record, sample: int, nearness: Lanes, code: Lanes) -> None:
    """The depth test: overwrites one sample of each pixel where `nearness`, 1 / depth, is greater."""
    at = sample * LANES
    old = load(samples.depths, at)
    store(samples.depths, at, most(nearness, old))
    store(samples.codes, at, where(old < nearness, code, load(samples.codes, at)))
