"""The colour of each kind of surface in the sky's and the sun's light, as the fragments of tiles."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.raster.lights import sky_share, sun_share
from blockfactory.render.raster.memory import load, store
from blockfactory.render.raster.mipmaps import GLYPH_SIZE, WOOD_ROWS, glyph_at, level_for, wood_at
from blockfactory.render.raster.objects import OPEN_STEPS
from blockfactory.render.raster.records import BLOCK, FIRST_BLOCK_BOX, Record
from blockfactory.render.raster.room import rays
from blockfactory.render.raster.samples import LEAST_FACE
from blockfactory.render.raster.simd import (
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
    magnitude,
    most,
    permute,
    pick,
    root,
    where,
)
from blockfactory.render.raster.triangles import LIGHT_STEPS, TINT_STEPS
from blockfactory.render.raster.vectors import (
    MIDDLE_LANE,
    SAMPLE_OFFSETS,
    SAMPLES,
    Triple,
    add_scaled,
    dot,
    filled_in,
    linear,
    load_triple,
    mix,
    saturate,
    scaled,
    store_triple,
)

_BEVEL = 0.045  # the share of a block's face that is rounded and bare, along each edge
_GRAIN_SCALE = 1.6  # of the wood texture's side, per metre of a block


@kernel(**INLINE)
def _light(fragment: Record, color: Triple, light: Record, sky: Lanes, sun: Lanes) -> None:
    for k in range(3):
        store(fragment.by_sky, k * LANES, color[k] * light.sky[k] * sky)
        store(fragment.by_sun, k * LANES, color[k] * light.sun[k] * sun)
    fragment.in_shadow &= bits(sun > 0.0) != 0


@kernel(**INLINE)
def robot_fragment(
    fragment: Record, samples: Record, view: Record, light: Record, x: Lanes, y: Lanes
) -> bool:
    """Fills in the robot's part of a tile's pixels (x, y). False if it has none."""
    lights, tints, count, nearest = ints(0), ints(0), floats(0.0), floats(1e-3)
    for sample in range(SAMPLES):
        code = load(samples.codes, sample * LANES)
        mine = code >= 0
        lights += where(mine, code & 0xFF00FF, 0)
        tints += where(mine, code >> 8 & 0xFF00FF, 0)
        count += where(mine, 1.0, 0.0)
        nearest = where(mine, most(nearest, load(samples.depths, sample * LANES)), nearest)
    point = add_scaled(view.eye, rays(view, x, y), 1.0 / filled_in(nearest, count > 0.0))
    store_triple(fragment.point, 0, point)
    store_triple(fragment.normal, 0, (0.0, 0.0, 0.0))
    store(fragment.own, 0, -1)
    scale, step = (255 / TINT_STEPS) / most(count, 1.0), 1 / LIGHT_STEPS / SAMPLES
    red, blue = (tints & 0xFFFF) * scale, (tints >> 16) * scale
    fragment.in_shadow = True
    _light(
        fragment, (red, 3 * 255 - red - blue, blue), light, (lights & 0xFFFF) * step, (lights >> 16) * step
    )
    return bits(count > 0.0) != 0


@kernel(**INLINE)
def _unit(vector: Triple) -> Triple:
    return scaled(vector, 1.0 / root(dot(vector, vector) + 1e-12))


@kernel(**INLINE)
def object_fragment(
    fragment: Record, samples: Record, paints: Array, boxes: Array, view: Record, x: Lanes, y: Lanes
) -> bool:
    """The same for the objects, but for their colours: `finish_object` works those out from the rest."""
    normals, words = (ints(0), ints(0)), (ints(0), ints(0))  # sums of bytes, two in a word
    count, nearest, front, seen = floats(0.0), floats(1e-3), ints(0), ints(0)
    for sample in range(SAMPLES):
        at = sample * LANES
        code = load(samples.codes, at)
        mine = code < LEAST_FACE
        normal, word, depth = (
            where(mine, code, 0),
            where(mine, load(paints, at), 0),
            where(mine, load(samples.depths, at), 0.0),
        )
        normals = normals[0] + (normal & 0xFF00FF), normals[1] + (normal >> 8 & 255)
        words = words[0] + (word & 0xFF00FF), words[1] + (word >> 8 & 0xFF00FF)
        count, seen = count + where(mine, 1.0, 0.0), seen | where(mine, 1 << (code >> 24 & 15), 0)
        front, nearest = where(depth > nearest, code, front), most(nearest, depth)
    normal = floats(normals[0] & 0xFFFF), floats(normals[1]), floats(normals[0] >> 16)
    store_triple(fragment.normal, 0, _unit(add_scaled(normal, (-127.5, -127.5, -127.5), count)))
    ray = rays(view, x, y)
    store_triple(fragment.point, 0, add_scaled(view.eye, ray, 1.0 / filled_in(nearest, count > 0.0)))
    slot = filled_in(front >> 24 & 15, count > 0.0)
    store(fragment.own, 0, slot + FIRST_BLOCK_BOX)
    first = pick(slot, 0)
    is_alone = not bits((seen & ~(1 << first)) > 0)
    fragment.casters &= ~((boxes[first + FIRST_BLOCK_BOX].is_convex & is_alone) << first + FIRST_BLOCK_BOX)
    store_triple(
        fragment.by_sky, 0, (floats(words[0] & 0xFFFF), floats(words[1] & 0xFFFF), floats(words[0] >> 16))
    )
    store_triple(fragment.by_sun, 0, _unit(scaled(ray, -1.0)))
    store(fragment.sky, 0, (words[1] >> 16) / (most(count, 1.0) * OPEN_STEPS))
    store(fragment.sun, 0, count)
    return bits(count > 0.0) != 0


@kernel(**INLINE)
def finish_object(fragment: Record, finishes: Array, light: Record) -> None:
    """`finishes` has each slot's gloss, and then for each 1 if it is of metal."""
    normal, paint = load_triple(fragment.normal, 0), load_triple(fragment.by_sky, 0)
    to_eye, openness, count = load_triple(fragment.by_sun, 0), load(fragment.sky, 0), load(fragment.sun, 0)
    own = load(fragment.own, 0)
    gloss = as_floats(permute(as_ints(load(finishes, 0)), own - FIRST_BLOCK_BOX))
    metal = as_floats(permute(as_ints(load(finishes, LANES)), own - FIRST_BLOCK_BOX))
    facing, head_on = sun_share(normal, light.direction), saturate(dot(normal, to_eye))
    # A mirror shows the bright ceiling, and the darker table below it.
    ceiling = saturate((normal[2] * head_on * 2.0 - to_eye[2]) * 0.9 + 0.35)
    diffuse = sky_share(normal) * (0.84 + 0.16 * head_on)
    ambient, direct = diffuse + (0.45 + 0.95 * ceiling - diffuse) * metal * 0.8, facing * (1.0 - 0.55 * metal)

    broad = saturate(dot(normal, _unit(add_scaled(to_eye, light.direction, 1.0))))
    for _ in range(4):
        broad *= broad
    tight, grazing = (broad * broad) * (broad * broad), (1.0 - head_on) * (1.0 - head_on)
    highlight = (broad * 0.35 + tight * tight * gloss * 2.5) * gloss * least(facing * 4.0, 1.0)
    sheen = gloss * ceiling * (0.05 + 0.45 * grazing * grazing)
    tint = mix(scaled((255.0, 255.0, 255.0), count), paint, metal * 0.6)
    for k in range(3):
        by_sky, by_sun = (
            fused(paint[k], ambient, tint[k] * sheen),
            fused(paint[k], direct, tint[k] * highlight),
        )
        store(fragment.by_sky, k * LANES, by_sky * (openness * (light.sky[k] / SAMPLES)))
        store(fragment.by_sun, k * LANES, by_sun * (light.sun[k] / SAMPLES))
    fragment.in_shadow &= bits(facing * count > 0.0) != 0


