"""Reads a sentence that has a set form: one of a skill's wordings, or the pattern of a rule."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from blockfactory.planner.arrangement import Arrangement
from blockfactory.playground import bench, changes, containers, figures, one_block  # noqa: F401 (they add rules)
from blockfactory.playground.listening import (
    COURTESY,
    RULES,
    Listener,
    Meaning,
    Said,
    pattern_of,
    slots_in,
    without_courtesy,
)
from blockfactory.playground.names import TOKEN, Refusal, check_in_view, plain, with_tokens
from blockfactory.playground.request import NotUnderstood, Request
from blockfactory.skills.language.templates import PLACEHOLDER, Wording
from blockfactory.skills.skill import NoProblem, Skill

_ONLY = {
    "glyphs": "a block with glyphs",
    "boxes": "a block or a cuboid",
    "flat tops": "an object with a flat top",
}


def read_set_form(
    sentence: str, start: Arrangement, own: Sequence[Skill], past: Sequence[Arrangement]
) -> Request:
    """Raises `NotUnderstood` if it has no such form. A block may be named by its token."""
    text = without_courtesy(plain(sentence))
    try:
        return _request(sentence, *with_tokens(start, text), Listener(start, past), own)
    except Refusal:
        # A noun such as "cup" may have meant a glyph, or be a part of a skill's own sentence.
        with suppress(Refusal):
            return _request(sentence, text, {}, Listener(start, past), own)
        raise


def _request(
    sentence: str, text: str, tokens: Mapping[str, str], listener: Listener, own: Sequence[Skill]
) -> Request:
    start = listener.start
    try:
        meaning = _as_stated(text, listener, own) or _by_rule(text, listener)
    except NoProblem as reason:
        raise Refusal(f"There is no room: {str(reason).partition(';')[0]}.") from None
    if not all(meaning.goals):
        raise Refusal("There is nothing to move for that.")
    for phrase, block in listener.phrases.items():
        check_in_view(start, phrase, block)
    bench.check_equipment(listener, meaning)
    for fact in (fact for goal in meaning.goals for fact in goal):
        for block in (fact.block, *fact.references) if fact.handles in _ONLY else ():
            if not start.form(block).is_among(fact.handles):
                raise Refusal(f"That takes {_ONLY[fact.handles]}, which {listener.name(block)} is not.")

    def named(words: str) -> str:
        def name(token: re.Match[str]) -> str:
            return listener.name(listener.phrases[token[0]]) if token[0] in listener.phrases else token[0]

        return re.sub(rf"\b{TOKEN}\d+\b", name, words)

    said = " ".join(sentence.split())
    phrases = {
        tokens.get(phrase) or plain(named(phrase)): block for phrase, block in listener.phrases.items()
    }
    understood = f"{(words := named(without_courtesy(said)))[:1].upper()}{words[1:].rstrip('.!? ')}."
    unmet = [fact.block for fact in meaning.goals[0] if not fact.holds(start)]
    subjects = tuple(dict.fromkeys(unmet or list(phrases.values())[:1]))
    meaning = replace(meaning, goals=meaning.acceptable(start))
    return Request(said, meaning, start, phrases, understood, subjects=subjects)


def _by_rule(text: str, listener: Listener) -> Meaning:
    if re.search(r"\b(spells?|write|read|the word|that shows)\b", text):  # a word counts wherever it lies
        text = re.sub(r"^at the front | (at|along) the front\b", "", text)
    for form, read in RULES:
        if isinstance(form, Said):
            words = _worded(text, form, form.built_in())
        else:
            words = found.groupdict("") if (found := re.fullmatch(form, text)) else None
        if words is not None:
            return read(listener, defaultdict(str, words, sentence=text))
    raise NotUnderstood()


def _as_stated(text: str, listener: Listener, skills: Iterable[Skill]) -> Meaning | None:
    """The meaning of a sentence in one of the recipe's own wordings."""
    for skill in (part for each in skills for part in (each, *each.parts)):
        for form, read in RULES:
            if isinstance(form, Said) and (words := _worded(text, form, form.of_users(skill))):
                return read(listener, defaultdict(str, words, sentence=text))
        for template in skill.wordings if type(skill).goal_named is not Skill.goal_named else ():
            if (found := slots_in(text, template, {})) is not None:
                phrases = {name: found[name] for name in PLACEHOLDER.findall(template)}
                blocks = dict(zip(phrases, listener.blocks(*phrases.values()), strict=True))
                if goal := skill.goal_named(listener.start, blocks):
                    return Meaning(skill.name, [goal])
    return None


def _worded(text: str, form: Said, wordings: Iterable[tuple[str, Wording]]) -> dict[str, str] | None:
    for kind, wording in wordings:
        words = _tower(text, wording) if wording.is_repeated else slots_in(text, wording.text, form.slots)
        if words is not None:
            return words | {"wording": kind}
    return None


def _tower(text: str, wording: Wording) -> dict[str, str] | None:
    """Reads a wording for one block on another that is said for each level in turn."""
    pattern = re.compile(pattern_of(wording.text, {}))
    steps = [slots_in(found[0], wording.text, {}) or {} for found in pattern.finditer(text)]
    is_whole = not re.sub(rf"\b(?:{COURTESY})\b", "", pattern.sub("", text)).strip()
    if not (steps[1:] and is_whole and all(low["top"] == high["base"] for low, high in pairwise(steps))):
        return None
    return {"base": steps[0]["base"], "rest": " ".join(step["top"] for step in steps)}
