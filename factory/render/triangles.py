"""Draws the robot's triangles into the samples of the tiles that they touch.

Triangles are set up sixteen at a time, in homogeneous coordinates, so those that pass the camera need no
clipping. A sample holds 1 / depth and a code: the light from the sky and from the sun, and a tint.
"""

import math

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.lanes import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    bits,
    floats,
    ints,
    least,
    load,
    lowest_bit,
    most,
    prefetch,
    store,
    where,
)
from blockfactory.render.lights import sky_share, sun_share
from blockfactory.render.records import Record
from blockfactory.render.vectors import (
    SAMPLES,
    TILE,
    Triple,
    add_scaled,
    cross,
    dot,
    highest,
    linear,
    load_triple,
    lowest,
    minus,
    scaled,
    tile_centres,
    transform,
)

LIGHT_STEPS, TINT_STEPS = 160, 42  # a code's units for full light, and for a channel as bright as the mean

# The rows of the table that set-up fills. The planes are three edges, 1 / depth, sky and sun.
_PLANES, _LIMITS, _TINT, _BOUNDS, _SHIFTS = 0, 18, 22, 24, 28
SETUP_ROWS = _SHIFTS + 4 * SAMPLES
_OVERLAP = 1e-4  # of a triangle's size: closes the cracks that rounding would leave between neighbours


@kernel(**HOT)
def draw_link(
    groups: Array,
    pose: Array,
    views: Array,
    lights: Array,
    offsets: Array,
    tiles: Array,
    depths: Array,
    codes: Array,
    setup: Array,
    scratch: Array,
    used: int,
) -> int:
    """Returns how many slots of samples are in use, given how many were before."""
    view, projection, frame = views[0], scratch[:3], scratch[3:]
    _into_link_frame(pose, view, lights[0], projection, frame)
    for index in range(len(groups)):
        for row in range(groups.shape[1]):
            prefetch(groups[index], (groups.shape[1] + row) * LANES)
        visible = _set_up(groups[index], projection, frame, view, offsets, setup)
        while visible:
            used = _fill(setup, lowest_bit(visible), tiles, depths, codes, used)
            visible &= visible - 1
    return used


@kernel(**INLINE)
def _into_link_frame(pose: Array, view: Record, light: Record, projection: Array, frame: Array) -> None:
    """`frame` gets the base frame's axes, then the directions of the sun, the eye and the highlight."""
    for k in range(4):
        for row in range(3):
            projection[row, k] = dot(view.projection[row], pose[:3, k]) + view.projection[row, 3] * (k == 3)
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
def _combine(planes: Triple, a: Lanes, b: Lanes, c: Lanes) -> Triple:
    return add_scaled(add_scaled(scaled(planes[0], a), planes[1], b), planes[2], c)


@kernel(**INLINE)
def _tile_span(places: Triple, depths: Triple, ahead: Lanes, tiles: int) -> tuple[Lanes, Lanes, Lanes]:
    """The first and last tile along one axis, and whether a sample between them may be covered."""
    a, b, c = places[0] * depths[0], places[1] * depths[1], places[2] * depths[2]
    low = most(where(ahead, lowest(a, b, c), 0.0), 0.0)
    high = least(where(ahead, highest(a, b, c), np.inf), tiles * TILE - 0.01)
    return ints(least(low, 1e6) * (1 / TILE)), ints(most(high, 0.0) * (1 / TILE)), low <= high


@kernel(**INLINE)
def _set_up(group: Array, projection: Array, frame: Array, view: Record, offsets: Array, setup: Array) -> int:
    """Fills the table, and returns a bit for each triangle that faces the camera and may be in view."""
    a = transform(projection, load_triple(group, 0))
    b = transform(projection, load_triple(group, 3 * LANES))
    c = transform(projection, load_triple(group, 6 * LANES))
    volume = dot(a, cross(minus(b, a), minus(c, a)))
    visible = volume < 0.0
    for axis, size in ((0, view.columns * TILE), (1, view.rows * TILE)):
        visible &= highest(a[axis], b[axis], c[axis]) > 0.0
        visible &= lowest(a[axis] - size * a[2], b[axis] - size * b[2], c[axis] - size * c[2]) < 0.0
    if not bits(visible):
        return 0

    ahead, w = lowest(a[2], b[2], c[2]) > 1e-4, (1.0 / a[2], 1.0 / b[2], 1.0 / c[2])
    left, right, across = _tile_span((a[0], b[0], c[0]), w, ahead, view.columns)
    top, bottom, along = _tile_span((a[1], b[1], c[1]), w, ahead, view.rows)
    for k, bound in enumerate((left, right, top, bottom)):
        store(setup, (_BOUNDS + k) * LANES, bound)
    # Planes count from the triangle's own first tile; far from it, float32 would lose small triangles.
    x, y = floats(left * TILE), floats(top * TILE)
    a = a[0] - x * a[2], a[1] - y * a[2], a[2]
    b = b[0] - x * b[2], b[1] - y * b[2], b[2]
    c = c[0] - x * c[2], c[1] - y * c[2], c[2]
    normal = cross(minus(b, a), minus(c, a))
    scale = 1.0 / dot(a, normal)
    edges = scaled(cross(b, c), scale), scaled(cross(c, a), scale), scaled(cross(a, b), scale)
    slack = _OVERLAP * lowest(w[0], w[1], w[2])
    for number, plane in enumerate((edges[0], edges[1], edges[2], scaled(normal, scale))):
        _store_plane(setup, number, plane)
        for sample in range(SAMPLES):
            shift = plane[0] * offsets[sample, 0] + plane[1] * offsets[sample, 1]
            store(
                setup, (_SHIFTS + 4 * sample + number) * LANES, shift if number == 3 else 0.0 - slack - shift
            )

    color = load_triple(group, 18 * LANES)
    grey = most((color[0] + color[1] + color[2]) * (1 / 3), 0.01)
    store(setup, _TINT * LANES, least(color[0] / grey, 3.0) * TINT_STEPS + 0.5)
    store(setup, (_TINT + 1) * LANES, least(color[2] / grey, 3.0) * TINT_STEPS + 0.5)
    at_a = _light_corner(load_triple(group, 9 * LANES), grey, frame)
    at_b = _light_corner(load_triple(group, 12 * LANES), grey, frame)
    at_c = _light_corner(load_triple(group, 15 * LANES), grey, frame)
    for k in range(2):
        _store_plane(setup, 4 + k, _combine(edges, at_a[k] * a[2], at_b[k] * b[2], at_c[k] * c[2]))
        store(setup, (_LIMITS + 2 * k) * LANES, lowest(at_a[k], at_b[k], at_c[k]))
        store(setup, (_LIMITS + 2 * k + 1) * LANES, highest(at_a[k], at_b[k], at_c[k]))
    return bits(visible & across & along & (scale < 0.0))


