"""Readings of clauses that pick objects up, or take them off or out of others."""

from collections.abc import Sequence
from dataclasses import replace

from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context, is_open
from blockfactory.playground.everyday.mentions import THING, Mention, mentioned
from blockfactory.playground.everyday.placing import PUT, check_source
from blockfactory.playground.names import Refusal

_TAKE = "take|remove|get|lift|pull|pick|grab|move|bring|knock|clear|unload|unstack|dump|put|set|place"
_ON_THE_TABLE = "(?:on|to) the table"
_HOLD = "pick|lift|grab|grasp|grip|hold|raise|take|hoist|fetch|get|elevate|(?:give|hand|pass|bring) me"

reading = Readings()


@reading(
    "unstack|destack|dismantle|disassemble|deconstruct|demolish|destroy|flatten|separate|unpile|wreck"
    "|collapse|get rid of",
    may_have=("apart|down", _ON_THE_TABLE, "out"),
)
@reading("take|pull|break|pick|tear|split", "apart", may_have=(_ON_THE_TABLE,))
@reading("break|tear|knock", "down", may_have=(_ON_THE_TABLE,))
@reading("break|split", may_have=("up",))
def take_apart(clause: Clause, context: Context) -> list[str]:
    """Reads "take the tower apart", "knock it down", "unstack red"."""
    kinds = {each.kind for each in context.mentioned(clause.objects)}
    is_general = kinds <= {"everything", "all_of_them"} or any(
        each.text == "the blocks" for each in context.mentioned(clause.objects)
    )
    if is_general and not clause.said["but"]:
        return ["Take apart every tower"]
    blocks = clause.subjects(context)
    if kinds == {"it"} and clause.said["verb"] != "unstack":
        blocks = context.tower_of(blocks[0])
    return taken_apart(context, blocks)


def taken_apart(context: Context, blocks: list[int]) -> list[str]:
    """The sentences that put these blocks on the table, of which one at least must be in a tower."""
    if not any(context.tower_of(block)[1:] for block in blocks):
        raise Refusal(f"{context.listener.name(blocks[0]).capitalize()} is in no tower.")
    if all(map(context.now.lies_on_table, blocks)):
        blocks = context.tower_of(blocks[0])
    return [f"Put {context.tokens(blocks[::-1])} on the table"]


@reading("empty|clear|unload|dump|uncover", may_have=("out|off", _ON_THE_TABLE))
def empty(clause: Clause, context: Context) -> list[str]:
    """Reads "empty the box", "clear off the red block"."""
    if any(each.kind == "tower" for each in context.mentioned(clause.objects)):
        return taken_apart(context, clause.subjects(context))
    sentences = []
    for holder in context.objects(clause.objects, inside=True):
        sentences += _set_down(context, context.now.covering(holder))
    if not sentences or clause.said["but"]:
        raise Refusal("There is nothing in it or on it." if not sentences else "Name what is to come out.")
    return sentences


@reading(
    _TAKE,
    f"(?:(?:out|away|up) )?(?:from|off|out of) (?P<source>{THING})",
    may_have=("back", "down", "out", _ON_THE_TABLE),
)
@reading(_TAKE, "off(?! the table)(?: there)?|out(?: of there)?", may_have=("back", _ON_THE_TABLE))
@reading(f"{PUT}|lower", f"down|{_ON_THE_TABLE}", may_have=("back", "down", _ON_THE_TABLE, "flat"))
@reading("remove|release|drop|lower|let go of|let go")
def take_off(clause: Clause, context: Context) -> list[str]:
    """Reads "take purple off green", "put the top block back down", "take everything out"."""
    mentions, source = context.mentioned(clause.objects), clause.said["source"]
    if any(each.kind == "tower" for each in mentions):
        return taken_apart(context, clause.subjects(context))
    if mentions and all(is_open(each) or each.kind == "them" for each in mentions):
        holders = context.objects(source, inside=True) if source else context.now.blocks
        held = {each for holder in holders for each in context.now.covering(holder)}
        if not held:
            raise Refusal("There is nothing to take off or out.")
        context.taken = [block for block in context.now.blocks if block not in held]
        return _set_down(context, clause.subjects(context))
    blocks = clause.subjects(context)
    check_source(clause, context, blocks)
    is_raised = any(context.container_of(b) is not None or not context.now.lies_on_table(b) for b in blocks)
    if clause.said["verb"] == "remove" and not is_raised:
        raise Refusal(
            f"{context.listener.name(blocks[0]).capitalize()} lies on the table, and cannot leave it."
        )
    return _set_down(context, blocks)


def _set_down(context: Context, blocks: list[int]) -> list[str]:
    holders = {block: context.container_of(block) for block in blocks}
    loose = [block for block, holder in holders.items() if holder is None]
    sentences = [f"Put {context.tokens(loose)} on the table"] if loose else []
    for block, holder in holders.items():
        if holder is not None:
            out_of = context.now.form(holder).shape.out_of
            sentences.append(f"Take {context.tokens([block])} {out_of} {context.tokens([holder])}")
    return sentences


@reading("stand|set", "up|upright", may_have=("up|upright",))
def stand_up(clause: Clause, context: Context) -> list[str]:
    """Reads "stand the vial up"."""
    return [f"Stand {context.tokens([block])} upright" for block in clause.subjects(context)]


@reading("keep|hold", "there|up|in the air|still|steady", may_have=("up", "there|in the air"))
@reading(
    f"{_HOLD}|find|use",
    may_have=(
        "hold of",
        "slightly",
        "back",
        "up",
        "(?:off|from|above) the table",
        "(?:high )?in the air|high",
    ),
)
def pick_up(clause: Clause, context: Context) -> list[str]:
    """Reads "grab red", "hold it up"."""
    if clause.said["verb"] in ("find", "use"):
        raise Refusal("Say what to do with it.")
    if len(blocks := clause.subjects(context)) > 1:
        raise Refusal("The hand holds one object at a time.")
    return [f"Pick up {context.tokens(blocks)}"]


def without_lead_ins(clauses: Sequence[Clause], mentions: Sequence[Mention]) -> list[Clause]:
    """Makes one clause of two such as "take red and blue" and "swap them"."""
    kept: list[Clause] = []
    for clause in clauses:
        kinds = [each.kind for each in mentioned(clause.objects, mentions)]
        if kept and kept[-1].read is pick_up and kinds in (["it"], ["them"], ["all_of_them"]):
            first = kept.pop()
            clause = replace(
                clause,
                objects=first.objects,
                said=clause.said | {"but": first.said["but"] or clause.said["but"]},
            )
        kept.append(clause)
    return kept
