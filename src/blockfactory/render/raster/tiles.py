"""Puts a picture together, one tile of pixels at a time.

Coverage and depth are sampled several times in a pixel, and each surface in it is shaded once. A tile
that shows a single surface skips the samples. Batches of tiles pass through several short loops, since a CPU
overlaps the waits of those and not of a long one.
"""

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.box_shadows import light_past_boxes
from blockfactory.render.raster.changes import backed_faces, box_bits
from blockfactory.render.raster.faces import MAX_FACES, faces_in, sample_faces
from blockfactory.render.raster.lights import channels, pack
from blockfactory.render.raster.materials import face_fragment, finish_object, object_fragment, robot_fragment
from blockfactory.render.raster.memory import gather, load, load_tile, prefetch, store, store_tile
from blockfactory.render.raster.records import COVERED, FRAGMENT, Record
from blockfactory.render.raster.robot_shadow import ShadowMap
from blockfactory.render.raster.room import rays, room_color, room_nearness
from blockfactory.render.raster.samples import BATCH, BLANK, LEAST_FACE, PASSING, ROOM
from blockfactory.render.raster.shadow_lookup import sun_past_robot
from blockfactory.render.raster.simd import HOT, INLINE, LANES, Lanes, bits, floats, most, where
from blockfactory.render.raster.vectors import (
    SAMPLES,
    TILE,
    add_scaled,
    aligned,
    load_triple,
    next_bit,
    scaled,
    store_triple,
    tile_centres,
)

_COLOR = 3 * LANES


@kernel(**INLINE)
def _coverage(samples: Record, code: int) -> Lanes:
    share = floats(0.0)
    for sample in range(SAMPLES):
        share += where(load(samples.codes, sample * LANES) == code, 1 / SAMPLES, 0.0)
    return share


def shading_room() -> tuple[Array, Array, Array]:
    """What `shade_tiles` works in: a batch's fragments, its tiles' colours, and their samples' slots."""
    fragments = aligned(BATCH * (MAX_FACES + 2), FRAGMENT, np.empty)
    return fragments, aligned(BATCH * _COLOR, np.float32), np.zeros(BATCH, np.uint32)


