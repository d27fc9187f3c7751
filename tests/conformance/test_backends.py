"""What every back end must do."""

import numpy as np
import pytest

from blockfactory.planner.robot import panda
from blockfactory.sim.backend import make_backend
from support.tabletop import FPS, cube, scene_of

LINKS = len(panda().links)
LOW = scene_of(cube(0.5, 0, -0.02, size=0.03, friction=0.2), table_height=-0.02)
HIGH = scene_of(cube(0.5, 0, 0.02, size=0.05), cube(0.5, 0, 0.07, yaw=0.3), table_height=0.02)
STAY = np.array([[*LOW.arm_start, 0]] * 2, np.float32)
BOTH = np.array([True, True])


@pytest.fixture(params=["mujoco"])
def backend(request):
    backend = make_backend(request.param, panda(), FPS, worlds=2)
    backend.reset({0: LOW, 1: HIGH})
    return backend


def test_blocks_of_mixed_sizes_rest_on_tables_of_mixed_heights(backend):
    for _ in range(FPS):
        backend.step(STAY, BOTH)
    readings, forces = backend.read(), backend.contact_forces()
    for world, scene in enumerate([LOW, HIGH]):
        count = len(scene.blocks)
        np.testing.assert_allclose(
            readings.block_poses[world, :count], [b.pose for b in scene.blocks], atol=2e-4
        )
        assert not readings.block_poses[world, count:].any()
        np.testing.assert_allclose(readings.joints[world], [*scene.arm_start, 0.04, 0.04], atol=1e-4)
        weights = [(0, 0, 9.81 * block.mass) for block in scene.blocks]
        np.testing.assert_allclose(forces[world, LINKS : LINKS + count], weights, atol=1e-3)


def test_each_block_slides_at_its_own_friction(backend):
    backend.reset({1: scene_of(cube(0.5, 0, size=0.03, friction=0.6))})
    forces = np.zeros_like(backend.contact_forces())
    forces[:, LINKS, 0] = 0.4 * 9.81 * LOW.blocks[0].mass
    for _ in range(5):
        backend.step(STAY, BOTH, forces)
    slid = backend.read().block_poses[:, 0, 0] - 0.5
    assert slid == pytest.approx([0.5 * (0.4 - 0.2) * 9.81 * 0.25**2, 0], abs=0.004)


def test_a_world_that_waits_gains_no_time(backend):
    before = backend.read()
    backend.step(STAY + np.float32(0.05), np.array([True, False]))
    after = backend.read()
    assert after.joints[0, 0] > 0.005 and after.joint_velocities[0, 0] > 0.1
    assert (after.joints[1] == before.joints[1]).all() and (
        after.block_poses[1] == before.block_poses[1]
    ).all()


def test_a_refilled_world_keeps_nothing_of_its_last_episode(backend):
    for _ in range(5):
        backend.step(STAY + np.float32(0.2), BOTH, np.ones_like(backend.contact_forces()))
    backend.reset({0: HIGH, 1: HIGH})
    for _ in range(5):
        backend.step(STAY + np.float32(0.1), BOTH)
    readings = backend.read()
    assert (readings.joints[0] == readings.joints[1]).all()
    assert (readings.block_poses[0] == readings.block_poses[1]).all()


def test_a_breakdown_is_reported_for_its_world_alone(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forces = np.zeros_like(backend.contact_forces())
    forces[1, LINKS] = 1e30
    backend.step(STAY, BOTH, forces)
    assert backend.read().diverged.tolist() == [False, True]
    assert not list(tmp_path.iterdir())
