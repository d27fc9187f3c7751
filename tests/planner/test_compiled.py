import subprocess
import sys

import pytest

PROGRAM = """
from blockfactory.planner.compiled import kernel

@kernel()
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_hits))
"""


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
def test_a_damaged_kernel_is_compiled_anew_and_kept(suffix, tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path / "prepared"))
    (tmp_path / "program.py").write_text(PROGRAM)

    def run():
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], text=True).split()

    run()
    (damaged,) = tmp_path.rglob(f"*.{suffix}")
    damaged.write_bytes(b"")
    assert [run(), run()] == [["42", "0"], ["42", "1"]]
