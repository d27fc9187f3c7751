"""Vials go into racks by feel, within their own limits, and nothing less counts."""

import math
from dataclasses import replace

import numpy as np
import pytest

from blockfactory import InputError
from blockfactory.build.attempts import simulate_once
from blockfactory.build.spec import specs
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.front_view import front_eye
from blockfactory.planner.geometry import ORIGIN, QUARTER_TURN, rotated, rotation
from blockfactory.planner.hand_poses import hand_pose
from blockfactory.planner.predicates import InSlot
from blockfactory.planner.predicates.slotting import foot_of, occupants, slot_point, slot_under
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.shapes.kinds.vial import SIZES, Vial
from blockfactory.planner.world import World
from blockfactory.recipe.load import load_recipe, parse_recipe
from blockfactory.sim.backend import make_backend
from blockfactory.sim.measures import pushes_of
from blockfactory.sim.object_limits import CAUSES, broken_limits
from blockfactory.sim.runner import RolloutJob
from blockfactory.skills.bench.layout import block_of
from blockfactory.skills.bench.vials import rack_shape
from blockfactory.skills.primitives import seating
from support.poses import upright_pose
from support.recipes import write
from support.tabletop import demonstrate, run_one, scene_of

ON_THE_RIM = "style: {preset: fixed, misaligned: 1}, racks: {clearance: 0.001}, distractors: 0"


def specs_of(entry="", domain="", robot="panda", episodes=3):
    text = f"{{robot: {robot}, episodes: {episodes}, skills: {{insert: {{{entry}}}}}, domain: {{{domain}}}}}"
    return list(specs(parse_recipe(text, "test")))


def attempts(*arguments, **keys):
    todo = specs_of(*arguments, **keys)
    return [
        made for _, made in simulate_once(todo, make_backend("mujoco", todo[0].domain.robot, todo[0].fps))
    ]


def bench(*vials, **limits):
    """A rack of 2 by 4, and 15 ml vials at those poses or in those slots."""
    shape = rack_shape(15, 2, 4, 0.002, None, 0.01)
    rack = replace(block_of(shape, "blue", 0.4, 0.3), pose=upright_pose(0.5, 0, shape.edges[2] / 2, 0.3))
    start, vial = Arrangement.at_start(scene_of(rack)), block_of(Vial(15, "A", **limits), "red", 0.02, 0.3)
    poses = (
        (*slot_point(start, 0, at, 0.06).tolist(), *ORIGIN[3:]) if isinstance(at, str) else at for at in vials
    )
    return scene_of(rack, *(replace(vial, pose=pose) for pose in poses))


class Still:
    def __init__(self, scene, frames):
        self.actions = iter([scene.start] * frames)

    def act(self, state):
        return next(self.actions, None)


def after_a_second(scene):
    state = run_one(RolloutJob(scene, Still(scene, 20))).states[-1]
    return Arrangement(scene, tuple(map(tuple, state.block_poses.tolist())))


@pytest.mark.parametrize("robot", ["panda", "droid", "so101"])
@pytest.mark.parametrize("start", ["standing", "lying", "rack"])
def test_every_robot_inserts_from_every_start(robot, start):
    for made in attempts(f"start: {start}", robot=robot, episodes=2):
        assert not isinstance(made, str), made
        end, [fact] = Arrangement(made.scene, tuple(map(tuple, made.block_poses[-1].tolist()))), made.goal
        name, height = slot_under(end, fact["block"], fact["rack"])
        assert name in fact["slots"] and abs(height) < 0.0005
        assert ("stand_up" in [step["primitive"] for step in made.plan]) == (start == "lying")


@pytest.mark.parametrize("robot", ["droid", "so101"])
def test_a_vial_that_a_leaning_hand_squeezes_counts_as_held(robot):
    for made in attempts("start: lying", robot=robot):
        left, right = made.contact_forces[:, :3], made.contact_forces[:, 3:6]
        squeezing = np.flatnonzero((left * right).sum(axis=1) < -1).tolist()
        assert len(squeezing) > 100
        assert all(World.observed(made.scene, made.state(frame)).held is not None for frame in squeezing)


def test_the_goal_takes_only_its_slot():
    now = after_a_second(bench("B3"))
    assert [name for name in now.form(0).shape.slots.centres if InSlot(1, 0, (name,)).holds(now)] == ["B3"]


def test_a_vial_that_rests_on_the_rim_is_not_in():
    start, aside = Arrangement.at_start(bench()), 0.013
    x, y, z = slot_point(start, 0, "B3", start.form(0).shape.depth + 0.06).tolist()
    now = after_a_second(bench(upright_pose(x - aside * math.sin(0.3), y + aside * math.cos(0.3), z, 0)))
    assert now.poses[1][2] == pytest.approx(z, abs=0.001)
    assert not InSlot(1, 0, tuple(now.form(0).shape.slots.centres)).holds(now)


