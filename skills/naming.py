"""Words for blocks, such that each fits one block of its scene and no other."""

from collections.abc import Collection, Sequence

from blockfactory.planner.glyphs import lookalikes, spoken
from blockfactory.planner.orientations import up_face
from blockfactory.planner.scene import Block, Scene
from blockfactory.skills.skill import Streams

# A block's glyph is the one that it starts with on top, which can be seen from any side.
_BY_COLOR = ("the {color} {noun}",)
_BY_GLYPH = ("the {glyph} {noun}", "the {noun} with {spoken}", "the {noun} marked with {spoken}")
_BY_BOTH = ("the {color} {glyph} {noun}", "the {color} {noun} with {spoken}")
_ALWAYS_CLEAR = "the {color} {noun} with {spoken} on top"
# Colour is the easiest to see, so it is the commonest way to name a block.
_STYLES = (_BY_COLOR, _BY_COLOR, _BY_GLYPH, _BY_BOTH)


def top_glyph(block: Block) -> str:
    return block.faces[up_face(block.pose)]


def name_blocks(scene: Scene, streams: Streams, count: int, by_color: bool = False) -> list[str]:
    """Noun phrases for the scene's first blocks, all in one style where that is unambiguous."""
    template = streams.choice("naming", _BY_COLOR if by_color else streams.choice("naming", _STYLES))
    are_cubes = all(min(block.size) == max(block.size) for block in scene.blocks)
    noun = streams.choice("naming", ("block", "block", "cube" if are_cubes else "block"))
    return [_name(scene, block, (template, _BY_BOTH[0]), noun) for block in scene.blocks[:count]]


def plain_names(scene: Scene) -> list[str]:
    """For every block, by its colour if that will do. Only distractors can share a name."""
    return [_name(scene, block, (*_BY_COLOR, _BY_BOTH[0]), "block") for block in scene.blocks]


def _name(scene: Scene, block: Block, templates: Collection[str], noun: str) -> str:
    others, glyph = [other for other in scene.blocks if other is not block], top_glyph(block)
    chosen = next((each for each in templates if _singles_out(each, block, others)), _ALWAYS_CLEAR)
    return chosen.format(color=block.color, glyph=glyph, spoken=spoken(glyph), noun=noun)


def _singles_out(template: str, block: Block, others: Sequence[Block]) -> bool:
    return not any(
        ("{color}" not in template or other.color == block.color)
        and (template in _BY_COLOR or lookalikes(top_glyph(block)).intersection(other.faces))
        for other in others
    )


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
