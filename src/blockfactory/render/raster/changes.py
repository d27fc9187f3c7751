"""Finds the tiles that must be drawn again, because something in them or a shadow on them has moved."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.faces import MAX_FACES
from blockfactory.render.raster.memory import load, prefetch, store
from blockfactory.render.raster.records import COVERED, FIRST_BLOCK_BOX, TABLE_TOP, Record
from blockfactory.render.raster.robot_shadow import ShadowMap
from blockfactory.render.raster.samples import ROBOT_DRAWN
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    ints,
    least,
    lowest_bit,
    pick,
    where,
)
from blockfactory.render.raster.table_top import shadows_on_table
from blockfactory.render.raster.vectors import COUNTING, SAMPLES, next_bit

# Beside a bit for each box, what a tile may depend on: the robot or a moving triangle, and the camera.
_ROBOT, CAMERA = 1 << 29, 1 << 30


@kernel(**INLINE)
def backed_faces(faces: Array, has_background: bool) -> int:
    """A bit for each face that `paint_table` shows: the table top, and with a background all furniture."""
    backed = 1 << TABLE_TOP
    for number in range(3 * FIRST_BLOCK_BOX + 1 if has_background else 0):
        backed |= (faces[number].box < FIRST_BLOCK_BOX) << number
    return backed


@kernel(**INLINE)
def box_bits(boxes: Array) -> tuple[int, int]:
    """A bit for each box that casts a shadow, and one for each that the robot may shade."""
    casting = shaded = 0
    for number in range(len(boxes)):
        casting, shaded = casting | boxes[number].casts << number, shaded | boxes[number].in_shadow << number
    return casting, shaded


@kernel(**HOT)
def find_changes(
    runs: Array,
    marks: Array,
    slots: Array,
    fresh: int,
    faces: Array,
    boxes: Array,
    views: Array,
    shadow: ShadowMap,
    has_background: bool,
    moved: int,
    causes: Array,
) -> None:
    """Fills in what is to be painted and shaded. `moved` has a bit for each box that has, and CAMERA.

    `causes` holds what each tile of the last picture depended on, and is brought up to date.
    """
    view, backed = views[0], backed_faces(faces, has_background)
    (casting, shaded_boxes), shaded_faces = box_bits(boxes), 0
    on_table = casting & (-1 << FIRST_BLOCK_BOX if has_background else ~1)
    for number in range(MAX_FACES):
        shaded_faces |= faces[number].in_shadow << number
    shaded_faces &= ~backed
    for row in range(view.rows):
        for first in range(0, view.columns, LANES):
            run, at = runs[row, first // LANES], row * view.stride + first
            low, high = load(run.faces, 0), load(run.faces, LANES)
            mark, casters, has_table = load(marks, at), load(run.casters, 0), low >> TABLE_TOP & 1
            shaded, near = ints(0), ints(0)
            if bits(has_table > 0):
                some = _union(casters) & on_table
                shaded, near = shadows_on_table(faces[TABLE_TOP], boxes, some, shadow, first, row)
                shaded, near = shaded & has_table, near & casters & 0 - has_table
            is_bare = (low & ~backed | high | mark) == 0
            live = shaded | low & shaded_faces | high & shaded_faces >> 32 | mark & ROBOT_DRAWN
            live |= where(mark >= fresh << 2, 1, casters & shaded_boxes & 0 - (mark >> 1 & 1))
            now = where(is_bare, near, casters) | where(live == 0, CAMERA, CAMERA | _ROBOT)
            due = bits(((now | load(causes, at)) & (moved | _ROBOT)) > 0)
            due &= (1 << min(view.columns - first, LANES)) - 1
            store(causes, at, now)
            store(run.table_casters, 0, near)
            finished = bits(is_bare) & (-1 if has_background else bits(load(run.filler, 0) == TABLE_TOP + 1))
            painted = -1 if has_background else bits(has_table > 0)
            covered = _drop_hidden(
                run, due & bits(mark > 0), marks[at:], view.stride * (row + 1 < view.rows), slots
            )
            run.to_paint, run.to_shade = due & painted & ~covered, due & ~finished
            run.in_shadow = bits(shaded > 0)


@kernel(**INLINE)
def _union(casters: Lanes) -> int:
    found, waiting = 0, bits(casters > 0)
    while waiting:
        found |= pick(casters, lowest_bit(waiting))
        waiting = bits((casters & ~found) > 0)
    return found


@kernel(**INLINE)
def _drop_hidden(run: Record, waiting: int, marks: Array, ahead: int, slots: Array) -> int:
    """Takes the faces out of those tiles in which the robot and the objects hide them, and returns which."""
    covered = 0
    while waiting:
        lane, waiting = next_bit(waiting)
        depths, below = slots[marks[lane] >> 2].depths, slots[marks[lane + ahead] >> 2].depths
        for at in range(0, SAMPLES * LANES, LANES):
            prefetch(below, at)
        furthest = least(
            least(load(depths, 0), load(depths, LANES)),
            least(load(depths, 2 * LANES), load(depths, 3 * LANES)),
        )
        covered |= (not bits(furthest <= run.nearest_w[lane])) << lane
    is_covered = (covered >> ints(load(COUNTING, 0)) & 1) > 0
    for word in range(2):
        store(run.faces, word * LANES, where(is_covered, 0, load(run.faces, word * LANES)))
    store(run.filler, 0, where(is_covered, COVERED, load(run.filler, 0)))
    return covered
