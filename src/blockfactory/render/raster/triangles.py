"""Sets up triangles, and draws the robot's into the samples of the tiles that they touch.

Triangles are set up sixteen at a time, in homogeneous coordinates, so those that pass the camera need no
clipping. A sample holds 1 / depth and a code: the light from the sky and from the sun, and a tint.
"""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.lights import sky_share, sun_share
from blockfactory.render.raster.memory import load, prefetch, store
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.samples import ROBOT_DRAWN, STEEP, claim_slot, keep_nearer
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    floats,
    fused,
    ints,
    least,
    lowest_bit,
    magnitude,
    most,
    where,
)
from blockfactory.render.raster.vectors import (
    SAMPLES,
    TILE,
    TILE_X,
    TILE_Y,
    Triple,
    add_scaled,
    cross,
    dot,
    highest,
    linear,
    load_triple,
    lowest,
    minus,
    next_bit,
    scaled,
    tile_centres,
    transform,
)

LIGHT_STEPS, TINT_STEPS = 160, 42  # a code's units for full light, and for a channel as bright as the mean

# The rows of the table that set-up fills. The planes are three edges, 1 / depth, sky and sun.
_PLANES, _LIMITS, _TINT, _BOUNDS, _REACHES, _SHIFTS = 0, 18, 22, 24, 27, 30
SETUP_ROWS = _SHIFTS + 4 * SAMPLES
_OVERLAP = 1e-4  # of a triangle's size: closes the cracks that rounding would leave between neighbours


@kernel(**HOT, no_cpython_wrapper=True)
def draw_link(
    groups: Array,
    balls: Array,
    first: int,
    end: int,
    pose: Array,
    views: Array,
    lights: Array,
    offsets: Array,
    marks: Array,
    slots: Array,
    queue: Array,
    setup: Array,
    scratch: Array,
    fresh: int,
    used: int,
) -> int:
    """Draws a range of groups. Returns how many slots of samples are in use, given how many were before."""
    view, projection, frame = views[0], scratch[:3], scratch[3:]
    project_from(pose, view, projection)
    _into_link_frame(pose, view, lights[0], frame)
    for start in range(first, end, LANES):
        waiting = groups_in_view(balls, start, projection, view) & (1 << min(end - start, LANES)) - 1
        while waiting:
            group = groups[start + lowest_bit(waiting)]
            waiting &= waiting - 1
            for row in range(groups.shape[1]):
                prefetch(group, (groups.shape[1] + row) * LANES)
            visible = _set_up(group, projection, frame, view, offsets, setup)
            at, count, job = 0, queue_tiles(setup, visible, queue), queue[0]
            while at < count:
                lane, column, row, tile, at, job = next_tile(queue, at, job, view.stride)
                slot, used = claim_slot(marks, tile, ROBOT_DRAWN, slots, fresh, used)
                _fill_tile(setup, lane, column, row, slots[slot])
    return used


@kernel(**INLINE)
def groups_in_view(balls: Array, start: int, projection: Array, view: Record) -> int:
    """A bit for each of sixteen groups whose ball reaches inside each of the picture's four sides."""
    seen = transform(projection, (load(balls[0], start), load(balls[1], start), load(balls[2], start)))
    radius, room = load(balls[3], start), floats(1.0)
    for axis, size in ((0, view.columns * TILE), (1, view.rows * TILE)):
        first, last = projection[axis], minus(scaled(projection[2], size), projection[axis])
        room = least(room, seen[axis] + radius * math.sqrt(dot(first, first)))
        room = least(room, seen[2] * size - seen[axis] + radius * math.sqrt(dot(last, last)))
    return bits(room >= 0.0)


@kernel(**INLINE)
def project_from(pose: Array, view: Record, projection: Array) -> None:
    """Fills in the view's [3, 4] projection for points in a frame at that pose."""
    for k in range(4):
        for row in range(3):
            projection[row, k] = dot(view.projection[row], pose[:3, k]) + view.projection[row, 3] * (k == 3)


