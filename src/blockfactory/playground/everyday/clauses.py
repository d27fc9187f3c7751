"""Splits a sentence into clauses, such that a reading accounts for every word of each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from blockfactory.playground.everyday.context import Context
from blockfactory.playground.everyday.mentions import THING, THINGS
from blockfactory.playground.names import Refusal

type Read = Callable[["Clause", Context], list[str]]  # gives sentences of set forms, with tokens for names

MOST_CLAUSES = 8
_JOINTS = (",", "and", "then")
_ANYWHERE = (f"except (?P<but>{THINGS})", "now", "again", "too")
_NO_VERB = "put"


@dataclass(frozen=True)
class Reading:
    """One kind of clause: a verb, the objects, and parts in any order. All are patterns for marked text."""

    verbs: str
    needs: Sequence[str]
    may_have: Sequence[str]
    read: Read

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        parts = f"^(?:{self.verbs})", *self.needs, *self.may_have, *_ANYWHERE
        return [re.compile(rf"(?<!\S)(?:{part})(?!\S)") for part in parts]

    def clause(self, text: str) -> "Clause | list[str] | None":
        """The clause; or the words that are left over; or None if it lacks the verb or a part."""
        said: dict[str, str] = defaultdict(str)
        for number, pattern in enumerate(self._patterns):
            if found := pattern.search(text):
                said |= {key: value for key, value in found.groupdict().items() if value}
                said["verb"] = said["verb"] or found[0]
                # The gap keeps objects on its two sides from being taken for one list.
                text = f"{text[: found.start()]}|{text[found.end() :]}"
            elif number <= len(self.needs):
                return None
        objects = re.search(THINGS, text)
        rest = text.replace(objects[0], "", 1) if objects else text
        left_over = [word for word in rest.split() if word not in ("|", *_JOINTS)]
        return left_over or Clause(self.read, objects[0] if objects else "", said)


@dataclass(frozen=True)
class Clause:
    """`said` has the `verb`, and what each named group of the parts caught, or nothing."""

    read: Read
    objects: str  # their marks
    said: dict[str, str]

    def subjects(self, context: Context) -> list[int]:
        """The objects that it acts on. If it names none, that is "it"."""
        spared = context.objects(self.said["but"]) if self.said["but"] else []
        found = [block for block in context.objects(self.objects) if block not in spared]
        if not found:
            raise Refusal("That leaves no object to move.")
        return found


class Readings(list[Reading]):
    """The readings of one module. A call gives a decorator that adds one."""

    def __call__(self, verbs: str, *needs: str, may_have: Sequence[str] = ()) -> Callable[[Read], Read]:
        def register(read: Read) -> Read:
            self.append(Reading(verbs, needs, may_have, read))
            return read

        return register


class Unread(Exception):
    """No split into clauses accounts for every word. `word` is the one that the best attempt failed on."""

    def __init__(self, word: str) -> None:
        self.word = word


def clauses_of(text: str, readings: Sequence[Reading]) -> list[Clause]:
    """The clauses of marked text, each as long as it can be, by the first reading that fits. Or `Unread`."""
    words, failures, starts = text.split(), list[tuple[int, int, str]](), [0]

    @cache
    def from_word(first: int, verb: str) -> tuple[Clause, ...] | None:
        first = next((place for place in range(first, len(words)) if words[place] not in _JOINTS), len(words))
        if first == len(words):
            return ()
        starts.append(first)
        for end in range(len(words), first, -1):
            if (end == len(words) or words[end] in _JOINTS) and words[end - 1] not in _JOINTS:
                found = _clause(" ".join(words[first:end]), verb, readings)
                if not isinstance(found, Clause):
                    failures.extend((-first, len(left) - 2 * (end - first), left[0]) for left in found)
                elif (rest := from_word(end, found.said["verb"])) is not None:
                    return found, *rest
        return None

    if clauses := from_word(0, ""):
        return [*clauses]
    raise Unread(min(failures)[2] if failures else _first_odd(words[max(starts) :], readings))


def _first_odd(words: Sequence[str], readings: Sequence[Reading]) -> str:
    """In a clause that no reading comes near, the first word that is more than a verb or an object."""
    usual = "|".join((THING, *_JOINTS, "the|a|now", *(each.verbs for each in readings)))
    return next((word for word in words if not re.fullmatch(usual, word)), "")


def _clause(text: str, last_verb: str, readings: Sequence[Reading]) -> Clause | list[list[str]]:
    """The clause, or what each reading that nearly fits leaves over."""
    text, failures = _verb_first(text, readings), []
    # A clause with no verb has that of the one before, as in "push red left and blue right".
    is_echo = re.fullmatch(f"(?:now )?{THINGS}(?: too| again)*", text)  # "blue too" repeats the whole clause
    verbs = dict.fromkeys(filter(None, ("" if is_echo else last_verb, _NO_VERB)))
    is_bare = re.fullmatch(THINGS, text) or (last_verb and not re.search(rf"{THING}|\d", text))
    has_verb = any(re.match(rf"(?:{each.verbs})\b", text) for each in readings)
    for wording in [text] if has_verb or is_bare else [f"{verb} {text}" for verb in verbs]:
        for each in readings:
            if isinstance(found := each.clause(wording), Clause):
                return found
            if found:
                failures.append(found)
    return failures


def _verb_first(text: str, readings: Sequence[Reading]) -> str:
    """Makes an order of a wish, such as "have red stacked on blue" or "make red show the star"."""
    text = re.sub(rf"^have ({THINGS}) (?:is|are) ", r"have \1 ", text)
    for linking in ("(?:put|to) ", ""):
        found = re.fullmatch(rf"(?:now )?(?:(?:have|make|get|let) )?({THINGS}) {linking}(\w+)(.*)", text)
        if found and any(re.fullmatch(each.verbs, found[2]) for each in readings):
            return f"{found[2]} {found[1]}{found[3]}"
    return re.sub("^(?:now )+(?=[a-z])|^(?:now )+(?=now)", "", text)
