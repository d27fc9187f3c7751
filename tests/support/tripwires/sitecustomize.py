"""Python runs this in every process that has this folder on its path. `support.mishaps` lays the wires."""

import json
import os
import signal
import sys
import time
from pathlib import Path

_TOOL = 4
_wires = json.loads(os.environ["TRIPWIRES"])


def _on_call(code, _):
    wires = [
        wire for wire in _wires if wire["function"] == code.co_qualname and wire["file"] in code.co_filename
    ]
    for wire in wires:
        wire["call"] -= 1
        if wire["call"] == 0:
            _trip(wire)
    return None if wires else sys.monitoring.DISABLE


def _trip(wire):
    try:
        Path(wire["marker"]).touch(exist_ok=False)
    except FileExistsError:
        return
    while wire["signal"] is None:
        pass
    # A build that is started for a test leads a group of its own.
    target = {"self": os.getpid(), "parent": os.getpgrp(), "group": -os.getpgrp()}[wire["whom"]]
    os.kill(target, wire["signal"])
    if wire["signal"] != signal.SIGSTOP:
        time.sleep(30)  # so that the signal finds the build just here


sys.monitoring.use_tool_id(_TOOL, "tripwires")
sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_START, _on_call)
sys.monitoring.set_events(_TOOL, sys.monitoring.events.PY_START)