@kernel(**INLINE)
def _into_link_frame(pose: Array, view: Record, light: Record, frame: Array) -> None:
    """`frame` gets the base frame's axes, then the directions of the sun, the eye and the highlight."""
    for k in range(4):
        for row in range(3):
            frame[row, k] = pose[row, k]
    to_eye = scaled(view.projection[2], -1.0)
    halfway = add_scaled(to_eye, light.direction, 1.0)
    halfway = scaled(halfway, 1 / math.sqrt(dot(halfway, halfway) + 1e-9))
    for k in range(3):
        frame[3, k], frame[4, k] = dot(light.direction, pose[:3, k]), dot(to_eye, pose[:3, k])
        frame[5, k] = dot(halfway, pose[:3, k])


@kernel(**INLINE)
def _light_corner(normal: Triple, grey: Lanes, frame: Array) -> tuple[Lanes, Lanes]:
    sky = sky_share((dot(normal, frame[0]), dot(normal, frame[1]), dot(normal, frame[2])))
    # Darkening toward the outline keeps white links apart from each other.
    sky *= 0.72 + 0.28 * most(dot(normal, frame[4]), 0.0)
    sun, gloss = sun_share(normal, frame[3]), most(dot(normal, frame[5]), 0.0)
    for _ in range(4):
        gloss *= gloss
    sun = sun * grey * 0.8 + gloss * least(sun * 2.0, 0.25)
    return sky * grey * LIGHT_STEPS, sun * LIGHT_STEPS


@kernel(**INLINE)
def _store_plane(setup: Array, number: int, plane: Triple) -> None:
    for k in range(3):
        store(setup, (_PLANES + 3 * number + k) * LANES, plane[k])


@kernel(**INLINE)
def _store_sampled(setup: Array, number: int, plane: Triple, offsets: Array) -> Lanes:
    """Also how the plane differs at each sample from the pixel's centre. Returns the most that it rises."""
    _store_plane(setup, number, plane)
    farthest = floats(0.0)
    for sample in range(SAMPLES):
        shift = fused(plane[0], offsets[sample, 0], plane[1] * offsets[sample, 1])
        store(setup, (_SHIFTS + 4 * sample + number) * LANES, shift)
        farthest = most(shift, farthest)
    return farthest


@kernel(**INLINE)
def _combine(planes: Triple, a: Lanes, b: Lanes, c: Lanes) -> Triple:
    return add_scaled(add_scaled(scaled(planes[0], a), planes[1], b), planes[2], c)


@kernel(**INLINE)
def _tile_span(places: Triple, depths: Triple, ahead: Lanes, tiles: int) -> tuple[Lanes, Lanes, int]:
    """The first and last tile along one axis, and whether a sample between them may be covered."""
    a, b, c = places[0] * depths[0], places[1] * depths[1], places[2] * depths[2]
    low = most(where(ahead, lowest(a, b, c), 0.0), 0.0)
    high = least(where(ahead, highest(a, b, c), np.inf), tiles * TILE - 0.01)
    return ints(least(low, 1e6) * (1 / TILE)), ints(most(high, 0.0) * (1 / TILE)), bits(low <= high)


