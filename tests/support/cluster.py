"""Real Ray nodes on loopback. Their Python can reach no other host, and none of the driver's images."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil

from support.program import PROGRAM, wait_until

DRIVERS_ALONE = "only-the-driver-has-these"
MARK = "BLOCKFACTORY_TEST_MARK"
_GUARD = f"""
import os, sys

def guard(event, arguments):
    host = None
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    is_hidden = event == "open" and "{DRIVERS_ALONE}" in str(arguments[0]) and "IS_NODE" in os.environ
    if is_hidden or host not in (None, "", "127.0.0.1", "::1", "localhost"):
        with open(os.path.join(os.path.dirname(__file__), "refused"), "a") as log:
            print(event, host or arguments[0], file=log)
        raise PermissionError(event)

sys.addaudithook(guard)
"""


def variables(folder):
    """Ray's files stay in the folder, and its token is the tests' own."""
    (folder / "sitecustomize.py").write_text(_GUARD)
    (folder / "refused").touch()
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {"RAY_TMPDIR": str(folder), "RAY_AUTH_TOKEN": "made-up-for-the-tests", "PYTHONPATH": path}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def marked(mark):
    """The living processes that inherited this value of MARK, whatever their group or parent is by now."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == str(mark) and process.status() != "zombie":
                found.append(process)
    return found


def working(mark):
    """Those that are in the midst of a job."""
    found = []
    for process in marked(mark):
        with suppress(psutil.Error):
            found += [process] * ("NodeWorker.work" in " ".join(process.cmdline()))
    return found


def listeners(mark):
    found = []
    for process in marked(mark):
        with suppress(psutil.NoSuchProcess):
            found += [each for each in process.net_connections() if not each.raddr]
    return found


def pause_worker(mark):
    found = []
    wait_until(lambda: found.extend(working(mark)) or found)
    found[0].suspend()
    return found[0]


def kill_all(mark):
    for process in marked(mark):
        with suppress(psutil.Error):
            process.kill()


@contextmanager
def node(folder, *options):
    """With one core and a cache of its own. It is marked with the folder."""
    folder.mkdir()
    ours = {MARK: str(folder), "IS_NODE": "1", "BLOCKFACTORY_CACHE": str(folder / "cache"), "SPT_NOENV": "1"}
    command = [PROGRAM, "node", "--ip", "127.0.0.1", "--num-cpus", "1", "--object-store-memory", "100000000"]
    command += ["--min-worker-port", "0", "--max-worker-port", "0", "--dashboard-agent-listen-port", "0"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, *options],
            env=os.environ | ours,
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        wait_until(lambda: process.poll() is not None or "block forever" in (folder / "log").read_text())
        assert process.poll() is None, (folder / "log").read_text()
        yield folder
    finally:
        kill_all(folder)
        process.wait()
