"""Depth and segmentation in colours, and the keys to those."""

import colorsys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Block
from blockfactory.planner.shapes.orientations import up_face

_NEAR, _FAR = 0.06, 3.0  # metres: the ends of depth's colour scale, which is logarithmic
_TICKS = 0.1, 0.2, 0.5, 1.0, 2.0
_FIXTURES = "room", "table", "robot"  # the first ids; each slot's follows
_IDS = np.array([(24, 26, 32), (70, 76, 88), (200, 204, 212)] + [
    [255 * part for part in colorsys.hsv_to_rgb(slot * 0.382 % 1, 0.75, 0.95)] for slot in range(253)
], np.uint8)  # fmt: skip


def visible(pictures: Array, kind: str) -> Array:
    """RGB bytes for [..., channels] pictures of `color`, `depth` in metres, or `segmentation`."""
    if kind == "depth":
        return _depth_colors(_along_scale(pictures[..., 0]))
    return _IDS[pictures[..., 0]] if kind == "segmentation" else pictures


def depth_scale() -> dict[str, Any]:
    """Colours at even steps from near to far, and ticks with their share of the way."""
    return {
        "colors": list(map(_css, _depth_colors(np.linspace(0, 1, 33)))),
        "ticks": [{"metres": each, "along": float(_along_scale(np.array(each)))} for each in _TICKS],
    }


def segmentation_key(objects: Sequence[str]) -> list[dict[str, Any]]:
    """The colours of each thing, given a name for each slot. Slots of one name, as tubing has, are joined."""
    colors = defaultdict(list)
    for name, color in zip((*_FIXTURES, *objects), _IDS, strict=False):
        colors[name].append(_css(color))
    return [{"name": name, "colors": its} for name, its in colors.items()]


def object_name(block: Block) -> str:
    """Its colour and noun, with the glyph that is on top at the start, or its label."""
    mark = block.faces[up_face(block.pose)] if block.faces else block.form.shape.label
    return " ".join(filter(None, [block.color, block.form.shape.noun, mark and f"({mark})"]))


def _along_scale(metres: Array) -> Array:
    return np.log(metres.clip(_NEAR, _FAR) / _NEAR) / np.log(_FAR / _NEAR)


def _depth_colors(shares: Array) -> Array:
    return np.asarray(colormaps["turbo_r"](shares, bytes=True))[..., :3]


def _css(color: Array) -> str:
    return f"#{color.tobytes().hex()}"
