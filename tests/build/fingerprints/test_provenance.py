"""A stage's fingerprint follows all the source that the stage runs, and no other."""

import ast
import importlib
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from blockfactory.build.fingerprints import imports, provenance
from blockfactory.build.fingerprints.imports import modules_in, reached
from blockfactory.build.fingerprints.provenance import rendering_fingerprint, simulation_fingerprint
from blockfactory.runtime import fingerprint
from blockfactory.skills.registry import skills
from support.places import PACKAGE

PLUGIN = """
from blockfactory.skills.tasks.move import Move
from blockfactory.skills.registry import skills


class Mine(Move):
    name = "mine"

    @property
    def parts(self):
        return (skills()["unstack"](),)

    def sample(self, domain, streams):
        import my_helper
        from blockfactory.skills.tasks import rotate

        return rotate.Rotate().sample(domain, streams)
"""


@pytest.fixture
def follows(monkeypatch):
    """Whether a fingerprint changes when a file is edited."""
    read = Path.read_text

    def afresh(fingerprint):
        provenance._simulation_fingerprint.cache_clear()
        rendering_fingerprint.cache_clear()
        return fingerprint()

    def follows(fingerprint, file):
        before, edited = afresh(fingerprint), (PACKAGE / file).resolve(strict=True)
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


def rendering():
    return rendering_fingerprint("embedded")


@pytest.mark.parametrize(
    ("file", "changed"),
    {
        "skills/tasks/stack.py": [True, False, False],
        "skills/primitives/pick.py": [True, True, False],
        "sim/mujoco/model.py": [True, True, False],
        "render/encode.py": [False, False, True],
        "render/raster/tiles.py": [False, False, True],
        "skills/axes/appearance.py": [False, False, True],
        "build/spec.py": [True, True, True],
        "build/episodes.py": [True, True, True],
        "planner/predicates/places.py": [True, True, False],
        "skills/goals/vector.py": [False, False, False],
        "skills/tasks/play.py": [False, False, False],
        "sim/isaac/slots.py": [False, False, False],
        "render/isaac/props.py": [False, False, False],
        "dataset/write/writer.py": [False, False, False],
    }.items(),
)
def test_a_file_reaches_its_own_stage(follows, file, changed):
    stages = physics(skills()["stack"]()), physics(skills()["move"]()), rendering
    assert [follows(stage, file) for stage in stages] == changed


def test_a_skill_follows_its_bases_its_parts_and_the_skills_that_it_imports(follows, tmp_path, monkeypatch):
    (tmp_path / "my_own_skill.py").write_text(PLUGIN)
    for name in ("my_helper.py", "my_notes.py"):
        (tmp_path / name).touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "my_own_skill", importlib.import_module("my_own_skill"))
    mine = physics(sys.modules["my_own_skill"].Mine())
    own = [follows(mine, tmp_path / f"my_{name}.py") for name in ("own_skill", "helper", "notes")]
    assert own == [True, True, False]
    assert [follows(mine, f"skills/tasks/{name}.py") for name in ("move", "unstack", "rotate")] == [True] * 3
    assert not follows(mine, "skills/tasks/spell.py")


@pytest.mark.parametrize(
    ("stage", "no_bearing"),
    [
        # How work is run, and the other stage's part of the files that both use.
        (
            physics(skills()["stack"]()),
            "build. render. recipe.cameras. recipe.model recipe.outputs recipe.yaml. runtime. sim.isaac."
            " skills.axes.appearance",
        ),
        (
            rendering,
            "build. recipe.model recipe.mixture recipe.execution recipe.yaml. recipe.faults recipe.like."
            " recipe.controllers recipe.primitives recordings. render.isaac. runtime. sim. skills. planner."
            " recipe.own_mesh. recipe.own_robot. recipe.robot_settings",  # they are in the trajectory's key
        ),
    ],
    ids=["physics", "rendering"],
)
def test_a_stage_follows_every_module_that_its_sources_import(follows, monkeypatch, stage, no_bearing):
    modules, sources = modules_in(PACKAGE, "blockfactory"), set()
    monkeypatch.setattr(provenance, "fingerprint", lambda paths, libraries: sources.update(paths))
    follows(stage, "errors.py")
    covered = {name for name, path in modules.items() if path in sources}
    imported = {
        other for name in covered for other in imports.imports_of(name, modules[name])
    } & modules.keys()
    exempt = tuple(f"blockfactory.{name}" for name in ("errors", "heartbeat", *no_bearing.split()))
    missed = {name for name in imported - covered if modules[name].stem != "__init__"}
    assert len(covered) > 30 and not {name for name in missed if not name.startswith(exempt)}


def test_a_stage_follows_its_libraries_and_the_encoders_inside_av(follows, monkeypatch):
    def changes(module, name, replacement):
        def both():
            provenance._simulation_fingerprint.cache_clear()
            rendering_fingerprint.cache_clear()
            return physics(skills()["stack"]())(), rendering()

        with monkeypatch.context() as patch:
            patch.setattr(module, name, replacement)
            changed = both()
        return [one != other for one, other in zip(changed, both(), strict=True)]

    for library, expected in {"mujoco": [True, False], "av": [False, True], "numba": [True, True]}.items():
        assert changes(fingerprint, "version", lambda n, of=library: version(n) + "1" * (n == of)) == expected
    found = provenance.ffmpeg_versions()
    assert all(found[name] for name in ("libavcodec", "x264", "x265", "libaom", "svt-av1"))
    assert changes(provenance, "ffmpeg_versions", lambda: found | {"x264": "core 999"}) == [False, True]


def test_kernels_are_compiled_again_after_a_change_to_anything_that_they_use():
    """Their cache follows the files of their own subpackage that have kernels, so they may use no others."""
    modules = modules_in(PACKAGE, "blockfactory")
    with_kernels = {path for path in modules.values() if "@kernel" in path.read_text()}
    for path in with_kernels:
        body = ast.parse(path.read_text()).body
        foreign = {
            alias.name
            for node in body
            if isinstance(node, ast.ImportFrom) and node.module.startswith("blockfactory")
            if modules[node.module] not in with_kernels or node.module.split(".")[1] not in path.parts[-3:]
            for alias in node.names
        }
        kernels = [
            f for f in body if "kernel(" in "".join(map(ast.unparse, getattr(f, "decorator_list", ())))
        ]
        used = {getattr(node, "id", None) for f in kernels for line in f.body for node in ast.walk(line)}
        assert not foreign & used, path
    assert len(with_kernels) > 10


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
