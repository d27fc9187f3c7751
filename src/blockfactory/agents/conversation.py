"""The loop of a model's run: it asks, checks each call, and keeps the transcript."""

import json
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from typing import Literal

from pydantic import BaseModel

from blockfactory.agents.chat import RETRIES, TIMEOUT, Chat, Model, ModelError, Turn, redacted, timeout
from blockfactory.agents.tools import Arguments, Reply, Tools, checked
from blockfactory.errors import printable
from blockfactory.playground.names import Refusal
from blockfactory.playground.pictures import data_url

STEPS, MOST_STEPS = 30, 200  # tool calls in one run
_LONGEST_TEXT, _LONGEST_ERROR = 8000, 400  # characters
_POLL = 0.05  # seconds

WORLD = (
    "A robot arm works on a table with objects such as bowls, balls and toy blocks, whose faces show letters,"
    " digits and pictures. The tools call any object a block. Left, right, front and back are as the front"
    " camera sees them: it faces the robot, so the front is nearest to the camera. In metres, x runs from the"
    " robot to the front, y to the right and z up. The world stands still between tool calls."
)
_TASK = (
    " Carry out the user's instruction with the tools, and leave other blocks where they are. End with the"
    " hand empty, unless told to hold something. When it is done, or cannot be done, say so in a sentence"
    " and call no tool."
)
_EARLIER, _MOST_EARLIER = " The user's instructions before this one were, oldest first: ", 10


class Event(BaseModel):
    """One line of a transcript."""

    kind: Literal["instruction", "text", "call", "reply", "error", "end"]
    text: str
    picture: str | None = None  # a data URL


def converse(
    model: Model,
    instruction: str,
    tools: Tools,
    steps: int,
    record: Callable[[Event], None],
    check_stop: Callable[[], None] = lambda: None,
    earlier: Sequence[str] = (),
) -> Generator[Arguments, Reply, str | None]:
    """Yields each valid call, and is sent its reply. Returns why it ended, unless the model had finished.

    `earlier` are the instructions before this one in the same scene, which it may refer to.
    """

    def note(kind: str, text: str, picture: bytes | None = None) -> None:
        shown = redacted(text)[:_LONGEST_TEXT]
        record(Event.model_validate({"kind": kind, "text": shown, "picture": picture and data_url(picture)}))

    note("instruction", instruction)
    before = redacted(_EARLIER + json.dumps(earlier[-_MOST_EARLIER:])) if earlier else ""
    with closing(model.chat(WORLD + _TASK + before, redacted(instruction), tools)) as chat:
        left = steps
        while True:
            turn, replies = _ask(chat, check_stop), []
            if turn.text.strip():
                note("text", turn.text.strip())
            if turn.interruption:
                note("end", f"The model's answer {turn.interruption}.")
                return printable(f"the model's answer {turn.interruption}"[:_LONGEST_ERROR])
            if not turn.calls:
                return None
            for call in turn.calls:
                check_stop()
                if not left:
                    note("end", f"Stopped at the limit of {steps} steps.")
                    return "the model used up its steps"
                left -= 1
                given = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
                note("call", f"{call.name} {given}")
                try:
                    reply = yield checked(tools, call.name, call.arguments)
                except Refusal as refusal:
                    reply = Reply(str(refusal), is_error=True)
                note("error" if reply.is_error else "reply", reply.text, reply.picture)
                replies.append((call, reply))
            chat.tell(replies)


def _ask(chat: Chat, check_stop: Callable[[], None]) -> Turn:
    """In another thread, so that a stop need not wait for the provider."""
    answer: Future[Turn] = Future()

    def ask() -> None:
        try:
            answer.set_result(chat.ask())
        except Exception as error:
            answer.set_exception(ModelError(_explained(error)))

    threading.Thread(target=ask, daemon=True).start()
    while not wait([answer], _POLL).done:
        check_stop()
    return answer.result()


def _explained(error: Exception) -> str:
    """Both SDKs have errors of these names."""
    kind, tries = type(error).__name__, f"{RETRIES + 1} tries"
    if kind == "APITimeoutError":
        return f"the model gave no answer in {timeout():g} s, in {tries}; {TIMEOUT} sets that time"
    if kind == "APIConnectionError":
        return f"the model's server could not be reached, in {tries}; check the network and the address"
    text = printable(" ".join(redacted(str(error)).split())[:_LONGEST_ERROR])
    if not hasattr(error, "status_code"):
        return f"the model's server sent an answer that cannot be read ({kind}: {text})"
    causes = {
        "RateLimitError": f"is over its rate limit, after {tries}",
        "AuthenticationError": "refused the key",
        "InternalServerError": f"failed, in {tries}",
    }
    return f"the model's server {causes.get(kind, 'refused the request')}: {text}"
