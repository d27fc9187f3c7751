from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from blockfactory.build.episodes import make_trajectory
from blockfactory.build.spec import specs
from blockfactory.planner.scene import State
from blockfactory.recipe.load import load_recipe
from blockfactory.render.camera import camera_for
from blockfactory.render.embedded import EmbeddedRenderer
from blockfactory.render.renderer import Shot
from support.rendering import embedded, look_of, scattered, scene_of, shot_of, state_of
from support.shapes import thing


def assert_each_is_as_by_itself(shots):
    alone = EmbeddedRenderer()
    for number, (shot, picture) in enumerate(zip(shots, embedded().render(shots), strict=True)):
        # An equal scene that is another object starts afresh.
        assert np.array_equal(alone.render([replace(shot, scene=replace(shot.scene))])[0], picture), number


@pytest.mark.parametrize("name", ["stack_heavy", "droid_pick_place", "lab_bench"])
def test_what_a_still_camera_keeps_changes_no_picture_of_an_episode(name):
    spec = next(specs(load_recipe(name)))
    trajectory, look = make_trajectory(spec), spec.look(0)
    views = [camera_for(*each, trajectory.scene, look) for each in spec.cameras.items()]
    states = map(trajectory.state, np.linspace(0, trajectory.frames, 25).astype(int))
    assert_each_is_as_by_itself(
        [Shot(trajectory.scene, each, look, view) for each in states for view in views]
    )


@pytest.mark.parametrize("has_background", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_nor_when_things_jump_stop_and_overlap_at_random(seed, has_background, tmp_path):
    random, blocks = np.random.default_rng(seed), scattered(seed, 3).blocks
    others = [thing(name, 0.5, 0.1) for name in ("bowl", "cube", "cube", "ball")]  # in one place, so they tie
    scene = scene_of(*blocks, *others, table_height=random.uniform(-0.03, 0.03))
    shot = shot_of(scene, size=(150, 102), look=look_of("varied", seed))
    if has_background:
        Image.fromarray(random.integers(0, 256, (102, 150, 3), np.uint8)).save(path := tmp_path / "desk.png")
        front = f"{{width: 150, height: 102, position: [1.2, 0, 0.6], fov: 50, background: {path}}}"
        camera = load_recipe("smoke", [f"cameras.front={front}"]).cameras["front"]
        shot = replace(shot, camera=camera_for("front", camera, scene, shot.look))
    shots, home = [], shot.state.block_poses
    for _ in range(40):
        joints, poses = shot.state.joints, shot.state.block_poses.copy()
        if random.random() < 0.5:
            joints = state_of(scene, (*random.uniform((0.35, -0.25, 0.1), (0.6, 0.25, 0.4)), 0)).joints
        for slot in np.flatnonzero(random.random(len(poses)) < 0.2):
            away = *random.uniform((0.2, -0.4, 0), (0.8, 0.4, 0.2)), *random.normal(size=4)
            poses[slot] = away if random.random() < 0.5 else home[slot]
        shots.append(shot := replace(shot, state=State(joints, poses)))
    assert_each_is_as_by_itself(shots)


def test_a_still_camera_draws_little_of_its_next_picture():
    renderer, scene = EmbeddedRenderer(), scene_of(thing("bowl", 0.6, 0.2), *scattered(1, 3).blocks)
    shot, drawn = shot_of(scene, size=(320, 240)), []
    for _ in range(4):
        renderer.render([shot])
        [canvas] = renderer._canvases.values()
        drawn.append(np.bitwise_count(canvas.runs["to_paint"] | canvas.runs["to_shade"]).sum())
    assert drawn[0] == 80 * 60 and 0 < drawn[-1] < drawn[0] / 3
