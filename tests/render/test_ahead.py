import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.recipe.outputs import Camera
from blockfactory.render import ahead
from blockfactory.render.raster import direct
from support.rendering import embedded, scattered, shot_of, stacking


@kernel()
def fill(values, value):
    values[0] = value


def test_a_dry_run_compiles_a_kernel_and_does_not_run_it():
    values, call = np.zeros(1), direct.direct(fill)
    direct.compile_ahead(lambda: call(values, 2.0))
    assert len(fill.signatures) == 1 and values[0] == 0
    call(values, 2.0)
    assert len(fill.signatures) == 1 and values[0] == 2


def test_the_chores_succeed_and_change_no_picture(monkeypatch):
    """A worker would hide their errors."""
    monkeypatch.setattr(ahead, "meanwhile", lambda *chores: [chore() for chore in chores])
    trajectory, cameras = stacking(scattered(1), 2), {"front": Camera(), "wrist": Camera()}
    shots = [shot_of(trajectory.scene, name, (64, 64), trajectory.state(0)) for name in cameras]
    before = embedded().render(shots)
    assert ahead.preparing("embedded", trajectory.scene.robot)
    assert ahead.compiling("embedded", trajectory, cameras)
    assert np.array_equal(embedded().render(shots), before)
