"""Paints the table top. It fills most of every picture, so it has a pass of its own."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.box_shadows import light_past_boxes
from blockfactory.render.lanes import (
    HOT,
    INLINE,
    LANES,
    Lanes,
    floats,
    fused,
    least,
    load,
    magnitude,
    most,
    store,
    where,
)
from blockfactory.render.lights import lit, pack, sky_share
from blockfactory.render.mipmaps import IMAGE_COLUMNS, IMAGE_ROWS, image_at, wood_between_levels
from blockfactory.render.records import TABLE_TOP, Record
from blockfactory.render.robot_shadow import MAP_SIDE, ShadowMap
from blockfactory.render.shadow_lookup import may_be_shaded, sun_on_table, table_texel
from blockfactory.render.vectors import (
    COUNTING,
    MIDDLE_LANE,
    TILE,
    Triple,
    add_scaled,
    linear,
    load_triple,
    minus,
    next_bit,
    saturate,
    tile_centres,
)

# What is worked out for a run of sixteen tiles: lanes with a number for each tile, and then each tile's own.
_LEFT, _RIGHT, _TOP, _BOTTOM, _FOOTPRINT, _SHADED = range(6)
_U, _V, _TEXTURE, _PER_TILE = 0, 1, 2, 5
_OWN = 6
WORK_ROWS = _OWN + _PER_TILE * LANES


@kernel(**HOT)
def paint_table(
    tiles: Array,
    faces: Array,
    boxes: Array,
    lights: Array,
    shadow: ShadowMap,
    wood: Array,
    image: Array,
    work: Array,
    known: Array,
    painted: Array,
) -> None:
    """Writes the pixels of each tile that may show the table top, unless they are there already.

    `image` takes the place of the wood, unless it is empty.
    Tiles pass through several short loops, since a CPU overlaps the waits of those and not of a long one.
    """
    face, table, light = faces[TABLE_TOP], boxes[0], lights[0]
    up = face.normal[0], face.normal[1], face.normal[2]
    sunlit = lit((1.0, 1.0, 1.0), light, sky_share(up), light.direction[2])
    for row in range(tiles.shape[0]):
        for first in range(0, tiles.shape[1], LANES):
            run, states = tiles[row, first : first + LANES], known[row, first : first + LANES]
            shown = 0
            for k in range(len(run)):
                shown |= (run[k].faces >> TABLE_TOP & 1) << k
            if not shown:
                continue
            _measure(face, first, row, len(image) > 0, work)
            due = _due(shown, run, states, shadow, work)
            waiting = due
            while waiting:
                k, waiting = next_bit(waiting)
                x, y = tile_centres(first + k, row)
                u, v, _ = _on_face(face, x, y)
                store(work, _own(k, _U), u)
                store(work, _own(k, _V), v)
            waiting = due
            while waiting:
                k, waiting = next_bit(waiting)
                footprint = work[_FOOTPRINT * LANES + k]
                u, v = load(work, _own(k, _U)), load(work, _own(k, _V))
                if len(image):
                    for channel, value in enumerate(image_at(image, footprint, u, v)):
                        store(work, _own(k, _TEXTURE + channel), value)
                else:
                    store(work, _own(k, _TEXTURE), wood_between_levels(wood, footprint, u, v))
            waiting = due
            while waiting:
                k, waiting = next_bit(waiting)
                color = _color(table, len(image) > 0, work, k)
                if states[k].plain:
                    color = color[0] * sunlit[0], color[1] * sunlit[1], color[2] * sunlit[2]
                else:
                    x, y = _place(face, load(work, _own(k, _U)), load(work, _own(k, _V)))
                    sun = sun_on_table(shadow, x, y) if work[_SHADED * LANES + k] else floats(1.0)
                    sky, rest = light_past_boxes(boxes, run[k].casters & ~1, (x, y, face.corner[2]), up)
                    color = lit(color, light, sky * sky_share(up), sun * rest * light.direction[2])
                store(painted, (row * tiles.shape[1] + first + k) * LANES, pack(color))


@kernel(**INLINE)
def _own(tile: int, row: int) -> int:
    return (_OWN + _PER_TILE * tile + row) * LANES


@kernel(**INLINE)
def _on_face(face: Record, x: Lanes, y: Lanes) -> Triple:
    """u, v and depth."""
    depth = 1.0 / most(linear(face.w, x, y), 1e-3)
    return saturate(linear(face.uw, x, y) * depth), saturate(linear(face.vw, x, y) * depth), depth


@kernel(**INLINE)
def _place(face: Record, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    """The face's right is +y, and its down is +x."""
    return fused(v, face.height, face.corner[0]), fused(u, face.width, face.corner[1])


@kernel(**INLINE)
def _measure(face: Record, first: int, row: int, is_image: bool, work: Array) -> None:
    """For sixteen tiles at once: the part of the shadow map under each, and its pixels' footprint."""
    x, y = (load(COUNTING, 0) + first) * TILE + 0.5, row * TILE + 0.5
    left, right, top, bottom, nearness = (
        floats(MAP_SIDE),
        floats(0.0),
        floats(MAP_SIDE),
        floats(0.0),
        floats(1.0),
    )
    for corner in range(4):
        across, down = x + corner % 2 * (TILE - 1), floats(y + corner // 2 * (TILE - 1))
        u, v, _ = _on_face(face, across, down)
        place = _place(face, u, v)
        column, line, _, _ = table_texel(place[0], place[1])
        left, right, top, bottom = (
            least(column, left),
            most(column, right),
            least(line, top),
            most(line, bottom),
        )
        nearness = least(linear(face.w, across, down), nearness)
    # The corners bound a tile, unless the horizon crosses it.
    below = nearness > 1e-3
    store(work, _LEFT * LANES, where(below, left, 0))
    store(work, _RIGHT * LANES, where(below, right, MAP_SIDE - 1))
    store(work, _TOP * LANES, where(below, top, 0))
    store(work, _BOTTOM * LANES, where(below, bottom, MAP_SIDE - 1))
    u, v, depth = _on_face(face, x + MIDDLE_LANE % TILE, floats(y + MIDDLE_LANE // TILE))
    step = most(magnitude(face.vw[0] - v * face.w[0]), magnitude(face.vw[1] - v * face.w[1]))
    if is_image:  # unlike the wood, it has detail in both directions
        sideways = most(magnitude(face.uw[0] - u * face.w[0]), magnitude(face.uw[1] - u * face.w[1]))
        step = most(step, sideways * (IMAGE_COLUMNS / IMAGE_ROWS))
    store(work, _FOOTPRINT * LANES, step * depth)


@kernel(**INLINE)
def _due(shown: int, run: Array, states: Array, shadow: ShadowMap, work: Array) -> int:
    """A bit for each tile that has a shadow on it, had one, or was never painted."""
    due = 0
    waiting = shown
    while waiting:
        k, waiting = next_bit(waiting)
        left, right = int(work[_LEFT * LANES + k]), int(work[_RIGHT * LANES + k])
        shaded = may_be_shaded(
            shadow, left, right, int(work[_TOP * LANES + k]), int(work[_BOTTOM * LANES + k])
        )
        plain = (not shaded) & (not run[k].casters & ~1)
        due |= (not (plain & states[k].plain)) << k
        states[k].plain, work[_SHADED * LANES + k] = plain, shaded
    return due


@kernel(**INLINE)
def _color(table: Record, is_image: bool, work: Array, tile: int) -> Triple:
    if is_image:
        return load_triple(work, _own(tile, _TEXTURE))
    return add_scaled(table.color, minus(table.ink, table.color), load(work, _own(tile, _TEXTURE)))
