"""Paints the table top. It fills most of every picture, so it has a pass of its own."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.box_shadows import light_past_boxes
from blockfactory.render.raster.lights import lit, pack, sky_share
from blockfactory.render.raster.memory import gather, load, load_tile, prefetch, store, store_tile
from blockfactory.render.raster.mipmaps import (
    IMAGE_COLUMNS,
    IMAGE_ROWS,
    blend_colors,
    blend_quad,
    image_at,
    wood_at,
    wood_levels,
    wood_place,
)
from blockfactory.render.raster.records import SHADOW_FADE, TABLE_TOP, Record
from blockfactory.render.raster.robot_shadow import ShadowMap
from blockfactory.render.raster.shadow_lookup import in_shadow, sun_on_table, table_texel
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
    magnitude,
    most,
    permute,
    where,
)
from blockfactory.render.raster.vectors import (
    COUNTING,
    MIDDLE_LANE,
    TILE,
    Triple,
    add_scaled,
    linear,
    load_triple,
    minus,
    mix,
    next_bit,
    saturate,
    store_triple,
    tile_centres,
)

# What is worked out for a run of sixteen tiles: lanes with a number for each tile, and then each tile's own.
_FOOTPRINT, _ROWS, _FADE, _LEFT, _TOP, _OWN = range(6)
_U, _V, _SKY, _SUN, _TEXTURE, _PER_TILE = 0, 1, 2, 3, 4, 7
WORK_ROWS = _OWN + _PER_TILE * LANES


@kernel(**HOT)
def paint_table(
    runs: Array,
    faces: Array,
    boxes: Array,
    lights: Array,
    shadow: ShadowMap,
    wood: Array,
    image: Array,
    background: Array,
    work: Array,
    picture: Array,
) -> None:
    """Writes the table top into the tiles that are to be painted.

    `image` takes the place of the wood, unless it is empty. So does a packed `background`, which is not lit
    again and only takes the shadows.
    Tiles pass through several short loops, since a CPU overlaps the waits of those and not of a long one.
    """
    face, table, light = faces[TABLE_TOP], boxes[0], lights[0]
    width = picture.shape[1]
    up = face.normal[0], face.normal[1], face.normal[2]
    sunlit = lit((1.0, 1.0, 1.0), light, sky_share(up), light.direction[2])
    for row in range(runs.shape[0]):
        for first in range(0, runs.shape[1] * LANES, LANES):
            run = runs[row, first // LANES]
            waiting = int(run.to_paint)
            if not waiting:
                continue
            dimmed = waiting & (run.in_shadow | bits(load(run.table_casters, 0) > 0))
            _keep_places(face, dimmed if len(background) else waiting, first, row, work)
            if len(image) and not len(background):
                _look_up_image(face, image, waiting, first, row, work)
            elif not len(background):
                _look_up_wood(face, wood, waiting, first, row, work)
            _cast_shadows(face, boxes, shadow, run, dimmed, work)
            while waiting:
                k, waiting = next_bit(waiting)
                total = floats(sunlit[0]), floats(sunlit[1]), floats(sunlit[2])
                if dimmed >> k & 1:
                    sky, sun = load(work, _own(k, _SKY)), load(work, _own(k, _SUN))
                    total = lit((1.0, 1.0, 1.0), light, sky * sky_share(up), sun * light.direction[2])
                if len(background):
                    pixels = load_tile(
                        background, TILE * (row * background.shape[1] + first + k), background.shape[1]
                    )
                    if dimmed >> k & 1:
                        inside = _inside(face, load(work, _own(k, _U)), load(work, _own(k, _V)))
                        pixels = _darkened(pixels, total, sunlit, inside)
                else:
                    color = _color(table, len(image) > 0, work, k)
                    pixels = pack((color[0] * total[0], color[1] * total[1], color[2] * total[2]))
                store_tile(picture, TILE * (row * width + first + k), width, pixels)


@kernel(**INLINE)
def _cast_shadows(face: Record, boxes: Array, shadow: ShadowMap, run: Record, due: int, work: Array) -> None:
    """The shares of the sky's and the sun's light that reach some tiles past the robot and the boxes."""
    up, waiting = (face.normal[0], face.normal[1], face.normal[2]), due
    while waiting:
        k, waiting = next_bit(waiting)
        x, y = _place(face, load(work, _own(k, _U)), load(work, _own(k, _V)))
        store(work, _own(k, _SKY), 1.0)
        store(work, _own(k, _SUN), sun_on_table(shadow, x, y) if run.in_shadow >> k & 1 else floats(1.0))
    waiting = due & bits(load(run.table_casters, 0) > 0)
    while waiting:
        k, waiting = next_bit(waiting)
        x, y = _place(face, load(work, _own(k, _U)), load(work, _own(k, _V)))
        casters = int(run.table_casters[k])
        sky, sun = light_past_boxes(boxes, casters, shadow.objects, (x, y, face.corner[2]), up, ints(-1))
        store(work, _own(k, _SKY), sky)
        store(work, _own(k, _SUN), load(work, _own(k, _SUN)) * sun)


@kernel(**INLINE)
def _inside(face: Record, u: Lanes, v: Lanes) -> Lanes:
    """0 at the table's edge and beyond it, and 1 from SHADOW_FADE inward."""
    inset = least(least(u, 1.0 - u) * face.width, least(v, 1.0 - v) * face.height)
    return saturate(inset * (1 / SHADOW_FADE))


