"""Finds the faces of boxes that a camera sees, and the tiles that they and their shadows may touch."""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.box_shadows import CONTACT_REACH, SPREAD
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.records import MESH, PLAIN, TABLE_TOP, Record
from blockfactory.render.raster.robot_shadow import ShadowMap
from blockfactory.render.raster.samples import ROOM, STEEP, copy_slot, keep_nearer
from blockfactory.render.raster.shadow_lookup import may_shade
from blockfactory.render.raster.simd import HOT, INLINE, LANES, Lanes, bits, fused, ints, least, most, where
from blockfactory.render.raster.vectors import (
    COUNTING,
    SAMPLES,
    TILE,
    Triple,
    add_scaled,
    cross,
    dot,
    extent_of,
    linear,
    minus,
    next_bit,
    scaled,
    transform,
)

MAX_FACES = 63  # three of each box, as bits of an int64

# For +x, -x, +y, -y, +z and -z: the axis along which a glyph's top lies, and which way.
_UP_AXES, _UP_SIGNS = (2, 2, 2, 2, 0, 0), (1, 1, 1, 1, -1, 1)
_UPPER_SIDE = 4
_SLACK = 0.005  # metres by which a pixel on an object's outline may be taken to lie outside its box
# A box's corners, twice: for the box, and for its shadow.
_CORNERS = np.array([[1 - 2 * (lane >> k & 1) for lane in range(LANES)] for k in range(3)], np.float32)


