"""The path that Isaac Lab takes, run with MuJoCo, whose results must not depend on it."""

from concurrent.futures import Future
from functools import partial

import numpy as np
import pytest

from blockfactory import BlockfactoryError, build_dataset, load_recipe
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.executors.stages import run_stage
from blockfactory.build.pipeline import build_with
from blockfactory.build.spec import specs
from blockfactory.planner.demonstrator import Demonstrator
from blockfactory.planner.executor import plan_or_reason
from blockfactory.planner.predicates import At
from blockfactory.sim.engines import Engine
from blockfactory.sim.runner import RolloutJob
from blockfactory.skills.primitives import PRIMITIVES
from support import chores
from support.greedy import take_everything
from support.tabletop import FPS, cube, demonstrate, files_of, run_one, scene_of


def test_batched_stages_on_several_engines_give_the_same_bytes(smoke_dataset, empty_cache, tmp_path):
    resources = BuildResources(
        2, [Engine("mujoco", worlds=2), Engine("mujoco")], [Engine("embedded", worlds=7)]
    )
    for expected in (4, 0):
        stages, out = [], tmp_path / f"out{expected}"
        report = build_with(resources, load_recipe("smoke"), out, stages.append)
        assert (report.simulated, report.rendered) == (expected, expected)
        assert stages == ["Simulating"] * 4 + ["Rendering"] * 4 + ["Building"] * 4
        assert files_of(out) == files_of(smoke_dataset)


def test_each_engine_gets_its_share(tmp_path):
    engines, todo = (
        [Engine("x", name, 512) for name in "abc"],
        specs(load_recipe("smoke", ["episodes=1000"])),
    )
    run_stage(partial(take_everything, tmp_path), engines, todo, lambda: None)
    assert [(tmp_path / name).read_text() for name in "abc"] == ["334", "333", "333"]


@pytest.mark.slow
def test_the_next_engine_takes_over_just_the_unfinished_orders(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("BLOCKFACTORY_PATIENCE", "1")
    todo, done = list(specs(load_recipe("smoke", ["episodes=200"]))), []
    work = partial(chores.finish_orders, tmp_path, {7: chores.die, 49: chores.stop})
    run_stage(work, [Engine("x")], todo, lambda: done.append(1))
    assert sorted((tmp_path / "done").read_text().split()) == sorted(spec.key for spec in todo)
    assert (len(done), len(caplog.messages)) == (200, 2)


def test_an_engines_failure_reaches_the_user(empty_cache, tmp_path):
    empty_cache.write_text("a file, not a folder")
    with pytest.raises(BlockfactoryError, match="BLOCKFACTORY_CACHE"):
        build_dataset(load_recipe("smoke"), tmp_path / "out", workers=1, envs=2)


def test_an_order_that_kills_every_engine_is_named(monkeypatch):
    monkeypatch.setattr("blockfactory.runtime.worker.MOST_DEATHS", 2)
    todo = specs(load_recipe("smoke", ["episodes=1"]))
    with pytest.raises(BlockfactoryError, match="process died 2 times over episode 0 of the entry 'move'"):
        run_stage(chores.die_of_first_order, [Engine("x")], todo, print)


class Slow(Future):
    asked = 0

    def done(self):
        self.asked += 1
        return self.asked > 5


def test_a_world_that_waits_for_its_plan_gains_no_time():
    scene, goal, future = scene_of(cube(0.5, 0)), (At(0, 0.5, 0.2),), Slow()

    def replan(*arguments):
        future.set_result(plan_or_reason(*arguments))
        return future

    waited = run_one(RolloutJob(scene, Demonstrator(scene, goal, PRIMITIVES, FPS, replan=replan), 200))
    direct, _ = demonstrate(scene, goal)
    assert future.asked == 6 and waited.job.controller.executed == direct.job.controller.executed
    assert np.array_equal([s.joints for s in waited.states], [s.joints for s in direct.states])
