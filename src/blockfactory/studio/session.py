"""The playground as a page follows it: one table in a thread of its own, and what was done on it."""

import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import Any

from blockfactory.agents.chat import Model, redacted
from blockfactory.agents.conversation import Event
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.planner.robot import DEFAULT_ROBOT
from blockfactory.playground.pictures import CAMERAS, data_url, jpeg, live_shot, picture_of
from blockfactory.playground.table import Table
from blockfactory.studio.folders import Folders
from blockfactory.studio.runs import InstructionRun, by_model, by_parser, refused_with_full_hand
from blockfactory.studio.saves import Saves
from blockfactory.studio.scenes import SceneChoice, Scenes

_MOST_RUNS = 500
_PICTURE_SECONDS = 0.04  # the shortest time between two pictures
_LONGEST_WAIT = 1.0  # seconds that a request waits for a change


class _Stopped(Exception):
    pass


class Session:
    """The playground's state on the server. Requests queue jobs, which one thread runs in turn."""

    def __init__(self, folders: Folders) -> None:
        self.speed = 1  # times real time; 0 for as fast as it goes
        self.scenes = Scenes(folders)
        self.saves = Saves(self._publish)
        self._folders = folders
        self._news, self._version = threading.Condition(), 0
        self._stop = threading.Event()
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._runs: dict[int, InstructionRun] = {}
        self._numbers = count(1)
        self._table: Table | None = None
        self._followed: InstructionRun | None = None
        self._scene: dict[str, Any] = {
            "number": -1,
            "robot": DEFAULT_ROBOT,
            "starter": SceneChoice().starter,
            "laying": False,
            "error": "",
        }
        self._is_open = False
        self._pictures: dict[str, str] = {}
        self._due = self._drawn = 0.0
        threading.Thread(target=self._work, daemon=True).start()

    def view(self, after: int, shown: int | None) -> dict[str, Any]:
        """The state for the page. It waits up to a second for a version other than `after`.

        `shown` is the number of the run to give in detail; by default the last.
        """
        with self._news:
            self._open()
            self._news.wait_for(lambda: self._version != after, _LONGEST_WAIT)
            run = self._runs.get(shown if shown in self._runs else max(self._runs, default=0))
            return {
                "version": self._version,
                "busy": self._is_busy(),
                "speed": self.speed,
                "saving": self.saves.status,
                "scene": self._scene,
                "pictures": self._pictures,
                "runs": [each.summary() for each in self._runs.values()],
                "run": run and run.details(),
            }

    def run(self, number: int) -> InstructionRun:
        """The run of that number. Raises if there is none."""
        if number not in self._runs:
            raise InputError(f"There is no run {number}.")
        return self._runs[number]

    def tick(self, number: int, is_ticked: bool) -> None:
        """Sets whether that run is among those to save."""
        self.run(number).is_ticked = is_ticked
        self._publish()

    def set_speed(self, speed: int) -> None:
        self.speed = speed
        self._publish()

    def lay_out(self, choice: SceneChoice) -> None:
        """Queues the next scene. If it cannot be had, the last one stays, and the view has the reason."""

        def job() -> None:
            try:
                table = Table(self.scenes.layout(choice, number := before["number"] + 1), self._on_frame)
            except Exception as error:
                self._scene = before | {"error": _said(error)}
                return
            self._table = table
            self._draw()
            self._scene = self._scene | {
                "number": number,
                "robot": self.scenes.typed_as(table.scene.robot.name),
                "instruction": table.layout.instruction,
                "examples": table.examples(),
                "laying": False,
            }

        with self._news:
            self._check_idle()
            before, self._is_open = self._scene, True
            asked = {
                "starter": choice.starter,
                "source": choice.source,
                "robot": choice.robot or before["robot"],
            }
            self._scene = before | asked | {"laying": True, "error": ""}
            self._submit(job)

    def instruct(self, instruction: str, model: Model | None, steps: int) -> int:
        """Queues an instruction, and returns its run's number. `steps` limits a model's tool calls."""
        if model:
            model.check()
        with self._news:
            self._check_idle()
            self._scene = self._scene | {"error": ""}
            self._open()  # the run then waits behind the first scene
            self._stop.clear()
            return self._queue(redacted(" ".join(instruction.split())), model, steps)

    def stop_run(self) -> None:
        with self._news:
            if any(run.state == "running" for run in self._runs.values()):
                self._stop.set()

    def stop(self) -> None:
        """Ends any run and any save, as the studio closes."""
        self.stop_run()
        self.saves.close()

    def _queue(self, instruction: str, model: Model | None, steps: int) -> int:
        run = InstructionRun(next(self._numbers), instruction, model, steps)
        self._runs[run.number] = run
        self._runs.pop(run.number - _MOST_RUNS, None)
        self._submit(lambda: self._carry_out(run))
        return run.number

    def _open(self) -> None:
        """Lays out the first scene on first use, since loading the physics would slow the other views."""
        if not self._is_open:
            self.lay_out(SceneChoice())

    def _is_busy(self) -> bool:
        return self._scene["laying"] or any(run.state == "running" for run in self._runs.values())

    def _check_idle(self) -> None:
        if self._is_busy():
            raise InputError("The playground is busy. Wait for it, or stop it.")

    def _submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        self._publish()

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception as error:  # or the playground would stay busy for good
                for run in list(self._runs.values()):
                    if run.state == "running":
                        run.state, run.message = "error", _said(error)
                self._followed, self._scene = None, self._scene | {"error": _said(error), "laying": False}
            self._publish()

    def _carry_out(self, run: InstructionRun) -> None:
        if (table := self._table) is None:
            run.state, run.message = "error", "There is no scene. Lay one out."
            return

        def record(event: Event) -> None:
            run.events.append(event)
            self._draw()

        try:
            run.robot = table.scene.robot.title
            self._check_stop()
            if not (outcome := refused_with_full_hand(run, table)):
                table.begin()
                self._followed = run
                outcome = (
                    by_model(run, run.model, table, record, self._check_stop)
                    if run.model
                    else by_parser(run, table)
                )
            state, run.message = outcome
        except _Stopped:
            state, run.message = "stopped", "Stopped. The arm clears up before the next instruction."
        except Exception as error:
            state, run.message = "error", _said(error)
        if self._followed:
            run.follow(table, is_over=True)
        self._followed = None
        self._finish(run, state)
        # What was picked up stays in the hand until the next instruction.
        if state not in ("stopped", "error") and table.world().held is None:
            with suppress(_Stopped, BlockfactoryError):  # the next run meets it again
                table.go_home()
        self._draw()

    def _finish(self, run: InstructionRun, state: str) -> None:
        self._suggest()
        with self._news:  # so that no page sees it end without its transcript
            run.state = state
            if not run.model and run.request and run.request.then and state in ("success", "needless"):
                self._queue(run.request.then, None, run.steps)  # a Stop that came just now is for that one
            else:
                self._stop.clear()
            try:
                if run.model:
                    run.transcript = self._folders.name_of(
                        run.write_transcript(self._folders.out("playground", "transcripts"))
                    )
            except BlockfactoryError as error:
                run.message += f" The transcript was not saved: {error}"
            self._publish()

    def _suggest(self) -> None:
        if self._table:
            self._scene = self._scene | {"examples": self._table.examples()}

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _on_frame(self) -> None:
        assert self._table
        self._check_stop()
        now = time.monotonic()
        if self.speed:
            # It catches up after a slow frame, but not after a pause.
            self._due = max(self._due, now - 0.1) + 1 / (self._table.layout.recipe.fps * self.speed)
            self._stop.wait(self._due - now)
        if time.monotonic() - self._drawn >= _PICTURE_SECONDS:
            self._draw()

    def _draw(self) -> None:
        if table := self._table:
            self._drawn = time.monotonic()
            shots = {
                name: live_shot(name, table.layout.scene, table.state, table.layout.look) for name in CAMERAS
            }
            self._pictures = {name: data_url(jpeg(picture_of(shot))) for name, shot in shots.items()}
            if self._followed:
                self._followed.follow(table)
            self._publish()

    def _publish(self) -> None:
        with self._news:
            self._version += 1
            self._news.notify_all()


def _said(error: Exception) -> str:
    if isinstance(error, BlockfactoryError):
        return redacted(str(error))
    traceback.print_exception(error)
    return redacted(f"blockfactory failed with {type(error).__name__}: {error}")
