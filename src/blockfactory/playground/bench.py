"""Sentences about a lab bench. They are tried first, since "put the tubing in the tray" is no `put_in`."""

import re

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import EndOn, LaidIn, Stays
from blockfactory.planner.predicates.slotting import InSlot, Standing, occupants, slots_of
from blockfactory.playground.listening import Listener, Meaning, Said, Words, rule
from blockfactory.playground.names import BLOCK, COLOR, FLEXIBLE, Refusal
from blockfactory.skills.naming import listed, plain_names
from blockfactory.skills.tasks.insert import Insert
from blockfactory.skills.tasks.lay_tubing import LayTubing

_SLOT, _HOLE = r"[a-z]\d{1,3}\b", "(?:slot|position|hole)"
_FIRST_FREE = f"the first (?:free|empty|open|vacant) (?:{_HOLE}|one)"
_OF_RACK = f"(?: (?:of|in) (?P<rack>{BLOCK}))?"
IN_A_SLOT = (
    f"(?:in|into|at|to) (?:(?:{_HOLE} )?(?P<slot>{_SLOT})|(?P<first>{_FIRST_FREE})"
    f"|(?:a|any)(?: free| empty)? {_HOLE}){_OF_RACK}"
)
_PUT = "(?:put|place|insert|move|stand|load|set)"
_ROW = f"the ({COLOR}) (?:ones?|vials) in row ([a-z])\\b"
_ROWS = "{0}(?: (?:and )?{0})*".format(f"the {COLOR} (?:ones?|vials) in row [a-z]\\b")
_ORDER = "alphabetical|numerical"
_END = f"(?:the (?:(?P<connector>{COLOR}) )?end of )(?P<tubing>{FLEXIBLE})"
_WITH_VIALS = ("lift", "move")  # the other skills that can handle one


@rule(
    Said(Insert, "named", "first_free", slot=_SLOT),
    f"{_PUT} (?P<vial>{BLOCK}) {IN_A_SLOT}",
    f"(?:pick up|grab|take) (?P<vial>{BLOCK}) and {_PUT} it {IN_A_SLOT}",
    rf"{_PUT} (?P<vial>{BLOCK}) (?:in|into) (?P<rack>rack\d+)",
)
def insert(listener: Listener, words: Words) -> Meaning:
    """Reads "put the red vial in B3", or in the first free slot. With neither, any slot will do."""
    fact = in_slot(listener, listener.block(words["vial"]), words)
    return Meaning("insert", [(fact,)], {"which": "named" if words["slot"] else "first_free"})


@rule(f"stand (?P<vial>{BLOCK}) upright")
def stand_up(listener: Listener, words: Words) -> Meaning:
    """Reads "stand the red vial upright". The planner first turns it, if the hand cannot lean along it."""
    if (vial := listener.block(words["vial"])) not in _vials(listener.start):
        raise Refusal(f"Only a vial can be stood up, which {listener.name(vial)} is not.")
    return Meaning("insert", [(Standing(vial),)], {"start": "lying"})


@rule(Said(Insert, "by_cap", rows=_ROWS), f"{_PUT} (?P<rows>{_ROWS}){_OF_RACK}")
def sort_by_cap(listener: Listener, words: Words) -> Meaning:
    """Reads "put the red vials in row A and the blue ones in row B"."""
    start, rack = listener.start, _rack(listener, words["rack"])
    names, facts = list(slots_of(start, rack).centres), dict[int, InSlot]()
    for color, row in re.findall(_ROW, words["rows"]):
        slots = tuple(name for name in names if name[0] == row.upper())
        if not slots:
            raise Refusal(f"There is no row {row.upper()}. {_extent(listener, rack)}")
        if not (vials := [each for each in _vials(start) if start.scene.blocks[each].color == color]):
            raise Refusal(f"There are no {color} vials.")
        if vials[0] in facts:
            raise Refusal(f"It names the {color} vials twice, and each can be in only one place.")
        facts |= {vial: InSlot(vial, rack, slots) for vial in vials}
        if (count := sum(fact.slots == slots for fact in facts.values())) > len(slots):
            raise Refusal(f"There is no room: row {row.upper()} has {len(slots)} slots for {count} vials.")
    return Meaning("insert", [tuple(facts.values())], {"which": "by_cap"})


@rule(
    Said(Insert, "by_label", first_slot=_SLOT, order=_ORDER),
    f"sort the vials(?: (?:in|into) (?P<rack>{BLOCK}))? (?:by label|in (?:{_ORDER}) order)"
    f"(?: from(?: slot)? (?P<first_slot>{_SLOT}))?",
)
def sort_by_label(listener: Listener, words: Words) -> Meaning:
    """Reads "sort the vials by label from B1". They take the slots in reading order, by default from A1."""
    start, rack = listener.start, _rack(listener, words["rack"])
    names = list(slots_of(start, rack).centres)
    first = _slot(listener, rack, words["first_slot"] or names[0])
    vials = sorted(_vials(start), key=lambda vial: start.form(vial).shape.label)
    if len(slots := names[names.index(first) :]) < len(vials):
        raise Refusal(
            f"There is no room: from {first} on, the rack has too few slots for {len(vials)} vials."
        )
    goal = tuple(InSlot(vial, rack, (name,)) for vial, name in zip(vials, slots, strict=False))
    return Meaning("insert", [goal], {"which": "by_label"})


