"""Import this in a child process before it reads from the stand-in: it may then reach loopback alone."""

import sys

import datasets


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        raise SystemExit(f"a library tried to reach {arguments[0]}")


sys.addaudithook(_refuse_other_hosts)
datasets.config.USE_PARQUET_EXPORT = False
