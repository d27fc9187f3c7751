"""Keeps other sites out: a page that a browser has open elsewhere can send requests to loopback too."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 2 << 20  # of a request: a recipe at its limit, with every character escaped

# Any port, since a tunnel may have another. A name that merely resolves to loopback is another site's.
_LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            refusal = _refusal(scope)
            app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
            await app(scope, receive, with_headers)


def _refusal(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if not re.fullmatch(_LOOPBACK, host):
        return 403, "The studio answers only to localhost."
    is_link = scope["method"] == "GET" and scope["path"] == "/"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link
    if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "The studio answers only to its own page."
    if scope["method"] in ("GET", "HEAD"):
        return None
    if headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return 415, "Send JSON."
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
        return 413, f"A request states its length, which is at most {MOST_BYTES >> 20} MB."
    return None
