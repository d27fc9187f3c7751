"""MuJoCo's back end sums the contact forces in a kernel. It agrees with the definitions."""

import numpy as np
import pytest

from blockfactory.planner.ik import solve
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.sim.backend import make_backend, touch_of
from blockfactory.sim.measures import loads_of, pushes_of
from support.tabletop import cube, scene_of

ROBOT, LINKS = panda(), len(panda().links)


@pytest.mark.parametrize("shove", [0.0, 2.0])
def test_touches_and_peaks_follow_from_the_contact_forces(shove):
    angles = solve(ROBOT, np.array([[0.5, 0.005, 0.02, 0]]))[0]
    backend, active, loads = make_backend("mujoco", ROBOT, 200), np.ones(1, bool), []  # one step a frame
    backend.reset({0: scene_of(cube(0.5, 0), arm_start=angles)})
    forces = np.zeros((1, LINKS + MAX_BLOCKS, 3))
    forces[0, :LINKS, 0] = shove
    for frame in range(200):
        backend.step(np.append(angles, 1)[None].astype(np.float32), active, forces if frame % 2 else None)
        readings, touch = backend.read(), touch_of(ROBOT, backend.contact_forces()[:, :LINKS])
        np.testing.assert_allclose(readings.touch, touch, atol=1e-9)
        np.testing.assert_allclose(readings.peak_load, loads_of(touch), atol=1e-9)
        np.testing.assert_allclose(readings.peak_push, pushes_of(touch), atol=1e-9)
        loads.append(readings.peak_load[0])
    assert loads[0] == 0 and loads[-1] > 5
