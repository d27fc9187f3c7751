"""Starts Isaac Lab without Isaac Sim, and turns its failures into messages that say what to do."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.planner.compiled import prepared_dir

_OUT_OF_MEMORY = ("out of memory", "failed to allocate")
_BAD_DRIVER = ("driver", "no kernel image", "invalid device", "cuda-capable")


def require_extra() -> None:
    if find_spec("isaaclab") is None:
        raise InputError(
            "Isaac Lab is not installed. In a clone of blockfactory, run `make dataset BACKEND=isaaclab`,"
            ' or `pip install -c constraints.txt ".[isaaclab]"` (Linux on x86-64, about 8 GB).'
        )


def start() -> None:
    """Imports Isaac Lab, which must come before any import of `pxr`."""
    require_extra()
    os.environ.setdefault("WARP_CACHE_PATH", str(prepared_dir() / "warp"))
    warnings.filterwarnings("ignore", module=r"(isaaclab|newton|warp).*")
    import isaaclab  # noqa: F401
    import warp

    warp.config.log_level = warp.LOG_ERROR
    logging.getLogger("isaaclab").setLevel(logging.ERROR)


def open_simulation(device: str, timestep: float, physics: Any) -> Any:
    """Isaac Lab has one simulation for each process, so this closes any earlier one."""
    from isaaclab.sim import SimulationCfg, SimulationContext

    SimulationContext.clear_instance()
    settings = SimulationCfg(
        device=device, dt=timestep, physics=physics, logging_level="ERROR", save_logs_to_file=False
    )
    return SimulationContext(settings)


@contextmanager
def explained(device: str, worlds: int) -> Iterator[None]:
    """Torch and Warp report trouble with a GPU as plain errors, which differ only in their text."""
    try:
        yield
    except (RuntimeError, MemoryError, ValueError) as error:
        text = str(error).strip().partition("\n")[0]
        if isinstance(error, MemoryError) or any(sign in text.lower() for sign in _OUT_OF_MEMORY):
            raise BlockfactoryError(
                f"{device} has too little free memory for {worlds} worlds ({text}). Try --envs"
                f" {max(1, worlds // 2)}, or stop other programs that use it. Finished episodes are cached."
            ) from error
        if device != "cpu" and any(sign in text.lower() for sign in _BAD_DRIVER):
            raise BlockfactoryError(
                f"{device} cannot be used ({text}). Check that `nvidia-smi` works and shows CUDA 13 or"
                " later, or use --device cpu."
            ) from error
        raise
