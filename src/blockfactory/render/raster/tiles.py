"""Puts a picture together, one tile of pixels at a time.

Coverage and depth are sampled several times in a pixel, and each surface in it is shaded once. A tile
that shows a single surface skips the samples. Batches of tiles pass through several short loops, since a CPU
overlaps the waits of those and not of a long one.
"""

from typing import NamedTuple

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.box_shadows import light_past_boxes
from blockfactory.render.raster.changes import backed_faces, box_bits
from blockfactory.render.raster.faces import MAX_FACES, faces_in, sample_faces
from blockfactory.render.raster.lights import channels, pack
from blockfactory.render.raster.materials import face_fragment, finish_object, object_fragment, robot_fragment
from blockfactory.render.raster.memory import load, load_tile, prefetch, store, store_tile
from blockfactory.render.raster.records import COVERED, FRAGMENT, Record
from blockfactory.render.raster.robot_shadow import ShadowMap
from blockfactory.render.raster.room import room_color
from blockfactory.render.raster.samples import BATCH, BLANK, OBJECT_DRAWN, PASSING, ROBOT_DRAWN, ROOM
from blockfactory.render.raster.shadow_lookup import sun_past_robot
from blockfactory.render.raster.simd import HOT, INLINE, LANES, Lanes, bits, floats, where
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


class Batch(NamedTuple):
    """Room for some tiles on their way through `shade_tiles`."""

    fragments: Array
    colors: Array  # of each tile, so far
    slots: Array  # that hold each tile's samples, with its faces


class Surfaces(NamedTuple):
    """What a scene's surfaces are made of."""

    wood: Array
    glyphs: Array
    backdrop: Array
    finishes: Array  # of the objects
    has_background: bool  # which then stands in for the furniture and the room


