import pytest

from blockfactory import load_recipe
from blockfactory.build.cache.store import Cache
from blockfactory.build.spec import specs


@pytest.fixture
def full_cache(smoke_dataset, tmp_path, monkeypatch):
    """A test's own copy of the trajectories and clips of `smoke`."""
    shared, own = Cache(), Cache(tmp_path / "cache")
    for spec in specs(load_recipe("smoke")):
        for key in spec.cache_keys():
            own.receive(key, shared.export(key))
    monkeypatch.setenv("BLOCKFACTORY_CACHE", str(own.root))
    return own
