import json

import pytest

from support.program import run
from support.tabletop import DEVICE

pytestmark = pytest.mark.isaac


def test_the_same_command_trains_in_isaac_lab(tmp_path):
    sizes = "--iterations", 2, "--problems", 8, "--tests", 8, "--envs", 8
    where = "--backend", "isaaclab", "--device", DEVICE, "--out", tmp_path
    report = json.loads(run("train-primitive", "flip", *sizes, *where, "--json").stdout)
    assert all(each["frames"] > 8 * 20 for each in report["history"])
    assert report["test"]["learned"]["mean_return"] != report["test"]["guide"]["mean_return"]