@kernel(**HOT)
def find_faces(
    boxes: Array, views: Array, lights: Array, shadow: ShadowMap, offsets: Array, faces: Array, runs: Array
) -> None:
    """Fills the records of faces and of runs of tiles anew."""
    view, light, count = views[0], lights[0], TABLE_TOP + 1
    for row in range(view.rows):
        for run in runs[row]:
            store(run.faces, 0, 0)
            store(run.faces, LANES, 0)
            store(run.filler, 0, 0)
            store(run.filler_w, 0, 0.0)
            store(run.nearest_w, 0, 0.0)
            store(run.casters, 0, 0)
    for number in range(len(boxes)):
        box = boxes[number]
        left, right, top, bottom = _tile_bounds(box, view, light, False)
        if box.material == MESH:
            box.in_shadow = may_shade(shadow, light, _corners(box, _SLACK))
        for side in range(6 if box.material != MESH and left < right and top < bottom else 0):
            index = TABLE_TOP if number == 0 and side == _UPPER_SIDE else count
            if index < MAX_FACES and _describe(box, side, view, faces[index]):
                face = faces[index]
                face.box, face.in_shadow = number, may_shade(shadow, light, _face_corners(face))
                _outline(face, offsets)
                _mark(face, index, runs, left, right, top, bottom)
                count += index != TABLE_TOP
        if box.casts or box.material == MESH:
            left, right, top, bottom = _tile_bounds(box, view, light, True)
            for start in range(left & -LANES, right, LANES):
                bit = where(_within(start, left, right) >= 0.0, 1 << number, 0)
                for row in range(top, bottom):
                    casters = runs[row, start // LANES].casters
                    store(casters, 0, load(casters, 0) | bit)


@kernel(**INLINE)
def _within(start: int, left: int, right: int) -> Lanes:
    """Not negative for those columns of the run at `start` that are in a half-open range."""
    columns = load(COUNTING, 0) + start
    return least(columns - left, (right - 1) - columns)


@kernel(**INLINE)
def _corners(box: Record, margin: float) -> Triple:
    point = add_scaled(box.centre, box.axes[0], load(_CORNERS, 0) * (box.half[0] + margin))
    for k in (1, 2):
        point = add_scaled(point, box.axes[k], load(_CORNERS, k * LANES) * (box.half[k] + margin))
    return point


@kernel(**INLINE)
def _face_corners(face: Record) -> Triple:
    point = add_scaled(face.corner, face.right, most(load(_CORNERS, 0), 0.0) * face.width)
    return add_scaled(point, face.down, most(load(_CORNERS, LANES), 0.0) * face.height)


@kernel(**INLINE)
def _tile_bounds(box: Record, view: Record, light: Record, with_shadow: bool) -> tuple[int, int, int, int]:
    """Half-open ranges of the columns and rows of tiles that hold a box, or also all that it shades."""
    lowest = light.table_height if box.material != PLAIN else min(light.table_height, 0.0)
    margin = max(CONTACT_REACH, SPREAD * (box.centre[2] - lowest)) if with_shadow else 0.0
    point = _corners(box, margin)
    if with_shadow:
        drop = most(point[2] - lowest, 0.0) / light.direction[2]
        point = add_scaled(point, light.direction, where(load(COUNTING, 0) < 8, 0.0, 0.0 - drop))
    x, y, depth = transform(view.projection, point)
    width, height = view.columns * TILE, view.rows * TILE
    if not (bits(x > 0.0) and bits(y > 0.0) and bits(x < depth * width) and bits(y < depth * height)):
        return 0, 0, 0, 0
    if bits(depth < 1e-3):
        return 0, view.columns, 0, view.rows
    columns = ints(least(most(fused(x / depth, 1 / TILE, 1.0), 0.0), view.columns + 1))
    rows = ints(least(most(fused(y / depth, 1 / TILE, 1.0), 0.0), view.rows + 1))
    left, right, top, bottom = extent_of(columns, rows)
    return max(left - 1, 0), min(right, view.columns), max(top - 1, 0), min(bottom, view.rows)


@kernel(**INLINE)
def _describe(box: Record, side: int, view: Record, face: Record) -> bool:
    """Fills in the record, if the face is turned to the camera."""
    axis, up_axis = side // 2, _UP_AXES[side]
    normal, down = (
        scaled(box.axes[axis], 1.0 - 2 * (side % 2)),
        scaled(box.axes[up_axis], -1.0 * _UP_SIGNS[side]),
    )
    middle = add_scaled(box.centre, normal, box.half[axis])
    distance = dot(minus(view.eye, middle), normal)
    if not distance > 1e-5:
        return False
    right = cross(normal, down)
    face.width, face.height = 2 * box.half[3 - axis - up_axis], 2 * box.half[up_axis]
    face.wide, face.tall = max(face.width / face.height, 1.0), max(face.height / face.width, 1.0)
    face.glyph = box.glyphs[side]
    corner = add_scaled(add_scaled(middle, right, -face.width / 2), down, -face.height / 2)
    eye = minus(view.eye, corner)
    for k in range(3):
        face.corner[k], face.right[k], face.down[k], face.normal[k] = corner[k], right[k], down[k], normal[k]
        ray = view.rays[:, k]
        w = -dot(ray, normal) / distance
        face.w[k] = w
        face.uw[k] = (dot(eye, right) * w + dot(ray, right)) / face.width
        face.vw[k] = (dot(eye, down) * w + dot(ray, down)) / face.height
    return True


@kernel(**INLINE)
def _across_tile(plane: Triple) -> float:
    """How much a plane's value can differ from that at a tile's centre."""
    return (abs(plane[0]) + abs(plane[1])) * np.float32(TILE / 2)


@kernel(**INLINE)
def _mark(face: Record, number: int, runs: Array, left: int, right: int, top: int, bottom: int) -> None:
    u, v = (face.uw[0], face.uw[1], face.uw[2]), (face.vw[0], face.vw[1], face.vw[2])
    edges = u, v, minus(face.w, u), minus(face.w, v)
    spread, word, bit = np.float32(_across_tile(face.w)), number // 32, 1 << number % 32
    for row in range(top, bottom):
        for start in range(left & -LANES, right, LANES):
            x, y = (load(COUNTING, 0) + start + 0.5) * TILE, (row + 0.5) * TILE
            touches = fills = _within(start, left, right)
            for edge in edges:
                value = linear(edge, x, y)
                touches, fills = (
                    least(touches, value + _across_tile(edge)),
                    least(fills, value - _across_tile(edge)),
                )
            if not bits(touches >= 0.0):
                continue
            run, w = runs[row, start // LANES], linear(face.w, x, y)
            filler_w, nearest_w = load(run.filler_w, 0), load(run.nearest_w, 0)
            shows = least(touches, w + spread - filler_w) >= 0.0
            furthest = where(fills >= 0.0, w - spread, 0.0)
            hides_all = furthest > most(filler_w, nearest_w)
            for k in range(2):
                kept = where(hides_all, 0, load(run.faces, k * LANES))
                store(run.faces, k * LANES, kept | where(shows, bit * (k == word), 0))
            store(run.filler, 0, where(furthest > filler_w, number + 1, load(run.filler, 0)))
            store(run.filler_w, 0, most(furthest, filler_w))
            store(run.nearest_w, 0, where(shows, most(w + spread, nearest_w), nearest_w))


@kernel(**INLINE)
def _outline(face: Record, offsets: Array) -> None:
    for k in range(3):
        # Faces overlap by a hair, so that rounding leaves no crack between them.
        u, v, w, hair = face.uw[k], face.vw[k], face.w[k], face.w[k] * 2e-5
        for edge, value in enumerate((u, v, w - u, w - v)):
            face.edges[edge, k] = (value + hair) * STEEP
    for sample in range(SAMPLES):
        across, down = offsets[sample, 0], offsets[sample, 1]
        for edge in range(4):
            face.shifts[sample, edge] = face.edges[edge, 0] * across + face.edges[edge, 1] * down
        face.shifts[sample, 4] = face.w[0] * across + face.w[1] * down


@kernel(**INLINE)
def faces_in(run: Record, lane: int) -> int:
    """A bit for each face that may show in one tile."""
    return run.faces[0, lane] & 0xFFFFFFFF | int(run.faces[1, lane]) << 32


@kernel(**INLINE)
def sample_faces(
    run: Record, lane: int, faces: Array, x: Lanes, y: Lanes, slots: Array, slot: int, spare: int
) -> int:
    """The slot that holds a tile's depths and codes with its faces added: its own, or else `spare`."""
    waiting, samples = faces_in(run, lane), slots[spare]
    if not waiting:
        return slot
    copy_slot(slots[slot], samples, 0)
    while waiting:
        number, waiting = next_bit(waiting)
        face, code = faces[number], ints(ROOM - 1 - number)
        w = linear(face.w, x, y)
        if run.filler[lane] == number + 1:
            for sample in range(SAMPLES):
                keep_nearer(samples, sample, w + face.shifts[sample, 4], code)
            continue
        a, b = linear(face.edges[0], x, y), linear(face.edges[1], x, y)
        c, d = linear(face.edges[2], x, y), linear(face.edges[3], x, y)
        for sample in range(SAMPLES):
            shift = face.shifts[sample]
            inside = least(least(a + shift[0], b + shift[1]), least(c + shift[2], d + shift[3]))
            keep_nearer(samples, sample, least(inside, w + shift[4]), code)
    return spare
