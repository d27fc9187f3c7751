"""Textures in colour, for the table top and the backdrop: built-in patterns and users' images."""

from functools import lru_cache

import numpy as np
from PIL import Image

from blockfactory.planner.geometry import Array
from blockfactory.recipe.assets.photos import pixels_of
from blockfactory.recipe.assets.store import asset_content
from blockfactory.render.look import Texture
from blockfactory.render.raster.mipmaps import IMAGE_COLUMNS, IMAGE_ROWS, recolor
from blockfactory.render.raster.records import BACKDROP_HEIGHT, BACKDROP_WIDTH
from blockfactory.render.textures import patterns
from blockfactory.render.textures.atlas import texture_sources
from blockfactory.runtime.prepared import prepared
from blockfactory.skills.axes.appearance import Asset


@lru_cache(maxsize=4)
def texels(texture: Texture | None) -> Array:
    """The mipmaps that `image_at` reads; for no texture, none."""
    if texture is None:
        return np.zeros(0, np.int32)
    plain = _mipmaps(texture.name)
    recolor(plain, np.array(texture.recolor, np.float32).reshape(3, 3), recolored := np.empty_like(plain))
    return recolored


def color_mipmaps(image: Image.Image) -> Array:
    """The same for an RGB image of a texture's size."""
    levels = [image]
    while levels[-1].height > 2:
        levels.append(levels[-1].reduce(2))
    return np.frombuffer(bytearray().join(level.tobytes("raw", "RGBX") for level in levels), "<i4")


def mean_color(texture: Texture) -> Array:
    """The texture's average red, green and blue, from 0 to 255."""
    return texels(texture)[-8:].view(np.uint8).reshape(-1, 4)[:, :3].mean(axis=0)


def fitted(image: Image.Image) -> Image.Image:
    """The largest middle part that has a texture's shape, at a texture's size."""
    shape = BACKDROP_WIDTH / BACKDROP_HEIGHT
    width, height = min(image.width, image.height * shape), min(image.height, image.width / shape)
    left, top = (image.width - width) / 2, (image.height - height) / 2
    box = left, top, left + width, top + height
    return image.resize((IMAGE_COLUMNS, IMAGE_ROWS), Image.Resampling.BICUBIC, box)


@lru_cache(maxsize=20)  # all the built-in ones
def _mipmaps(name: str) -> Array:
    if isinstance(name, Asset):
        return color_mipmaps(fitted(pixels_of(asset_content(name))))
    arrays = prepared(name, lambda: {"pixels": patterns.draw(name)}, texture_sources(), ["numpy", "pillow"])
    return color_mipmaps(Image.fromarray(arrays["pixels"]))
