import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import blockfactory
from blockfactory.build.order import orders
from blockfactory.recipe.load import load_recipe

ROOT = Path(blockfactory.__file__).parent.parent


def first_stack(*overrides):
    recipe = load_recipe("base", overrides)
    return next(order for order in orders(recipe) if order.entry == "stack")


@pytest.mark.parametrize(
    ("override", "changed"),
    [
        ("episodes=7", set()),
        ("skills.stack=5", set()),
        ("skills.rotate=null", set()),
        ("skills.unstack.levels=5", set()),
        ("description=Other words", set()),
        ("cameras.wrist.width=64", set()),
        ("cameras.front.width=64", {"clip"}),
        ("video.codec=av1", {"clip"}),
        ("fps=30", {"trajectory", "clip"}),
        ("domain.friction=0.4", {"trajectory", "clip"}),
        ("skills.stack.levels=5", {"places", "trajectory", "clip"}),
        ("seed=1", {"places", "trajectory", "clip"}),
    ],
)
def test_a_change_reaches_only_what_depends_on_it(override, changed):
    def parts(order):
        places = [block.pose for block in order.problem(0).scene.blocks]
        return {"places": places, "trajectory": order.key, "clip": order.clip_key("front")}

    before, after = parts(first_stack()), parts(first_stack(override))
    assert {name for name in before if before[name] != after[name]} == changed


def test_every_slot_and_attempt_has_its_own_problem_and_key():
    attempts = [(order, attempt) for order in orders(load_recipe("stack_heavy")) for attempt in (0, 1)]
    assert len({order.problem(attempt).scene for order, attempt in attempts}) == 200
    assert len({order.episode_key(attempt) for order, attempt in attempts}) == 200


def test_fingerprints_follow_the_source_of_their_own_stage(tmp_path):
    package = tmp_path / "blockfactory"
    shutil.copytree(ROOT / "factory", package)
    for name in ("planner", "skills"):
        shutil.copytree(ROOT / name, package / name)
    script = (
        "from blockfactory.build.provenance import *\n"
        "print(*(simulation_fingerprint(skills()[name], 'mujoco') for name in ('stack', 'move')))\n"
        "print(filming_fingerprint('embedded'))"
    )

    def fingerprints():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()

    before = fingerprints()
    for file, changed in {
        "skills/stack.py": [True, False, False],
        "skills/primitives/pick.py": [True, True, False],
        "sim/mujoco_model.py": [True, True, False],
        "render/encode.py": [False, False, True],
        "planner/robot.py": [True, True, True],
        "sim/isaac/slots.py": [False, False, False],
        "dataset/writer.py": [False, False, False],
    }.items():
        with (package / file).open("a") as source:
            source.write("EDITED = True\n")
        after = fingerprints()
        assert [old != new for old, new in zip(before, after, strict=True)] == changed, file
        before = after
