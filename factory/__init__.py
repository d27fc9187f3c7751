"""A build system for robot demonstration datasets."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from blockfactory import heartbeat as heartbeat  # now, since it notes the time
from blockfactory.errors import BlockfactoryError, InputError

if TYPE_CHECKING:
    from blockfactory.build.pipeline import build as build_dataset
    from blockfactory.dataset.verify import verify_files as verify_dataset
    from blockfactory.evaluate.evaluation import evaluate as evaluate_policy
    from blockfactory.evaluate.options import Options as EvalOptions
    from blockfactory.hub.frames import CameraFrames
    from blockfactory.recipe.load import load_recipe

__all__ = [
    "BlockfactoryError",
    "CameraFrames",
    "EvalOptions",
    "InputError",
    "build_dataset",
    "evaluate_policy",
    "load_recipe",
    "verify_dataset",
]

# Imported on first use, so that `blockfactory --help` loads no numeric library.
_LATE = {
    "CameraFrames": ("hub.frames", "CameraFrames"),
    "EvalOptions": ("evaluate.options", "Options"),
    "build_dataset": ("build.pipeline", "build"),
    "evaluate_policy": ("evaluate.evaluation", "evaluate"),
    "load_recipe": ("recipe.load", "load_recipe"),
    "verify_dataset": ("dataset.verify", "verify_files"),
}

# LeRobot's worker processes look for a Gymnasium id by importing its namespace, and nothing else.
if hasattr(sys.modules.get("gymnasium"), "register"):
    import_module(f"{__name__}.envs")


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _LATE[name]
    return getattr(import_module(f"{__name__}.{module}"), attribute)
