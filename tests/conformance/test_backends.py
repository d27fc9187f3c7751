"""What every back end must do."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from blockfactory.build.replay import _Playback
from blockfactory.planner.demonstrator import Demonstrator
from blockfactory.planner.ik import solve
from blockfactory.planner.kinematics import link_poses
from blockfactory.planner.predicates import On, OnTable
from blockfactory.planner.robot import panda
from blockfactory.recipe.load import parse_recipe
from blockfactory.sim.backend import make_backend
from blockfactory.sim.runner import RolloutJob, run
from blockfactory.skills.goals.success import Judge
from blockfactory.skills.primitives import PRIMITIVES
from support.tabletop import DEVICE, FPS, cube, scene_of, simulated

LINKS = len(panda().links)
LOW = scene_of(cube(0.5, 0, -0.02, size=0.03, friction=0.2), table_height=-0.02)
HIGH = scene_of(cube(0.5, 0, 0.02, size=0.05), cube(0.5, 0, 0.07, yaw=0.3), table_height=0.02)
STAY = np.array([[*LOW.arm_start, 0]] * 2, np.float32)
BOTH = np.array([True, True])


@pytest.fixture(scope="module", params=["mujoco", pytest.param("isaaclab", marks=pytest.mark.isaac)])
def started(request):
    return make_backend(request.param, panda(), FPS, worlds=2, blocks=3, device=DEVICE)


@pytest.fixture
def backend(started):
    started.reset({0: LOW, 1: HIGH})
    return started


def simulated_link_positions(backend, world):
    if backend.exact:
        model, data = backend._filled[world].model, backend._filled[world].data
        mujoco.mj_kinematics(model, data)
        return data.xpos[1 : 1 + LINKS]
    return backend._arm.data.body_link_pose_w.torch[world, :, :3].cpu().numpy()


def test_forward_kinematics_agrees_with_the_planners(backend):
    robot, random = panda(), np.random.default_rng(0)
    for _ in range(5):
        angles = random.uniform(robot.lower[:7], robot.upper[:7])
        backend.reset({1: replace(HIGH, arm_start=tuple(angles))})
        expected = link_poses(robot, np.array([[*angles, 0.04, 0.04]]))[0, :, :3, 3]
        np.testing.assert_allclose(simulated_link_positions(backend, 1), expected, atol=1e-4)


def test_grasps_hold_and_towers_stand(backend):
    goal = (OnTable(0), On(1, 0))
    scenes = [
        scene_of(cube(0.5, 0, height, size=0.05), cube(0.42, 0.15, height, 0.5, size), table_height=height)
        for size, height in ((0.03, -0.02), (0.06, 0.02))
    ]
    jobs = iter(RolloutJob(scene, Demonstrator(scene, goal, PRIMITIVES, FPS), 200) for scene in scenes)
    rollouts = list(run(backend, lambda: next(jobs, None)))
    assert len(rollouts) == 2
    for rollout in rollouts:
        judge = Judge(rollout.job.scene, goal, FPS, moved={1})
        judge.score(rollout.states)
        assert judge.objection is None and len(rollout.job.controller.executed) == 2
        base, top = rollout.states[-1].block_poses
        assert np.linalg.norm(top[:2] - base[:2]) < 0.003


def test_the_fingers_feel_the_block_that_they_carry(backend):
    scene, goal = scene_of(cube(0.5, 0, size=0.05), cube(0.42, 0.15, size=0.06)), (OnTable(0), On(1, 0))
    jobs = iter([RolloutJob(scene, Demonstrator(scene, goal, PRIMITIVES, FPS), 200)])
    [rollout] = run(backend, lambda: next(jobs, None))
    left, right, rest = np.array(rollout.touches).reshape(-1, 3, 3).swapaxes(0, 1)
    heights = np.array([state.block_poses[1, 2] for state in rollout.states])
    is_carried, weight = heights > 0.085, 9.81 * scene.blocks[1].mass
    assert not left[:10].any() and not left[-1].any() and not rest.any()
    assert (left[is_carried, 1] * right[is_carried, 1] < -(5**2)).all()
    assert (left + right)[is_carried].mean(axis=0) == pytest.approx([0, 0, -weight], abs=weight / 4)


def test_the_rest_of_the_robot_feels_a_block_under_its_palm(backend):
    pillar = replace(cube(0.4, 0), size=(0.04, 0.04, 0.36), pose=(0.4, 0, 0.18, 0, 0, 0, 1))
    backend.reset({1: scene_of(pillar)})
    lower = np.array([[*solve(panda(), np.array([[0.4, 0, 0.315, 0]]))[0], 0]] * 2, np.float32)
    for _ in range(6):
        backend.step(lower, BOTH)
    free, pressing = backend.read().touch
    assert not free.any() and not pressing[:6].any() and pressing[8] > 20
    free_peak, peak = backend.read().peak_load
    assert free_peak == 0 and peak >= pressing[8]


def test_a_noisy_knocked_demonstration_in_hand_steps_replays(backend):
    keys = "action_space: ee_delta, action_noise: 0.03, disturbances: 1, domain: {distractors: 1}"
    made = simulated(keys, "move: 1", 2, backend)
    playbacks = {
        _Playback(trajectory, parse_recipe("skills: move", "test")).job("ee_delta"): trajectory
        for trajectory in made
    }
    jobs = iter(playbacks)
    for rollout in run(backend, lambda: next(jobs, None)):
        trajectory = playbacks[rollout.job]
        [first, *_] = np.flatnonzero(trajectory.disturbances[:, 0] >= 0)
        before, after = trajectory.block_poses[[first, first + 5], int(trajectory.disturbances[first, 0])]
        assert 0.02 < np.linalg.norm(after[:2] - before[:2]) < 0.07 and abs(trajectory.noise).max() > 0.02
        poses = np.array([state.block_poses for state in rollout.states])
        np.testing.assert_allclose(poses, trajectory.block_poses, rtol=0, atol=0 if backend.exact else 2e-3)


def test_a_large_block_rests_on_the_corner_of_another(backend):
    """Their centres are further apart than the bounds of smaller blocks would reach."""
    upper = cube(0.53, 0.03, 0.07, size=0.07)
    backend.reset({1: scene_of(cube(0.5, 0, size=0.07), upper)})
    for _ in range(4):
        backend.step(STAY, BOTH)
    assert backend.read().block_poses[1, 1] == pytest.approx(upper.pose, abs=3e-3)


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
    assert after.joints[0, 0] > 0.005
    assert (after.joints[1] == before.joints[1]).all() and (
        after.block_poses[1] == before.block_poses[1]
    ).all()


def test_waiting_and_refills_elsewhere_change_nothing(backend):
    """World 1 does what world 0 did before, with a pause in the middle of a slide."""
    forces = np.zeros_like(backend.contact_forces())
    forces[:, LINKS, 0] = 0.1
    ends = []
    for pause in (False, True):
        backend.reset({0: LOW, 1: LOW})
        for frame in range(4):
            if pause and frame == 2:
                backend.reset({0: HIGH})
                backend.step(STAY, np.array([True, False]))
            backend.step(STAY + np.float32(0.02 * frame), BOTH, forces)
        readings = backend.read()
        ends.append(np.append(readings.joints[int(pause)], readings.block_poses[int(pause)]))
    np.testing.assert_allclose(*ends, atol=1e-6)


def test_a_refilled_world_keeps_nothing_of_its_last_episode(backend):
    """Only world 0 has a past."""
    for _ in range(5):
        backend.step(STAY + np.float32(0.2), np.array([True, False]), np.ones_like(backend.contact_forces()))
    backend.reset({0: HIGH})
    np.testing.assert_allclose(backend.read().joints[0, :7], HIGH.arm_start, atol=1e-6)
    for _ in range(5):
        readings = backend.read()
        for both in (
            readings.joints,
            readings.block_poses,
            readings.touch,
            readings.peak_load,
            backend.contact_forces(),
        ):
            np.testing.assert_allclose(*both, atol=1e-6)
        backend.step(STAY + np.float32(0.1), BOTH)


def test_a_breakdown_is_reported_for_its_world_alone(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forces = np.zeros_like(backend.contact_forces())
    forces[1, LINKS] = 1e12
    backend.step(STAY, BOTH, forces)
    assert backend.read().diverged.tolist() == [False, True]
    assert not list(tmp_path.iterdir())
    backend.reset({1: HIGH})
    backend.step(STAY, BOTH)
    assert not backend.read().diverged.any()