@kernel(**INLINE)
def set_up_edges(
    group: Array, projection: Array, view: Record, offsets: Array, setup: Array
) -> tuple[int, Triple, Triple]:
    """Fills the table's planes of coverage and depth.

    Returns a bit for each triangle that faces the camera in view, its edges, and its three depths.
    """
    a = transform(projection, load_triple(group, 0))
    b = transform(projection, load_triple(group, 3 * LANES))
    c = transform(projection, load_triple(group, 6 * LANES))
    volume = dot(a, cross(minus(b, a), minus(c, a)))
    room = 0.0 - volume
    if not bits(room > 0.0):
        return 0, (a, b, c), a
    for axis, size in ((0, view.columns * TILE), (1, view.rows * TILE)):
        room = least(room, highest(a[axis], b[axis], c[axis]))
        room = least(room, highest(size * a[2] - a[axis], size * b[2] - b[axis], size * c[2] - c[axis]))
    visible = bits(room > 0.0)
    if not visible:
        return 0, (a, b, c), a

    ahead, w = lowest(a[2], b[2], c[2]) > 1e-4, (1.0 / a[2], 1.0 / b[2], 1.0 / c[2])
    left, right, across = _tile_span((a[0], b[0], c[0]), w, ahead, view.columns)
    top, bottom, along = _tile_span((a[1], b[1], c[1]), w, ahead, view.rows)
    for k, bound in enumerate((top * view.stride + left, right - left, bottom - top)):
        store(setup, (_BOUNDS + k) * LANES, bound)
    # Planes count from the triangle's own first tile; far from it, float32 would lose small triangles.
    x, y = floats(left * TILE), floats(top * TILE)
    a = a[0] - x * a[2], a[1] - y * a[2], a[2]
    b = b[0] - x * b[2], b[1] - y * b[2], b[2]
    c = c[0] - x * c[2], c[1] - y * c[2], c[2]
    normal = cross(minus(b, a), minus(c, a))
    scale = 1.0 / dot(a, normal)
    edges = scaled(cross(b, c), scale), scaled(cross(c, a), scale), scaled(cross(a, b), scale)
    slack = _OVERLAP * STEEP * lowest(w[0], w[1], w[2])
    for number, edge in enumerate(edges):
        plane = edge[0] * STEEP, edge[1] * STEEP, edge[2] * STEEP + slack
        farthest = _store_sampled(setup, number, plane, offsets)
        middle = linear(plane, TILE / 2, TILE / 2)
        spread = (magnitude(plane[0]) + magnitude(plane[1])) * ((TILE - 1) / 2)
        store(setup, (_REACHES + number) * LANES, (middle + spread + farthest) * (1 / TILE))
    _store_sampled(setup, 3, scaled(normal, scale), offsets)
    return visible & across & along & bits(scale < 0.0), edges, (a[2], b[2], c[2])


@kernel(**INLINE)
def _set_up(group: Array, projection: Array, frame: Array, view: Record, offsets: Array, setup: Array) -> int:
    """Fills the table, and returns a bit for each triangle that is to be drawn."""
    visible, edges, depths = set_up_edges(group, projection, view, offsets, setup)
    if not visible:
        return 0
    color = load_triple(group, 18 * LANES)
    grey = most((color[0] + color[1] + color[2]) * (1 / 3), 0.01)
    store(setup, _TINT * LANES, least(color[0] / grey, 3.0) * TINT_STEPS + 0.5)
    store(setup, (_TINT + 1) * LANES, least(color[2] / grey, 3.0) * TINT_STEPS + 0.5)
    at_a = _light_corner(load_triple(group, 9 * LANES), grey, frame)
    at_b = _light_corner(load_triple(group, 12 * LANES), grey, frame)
    at_c = _light_corner(load_triple(group, 15 * LANES), grey, frame)
    for k in range(2):
        _store_plane(
            setup, 4 + k, _combine(edges, at_a[k] * depths[0], at_b[k] * depths[1], at_c[k] * depths[2])
        )
        store(setup, (_LIMITS + 2 * k) * LANES, lowest(at_a[k], at_b[k], at_c[k]))
        store(setup, (_LIMITS + 2 * k + 1) * LANES, highest(at_a[k], at_b[k], at_c[k]))
    return visible


@kernel(**INLINE)
def plane_at(setup: Array, lane: int, number: int, x: Lanes, y: Lanes) -> Lanes:
    """One of a triangle's planes, at pixels that count from its first tile."""
    at = (_PLANES + 3 * number) * LANES + lane
    return linear((setup[at], setup[at + LANES], setup[at + 2 * LANES]), x, y)


@kernel(**INLINE)
def _light_at(setup: Array, lane: int, k: int, x: Lanes, y: Lanes) -> Lanes:
    """A pixel's centre may lie outside the triangle, so the light is held to that of the corners."""
    at = (_LIMITS + 2 * k) * LANES + lane
    return ints(least(most(plane_at(setup, lane, 4 + k, x, y), setup[at]), setup[at + LANES]))


