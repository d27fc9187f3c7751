import pytest

from blockfactory.build import processes


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000", 3), ("max 100000", 64)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(processes, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(processes.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert processes.available_cores() == cores
