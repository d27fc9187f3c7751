"""Serves the page and its routes on loopback."""

import os
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import jinja2
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from blockfactory.errors import InputError
from blockfactory.studio.builds import Builds
from blockfactory.studio.camera_routes import camera_routes
from blockfactory.studio.dataset_routes import dataset_routes
from blockfactory.studio.folders import Folders
from blockfactory.studio.guard import Guard
from blockfactory.studio.playground_routes import playground_routes
from blockfactory.studio.recipe_routes import recipe_routes
from blockfactory.studio.session import Session

_HOST, _PORT = "127.0.0.1", 8420
_STATIC = Path(__file__).parent / "static"


def serve(folders: Folders, port: int | None, open_browser: bool) -> None:
    """Serves the studio until Ctrl-C, which also cancels a build. With no `port`, 8420 or else a free one."""
    with _listener(port) as listener, ExitStack() as files:
        builds, session = Builds(), Session(folders)
        routes = [
            *recipe_routes(folders, builds),
            *dataset_routes(folders),
            *camera_routes(folders),
            *playground_routes(folders, session),
            Route("/", _page),
            Mount("/", StaticFiles(directory=_STATIC, follow_symlink=True)),
        ]
        guard = Guard(Starlette(routes=routes))
        config = uvicorn.Config(
            guard,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        address = f"http://{_HOST}:{listener.getsockname()[1]}/?token="
        print(f"The studio is at {address}{guard.token}", flush=True)
        # Without a display, Python would open a text browser over this terminal.
        has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if open_browser and has_display:
            # Through a file that only its owner can read, since every user can see a browser's arguments.
            opener = files.enter_context(NamedTemporaryFile("w", prefix="blockfactory-", suffix=".html"))
            print(
                f'<meta http-equiv="refresh" content="0;url={address}{guard.ticket()}">',
                file=opener,
                flush=True,
            )
            threading.Thread(target=webbrowser.open, args=[Path(opener.name).as_uri()], daemon=True).start()
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            session.stop()
            builds.cancel()


def _page(request: Request) -> HTMLResponse:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(_STATIC), autoescape=True)
    return HTMLResponse(templates.get_template("index.html").render())


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_HOST, 0))
        raise InputError(
            f"--port {port}: {os.strerror(error.errno or 0)}; choose another, or 0 for any"
        ) from None