def test_nor_is_one_that_is_part_of_the_way_in():
    now = Arrangement.at_start(bench("B3"))
    x, y, z, *turn = now.poses[1]
    raised = (now.with_pose(1, (x, y, z + height, *turn)) for height in (0.002, 0.005, 0.04))
    assert [InSlot(1, 0, ("B3",)).holds(each) for each in raised] == [True, False, False]


def test_nor_is_one_that_stands_on_its_cap():
    upright = bench("B3").blocks[1].pose
    now = after_a_second(bench(rotated(upright, (1, 0, 0), math.pi)))
    assert now.poses[1][2] == pytest.approx(upright[2], abs=0.001) and not InSlot(1, 0, ("B3",)).holds(now)


def test_the_first_free_slot_is_in_reading_order_and_stays_so():
    scene = bench(upright_pose(0.45, 0.2, 0.06, 0), "A1", "A2", "A4")
    goal = (InSlot(1, 0, tuple(scene.blocks[0].form.shape.slots.centres), first_free=True),)
    rollout, objection = demonstrate(scene, goal)
    end = Arrangement(scene, tuple(map(tuple, rollout.states[-1].block_poses.tolist())))
    assert objection is None and occupants(end, 0, 0) == {"A1": 2, "A2": 3, "A3": 1, "A4": 4}
    # From the front, which looks along -x, row A is the far one and column 1 the left.
    a1, a2, b1 = (slot_point(end, 0, name) for name in ("A1", "A2", "B1"))
    assert a1[1] < a2[1] and a1[0] < b1[0]


def test_a_vial_in_the_slot_is_taken_out_first():
    rollout, objection = demonstrate(bench(upright_pose(0.45, 0.2, 0.06, 0), "B2"), (InSlot(1, 0, ("B2",)),))
    steps = [(step.primitive, step.block) for step in rollout.job.controller.executed]
    assert objection is None and steps == [("pick", 2), ("place", 2), ("pick", 1), ("insert", 1)]


@pytest.fixture
def misjudged(monkeypatch):
    """Attempts with 1 mm of clearance and an eye that is off by 1.3 mm, so only force can find the slot."""
    monkeypatch.setattr(seating, "slot_point", lambda *slot: slot_point(*slot) + 0.0013 * np.eye(3)[1])
    domain = "style: fixed, racks: {clearance: 0.001}, distractors: 0, vials: {max_force: 100, volume: 50}"
    return lambda: attempts("start: standing", domain)


def test_it_feels_the_rim_backs_off_and_centres(misjudged):
    for made in misjudged():
        assert not isinstance(made, str), made
        [fact], step = made.goal, made.plan[-1]
        frames = range(step["start_frame"], made.frames)
        states = [Arrangement(made.scene, tuple(map(tuple, made.block_poses[n].tolist()))) for n in frames]
        heights = np.array([slot_under(each, fact["block"], fact["rack"])[1] for each in states])
        pushes, depth = pushes_of(made.contact_forces[frames.start :]), states[0].form(0).shape.depth
        vial, forces = made.scene.blocks[fact["block"]], made.contact_forces[frames.start :]
        felt = [np.linalg.norm(seating.felt(State(None, None, each), vial)) for each in forces]
        touch = next(n for n in range(8, len(felt)) if felt[n] > seating.TOUCH)
        assert heights[touch] == pytest.approx(depth - 0.002, abs=0.002) and pushes.max() < 10
        assert heights[touch:].max() > depth + 0.0005
        assert math.dist(states[0].poses[0][:2], states[-1].poses[0][:2]) < 0.001


def test_after_a_touch_the_labels_keep_the_vial_in_the_middle():
    for made in attempts("start: standing", "style: {preset: fixed, misaligned: 1}, distractors: 0"):
        robot, block, rack = made.scene.robot, made.goal[0]["block"], made.scene.blocks[0].form.shape
        assert made.noise.any()
        for frame in range(made.plan[-1]["start_frame"], made.frames):
            now = Arrangement(made.scene, tuple(map(tuple, made.block_poses[frame].tolist())))
            name, height = slot_under(now, block, 0)
            if name and 0.003 < height < rack.depth - 0.004:
                asked = hand_pose(robot, made.actions[frame]) - hand_pose(robot, made.joints[frame])
                foot = foot_of(now, block) + asked[:3, 3] - slot_point(now, 0, name)
                assert not made.noise[frame].any() and math.hypot(*foot[:2]) < rack.clearance / 2


def test_a_lying_vial_shows_a_label_to_the_front():
    for problem in (spec.problem(0) for spec in specs_of("start: lying", episodes=12)):
        pose = problem.scene.blocks[problem.goal[0].block].pose
        toward, across, _ = (front_eye(problem.scene) - pose[:3]) @ rotation(pose)
        assert abs(math.atan2(across, toward)) < math.radians(25)


