"""What the fork server loads once for all workers. Only it may import this, which tunes the process.

It starts no thread, touches no GPU and compiles nothing, because no hang timeout covers the fork server.
"""

import os
from contextlib import suppress
from importlib import import_module

from blockfactory.runtime.processes import collector_paused, keep_freed_memory

# Each worker imports the command line too, as multiprocessing runs the main script again.
_IMPORTS = (
    "cli.main",
    "build.pipeline",
    "build.attempts",
    "render.embedded",
    "render.film",
    "render.video.yuv",
    "sim.mujoco.backend",
)


def _load() -> None:
    from blockfactory.planner.compiled import load_stored_kernels
    from blockfactory.skills.registry import built_in_skills

    for name in _IMPORTS:
        import_module(f"blockfactory.{name}")
    built_in_skills()  # a plug-in might start threads
    if not load_stored_kernels():
        # A first build: there is time to import what preparing needs, as the main process reads the robot.
        import_module("trimesh")
        import_module("numba.core.registry").cpu_target.target_context.refresh()


os.environ.setdefault("MUJOCO_GL", "disable")  # or MuJoCo looks for a window library
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")  # or pyarrow starts a thread
# A worker does for itself whatever fails here, and can then report it.
with collector_paused(), suppress(Exception):
    _load()
keep_freed_memory()
