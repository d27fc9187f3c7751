from pathlib import Path

from blockfactory.build.partials import sweep, write_whole


def test_a_sweep_takes_a_dead_writers_file_and_spares_a_live_ones(tmp_path, monkeypatch):
    partials, replace = tmp_path / "partial", Path.replace
    partials.mkdir()
    (partials / "dead.partial").write_bytes(b"half")
    monkeypatch.setattr(Path, "replace", lambda *paths: (sweep(partials), replace(*paths)))
    write_whole(tmp_path / "entry", b"whole", partials)
    assert (tmp_path / "entry").read_bytes() == b"whole" and not list(partials.iterdir())
