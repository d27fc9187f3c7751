import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockfactory.build import pipeline
from blockfactory.build.executors import local
from blockfactory.build.skew import FALSE_ALARMS, chance_of_at_least, with_warnings
from blockfactory.cli import build as build_command
from blockfactory.cli.shared import building, terminal
from blockfactory.dataset.axis_yield import AxisYield
from blockfactory.dataset.reader import read_episodes
from blockfactory.planner.predicates import At
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import NoProblem
from blockfactory.skills.tasks.rotate import Rotate
from support.recipes import parse
from support.tabletop import files_of

RECIPE = """\
episodes: 24
fps: 10
renders_per_episode: 2
skills: {lopsided: {degrees: [45, 90, 180], direction: clockwise}}
domain: {distractors: [0, 1], table_height: 0}
cameras: {front: {width: 16, height: 16}, wrist: null}
"""


class Lopsided(Rotate):
    """On the right half its goal is out of reach, and it finds no scene for half a turn."""

    name = "lopsided"

    def sample(self, domain, streams):
        problem = super().sample(domain, streams)
        if streams.drawn["degrees"] == 180:
            raise NoProblem("degrees", "too far")
        return replace(problem, goal=(At(0, 2.0, 0.0),)) if problem.scene.blocks[0].pose[1] > 0 else problem


def test_a_build_reports_a_real_skew_and_no_other(tmp_path, monkeypatch, empty_cache, capsys):
    monkeypatch.setitem(skills(), "lopsided", Lopsided)
    # A worker process could not import that class.
    monkeypatch.setattr(
        pipeline, "make_all", lambda todo, cache, _, *rest: local.make_all(todo, cache, None, *rest)
    )
    recipe, out = parse(RECIPE), tmp_path / "out"
    report = building.run_build(recipe, out, 1, None, None)
    result = build_command.report(recipe, out, report)
    axes = {axis.axis: axis for axis in report.coverage}

    assert {key for key, axis in axes.items() if axis.warning} == {"workspace.y", "degrees"}
    assert "workspace.y 0 to 0.25 has" in axes["workspace.y"].warning
    assert "degrees 180 has" in axes["degrees"].warning and "but 0% of the kept" in axes["degrees"].warning
    assert not axes.keys() & {"table_height", "direction", "mass"}, "nothing varies there"
    assert sum(axes["degrees"].attempts) == report.summary.attempts
    ys = [episode.scene.blocks[0].pose[1] for episode in read_episodes(out) if episode.render == 0]
    assert list(axes["workspace.y"].kept) == np.histogram(ys, 4, (-0.25, 0.25))[0].tolist()

    terminal.show(result, as_json=False)
    printed = capsys.readouterr()
    assert re.search(r"workspace.y +100% 100% +0% +0% +\(-0.25 to 0.25\) +uneven", printed.out)
    assert "24 episodes (each rendered 2 times)" in printed.out
    assert re.findall("warning: (entry.*)", printed.err) == result.data["warnings"]
    stored = json.loads((out / "meta/build.json").read_text())["coverage"]
    assert stored == json.loads(json.dumps(result.data["coverage"]))

    assert building.run_build(recipe, tmp_path / "cached", 1, None, None).simulated == 0
    assert files_of(tmp_path / "cached") == files_of(out)


def axis_of(attempts, kept):
    values = ("0 to 1", "1 to 2", "2 to 3", "3 to 4")
    return AxisYield("e", "r", "a", False, True, values, tuple(attempts), tuple(kept))


def simulated_build(random, episodes, yields):
    """Attempts until so many are kept. Their yield depends on the first of eight axes alone."""
    quarters = random.integers(4, size=(20 * episodes, 8))
    is_kept = random.random(len(quarters)) < np.array(yields)[quarters[:, 0]]
    end = np.flatnonzero(is_kept)[episodes - 1] + 1
    counts = (
        (np.bincount(each, minlength=4).tolist() for each in (column, column[is_kept[:end]]))
        for column in quarters[:end].T
    )
    return [axis.warning for axis in with_warnings([axis_of(*each) for each in counts])]


@pytest.mark.parametrize(("episodes", "share"), [(10, 0.3), (100, 0.5), (100, 0.9)])
def test_failures_that_depend_on_no_axis_rarely_raise_an_alarm(episodes, share):
    random = np.random.default_rng(0)
    alarms = sum(any(simulated_build(random, episodes, [share] * 4)) for _ in range(500))
    assert alarms <= FALSE_ALARMS * 500


def test_a_quarter_with_half_the_yield_is_nearly_always_found():
    random = np.random.default_rng(0)
    found = [simulated_build(random, 100, [0.95, 0.95, 0.95, 0.45])[0] or "" for _ in range(100)]
    assert sum("a 3 to 4 has" in warning for warning in found) >= 85


def test_a_skew_too_slight_to_matter_raises_none_however_sure():
    slight, marked = with_warnings([axis_of([10**4] * 4, [10**4] * 3 + [kept]) for kept in (9000, 8000)])
    assert not slight.warning and "(yield 80% there, 100% elsewhere)" in marked.warning


@given(st.tuples(*[st.integers(0, 30)] * 4))
def test_the_chance_is_that_of_counting_all_ways(table):
    failed, kept, failed_elsewhere, kept_elsewhere = table
    here, failures = failed + kept, failed + failed_elsewhere
    ways = sum(
        math.comb(failures, count) * math.comb(kept + kept_elsewhere, here - count)
        for count in range(failed, here + 1)
    )
    expected = ways / math.comb(sum(table), here)
    assert chance_of_at_least(failed, here, failures, sum(table)) == pytest.approx(expected)
