"""Several looks of a trajectory, and the videos on request, in real builds."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from blockfactory import InputError, build_dataset, load_recipe, verify_dataset
from blockfactory.build.estimates.forecast import forecast
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import build_with
from blockfactory.dataset.reader import read_episodes, read_frames
from blockfactory.dataset.stored import stored_digests
from blockfactory.planner.geometry import matrix
from blockfactory.render.embedded import EmbeddedRenderer
from blockfactory.sim.engines import Engine
from support.tabletop import files_of

LOOK = "domain.look={noise: [0.01, 0.02], camera: {orbit: [-30, 30], zoom: 0.9}, hand_camera: {roll: 9}}"
SMALL = (
    "episodes=1",
    "fps=10",
    "cameras={front: {width: 96, height: 64}, wrist: {width: 48, height: 32}}",
    LOOK,
)
TWICE, SURVEYS = "renders_per_episode=2", "include=[depth, segmentation]"


def built(out, *overrides):
    report = build_dataset(load_recipe("smoke", [*SMALL, *overrides]), out, 1)
    return report.simulated, report.rendered


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    out = tmp_path_factory.mktemp("surveyed")
    built(out, TWICE, SURVEYS)
    return out


def test_looks_and_extras_reuse_all_that_they_can(surveyed, empty_cache, tmp_path, monkeypatch):
    out = tmp_path / "dataset"
    assert built(out) == (1, 1)
    alone = stored_digests(out)
    foreseen = forecast(load_recipe("smoke", [*SMALL, TWICE]))
    assert built(out, TWICE) == (0, foreseen.to_render) == (0, 1)
    first, second = read_episodes(out)
    assert foreseen.frames == first.frames + second.frames
    assert first.key == second.key and first.look["camera.orbit"] != second.look["camera.orbit"]
    assert stored_digests(out)[:1] == alone != stored_digests(out)[1:]
    assert built(out, "domain.look.noise=0") == (0, 1)

    monkeypatch.setattr(EmbeddedRenderer, "render", lambda *_: pytest.fail("colour was drawn again"))
    assert built(out, "include=[subtasks]") == (0, 0)
    assert built(out, TWICE, "include=[depth]") == (0, 2)
    assert built(out, TWICE, SURVEYS) == (0, 2)
    assert files_of(out) == files_of(surveyed)


@pytest.mark.parametrize(
    "resources",
    [BuildResources(2, [], []), BuildResources(1, [Engine("mujoco")], [Engine("embedded", worlds=7)])],
)
def test_workers_and_batches_give_the_same_bytes(surveyed, empty_cache, tmp_path, resources):
    stages = []
    report = build_with(
        resources, load_recipe("smoke", [*SMALL, TWICE, SURVEYS]), tmp_path / "out", stages.append
    )
    assert (report.simulated, report.rendered, stages.count("Building")) == (1, 2, 1)
    assert files_of(tmp_path / "out") == files_of(surveyed)


@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_pixel_ids_depth_and_camera_agree_on_where_the_target_is(surveyed, camera):
    assert verify_dataset(surveyed) == []
    rows, seen, labelled = iter(pq.read_table(surveyed / "data").to_pylist()), 0, 0
    for episode in read_episodes(surveyed):
        maps = (read_frames(surveyed, episode, f"{camera}_{kind}") for kind in ("depth", "segmentation"))
        for depth, ids, poses, row in zip(*maps, episode.block_poses, rows, strict=False):
            target, (column, line) = row["label.target_block"], np.floor(row[f"label.target_pixel.{camera}"])
            labelled += column >= 0
            if column >= 0 and ids[int(line), int(column), 0] == 3 + target:
                fx, fy, cx, cy = row[f"privileged.camera_intrinsics.{camera}"]
                ray = np.array([(column + 0.5 - cx) / fx, (line + 0.5 - cy) / fy, 1])
                point = matrix(row[f"privileged.camera_pose.{camera}"]) @ [
                    *ray * depth[int(line), int(column)],
                    1,
                ]
                in_block = np.linalg.inv(matrix(poses[target].tolist())) @ point
                outside = np.abs(in_block[:3]) - np.array(episode.scene.blocks[target].size) / 2
                assert abs(outside.max()) < 0.002
                seen += 1
    assert seen > labelled / 2 > 10


def test_every_picture_has_noise_of_its_own(surveyed, empty_cache, tmp_path, monkeypatch):
    seeds, render = [], EmbeddedRenderer.render_packed

    def watched(self, shots):
        seeds.extend(shot.noise_seed for shot in shots)
        return render(self, shots)

    monkeypatch.setattr(EmbeddedRenderer, "render_packed", watched)
    built(tmp_path / "out", TWICE)
    assert len(set(seeds)) == len(seeds) == 4 * next(read_episodes(surveyed)).frames


def test_renders_that_would_all_be_the_same_are_refused():
    with pytest.raises(InputError, match="every render would be the same"):
        load_recipe("smoke", [TWICE])


@pytest.mark.parametrize(("codec", "level"), [("h264", "fast"), ("h264", "small"), ("av1", "small")])
def test_the_strongest_noise_passes_verify_though_the_encoder_smooths_it(codec, level, tmp_path):
    changes = "episodes=1", "fps=5", "cameras={wrist: null, front: {width: 160, height: 160}}"
    video = f"video={{codec: {codec}, compression: {level}}}"
    build_dataset(
        load_recipe("smoke", [*changes, video, "domain.look.noise=0.2"]), tmp_path / "out", workers=1
    )
    assert verify_dataset(tmp_path / "out") == []
