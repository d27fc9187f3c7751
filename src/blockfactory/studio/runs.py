"""One instruction in the playground, from its words to its verdict, by the parser or by a model."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from blockfactory.agents.chat import Model, ModelError
from blockfactory.agents.conversation import Event, converse
from blockfactory.agents.driving import Driver
from blockfactory.agents.tools import tools_for
from blockfactory.planner.predicates import Goal, goal_to_json
from blockfactory.playground.entries import Wanted
from blockfactory.playground.figures import MissingLetters
from blockfactory.playground.goals import goal_lines
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import NotUnderstood, Request
from blockfactory.playground.planning import AlreadySo, plan_goal
from blockfactory.playground.saving import Recording
from blockfactory.playground.table import Table
from blockfactory.runtime.files import write_file
from blockfactory.skills.naming import plain_names
from blockfactory.skills.skill import is_solved

TRANSCRIPT_FORMAT, TRANSCRIPT_VERSION = "blockfactory-transcript", 1
LEANS_ON_EARLIER = "Its words give the goal only with the instructions before it"
_TRANSCRIBED = ("instruction", "model", "state", "frames", "message", "plan", "goal")


@dataclass(eq=False)
class InstructionRun:
    """One instruction, with its progress and outcome. With no `model`, the parser reads it."""

    number: int
    instruction: str
    model: Model | None
    steps: int  # the most tool calls
    state: str = "running"  # or success, failure, unscored, refused, needless, unknown, stopped or error
    message: str = ""
    word: str = ""  # that other blocks could spell
    strange: str = ""  # the word that was not understood
    nearest: str = ""  # a sentence like it that would be
    robot: str = ""  # its title
    request: Request | None = None
    goal: Goal = ()
    wanted: Wanted | None = None  # if it met its goal, and its words need no earlier ones
    plan: list[dict[str, str]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    take: Recording | None = None
    is_ticked: bool = True  # to be saved
    transcript: str = ""  # its file

    @property
    def goal_lines(self) -> list[str]:
        return goal_lines(self.goal, self.request.start.scene) if self.request else []

    def summary(self) -> dict[str, Any]:
        """What the page's list of runs shows."""
        return {
            "number": self.number,
            "instruction": self.instruction,
            "model": self.model and str(self.model),
            "state": self.state,
            "robot": self.robot,
            "frames": self.take and self.take.trajectory.frames,
            "ticked": bool(self.take) and self.is_ticked,
        }

    def details(self) -> dict[str, Any]:
        """All that the page shows of a selected run, except pictures, which are fetched apart."""
        events = [
            {"kind": each.kind, "text": each.text, "picture": bool(each.picture)} for each in self.events
        ]
        own = {
            key: getattr(self, key) for key in ("message", "word", "strange", "nearest", "plan", "transcript")
        }
        own |= {key: getattr(self.request, key, "") for key in ("understood", "then")}
        return self.summary() | own | {"goal": self.goal_lines, "events": events}

    def follow(self, table: Table, is_over: bool = False) -> None:
        """Updates `plan` with the steps that have run and, unless `is_over`, those to come."""
        names, operator = plain_names(table.scene), table.operator
        steps = [(each.sentence, "done" if each.worked else "failed") for each in operator.executed]
        for step in () if is_over else operator.ahead:
            is_running = operator.step is not None and len(steps) == len(operator.executed)
            steps.append((step.primitive.describe(step), "running" if is_running else "planned"))
        self.plan = [{"sentence": sentence.format(*names), "state": state} for sentence, state in steps]

    def write_transcript(self, folder: Path) -> Path:
        """Writes the run as JSON to a new file in `folder`, and returns its path."""
        now = datetime.now(UTC)
        data = {
            "format": TRANSCRIPT_FORMAT,
            "format_version": TRANSCRIPT_VERSION,
            **{key: value for key, value in self.details().items() if key in _TRANSCRIBED},
            "step_limit": self.steps,
            "events": [event.model_dump(exclude_none=True) for event in self.events],
        }
        path = folder / f"{now:%Y%m%d-%H%M%S-%f}.json"
        write_file(path, json.dumps(data, indent=1).encode() + b"\n")
        return path


