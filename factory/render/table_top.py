"""Paints the table top. It fills most of every picture, so it has a pass of its own."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.box_shadows import light_past_boxes
from blockfactory.render.lanes import HOT, LANES, floats, load, magnitude, most, store
from blockfactory.render.lights import lit, pack, sky_share
from blockfactory.render.mipmaps import IMAGE_COLUMNS, IMAGE_ROWS, image_at, wood_between_levels
from blockfactory.render.records import TABLE_TOP
from blockfactory.render.robot_shadow import ShadowMap
from blockfactory.render.shadow_lookup import find_texels, may_be_shaded, sun_on_table
from blockfactory.render.vectors import MIDDLE_LANE, linear, load_triple, mix, saturate, tile_centres

ROW_VALUES = 5  # lanes that are kept for each tile of a row


@kernel(**HOT)
def paint_table(
    tiles: Array,
    faces: Array,
    boxes: Array,
    lights: Array,
    shadow: ShadowMap,
    wood: Array,
    image: Array,
    kept: Array,
    known: Array,
    painted: Array,
) -> None:
    """Writes the pixels of each tile that may show the table top, unless they are there already.

    `image` takes the place of the wood, unless it is empty.
    A row takes several short loops, since a CPU overlaps the waits of those and not of one long loop.
    """
    face, table, light = faces[TABLE_TOP], boxes[0], lights[0]
    up = face.normal[0], face.normal[1], face.normal[2]
    for row in range(tiles.shape[0]):
        shown, table_tiles = tiles[row], known[row]
        for column in range(len(shown)):
            tile = table_tiles[column]
            tile.due = shown[column].faces >> TABLE_TOP & 1 and not (
                tile.plain and not shown[column].casters & ~1 and not may_be_shaded(shadow, tile.texels)
            )
        for column in range(len(shown)):
            if table_tiles[column].due:
                x, y = tile_centres(column, row)
                depth = 1.0 / most(linear(face.w, x, y), 1e-3)
                u, v = saturate(linear(face.uw, x, y) * depth), saturate(linear(face.vw, x, y) * depth)
                step = most(magnitude(face.vw[0] - v * face.w[0]), magnitude(face.vw[1] - v * face.w[1]))
                # The face's right is +y, and its down is +x.
                place = v * face.height + face.corner[0], u * face.width + face.corner[1]
                find_texels(place[0], place[1], table_tiles[column].texels)
                if len(image):
                    # Unlike the wood, an image has detail in both directions.
                    across = most(
                        magnitude(face.uw[0] - u * face.w[0]), magnitude(face.uw[1] - u * face.w[1])
                    )
                    step = most(step, across * (IMAGE_COLUMNS / IMAGE_ROWS))
                for k, value in enumerate((u, v, step * depth)):
                    store(kept, (ROW_VALUES * column + k) * LANES, value)
        for column in range(len(shown)):
            if table_tiles[column].due:
                at = ROW_VALUES * column * LANES
                footprint = kept[at + 2 * LANES + MIDDLE_LANE]
                u, v = load(kept, at), load(kept, at + LANES)
                if len(image):
                    for k, value in enumerate(image_at(image, footprint, u, v)):
                        store(kept, at + (2 + k) * LANES, value)
                else:
                    store(kept, at + 2 * LANES, wood_between_levels(wood, footprint, u, v))
        for column in range(len(shown)):
            if table_tiles[column].due:
                at = ROW_VALUES * column * LANES
                x = load(kept, at + LANES) * face.height + face.corner[0]
                y = load(kept, at) * face.width + face.corner[1]
                shaded = may_be_shaded(shadow, table_tiles[column].texels)
                table_tiles[column].plain = not shaded and not shown[column].casters & ~1
                sun = sun_on_table(shadow, x, y) if shaded else floats(1.0)
                sky, rest = light_past_boxes(
                    boxes, shown[column].casters & ~1, (x, y, floats(face.corner[2])), up
                )
                store(kept, at, sky * sky_share(up))
                store(kept, at + LANES, sun * rest * light.direction[2])
        for column in range(len(shown)):
            if table_tiles[column].due:
                at = ROW_VALUES * column * LANES
                if len(image):
                    color = load_triple(kept, at + 2 * LANES)
                else:
                    color = mix(table.color, table.ink, load(kept, at + 2 * LANES))
                pixels = pack(lit(color, light, load(kept, at), load(kept, at + LANES)))
                store(painted, (row * len(shown) + column) * LANES, pixels)
