"""What a dataset records about the software that made it."""

import platform
import sys
from typing import Any

from blockfactory.fingerprint import filming_fingerprint, simulation_fingerprint, tool_versions
from blockfactory.recipe.model import Recipe


def provenance(recipe: Recipe) -> dict[str, Any]:
    """Where two of these are equal, so are the bytes that the recipe gives."""
    skills = {cell.skill.name: type(cell.skill) for cell in recipe.cells()}
    return {
        # The C library's sines and cosines reach the last bit of every trajectory.
        "platform": "-".join(filter(None, [sys.platform, platform.machine(), *platform.libc_ver()])),
        "versions": tool_versions(),
        "fingerprints": {
            "simulate": {name: simulation_fingerprint(skills[name]) for name in sorted(skills)},
            "film": filming_fingerprint(),
        },
    }
