"""What the earlier requests leave for "undo" and "it" to mean."""

from collections.abc import Sequence
from dataclasses import replace

from blockfactory.planner.arrangement import Arrangement
from blockfactory.playground.changes import START_OVER, UNDO
from blockfactory.playground.everyday.mentions import marked
from blockfactory.playground.everyday.normalizing import normalized
from blockfactory.playground.everyday.spelling import words_of
from blockfactory.playground.names import plain
from blockfactory.playground.request import Request
from blockfactory.skills.skill import is_solved


def undoable(earlier: Sequence[Request], now: Arrangement) -> list[Arrangement]:
    """How things lay before each sentence that has not been undone, oldest first.

    An undo that failed or was stopped has undone nothing, so the next one tries the same again.
    """
    past: list[Arrangement] = []
    for number, request in enumerate(earlier):
        said = plain(request.understood)
        if said in (plain(UNDO), plain(START_OVER)):
            if _is_met(request, earlier[number + 1].start if earlier[number + 1 :] else now):
                past = past[:-1] if said == plain(UNDO) else []
        elif number and earlier[number - 1].then == request.sentence:
            continue
        elif request.then or not _is_met(request, request.start):
            past.append(request.start)
    return past


def spoken_of(earlier: Sequence[Request], refused: Sequence[str], now: Arrangement) -> Request | None:
    """The request that pronouns refer to. It has no objects if a sentence since then was about another."""
    if not earlier:
        return None
    last, subjects = earlier[-1], (marked(normalized(words_of(each)), now)[1][:1] for each in refused)
    if all(subject.kind in ("it", "them") for found in subjects for subject in found):
        return last
    return replace(last, meaning=replace(last.meaning, goals=[()]), phrases={}, subjects=())


def _is_met(request: Request, arrangement: Arrangement) -> bool:
    return any(is_solved(goal, arrangement) for goal in request.meaning.goals)
