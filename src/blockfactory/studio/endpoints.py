"""Makes a route of a plain function, whose one argument is a model of what the request must hold."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from blockfactory.agents.chat import redacted
from blockfactory.errors import BlockfactoryError, InputError

# A report is drawn in a frame, with no script and no origin.
_REPORT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"


def route(method: str, path: str, function: Callable[..., Any]) -> Route:
    """GET takes the query, and POST a JSON body. The function returns JSON or a response."""
    models = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]

    def answer(query: dict[str, str], body: bytes) -> Response:
        try:
            try:
                given = [
                    m.model_validate_json(body) if method == "POST" else m.model_validate(query)
                    for m in models
                ]
            except ValidationError as error:
                first = error.errors()[0]
                raise InputError(": ".join([*map(str, first["loc"]), first["msg"]])) from None
            result = function(*given)
        except (BlockfactoryError, OSError) as error:
            fault = {"error": redacted(str(error)), "line": getattr(error, "line", None)}
            return JSONResponse(fault, 400 if isinstance(error, InputError) else 500)
        return result if isinstance(result, Response) else JSONResponse(result)

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(answer, dict(request.query_params), await request.body())
        except asyncio.CancelledError:  # after Ctrl-C, for which the server would print a traceback
            return JSONResponse({"error": "The studio has stopped."}, 503)

    return Route(f"/api/{path}", endpoint, methods=[method])


def report_response(page: bytes) -> Response:
    """A report's HTML, with a policy that lets it run no script and load nothing."""
    return Response(page, media_type="text/html", headers={"Content-Security-Policy": _REPORT})
