"""`calibrate` on datasets of ours whose settings it is not told."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from blockfactory import InputError, build_dataset, load_recipe, verify_dataset
from blockfactory.build.replay import replay
from blockfactory.calibrate.arm import wrist_finding
from blockfactory.calibrate.camera_fit import view_of
from blockfactory.calibrate.choosing import frames_to_click
from blockfactory.calibrate.draft import Draft, Finding
from blockfactory.calibrate.grasps import carries_of
from blockfactory.calibrate.motion import Motion, demonstrations, real_motions, simulated_motion
from blockfactory.calibrate.servo_fit import fit_servos
from blockfactory.calibrate.table import arm_start, table_height, workspace
from blockfactory.cli.main import app
from blockfactory.dataset.lerobot_v21.export import export
from blockfactory.planner.robot import robot_named
from blockfactory.recipe.like.recognise import encoding_of, recognise
from blockfactory.recipe.robot_settings import motors
from blockfactory.recordings.dataset import Recordings
from support.datasets import contents
from support.hidden_camera import errors, hidden
from support.hub.fixture import hub as hub
from support.recipes import load_refusal, parse, write
from support.releases import REPO, command

SO101 = robot_named("so101")
RANGES = dict(zip(motors(SO101), (2700, 2350, 2210, 2330, 4095, 1400), strict=True))
TASK = "Put <b>it</b> in: #1"
HIDDEN = f"""
robot: {{name: so101, units: normalized, calibration: {RANGES}, wrist_zero: 90, delay: 0.1, stiffness: 10}}
episodes: 10
skills: {{custom: {{goal: [in: [a, b]], block_shapes: {{b: plate}}, instructions: '{TASK} {{a}} {{b}}'}}}}
cameras: {{front: {{width: 64, height: 48, key: top}}, wrist: {{width: 64, height: 48}}}}
domain:
  objects: cube
  distractors: 0
  table_height: -0.04
  block_size: [0.028, 0.03]
  workspace: {{x: [0.13, 0.27], y: [-0.02, 0.17]}}
  arm_start: {{x: 0.2, y: -0.05, z: 0.1}}
  style: {{preset: fixed, speed: 0.6}}
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Nothing is left in it that a real robot's dataset lacks."""
    folder = tmp_path_factory.mktemp("twin")
    build_dataset(load_recipe(write(folder / "hidden.yaml", HIDDEN)), folder / "built", workers=1)
    ours = shutil.ignore_patterns("recipe.yaml", "build.json", "extras", "histograms.json", "README.md")
    return shutil.copytree(folder / "built", folder / "my real", ignore=ours)


@pytest.fixture(scope="module")
def found(real):
    before, twin = contents(real), real.parent / "recipes/twin.yaml"
    report = command("calibrate", real, "--out", twin)
    assert contents(real) == before
    return SimpleNamespace(report=report, path=twin, recipe=load_recipe(twin))


def refusal(*arguments):
    with pytest.raises(InputError) as error:
        CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)
    return str(error.value)


def test_it_finds_the_arm(found):
    robot, off = found.recipe.robot, found.report["joint_error_degrees"]
    assert (robot.name, robot.units, robot.calibration, robot.wrist_zero) == (
        "so101",
        "normalized",
        RANGES,
        90,
    )
    assert robot.delay == pytest.approx(0.1, abs=1 / 30) and robot.stiffness[0] == pytest.approx(10, rel=0.15)
    assert off["after"] < 0.4 and off["before"] > 4 * off["after"]
    assert {name: each.shown_as(name) for name, each in found.recipe.cameras.items()} == {
        "front": "top",
        "wrist": "wrist",
    }


def test_it_finds_the_table_and_the_speed(found):
    domain = found.recipe.domain
    [box], start = domain.boxes, domain.arm_start
    assert np.mean(domain.table_height) == pytest.approx(-0.04, abs=0.006)
    assert domain.block_size == pytest.approx((0.028, 0.03), abs=0.003)
    assert [*box.x, *box.y] == pytest.approx([0.13, 0.27, -0.02, 0.17], abs=0.035)
    assert [*start.x, *start.y, *start.z] == pytest.approx([0.2, 0.2, -0.05, -0.05, 0.1, 0.1], abs=0.003)
    assert np.mean(domain.style.speed) == pytest.approx(0.6, abs=0.12)
    gap = found.report["gap"]
    assert found.recipe.episodes == 100
    assert gap["speed_percent"] < 20 and gap["grasps_percent"] == gap["calibration_steps"] == 0


