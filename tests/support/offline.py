"""Keeps LeRobot and the Hugging Face libraries off the network and out of the user's caches."""

import os
from contextlib import contextmanager

import pytest


def offline_variables(home):
    return {
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_DATASETS_CACHE": str(home / "datasets"),
        "HF_LEROBOT_HOME": str(home / "lerobot"),
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }


def offline_environment(home):
    """For a child process."""
    return os.environ | offline_variables(home)


@contextmanager
def offline_libraries(home):
    """For this process, whose Hub client conftest.py has set offline."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in offline_variables(home).items():
            patch.setenv(name, value)
        import datasets

        patch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        yield
