"""Draws the letters, digits and pictures on blocks."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from font_fredoka_one import font_files
from PIL import Image, ImageDraw, ImageFont

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Array
from blockfactory.planner.glyphs import DIGITS, ICONS, LETTERS
from blockfactory.render.mipmaps import GLYPH_SIZE

# As shares of a face's shorter side.
_CAP_HEIGHT, _WIDEST, _PICTURE = 0.68, 0.76, 0.80
# The pictures that Font Awesome knows by another name.
_FONT_NAMES = {"apple": "apple-whole", "bird": "crow", "boat": "sailboat"}


def draw_glyph(glyph: str) -> Array:
    """How much ink each texel has, from 0 to 1, with the glyph upright and centred."""
    if glyph in ICONS:
        ink = _picture(_FONT_NAMES.get(glyph, glyph))
    elif glyph in LETTERS or glyph in DIGITS:
        ink = _character(glyph)
    else:
        raise InputError(f"A face cannot show {glyph!r}. It shows A to Z, 0 to 9, or {', '.join(ICONS)}.")
    face = Image.new("L", (GLYPH_SIZE, GLYPH_SIZE))
    face.paste(ink, ((GLYPH_SIZE - ink.width + 1) // 2, (GLYPH_SIZE - ink.height + 1) // 2))
    return np.asarray(face, np.float32) / 255


def _character(character: str) -> Image.Image:
    font = _font(font_files["FredokaOne"])
    left, top, right, bottom = font.getbbox(character)
    scale = min(_CAP_HEIGHT / -font.getbbox("H", anchor="ls")[1], _WIDEST / max(right - left, bottom - top))
    return _printed(character, font, scale)


def _picture(name: str) -> Image.Image:
    font = _font(_font_awesome("ttf"))
    character = chr(int(_code_points()[name], 16))
    return _printed(character, font, _PICTURE / max(_printed(character, font, 1 / GLYPH_SIZE).size))


def _printed(character: str, font: ImageFont.FreeTypeFont, scale: float) -> Image.Image:
    """Cropped to its ink. The scale is the share of a face that one of the font's pixels becomes."""
    canvas = Image.new("L", (2 * GLYPH_SIZE, 2 * GLYPH_SIZE))
    font = font.font_variant(size=round(scale * GLYPH_SIZE**2))
    ImageDraw.Draw(canvas).text((GLYPH_SIZE, GLYPH_SIZE), character, fill=255, font=font, anchor="mm")
    return canvas.crop(canvas.getbbox())


def _font(path: str | Path) -> ImageFont.FreeTypeFont:
    # The basic layout does not depend on which shaping libraries the system has.
    return ImageFont.truetype(path, GLYPH_SIZE, layout_engine=ImageFont.Layout.BASIC)


@cache
def _font_awesome(suffix: str) -> Path:
    # Importing the package would look for Qt.
    folder = Path(str(distribution("qtawesome").locate_file("qtawesome/fonts")))
    (path,) = folder.glob(f"fontawesome6-solid-*.{suffix}")
    return path


@cache
def _code_points() -> dict[str, str]:
    return json.loads(_font_awesome("json").read_text("utf-8"))
