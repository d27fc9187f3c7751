"""The script that users run to compare their own weights with the scripted controller."""

import subprocess
import sys

import pytest

from support.places import ROOT


@pytest.mark.slow
def test_it_measures_every_condition():
    command = [
        sys.executable,
        ROOT / "benchmarks/controllers.py",
        "--problems",
        "5",
        "--controllers",
        "scripted",
    ]
    rows = subprocess.check_output(command, text=True).splitlines()[2:]
    assert len(rows) == 20 and rows[0].startswith("| flip | default | scripted | 5 | 100.0% |")
