"""The layouts and constants that one `@kernel` shares with another."""

from typing import Any

import numpy as np

from blockfactory.render.raster.simd import LANES
from blockfactory.render.raster.vectors import SAMPLES

type Record = Any  # one element of an array with one of the types below

FLOOR_HEIGHT, WALL_X = -0.75, -0.6
ROOM_REACH = 5.0  # metres from the robot's base to the other walls and the ceiling
BACKDROP_WIDTH, BACKDROP_HEIGHT = 1.92, 1.12  # of one copy of its image, which has the table's shape
FLOOR_SHADE, SIDE_SHADE = 0.7, 0.87  # factors on that image, which keep the room's sides apart
SHADOW_FADE = 0.05  # over a background, shadows fade this near to the table's edge, which it does not show
PLAIN, BLOCK, MESH = range(3)  # materials; the last is the box around an object that has its own triangles
FIRST_BLOCK_BOX = 5  # the furniture comes before
TABLE_TOP = 0  # this face's number, kept for it even when it is out of sight

_FLOAT, _INT, _TRIPLE = np.float32, np.int32, (np.float32, 3)


def _layout(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A Look's fields, and what is needed of the scene to cast shadows.
LIGHTING = _layout(
    direction=_TRIPLE,
    sun=_TRIPLE,
    sky=_TRIPLE,
    wall=_TRIPLE,
    floor=_TRIPLE,
    block_wood=_TRIPLE,
    table_height=_FLOAT,
)

BOX = _layout(
    centre=_TRIPLE,
    axes=(_FLOAT, (3, 3)),  # one in each row
    half=_TRIPLE,
    material=_INT,
    color=_TRIPLE,
    ink=_TRIPLE,  # of the glyphs, or of the table's grain
    glyphs=(_INT, 6),  # where each face's texels start
    grain=_FLOAT,
    casts=_INT,  # whether it casts a shadow
    in_shadow=_INT,  # whether the robot may shade it
    under=_INT,  # a bit for each box that may shade it, wherever in the picture it is
    thinness=_FLOAT,  # 1 / its height
    sunward=(_FLOAT, (3, 3)),  # the axes, each turned to the side that is lit
    outline=(_FLOAT, (3, 3)),  # seen from the sun it is a hexagon: the normals of its three pairs of sides
    outline_half=_TRIPLE,
    footprint=(_FLOAT, (2, 2)),  # the ranges of x and y outside which it takes no light from the table top
    # Of a MESH alone:
    map_start=_INT,  # of its two shadow maps
    to_map=(_FLOAT, (3, 4)),  # from the base frame to their column, row and steps away from the sun
    radius=_FLOAT,  # of the ball around it
    is_convex=_INT,  # and so it never shades itself
    fullness=_FLOAT,  # 0 if it is as round as an ellipsoid, and 1 if it fills its box
    # Of a MESH that is a link of a flexible object, and has no maps:
    chain=(_INT, 2),  # the boxes of the first and the last link; zeros for all else
    to_sun=_TRIPLE,
    axis_ends=(_FLOAT, 2),  # along its x axis, of the capsule that casts its shadow
)

# A box's face that a camera sees. A plane holds a, b and c of `a * column + b * row + c`.
FACE = _layout(
    box=_INT,
    glyph=_INT,
    in_shadow=_INT,  # whether the robot may shade it
    corner=_TRIPLE,  # top left, with the glyph upright
    right=_TRIPLE,  # a unit vector
    down=_TRIPLE,
    normal=_TRIPLE,
    width=_FLOAT,
    height=_FLOAT,
    wide=_FLOAT,  # the width in shorter sides
    tall=_FLOAT,
    w=_TRIPLE,  # the plane of 1 / depth
    uw=_TRIPLE,  # the plane of u / depth; u goes from 0 to 1 toward the right
    vw=_TRIPLE,  # the same, downward
    edges=(_FLOAT, (4, 3)),  # steep planes that are positive on the face
    shifts=(_FLOAT, (SAMPLES, 5)),  # how those and `w` differ at each sample from the pixel's centre
)

VIEW = _layout(
    eye=_TRIPLE,
    rays=(_FLOAT, (3, 3)),  # planes of x, y and z of a pixel's ray, as long as one metre of depth
    projection=(_FLOAT, (3, 4)),  # from the base frame to column * depth, row * depth and depth
    focal=_FLOAT,
    low_w=_TRIPLE,  # 1 / the way from the eye to the room's side, against each axis
    high_w=_TRIPLE,  # and along it
    columns=_INT,  # of tiles
    rows=_INT,
    stride=_INT,  # the columns, rounded up to whole runs
)

# Sixteen tiles side by side, with a lane for each.
RUN = _layout(
    faces=(_INT, (2, LANES)),  # a bit for each face that may show, in two words
    filler=(_INT, LANES),  # 1 + the number of a face that covers the whole tile, or 0, or COVERED
    filler_w=(_FLOAT, LANES),  # 1 / depth of its furthest point in the tile
    nearest_w=(_FLOAT, LANES),  # and of the nearest point of any face
    casters=(_INT, LANES),  # a bit for each box that may be in the tile, or shade it
    table_casters=(_INT, LANES),  # of those, the ones that may shade its part of the table top
    # A bit for each tile:
    to_paint=_INT,  # its table top or background is to be painted
    to_shade=_INT,  # all else in it is to be
    in_shadow=_INT,  # the robot may shade its part of the table top
    padding=(_INT, LANES - 3),
)
COVERED = -1  # the robot and the objects hide all else

# The samples of one tile. `samples` tells what they hold.
SLOT = _layout(
    depths=(_FLOAT, SAMPLES * LANES), codes=(_INT, SAMPLES * LANES), paints=(_INT, SAMPLES * LANES)
)

# What one surface shows in a tile, on its way through `shade_tiles`. Colours are times its coverage.
_LANE_TRIPLE = (_FLOAT, 3 * LANES)
FRAGMENT = _layout(
    point=_LANE_TRIPLE,
    normal=_LANE_TRIPLE,
    by_sky=_LANE_TRIPLE,  # its colour in the sky's light, before any shadow
    by_sun=_LANE_TRIPLE,
    sky=(_FLOAT, LANES),  # the shares of those that reach it
    sun=(_FLOAT, LANES),
    own=(_INT, LANES),  # the box of the object that each pixel shows, or -1
    tile=_INT,  # its place in the batch
    casters=_INT,  # a bit for each box that may shade it
    in_shadow=_INT,  # whether the robot may
    padding=(_INT, LANES - 3),
)
