"""Starts or joins Ray with its usage reports and network probes off. All use of Ray's private API is here."""

import logging
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from unittest.mock import patch

import psutil

from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.runtime.extras import require_extra

LOCAL, AUTO = "local", "auto"
_LOOPBACK = "127.0.0.1"
_ANSWER_SECONDS = 10
# Ray speaks gRPC, whose servers answer this greeting with a frame of this type.
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_SETTINGS = {  # for the processes that Ray starts
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, it stops their search for their own address
}
# Even with no dashboard and no reports, Ray starts the dashboard's process, which asks three clouds' metadata
# servers where it runs. The others serve nothing that a build uses.
_UNUSED_SERVICES = ("start_api_server", "start_log_monitor", "start_monitor", "start_ray_client_server")
# The script of `_janitor`. While Ray starts, it tracks the driver's new children, until a line on stdin
# lists all of Ray's processes. psutil's handles keep it from killing a process that has reused an id.
_JANITOR = """
import contextlib, os, psutil, select, sys
driver, *others = map(int, sys.argv[1:])
watched = set()
while not select.select([0], [], [], 0.1)[0]:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(driver).children():
            if child.pid not in (os.getpid(), *others):
                watched.update([child, *child.children(recursive=True)])
if told := sys.stdin.readline():
    watched = [each for each in psutil.process_iter() if str(each.pid) in told.split()]
    sys.stdin.read()
for process in watched:
    with contextlib.suppress(psutil.Error):
        process.kill()
"""


def check_address(address: str) -> None:
    """Refuses an address that is malformed or does not answer. Ray itself would retry for minutes."""
    if address in (LOCAL, AUTO):
        return
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]{1,253})):(\d{1,5})", address, re.ASCII)
    if not found or not 0 < int(found[3]) < 2**16:
        raise InputError(
            f"--ray is {LOCAL}, {AUTO}, or the head's HOST:PORT such as head:6379; it cannot be {address!r}."
            + " Run the build on one of the cluster's machines." * ("://" in address)
        )
    try:
        with socket.create_connection((found[1] or found[2], int(found[3])), _ANSWER_SECONDS) as line:
            if os.environ.get("RAY_USE_TLS", "").lower() not in ("1", "true"):
                line.sendall(_HTTP2_GREETING)
                if line.recv(4, socket.MSG_WAITALL)[3:] != _HTTP2_SETTINGS:
                    raise OSError("something else has that port; the head's own is usually 6379")
    except (OSError, UnicodeError) as error:
        raise BlockfactoryError(
            f"no Ray cluster answers at {address} ({getattr(error, 'strerror', None) or error})."
            " Start one with `blockfactory node`, or use --ray local."
        ) from None


@contextmanager
def session(address: str, cores: int) -> Iterator[None]:
    """Connects to Ray for the `with` block, and then stops the processes that this started.

    `cores` is the size of a local cluster. If the program is connected already, that connection stays open.
    """
    import ray

    if ray.is_initialized():
        if address not in (AUTO, ray.get_runtime_context().gcs_address):
            raise InputError(f'this program is connected to Ray already, so pass "{AUTO}", not {address!r}')
        yield
        return
    started: set[psutil.Process] = set()
    with _quiet(_LOOPBACK), _janitor() if address == LOCAL else nullcontext() as janitor:
        try:
            before = set(psutil.Process().children())
            try:
                _connect(address, cores)
            finally:
                started = set(psutil.Process().children()) - before
            if janitor and janitor.stdin:
                with suppress(OSError):  # someone has killed it
                    janitor.stdin.write(
                        f"{' '.join(str(p.pid) for p in _with_descendants(started))}\n".encode()
                    )
            yield
        finally:
            family = _with_descendants(started)
            ray.shutdown()
            for process in family:  # Ray leaves its workers and agents to notice by themselves
                with suppress(psutil.Error):
                    process.kill()


def run_node(ip: str, options: Sequence[str]) -> None:
    """`ray start --block` with these options, until a signal ends it."""
    require_extra("ray", "Building on Ray")
    from ray.scripts.scripts import start

    try:
        ip = str(socket.getaddrinfo(ip, None)[0][4][0])
        socket.create_server((ip, 0), family=socket.AF_INET6 if ":" in ip else socket.AF_INET).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"--ip {ip!r} is not an address of this machine ({error})") from None
    with _quiet(ip):
        quiet = ["--disable-usage-stats", "--block", f"--node-ip-address={ip}"]
        start.main([*quiet, *options], prog_name="blockfactory node")


@contextmanager
def _quiet(ip: str) -> Iterator[None]:
    """Patches out Ray's reports and probes. It raises at once if this version of Ray lacks a patched name."""
    from ray._private import node, ray_constants, services
    from ray._private.accelerators import tpu

    changes = [
        *((node.Node, name, lambda *_, **__: None) for name in _UNUSED_SERVICES),
        (services, "node_ip_address_from_perspective", lambda _=None: ip),  # would aim a socket at 8.8.8.8
        (tpu, "_get_tpu_metadata", lambda key: None),
        (ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),  # would upload the working folder
    ]
    with ExitStack() as undo:
        undo.enter_context(patch.dict(os.environ, _SETTINGS))
        for owner, name, value in changes:
            undo.enter_context(patch.object(owner, name, value))
        yield


def _connect(address: str, cores: int) -> None:
    import ray
    from ray._private import ray_constants, services, utils

    if address != LOCAL and not services.find_node_ids():
        raise BlockfactoryError(
            f"--ray {address}: no Ray node runs on this machine, and a build joins through one. Start"
            " one with `blockfactory node --ip IP --address HOST:PORT --num-cpus 0`, or use --ray local."
        )
    try:
        with (
            patch.object(ray_constants, "NUM_REDIS_GET_RETRIES", 20 if address == LOCAL else 1),
            patch.object(utils, "set_sigterm_handler", lambda _: None),  # the program keeps its own
        ):
            ray.init(
                address,
                num_cpus=cores if address == LOCAL else None,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
    except Exception as error:
        cause = str(error.__cause__ or error).strip().rpartition("\n")[2]
        raise BlockfactoryError(f"cannot use Ray at {address}: {cause}") from None


def _janitor() -> subprocess.Popen[bytes]:
    """Starts a process that kills Ray's when this one closes the pipe or dies. They would linger a minute."""
    pids = os.getpid(), *(child.pid for child in psutil.Process().children())
    command = [sys.executable, "-P", "-c", _JANITOR, *map(str, pids)]
    return subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    family = set(processes)
    for process in processes:
        with suppress(psutil.Error):
            family.update(process.children(recursive=True))
    return family