def empty_batch() -> Batch:
    """With a fragment for the robot, the objects and every face in each tile."""
    fragments = aligned(BATCH * (MAX_FACES + 2), FRAGMENT, np.empty)
    return Batch(fragments, aligned(BATCH * _COLOR, np.float32), np.zeros(BATCH, np.uint32))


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
    surfaces: Surfaces,
    batch: Batch,
    picture: Array,
) -> None:
    """Finishes the tiles that are to be shaded, in a packed picture where `paint_table` has done its part."""
    (fragments, colors, _), view, light, width = batch, views[0], lights[0], picture.shape[1]
    backed, (casting, shaded) = backed_faces(faces, surfaces.has_background), box_bits(boxes)
    total, world = _list_tiles(runs, marks, view, queue), (faces, boxes, views, lights, surfaces)
    for start in range(0, total, BATCH):
        tiles, count, with_robot, with_objects = queue[start : min(start + BATCH, total)], 0, 0, 0
        for tile in range(len(tiles)):
            _prefetch(queue[min(start + tile + BATCH, total - 1)], runs, slots)
            count = _begin(tiles[tile], runs, slots, world, backed, casting, picture, batch, tile, count)
            mark = _parts(tiles[tile])[2]
            with_robot |= (mark & ROBOT_DRAWN != 0) << tile
            with_objects |= (mark & OBJECT_DRAWN != 0) << tile
        while with_robot:
            tile, with_robot = next_bit(with_robot)
            (column, row, _), fragment = _parts(tiles[tile]), fragments[count]
            (x, y), near = tile_centres(column, row), runs[row, column // LANES].casters[column % LANES]
            fragment.tile, fragment.casters = tile, near & casting
            count += robot_fragment(fragment, slots[batch.slots[tile]], view, light, x, y)
        first_object = count
        while with_objects:
            tile, with_objects = next_bit(with_objects)
            (column, row, mark), fragment = _parts(tiles[tile]), fragments[count]
            (x, y), near = tile_centres(column, row), runs[row, column // LANES].casters[column % LANES]
            fragment.tile, fragment.casters, fragment.in_shadow = tile, near & casting, near & shaded != 0
            count += object_fragment(
                fragment, slots[batch.slots[tile]], slots[mark >> 2].paints, boxes, view, x, y
            )
        for number in range(first_object, count):
            finish_object(fragments[number], surfaces.finishes, light)
        _cast_shadows(fragments[:count], boxes, light, shadow)
        for number in range(count):
            _add_light(fragments[number], colors)
        for tile in range(len(tiles)):
            column, row, _ = _parts(tiles[tile])
            store_tile(
                picture, TILE * (row * width + column), width, pack(load_triple(colors, tile * _COLOR))
            )


@kernel(**INLINE)
def _begin(
    listed: int,
    runs: Array,
    slots: Array,
    world: tuple[Array, Array, Array, Array, Surfaces],
    backed: int,
    casting: int,
    picture: Array,
    batch: Batch,
    tile: int,
    count: int,
) -> int:
    """Samples a tile's faces and adds their fragments to the `count` so far, which it returns.

    The tile's colour starts with the room, and with what the picture has of the faces that are `backed`.
    """
    (faces, boxes, views, lights, surfaces), (column, row, mark) = world, _parts(listed)
    run, lane, (x, y) = runs[row, column // LANES], column % LANES, tile_centres(column, row)
    waiting, filler = faces_in(run, lane), run.filler[lane]
    mixed = mark != 0 or waiting != 1 << filler >> 1
    batch.slots[tile] = (
        sample_faces(run, lane, faces, x, y, slots, mark >> 2, PASSING + tile) if mixed else BLANK
    )
    samples, color, behind = slots[batch.slots[tile]], (floats(0.0), floats(0.0), floats(0.0)), floats(0.0)
    while waiting:
        number, waiting = next_bit(waiting)
        share = _coverage(samples, ROOM - 1 - number) if mixed else floats(1.0)
        if backed >> number & 1:
            behind += share
        elif bits(share > 0.0):
            fragment, count = batch.fragments[count], count + 1
            fragment.tile, fragment.casters = tile, run.casters[lane] & casting
            face_fragment(
                fragment, faces[number], boxes, lights[0], surfaces.wood, surfaces.glyphs, share, x, y
            )
    if not filler:
        share = _coverage(samples, ROOM)
        if surfaces.has_background:
            behind += share
        elif bits(share > 0.0):
            color = scaled(room_color(views[0], lights[0], surfaces.backdrop, x, y), share)
    if filler != COVERED:
        width = picture.shape[1]
        color = add_scaled(color, channels(load_tile(picture, TILE * (row * width + column), width)), behind)
    store_triple(batch.colors, tile * _COLOR, color)
    return count


@kernel(**INLINE)
def _add_light(fragment: Record, colors: Array) -> None:
    at = fragment.tile * _COLOR
    color = add_scaled(load_triple(colors, at), load_triple(fragment.by_sky, 0), load(fragment.sky, 0))
    store_triple(colors, at, add_scaled(color, load_triple(fragment.by_sun, 0), load(fragment.sun, 0)))


@kernel(**INLINE)
def _list_tiles(runs: Array, marks: Array, view: Record, queue: Array) -> int:
    count = 0
    for row in range(view.rows):
        for first in range(0, view.columns, LANES):
            due = int(runs[row, first // LANES].to_shade)
            while due:
                lane, due = next_bit(due)
                queue[count] = first + lane | row << 16 | int(marks[row * view.stride + first + lane]) << 32
                count += 1
    return count


@kernel(**INLINE)
def _parts(listed: int) -> tuple[int, int, int]:
    """A listed tile's column, row and mark."""
    return listed & 0xFFFF, listed >> 16 & 0xFFFF, listed >> 32 & 0x7FFFFFFF


@kernel(**INLINE)
def _prefetch(listed: int, runs: Array, slots: Array) -> None:
    """The samples of a large picture outgrow the CPU's nearer caches."""
    column, row, mark = _parts(listed)
    run, samples = runs[row, column // LANES], slots[mark >> 2]
    for word in range(2):
        prefetch(run.faces, word * LANES)
    prefetch(run.filler, 0)
    prefetch(run.casters, 0)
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
            boxes, int(fragment.casters), shadow.objects, point, normal, load(fragment.own, 0)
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
