"""Words for blocks, such that each fits one block of its scene and no other."""

from collections.abc import Sequence

from blockfactory.planner.scene import Block, Scene
from blockfactory.skills.skill import Streams

# A letter on a top face can be seen from any side.
ALIKE_WHEN_TURNED = {"M": "W", "W": "M", "N": "Z", "Z": "N", "C": "U", "U": "C", "H": "I", "I": "H"}
_BY_COLOR = ("the {color} {noun}",)
_BY_LETTER = ("the {letter} {noun}", "the {noun} with the letter {letter}", "the {noun} marked {letter}")
_BY_BOTH = ("the {color} {letter} {noun}", "the {color} {noun} marked {letter}")
# Colour is the easiest to see, so it is the commonest way to name a block.
_STYLES = (_BY_COLOR, _BY_COLOR, _BY_LETTER, _BY_BOTH)


def name_blocks(scene: Scene, streams: Streams, count: int) -> list[str]:
    """Noun phrases for the scene's first blocks, all in one style where that is unambiguous."""
    template = streams.choice("naming", streams.choice("naming", _STYLES))
    noun = streams.choice("naming", ("block", "block", "cube"))
    names = []
    for block in scene.blocks[:count]:
        others = [other for other in scene.blocks if other is not block]
        chosen = template if _singles_out(template, block, others) else _BY_BOTH[0]
        names.append(chosen.format(color=block.color, letter=block.faces[0], noun=noun))
    return names


def _singles_out(template: str, block: Block, others: Sequence[Block]) -> bool:
    letters = {block.faces[0], ALIKE_WHEN_TURNED.get(block.faces[0])}
    return not any(
        ("{color}" not in template or other.color == block.color)
        and ("{letter}" not in template or letters.intersection(other.faces))
        for other in others
    )


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