def refused_with_full_hand(run: InstructionRun, table: Table) -> tuple[str, str] | None:
    """The run's state and message, if its words are no reason to set down what the arm holds."""
    if not run.model and table.world().held is not None:
        try:
            table.understand(run.instruction, table.empty_handed())
        except Refusal as refusal:
            return _refused(run, table, refusal)
    return None


def by_parser(run: InstructionRun, table: Table) -> tuple[str, str]:
    """Parses the instruction and has the planner carry it out. Returns the run's state and message."""
    try:
        run.request = table.understand(run.instruction)
        run.goal = run.request.meaning.goals[0]
        run.goal, plan = plan_goal(table.world(), run.request.meaning.goals, table.primitives)
    except Refusal as refusal:
        if run.request and isinstance(refusal, AlreadySo):
            table.take_on(run.request)
            if any(fact.block == table.set_down for fact in run.goal):
                return "success", "The arm set it down. It is no episode: those start empty-handed."
            return "needless", str(refusal)
        return _refused(run, table, refusal)
    if failure := table.solve(run.request, run.goal, plan):
        return "failure", f"The planner gave up: {failure}."
    return _judged(run, run.request, table, [table.operator.knowledge.goal])


def by_model(
    run: InstructionRun,
    model: Model,
    table: Table,
    record: Callable[[Event], None],
    check_stop: Callable[[], None],
) -> tuple[str, str]:
    """Has a model carry out the instruction. Returns the run's state and message.

    The parser reads the instruction only to score the run. The model never learns of that goal.
    """
    unscored = "the goal was met before it began."
    try:
        request = table.understand(run.instruction)
        if request.then:
            unscored = "it asks for several goals in turn."
        elif not any(is_solved(goal, request.start) for goal in request.meaning.goals):
            run.request, run.goal = request, request.meaning.goals[0]
    except Refusal as refusal:
        unscored = f"there is no goal to check. {refusal}"
    driver, tools = Driver(table, model.vision_only), tools_for(model.vision_only)
    earlier = list(table.earlier)
    try:
        said = [each.sentence for each in earlier]
        talk = converse(model, run.instruction, tools, run.steps, record, check_stop, said)
        with closing(talk):
            asked = next(talk)
            while True:
                asked = talk.send(driver.carry_out(asked))
    except StopIteration as end:
        unfinished = f" It is unfinished: {end.value}." * bool(end.value)
    except ModelError as error:
        return "error", f"T{str(error)[1:]}"
    finally:
        if (
            run.request and table.operator.executed
        ):  # "undo" is about the whole, and not the model's last part
            table.earlier = [*earlier, run.request]
    if run.request is None:
        return "unscored", f"Not scored: {unscored}{unfinished}"
    goals = run.request.meaning.acceptable(table.world().arrangement)
    state, message = _judged(run, run.request, table, goals)
    return state, message + unfinished * (state != "success")


def _refused(run: InstructionRun, table: Table, refusal: Refusal) -> tuple[str, str]:
    table.refused.append(run.instruction)
    run.word = refusal.word if isinstance(refusal, MissingLetters) else ""
    if isinstance(refusal, NotUnderstood):
        run.strange, run.nearest = refusal.word, refusal.nearest
        return "unknown", str(NotUnderstood(refusal.word))  # the page has the nearest as a button
    return "refused", str(refusal)


def _judged(run: InstructionRun, request: Request, table: Table, goals: list[Goal]) -> tuple[str, str]:
    trajectory = table.end(request.understood, goals)
    if isinstance(trajectory, str):
        return "failure", f"The goal check failed: {trajectory}."
    run.goal = next(goal for goal in goals if goal_to_json(goal) == trajectory.goal)
    run.wanted = table.on_its_own(request, run.goal)
    message = f"The goal is met, in {trajectory.frames / table.layout.recipe.fps:.1f} s."
    if run.wanted is None:
        return "success", f"{message} {LEANS_ON_EARLIER}, so no dataset or recipe can have it."
    run.take = Recording(trajectory, table.layout, run.wanted.skill)
    return "success", message