@kernel(**HOT)
def shade_tiles(
    runs: Array,
    marks: Array,
    slots: Array,
    queue: Array,
    faces: Array,
    boxes: Array,
    views: Array,
    lights: Array,
    shadow: ShadowMap,
    wood: Array,
    glyphs: Array,
    backdrop: Array,
    finishes: Array,
    has_background: bool,
    room: tuple[Array, Array, Array],
    picture: Array,
) -> None:
    """Finishes the tiles that are to be shaded, in a packed picture in which `paint_table` has done its part.

    A background stands in for the furniture and the room.
    """
    (fragments, colors, sampled), view, light, width = room, views[0], lights[0], picture.shape[1]
    backed, (casting, shaded) = backed_faces(faces, has_background), box_bits(boxes)
    total = _list_tiles(runs, marks, view, queue)
    for start in range(0, total, BATCH):
        batch, count, with_robot, with_objects = queue[start : min(start + BATCH, total)], 0, 0, 0
        for tile in range(len(batch)):
            _prefetch(slots, queue[min(start + tile + BATCH, total - 1)] >> 32)
            column, row, mark = _parts(batch[tile])
            run, lane, (x, y) = runs[row, column // LANES], column % LANES, tile_centres(column, row)
            waiting, filler = faces_in(run, lane), run.filler[lane]
            mixed = mark != 0 or waiting != 1 << filler >> 1
            sampled[tile] = (
                sample_faces(run, lane, faces, x, y, slots, mark >> 2, PASSING + tile) if mixed else BLANK
            )
            with_robot, with_objects = with_robot | (mark & 1) << tile, with_objects | (mark >> 1 & 1) << tile
            samples, color, behind = (
                slots[sampled[tile]],
                (floats(0.0), floats(0.0), floats(0.0)),
                floats(0.0),
            )
            while waiting:
                number, waiting = next_bit(waiting)
                share = _coverage(samples, ROOM - 1 - number) if mixed else floats(1.0)
                if backed >> number & 1:
                    behind += share
                elif bits(share > 0.0):
                    fragments[count].tile, fragments[count].casters = tile, run.casters[lane] & casting
                    face_fragment(fragments[count], faces[number], boxes, light, wood, glyphs, share, x, y)
                    count += 1
            if not filler:
                share = _coverage(samples, ROOM)
                if has_background:
                    behind += share
                elif bits(share > 0.0):
                    color = scaled(room_color(view, light, backdrop, x, y), share)
            if filler != COVERED:
                color = add_scaled(
                    color, channels(load_tile(picture, TILE * (row * width + column), width)), behind
                )
            store_triple(colors, tile * _COLOR, color)
        while with_robot:
            tile, with_robot = next_bit(with_robot)
            (column, row, _), fragment = _parts(batch[tile]), fragments[count]
            x, y = tile_centres(column, row)
            fragment.tile, fragment.casters = (
                tile,
                runs[row, column // LANES].casters[column % LANES] & casting,
            )
            count += robot_fragment(fragment, slots[sampled[tile]], view, light, x, y)
        first_object = count
        while with_objects:
            tile, with_objects = next_bit(with_objects)
            (column, row, mark), fragment = _parts(batch[tile]), fragments[count]
            (x, y), near = tile_centres(column, row), runs[row, column // LANES].casters[column % LANES]
            fragment.tile, fragment.casters, fragment.in_shadow = tile, near & casting, near & shaded != 0
            count += object_fragment(
                fragment, slots[sampled[tile]], slots[mark >> 2].paints, boxes, view, x, y
            )
        for number in range(first_object, count):
            finish_object(fragments[number], finishes, light)
        _cast_shadows(fragments[:count], boxes, light, shadow)
        for number in range(count):
            fragment = fragments[number]
            color = add_scaled(
                load_triple(colors, fragment.tile * _COLOR),
                load_triple(fragment.by_sky, 0),
                load(fragment.sky, 0),
            )
            store_triple(
                colors,
                fragment.tile * _COLOR,
                add_scaled(color, load_triple(fragment.by_sun, 0), load(fragment.sun, 0)),
            )
        for tile in range(len(batch)):
            column, row, _ = _parts(batch[tile])
            store_tile(
                picture, TILE * (row * width + column), width, pack(load_triple(colors, tile * _COLOR))
            )


@kernel(**INLINE)
def _list_tiles(runs: Array, marks: Array, view: Record, queue: Array) -> int:
    count = 0
    for row in range(view.rows):
        for first in range(0, view.columns, LANES):
            due = np.int64(runs[row, first // LANES].to_shade)
            while due:
                lane, due = next_bit(due)
                queue[count] = (
                    first + lane | row << 16 | np.int64(marks[row * view.stride + first + lane]) << 32
                )
                count += 1
    return count


@kernel(**INLINE)
def _parts(listed: int) -> tuple[int, int, int]:
    """A listed tile's column, row and mark."""
    return listed & 0xFFFF, listed >> 16 & 0xFFFF, listed >> 32 & 0x7FFFFFFF


@kernel(**INLINE)
def _prefetch(slots: Array, mark: int) -> None:
    """The samples of a large picture outgrow the CPU's nearer caches."""
    samples = slots[np.uint32(mark >> 2)]
    for at in range(0, SAMPLES * LANES, LANES):
        prefetch(samples.depths, at)
        prefetch(samples.codes, at)
        prefetch(samples.paints, at * (mark >> 1 & 1))


@kernel(**INLINE)
def _cast_shadows(fragments: Array, boxes: Array, light: Record, shadow: ShadowMap) -> None:
    for number in range(len(fragments)):
        fragment = fragments[number]
        point, normal = load_triple(fragment.point, 0), load_triple(fragment.normal, 0)
        sky, sun = light_past_boxes(
            boxes, np.int64(fragment.casters), shadow.objects, point, normal, load(fragment.own, 0)
        )
        store(fragment.sky, 0, sky)
        store(fragment.sun, 0, sun)
    for number in range(len(fragments)):
        fragment = fragments[number]
        if fragment.in_shadow:
            store(
                fragment.sun,
                0,
                load(fragment.sun, 0) * sun_past_robot(shadow, light, load_triple(fragment.point, 0)),
            )


@kernel(**HOT)
def survey_tiles(
    runs: Array,
    marks: Array,
    slots: Array,
    faces: Array,
    views: Array,
    names: Array,
    depth: Array,
    ids: Array,
) -> None:
    """Fills two pictures from each pixel's first sample. `names` are of robot, room, faces, objects."""
    view, found, objects = views[0], slots[PASSING], 2 + len(faces)
    for row in range(view.rows):
        for column in range(view.columns):
            (x, y), slot = tile_centres(column, row), marks[row * view.stride + column] >> 2
            samples = slots[
                sample_faces(runs[row, column // LANES], column % LANES, faces, x, y, slots, slot, PASSING)
            ]
            code, room = load(samples.codes, 0), room_nearness(view, rays(view, x, y))
            store(found.depths, 0, 1.0 / where(code == ROOM, room, load(samples.depths, 0)))
            name = where(code < LEAST_FACE, objects + (code >> 24 & 15), most(ROOM + 1 - code, 0))
            store(found.codes, 0, gather(names, name))
            for down in range(min(TILE, depth.shape[0] - TILE * row)):
                for across in range(min(TILE, depth.shape[1] - TILE * column)):
                    depth[TILE * row + down, TILE * column + across] = found.depths[TILE * down + across]
                    ids[TILE * row + down, TILE * column + across] = found.codes[TILE * down + across]
