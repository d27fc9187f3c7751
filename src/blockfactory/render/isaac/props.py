"""Turns a scene into the place, size and paint of every prop: the shapes of the furniture and the blocks."""

import hashlib
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from isaaclab.utils.math import quat_from_matrix

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import MAX_BLOCKS, Block, Scene
from blockfactory.render.geometry import stage
from blockfactory.render.geometry.objects import Finish, color_of, drawn, finish_of
from blockfactory.render.isaac.parts import FACE_AXES, MESH_PROP
from blockfactory.render.look import Look
from blockfactory.render.raster.mipmaps import WOOD_COLUMNS, WOOD_ROWS
from blockfactory.render.textures.atlas import Glyphs, wood
from blockfactory.render.textures.glyphs import draw_glyph

# A prop's row: its pose in its body, its half sizes, its colour from 0 to 1, and its texture or -1.
POSE, HALF, COLOR, TEXTURE = slice(0, 7), slice(7, 10), slice(10, 13), 13

_COAT = 4e-5  # metres between wood, paint and ink: less than the 0.1 mm at which a shadow's ray starts
_GLYPH_SPAN = 7 / 8  # of a face's shorter side: all the ink, and none of the bare edge
_UPPER_SIDE = 4
_UNUSED = (0, 0, 0, 0, 0, 0, 1, 1e-6, 1e-6, 1e-6, 0, 0, 0, -1)
_GRAIN = "wood grain"
# Textures are never freed, so all appearances share one for the table, which `postprocess` recolours.
TABLE_TOP = (255, 0, 0), (255, 255, 0)

type Paint = tuple[float, ...]


def poses_of(matrices: Array) -> Array:
    """[..., 4, 4] as x, y, z, qx, qy, qz, qw."""
    turns = quat_from_matrix(torch.tensor(matrices[..., :3, :3])).numpy()
    return np.concatenate([matrices[..., :3, 3], turns], axis=-1)


class Props:
    """Lays out the props of scenes, and uploads each texture the first time that one needs it."""

    def __init__(self, add_texture: Callable[[Array], int]) -> None:
        """`add_texture` takes uint8 RGBA texels, and gives their number."""
        self._add_texture, self._glyphs = add_texture, Glyphs()
        self._textures: dict[tuple[str, Paint, Paint], int] = {}
        self._turns = quat_from_matrix(torch.tensor(FACE_AXES)).numpy()

    def rows(self, scene: Scene, look: Look) -> Array:
        """The painted links, the furniture, the table's top, then each slot's wood, paint, glyphs, mesh."""
        boxes, count = stage.boxes(look, scene, self._glyphs), len(stage.FURNITURE)
        painted = ([each.color for each in link.visuals if each.painted] for link in scene.robot.links)
        colors = (np.array(look.robot or np.multiply(own[0] or 1, 255)) for own in painted if own)
        rows = [_solid(np.zeros(3), np.ones(3), color) for color in colors]
        rows += [_solid(box["centre"], box["half"] - _COAT, box["color"]) for box in boxes[:count]]
        boxes[0]["color"], boxes[0]["ink"] = TABLE_TOP
        top = self._face(boxes[0], _UPPER_SIDE, _GRAIN)
        top[:3] += boxes[0]["centre"]
        rows.append(top)
        for box, block in zip(boxes[count:], scene.blocks, strict=True):
            if not block.faces:
                rows += [*[np.array(_UNUSED)] * MESH_PROP, self._mesh(block)]
                continue
            rows.append(_solid(np.zeros(3), box["half"] - 2 * _COAT, np.array(look.block_wood)))
            rows.append(_solid(np.zeros(3), box["half"] - _COAT, box["color"]))
            for side, glyph in enumerate(block.faces):
                face = self._face(box, side, glyph)
                face[HALF] = _GLYPH_SPAN * face[HALF][:2].min()
                rows.append(face)
            rows.append(np.array(_UNUSED))
        return np.array([*rows, *[_UNUSED] * (MESH_PROP + 1) * (MAX_BLOCKS - len(scene.blocks))], np.float32)

    def _mesh(self, block: Block) -> Array:
        row = _solid(np.zeros(3), np.ones(3), np.array(color_of(block)))
        if image := drawn(finish := finish_of(block)).image:
            name = _GRAIN if finish.has_grain else block.shape
            key = (hashlib.sha256(image.tobytes()).hexdigest() if finish.ground else name), (), ()
            if key not in self._textures:
                self._textures[key] = self._add_texture(np.array(image.convert("RGBA")))
            row[TEXTURE] = self._textures[key]
        return row

    def _face(self, box: Array, side: int, pattern: str) -> Array:
        key = pattern, tuple(box["color"].tolist()), tuple(box["ink"].tolist())
        if key not in self._textures:
            colors = box["color"] + _ink(pattern)[..., None] * (box["ink"] - box["color"])
            texels = np.pad(colors.round(), ((0, 0), (0, 0), (0, 1)), constant_values=255)
            self._textures[key] = self._add_texture(texels.astype(np.uint8))
        axes, half = FACE_AXES[side], box["half"]
        return np.array(
            [*axes[:, 2] * half, *self._turns[side], *half @ np.abs(axes), 1, 1, 1, self._textures[key]]
        )


def _solid(centre: Array, half: Array, color: Array) -> Array:
    return np.array([*centre, 0, 0, 0, 1, *half, *color / 255, -1])


@cache
def _ink(pattern: str) -> Array:
    if pattern == _GRAIN:
        finest = wood()[: WOOD_ROWS * WOOD_COLUMNS] & 255
        # The ray tracer has no mipmaps, and the finest lines would shimmer in a moving camera.
        return finest.reshape(-1, 2, WOOD_COLUMNS).mean(axis=1) / 255
    ink = draw_glyph(pattern)
    margin = round(len(ink) * (1 - _GLYPH_SPAN) / 2)
    return ink[margin:-margin, margin:-margin]


def mesh_keys(scene: Scene) -> list[Finish | None]:
    """For each slot, what gives its mesh; None for a block, or no object."""
    keys = [None if block.faces else finish_of(block) for block in scene.blocks]
    return [*keys, *[None] * (MAX_BLOCKS - len(keys))]


def mesh_vertices(key: Finish) -> Array:
    """For each corner of each triangle its position, its normal and its uv, with v upward."""
    corners, normals, _, uv, *_ = drawn(key)
    return (
        np.concatenate([corners, normals, uv * (1, -1) + (0, 1)], axis=-1).reshape(-1, 8).astype(np.float32)
    )
