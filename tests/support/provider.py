"""A stand-in on loopback for Anthropic's messages and OpenAI's chat completions, which plays a script."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "hush-0123456789-abcdefghij"
SILENCE = object()  # no answer, until the stand-in closes


@dataclass(frozen=True)
class Status:
    code: int
    message: str = "Slow down."


def call(name, **arguments):
    return name, arguments


class Provider(ThreadingHTTPServer):
    """Each line of the script answers one request: text, a call, a `Status`, `SILENCE`, or a function
    that makes one from the tools' replies so far. The last line repeats."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.closing = threading.Event()
        self.play("Done.")

    def play(self, *script):
        self.script, self.requests, self.keys = list(script), [], set()

    @property
    def variables(self):
        address = f"http://127.0.0.1:{self.server_port}"
        keys = {
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        return keys | {"ANTHROPIC_BASE_URL": address, "OPENAI_BASE_URL": f"{address}/v1"}

    @property
    def replies(self):
        return [text for _, text in _results(self.requests[-1]["messages"])]


@contextmanager
def serving_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.closing.set()
            provider.shutdown()


def _parts(messages, kind):
    lists = (message["content"] for message in messages if isinstance(message["content"], list))
    return [part for parts in lists for part in parts if part["type"] == kind]


def _results(messages):
    return [(each["tool_call_id"], each["content"]) for each in messages if each["role"] == "tool"] + [
        (part["tool_use_id"], part["content"][0]["text"]) for part in _parts(messages, "tool_result")
    ]


def _is_well_formed(messages):
    """As the real ones insist: each call has its result, and arguments are an object."""
    functions = [each for message in messages for each in message.get("tool_calls", [])]
    asked = [each["id"] for each in [*functions, *_parts(messages, "tool_use")]]
    with suppress(ValueError):
        are_objects = all(isinstance(json.loads(each["function"]["arguments"]), dict) for each in functions)
        return are_objects and asked == [name for name, _ in _results(messages)]
    return False


def _message(line, name):
    is_text = isinstance(line, str)
    part = (
        {"type": "text", "text": line}
        if is_text
        else {"type": "tool_use", "id": name, "name": line[0], "input": line[1]}
    )
    usage, reason = {"input_tokens": 1, "output_tokens": 1}, "end_turn" if is_text else "tool_use"
    return {
        "id": name,
        "type": "message",
        "role": "assistant",
        "content": [part],
        "stop_reason": reason,
        "usage": usage,
    }


def _completion(line, name):
    message = {"role": "assistant", "content": line}
    if not isinstance(line, str):
        function = {
            "name": line[0],
            "arguments": line[1] if isinstance(line[1], str) else json.dumps(line[1]),
        }
        message |= {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}
    return {"id": name, "object": "chat.completion", "choices": [{"index": 0, "message": message}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(request)
        provider.keys.add(self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer "))
        line = provider.script.pop(0) if len(provider.script) > 1 else provider.script[0]
        line = line(provider.replies) if callable(line) else line
        if not _is_well_formed(request["messages"]):
            line = Status(400, "The history is not well formed.")
        if line is SILENCE:
            provider.closing.wait()
        elif isinstance(line, Status):
            self._send(line.code, {"type": "error", "error": {"type": "error", "message": line.message}})
        else:
            form = {"/v1/messages": _message, "/v1/chat/completions": _completion}[self.path]
            self._send(200, form(line, f"call_{len(provider.requests)}"))

    def _send(self, code, answer):
        body = json.dumps(answer).encode()
        self.send_response(code)
        for header in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "retry-after-ms": 10,
        }.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
