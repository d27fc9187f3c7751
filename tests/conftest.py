import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from support.offline import offline_variables

# Before any test imports the Hub's client, which reads them once: no network, and none of the user's tokens.
_HF_HOME = tempfile.TemporaryDirectory()
for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING_FACE_", "HUGGINGFACE_"))]:
    del os.environ[name]
os.environ.update(offline_variables(Path(_HF_HOME.name)))

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.freeze()  # or every full collection searches all of torch and LeRobot


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests never touch the user's episodes. Compiled kernels and meshes are shared, to save time."""
    os.environ["BLOCKFACTORY_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def _with_scheduling_kept():
    """As root, LeRobot's AV1 encoder would leave the process real-time, and starve the other tests."""
    from blockfactory.runtime.processes import scheduling_kept

    with scheduling_kept():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():  # with the fixtures of every scope
    return (yield from _with_scheduling_kept())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _with_scheduling_kept())


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def smoke_dataset(tmp_path_factory, _own_cache):
    """Shared by many tests: copy it before changing it."""
    from blockfactory import build_dataset, load_recipe

    out = tmp_path_factory.mktemp("datasets") / "smoke"
    build_dataset(load_recipe("smoke"), out, workers=1)
    return out
