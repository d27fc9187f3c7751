"""Fails when Isaac Lab or Newton changes what factory/sim/isaac/private.py relies on, or no longer needs it."""

import numpy as np
import pytest

from blockfactory.planner.robot import panda
from blockfactory.sim.backend import make_backend
from support.tabletop import FPS, cube, scene_of

pytestmark = pytest.mark.isaac
SCENE = scene_of(cube(0.5, 0, size=0.07))
ACTIONS = np.array([[*SCENE.arm_start, 1]] * 2, np.float32)


@pytest.fixture(scope="module")
def backend():
    return make_backend("isaaclab", panda(), FPS, worlds=2, blocks=3)


def test_newton_still_leaves_the_bounds_of_a_resized_shape_to_us(backend, monkeypatch):
    from blockfactory.sim.isaac import private

    def bounds_of_the_large_block():
        backend.reset({0: scene_of(cube(0.5, 0)), 1: SCENE})
        backend.step(ACTIONS, np.array([True, True]))
        model = private._solver().mjw_model
        [geom] = np.flatnonzero(np.isclose(model.geom_size.numpy()[1], 0.035).all(axis=1))
        return model.geom_aabb.numpy()[1, geom, 1, 0], model.geom_rbound.numpy()[1, geom]

    with monkeypatch.context() as patch:
        patch.setattr(private.BroadPhase, "fit", lambda *arguments: None)
        assert bounds_of_the_large_block() == pytest.approx((0.02, 0.02 * 3**0.5))
    assert bounds_of_the_large_block() == pytest.approx((0.035, 0.035 * 3**0.5))


def test_the_warm_start_is_the_solvers_own_array_and_changes_with_a_step(backend):
    from blockfactory.sim.isaac.private import warm_start

    backend.reset({0: SCENE, 1: SCENE})
    view = warm_start()
    assert view.shape == (2, 9 + 3 * 6) and not view.any()
    backend.step(ACTIONS, np.array([True, False]))
    assert view[0].any() and not view[1].any()


def test_boxes_still_need_the_switch_to_collide_analytically(backend):
    import mujoco_warp
    from mujoco_warp._src.collision_driver import MJ_COLLISION_TABLE

    from blockfactory.sim.isaac import private

    assert MJ_COLLISION_TABLE[mujoco_warp.GeomType.BOX, mujoco_warp.GeomType.BOX].name == "CONVEX"
    assert private._solver().mjw_model.opt.disableflags & mujoco_warp.DisableBit.NATIVECCD
