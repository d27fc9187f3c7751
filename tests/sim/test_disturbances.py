import numpy as np
import pytest

from blockfactory.build import attempts
from blockfactory.errors import BlockfactoryError
from blockfactory.planner.geometry import Rectangle
from blockfactory.recipe.load import load_recipe
from blockfactory.sim import disturbances
from support.recipes import load_refusal
from support.tabletop import simulated


def knocks_of(trajectory):
    """Each knock's first frame, and its block."""
    blocks = trajectory.disturbances[:, 0].astype(int)
    frames = np.flatnonzero(np.diff(blocks >= 0, prepend=False) & (blocks >= 0))
    return list(zip(frames.tolist(), blocks[frames].tolist(), strict=True))


def slides(trajectory, fps=20):
    """The knocked block's pose before each knock, and when it has stopped."""
    return [
        trajectory.block_poses[[frame, frame + fps // 3 + 1], block] for frame, block in knocks_of(trajectory)
    ]


@pytest.mark.parametrize("skill", ["flip", "move", "push", "rotate", "stack", "unstack"])
def test_the_demonstration_recovers_from_each_knock(skill):
    for trajectory in simulated("disturbances: 1", f"{skill}: 1", 4):
        [(frame, block)], [(before, after)] = knocks_of(trajectory), slides(trajectory)
        assert np.linalg.norm(after[:2] - before[:2]) > 0.006 and abs(after[2] - before[2]) < 0.004
        redone = [step for step in trajectory.plan if step["block"] == block and step["start_frame"] > frame]
        assert any(step["worked"] for step in redone) and trajectory.successes[-1]


def test_until_the_knock_the_episode_is_the_calm_one_and_then_the_hand_stops_short():
    knocked, calm = (simulated(keys, "move: 1", 4) for keys in ("disturbances: 1", ""))
    for ours, plain in zip(knocked, calm, strict=True):
        [(frame, _)] = knocks_of(ours)
        assert (ours.actions[: frame + 1] == plain.actions[: frame + 1]).all()
        steps = [(step["primitive"], step["worked"]) for step in ours.plan]
        assert steps == [("pick", False), ("pick", True), ("place", True)]
        assert not ours.actions[: ours.plan[0]["end_frame"], -1].any()


def test_a_block_that_was_in_its_place_is_put_back():
    made = simulated(
        "disturbances: {knocks: 3}, domain: {style: fixed}", "arrange: {shape: line, blocks: 4}", 2
    )
    setbacks = [
        each.rewards[frame] - each.rewards[frame + 6] for each in made for frame, _ in knocks_of(each)
    ]
    assert max(setbacks) >= 0.25 and [each.rewards[-1] for each in made] == [1, 1]


@pytest.mark.parametrize(
    ("distance", "fps", "domain"),
    [
        (0.02, 20, "{friction: 0.2}"),
        (0.09, 60, "{mass: 0.5}"),
        (0.05, 5, "{mass: 0.005}"),
        (0.05, 20, "{friction: 1}"),
    ],
)
def test_a_block_slides_about_as_far_as_asked(distance, fps, domain):
    keys = f"disturbances: {{distance: {distance}}}, fps: {fps}, domain: {domain}"
    every = [slide for trajectory in simulated(keys, "move: 1", 4) for slide in slides(trajectory, fps)]
    assert len(every) >= 3
    for before, after in every:
        assert np.linalg.norm(after[:2] - before[:2]) == pytest.approx(distance, rel=0.3)


def test_a_knock_stays_in_the_workspaces_boxes_and_hits_no_other_block():
    boxes = "[{x: [0.35, 0.65], y: [-0.25, -0.1]}, {x: [0.35, 0.65], y: [0.1, 0.25]}]"
    keys = f"disturbances: {{knocks: 2, distance: 0.08}}, domain: {{workspace: {boxes}, distractors: 3}}"
    count = 0
    for trajectory in simulated(keys, "rotate: 1", 5):
        for (frame, block), (_, after) in zip(knocks_of(trajectory), slides(trajectory), strict=True):
            assert Rectangle((0.35, 0.65), (0.1, 0.25)).distance(after[0], abs(after[1])) < 0.005
            others = np.delete(trajectory.block_poses[[frame, frame + 8]], block, axis=1)
            np.testing.assert_allclose(*others, atol=1e-3)
            count += 1
    assert count >= 5


def test_chance_and_count_are_drawn_for_each_episode_and_always_the_same():
    keys = "disturbances: {chance: 0.5, knocks: [2, 3]}, domain: {distractors: 0}"
    first, again = (simulated(keys, "rotate: 1", count) for count in (12, 3))
    assert {len(knocks_of(trajectory)) for trajectory in first} == {0, 2, 3}
    assert all(
        np.array_equal(one.disturbances, other.disturbances) for one, other in zip(first, again, strict=False)
    )


def test_an_attempt_in_which_a_knock_does_the_work_is_not_kept(monkeypatch):
    monkeypatch.setattr(disturbances, "_NUDGE", 1.5)  # right off the tower
    monkeypatch.setattr(attempts, "MAX_ATTEMPTS", 2)
    with pytest.raises(BlockfactoryError, match=r"a knock needed no recovery \(2 times\)"):
        simulated("disturbances: {distance: 0.06}, domain: {distractors: 0}", "unstack: {levels: 2}", 1)


def test_later_goals_are_knocked_too():
    made = simulated("disturbances: {knocks: 3}", "play: {skills: [move, rotate], goals: 2}", 2)
    is_later = {frame > each.later_goals[0]["start_frame"] for each in made for frame, _ in knocks_of(each)}
    assert is_later == {False, True}


def test_knocks_are_refused_where_every_block_would_roll():
    rough = "domain.friction=[1.2, 2]"
    assert "domain.friction: above 1.06 a disturbance would roll" in load_refusal(
        "smoke", rough, "disturbances=1"
    )
    load_recipe("smoke", [rough])
    load_recipe("smoke", [rough, "disturbances=1", "skills=move", "domain.block_aspect=[1, 1.4]"])
