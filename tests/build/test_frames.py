"""Weights that count frames."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory import build_dataset, load_recipe, verify_dataset
from blockfactory.build.estimates.forecast import forecast
from blockfactory.build.schedule import schedule
from support.damage import reseal
from support.hub.fixture import hub as hub
from support.recipes import parse, write
from support.releases import REPO, command
from support.tabletop import files_of

RECIPE = """
weight_by: frames
episodes: 12
skills: {move: 1, stack: {levels: 4}}
cameras: {front: {width: 16, height: 16}, wrist: null}
"""


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 600), st.integers(0, 600)), min_size=1, max_size=9),
    st.integers(0, 99),
)
def test_every_prefix_is_within_one_episodes_length(entries, seed):
    skills = ", ".join(f"e{n}: {{skill: move, weight: {entry[0]}}}" for n, entry in enumerate(entries))
    recipe = parse(f"weight_by: frames\nepisodes: 120\nregions: {{a: 3, b: 1}}\nskills: {{{skills}}}")
    spreads = np.random.default_rng(seed).random((2, 120)) ** 4

    def length_of(cell, rank):
        _, least, more = entries[int(cell.entry[1:])]
        return least + int(more * spreads[int(cell.region == "a"), rank])

    frames, in_a, longest = Counter(), Counter(), 0
    slots = list(schedule(recipe, length_of))
    for slot in slots:
        length, entry = length_of(slot.cell, slot.rank), slot.cell.entry
        frames[entry], longest = frames[entry] + length, max(longest, length)
        in_a[entry] += length * (slot.cell.region == "a")
        assert abs(in_a[entry] - 0.75 * frames[entry]) <= longest
        for number, (weight, _, _) in enumerate(entries):
            share = weight / sum(each[0] for each in entries)
            assert abs(frames[f"e{number}"] - share * frames.total()) <= longest
    assert list(schedule(recipe.model_copy(update={"episodes": 50}), length_of)) == slots[:50]


def test_a_build_has_the_frames_whatever_the_cache_and_workers(tmp_path, empty_cache):
    recipe, out = load_recipe(write(tmp_path / "r.yaml", RECIPE)), tmp_path / "out"
    guessed = {cell.entry: cell.episodes for cell in forecast(recipe, 1).cells}
    report = build_dataset(recipe, out, workers=2)
    move, stack = report.summary.cells
    longest = max(pq.read_table(out / "meta/episodes")["length"].to_pylist())
    assert move.episodes >= 2 * stack.episodes and abs(move.frames - stack.frames) / 2 <= longest
    assert abs(guessed["move"] - move.episodes) <= 1 and report.simulated <= 12 + 3
    assert forecast(recipe, 1).to_simulate == 0
    build_dataset(recipe, tmp_path / "uncached", workers=1, keep_cache=False)
    assert files_of(tmp_path / "uncached") == files_of(out)

    by_episodes = tmp_path / "by_episodes"
    build_dataset(recipe.model_copy(update={"weight_by": "episodes"}), by_episodes, workers=1)
    (by_episodes / "meta/recipe.yaml").write_text(recipe.to_yaml())
    reseal(by_episodes)
    assert any("frames so far" in fault for fault in verify_dataset(by_episodes))


@pytest.mark.slow
def test_a_release_grows_into_what_one_build_gives(hub, tmp_path):
    arguments = "release", write(tmp_path / "r.yaml", RECIPE), "--repo", REPO, "--workers", 1, "--episodes", 5
    command(*arguments)
    assert command(*arguments, "--grow", 4)["tag"] == "release-1.1.0"
    build_dataset(load_recipe("r.yaml", ["episodes=9"]), tmp_path / "whole", workers=1)
    assert files_of(tmp_path / "whole") == files_of(tmp_path / "out/r")
