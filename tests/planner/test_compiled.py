import subprocess
import sys

import numba
import pytest

PROGRAM = """
from blockfactory.planner.compiled import kernel

@kernel()
def double(x):
    return 2 * x

print(double(21), len(double.stats.cache_misses))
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
    assert [run(), run()] == [["42", "1"], ["42", "0"]]


CALLS = """
import sys

import numba
import numpy as np

numba.__version__ = sys.argv[1]
from blockfactory.planner.compiled import kernel

@kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True)
def clamp(x, ends, power=2):
    print(power)
    return min(max(x, ends[0]), ends[1]) ** power

@kernel()
def spread(values, scale):
    def halved(x):
        return x / 2

    return halved((values * scale + 1.0)[2])

@kernel()
def total(values):
    return clamp(values[0], (0, 0.5)) + clamp(values[1], (-1, 1), 3) + spread(values, 3)

values = np.random.default_rng(0).normal(size=100)
others = numba.njit(lambda x: min(max(x, 0), 0.5) + clamp(x, (0, 0.5)))
print(total(values).hex(), spread(values, 2).hex(), others(0.7))
"""


def test_kernels_give_what_plain_numba_gives_both_fresh_and_cached(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(CALLS)

    def run(version):
        monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path / version))
        return subprocess.check_output([sys.executable, tmp_path / "program.py", version], text=True)

    assert run(numba.__version__) == run(numba.__version__) == run("99.0.0")
