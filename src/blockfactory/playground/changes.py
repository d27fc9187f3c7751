"""Sentences that count from how things lie or lay: relative moves, swaps and undoing."""

import math
import re
from collections.abc import Iterable, Mapping

from blockfactory.planner.arrangement import CONTACT_TOLERANCE, Arrangement, same_pose
from blockfactory.planner.predicates import (
    SIDES,
    At,
    Atop,
    Bridges,
    Goal,
    In,
    InPlaceOf,
    InSlot,
    Oriented,
    Predicate,
    Shifted,
)
from blockfactory.planner.predicates.slotting import occupants
from blockfactory.planner.shapes.orientations import around, bearing, up_face
from blockfactory.planner.spots import STRAY
from blockfactory.playground.listening import Listener, Meaning, Words, rule
from blockfactory.playground.names import BLOCK, Refusal, side_named
from blockfactory.playground.one_block import on_the_table, only_pushed

UNDO = "Undo the last request"
START_OVER = "Put everything back as it was at the start"

_STEP = r"(?:([\d.]+) cm |(a little) |further )?toward the (left|right|front|back)"
# Metres at a `scale` of 1, best first, for a move that states no distance.
_A_LITTLE, _SOME_WAY = (0.04, 0.03, 0.05, 0.025), (0.1, 0.08, 0.12, 0.06, 0.15, 0.05, 0.04, 0.03)


@rule(f"(?P<verb>move|push) (?P<block>{BLOCK}) (?P<steps>{_STEP}(?: and {_STEP})?)")
def shift(listener: Listener, words: Words) -> Meaning:
    """Reads "move the red block 5 cm toward the left". With no distance, it picks one that has room."""
    scene, is_push, steps = listener.start.scene, words["verb"] == "push", re.findall(_STEP, words["steps"])
    block = on_the_table(listener, words["block"], "pushed") if is_push else listener.block(words["block"])
    ways = [SIDES[side_named(side)] for *_, side in steps]
    if len({abs(x) for x, _ in ways}) < len(ways) or len({bool(cm) for cm, *_ in steps}) > 1:
        raise Refusal(
            "A move in two directions goes sideways and lengthways, with a distance for both or none."
        )

    def by(lengths: list[float], roughly: bool) -> Shifted:
        dx, dy = (
            sum(length * way[axis] for length, way in zip(lengths, ways, strict=True)) for axis in (0, 1)
        )
        return Shifted(block, round(dx, 4), round(dy, 4), roughly)

    if steps[0][0]:
        options = [by([float(cm) / 100 for cm, *_ in steps], False)]
        if math.hypot(options[0].dx, options[0].dy) < 2 * scene.tolerance:
            raise Refusal(f"The shortest move is of {200 * scene.tolerance:.2g} cm.")
    else:
        lengths = _A_LITTLE if steps[0][1] else _SOME_WAY
        options = [by([length * scene.scale] * len(ways), True) for length in lengths]
    points = {each: each.point(listener.start) for each in options}
    outside = {each: scene.outside_workspace(*point) for each, point in points.items()}
    best = min(options, key=lambda each: (outside[each], not listener.is_free(block, points[each])))
    if outside[best] > 2 * STRAY:
        raise Refusal(f"There is no room: {listener.name(block)} would leave the arm's workspace.")
    return Meaning(words["verb"], [(best, *only_pushed(listener, block) * is_push)])


@rule(f"swap (?P<first>{BLOCK}) and (?P<second>{BLOCK})")
def swap(listener: Listener, words: Words) -> Meaning:
    """Reads "swap red and blue". In a tower or a container, each takes the other's part."""
    start, (first, second) = listener.start, listener.blocks(words["first"], words["second"])
    stand_in = {first: second, second: first}
    above = (each for block in stand_in if not start.form(block).cavity for each in start.covering(block))
    goal = tuple(
        _held_up(listener, start, block, stand_in) or InPlaceOf(stand_in.get(block, block), block)
        for block in dict.fromkeys([*stand_in, *above])
    )
    return Meaning("move", [goal])


@rule(UNDO.lower(), f"(?P<first>{START_OVER.lower()})")
def undo(listener: Listener, words: Words) -> Meaning:
    """Reads "undo the last request". The arm puts back all that has moved since."""
    if not listener.past:
        raise Refusal("There is nothing to undo.")
    then = listener.past[0 if words["first"] else -1]
    return _restoring(listener, then, listener.start.scene.objects)


@rule(f"put (?P<block>{BLOCK}) back as it was")
def put_back(listener: Listener, words: Words) -> Meaning:
    """Reads "put the red block back as it was", which is before it last moved."""
    block = listener.block(words["block"])
    if then := next((each for each in listener.past[::-1] if has_moved(block, each, listener.start)), None):
        return _restoring(listener, then, [block])
    raise Refusal(f"{listener.name(block).capitalize()} has not been moved.")


def has_moved(block: int, then: Arrangement, now: Arrangement) -> bool:
    """Whether it lies elsewhere or, if it is a box, faces another way."""
    if now.form(block).shape.is_box:
        return not same_pose(then.poses[block], now.poses[block], now.scene.tolerance)
    return math.dist(then.poses[block][:3], now.poses[block][:3]) > now.scene.tolerance


def _restoring(listener: Listener, then: Arrangement, blocks: Iterable[int]) -> Meaning:
    """Blocks that have not moved are in the goal too, so that any which is cleared away comes back."""
    now, goal = listener.start, list[Predicate]()
    for block in blocks:
        if has_moved(block, then, now) or block in listener.things:
            goal += _as_it_lay(listener, then, block)
    return Meaning("move", [tuple(goal)])


def _as_it_lay(listener: Listener, then: Arrangement, block: int) -> Goal:
    pose, is_box = then.poses[block], then.form(block).shape.is_box
    place = _held_up(listener, then, block, {}) or At(block, pose[0], pose[1])
    if isinstance(place, In):
        return (place,)
    if is_box:
        return place, Oriented(block, up := up_face(pose), bearing(pose, around(up)[0]))
    if isinstance(place, At) and abs(then.height(block) - listener.start.height(block)) > CONTACT_TOLERANCE:
        raise Refusal(f"The arm cannot turn {listener.name(block)} back onto the side that it lay on.")
    return (place,)


def _held_up(
    listener: Listener, then: Arrangement, block: int, stand_in: Mapping[int, int]
) -> Predicate | None:
    """The fact of what the block lay on or in, about its stand-in. None if that was the table."""
    own, others = stand_in.get(block, block), [each for each in then.blocks if each != block]
    for other in others:
        if then.form(other).shape.slots:
            if slots := tuple(name for name, b in occupants(then, other, other).items() if b == block):
                return InSlot(own, other, slots)
        elif then.contains(other, block):
            if other in stand_in:
                raise Refusal("A container cannot change places with what is in it.")
            return In(own, other, aim=(then.poses[block][0], then.poses[block][1]))
    if then.lies_on_table(block):
        return None
    under = [each for each in others if block in then.covering(each) and then.lies_at(block, then.top(each))]
    supports = [stand_in.get(each, each) for each in under]
    if len(supports) not in (1, 2):
        raise Refusal(f"The arm cannot put anything the way that {listener.name(block)} lay.")
    return Bridges(own, *supports) if supports[1:] else Atop(own, supports[0])