@kernel(**INLINE)
def _plane_at(setup: Array, lane: int, number: int, x: Lanes, y: Lanes) -> Lanes:
    at = (_PLANES + 3 * number) * LANES + lane
    return linear((setup[at], setup[at + LANES], setup[at + 2 * LANES]), x, y)


@kernel(**INLINE)
def _light_at(setup: Array, lane: int, k: int, x: Lanes, y: Lanes) -> Lanes:
    """A pixel's centre may lie outside the triangle, so the light is held to that of the corners."""
    at = (_LIMITS + 2 * k) * LANES + lane
    return ints(least(most(_plane_at(setup, lane, 4 + k, x, y), setup[at]), setup[at + LANES]))


@kernel(**INLINE)
def clear_slot(depths: Array, codes: Array, slot: int) -> None:
    for sample in range(SAMPLES):
        store(depths, (slot * SAMPLES + sample) * LANES, 0.0)
        store(codes, (slot * SAMPLES + sample) * LANES, -1)


@kernel(**INLINE)
def _fill(setup: Array, lane: int, tiles: Array, depths: Array, codes: Array, used: int) -> int:
    at = _BOUNDS * LANES + lane
    left, right = int(setup[at]), int(setup[at + LANES])
    top, bottom = int(setup[at + 2 * LANES]), int(setup[at + 3 * LANES])
    tint = ints(setup[_TINT * LANES + lane]) << 8 | ints(setup[(_TINT + 1) * LANES + lane]) << 24
    for row in range(top, bottom + 1):
        first, last = (
            _columns(setup, lane, row - top, right - left) if right - left > 3 else (0, right - left)
        )
        for column in range(left + first, left + last + 1):
            x, y = tile_centres(column - left, row - top)
            edges = (
                _plane_at(setup, lane, 0, x, y),
                _plane_at(setup, lane, 1, x, y),
                _plane_at(setup, lane, 2, x, y),
            )
            inside = (
                _inside(setup, lane, 0, edges),
                _inside(setup, lane, 1, edges),
                _inside(setup, lane, 2, edges),
                _inside(setup, lane, 3, edges),
            )
            if not bits(most(most(inside[0], inside[1]), most(inside[2], inside[3])) >= 0.0):
                continue
            tile = tiles[row, column]
            if not tile.slot:
                tile.slot = used
                clear_slot(depths, codes, used)
                used += 1
            start = tile.slot * SAMPLES * LANES
            w = _plane_at(setup, lane, 3, x, y)
            code = _light_at(setup, lane, 0, x, y) | _light_at(setup, lane, 1, x, y) << 16 | tint
            for sample in range(SAMPLES):
                at = start + sample * LANES
                old, new = load(depths, at), w + setup[(_SHIFTS + 4 * sample + 3) * LANES + lane]
                nearer = least(inside[sample], new - old) >= 0.0
                store(depths, at, where(nearer, new, old))
                store(codes, at, where(nearer, code, load(codes, at)))
    return used


@kernel(**INLINE)
def _columns(setup: Array, lane: int, row: int, last: int) -> tuple[int, int]:
    """The first and last tile in a row of a wide triangle's bounds that can be inside all its edges."""
    low, high = 0.0, last + 0.5
    for edge in range(3):
        at = (_PLANES + 3 * edge) * LANES + lane
        across, down = setup[at] * TILE, setup[at + LANES] * TILE
        best = setup[at + 2 * LANES] + down * (row + (down > 0))
        if across > 0:
            low = max(low, -best / across)
        elif across < 0:
            high = min(high, -best / across)
        elif best < 0:
            high = -1.0
    return (int(low), int(high)) if low <= high else (0, -1)


@kernel(**INLINE)
def _inside(setup: Array, lane: int, sample: int, edges: Triple) -> Lanes:
    """Negative outside. Numbers, unlike masks, combine with no packing on a CPU that lacks mask registers."""
    at = (_SHIFTS + 4 * sample) * LANES + lane
    return lowest(edges[0] - setup[at], edges[1] - setup[at + LANES], edges[2] - setup[at + 2 * LANES])
