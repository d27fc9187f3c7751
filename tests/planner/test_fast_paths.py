"""Each quick way to an answer gives the same one as the plain way."""

from itertools import islice, permutations

import mujoco
import numpy as np
import pytest

from blockfactory.build.episodes import make_trajectory
from blockfactory.build.spec import specs
from blockfactory.planner.collision import CollisionChecker
from blockfactory.planner.geometry import interpolate
from blockfactory.planner.shapes.surface import distinct, revolved
from blockfactory.planner.teleoperator import sag
from blockfactory.planner.world import Observation, World
from blockfactory.recipe.load import load_recipe
from blockfactory.sim.mujoco.model import build_model


@pytest.fixture(scope="module")
def moments():
    done = [make_trajectory(spec) for spec in islice(specs(load_recipe("tableware")), 6)]
    return [(each.scene, each.state(frame)) for each in done for frame in range(0, each.frames, 4)]


def test_asking_about_one_object_agrees_with_finding_what_is_held(moments):
    held = [World.observed(*moment).held for moment in moments]
    assert None in held and len(set(held)) > 2
    for (scene, state), expected in zip(moments, held, strict=True):
        blocks = [block for block in range(len(scene.blocks)) if Observation(scene, state).holds_any([block])]
        assert blocks == ([] if expected is None else [expected])


def test_asking_about_one_object_agrees_with_a_containers_contents(moments):
    answers = [
        (now.contains(container, block), block in now.contents(container))
        for now in (Observation(*moment).arrangement for moment in moments)
        for container, block in permutations(now.blocks, 2)
    ]
    assert set(answers) == {(True, True), (False, False)}


def test_stopping_at_the_first_collision_agrees_with_finding_all(moments):
    random, answers = np.random.default_rng(0), set()
    for scene, state in moments:
        checker, angles = CollisionChecker(World.observed(scene, state)), state.joints[None, :7]
        for strayed in (angles, angles + random.normal(0, 0.1, angles.shape)):
            answers.add((checker.is_free(strayed, 0.04, 0.004), not checker.hits(strayed, 0.04, 0.004)))
    assert answers == {(True, True), (False, False)}


def test_interpolation_of_one_number_is_numpys():
    random = np.random.default_rng(0)
    xs, ys = np.sort(random.random(9)).tolist(), random.random(9).tolist()
    for x in (*xs, *random.uniform(-0.5, 1.5, 200).tolist()):
        assert interpolate(x, xs, ys) == pytest.approx(np.interp(x, xs, ys), abs=1e-14)


def test_distinct_vertices_are_numpys():
    corners = revolved([(1, 0), (2, 1), (1.5, 3)])
    assert np.array_equal(distinct(corners), np.unique(corners.reshape(-1, 3), axis=0))


def test_sag_is_mujocos_gravity_torque_over_the_stiffness():
    scene = next(iter(specs(load_recipe("so101_pick_place")))).problem(0).scene
    model, arm = build_model(scene, 0.005), scene.robot.arm_joints
    data = mujoco.MjData(model)
    for angles in np.random.default_rng(0).uniform(*scene.robot.limits, (5, arm)):
        data.qpos[:arm] = angles
        mujoco.mj_forward(model, data)
        np.testing.assert_allclose(
            sag(scene, angles) * scene.servos.stiffness, data.qfrc_bias[:arm], atol=1e-6
        )
