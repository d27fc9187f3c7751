"""The recipes view, in headless Chromium."""

import json
import re
from contextlib import ExitStack

import pytest
import trimesh
from playwright.sync_api import expect

from blockfactory import load_recipe
from support.datasets import make_dataset, make_recipe
from support.program import run, wait_until
from support.studio import MARKUP, holds, serving_studio, tab

TYPED = f"""\
# What the lab uses.
description: {MARKUP}
episodes: 3
skills:
  stack: {{weight: 2, levels: 2}}   # the main one
  rotate: 1  # a few
regions:
  near: {{workspace: {{x: [0.35, 0.50]}}}}  # close to the base
cameras: {{front: {{width: 64, height: 64}}, wrist: null}}
"""


def opened(browser, studio, name, text=TYPED):
    (studio.folder / name).write_text(text)
    return tab(browser, studio, f"recipes?source={name}")


def drag(page, start, end):
    """Between two points of the table, in metres."""
    to_screen = """([x, y]) => {
        const matrix = document.getElementById("table").getScreenCTM();
        const at = new DOMPoint(100 * y, 100 * x).matrixTransform(matrix);
        return [at.x, at.y];
    }"""
    page.locator("#table .box").first.wait_for()
    page.mouse.move(*page.evaluate(to_screen, start))
    page.mouse.down()
    page.mouse.move(*page.evaluate(to_screen, end), steps=3)
    page.mouse.up()


def choose(page, button, name):
    page.click(button)
    page.get_by_role("menuitem", name=name, exact=True).click()


def test_a_recipe_is_edited_saved_built_and_played(browser, studio):
    with opened(browser, studio, "lab.yaml") as page:
        first = page.locator("#samples img").first.get_attribute("src")
        page.get_by_label("Weight of rotate").fill("4")
        holds(page, "rotate: 4  # a few")
        drag(page, (0.5, 0.1), (0.56, 0.1))
        holds(page, "x: [0.35, 0.56]")
        assert page.locator("#samples img").first.get_attribute("src") != first
        page.click("#save")
        expect(page.locator("#recipe-state")).to_have_text("Saved")
        expected = TYPED.replace("rotate: 1", "rotate: 4").replace("0.50]", "0.56]")
        assert (studio.folder / "lab.yaml").read_text() == expected

        page.click("#build")
        page.click("text=Open the dataset")
        expect(page.locator("#mixture .bar").first).to_have_text("rotate 67%stack 33%")
        assert page.inner_text("#dataset-about") == MARKUP
        page.click("#play")
        expect(page.locator("#clock")).to_have_text(re.compile(r"frame (\d+) of \1$"))
        assert page.locator("#timeline div").all_inner_texts()[-2:] == ["pick", "rotate"]

    again = run("build", studio.folder / "lab.yaml", "--out", studio.folder / "out/lab", "--json")
    assert json.loads(again.stdout)["up_to_date"]


def test_typing_moves_the_controls_and_a_fault_marks_its_line(browser, studio):
    with opened(browser, studio, "typed.yaml") as page:
        holds(page, "rotate: 1")
        page.fill("#yaml", TYPED.replace("rotate: 1", "rotat: 1"))
        expect(page.locator("#recipe-error")).to_contain_text(re.compile("Line 6: .*'rotate'"))
        expect(page.locator("#colored .wrong")).to_contain_text("rotat: 1")
        page.fill("#yaml", TYPED.replace("rotate: 1", "push: 7"))
        expect(page.get_by_label("Weight of push")).to_have_value("7")
        expect(page.locator("#recipe-error")).to_be_hidden()

        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        holds(page, "push: 7")
        page.click("#compare")
        expect(page.frame_locator("dialog iframe").locator("body")).to_contain_text("typed.yaml (edited)")

        page.keyboard.press("Escape")
        (studio.folder / "faulty.yaml").write_text("skills: [stak]")
        page.goto(f"{studio.address}#recipes?source=faulty.yaml")
        expect(page.locator("#recipe-error")).to_contain_text("stak")
        assert page.locator(".weight, #table .box, #samples img").count() == 0


@pytest.mark.slow
def test_regions_are_drawn_and_skills_added_over_an_inherited_recipe(browser, studio):
    with opened(browser, studio, "child.yaml", "extends: stack_two  # shipped\n") as page:
        holds(page, "extends")
        page.click("#draw")
        drag(page, (0.36, -0.3), (0.6, 0.05))
        expect(page.get_by_label("Weight of region")).to_be_visible()
        choose(page, "#add-skill", "push")
        page.get_by_label("Weight of push").wait_for()
        page.get_by_label("Remove stack").click()
        holds(page, "stack: null")
        choose(page, "#add-skill", "flip")
        holds(page, "flip")
        page.click("#undo")
        page.click("#save-as")
        page.fill("dialog input", "child")
        page.keyboard.press("Enter")
        expect(page.locator("dialog .fault")).to_contain_text("there already")
        page.fill("dialog input", "drawn")
        page.keyboard.press("Enter")
        expect(page.locator("#recipe-source")).to_have_value("drawn.yaml")
    cells = load_recipe(studio.folder / "drawn.yaml").cells()
    assert [(cell.entry, cell.region) for cell in cells] == [("push", "default"), ("push", "region")]
    assert [(box.x, box.y) for box in cells[1].domain.boxes] == [((0.36, 0.6), (-0.3, 0.05))]