@rule(
    Said(LayTubing, tubing=FLEXIBLE, end=_END),
    f"(?:put|place|lay|move) (?P<tubing>{FLEXIBLE}) (?:in|into|inside) (?P<tray>{BLOCK})",
    f"(?:put|place|lay|move) {_END} (?:on|onto|to) (?P<mark>{BLOCK})",
)
def lay_tubing(listener: Listener, words: Words) -> Meaning:
    """Reads "lay the tubing in the tray", or "put the blue end of the tubing on the mark"."""
    start, to = listener.start, "tray" if words["tray"] else "mark"
    tubing, target = listener.block(words["tubing"]), listener.block(words[to])
    fact, link = laid(listener, tubing, target), start.form(tubing).shape.link
    if isinstance(fact, LaidIn) != (to == "tray"):
        raise Refusal(_what_it_takes(listener, tubing))
    if link and words["connector"] not in ("", link.sleeve):
        raise Refusal(f"{listener.name(tubing).capitalize()} has no {words['connector']} end.")
    return Meaning("lay_tubing", [(fact,)], {"to": to})


def in_slot(listener: Listener, vial: int, words: Words) -> InSlot:
    """The fact that the groups of `IN_A_SLOT` ask for, or else a `Refusal`."""
    start, rack = listener.start, _rack(listener, words["rack"])
    if vial not in _vials(start):
        raise Refusal(f"Only a vial goes into a slot, which {listener.name(vial)} is not.")
    if words["slot"]:
        return InSlot(vial, rack, (_slot(listener, rack, words["slot"]),))
    names = tuple(slots_of(start, rack).centres)
    if len(occupants(start, rack, vial)) == len(names):
        raise Refusal(f"There is no room: {listener.name(rack)} is full.")
    return InSlot(vial, rack, names, first_free=bool(words["first"]) or words["wording"] == "first_free")


def laid(listener: Listener, tubing: int, target: int) -> LaidIn | EndOn:
    """The fact that it lies in or on that object, or else a `Refusal`."""
    if not (form := listener.start.form(target)).cavity and not form.shape.is_decal:
        raise Refusal(_what_it_takes(listener, tubing))
    return LaidIn(tubing, target) if form.cavity else EndOn(tubing, target)


def check_equipment(listener: Listener, meaning: Meaning) -> None:
    """Refuses a sentence about blocks that is said of equipment, such as stacking a vial."""
    start = listener.start
    for fact in (fact for goal in meaning.goals for fact in goal if not fact.needs_equipment):
        is_handled = fact.block in _vials(start) and meaning.skill in _WITH_VIALS
        if start.form(fact.block).shape.traits and not is_handled and not isinstance(fact, Stays):
            raise Refusal(_what_it_takes(listener, fact.block))
        for other in fact.references if meaning.skill not in ("move", "push") else ():
            if start.form(other).shape.traits:
                raise Refusal(_what_it_takes(listener, other))


def check_movable(listener: Listener, block: int) -> None:
    """Refuses equipment that no primitive moves."""
    shape = listener.start.form(block).shape
    if shape.traits and not shape.link and block not in _vials(listener.start):
        raise Refusal(_what_it_takes(listener, block))


def bench_examples(start: Arrangement) -> list[str]:
    """Sentences to try on this scene's equipment. Some may be refused."""
    names, vials, sentences = plain_names(start.scene), _vials(start), []
    for rack in _racks(start)[: bool(vials)]:
        last = list(slots_of(start, rack).centres)[-1]
        sentences += [
            f"Put {names[vials[0]]} in slot {last} of {names[rack]}",
            f"Put {names[vials[-1]]} in the first free slot of {names[rack]}",
            *[f"Sort the vials into {names[rack]} by label"] * (len(vials) > 1),
        ]
    objects = start.scene.objects
    for tubing in (each for each in objects if start.form(each).shape.link):
        for target in (each for each in objects if start.form(each).shape.traits):
            sentences += [
                f"Lay {names[tubing]} in {names[target]}",
                f"Put the end of {names[tubing]} on {names[target]}",
            ]
    return sentences


def _vials(start: Arrangement) -> list[int]:
    """The equipment that the hand can take as a rigid body."""
    forms = {block: start.form(block) for block in start.blocks if start.form(block).shape.traits}
    return [
        block
        for block, form in forms.items()
        if not form.is_hollow and form.shape.grasps(form.size, start.poses[block])
    ]


def _racks(start: Arrangement) -> list[int]:
    return [block for block in start.blocks if start.form(block).shape.slots]


def _rack(listener: Listener, phrase: str) -> int:
    racks = _racks(listener.start)
    if phrase and (named := listener.block(phrase)) not in racks:
        raise Refusal(f"{listener.name(named).capitalize()} has no slots.")
    if phrase:
        return named
    if not racks:
        raise Refusal("There is no rack. The recipe `lab_bench` has scenes with one.")
    if racks[1:]:
        raise Refusal(
            f"There are {len(racks)} racks. Say which: {listed([*map(listener.name, racks)], 'or')}."
        )
    return racks[0]


def _slot(listener: Listener, rack: int, name: str) -> str:
    if name.upper() not in slots_of(listener.start, rack).centres:
        raise Refusal(f"There is no slot {name.upper()}. {_extent(listener, rack)}")
    return name.upper()


def _extent(listener: Listener, rack: int) -> str:
    names = list(slots_of(listener.start, rack).centres)
    return f"The slots of {listener.name(rack)} go from {names[0]} to {names[-1]}."


def _what_it_takes(listener: Listener, block: int) -> str:
    form, name = listener.start.form(block), listener.name(block)
    if block in _vials(listener.start):
        words = "can be put in a slot of a rack, lifted or moved, and nothing stays on top of it"
    elif form.shape.link:
        words = "can only be laid in a tray, or with its end on a mark"
    else:
        words = f"stays where it is, and is only for {'vials' if form.shape.slots else 'tubing'}"
    return f"T{name[1:]} {words}."
