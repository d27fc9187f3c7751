"""How bright a surface is, before shadows."""

from blockfactory.planner.compiled import kernel
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.simd import INLINE, Lanes, floats, ints, least, most
from blockfactory.render.raster.vectors import Triple, add_scaled, dot, scaled


@kernel(**INLINE)
def sky_share(normal: Triple) -> Lanes:
    """1 for a surface that faces up. The room is open toward the viewer, who needs to read the letters."""
    return normal[2] * 0.11 + normal[0] * 0.15 + normal[1] * 0.03 + 0.89


@kernel(**INLINE)
def sun_share(normal: Triple, direction: Triple) -> Lanes:
    """The cosine between a unit normal and the direction toward the sun; 0 for a surface facing away."""
    return most(dot(normal, direction), 0.0)


@kernel(**INLINE)
def lit(color: Triple, light: Record, sky: Lanes, sun: Lanes) -> Triple:
    """A surface's colour under these shares of the sky's and the sun's light, for a LIGHTING record."""
    total = add_scaled(scaled(light.sky, sky), light.sun, sun)
    return color[0] * total[0], color[1] * total[1], color[2] * total[2]


@kernel(**INLINE)
def pack(color: Triple) -> Lanes:
    """Pixels as 0xBBGGRR."""
    return _byte(color[0]) | _byte(color[1]) << 8 | _byte(color[2]) << 16


@kernel(**INLINE)
def _byte(value: Lanes) -> Lanes:
    return least(most(ints(value + 0.5), 0), 255)


@kernel(**INLINE)
def channels(word: Lanes) -> Triple:
    """The three low bytes, as floats: the reverse of `pack`."""
    return floats(word & 255), floats(word >> 8 & 255), floats(word >> 16 & 255)