@pytest.mark.slow
def test_a_build_shows_its_progress_and_is_cancelled(browser, studio):
    with opened(browser, studio, "long.yaml", TYPED.replace("episodes: 3", "episodes: 5000")) as page:
        holds(page, "5000")
        page.click("#build")
        expect(page.locator("#build-text")).to_contain_text(re.compile(r"[1-9]\d* of 5,000"))
        page.click("#build-cancel")
        expect(page.locator("#build-text")).to_contain_text("was cancelled")
    assert not list(studio.folder.glob("out/*long*"))


SMALL = "skills:\n  lift: 1  # up\n  move: 1\n  rotate: 1\n"


def has_text(page, text):
    expect(page.locator("#yaml")).to_have_value(text)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_a_conflict_is_settled_by_the_user_and_neither_version_is_lost_unasked(browser, studio):
    path, state = studio.folder / "shared.yaml", "#recipe-state"
    mine, theirs, third = (f"{SMALL}# {who}\n" for who in ("mine", "theirs", "third"))
    with opened(browser, studio, path.name, SMALL) as page:
        has_text(page, SMALL)
        page.fill("#yaml", mine)
        path.write_text(theirs)
        page.click("#revert")
        expect(page.locator("dialog .theirs")).to_have_text("-# theirs")
        has_text(page, mine)
        press(page, "Take theirs")
        has_text(page, theirs)
        expect(page.locator(state)).to_have_text("Saved")

        page.click("#undo")
        has_text(page, mine)
        page.click("#save")
        expect(page.locator("dialog .mine")).to_have_text("+# mine")
        assert path.read_text() == theirs
        path.write_text(third)  # which the dialog does not show
        press(page, "Keep mine")
        expect(page.locator("#toast")).to_contain_text("not overwritten")
        assert path.read_text() == third

        page.click("#save")
        expect(page.locator("dialog .theirs")).to_have_text("-# third")
        press(page, "Keep mine")
        expect(page.locator(state)).to_have_text("Saved")
        assert path.read_text() == mine

        page.fill("#yaml", third)
        path.write_text(theirs)
        press(page, "Choose what to keep…")
        page.locator("dialog").get_by_text("Save as…").click()
        page.get_by_label("Name", exact=True).press("Enter")
        expect(page.locator("#recipe-source")).to_have_value("my_shared.yaml")
        assert (path.read_text(), path.with_name("my_shared.yaml").read_text()) == (theirs, third)


@pytest.mark.slow
def test_an_untouched_text_follows_its_file_and_unsaved_text_outlives_it(browser, studio):
    path = studio.folder / "moving.yaml"
    with opened(browser, studio, path.name, SMALL) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        has_text(page, SMALL)
        path.write_text(SMALL + "episodes: 7\n")
        expect(page.locator("#episodes")).to_have_value("7")
        path.write_text(faulty := SMALL + "episodes: many\n")
        with page.expect_request("**/build/start") as started:
            page.click("#build")
        assert started.value.post_data_json["text"] == faulty

        page.fill("#yaml", mine := SMALL + "# mine\n")
        page.select_option("#recipe-source", "smoke")
        expect(page.locator("#recipe-state")).to_contain_text("Shipped")
        path = path.rename(path.with_name("moved.yaml"))
        page.reload()
        page.select_option("#recipe-source", label="moving.yaml (unsaved changes)")
        expect(page.locator("#recipe-file")).to_contain_text("renamed or removed")
        press(page, "Continue in moved.yaml")
        expect(page.locator("#recipe-source")).to_have_value("moved.yaml")
        page.click("#save")
        expect(page.locator("#recipe-state")).to_have_text("Saved")
        assert path.read_text() == mine
        assert "moving" not in page.inner_text("#recipe-source")

        path.unlink()
        expect(page.locator("#recipe-state")).to_have_text("Its file is gone")
        page.click("#save")
        page.get_by_label("Name", exact=True).press("Enter")
        expect(page.locator("#recipe-state")).to_have_text("Saved")
        assert path.read_text() == mine


def held(page, route):
    """Holds back the next request to that route. Gives a function that waits for it, and lets it go."""
    requests = []
    page.route(f"**/api/{route}", lambda request: requests.append(request), times=1)

    def release():
        wait_until(lambda: page.title() and requests)  # asking the page lets its events in
        requests[0].continue_()

    return release


