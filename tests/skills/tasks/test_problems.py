import math
import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import flat_distance
from blockfactory.planner.predicates import Beside
from blockfactory.planner.world import World
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.feasibility import check_feasible
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import NoProblem, Streams
from blockfactory.skills.tasks.move import Move
from blockfactory.skills.tasks.rotate import Rotate
from blockfactory.skills.tasks.stack import Stack
from blockfactory.skills.tasks.unstack import Unstack
from support.words import NAME, mentioned

any_skill = st.sampled_from(
    [
        Move(covered=0.3),
        Stack(levels=(2, 5), covered=0.3),
        Unstack(levels=(2, 5)),
        *(skills()[name]() for name in ("rotate", "push", "flip", "show_face", "arrange", "search")),
    ]
)
domains = st.sampled_from(
    [
        Domain(),
        Domain(colors=["red"]),
        Domain(letters="none", digits="none", mass=(0.1, 0.2), block_aspect=(0.7, 1.3)),
        Domain(
            colors=["red", "blue"],
            letters="MWXYCUZN",
            icons="none",
            distractors=(0, 9),
            block_size=(0.02, 0.03),
        ),
        Domain(workspace={"x": (0.4, 0.65), "y": (0.0, 0.3)}, table_height=0.05, friction=(0.4, 0.5)),
        Domain(workspace=[{"y": (-0.35, -0.05)}, {"x": (0.5, 0.6), "y": (0.1, 0.2)}]),
    ]
)
seeds = st.integers(0, 10**6).map(str)


@given(any_skill, domains, seeds)
def test_problems_lie_in_their_domain_and_start_unsolved(skill, domain, seed):
    problem = skill.sample(domain, Streams(seed))
    scene, start = problem.scene, Arrangement.at_start(problem.scene)
    assert problem == skill.sample(domain, Streams(seed))
    assert not all(predicate.holds(start) for predicate in problem.goal)
    assert domain.table_height[0] <= scene.table_height <= domain.table_height[1]
    needed = {block for predicate in problem.goal for block in (predicate.block, *predicate.references)}
    needed.update(getattr(problem.goal[0], "among", ()))
    assert domain.distractors[0] <= len(scene.blocks) - len(needed) <= domain.distractors[1]
    assert set(mentioned(problem)) <= needed and mentioned(problem)
    for block in scene.blocks:
        assert min(box.distance(*block.pose[:2]) for box in domain.boxes) == 0
        assert domain.mass_range[0] <= block.mass <= domain.mass_range[1] + 1e-12
        assert domain.block_aspect[0] <= block.size[0] / block.size[1] <= domain.block_aspect[1]
        assert domain.block_size[0] <= block.size[1] <= domain.block_size[1]
        assert domain.friction[0] <= block.friction <= domain.friction[1]
        assert block.color in domain.colors and len(set(block.faces) & set(domain.glyphs)) == 6
    for a, b in combinations(start.blocks, 2):
        apart = flat_distance(start.poses[a], start.poses[b]) > start.radius(a) + start.radius(b)
        assert apart or a in start.covering(b) or b in start.covering(a)


@given(seeds)
def test_the_words_say_what_the_goal_is(seed):
    stack = Stack(levels=4).sample(Domain(), Streams(seed))
    order = (
        mentioned(stack)[::-1]
        if re.search("top to bottom|top down|highest first", stack.instruction)
        else mentioned(stack)
    )
    assert order in ([0, 1, 2, 3], [1, 2, 3, 0], [1, 0, 2, 3])

    rotate = Rotate().sample(Domain(), Streams(seed))
    words = NAME.sub("", rotate.instruction).replace("a quarter turn", "90").replace("half a turn", "180")
    degrees = int(re.search(r"\d+", words)[0]) * (1 if "counterclockwise" in words else -1)
    assert rotate.goal[1].angle == pytest.approx(math.radians(degrees))

    move = Move().sample(Domain(), Streams(seed))
    predicate, start = move.goal[0], Arrangement.at_start(move.scene)
    origin = start.poses[1][:2] if isinstance(predicate, Beside) else (0.5, 0.0)
    x, y, _ = next(iter(predicate.positions(start)))
    for word, offset in {"left": origin[1] - y, "right": y - origin[1], "front": x - origin[0]}.items():
        assert word not in move.instruction or offset > 0.05
    assert not re.search("back|behind", move.instruction) or origin[0] - x > 0.05


@pytest.mark.parametrize("name", sorted(set(skills()) - {"custom"}))
def test_instructions_vary_in_more_than_the_names(name):
    problems = (skills()[name]().sample(Domain(), Streams(str(seed))) for seed in range(40))
    assert len({NAME.sub("X", problem.instruction) for problem in problems}) >= 6


def test_a_letter_that_reads_as_another_is_never_the_only_clue():
    domain = Domain(letters="MWNZCU", digits="none", icons="none", distractors=1)
    for seed in range(30):
        assert NAME.search(Rotate().sample(domain, Streams(str(seed))).instruction)["color"]


