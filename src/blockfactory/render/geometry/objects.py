"""The triangles, colours and finish of objects that are no blocks, for both renderers."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import COLORS, Block
from blockfactory.planner.shapes.form import Form
from blockfactory.planner.shapes.materials import MATERIALS, PAINT, Material
from blockfactory.planner.shapes.surface import area_vectors, unique_rows
from blockfactory.render.geometry.meshes import bounding_balls, coherent_order
from blockfactory.render.geometry.surfaces import in_lanes, smooth_normals, unit
from blockfactory.render.raster.mipmaps import IMAGE_COLUMNS, IMAGE_ROWS, WOOD_COLUMNS, WOOD_ROWS
from blockfactory.render.textures.atlas import wood
from blockfactory.render.textures.images import color_mipmaps
from blockfactory.render.textures.printing import printed

_WHITE = (255, 255, 255)
_WAYS = unit(np.array([way for way in np.ndindex(7, 7, 7) if {0, 6} & set(way)]) - 3.0)
_DEEPEST = 0.42  # of the sky that the bottom of a deep hollow loses
_FLAT = 1e-4  # metres
_PLANK = slice(2 * WOOD_ROWS // 7 + 4, 4 * WOOD_ROWS // 7 - 4)


class Finish(NamedTuple):
    """A form, and how its surface is treated."""

    form: Form
    has_grain: bool = False
    ground: str = ""  # the colour between the patches of a printed shape


class Drawn(NamedTuple):
    """An object's surface in its own frame, with a value for each corner of each triangle."""

    corners: Array
    normals: Array
    openness: Array  # the share of the sky that its own hollows leave
    uv: Array
    image: Image.Image | None  # which its colour multiplies
    is_convex: bool


class Grouped(NamedTuple):
    """The same as `raster.objects` reads it."""

    groups: Array
    balls: Array
    texels: Array  # empty for none
    radius: float
    fullness: float
    is_convex: bool


def material_of(block: Block) -> Material:
    """Its own, or else paint."""
    return MATERIALS.get(block.material or "", PAINT)


def color_of(block: Block) -> tuple[int, int, int]:
    """What its texture, if any, is multiplied by."""
    return COLORS[block.color] if block.color and not block.form.shape.is_printed else _WHITE


def finish_of(block: Block) -> Finish:
    """All that its mesh and texture depend on."""
    return Finish(block.form, material_of(block).has_grain, block.color * block.form.shape.is_printed)


@lru_cache(maxsize=64)
def drawn(finish: Finish) -> Drawn:
    """Its surface, with smooth normals."""
    form, has_grain, ground = finish
    corners, uv, texture, patches = form.shape.surface(form.size)
    corners, image = corners.astype(float), None if texture is None else Image.fromarray(texture)
    if ground:
        image = printed(patches, COLORS[ground])
    if has_grain:
        x, y, z = np.moveaxis(corners / max(form.size), -1, 0)
        uv, image = np.stack([0.25 * x, 0.7 * y + 0.4 * z], axis=-1) + 0.5, _grain()
    first, same = unique_rows(corners.reshape(-1, 3))
    points = corners.reshape(-1, 3)[first]
    along = _WAYS @ points.T
    outermost = points[along.argmax(axis=1)]
    sunk = np.subtract(along.max(axis=1, keepdims=True), along, along).min(axis=0) / sorted(form.size)[1]
    openness = 1 - _DEEPEST * np.clip(2.2 * sunk - 0.05, 0, 1)[same].reshape(-1, 3)
    is_convex = openness.min() == 1 and _is_convex(corners, outermost)
    uv = corners[..., :2] if uv is None else uv
    return Drawn(corners, smooth_normals(corners), openness, uv, image, is_convex)


@lru_cache(maxsize=64)
def grouped(finish: Finish) -> Grouped:
    """Its surface for the rasteriser."""
    corners, normals, openness, uv, image, is_convex = drawn(finish)
    is_filtered = (np.ptp(uv, axis=1) * (IMAGE_COLUMNS, IMAGE_ROWS)).round(2) != 1
    columns = corners, normals, openness, uv[..., 0], uv[..., 1], is_filtered.any(axis=1)
    rows = np.column_stack([each.reshape(len(corners), -1) for each in columns])
    groups = in_lanes(rows[coherent_order(corners)])
    # The furthest point toward each corner of its box tells a box from a ball.
    diagonals = np.abs(corners / finish.form.size).sum(axis=-1).max() / 1.5
    return Grouped(
        groups,
        bounding_balls(groups),
        _grain_texels() if finish.has_grain else _texels(image),
        float(np.linalg.norm(corners, axis=-1).max()),
        float(np.clip((diagonals - 3**-0.5) / (0.95 - 3**-0.5), 0, 1)),
        is_convex,
    )


def _is_convex(corners: Array, outermost: Array) -> bool:
    """Whether none of a surface's outermost points stands out of any triangle's plane."""
    normals = unit(area_vectors(corners))
    return bool(((outermost @ normals.T).max(axis=0) - (normals * corners[:, 0]).sum(axis=1) < _FLAT).all())


def _texels(image: Image.Image | None) -> Array:
    return (
        np.empty(0, np.int32) if image is None else color_mipmaps(image.resize((IMAGE_COLUMNS, IMAGE_ROWS)))
    )


@cache
def _grain() -> Image.Image:
    """Stained wood: two planks' grain, which darkens the colour."""
    dark = (wood()[: WOOD_ROWS * WOOD_COLUMNS] & 255).reshape(WOOD_ROWS, -1)[_PLANK]
    shades = np.clip(270 - dark[..., None] * np.array([0.55, 0.7, 0.85]), 0, 255)
    return Image.fromarray(shades.astype(np.uint8)).resize((IMAGE_COLUMNS, IMAGE_ROWS))


@cache
def _grain_texels() -> Array:
    return _texels(_grain())
