"""What an attempt really drew, read off its scene and labels, under the keys that a recipe has for it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from blockfactory.dataset.catalog import Row
from blockfactory.planner.glyphs import kind_of
from blockfactory.planner.scene import Block, Scene
from blockfactory.planner.shapes.registry import shape_named
from blockfactory.recipe.extents import Extent, Fixed, Span

_OF_A_BLOCK: dict[str, Callable[[Block], list[Any]]] = {
    "workspace": lambda block: [block.pose[:2]],
    "workspace.x": lambda block: [block.pose[0]],
    "workspace.y": lambda block: [block.pose[1]],
    "block_size": lambda block: list(block.size[1:]),
    "block_aspect": lambda block: [block.size[0] / block.size[1]],
    "container_width": lambda block: [block.size[1]],
    "wall_height": lambda block: [block.size[2]],
    "materials": lambda block: [block.material],
    "mass": lambda block: [block.mass],
    "friction": lambda block: [block.friction],
    "colors": lambda block: [block.color],
    "letters": lambda block: [face for face in _glyphs(block) if kind_of(face) == "letter"],
    "digits": lambda block: [face for face in _glyphs(block) if kind_of(face) == "digit"],
    "icons": lambda block: [face for face in block.faces if kind_of(face) == "picture"],
}


@dataclass(frozen=True)
class Draws:
    """Its methods give every value of a key, such as each block's, or None where nothing is recorded."""

    scene: Scene | None  # None for an attempt that found none
    drawn: Mapping[str, Any]
    look: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, row: Row) -> "Draws":
        """Reads them from a row of meta/episodes."""
        return cls(
            Scene.from_json(json.loads(row["scene"])), json.loads(row["drawn"]), json.loads(row["look"])
        )

    def axis(self, key: str, distractors: bool = True) -> list[Any] | None:
        """The values drawn for a dotted key of the domain. `distractors` says whether theirs count."""
        group, _, inner = key.partition(".")
        if group == "look":
            return _listed(self.look.get(inner))
        if key == "distractors":
            return _listed(self.drawn.get(key))
        if self.scene is None:
            return None
        if key == "table_height":
            return [self.scene.table_height]
        if group in ("dynamics", "style"):
            return _listed(getattr(getattr(self.scene, group), inner)) or [0.0]
        if group == "arm_start":
            return [self._hand[inner]]
        count = len(self.scene.blocks) - self.drawn.get("distractors", 0)
        if key == "clutter":
            return [block.shape for block in self.scene.blocks[count:] if not block.traits]
        if key == "objects":
            shapes = [block.shape for block in self.scene.blocks[:count] if not block.traits]
            # A skill that fills containers adds them itself, and never handles one.
            held = [name for name in shapes if not shape_named(name).is_container]
            return held if "containers" in self.drawn else shapes
        blocks = self._objects[distractors]
        if inner and group != "workspace":  # a trait of equipment
            traits = (getattr(b.form.shape, inner) for b in blocks if group in b.form.shape.axes)
            return [value for value in traits if value is not None]
        drawing = (b for b in blocks if key in b.form.shape.axes or group == "workspace")
        return [value for block in drawing for value in _OF_A_BLOCK[key](block)]

    def parameter(self, key: str, extent: Extent) -> list[Any] | None:
        """The values drawn for a parameter of the skill, if they can be compared with `extent`."""
        # With no distractor, `covered` is not drawn: there is nothing to cover a block with.
        if isinstance(extent, Fixed) or (key == "covered" and self.drawn.get("distractors") == 0):
            return None
        values = _listed(self.drawn.get(key))
        is_number = all(isinstance(value, int | float) for value in values or ())
        return values if is_number or not isinstance(extent, Span) else None

    @cached_property
    def _objects(self) -> tuple[list[Block], list[Block]]:
        """Without the distractors, and with them. Tubing counts once, by the middle that was drawn."""
        assert self.scene
        count = len(self.scene.blocks) - self.drawn.get("distractors", 0)
        middles = {each: self.scene.blocks[self.scene.middle_of(each)] for each in self.scene.objects}
        return [block for each, block in middles.items() if each < count], list(middles.values())

    @cached_property
    def _hand(self) -> dict[str, float]:
        # It imports numba, which most checks of a dataset need not wait for.
        from blockfactory.planner.kinematics import grip_of

        assert self.scene
        return grip_of(self.scene.robot, self.scene.start)._asdict()


def _glyphs(block: Block) -> tuple[str, ...]:
    return block.faces or tuple(block.form.shape.label)


def _listed(value: Any) -> list[Any] | None:
    return None if value is None else list(value) if isinstance(value, list | tuple) else [value]
