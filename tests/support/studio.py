"""The studio as users start it, and a real browser."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from support.program import is_gone, started, wait_until

MARKUP = "<img src=x onerror=alert(1)>"

# The browser looks up no name and calls no home.
_QUIET = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@dataclass
class Studio:
    folder: Path
    address: str
    token: str
    client: httpx.Client
    log: str = ""  # once it has ended

    def get(self, route, **query):
        return self.client.get(f"api/{route}", params=query)

    def post(self, route, **body):
        return self.client.post(f"api/{route}", json=body)

    def idle(self):
        """The playground's view, once nothing runs."""
        wait_until(lambda: not self.get("playground").json()["busy"])
        return self.get("playground").json()

    def instruct(self, text, **more):
        self.idle()
        self.post("playground/instruct", text=text, **more).raise_for_status()
        return self.idle()["run"]


@contextmanager
def serving_studio(folder, variables=None, flags=("--no-browser",)):
    options = {"cwd": folder, "stdout": subprocess.PIPE, "env": os.environ | (variables or {})}
    with started("studio", "--port", "0", *flags, **options) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            address, _, token = line.split()[-1].partition("?token=")
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                client.get(line.split()[-1]).raise_for_status()  # for the cookie
                studio = Studio(folder, address, token, client)
                yield studio
        finally:
            process.send_signal(signal.SIGINT)
            log = "".join(process.communicate(timeout=120))
    studio.log = log
    assert process.returncode == 0 and "Traceback" not in log, log
    wait_until(lambda: is_gone(process.pid))


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            pytest.skip("needs Chromium: install it, or run `.venv/bin/playwright install chromium`")
        with playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
            yield browser


@contextmanager
def tab(browser, studio, view=""):
    """At a laptop's size. It fails on a script's error, a breach of its policy, or an outside request."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error) if error.name != "Error" else None)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda each: each.url.startswith((studio.address, "data:")) or faults.append(each.url)
        )
        page.goto(f"{studio.address}?token={studio.token}#{view}")
        yield page
    assert not faults


def holds(page, text):
    """Waits until the editor has a valid recipe with this text in it."""
    from playwright.sync_api import expect

    expect(page.locator("#yaml")).to_have_value(re.compile(re.escape(text)))
    expect(page.locator("#recipe-check")).to_have_text("Valid")
