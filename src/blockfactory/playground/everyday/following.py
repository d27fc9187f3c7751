"""Readings of clauses that follow on from the last request: undo it, repeat it, or do it with another."""

import re

from blockfactory.planner.predicates import Beside, In, InArea
from blockfactory.playground.changes import START_OVER, UNDO
from blockfactory.playground.everyday.building import reverse
from blockfactory.playground.everyday.clauses import Clause, Readings
from blockfactory.playground.everyday.context import Context
from blockfactory.playground.everyday.mentions import THING, THINGS
from blockfactory.playground.everyday.moving import to_the_side
from blockfactory.playground.everyday.placing import stacked
from blockfactory.playground.names import Refusal
from blockfactory.playground.request import Request

_AS_IT_WAS = (
    f"(?:to )?(?:where|how|as|like|the way) {THING} (?:was|were|came from|started)(?: before| earlier)?"
    "|(?:in|to) (?:its|their) (?:original |old |previous )?(?:place|spot|position)s?|in place|to normal"
    "|where you found @\\d+"
)

reading = Readings()


@reading("start over|start again|reset|restart|start from scratch", may_have=("the (?:table|scene)",))
def start_over(clause: Clause, context: Context) -> list[str]:
    """Reads "start over", "reset the table"."""
    if clause.objects and len(blocks := clause.subjects(context)) < len(context.listener.boxes):
        return [f"Put {context.tokens([block])} back as it was" for block in blocks]
    return [START_OVER]


@reading("undo|revert|cancel|go back", may_have=("(?:@\\d+|a) step",))
@reading("reverse|take back")
@reading(
    "put|move|set|place|bring|take|change|turn|flip|get|go|return|restore",
    _AS_IT_WAS,
    may_have=("back",),
)
@reading("put|set|place|take|change|turn|flip|rotate|switch|swap", "back(?= @|$| again)")
@reading("restore|return")
def undo(clause: Clause, context: Context) -> list[str]:
    """Reads "undo that", "put it back where it was", "put red back"."""
    mentions = context.mentioned(clause.objects)
    if clause.said["but"]:
        raise Refusal("Name the objects to put back.")
    if clause.said["verb"] == "undo" and [each.kind for each in mentions] == ["everything"]:
        return [START_OVER]
    if clause.said["verb"] == "reverse" and any(each.text not in ("that", "this") for each in mentions):
        return reverse(clause, context)
    if all(each.kind not in ("one", "color_alone", "symbol") or each.rank == "last" for each in mentions):
        return [UNDO]
    return [f"Put {context.tokens([block])} back as it was" for block in clause.subjects(context)]


@reading("do|repeat", f"(?:(?:the )?same|{THING}) (?:again )?(?:but )?(?:with|for|to) (?P<others>{THINGS})")
@reading("put", f"(?:(?:the )?same|likewise) (?:again )?(?:but )?(?:with|for|to) (?P<others>{THINGS})")
@reading("put|move|place|set", f"(?P<others>{THINGS}) (?:over )?(?P<there>there)")
@reading("put", f"(?P<next>{THINGS}) too$")
@reading("put", f"now (?P<next>{THINGS})$")
@reading("do", f"(?P<next>{THINGS})$")
def do_the_same(clause: Clause, context: Context) -> list[str]:
    """Reads "do the same with purple", "the ball too"."""
    last, blocks = _last(context), context.objects(clause.said["others"] or clause.said["next"])
    named = list(dict.fromkeys(last.phrases.values()))
    if clause.objects or len(last.subjects) != 1 or last.subjects[0] not in named:
        raise Refusal("The last request was not about one object, so say in full what to do.")
    if last.meaning.skill == "stack":
        if clause.said["next"]:
            return [stacked(context, [last.subjects[0], *blocks])]
        if len(blocks) == len(named) == 2:
            return [stacked(context, blocks[::-1])]
        raise Refusal("That could mean on top of the tower, or in the place of its top block. Say which.")
    if side := re.search(r"further toward the (\w+)", last.understood):
        return [to_the_side(context, block, side[1], last.meaning.skill == "push") for block in blocks]
    if clause.said["there"] and not isinstance(last.meaning.goals[0][0], InArea | Beside | In):
        raise Refusal('Say where "there" is.')
    return [last.said_of({last.subjects[0]: block}) for block in blocks]


@reading("do|put", f"(?:{THING} |(?:the )?same )?again$")
@reading("repeat", may_have=(THING,))
def repeat(clause: Clause, context: Context) -> list[str]:
    """Reads "do that again"."""
    if clause.objects:
        raise Refusal("Say in full what to do with it.")
    return [_last(context).said_of({})]


@reading("put|move|go|push|nudge|slide", "(?P<little>slightly )?(?:more|further)")
def go_further(clause: Clause, context: Context) -> list[str]:
    """Reads "a bit more", after a move toward one side."""
    last = _last(context)
    sides = re.findall(r"(?:toward|in) the (left|right|front|back)(?= part|\.| and)", last.understood)
    if len(sides) != 1 or last.meaning.skill not in ("move", "push"):
        raise Refusal("Say which way.")
    how = f"{'a little ' * bool(clause.said['little'])}toward the {sides[0]}"
    return [
        f"{last.meaning.skill.title()} {context.tokens([each])} {how}" for each in clause.subjects(context)
    ]


def _last(context: Context) -> Request:
    if context.last is None:
        raise Refusal("No request has come before this one.")
    return context.last