@kernel(**INLINE)
def queue_tiles(setup: Array, visible: int, queue: Array) -> int:
    """Lists the squares of four by four tiles that some triangles may cover, and returns how many.

    One loop then takes all their tiles. A loop for each triangle would end where the CPU does not expect it.
    From its lowest bit a job has 16 for the tiles, 4 for the triangle, 8 each for the square's column and
    row from the triangle's first, and the index of that first tile.
    """
    count = 0
    while visible:
        lane, visible = next_bit(visible)
        at = _BOUNDS * LANES + lane
        first, width, height = int(setup[at]), setup[at + LANES], setup[at + 2 * LANES]
        for down in range(int(height) // TILE + 1):
            for across in range(int(width) // TILE + 1):
                x, y = load(TILE_X, 0) + TILE * across, load(TILE_Y, 0) + TILE * down
                room = lowest(_reach(setup, lane, 0, x, y), _reach(setup, lane, 1, x, y), width - x)
                touched = bits(lowest(room, _reach(setup, lane, 2, x, y), height - y) >= 0.0)
                queue[np.uint32(count)] = touched | lane << 16 | across << 20 | down << 28 | first << 36
                count += touched != 0
    return count


@kernel(**INLINE)
def next_tile(queue: Array, at: int, job: int, stride: int) -> tuple[int, int, int, int, int, int]:
    """The triangle, the column and row from its first tile, the tile's index, and `at` and `job` after it."""
    place, rest = next_bit(job)
    column, row = (job >> 20 & 255) * TILE + (place & 3), (job >> 28 & 255) * TILE + (place >> 2 & 3)
    is_done = int(rest & 0xFFFF == 0)
    following = rest + (queue[np.uint32(at + 1)] - rest & -is_done)
    return job >> 16 & 15, column, row, (job >> 36) + row * stride + column, at + is_done, following


@kernel(**INLINE)
def edge_slopes(setup: Array, lane: int, edge: int) -> tuple[float, float]:
    """How an edge's plane changes from one pixel to the next, across and down."""
    at = (_PLANES + 3 * edge) * LANES + lane
    return setup[at], setup[at + LANES]


@kernel(**INLINE)
def nearness_at(setup: Array, lane: int, sample: int, edges: Triple, w: Lanes) -> Lanes:
    """1 / depth at a sample, given the planes at the centres. Outside the triangle it is below any other."""
    at = (_SHIFTS + 4 * sample) * LANES + lane
    inside = lowest(edges[0] + setup[at], edges[1] + setup[at + LANES], edges[2] + setup[at + 2 * LANES])
    return least(inside, w + setup[at + 3 * LANES])


@kernel(**INLINE)
def _reach(setup: Array, lane: int, edge: int, column: Lanes, row: Lanes) -> Lanes:
    """A quarter of the most that an edge's plane is at any sample of a tile."""
    at = (_PLANES + 3 * edge) * LANES + lane
    return linear((setup[at], setup[at + LANES], setup[(_REACHES + edge) * LANES + lane]), column, row)


@kernel(**INLINE)
def _fill_tile(setup: Array, lane: int, column: int, row: int, samples: Record) -> None:
    x, y = tile_centres(column, row)
    tint = ints(setup[_TINT * LANES + lane]) << 8 | ints(setup[(_TINT + 1) * LANES + lane]) << 24
    code = _light_at(setup, lane, 0, x, y) | _light_at(setup, lane, 1, x, y) << 16 | tint
    a, b = plane_at(setup, lane, 0, x, y), plane_at(setup, lane, 1, x, y)
    c, w = plane_at(setup, lane, 2, x, y), plane_at(setup, lane, 3, x, y)
    for sample in range(SAMPLES):
        keep_nearer(samples, sample, nearness_at(setup, lane, sample, (a, b, c), w), code)