def test_a_covered_block_is_not_named_by_its_hidden_top():
    for seed in range(40):
        problem = Unstack(levels=2).sample(Domain(), Streams(str(seed)))
        named = {match["before"] or match["after"] for match in NAME.finditer(problem.instruction)}
        assert problem.scene.blocks[0].faces[4] not in named


def test_several_boxes_are_filled_by_their_areas():
    domain = Domain(workspace=[{"y": (-0.3, 0)}, {"y": (-0.1, 0.1)}, {"y": (0.2, 0.3)}], distractors=0)
    ys = [Rotate().sample(domain, Streams(str(seed))).scene.blocks[0].pose[1] for seed in range(500)]
    counts, _ = np.histogram(ys, np.linspace(-0.3, 0.3, 7))
    assert counts.tolist() == pytest.approx([100, 100, 100, 100, 0, 100], rel=0.25)


def test_the_hand_starts_where_it_is_told():
    domain = Domain(arm_start={"x": (0.45, 0.5), "y": -0.2, "z": 0.25, "yaw": (0.5, 1)})
    x, y, z, yaw = World.at_start(Move().sample(domain, Streams("s")).scene).grip
    assert 0.45 < x < 0.5 and (y, z) == pytest.approx((-0.2, 0.25), abs=1e-4) and 0.5 < yaw < 1


def test_changing_one_axis_leaves_the_draws_of_the_others():
    usual = Stack().sample(Domain(), Streams("s")).scene
    other = Stack().sample(Domain(friction=0.3, colors=["red"]), Streams("s")).scene
    assert [(b.pose, b.size, b.faces) for b in usual.blocks] == [
        (b.pose, b.size, b.faces) for b in other.blocks
    ]


@pytest.mark.parametrize(
    ("skill", "axes", "axis", "cause"),
    [
        (Move(), {"workspace": {"x": (0.5, 0.8)}}, "workspace", "too far"),
        (Move(), {"workspace": {"x": (0.2, 0.5)}}, "workspace", "too near"),
        (Stack(levels=5), {"workspace": {"x": (0.5, 0.73)}, "table_height": 0.1}, "workspace", "tower of 5"),
        (Stack(), {"workspace": {"x": (0.5, 0.55), "y": (0, 0.1)}}, "workspace", "do not fit"),
        (Stack(levels=5), {"distractors": 12}, "distractors", "at most 16"),
        (Stack(), {"letters": "ABC", "digits": "none", "icons": "none"}, "letters", "six faces"),
        (
            Stack(levels=5),
            {"colors": "red", "letters": "MWNZCU", "digits": [], "icons": []},
            "colors",
            "cannot tell",
        ),
        (
            Stack(levels=3),
            {"colors": "red", "objects": "cube", "distractors": 0},
            "colors",
            "apart; add colors or objects$",
        ),
        (Move(), {"colors": "red", "objects": "cube", "distractors": 2}, "colors", "lower distractors"),
        (Stack(levels=3), {"colors": "red", "objects": ["cube", "block"]}, "colors", "add colors, letters"),
        (skills()["flip"](), {"friction": (0.3, 1)}, "friction", "slides away instead of tipping"),
        (skills()["play"](), {"friction": 0.2}, "friction", "slides away"),
        (Stack(), {"block_size": (0.05, 0.08)}, "block_size", "cannot grasp"),
        (Move(), {"arm_start": {"x": 0.7, "z": 0.55}}, "arm_start", "too far"),
        (
            skills()["spell"](words=["ROBOT", *map("".join, combinations("ABCDEFGHIJKLMNOP", 2))]),
            {"workspace": {"y": (0, 0.15)}},
            "workspace",
            "a row of 5",
        ),
        (skills()["spell"](words="CAT"), {"letters": "A-M"}, "letters", "CAT needs T"),
        (skills()["sort"](by="size"), {"block_size": 0.04}, "block_size", "told apart"),
        (skills()["sort"](by="color"), {"colors": ["red", "blue"]}, "colors", "for the distractors"),
        (skills()["sort"](by="number"), {"digits": "12"}, "digits", "sorting by number"),
        (skills()["play"](skills="unstack"), {}, "skills", "no run of"),
        (
            Move(to="area"),
            {"workspace": {"x": 0.5, "y": (0, 0.05)}, "distractors": 0},
            "workspace",
            "named areas",
        ),
        (Unstack(), {"workspace": {"x": 0.5, "y": 0}, "distractors": 0}, "workspace", "do not fit"),
    ],
)
def test_impossible_settings_are_refused_with_their_cause(skill, axes, axis, cause):
    if axes:
        check_feasible(skill, Domain(workspace={"y": (-0.3, 0.3)}))
    with pytest.raises(NoProblem, match=cause) as caught:
        check_feasible(skill, Domain(**axes))
    assert caught.value.axis == axis