@kernel(**INLINE)
def face_fragment(
    fragment: Record,
    face: Record,
    boxes: Array,
    light: Record,
    wood: Array,
    glyphs: Array,
    share: Lanes,
    x: Lanes,
    y: Lanes,
) -> None:
    """Fills in the part of a box's face, which covers this share of the pixels (x, y)."""
    box = boxes[face.box]
    depth = 1.0 / most(linear(face.w, x, y), 1e-3)
    u, v = saturate(linear(face.uw, x, y) * depth), saturate(linear(face.vw, x, y) * depth)
    # How u and v change from one pixel to the next, across and down.
    du = (face.uw[0] - u * face.w[0]) * depth, (face.uw[1] - u * face.w[1]) * depth
    dv = (face.vw[0] - v * face.w[0]) * depth, (face.vw[1] - v * face.w[1]) * depth
    point = add_scaled(add_scaled(face.corner, face.right, u * face.width), face.down, v * face.height)
    store_triple(fragment.point, 0, point)
    store_triple(fragment.normal, 0, face.normal)
    store(fragment.own, 0, -1)
    fragment.casters, fragment.in_shadow = fragment.casters & ~(1 << face.box) | box.under, face.in_shadow
    normal = floats(face.normal[0]), floats(face.normal[1]), floats(face.normal[2])
    color = floats(box.color[0]), floats(box.color[1]), floats(box.color[2])
    if box.material == BLOCK:
        color, normal = _block(face, box, light, wood, glyphs, u, v, du, dv)
    _light(fragment, color, light, sky_share(normal) * share, sun_share(normal, light.direction) * share)


