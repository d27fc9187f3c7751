"""Resolves a sentence's mentions, by how things lie and by what was asked before."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from blockfactory.planner.arrangement import Arrangement
from blockfactory.playground.everyday.mentions import ANY_NOUN, BOX_NOUNS, Mention, mentioned, nouns_of
from blockfactory.playground.listening import Listener
from blockfactory.playground.names import Refusal, all_names, block_named, check_in_view, plain, token_of
from blockfactory.playground.request import Request
from blockfactory.skills.naming import listed, plural

_IT = Mention("it", "it", {})
_SAME_RANK = {
    **{"topmost": "top", "upper": "top", "highest": "top", "lowest": "bottom", "lower": "bottom"},
    **{"leftmost": "left", "rightmost": "right", "nearest": "front", "closest": "front"},
    **{"furthest": "back", "farthest": "back", "biggest": "big", "largest": "big", "large": "big"},
    **{"smallest": "small", "little": "small", "last": "same"},
}


@dataclass
class Context:
    """What one clause speaks of. `last` is the clause or the request before it."""

    now: Arrangement
    mentions: Sequence[Mention]
    last: Request | None
    past: Sequence[Arrangement]
    taken: list[int] = field(default_factory=list)  # the objects that the clause has named so far

    @cached_property
    def listener(self) -> Listener:
        return Listener(self.now)

    def tokens(self, blocks: Sequence[int]) -> str:
        """Those objects, as a sentence of a set form lists them."""
        return listed([token_of(self.now, block) for block in blocks])

    def mentioned(self, marks: str) -> list[Mention]:
        return mentioned(marks, self.mentions)

    def objects(self, marks: str, inside: bool = False) -> list[int]:
        """The objects that the marks name, in order; with no mark, "it". If `inside`, "it" is a container."""
        found: list[int] = []
        for mention in self.mentioned(marks) or [_IT]:
            found += (named := self._resolved(mention, inside))
            self.taken += named
        return found

    def one(self, marks: str, inside: bool = False) -> int:
        """The one object that the marks name. Of a tower it is the top."""
        found = self.objects(marks, inside)
        if found[1:] and set(found) <= set(self.tower_of(found[0])):
            return max(found, key=self.now.top)
        return self._only(found, (self.mentioned(marks) or [_IT])[0].text)

    @cached_property
    def towers(self) -> list[list[int]]:
        """Each pile of two or more objects, from the bottom up."""
        piles: list[set[int]] = []
        for base in filter(self.now.lies_on_table, self.listener.things):
            if self.container_of(base) is None and len(pile := {base, *self.now.covering(base)}) > 1:
                piles = [*(p for p in piles if not p & pile), pile.union(*(p for p in piles if p & pile))]
        return [sorted(pile, key=self.now.bottom) for pile in piles]

    def tower_of(self, block: int) -> list[int]:
        """The pile that it is part of, or else itself alone."""
        return next((tower for tower in self.towers if block in tower), [block])

    def container_of(self, block: int) -> int | None:
        return next((each for each in self.now.blocks if self.now.contains(each, block)), None)

    def spare(self, count: int, among: Collection[int] | None = None) -> list[int]:
        """Any objects that the clause has not named, by default blocks. The easiest to take come first."""
        free = [b for b in (self.listener.boxes if among is None else among) if b not in self.taken]
        if not 0 <= count <= len(free):
            raise Refusal(
                f"There are too few objects for that: it takes {count} more, and {len(free)} are left."
            )
        return sorted(free, key=lambda b: (len(self.now.covering(b)), not self.now.lies_on_table(b)))[:count]

    @property
    def subjects(self) -> list[int]:
        """What was last moved."""
        return [*self.last.subjects] if self.last else []

    @property
    def named(self) -> list[int]:
        """All that the last request was about, what it moved first."""
        if self.last is None:
            return []
        goal = self.last.meaning.goals[0]
        others = (*self.last.phrases.values(), *(other for fact in goal for other in fact.references))
        unnamed = () if self.last.phrases else (fact.block for fact in goal)
        return list(dict.fromkeys([*self.subjects, *others, *unnamed]))

    def _resolved(self, mention: Mention, inside: bool) -> list[int]:
        if mention.anchor:
            return self._related(mention, mention.anchor)
        match mention.kind:
            case "one":
                return [self._single(mention, inside)]
            case "color_alone":
                return [self._by_name(mention.said["shade"])]
            case "symbol":
                return [self._by_name(f"the {mention.said['sign']}")]
            case "several":
                return self._several(mention)
            case "tower":
                return self._tower(mention)
            case "everything" | "all_of_them":
                return self._untaken(self.listener.things, mention)
            case "rest":
                return self._untaken([b for b in self.listener.things if b not in self.named], mention)
            case "them":
                return self._them(mention)
        if mention.text in ("the other", "the top"):
            return [self._ranked(mention.text[4:], self.now.scene.objects, mention.text, inside)]
        return self._it(mention, inside)

    def _it(self, mention: Mention, inside: bool) -> list[int]:
        named = self._fitting_place(self.named, inside)
        found = [b for b in self.subjects if b in named and b not in self.taken]
        found = found or [b for b in named if b not in self.taken]
        if mention.text in ("what", "whatever") or not found:
            raise Refusal(f'Nothing says what "{mention.text}" means here. Name the object.')
        if found[1:] and set(found) <= set(self.tower_of(found[0])):
            return [max(found, key=self.now.top)]
        return [self._only(found, mention.text)]

    def _them(self, mention: Mention) -> list[int]:
        if self.last is None and mention.text in ("them", "those", "these"):
            return self._untaken(self.listener.things, mention)
        movable = [b for b in self.named if b in self.listener.things]
        found = [b for b in movable if b not in self.taken]
        if not (found and movable[1:]) or (len(found) > 2 and re.search("both|2", mention.text)):
            raise Refusal(f'Nothing says what "{mention.text}" means here. Name the objects.')
        return sorted(found, key=self.now.bottom) if set(found) <= set(self.tower_of(found[0])) else found

    def _tower(self, mention: Mention) -> list[int]:
        towers = self.towers
        if not (mention.said["every_tower"] or mention.said["towers"]):
            towers = [tower for tower in towers if set(tower) & set(self.subjects)] or towers
        if not towers:
            raise Refusal("There is no tower on the table.")
        if towers[1:] and not (mention.said["every_tower"] or mention.said["towers"]):
            raise Refusal(f"There are {len(towers)} towers. Name a block of the one that you mean.")
        return [block for tower in towers for block in tower]

    def _several(self, mention: Mention) -> list[int]:
        said = mention.said
        noun = said["each_noun"] or next(
            (n for n in nouns_of(self.now) if plural(n) == said["nouns"]), "block"
        )
        found, count = self._of_kind(noun, said["colors"], mention.text), count_in(mention)
        if noun in ANY_NOUN:
            found = [block for block in found if block in self.listener.things]
        if end := said["end"] or said["end_alone"]:
            tower = self.tower_of(self._ranked("top", found, mention.text, False))
            if not count or count > len(tower):
                raise Refusal(f'The tower has {len(tower)} blocks, so "{mention.text}" is unclear.')
            return tower[-count:] if end == "top" else tower[:count]
        if said["others"]:
            found = [block for block in found if block not in (self.taken or self.named)]
        if count is not None and is_any(mention):
            return self.spare(count, found)
        if said["the"] in ("these", "those") or (count or 2 * (said["all"] == "both")) not in (0, len(found)):
            found = [block for block in found if block in self.named] or found
        if (count or 2 * (said["all"] == "both")) not in (0, len(found)):
            raise Refusal(
                f'"{mention.text.capitalize()}" does not fit the table, which has {len(found)} like that.'
            )
        return self._untaken(found, mention)

    def _single(self, mention: Mention, inside: bool) -> int:
        said = mention.said
        if any(said[key] for key in ("glyph", "mark", "label", "tag", "quality")):
            return self._by_marks(mention)
        found = self._of_kind(said["noun"], said["color"], mention.text)
        if said["any"]:
            free = [block for block in self._fitting_place(found, inside) if block not in self.taken]
            return self.spare(1, [block for block in free if block not in self.named] or free)[0]
        if mention.rank:
            return self._ranked(mention.rank, found, mention.text, inside)
        if mention.text.startswith(("that", "this")) or found[1:]:
            recent = [b for b in self._fitting_place(found, inside) if b not in self.taken]
            found = (
                [b for b in recent if b in self.subjects]
                or [b for b in recent if b in self.named and inside]
                or found
            )
        return self._only(found, mention.text)

    def _by_marks(self, mention: Mention) -> int:
        said = mention.said
        if said["label"] or said["quality"] or said["noun"] not in (*ANY_NOUN, *BOX_NOUNS):
            return self._by_name(f"the {said['core']}")
        face = f" {said['face']}" * bool(said["face"])
        return self._by_name(
            f"the {said['color']} block with {said['glyph'] or said['mark'] or said['tag']}{face}"
        )

    def _by_name(self, phrase: str) -> int:
        block = block_named(self.now, phrase := plain(phrase))
        if self.now.scene.blocks[block].faces:
            check_in_view(self.now, phrase, block)
        return block

    def _of_kind(self, noun: str, color: str, text: str) -> list[int]:
        found = [b for b in nouns_of(self.now)[noun] if color in ("", self.now.scene.blocks[b].color)]
        if not found:
            raise Refusal(f'Nothing on the table is "{text}". The objects are {all_names(self.now.scene)}.')
        return found

    def _related(self, mention: Mention, anchor: Mention) -> list[int]:
        now, anchors = self.now, self._resolved(anchor, mention.relation == "in")
        if anchor.kind == "tower":
            found = {"on": anchors[-1:], "in": anchors}.get(mention.relation, [])
        elif mention.relation == "under":
            found = [b for b in now.blocks if self._only(anchors, anchor.text) in now.covering(b)]
            found = sorted(found, key=now.top)[-1:]
        else:
            found = now.covering(self._only(anchors, anchor.text))[::-1]
        if mention.kind == "one":
            kind = self._of_kind(mention.said["noun"], mention.said["color"], mention.text)
            found = [block for block in found if block in kind]
        elif mention.kind != "it":
            kind = self._resolved(replace(mention, anchor=None), False)
            found = [block for block in found if block in kind]
        if not found:
            raise Refusal(f"Nothing like that is {mention.relation} {anchor.text}.")
        if mention.kind == "one":
            return found[:1] if mention.relation == "on" else [self._only(found, mention.text)]
        return found

    def _ranked(self, rank: str, among: Sequence[int], text: str, inside: bool) -> int:
        now, rank = self.now, _SAME_RANK.get(rank, rank)
        among = self._fitting_place(among, inside)
        if rank == "same":
            return self._only([b for b in among if b in (self.named if inside else self.subjects)], text)
        if rank == "other":
            known = self.named if inside else [*self.subjects, *self.taken]
            others = [block for block in among if block not in known]
            return self._only(
                [b for b in others if b in self.named and b in self.listener.things] or others, text
            )
        if rank in ("top", "bottom", "middle"):
            towers = [tower for tower in self.towers if set(tower) & set(self.subjects)] or self.towers
            levels = {"top": slice(-1, None), "bottom": slice(1), "middle": slice(1, -1)}[rank]
            return self._only([block for tower in towers for block in tower[levels] if block in among], text)
        measures: dict[str, Callable[[int], float]] = {
            "left": lambda block: -now.poses[block][1],
            "right": lambda block: now.poses[block][1],
            "front": lambda block: now.poses[block][0],
            "back": lambda block: -now.poses[block][0],
            "big": lambda block: 3 * math.cbrt(math.prod(now.size(block))),
            "small": lambda block: -3 * math.cbrt(math.prod(now.size(block))),
        }
        most = max(map(measures[rank], among))
        return self._only([b for b in among if measures[rank](b) > most - now.scene.tolerance / 2], text)

    def _fitting_place(self, blocks: Sequence[int], inside: bool) -> list[int]:
        """If something is to go `inside`, those that can hold it, if any can."""
        forms = {block: self.now.form(block) for block in blocks}
        return [b for b, form in forms.items() if inside and (form.cavity or form.shape.slots)] or [*blocks]

    def _untaken(self, blocks: Sequence[int], mention: Mention) -> list[int]:
        if not (found := [block for block in blocks if block not in self.taken]):
            raise Refusal(f'Nothing is left for "{mention.text}" to mean.')
        return found

    def _only(self, found: Sequence[int], text: str) -> int:
        if not found:
            raise Refusal(f'Nothing on the table is "{text}".')
        if found[1:]:
            choices = listed([self.listener.name(block) for block in found], "or")
            raise Refusal(f'"{text.capitalize()}" could mean {len(found)} objects. Say which: {choices}.')
        return found[0]


def count_in(mention: Mention) -> int | None:
    """The number in words such as "three blocks"."""
    found = re.search(r"\d+", mention.text) if mention.kind == "several" else None
    return int(found[0]) if found else None


def is_any(mention: Mention) -> bool:
    """Whether it asks for a number of objects, and leaves open which."""
    return count_in(mention) is not None and not re.match("all|both|the|my|your", mention.text)


def is_open(mention: Mention) -> bool:
    """Whether it is like "the rest" or "another block", which leave out what the clause names besides."""
    return mention.kind in ("rest", "everything", "all_of_them", "several") or bool(mention.said["any"])
