"""Carries out everyday requests on the playground's table, and judges each from the simulator's poses.

    python benchmarks/everyday_requests.py tests/playground/requests/*.yaml

A file lists items. `say` is the request, `scene` is `toys` or `tableware`, and `after` are requests that are
carried out first. `means` lists the facts that must then hold: see `Facts` in everyday_facts.py.

Each item gets the first layout, counted from its own number, in which its facts do not hold yet and the
workspace has room for them. It exits with 1 if a file has under 80% right, or any carried out wrongly.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import yaml
from everyday_facts import Facts, bodies, has_room, needlessly_moved

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.subgoals import foreseen
from blockfactory.playground.layouts import toy_blocks
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import understand
from blockfactory.playground.planning import AlreadySo, plan_goal
from blockfactory.playground.table import Table
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.style import FIXED
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.painting import Wish
from blockfactory.skills.skill import NoProblem, Streams

RIGHT, REFUSED, FAILED, WRONG = VERDICTS = "right", "refused", "failed in physics", "wrong"
TARGET = 0.8
_LAYOUTS = 30  # to try for an item
_TABLEWARE = {"red": "cube", "green": "ball", "blue": "cylinder", "yellow": "bowl", "purple": "box"}


class Failure(Exception):
    """The arm set out, and did not meet the parser's own goal."""


@cache
def tableware(number):
    keys = {"distractors": 0, "table_height": 0, "friction": 0.8, "block_size": 0.04, "style": FIXED}
    domain = Domain.model_validate(keys | {"objects": ["cube", "ball", "cylinder"]})
    wishes = [
        Wish(colors=(color,), shapes=(shape,), among="flat tops" if shape == "cylinder" else "anything")
        for color, shape in _TABLEWARE.items()
    ]
    for attempt in count():
        try:
            scene = draw_scene(domain, Streams(f"everyday/{number}/{attempt}"), [1] * 5, wishes=wishes)
        except NoProblem:
            continue
        return replace(toy_blocks(0), scene=scene)


SCENES = {"toys": cache(toy_blocks), "tableware": tableware}


class Imagined:
    """A table on which each goal comes true as the planner foresees it, with no physics."""

    def __init__(self, layout):
        self.scene, self.earlier = layout.scene, []
        self.poses = Arrangement.at_start(self.scene).poses

    def say(self, sentence):
        """Carries out all parts of a sentence. Raises `Refusal` if it starts none, or else `Failure`."""
        done = len(self.earlier)
        while sentence:
            try:
                request = understand(sentence, self.begin(), (), self.earlier)
                if self._carry_out(request):
                    self.earlier.append(request)
            except Refusal as refusal:
                raise Failure(str(refusal)) if self.earlier[done:] else refusal from None
            sentence = request.then

    def begin(self):
        if self.earlier and any(fact.in_hand for fact in self.earlier[-1].meaning.goals[0]):
            self.poses = self.earlier[-1].start.poses
        return Arrangement.at_start(Arrangement(self.scene, self.poses).as_scene())

    def _carry_out(self, request):
        self.poses = foreseen(request.meaning.goals[0], request.start).poses
        return self.poses != request.start.poses


class Simulated(Imagined):
    """The playground's own table, in MuJoCo."""

    def __init__(self, layout):
        super().__init__(layout)
        self._table = Table(layout)

    def begin(self):
        self._table.begin()
        self.poses = self._table.state.block_poses.copy()
        return self._table.world().arrangement

    def _carry_out(self, request):
        table, goals = self._table, request.meaning.goals
        try:
            goal, plan = plan_goal(table.world(), goals, table.primitives)
        except AlreadySo:
            return False
        failure = table.run(table.operator.solving(goal, plan, goals))
        ending = failure or table.end(request.understood, [table.operator.knowledge.goal])
        self.poses = table.state.block_poses.copy()
        if isinstance(ending, str):
            raise Failure(ending)
        return True


class Result(NamedTuple):
    verdict: str
    detail: str


def _prepared(item, kind, layout):
    """A table after the item's earlier requests, with the facts from which its own request starts."""
    table = kind(layout)
    before_last = bodies(table.scene, table.poses)
    for sentence in item.get("after", ()):
        before_last = bodies(table.scene, table.poses)
        table.say(sentence)
    now = bodies(table.scene, table.poses)
    return table, Facts(table.scene, item["say"], now, now, before_last)


def _suitable(item, number):
    """Layouts for the item. Its own request has no part in the choice."""
    for layout in map(SCENES[item["scene"]], range(number, number + _LAYOUTS)):
        try:
            _, facts = _prepared(item, Imagined, layout)
        except (Refusal, Failure):
            continue
        if not all(map(facts.holds, item["means"])) and all(has_room(facts, fact) for fact in item["means"]):
            yield layout


def tried(item, number, kind=Simulated):
    """The verdict on one item."""
    setback = Result(REFUSED, "its earlier requests are refused, or its facts hold in every layout")
    for layout in islice(_suitable(item, number), 3):
        try:
            table, facts = _prepared(item, kind, layout)
        except (Refusal, Failure) as reason:
            setback = Result(FAILED, f"in an earlier request: {reason}")
            continue
        return _judged(item, table, facts)
    return setback


def _judged(item, table, facts):
    done = len(table.earlier)
    try:
        table.say(item["say"])
    except Refusal as refusal:
        return Result(REFUSED, str(refusal))
    except Failure as failure:
        return Result(FAILED, str(failure))
    facts = replace(facts, now=bodies(table.scene, table.poses))
    # With nothing to do it may still be right: the arm sets down what it holds before each request.
    understood = " ".join(request.understood for request in table.earlier[done:])
    if unmet := [fact for fact in item["means"] if not facts.holds(fact)]:
        return Result(WRONG, f"{understood or 'Nothing to do.'} Not so: {unmet}")
    if moved := needlessly_moved(facts, item["means"]):
        return Result(WRONG, f"{understood} Moved without need: {', '.join(moved)}")
    return Result(RIGHT, understood)


def passes(verdicts):
    return verdicts[RIGHT] >= TARGET * verdicts.total() and not verdicts[WRONG]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--no-physics", action="store_true", help="judge the poses that the planner foresees")
    parser.add_argument("--all", action="store_true", help="list the requests that were right too")
    parser.add_argument("--layout", type=int, default=0, help="the number of the first item's first layout")
    arguments, is_met = parser.parse_args(), True
    for path in arguments.files:
        verdicts = Counter()
        for number, item in enumerate(yaml.safe_load(path.read_text()), arguments.layout):
            verdict, detail = tried(item, number, Imagined if arguments.no_physics else Simulated)
            verdicts[verdict] += 1
            if verdict != RIGHT or arguments.all:
                print(f"  {verdict}: {item['say']!r} -> {detail}", flush=True)
        counts = ", ".join(f"{verdicts[each]} {each}" for each in VERDICTS)
        print(f"{path}: {counts} ({verdicts[RIGHT] / verdicts.total():.0%} right)")
        is_met &= passes(verdicts)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