@kernel(**INLINE)
def _block(
    face: Record,
    box: Record,
    light: Record,
    wood: Array,
    glyphs: Array,
    u: Lanes,
    v: Lanes,
    du: tuple[Lanes, Lanes],
    dv: tuple[Lanes, Lanes],
) -> tuple[Triple, Triple]:
    """Painted wood with a glyph and worn, rounded edges: its colour and its normal."""
    step_u, step_v = most(magnitude(du[0]), magnitude(du[1])), most(magnitude(dv[0]), magnitude(dv[1]))
    side, wide, tall = min(face.width, face.height), face.wide, face.tall
    footprint = max(pick(step_u, MIDDLE_LANE) * wide, pick(step_v, MIDDLE_LANE) * tall)
    glyph_u, glyph_v = (u - 0.5) * wide + 0.5, (v - 0.5) * tall + 0.5
    if footprint < 1 / 48:
        level = level_for(GLYPH_SIZE, 1.4 * footprint)
        ink = glyph_at(glyphs, face.glyph, level, glyph_u, glyph_v)
        if footprint < 1 / GLYPH_SIZE:
            # Enlarged, the outline stays one pixel wide.
            ink = saturate(0.5 + (ink - 0.5) / (footprint * GLYPH_SIZE + 1e-3))
    else:
        # Several lookups in a finer level keep a small or slanted glyph sharp.
        level, ink = level_for(GLYPH_SIZE, footprint / 2), floats(0.0)
        for sample in range(SAMPLES):
            across, down = SAMPLE_OFFSETS[sample, 0], SAMPLE_OFFSETS[sample, 1]
            shift_u, shift_v = (du[0] * across + du[1] * down) * wide, (dv[0] * across + dv[1] * down) * tall
            ink += glyph_at(glyphs, face.glyph, level, glyph_u + shift_u, glyph_v + shift_v)
        ink *= 1 / SAMPLES

    bare_u, bend_u = _edge(u, step_u, wide)
    bare_v, bend_v = _edge(v, step_v, tall)
    color = mix(mix(box.color, box.ink, ink), light.block_wood, most(bare_u, bare_v))
    grain_u, grain_v = (
        u * (face.width * _GRAIN_SCALE) + box.grain * 0.8,
        v * (face.height * _GRAIN_SCALE) + box.grain * 0.8,
    )
    grain_rows = WOOD_ROWS >> level_for(WOOD_ROWS, footprint * side * 1.4 * _GRAIN_SCALE)
    grain = wood_at(wood, grain_rows, grain_u, grain_v)
    normal = add_scaled(add_scaled(face.normal, face.right, bend_u), face.down, bend_v)
    return scaled(color, 1.05 - 0.2 * grain), scaled(normal, 1.0 - 0.25 * (bend_u * bend_u + bend_v * bend_v))


@kernel(**INLINE)
def _edge(place: Lanes, step: Lanes, length: float) -> tuple[Lanes, Lanes]:
    """How much of a pixel's part of the face is bevel, and how far the surface has turned there."""
    inset, scale = least(place, 1.0 - place), length * (1 / _BEVEL)
    low, high = most(inset - step * 0.5, 0.0) * scale, (inset + step * 0.5) * scale
    if not bits(low < 1.0):
        return floats(0.0), floats(0.0)
    share = saturate((1.0 - low) / (high - low))
    turn = share * saturate(1.0 - (low + least(high, 1.0)) * 0.5)
    return share, where(place < 0.5, 0.0 - turn, turn)
