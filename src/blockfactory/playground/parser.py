"""Turns a sentence into a goal, with no model: it knows the skills' sentences and everyday ones."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.glyphs import GLYPHS, spoken
from blockfactory.planner.shapes.orientations import FACES, up_face
from blockfactory.planner.shapes.registry import shapes
from blockfactory.playground import bench
from blockfactory.playground.everyday.interpreting import Interpreter
from blockfactory.playground.everyday.mentions import nouns_of
from blockfactory.playground.everyday.negating import affirmed, is_negated
from blockfactory.playground.everyday.normalizing import normalized
from blockfactory.playground.everyday.spelling import words_of
from blockfactory.playground.names import Refusal, all_names, plain
from blockfactory.playground.request import NotUnderstood, Request
from blockfactory.skills.language.words import COMMON_WORDS
from blockfactory.skills.naming import plain_names
from blockfactory.skills.skill import Skill, is_solved

__all__ = ["LONGEST", "NotUnderstood", "Request", "examples", "understand"]

LONGEST = 500  # characters
_MOST_REPAIRS, _MOST_WORDS = 24, 40  # sentences to try for the nearest, and the longest to repair


def understand(
    sentence: str,
    start: Arrangement,
    own: Iterable[Skill] = (),
    earlier: Sequence[Request] = (),
    refused: Sequence[str] = (),
) -> Request:
    """Parses an instruction about the blocks in `start`, or raises a `Refusal`.

    `own` are a recipe's skills. Their `instructions` are understood too; a plug-in's, if it has `goal_named`.
    `earlier` are the requests carried out so far in this scene, oldest first, for pronouns and "undo".
    `refused` are the sentences since the last of those, which may have changed what "it" means.
    """
    if len(sentence) > LONGEST:
        raise Refusal(f"An instruction has at most {LONGEST} characters.")
    interpreter = Interpreter(start, tuple(own), earlier, refused)
    try:
        return interpreter.request(sentence)
    except NotUnderstood as failure:
        if failure.word in {shape.noun for shape in shapes().values()} - nouns_of(start).keys():
            raise Refusal(
                f"There is no {failure.word} in this scene. The objects are {all_names(start.scene)}."
            ) from None
        nearest = _nearest(interpreter, sentence, failure.word)
        raise NotUnderstood(_as_typed(failure.word, sentence), nearest) from None


def examples(start: Arrangement) -> list[str]:
    """Sentences that it understands in this scene, and that ask for something new."""
    interpreter = Interpreter(start)
    has_letters = any(block.faces for block in start.scene.blocks)
    words = (f"Spell {word}" for word in ("CAT", *COMMON_WORDS.split()) if has_letters)
    spelling = next((sentence for sentence in words if _is_new(interpreter, sentence)), "")
    return [each for each in _usual(start, spelling) if _is_new(interpreter, each)]


def _usual(start: Arrangement, spelling: str, favorites: Sequence[int] = ()) -> list[str]:
    """A sentence of each kind, about the `favorites` if there are any. Some may be refused."""
    names = plain_names(start.scene)
    vessels = [block for block in start.blocks if start.form(block).cavity]
    others = (each for each in start.scene.objects if not start.form(each).shape.traits)
    free = [block for block in others if not start.covering(block) and block not in vessels] or [0]
    free = list(dict.fromkeys([*(block for block in favorites if block not in vessels), *free]))
    first, second, third = (names[free[place % len(free)]] for place in range(3))
    side = next(face for face in FACES if face // 2 != up_face(start.poses[free[-1]]) // 2)
    glyph = spoken((start.scene.blocks[free[-1]].faces or GLYPHS)[side])
    sentences = [
        *bench.bench_examples(start),
        *(f"Put {first} {start.form(each).shape.into} {names[each]}" for each in vessels[:1]),
        *(f"Take {first} {start.form(each).shape.out_of} {names[each]}" for each in vessels),
        f"Put {first} on {second}",
        spelling,
        "Take apart the tower",
        f"Build a tower of {third}, {second} and {first}",
        f"Push {first if favorites else third} to the middle",
        f"Flip {first if favorites else second} toward the left",
        f"Rotate {first} 90 degrees clockwise",
        f"Move {first if favorites else second} to the front right",
        f"Turn {names[free[-1]]} so that {glyph} is on top",
        "Build a pyramid",
        *([f"Pick up {first}", f"Put {first} next to {second}"] if favorites else []),
    ]
    return list(dict.fromkeys(sentences))


def _is_new(interpreter: Interpreter, sentence: str) -> bool:
    try:
        goals = interpreter.request(sentence).meaning.goals
    except Refusal:
        return False
    return not any(is_solved(goal, interpreter.start) for goal in goals)


def _as_typed(word: str, sentence: str) -> str:
    """The user's own word for one that the parser has rewritten, such as "don't" for "not"."""
    typed = re.findall(r"[\w'\u2019]+", sentence.lower())
    origins = (each for each in typed if word in normalized(words_of(each)).split())
    return word if word in typed else next(origins, word)


def _nearest(interpreter: Interpreter, sentence: str, failed: str) -> str:
    """The sentence with the least repair that is understood, or else the most similar of the usual ones.

    It never offers what the sentence forbids or takes back.
    """
    words, start = words_of(sentence), interpreter.start
    if is_negated(words):  # a pronoun may then mean what was left out
        return _first_understood(replace(interpreter, earlier=()), affirmed(words))
    if len(words) <= _MOST_WORDS and (
        found := _first_understood(interpreter, _repairs(interpreter, words, failed))
    ):
        return found
    blocks = start.scene.blocks
    labels = {
        b: (blocks[b].color, *[blocks[b].form.shape.noun] * (not blocks[b].faces))
        for b in start.scene.objects
    }
    named = [block for word in words for block in labels if word in labels[block]]

    def likeness(other: str) -> float:
        return SequenceMatcher(None, plain(sentence), re.sub(" block|the ", "", plain(other))).ratio()

    usual = sorted(_usual(start, "Spell CAT", named), key=likeness, reverse=True)
    return next((f"{each}." for each in usual if words and _is_new(interpreter, each)), "")


def _first_understood(interpreter: Interpreter, wordings: Iterable[Sequence[str]]) -> str:
    for words in islice(wordings, _MOST_REPAIRS):
        with suppress(Refusal):
            return interpreter.request(" ".join(words).replace(" ,", ",").strip(",")).understood
    return ""


def _repairs(interpreter: Interpreter, words: Sequence[str], failed: str) -> Iterator[Sequence[str]]:
    """The words with bolder corrections, without those that it does not know, and cut short."""
    yield from islice(interpreter.spellings(words, boldly=True), _MOST_REPAIRS // 3)
    spelled = next(interpreter.spellings(words))
    yield [word for word in spelled if word != failed and not interpreter.is_unknown(word)]
    yield from (spelled[:end] for end in range(len(spelled) - 1, 1, -1))
