"""The routes of the studio's playground."""

import base64
from secrets import token_hex
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints
from starlette.responses import Response
from starlette.routing import Route

from blockfactory.agents.chat import KEYS, Model, Provider, lack_of
from blockfactory.agents.conversation import MOST_STEPS, STEPS
from blockfactory.errors import InputError
from blockfactory.playground.layouts import STARTERS
from blockfactory.playground.parser import LONGEST
from blockfactory.recipe.yaml.canonical import canonical_yaml
from blockfactory.studio.additions import Addition
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.endpoints import route
from blockfactory.studio.folders import Folders, checked_name
from blockfactory.studio.runs import LEANS_ON_EARLIER
from blockfactory.studio.session import Session


class Watching(BaseModel):
    """A poll for the playground's state. `after` is the version that the page already has."""

    after: int = -1
    run: int | None = None


class Instruction(BaseModel):
    """A request to carry out a sentence: by a model, or with no `provider` by the parser."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST)]
    provider: Provider | None = None
    model: str = ""
    vision_only: bool = False
    steps: int = Field(STEPS, ge=1, le=MOST_STEPS)


class Pace(BaseModel):
    """A request to set the speed, in multiples of real time; 0 is as fast as it goes."""

    speed: Literal[0, 1, 2, 4]


class OneRun(BaseModel):
    """A request about one run, by its number."""

    run: int


class Tick(OneRun):
    """A request to set whether a run is to be saved."""

    ticked: bool


class Adding(Draft, OneRun):
    """A request for a draft's text with a run's goal added."""


class Picture(OneRun):
    """A request for the picture in one event of a run's transcript."""

    event: int = Field(ge=0)


class SaveEpisodesRequest(BaseModel):
    """A request to save successful runs as the dataset out/playground/NAME."""

    name: str
    runs: list[int]
    ticket: str = Field(default_factory=token_hex, max_length=64)  # to cancel it by


class Cancelling(BaseModel):
    """A request to cancel a save."""

    ticket: str = Field(max_length=64)


def playground_routes(folders: Folders, session: Session) -> list[Route]:
    """The routes for watching and instructing the live table, and for saving its episodes."""

    drafts = Drafts(folders)

    def models() -> dict[str, Any]:
        return {
            "lacks": {provider: lack_of(provider) for provider in KEYS},
            "steps": STEPS,
            "most_steps": MOST_STEPS,
        }

    def menus() -> dict[str, Any]:
        return {"starters": list(STARTERS), "robots": session.scenes.robots()}

    def view(asked: Watching) -> dict[str, Any]:
        return session.view(asked.after, asked.run)

    def instruct(asked: Instruction) -> dict[str, int]:
        model = Model(asked.provider, asked.model.strip(), asked.vision_only) if asked.provider else None
        return {"run": session.instruct(asked.text, model, asked.steps)}

    def pace(asked: Pace) -> None:
        session.set_speed(asked.speed)

    def tick(asked: Tick) -> None:
        session.tick(asked.run, asked.ticked)

    def picture(asked: Picture) -> Response:
        events = session.run(asked.run).events[asked.event :]
        if not (events and events[0].picture):
            raise InputError("That line has no picture.")
        return Response(base64.b64decode(events[0].picture.partition(",")[2]), media_type="image/jpeg")

    def addition_of(number: int) -> Addition:
        if (run := session.run(number)).state != "success":
            raise InputError("That run has not met a goal.")
        if not (run.wanted and run.take):
            raise InputError(f"A recipe cannot state this goal. {LEANS_ON_EARLIER}.")
        return Addition.of(run.wanted, run.take.layout.recipe)

    def entry(asked: OneRun) -> dict[str, Any]:
        addition = addition_of(asked.run)
        return {
            "understood": addition.wanted.request.understood,
            "skill": addition.entry["skill"],
            "text": canonical_yaml(addition.entry),
            "note": addition.note,
        }

    def added(asked: Adding) -> dict[str, Any]:
        revision = Revision(drafts, asked)
        is_blank = not asked.source and asked.text == drafts.open("")["text"]
        addition = addition_of(asked.run)
        if is_blank:
            addition.start(revision, session.scenes.typed_as(addition.robot))
        else:
            addition.add(revision)
        return revision.answer()

    def save(asked: SaveEpisodesRequest) -> dict[str, str | None]:
        takes = [session.run(number).take for number in sorted(set(asked.runs))]
        if not all(takes):
            raise InputError("Only an episode that met its goal, and whose words give it, can be saved.")
        out = folders.out("playground", checked_name(asked.name))
        is_saved = session.saves.save([take for take in takes if take], out, asked.ticket)
        return {"name": folders.name_of(out) if is_saved else None}

    def cancel(asked: Cancelling) -> None:
        session.saves.cancel(asked.ticket)

    return [
        route("GET", "playground", view),
        route("GET", "playground/menus", menus),
        route("GET", "playground/models", models),
        route("GET", "playground/picture", picture),
        route("GET", "playground/entry", entry),
        route("POST", "playground/add", added),
        route("POST", "playground/scene", session.lay_out),
        route("POST", "playground/instruct", instruct),
        route("POST", "playground/stop", session.stop_run),
        route("POST", "playground/speed", pace),
        route("POST", "playground/tick", tick),
        route("POST", "playground/save", save),
        route("POST", "playground/save/cancel", cancel),
    ]
