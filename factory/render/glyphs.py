"""Draws the letters, digits and pictures on blocks."""

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.render.mipmaps import GLYPH_SIZE

_CAP_HEIGHT, _WIDEST = 0.68, 0.76  # as shares of a face's shorter side


def draw_glyph(glyph: str) -> Array:
    """How much ink each texel has, from 0 to 1, with the glyph upright and centred."""
    from font_fredoka_one import font_files
    from PIL import Image, ImageDraw, ImageFont

    # The basic layout does not depend on which shaping libraries the system has.
    font = ImageFont.truetype(font_files["FredokaOne"], GLYPH_SIZE, layout_engine=ImageFont.Layout.BASIC)
    left, top, right, bottom = font.getbbox(glyph)
    scale = min(
        _CAP_HEIGHT / -font.getbbox("H", anchor="ls")[1], _WIDEST / max(right - left, bottom - top, 1)
    )
    font = font.font_variant(size=round(scale * GLYPH_SIZE**2))
    canvas = Image.new("L", (2 * GLYPH_SIZE, 2 * GLYPH_SIZE))
    ImageDraw.Draw(canvas).text((GLYPH_SIZE, GLYPH_SIZE), glyph, fill=255, font=font, anchor="mm")
    left, top, right, bottom = canvas.getbbox() or (0, 0, 0, 0)
    x, y = (left + right - GLYPH_SIZE) // 2, (top + bottom - GLYPH_SIZE) // 2
    return np.asarray(canvas.crop((x, y, x + GLYPH_SIZE, y + GLYPH_SIZE)), np.float32) / 255