@kernel(**INLINE)
def _darkened(pixels: Lanes, shaded: Triple, sunlit: Triple, share: Lanes) -> Lanes:
    kept = shaded[0] / sunlit[0], shaded[1] / sunlit[1], shaded[2] / sunlit[2]
    red, green, blue = mix((1.0, 1.0, 1.0), kept, share)
    return pack(((pixels & 255) * red, (pixels >> 8 & 255) * green, (pixels >> 16) * blue))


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
def _bounds(face: Record, first: int, row: int) -> tuple[tuple[Lanes, Lanes], tuple[Lanes, Lanes]]:
    """The least u and v of each tile of a run, and the greatest."""
    x, y = (load(COUNTING, 0) + first) * TILE + 0.5, row * TILE + 0.5
    low, high, nearness = (floats(1.0), floats(1.0)), (floats(0.0), floats(0.0)), floats(1.0)
    for corner in range(4):
        across, down = x + corner % 2 * (TILE - 1), floats(y + corner // 2 * (TILE - 1))
        u, v, _ = _on_face(face, across, down)
        low, high = (least(u, low[0]), least(v, low[1])), (most(u, high[0]), most(v, high[1]))
        nearness = least(linear(face.w, across, down), nearness)
    # The corners bound a tile, unless the horizon crosses it.
    below = nearness > 1e-3
    return (where(below, low[0], 0.0), where(below, low[1], 0.0)), (
        where(below, high[0], 1.0),
        where(below, high[1], 1.0),
    )


@kernel(**INLINE)
def shadows_on_table(
    face: Record, boxes: Array, casters: int, shadow: ShadowMap, first: int, row: int
) -> tuple[Lanes, Lanes]:
    """For a run of tiles: 1 where the robot may shade the table, and which of the `casters` may."""
    low, high = _bounds(face, first, row)
    low, high = _place(face, low[0], low[1]), _place(face, high[0], high[1])
    left, top, _, _ = table_texel(low[0], low[1])
    right, bottom, _, _ = table_texel(high[0], high[1])
    near = ints(0)
    while casters:
        number, casters = next_bit(casters)
        ranges = boxes[number].footprint
        overlap = least(high[0] - ranges[0, 0], ranges[0, 1] - low[0])
        overlap = least(overlap, least(high[1] - ranges[1, 0], ranges[1, 1] - low[1]))
        near |= where(overlap >= 0.0, 1 << number, 0)
    return in_shadow(shadow, left, right, top, bottom), near


@kernel(**INLINE)
def _steps(face: Record, first: int, row: int) -> tuple[Lanes, Lanes]:
    """The most that u and v change from one pixel to the next, in the middle of each tile of a run."""
    x = (load(COUNTING, 0) + first) * TILE + (MIDDLE_LANE % TILE + 0.5)
    u, v, depth = _on_face(face, x, floats(row * TILE + MIDDLE_LANE // TILE + 0.5))
    across = most(magnitude(face.uw[0] - u * face.w[0]), magnitude(face.uw[1] - u * face.w[1]))
    down = most(magnitude(face.vw[0] - v * face.w[0]), magnitude(face.vw[1] - v * face.w[1]))
    return across * depth, down * depth


@kernel(**INLINE)
def _keep_places(face: Record, due: int, first: int, row: int, work: Array) -> None:
    while due:
        k, due = next_bit(due)
        x, y = tile_centres(first + k, row)
        u, v, _ = _on_face(face, x, y)
        store(work, _own(k, _U), u)
        store(work, _own(k, _V), v)


@kernel(**INLINE)
def _look_up_image(face: Record, image: Array, due: int, first: int, row: int, work: Array) -> None:
    across, down = _steps(face, first, row)
    footprints = most(down, across * (IMAGE_COLUMNS / IMAGE_ROWS))
    store(work, _FOOTPRINT * LANES, footprints)
    # Seen from nearby, all of a tile lies in four by four texels, which saves gathers.
    low, high = _bounds(face, first, row)
    left = floats(ints(least(most(fused(low[0], IMAGE_COLUMNS, -0.5), 0.0), IMAGE_COLUMNS - TILE)))
    top = floats(ints(least(most(fused(low[1], IMAGE_ROWS, -0.5), 0.0), IMAGE_ROWS - TILE)))
    reach = most(fused(high[0], IMAGE_COLUMNS, -0.5) - left, fused(high[1], IMAGE_ROWS, -0.5) - top)
    near = due & bits(most(reach, footprints * (2 * IMAGE_ROWS)) < TILE - 1)
    store(work, _LEFT * LANES, left)
    store(work, _TOP * LANES, top)
    due, waiting = due & ~near, near
    while waiting:
        k, waiting = next_bit(waiting)
        for below in range(-1, TILE + 1):  # and what the next row of tiles may read
            prefetch(
                image, (int(work[_TOP * LANES + k]) + below) * IMAGE_COLUMNS + int(work[_LEFT * LANES + k])
            )
    while near:
        k, near = next_bit(near)
        column, line = work[_LEFT * LANES + k], work[_TOP * LANES + k]
        x = least(most(fused(load(work, _own(k, _U)), IMAGE_COLUMNS, -0.5 - column), 0.0), 2.9999)
        y = least(most(fused(load(work, _own(k, _V)), IMAGE_ROWS, -0.5 - line), 0.0), 2.9999)
        texels = load_tile(image, int(line) * IMAGE_COLUMNS + int(column), IMAGE_COLUMNS)
        at = ints(x) | ints(y) << 2
        corners = (
            permute(texels, at),
            permute(texels, at + 1),
            permute(texels, at + 4),
            permute(texels, at + 5),
        )
        store_triple(work, _own(k, _TEXTURE), blend_colors(corners, x - ints(x), y - ints(y)))
    while due:
        k, due = next_bit(due)
        u, v = load(work, _own(k, _U)), load(work, _own(k, _V))
        store_triple(work, _own(k, _TEXTURE), image_at(image, work[_FOOTPRINT * LANES + k], u, v))


@kernel(**INLINE)
def _look_up_wood(face: Record, wood: Array, due: int, first: int, row: int, work: Array) -> None:
    (rows, fades), waiting = wood_levels(_steps(face, first, row)[1]), due
    store(work, _ROWS * LANES, rows)
    store(work, _FADE * LANES, fades)
    while waiting:
        k, waiting = next_bit(waiting)
        u, v = load(work, _own(k, _U)), load(work, _own(k, _V))
        index, right, down = wood_place(work[_ROWS * LANES + k], u, v)
        store(work, _own(k, _TEXTURE), index)
        store(work, _own(k, _TEXTURE + 1), right)
        store(work, _own(k, _TEXTURE + 2), down)
        for corner in (0, LANES - 1):
            prefetch(wood, int(work[_own(k, _TEXTURE) + corner]))
    while due:
        k, due = next_bit(due)
        index, right, down = load_triple(work, _own(k, _TEXTURE))
        value = blend_quad(gather(wood, ints(index)), right, down)
        fade = work[_FADE * LANES + k]
        if fade > 0:
            u, v = load(work, _own(k, _U)), load(work, _own(k, _V))
            coarser = wood_at(wood, work[_ROWS * LANES + k] / 2, u, v)
            value = fused(coarser - value, fade, value)
        store(work, _own(k, _TEXTURE), value)


@kernel(**INLINE)
def _color(table: Record, is_image: bool, work: Array, tile: int) -> Triple:
    if is_image:
        return load_triple(work, _own(tile, _TEXTURE))
    return add_scaled(table.color, minus(table.ink, table.color), load(work, _own(tile, _TEXTURE)))
