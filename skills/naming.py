"""Words for blocks, such that each fits one block of its scene and no other."""

from collections.abc import Collection, Sequence

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.glyphs import lookalikes, spoken
from blockfactory.planner.orientations import up_face
from blockfactory.planner.scene import Block, Scene
from blockfactory.planner.sight import legible
from blockfactory.skills.skill import Streams

# A block's glyph is the one that it starts with on top or, under another block, one that the front shows.
_BY_COLOR = ("the {color} {noun}",)
_BY_GLYPH = ("the {glyph} {noun}", "the {noun} with {spoken}", "the {noun} marked with {spoken}")
_BY_BOTH = ("the {color} {glyph} {noun}", "the {color} {noun} with {spoken}")
_ALWAYS_CLEAR = "the {color} {noun} with {spoken} on top"
# Colour is the easiest to see, so it is the commonest way to name a block.
_STYLES = (_BY_COLOR, _BY_COLOR, _BY_GLYPH, _BY_BOTH)


def name_blocks(scene: Scene, streams: Streams, count: int, by_color: bool = False) -> list[str]:
    """Noun phrases for the scene's first blocks, all in one style where that is unambiguous."""
    template = streams.choice("naming", _BY_COLOR if by_color else streams.choice("naming", _STYLES))
    are_cubes = all(min(block.size) == max(block.size) for block in scene.blocks)
    noun = streams.choice("naming", ("block", "block", "cube" if are_cubes else "block"))
    start = Arrangement.at_start(scene)
    return [_name(start, block, (template, _BY_BOTH[0], *_BY_COLOR), noun) for block in range(count)]


def plain_names(scene: Scene) -> list[str]:
    """For every block, by its colour if that will do. Only distractors can share a name."""
    start = Arrangement.at_start(scene)
    return [_name(start, block, (*_BY_COLOR, _BY_BOTH[0]), "block") for block in start.blocks]


def _name(start: Arrangement, block: int, templates: Collection[str], noun: str) -> str:
    its, up = start.scene.blocks[block], up_face(start.poses[block])
    others = [other for other in start.scene.blocks if other is not its]
    faces = sorted(legible(start, block) - {up}) if start.covering(block) else [up]
    options = (
        (template, its.faces[face])
        for template in templates
        for face in faces or [up] * (template in _BY_COLOR)
    )
    clear = (option for option in options if _singles_out(*option, its.color, others))
    template, glyph = next(clear, (_ALWAYS_CLEAR, its.faces[up]))
    return template.format(color=its.color, glyph=glyph, spoken=spoken(glyph), noun=noun)


def _singles_out(template: str, glyph: str, color: str, others: Sequence[Block]) -> bool:
    return not any(
        ("{color}" not in template or other.color == color)
        and (template in _BY_COLOR or lookalikes(glyph).intersection(other.faces))
        for other in others
    )


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