def test_what_was_meant_for_one_recipe_is_never_done_to_the_next(browser, studio):
    first, second = studio.folder / "first.yaml", studio.folder / "second.yaml"
    second.write_text(other := SMALL + "# second\n")
    (studio.folder / "out").mkdir(exist_ok=True)
    make_dataset(studio.folder / "out/first", make_recipe(episodes=2))
    with opened(browser, studio, first.name, SMALL) as page:
        release = held(page, "recipe/edit")
        page.get_by_label("Weight of move").fill("4")
        page.click("#save")
        page.select_option("#recipe-source", second.name)
        expect(page.locator(".workbench")).to_have_attribute("inert", "")
        release()
        has_text(page, other)
        saved = SMALL.replace("move: 1", "move: 4")
        assert first.read_text() == saved

        page.fill("#yaml", mine := other + "# mine\n")
        page.goto(f"{studio.address}#recipes?source={first.name}")
        has_text(page, saved)
        first.unlink()
        press(page, "Discard…")
        page.go_back()
        has_text(page, mine)
        expect(page.locator("dialog")).to_have_count(0)

        first.write_text(saved)
        page.go_forward()
        has_text(page, saved)
        page.fill("#yaml", smaller := saved + "episodes: 1\n")
        release = held(page, "build/start")
        page.click("#build")
        page.select_option("#recipe-source", second.name)
        has_text(page, mine)
        release()
        page.locator("dialog").wait_for()
        page.route("**/api/build/start", lambda request: request.abort())
        with page.expect_request("**/build/start") as replacing:
            press(page, "Build")
        assert replacing.value.post_data_json["text"] == smaller


@pytest.mark.slow
def test_a_build_does_not_outlast_its_studio(browser, tmp_path):
    with ExitStack() as first:
        studio = first.enter_context(serving_studio(tmp_path))
        with opened(browser, studio, "long.yaml", SMALL + "episodes: 5000") as page:
            has_text(page, SMALL + "episodes: 5000")
            page.click("#build")
            expect(page.locator("#build-cancel")).to_be_visible()
            first.close()
            expect(page.locator("#build-text")).to_contain_text("Lost contact")
            expect(page.locator("#build-progress")).to_be_hidden()
            flags = "--no-browser", "--port", str(studio.client.base_url.port)
            with serving_studio(tmp_path, flags=flags) as again:
                page.context.new_page().goto(f"{again.address}?token={again.token}#twin")
                expect(page.locator("#build-text")).to_contain_text("ended when the studio stopped")
                expect(page.locator("#build")).to_be_enabled()


def test_a_double_click_acts_once_and_arrow_keys_only_choose(browser, studio):
    with opened(browser, studio, "twice.yaml", SMALL) as page:
        page.get_by_label("Remove lift").hover()
        page.mouse.down(), page.mouse.up()
        expect(page.get_by_label("Weight of lift")).to_be_hidden()  # so the next button is under the pointer
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)
        page.dblclick("#draw")
        expect(page.locator("#draw")).to_have_attribute("aria-pressed", "true")

        page.press("#add-skill", "ArrowDown")
        expect(page.get_by_role("menuitem", name="arrange")).to_be_focused()
        for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
            page.keyboard.press(key)
        page.get_by_label("Weight of flip").wait_for()
        page.press("#robot", "ArrowDown")
        expect(page.get_by_role("menuitem", name="Franka Panda")).to_be_focused()
        for key in ("ArrowDown", "Escape"):
            page.keyboard.press(key)
        page.dblclick("#add-objects")
        page.get_by_role("menuitem", name="cube").dblclick()
        holds(page, "cube")
        page.locator("#table .box").focus()
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        holds(page, "[-0.22, 0.28]")
        page.click("#undo")
        has_text(
            page, "skills:\n  # up\n  move: 1\n  rotate: 1\n  flip: 1\ndomain:\n  objects: [block, cube]\n"
        )
        page.dblclick("#save-as")
        expect(page.locator("dialog")).to_have_count(1)


@pytest.mark.slow
def test_a_recipe_is_given_another_robot_with_its_own_objects(browser, studio):
    (studio.folder / "parts").mkdir()
    trimesh.creation.box((30, 25, 20)).export(studio.folder / "parts/brick.stl")
    text = "skills:\n  put_in: 1  # one\ndomain:\n  objects: cube  # plain\n  workspace: {y: [-0.25, 0.25]}\n"
    with opened(browser, studio, "desk.yaml", text) as page:
        expect(page.locator("#table .area-name")).to_have_count(9)
        before = page.locator("#table .top").get_attribute("width")
        choose(page, "#robot", "SO-101")
        expect(page.locator("#recipe-notes")).to_contain_text("scaled to the SO-101's reach")
        expect(page.locator("#robot-name")).to_have_text("SO-101")
        assert float(page.locator("#table .top").get_attribute("width")) < 0.7 * float(before)

        page.get_by_label("plate, for put_in").click()
        page.get_by_label("box, for put_in").click()
        choose(page, "#add-objects", "parts/brick.stl")
        page.get_by_label("Remove cube from the objects").click()
        holds(page, "objects: [{file: parts/brick.stl, scale: 0.001}]  # plain")
        holds(page, "put_in: {weight: 1, containers: [bowl, plate]}  # one")
        expect(page.locator("#samples figure").first).to_contain_text("brick")

        drag(page, (0.1, 0.15), (0.3, 0.35))
        expect(page.locator("#recipe-notes")).to_contain_text("clipped to the SO-101's reach")
        expect(page.locator("#samples")).to_contain_text("put_in · region")
