"""Keeps LeRobot and the Hugging Face libraries off the network and out of the user's caches."""

import os
import sys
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
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }


def offline_environment(home):
    """For a child process."""
    return os.environ | offline_variables(home)


@contextmanager
def offline_libraries(home):
    """For this process. The libraries read these variables once, so they must be imported inside."""
    if (
        "huggingface_hub.constants" in sys.modules
        and not sys.modules["huggingface_hub.constants"].HF_HUB_OFFLINE
    ):
        pytest.fail("huggingface_hub was imported before it could be set offline")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in offline_variables(home).items():
            patch.setenv(name, value)
        import datasets

        patch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        yield