def test_the_recipe_says_what_is_measured_and_the_page_keeps_text_as_text(found):
    lines = {line.split(":")[0].strip("# "): line for line in found.path.read_text().splitlines()[1:]}
    assert len(lines) < 40 and '"../my real"' in lines["like"]
    assert all("# measured: " in lines[key] for key in ("delay", "workspace", "background"))
    assert all("# default: " in lines[key] for key in ("skills", "front", "viscous_friction"))
    page = found.path.with_suffix(".html").read_text()
    assert "Put &lt;b&gt;it" in page and "<b>it" not in page
    assert (page.count("<img"), page.count("<svg")) == (8, 3)


def test_the_twin_builds_in_the_real_datasets_units_and_replays(real, found, tmp_path):
    build_dataset(load_recipe(found.path, ["episodes=2"]), out := tmp_path / "out", workers=1)
    assert not verify_dataset(out) and replay(out).exact == 2
    theirs, ours = (Recordings(str(each)) for each in (real, out))
    assert ours.features == theirs.features and recognise(ours).robot == recognise(theirs).robot
    first, second = (each.vectors(next(each.episodes()), ["observation.state"])[0] for each in (theirs, ours))
    assert first[0] == pytest.approx(second[0], abs=1)


def test_an_existing_twin_gets_its_gap_alone_and_can_fail_a_job(real, found, tmp_path):
    text = found.path.read_text()
    twin = write(
        found.path.with_name("stale.yaml"),
        text.replace(": 1400}", ": 1500}").replace(" delay: 0.", " delay: 0.00"),
    )
    edited, limits = twin.read_text(), ("--limit", "joint_error_degrees=1", "--limit", "speed_percent=50")
    report = command("calibrate", real, "--out", twin, *limits, code=1)
    assert report["over_limit"] == ["joint_error_degrees"] and report["gap"]["calibration_steps"] == 100
    assert twin.read_text() == edited and "findings" not in report and twin.with_suffix(".gap.html").exists()


@pytest.mark.slow
def test_v21_on_the_hub_gives_the_same_twin_and_a_replaced_one_is_kept(real, found, hub, tmp_path):
    export(real.parent / "built", tmp_path / "old")
    command("publish", tmp_path / "old", "--repo", REPO, "--private")
    write(tmp_path / "twin.yaml", "# mine")
    command("calibrate", REPO, "--replace")
    recipe = load_recipe("twin.yaml")
    assert (recipe.robot, recipe.domain) == (found.recipe.robot, found.recipe.domain)
    assert recipe.publish.private and not found.recipe.publish.private
    assert list(contents(tmp_path / "twin.yaml.replaced").values()) == [b"# mine"]


@pytest.mark.slow
def test_with_points_the_three_commands_give_a_merge_whose_halves_have_one_view(tmp_path):
    real, twin = hidden("droid"), tmp_path / "twin.yaml"
    points = real.points(frames_to_click(real.twin, real.recordings, real.episodes, 12), noise=2)
    lines = "".join(f"exterior_1_left,{p.episode},{p.frame},{p.x},{p.y}\n" for p in points)
    command("calibrate", real.folder, "--out", twin, "--points", write(tmp_path / "clicks.csv", lines))
    recipe = load_recipe(twin)
    assert max(errors(view_of(recipe, "front"), real.camera)) < 1 and recipe.cameras["front"].background
    assert recipe.domain.look.camera.orbit == (-2, 2) and (tmp_path / "twin.points.csv").read_text() == lines
    command("build", twin, "--episodes", 2, "--out", tmp_path / "sim", "--workers", 1)
    command("merge", real.folder, tmp_path / "sim", "--out", both := tmp_path / "both")
    assert not verify_dataset(both) and replay(both).exact == 4


