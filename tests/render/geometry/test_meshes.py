import numpy as np
import pytest

from blockfactory.planner.robot import panda
from blockfactory.planner.shapes.surface import area_vectors
from blockfactory.render.geometry.meshes import TOLERANCES, load_meshes, read_parts
from blockfactory.render.geometry.simplify import simplify
from blockfactory.render.geometry.surfaces import hole_plugs, nearest_triangles
from blockfactory.runtime.prepared import prepared
from support.robots import recipe_for


def distances(points, corners):
    return np.sqrt(nearest_triangles(points, corners, points, 0.0)[1])


def test_distance_to_a_triangles_face_edge_and_corner():
    triangle = np.array([[(0, 0, 0), (2, 0, 0), (0, 2, 0)]], float)
    points = np.array([(0.5, 0.5, -3), (1, -3, 4), (5, -4, 0)], float)
    assert distances(points, triangle) == pytest.approx([3, 5, 5])


@pytest.mark.parametrize(
    ("name", "link"), [*(("panda", n) for n in range(len(panda().links))), ("so101", -1)]
)
def test_each_level_keeps_its_tolerance_with_fewer_triangles(name, link):
    robot = recipe_for(name).embodiment
    meshes = load_meshes(robot)
    original = np.concatenate([part.corners for part in read_parts(robot.links[link])])
    vertices = np.unique(original.reshape(-1, 3), axis=0)
    full, fine, *_ = counts = np.diff(meshes.spans[link]).ravel()
    assert (np.diff(counts[1:]) < 0).all() and (fine < full / 2 if name == "so101" else fine == full)
    for tolerance, (first, last) in list(zip(TOLERANCES, meshes.spans[link], strict=True))[1:]:
        level = meshes.groups[first:last, :9].transpose(0, 2, 1).reshape(-1, 3, 3).astype(float)
        assert distances(vertices, level).max() <= tolerance + 1e-6
        assert (np.abs(level - meshes.bounds[link, 0]) <= meshes.bounds[link, 1]).all()


@pytest.mark.parametrize("link", [3, 7, 8])
def test_simplified_parts_grow_no_spikes(link):
    """The tolerance bounds one direction only; a new triangle may bridge a small hollow."""
    originals = [part.corners for part in read_parts(panda().links[link])]
    (surfaces,) = simplify(originals, [0.001])
    for surface, original in zip(surfaces, originals, strict=True):
        assert distances(np.concatenate([surface.mean(axis=1), *surface]), original).max() < 0.0025


def test_closing_a_surface_leaves_no_hole():
    tent = np.array(
        [
            [(0, 0, 1), a, b]
            for a, b in (((1, 0, 0), (0, 1, 0)), ((0, 1, 0), (0, 0, 0)), ((0, 0, 0), (1, 0, 0)))
        ],
        float,
    )
    closed = np.concatenate([tent, hole_plugs(tent)])
    assert area_vectors(closed).sum(axis=0) == pytest.approx([0, 0, 0])
    assert len(hole_plugs(closed)) == 0


class TestPrepared:
    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path, monkeypatch):
        monkeypatch.setenv("BLOCKFACTORY_PREPARED", str(tmp_path / "prepared"))
        self.folder, self.source, self.made = tmp_path / "prepared", tmp_path / "source", 0
        self.source.write_text("one")

    def fetch(self, settings=None):
        def make():
            self.made += 1
            return {"a": np.arange(50), "b": np.ones(3)}

        arrays = prepared("sample", make, [self.source], ["numpy"], settings)
        assert {name: array.tolist() for name, array in arrays.items()} == {
            "a": list(range(50)),
            "b": [1] * 3,
        }

    def test_made_again_only_after_a_change(self):
        self.fetch()
        self.fetch()
        assert self.made == 1
        self.source.write_text("two")
        self.fetch()
        self.fetch(settings=1)
        assert self.made == 3

    def test_damage_is_never_served(self):
        self.fetch()
        (path,) = self.folder.glob("arrays/*")
        whole = path.read_bytes()
        for at in range(0, len(whole), 3):
            for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
                path.write_bytes(damaged)
                self.fetch()
        assert list(self.folder.glob("arrays/*")) == [path]

    def test_a_folder_that_cannot_be_written_costs_only_time(self):
        self.folder.write_text("a file is in the way")
        self.fetch()
        self.fetch()
        assert self.made == 2
