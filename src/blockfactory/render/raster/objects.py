"""Draws the triangles of objects that are no blocks into samples.

Unlike the robot's, a sample holds a normal and a colour, and the light is worked out for each pixel. So a
highlight stays round, and a texture sharp.
"""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.mipmaps import IMAGE_COLUMNS, IMAGE_ROWS, image_at
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.samples import OBJECT, OBJECT_DRAWN, claim_slot, keep_nearer
from blockfactory.render.raster.simd import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    as_floats,
    as_ints,
    bits,
    floats,
    fused,
    ints,
    least,
    most,
    pick,
    where,
)
from blockfactory.render.raster.triangles import (
    SETUP_ROWS,
    edge_slopes,
    groups_in_view,
    nearness_at,
    next_tile,
    plane_at,
    project_from,
    queue_tiles,
    set_up_edges,
)
from blockfactory.render.raster.vectors import (
    MIDDLE_LANE,
    SAMPLES,
    Triple,
    dot,
    load_triple,
    next_bit,
    scaled,
    tile_centres,
)

# A group's rows: three corners and three normals; then at each corner how much of the sky it sees, its u and
# its v; and 0 for a triangle whose colours are single texels, or else 1.
_NORMALS, _OPENNESS, _U, _V, _FILTERED = 9, 18, 21, 24, 27
OPEN_STEPS = 127
OBJECT_SETUP_ROWS = SETUP_ROWS + 12


@kernel(**HOT)
def draw_object(
    groups: Array,
    balls: Array,
    texture: Array,
    color: Array,
    slot: int,
    pose: Array,
    views: Array,
    offsets: Array,
    marks: Array,
    slots: Array,
    queue: Array,
    setup: Array,
    projection: Array,
    fresh: int,
    used: int,
) -> int:
    """Returns how many slots of samples are in use. Any texture is multiplied by the colour."""
    view = views[0]
    project_from(pose, view, projection)
    for start in range(0, len(groups), LANES):
        waiting = groups_in_view(balls, start, projection, view) & (1 << min(len(groups) - start, LANES)) - 1
        while waiting:
            number, waiting = next_bit(waiting)
            group = groups[start + number]
            visible = set_up_edges(group, projection, view, offsets, setup)[0]
            if not visible:
                continue
            _set_up_corners(group, pose, setup)
            at, count, job = 0, queue_tiles(setup, visible, queue), queue[0]
            while at < count:
                lane, column, row, tile, at, job = next_tile(queue, at, job, view.stride)
                own, used = claim_slot(marks, tile, OBJECT_DRAWN, slots, fresh, used)
                _fill_tile((group, lane, texture, color, slot), setup, column, row, slots[own])
    return used


@kernel(**INLINE)
def _set_up_corners(group: Array, pose: Array, setup: Array) -> None:
    """The bytes of the normal in the base frame and of the openness: at a corner, and up to the other two."""
    for k in range(4):
        first = floats(0.0)
        for corner in range(3):
            if k < 3:
                along = dot(pose[k], load_triple(group, (_NORMALS + 3 * corner) * LANES))
                value = fused(least(most(along, -1.0), 1.0), 127.5, 128.0)
            else:
                value = load(group, (_OPENNESS + corner) * LANES) * OPEN_STEPS
            store(setup, (SETUP_ROWS + 3 * k + corner) * LANES, value - first)
            first = first if corner else value


@kernel(**INLINE)
def _byte(setup: Array, lane: int, k: int, shares: Triple) -> Lanes:
    at = (SETUP_ROWS + 3 * k) * LANES + lane
    return ints(fused(shares[2], setup[at + 2 * LANES], fused(shares[1], setup[at + LANES], setup[at])))


@kernel(**INLINE)
def _blend(group: Array, lane: int, row: int, shares: Triple) -> Lanes:
    return dot((group[row, lane], group[row + 1, lane], group[row + 2, lane]), shares)


@kernel(**INLINE)
def _fill_tile(looks: Record, setup: Array, column: int, row: int, samples: Record) -> None:
    group, lane, texture, color, slot = looks
    x, y = tile_centres(column, row)
    edges = plane_at(setup, lane, 0, x, y), plane_at(setup, lane, 1, x, y), plane_at(setup, lane, 2, x, y)
    w = plane_at(setup, lane, 3, x, y)
    # A pixel's centre may lie outside the triangle, and then takes the values at its border.
    inside = most(edges[0], 0.0), most(edges[1], 0.0), most(edges[2], 0.0)
    scale = 1.0 / (inside[0] + inside[1] + inside[2] + 1.0)
    shares, paint = scaled(inside, scale), ints(color[0]) | ints(color[1]) << 8 | ints(color[2]) << 16
    if len(texture):
        shown = 0
        for sample in range(SAMPLES):
            nearness = _tagged(nearness_at(setup, lane, sample, edges, w), slot)
            shown |= bits(nearness > load(samples.depths, sample * LANES))
        if not shown:
            return
        footprint = _footprint(group, lane, setup) * pick(scale, MIDDLE_LANE) * group[_FILTERED, lane]
        texel = image_at(texture, footprint, _blend(group, lane, _U, shares), _blend(group, lane, _V, shares))
        red, green, blue = scaled((texel[0] * color[0], texel[1] * color[1], texel[2] * color[2]), 1 / 255)
        paint = ints(red) | ints(green) << 8 | ints(blue) << 16
    code = (
        _byte(setup, lane, 0, shares)
        | _byte(setup, lane, 1, shares) << 8
        | _byte(setup, lane, 2, shares) << 16
    )
    code, paint = code | OBJECT + (slot << 24), paint | _byte(setup, lane, 3, shares) << 24
    for sample in range(SAMPLES):
        at, nearness = sample * LANES, _tagged(nearness_at(setup, lane, sample, edges, w), slot)
        store(samples.paints, at, where(load(samples.depths, at) < nearness, paint, load(samples.paints, at)))
        keep_nearer(samples, sample, nearness, code)


@kernel(**INLINE)
def _tagged(nearness: Lanes, slot: int) -> Lanes:
    """With the slot in its last bits, so that two objects never tie, and their order does not matter."""
    return as_floats(as_ints(nearness) & -16 | slot)


@kernel(**INLINE)
def _footprint(group: Array, lane: int, setup: Array) -> float:
    """As `image_at` takes it, times the sum of the edges' planes."""
    second, third, largest = edge_slopes(setup, lane, 1), edge_slopes(setup, lane, 2), 0.0
    for row, texels in ((_U, IMAGE_COLUMNS), (_V, IMAGE_ROWS)):
        for way in range(2):
            change = (group[row + 1, lane] - group[row, lane]) * second[way]
            change += (group[row + 2, lane] - group[row, lane]) * third[way]
            largest = max(largest, abs(change) * texels / IMAGE_ROWS)
    return largest
