"""Keeps a scene's objects that are no blocks posed, with their shadow maps up to date, and draws them."""

import math

import numpy as np

from blockfactory.planner.geometry import Array, matrix
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.render.geometry.objects import finish_of, grouped, material_of
from blockfactory.render.geometry.tubes import Tube
from blockfactory.render.raster.direct import direct
from blockfactory.render.raster.object_maps import map_object
from blockfactory.render.raster.object_shadows import MAP_WORDS
from blockfactory.render.raster.objects import draw_object
from blockfactory.render.raster.records import FIRST_BLOCK_BOX, MESH

_map_object, _draw_object = direct(map_object), direct(draw_object)
_BASE, _NO_TEXTURE = np.eye(4), np.empty(0, np.int32)

# The arguments of `draw_object` from `views` to `projection`.
type Target = tuple[Array, Array, Array, Array, Array, Array, Array]


class StagedObjects:
    """`boxes` are the scene's BOX records, whose fields for meshes it fills in."""

    def __init__(self, scene: Scene, boxes: Array) -> None:
        self._boxes, self.finishes = boxes, np.zeros((2, MAX_BLOCKS), np.float32)
        self._meshes = {}
        self._tubes: dict[range, Tube] = {}
        for slot in np.flatnonzero(boxes["material"][FIRST_BLOCK_BOX:] == MESH).tolist():
            material, box = material_of(scene.blocks[slot]), boxes[FIRST_BLOCK_BOX + slot]
            self.finishes[:, slot] = material.gloss, material.is_metal
            box["casts"] = not scene.blocks[slot].form.shape.is_decal
            if scene.blocks[slot].form.shape.link:
                self._add_link(scene, slot)
                continue
            self._meshes[slot] = mesh = grouped(finish_of(scene.blocks[slot]))
            box["map_start"], box["radius"], box["fullness"] = slot * MAP_WORDS, mesh.radius, mesh.fullness
            box["is_convex"] = mesh.is_convex
        self._colors = boxes["color"][FIRST_BLOCK_BOX:].copy()
        self._poses = dict.fromkeys(self._meshes, _BASE)
        self._posed: list[list[float] | None] = [None] * len(scene.blocks)
        self._unmapped: set[int] = set()
        self.rigid = sum(1 << slot for slot in self._meshes)  # a bit for each that is no tube

    def _add_link(self, scene: Scene, slot: int) -> None:
        links, box = scene.links_of(slot), self._boxes[FIRST_BLOCK_BOX + slot]
        half, radius, _ = box["half"]
        box["chain"] = FIRST_BLOCK_BOX + links[0], FIRST_BLOCK_BOX + links[-1]
        box["axis_ends"] = -half + radius * (slot == links[0]), half - radius * (slot == links[-1])
        if slot == links[0]:
            self._tubes[links] = Tube(scene.blocks[links.start : links.stop])

    def pose(self, poses: list[list[float]]) -> None:
        """Their boxes must be posed already."""
        for links, tube in self._tubes.items():
            own = self._boxes[FIRST_BLOCK_BOX:][links.start : links.stop]
            tube.pose(own["centre"], own["axes"])
        for slot in self._meshes:
            if (pose := poses[slot]) != self._posed[slot]:
                length = math.hypot(*pose[3:])
                self._poses[slot] = matrix((*pose[:3], *(each / length for each in pose[3:])))
                self._posed[slot] = pose
                self._unmapped.add(slot)

    def cast_shadows(self, light: Array, maps: Array, work: tuple[Array, Array, Array]) -> None:
        """Draws the maps of those that have moved. `work` is the last arguments of `map_object`."""
        while self._unmapped:
            slot = self._unmapped.pop()
            _map_object(self._meshes[slot].groups, self._boxes, FIRST_BLOCK_BOX + slot, light, maps, *work)

    def draw_rigid(self, slots: int, target: Target, fresh: int, used: int) -> int:
        """Draws the objects with these bits, and returns how many slots of samples are then in use."""
        for slot, (groups, balls, texels, *_) in self._meshes.items():
            if slots >> slot & 1:
                pose = self._poses[slot]
                used = _draw_object(
                    groups, balls, texels, self._colors[slot], slot, pose, *target, fresh, used
                )
        return used

    def draw_flexible(self, target: Target, fresh: int, used: int) -> int:
        """The same for all tubes."""
        for links, tube in self._tubes.items():
            for link, color, groups, balls in tube.pieces:
                used = _draw_object(
                    groups, balls, _NO_TEXTURE, color, links[link], _BASE, *target, fresh, used
                )
        return used