def test_without_feeling_it_would_shove_the_rack(misjudged, monkeypatch):
    def shoved():
        return sum(math.dist(*each.block_poses[[0, -1], 0, :2]) for each in misjudged())

    felt = shoved()
    monkeypatch.setattr(seating, "felt", lambda state, held: np.zeros(3))
    assert shoved() > max(4 * felt, 0.0005)


def test_passing_a_vials_force_limit_fails_the_attempt():
    made = attempts("start: standing, open: 0", ON_THE_RIM + ", vials: {max_force: 2}", episodes=2)
    assert made == [CAUSES["force"]] * 2


def test_the_force_limit_is_for_what_the_robot_is_at():
    rollout, _ = demonstrate(
        scene := bench(upright_pose(0.45, 0.2, 0.06, 0), max_force=20), (InSlot(1, 0, ("A1",)),)
    )
    away, holding = rollout.states[0], rollout.states[rollout.job.controller.executed[0].end_frame + 5]
    assert np.abs(holding.touch).max() > 15 and not list(broken_limits(scene, holding))  # the grip cancels
    assert [list(broken_limits(scene, replace(each, push=21))) for each in (away, holding)] == [[], ["force"]]
    struck = replace(away, push=21, block_poses=away.block_poses + 0.05 * np.eye(7)[1])
    assert list(broken_limits(scene, struck, away)) == ["force"]


def test_an_open_vial_stays_upright_or_the_attempt_fails():
    for made in attempts("start: [rack, standing], open: 1"):
        block = made.goal[0]["block"]
        assert "open" in made.instruction and made.scene.blocks[block].form.shape.max_tilt == 15
        assert min(rotation(pose)[2, 2] for pose in made.block_poses[:, block]) > math.cos(math.radians(15))
    scene = bench(rotated(upright_pose(0.45, 0.2, 0.0085, 0), (0, 1, 0), QUARTER_TURN), max_tilt=15)
    assert list(broken_limits(scene, run_one(RolloutJob(scene, Still(scene, 1))).states[-1])) == ["tilt"]


@pytest.mark.parametrize("which", ["by_cap", "by_label"])
def test_sorting_does_what_it_says(which):
    for made in attempts(f"which: {which}, start: standing", episodes=2):
        end = Arrangement(made.scene, tuple(map(tuple, made.block_poses[-1].tolist())))
        placed = {name: made.scene.blocks[block] for name, block in sorted(occupants(end, 0, 0).items())}
        assert len(placed) == sum(block.shape == "vial" for block in made.scene.blocks) > 1
        if which == "by_cap":
            assert all(
                f"{vial.color} vials in row {name[0]}" in made.instruction for name, vial in placed.items()
            )
        else:
            labels = [vial.form.shape.label for vial in placed.values()]
            assert labels == sorted(set(labels)) and min(placed) in made.instruction


def test_scenes_keep_to_their_axes_and_survive_json():
    axes = "racks: {rows: [1, 4], columns: [2, 6], pitch: [0.035, 0.04], clearance: [0.001, 0.003]}"
    problems = [spec.problem(0) for spec in specs_of("named_by: [cap, label]", axes, episodes=40)]
    for problem in problems:
        scene, vial = problem.scene, problem.scene.blocks[problem.goal[0].block]
        rack = scene.blocks[0].form.shape
        assert 0.035 <= rack.pitch <= 0.04 and 0.001 <= rack.width - vial.size[0] <= 0.003
        others = [each for each in scene.blocks if each.shape == "vial" and each is not vial]
        assert all(
            each.color != vial.color and each.form.shape.label != vial.form.shape.label for each in others
        )
        assert Scene.from_json(scene.to_json()) == scene
    assert {problem.scene.blocks[0].form.shape.rows for problem in problems} == {1, 2, 3, 4}
    assert {each.scene.blocks[each.goal[0].block].form.shape.volume for each in problems} == set(SIZES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("skills: insert\ndomain: {racks: {pitch: 0.02}}", "cannot be 0.02 m apart"),
        ("skills: insert\ndomain: {racks: {clearance: 2}}", "if these are millimetres, write 0.002"),
        ("skills: insert\ndomain: {vials: {volume: 10}}", "valid: 15, 2, 5, 50"),
        ("skills: {insert: {which: by_cap}}\ndomain: {racks: {rows: 1}}", "racks.rows"),
        ("skills: {insert: {which: by_label, count: 6}}", "needs as many"),
        ("skills: insert\ndomain: {workspace: {x: [0.5, 0.52], y: [0, 0.02]}}", "widen the workspace"),
        ("skills: {insert: {which: by_label, count: 5}}", r"5 vial\(s\) of \d+ ml with `start: "),
        ("skills: {insert: {which: by_cap, open: 1}}", "only a single vial"),
        ("skills: insert\nrobot: so101\ndomain: {vials: {volume: 15}}", "cannot carry a 15 ml vial upright"),
        ("skills: move\ndomain: {objects: vial}", "vial"),
    ],
)
def test_what_cannot_work_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_recipe(write(tmp_path / "mine.yaml", text))
