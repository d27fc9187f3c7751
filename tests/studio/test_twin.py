"""Placing a twin's camera by clicks."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from blockfactory import load_recipe
from blockfactory.calibrate.camera_fit import view_of
from blockfactory.calibrate.points import read_points
from support.hidden_camera import errors, hidden
from support.studio import tab

TWIN = """\
like: real   # the lab's
robot: droid
skills: [lift]
cameras:
  front:     # default: its pose and lens
    key: exterior_1_left
"""


@pytest.fixture(scope="module")
def real(studio):
    shutil.copytree((real := hidden("droid")).folder, studio.folder / "real")
    return real


def clicks(studio, real, source, count):
    frames = studio.get("twin/frames", source=source, first=0, last=1).raise_for_status().json()[:count]
    return [each | dict(zip("xy", real.pixel(**each).round(1).tolist(), strict=True)) for each in frames]


def click(page, real, count, off=0):
    """On the gripper in the frame that is shown, which makes it point number `count`."""
    page.wait_for_selector("#click-sheet:not(.loading)")
    x, y = real.pixel(*map(int, re.findall(r"\d+", page.inner_text("#click-frame"))))
    box = page.locator("#click-picture").bounding_box()
    page.mouse.click(box["x"] + (x + off) / 320 * box["width"], box["y"] + y / 180 * box["height"])
    expect(page.locator("#click-list li")).to_have_count(count)


@pytest.mark.slow
def test_clicks_place_the_camera_and_are_saved_with_it(browser, studio, real):
    (path := studio.folder / "twin.yaml").write_text(TWIN)
    with tab(browser, studio, "twin?source=twin.yaml") as page:
        expect(page.locator("#click-count")).to_have_text("0 of 12 points")
        click(page, real, 1, off=50)
        page.click("#click-undo")
        expect(page.locator("#click-list li")).to_have_count(0)
        page.locator("#click-zoom").fill("0.5")
        click(page, real, 1)
        skipped = page.inner_text("#click-frame")
        page.click("#click-skip")
        expect(page.locator("#click-frame")).not_to_have_text(skipped)
        wrong = page.inner_text("#click-frame")
        click(page, real, 2, off=40)
        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        expect(page.locator("#camera-state")).to_have_text("Unsaved points")
        for count in range(3, 10):
            click(page, real, count)
        expect(page.locator("#fit")).to_contain_text(re.compile(f"{wrong} is (39|40|41) pixels off"))
        page.click("#click-list .bad")
        expect(page.locator("#click-frame")).to_have_text(wrong)
        click(page, real, 9)
        expect(page.locator("#fit")).to_contain_text(re.compile(r"The points are 0\.\d pixels off"))
        expect(page.locator("#overlay-picture")).to_have_attribute("src", re.compile("placed=.*position"))
        page.locator("#overlay-frame").fill("0")
        expect(page.locator("#overlay-clock")).to_have_text("Frame 0")
        page.click("#overlay-play")
        expect(page.locator("#overlay-clock")).not_to_have_text("Frame 0")
        page.click("#camera-save")
        expect(page.locator("#toast")).to_contain_text("Saved twin.points.csv, and the camera in twin.yaml")
        page.select_option("#twin-camera", "wrist")
        expect(page.locator("#camera-error")).to_contain_text("This camera is on the hand")
    points, recipe = read_points(studio.folder / "twin.points.csv"), load_recipe(path)
    assert len(points) == 9 and skipped.lower() not in [point.label for point in points]
    assert all(real.pixel(p.episode, p.frame) == pytest.approx((p.x, p.y), abs=0.6) for p in points)
    assert max(errors(view_of(recipe, "front"), real.camera)) < 1 and recipe.domain.look.camera.pan == (-1, 1)
    assert "like: real   # the lab's" in (text := path.read_text())
    assert "  front:     # measured: fitted to 9 points" in text and "default" not in text


@pytest.mark.slow
def test_saving_loses_no_point_and_says_what_became_of_the_recipe(browser, studio, real):
    text = TWIN + "domain: {workspace: {x: [0.3, 0.4], y: [-0.52, -0.35]}}\n"  # below the picture
    (path := studio.folder / "near.yaml").write_text(text)
    points, asked = clicks(studio, real, "near.yaml", 8), {"source": "near.yaml", "camera": "front"}
    (file := studio.folder / "near.points.csv").write_text(
        "# mine\nfront,{episode},{frame},{x},{y}\n".format(**points[0])
    )
    answer = studio.post("twin/save", **asked, saved=[], points=points[1:3]).json()
    assert "at least 6 points" in answer["unplaced"] and path.read_text() == text
    assert answer["points"] == points[:3] and file.read_text().startswith("# mine\nfront,")
    answer = studio.post("twin/save", **asked, saved=points[:3], points=points[1:]).json()
    assert "no camera would show a block" in answer["invalid"] and "look_at" in path.read_text()
    assert answer["points"] == points[1:]
    with tab(browser, studio, "twin?source=near.yaml") as page:
        page.click("#camera-save")
        expect(page.locator("#camera-error")).to_contain_text(
            re.compile(r"cannot be built now[\s\S]*--replace")
        )


def test_a_recipe_is_left_alone_if_the_camera_would_change_more_of_it(studio, real):
    (studio.folder / "parent.yaml").write_text(TWIN.replace("key: exterior_1_left", "framing: region"))
    text = "extends: parent.yaml\ncameras: [front, side, wrist]\n"  # a list drops what it would inherit
    (path := studio.folder / "listed.yaml").write_text(text)
    points = clicks(studio, real, "listed.yaml", 6)
    answer = studio.post("twin/save", source="listed.yaml", camera="front", saved=[], points=points).json()
    assert "would change other values too" in answer["unplaced"] and path.read_text() == text


def test_only_twins_within_the_folders_are_opened(studio, real, tmp_path):
    (studio.folder / "plain.yaml").write_text("skills: [lift]\n")
    (studio.folder / "far.yaml").write_text(TWIN.replace("real", str(real.folder)))
    (studio.folder / "linked.yaml").write_text(TWIN)
    (studio.folder / "linked.points.csv").symlink_to(outside := tmp_path / "points.csv")
    (studio.folder / "child.yaml").write_text("extends: linked.yaml\n")
    assert {"child.yaml", "plain.yaml"} & set(studio.get("twins").json()) == {"child.yaml"}
    assert "names no real dataset" in studio.get("twin", source="plain.yaml").json()["error"]
    assert "outside the studio's folders" in studio.get("twin", source="far.yaml").json()["error"]
    saving = {"camera": "front", "saved": [], "points": clicks(studio, real, "child.yaml", 1)}
    refusal = studio.post("twin/save", source="linked.yaml", **saving).json()["error"]
    assert "outside the studio's folders" in refusal and not outside.exists()
    asked = {"source": "child.yaml", "camera": "front", "episode": 0, "frame": 0}
    for fault in ({"frame": -1}, {"episode": 9}, {"camera": "top"}, {"placed": '{"fov": 0}'}):
        assert studio.get("twin/picture", **asked | fault).status_code == 400
