"""Import `hub` where tests need it."""

import time
import zlib
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api
from huggingface_hub.utils import _http

from blockfactory.build import pipeline, samples
from blockfactory.build.executors import local
from blockfactory.render import preview
from blockfactory.runtime import hub_calls
from support.hub.routes import WRITER
from support.hub.server import Hub
from support.offline import offline_variables

_gif, _GIFS = preview._gif, {}


def _gif_once(frames, seconds):
    """Hundreds of releases show the same few previews."""
    key = seconds, *(zlib.crc32(frame.tobytes()) for frame in frames)
    if key not in _GIFS:
        _GIFS[key] = _gif(frames, seconds)
    return _GIFS[key]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The stand-in, with the client of this process and of its children pointed at it."""
    hub, home = Hub(), tmp_path / "hf"
    variables = {
        "HF_ENDPOINT": hub.url,
        "HF_TOKEN": WRITER,
        "HF_HUB_OFFLINE": "0",
        "HF_DATASETS_OFFLINE": "0",
    }
    for name, value in (offline_variables(home) | variables | {"NO_PROXY": "127.0.0.1,localhost"}).items():
        monkeypatch.setenv(name, value)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(hf_api.api, "endpoint", hub.url)  # the client's own functions took it at import
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    for module in (hub_calls, _http):
        monkeypatch.setattr(module, "time", SimpleNamespace(**vars(time) | {"sleep": hub.waits.append}))
    # Starting a worker takes longer than these builds, and it would not run the code that a test changes.
    for module in (pipeline, samples):
        monkeypatch.setattr(
            module, "make_all", lambda todo, cache, _, *rest: local.make_all(todo, cache, None, *rest)
        )
    monkeypatch.setattr(preview, "_gif", _gif_once)
    monkeypatch.chdir(tmp_path)
    yield hub
    huggingface_hub.close_session()
    hub.close()
    assert not hub.crashes, hub.crashes[0]
    assert not hub.unknown
