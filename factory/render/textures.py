"""Wood grain and glyphs. A texture has one channel; colours come from the surface."""

from pathlib import Path

import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.render.mipmaps import GLYPH_SIZE, WOOD_COLUMNS, WOOD_ROWS, mipmaps
from blockfactory.render.prepared import prepared

_PLANKS = 7
_CAP_HEIGHT, _WIDEST = 0.68, 0.76  # as shares of a face's shorter side


def wood() -> Array:
    """Mipmaps of planks that run along the rows: 0 is bare wood, and 255 the darkest grain."""
    sources = [Path(__file__), Path(__file__).with_name("mipmaps.py")]
    return prepared("wood", lambda: {"texels": mipmaps(_planks())}, sources, ["numpy"])["texels"]


class Glyphs:
    """The mipmaps of every glyph that has been asked for, one after another."""

    def __init__(self) -> None:
        self.texels = np.zeros(0, np.int32)
        self._starts: dict[str, int] = {}

    def start(self, glyph: str) -> int:
        if glyph not in self._starts:
            self._starts[glyph] = len(self.texels)
            self.texels = np.concatenate([self.texels, mipmaps(draw_glyph(glyph))])
        return self._starts[glyph]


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


def _planks() -> Array:
    random = np.random.default_rng(3)
    across = (np.arange(WOOD_ROWS)[:, None] + 0.5) / WOOD_ROWS * _PLANKS
    result = np.zeros((WOOD_ROWS, WOOD_COLUMNS))
    for plank in range(_PLANKS):
        rows = across[:, 0].astype(int) == plank
        place = across[rows] - plank
        height = len(place)
        # A saw cuts the tree's rings at a slight angle, which draws them out into long arches.
        depth = 0.1 + 0.7 * _noise(random, height, 1, 3)
        radius = np.sqrt((place - random.uniform(0.1, 0.9)) ** 2 + depth**2)
        ring = (radius * random.uniform(9, 13) + 0.5 * _noise(random, height, 7, 14)) % 1
        late_wood = np.minimum(ring * ring * 1.25, (1 - ring) * 5)
        fibres = 0.22 * _noise(random, height, 90, 50) + 0.2 * _noise(random, height, 24, 7)
        seam = np.clip(1.4 - np.minimum(place, 1 - place) * height, 0, 1)
        result[rows] = random.uniform(-0.12, 0.1) + 0.3 * late_wood + fibres + 0.45 * seam
    return np.clip(result, 0, 1)


def _noise(random: np.random.Generator, height: int, rows: int, columns: int) -> Array:
    """[height, WOOD_COLUMNS] values from 0 to 1 that vary smoothly over a grid of so many cells."""
    values = random.random((rows + 1, columns + 1))
    for cells, size in ((rows, height), (columns, WOOD_COLUMNS)):
        cell, part = np.divmod(np.arange(size) * cells / size, 1)
        eased = (part * part * (3 - 2 * part))[:, None]
        values = (values[cell.astype(int)] * (1 - eased) + values[cell.astype(int) + 1] * eased).T
    return values
