"""Reads depth and segmentation out of the samples, at the pixels' centres."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.faces import sample_faces
from blockfactory.render.raster.memory import gather, load, store
from blockfactory.render.raster.room import rays, room_nearness
from blockfactory.render.raster.samples import LEAST_FACE, PASSING, ROOM
from blockfactory.render.raster.simd import HOT, LANES, most, where
from blockfactory.render.raster.vectors import TILE, tile_centres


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
