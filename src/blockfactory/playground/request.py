"""What the parser returns, and what it raises for a sentence that it cannot read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from blockfactory.planner.arrangement import Arrangement
from blockfactory.playground.listening import Meaning
from blockfactory.playground.names import Refusal, token_of


class NotUnderstood(Refusal):
    """No rule of the parser fits the sentence.

    `word` is the word that it failed on, and `nearest` the most similar sentence that it understands in
    this scene. Either may be empty.
    """

    def __init__(self, word: str = "", nearest: str = "") -> None:
        what = f'"{word}" here' if word else "that"
        offer = f' The nearest that it does understand is "{nearest.rstrip(".")}".' if nearest else ""
        super().__init__(f"The built-in parser does not understand {what}.{offer}")
        self.word, self.nearest = word, nearest


@dataclass(frozen=True)
class Request:
    """A parsed instruction, with the arrangement of blocks that it refers to."""

    sentence: str  # as typed
    meaning: Meaning
    start: Arrangement
    phrases: Mapping[str, int]  # the words for blocks in `understood`, as `plain` makes them
    understood: str  # one plain sentence, with typos corrected and pronouns resolved
    then: str = ""  # the rest of the sentence, to be understood and carried out after this
    subjects: tuple[int, ...] = ()  # the blocks that it moves last, which "it" and "them" mean next

    def said_of(self, stand_ins: Mapping[int, int]) -> str:
        """`understood` with a token for each block, or for the block that stands in for it."""
        text = self.understood.rstrip(".")
        for phrase in sorted(self.phrases, key=len, reverse=True):
            token = token_of(self.start, stand_ins.get(self.phrases[phrase], self.phrases[phrase]))
            text = re.sub(r"\b" + r"[\W_]+".join(phrase.split()) + r"\b", token, text, flags=re.IGNORECASE)
        return text