def test_what_it_cannot_use_is_refused_and_nothing_is_written(real, found, tmp_path):
    other = shutil.copytree(real, tmp_path / "other")
    info = (other / "meta/info.json").read_text()
    out = "--out", tmp_path / "twin.yaml"
    assert "is never changed" in refusal(other, "--out", other / "twin.yaml")
    assert "ends in .yaml" in refusal(real, "--out", tmp_path / "twin")
    assert "did you mean 'lag_ms'" in refusal(real, *out, "--limit", "lag_m=3")
    assert "there is no" in refusal(real, *out, "--limit", "lag_ms=3")
    assert "its observation.state has 6 numbers" in (message := refusal(real, *out, "--robot", "droid"))
    assert "twin.yaml" not in message
    assert "pass --replace" in refusal(real, "--out", found.path, "--robot", "so101")
    assert "has no meta/info.json" in refusal(tmp_path, *out)
    (other / "meta/info.json").write_text(info.replace("so_follower", "koch"))
    assert "'koch'. Name one with --robot" in refusal(other, *out)
    (other / "meta/info.json").write_text(info)
    next(other.glob("data/*/*")).write_bytes(b"cut")
    assert "file-000.parquet that is damaged" in refusal(other, *out)
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_like_alone_takes_the_robot_and_its_units(real):
    path = write(real.parent / "like.yaml", "skills: move\nlike: my real")
    assert load_recipe(path).robot.calibration == RANGES
    assert "has the numbers of `units: normalized`" in load_refusal(
        path, "robot={name: so101, units: degrees}"
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_steps_give_back_any_arms_units_and_ranges(seed):
    random = np.random.default_rng(seed)
    spans = np.array([*random.integers(1900, 3000, 4), 4095, random.integers(1000, 1700)])
    steps = spans // 2 + random.integers(-9, 10, (400, 6)).cumsum(axis=0)
    for units, scale in (("normalized", 200 / spans[:-1]), ("degrees", np.full(5, 360 / 4095))):
        states = np.column_stack([(steps - spans / 2)[:, :-1] * scale, 100 * steps[:, -1] / spans[-1]])
        real = SimpleNamespace(sample={"observation.state": states.astype(np.float32).astype(float)})
        found = encoding_of(real, SO101)
        known = slice(0 if units == "normalized" else -1, None)
        assert (found.units, [found.calibration[name] for name in found.ranged]) == (
            units,
            list(spans[known]),
        )
        real.sample["observation.state"] += random.normal(0, 0.02, states.shape)
        assert encoding_of(real, SO101).measured == () and not encoding_of(real, SO101).is_sure


@pytest.mark.slow
def test_droids_delay_and_table_are_found_and_its_stiffness_is_left_alone():
    recipe = parse("robot: {name: droid, delay: 0.2}\nskills: move\ndomain: {table_height: 0.07}")
    motions = [simulated_motion(recipe, trajectory) for _, trajectory in demonstrations(recipe, 3)]
    fit, carries = fit_servos(motions, recipe.embodiment.servos), carries_of(motions)
    assert fit.servos.delay == pytest.approx(0.2, abs=1 / 15) and fit.after < fit.before / 4
    assert "stiffness" not in fit.measured and len(carries) == 3
    assert np.mean(next(table_height(recipe.embodiment, carries)).value) == pytest.approx(0.07, abs=0.006)


def test_what_the_recordings_cannot_tell_stays_at_its_default(real, found, tmp_path):
    [first, *_] = real_motions(found.recipe, Recordings(str(real)))
    still = Motion(SO101, 30, *np.tile(first.states[0], (2, 90, 1)))
    empty = Motion(
        SO101,
        30,
        *(np.column_stack([rows[:, :-1], first.commands[:, -1]]) for rows in (first.states, first.commands)),
    )
    assert "delay" not in fit_servos([still], SO101.servos).measured and still.speed is still.lag is None
    assert not carries_of([empty]) and len(carries_of([first])) == 1
    [unknown] = workspace(SO101, carries_of([first]))
    assert unknown.value is None and unknown.comment.startswith("default: it takes 3 grasps")


def test_a_wrists_zero_that_would_turn_it_past_its_stops_is_not_taken(real, found):
    motions = real_motions(load_recipe(found.path, ["robot.wrist_zero=0"]), Recordings(str(real)))
    assert wrist_finding(motions).value == 90
    motions[0].states[0, -2] = np.radians(-120)
    assert wrist_finding(motions).comment.startswith("default: the grasps suggest 90")


def test_a_start_that_the_planner_cannot_have_gives_the_nearest_that_it_can(tmp_path):
    folded = np.radians([[0, -100, 95, 70, -90, 57]] * 40)
    draft = Draft(tmp_path / "twin.yaml").having(Finding("robot", "so101"), Finding("skills", ["move"]))
    draft = draft.first_buildable(arm_start([Motion(SO101, 30, folded, folded)]), "domain.arm_start")
    start = draft.recipe().domain.arm_start
    assert "cut to what the planner can do" in draft.text and start.x[0] < 0.18 and start.z[0] < 0.13


def test_a_slower_style_takes_longer_over_the_same_problem():
    [(_, usual)], [(_, slow)] = (
        demonstrations(parse(f"skills: move\ndomain: {{style: {{preset: fixed, speed: {speed}}}}}"), 1)
        for speed in (1, 0.25)
    )
    assert (
        usual.scene.blocks == slow.scene.blocks and 3 < slow.frames / usual.frames < 4 and not slow.failures
    )
