"""Runs the stages on one sentence, and makes one request of its clauses."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.scene import COLORS
from blockfactory.playground.everyday import (
    building,
    following,
    mentions,
    moving,
    normalizing,
    placing,
    taking,
    turning,
)
from blockfactory.playground.everyday.clauses import MOST_CLAUSES, Unread, clauses_of
from blockfactory.playground.everyday.context import Context
from blockfactory.playground.everyday.history import spoken_of, undoable
from blockfactory.playground.everyday.negating import retraction
from blockfactory.playground.everyday.spelling import corrections, words_in, words_of
from blockfactory.playground.joining import AND, joined, lowered, outcome
from blockfactory.playground.listening import RULES, Said
from blockfactory.playground.names import Refusal
from blockfactory.playground.request import NotUnderstood, Request
from blockfactory.playground.set_forms import read_set_form
from blockfactory.skills.naming import plural
from blockfactory.skills.skill import Skill

# The narrower come first: "put it back" is no move toward the back, and "put the star on top" no tower.
_READINGS = [
    each for module in (following, turning, placing, moving, taking, building) for each in module.reading
]
_MOST_WORDS = 400  # in all spellings of one sentence together
_TOO_MANY = f"An instruction has at most {MOST_CLAUSES} parts."
_THEN = "; then "  # between the sentences of `Request.then`


@dataclass(frozen=True)
class Interpreter:
    """Reads sentences in one scene, after the `earlier` requests. `own` are a recipe's skills."""

    start: Arrangement
    own: Sequence[Skill] = ()
    earlier: Sequence[Request] = ()
    refused: Sequence[str] = ()  # the sentences since the last of those

    def request(self, sentence: str) -> Request:
        """Raises a `Refusal`. If that is `NotUnderstood`, it offers no other sentence."""
        try:
            return read_set_form(sentence, self.start, self.own, self._past)
        except Refusal as refusal:
            as_typed = refusal
        try:
            return replace(self._in_everyday_words(sentence), sentence=" ".join(sentence.split()))
        except Refusal:
            if isinstance(as_typed, NotUnderstood):
                raise
            raise as_typed from None

    def spellings(self, words: Sequence[str], boldly: bool = False) -> Iterator[Sequence[str]]:
        """The words with each way to correct the unknown ones. With too many ways, it corrects none."""
        options = [corrections(word, self._known, boldly) if self.is_unknown(word) else [] for word in words]
        if math.prod(len(found) or 1 for found in options) * len(words) > _MOST_WORDS:
            return iter([words])
        ways = product(*(found or [word] for word, found in zip(words, options, strict=True)))
        return (" ".join(way).split() for way in ways)

    def is_unknown(self, word: str) -> bool:
        return word.isalpha() and word.islower() and len(word) > 1 and word not in self._known

    @cached_property
    def _past(self) -> list[Arrangement]:
        return undoable(self.earlier, self.start)

    @cached_property
    def _known(self) -> set[str]:
        nouns = mentions.nouns_of(self.start)
        wordings = (text for skill in self.own for part in (skill, *skill.parts) for text in part.wordings)
        return _built_in_words() | words_in([*nouns, *map(plural, nouns), *wordings])

    def _in_everyday_words(self, sentence: str) -> Request:
        # This is how `understood` and `then` are written.
        if 1 < len(parts := re.split(f"{_THEN}|{AND}", sentence)) <= MOST_CLAUSES:
            with suppress(Refusal):
                return _in_turn(self._set_forms(parts, self.start))
        words = words_of(sentence)
        found: dict[str, Request] = {}
        refusals: list[Refusal] = []
        for spelling in self.spellings(words):
            try:
                request = self._spelled_right(spelling)
                found[request.understood + request.then] = request
            except Refusal as refusal:
                refusals.append(refusal)
        reasons = [each for each in refusals if not isinstance(each, NotUnderstood)]
        if len(found) == 1:
            return found.popitem()[1]
        if reasons and not found:
            raise reasons[0]
        unknown = sorted(
            filter(self.is_unknown, words), key=lambda word: bool(corrections(word, self._known))
        )
        if unknown and (found or not corrections(unknown[0], self._known)):
            raise NotUnderstood(unknown[0])
        assert isinstance(refusals[0], NotUnderstood)
        failed = refusals[0].word
        raise NotUnderstood(failed if failed in words else next(iter(unknown), failed))

    def _spelled_right(self, words: Sequence[str]) -> Request:
        if word := retraction(words):
            raise NotUnderstood(word)
        text, mentioned = mentions.marked(normalizing.normalized(words), self.start)
        if len(re.findall(r"(?:(?:,|\band\b|\bthen\b) )+", text)) > 3 * MOST_CLAUSES:
            raise Refusal(_TOO_MANY)
        try:
            clauses = taking.without_lead_ins(clauses_of(text, _READINGS), mentioned)
        except Unread as unread:
            try:
                return read_set_form(
                    normalizing.without_chatter(words).replace(" ,", ","), self.start, self.own, self._past
                )
            except NotUnderstood:
                mark = re.fullmatch(r"[@#](\d+)", unread.word)
                raise NotUnderstood(mentioned[int(mark[1])].text if mark else unread.word.lower()) from None
        if len(clauses) > MOST_CLAUSES:
            raise Refusal(_TOO_MANY)
        now, last, requests = self.start, spoken_of(self.earlier, self.refused, self.start), list[Request]()
        for clause in clauses:
            context = Context(now, mentioned, last, self._past)
            requests += (own := self._set_forms(clause.read(clause, context), now))
            subjects = dict.fromkeys(block for request in own for block in request.subjects)
            if clause.said["but"] and subjects.keys() & context.objects(clause.said["but"]):
                raise NotUnderstood("except")
            requests[-1] = last = replace(own[-1], subjects=tuple(subjects))
            now = outcome(last) if clause is not clauses[-1] else now
        return _in_turn(requests)

    def _set_forms(self, sentences: Sequence[str], now: Arrangement) -> list[Request]:
        """Each is read as the ones before will leave the table."""
        requests: list[Request] = []
        for sentence in sentences:
            now = outcome(requests[-1]) if requests else now
            requests.append(read_set_form(sentence, now, self.own, self._past))
        return requests


def _in_turn(requests: Sequence[Request]) -> Request:
    """As many of the first as make one goal, with the rest left for `then`."""
    first, *rest = requests
    while rest and (both := joined(first, rest[0])):
        first, rest = both, rest[1:]
    then = _THEN.join(lowered(each.understood).rstrip(".") for each in rest)
    return replace(first, then=then and f"{then[0].upper()}{then[1:]}.")


@cache
def _built_in_words() -> set[str]:
    patterns = [*normalizing.PATTERNS, *mentions.PATTERNS, *COLORS]
    patterns += [part for each in _READINGS for part in (each.verbs, *each.needs, *each.may_have)]
    for form, _ in RULES:
        if isinstance(form, Said):
            patterns += [*form.slots.values(), *(each.text for _, each in form.built_in())]
        else:
            patterns.append(form)
    return words_in(patterns)
