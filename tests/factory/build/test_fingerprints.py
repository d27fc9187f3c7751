"""A stage's fingerprint follows all the source that the stage runs, and no other."""

import importlib
import sys
from pathlib import Path

import pytest

from blockfactory.build import provenance
from blockfactory.build.imports import modules_in, reached
from blockfactory.build.provenance import filming_fingerprint, simulation_fingerprint
from blockfactory.skills.registry import skills

ROOT = Path(provenance.__file__).parents[2]
PLUGIN = """
from blockfactory.skills.move import Move
from blockfactory.skills.registry import skills


class Mine(Move):
    name = "mine"

    @property
    def parts(self):
        return (skills()["unstack"](),)

    def sample(self, domain, streams):
        from blockfactory.skills import rotate

        return rotate.Rotate().sample(domain, streams)
"""


@pytest.fixture
def follows(monkeypatch):
    """Whether a fingerprint changes when a file is edited."""
    read = Path.read_text

    def afresh(fingerprint):
        provenance._simulation_fingerprint.cache_clear()
        filming_fingerprint.cache_clear()
        return fingerprint()

    def follows(fingerprint, file):
        before, edited = afresh(fingerprint), (ROOT / file).resolve(strict=True)
        with monkeypatch.context() as patch:
            patch.setattr(
                Path,
                "read_text",
                lambda path, *a, **k: read(path, *a, **k) + "#" * (path.resolve() == edited),
            )
            return afresh(fingerprint) != before

    yield follows
    afresh(lambda: None)


def physics(skill):
    return lambda: simulation_fingerprint(skill, "mujoco")


def filming():
    return filming_fingerprint("embedded")


@pytest.mark.parametrize(
    ("file", "changed"),
    {
        "skills/stack.py": [True, False, False],
        "skills/primitives/pick.py": [True, True, False],
        "factory/sim/mujoco_model.py": [True, True, False],
        "factory/render/encode.py": [False, False, True],
        "skills/look.py": [False, False, True],
        "planner/glyphs.py": [True, True, True],
        "planner/predicates/places.py": [True, True, False],
        "skills/goal_vector.py": [False, False, False],
        "skills/play.py": [False, False, False],
        "factory/sim/isaac/slots.py": [False, False, False],
        "factory/dataset/writer.py": [False, False, False],
    }.items(),
)
def test_a_file_reaches_its_own_stage(follows, file, changed):
    stages = physics(skills()["stack"]()), physics(skills()["move"]()), filming
    assert [follows(stage, file) for stage in stages] == changed


def test_a_skill_follows_its_bases_its_parts_and_the_skills_that_it_imports(follows, tmp_path, monkeypatch):
    (tmp_path / "my_own_skill.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "my_own_skill", importlib.import_module("my_own_skill"))
    mine = physics(sys.modules["my_own_skill"].Mine())
    assert follows(mine, tmp_path / "my_own_skill.py")
    assert [follows(mine, f"skills/{name}.py") for name in ("move", "unstack", "rotate")] == [True] * 3
    assert not follows(mine, "skills/spell.py")


def test_filming_follows_all_of_the_planner_that_it_imports(follows):
    drawing = modules_in(ROOT / "factory/render", "blockfactory.render")
    planner = modules_in(ROOT / "planner", "blockfactory.planner")
    used = reached(drawing, drawing | planner) & planner.keys() - {"blockfactory.planner"}
    assert "blockfactory.planner.glyphs" in used
    assert [name for name in used if not follows(filming, planner[name])] == []


def test_imports_are_followed_in_every_spelling(tmp_path):
    (tmp_path / "deep").mkdir()
    files = {
        "a": "import p.b",
        "b": "from . import c",
        "c": "from .deep import NAME",
        "deep/__init__": "from .d import NAME",
        "deep/d": "from ..a import x\nimport os",
        "unused": "import p.a",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    assert reached(["p.a"], modules_in(tmp_path, "p")) == {"p.a", "p.b", "p.c", "p.deep", "p.deep.d"}
