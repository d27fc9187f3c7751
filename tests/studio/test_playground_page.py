"""The playground view, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.playground import episodes_of
from support.program import run, wait_until
from support.provider import KEY, SILENCE, call
from support.robots import ur5_text
from support.studio import MARKUP, holds, tab


def instruct(page, text, state):
    page.wait_for_selector("#live-front[src]")
    count = page.locator("#runs li").count()
    page.fill("#request", text)
    page.click("#go")
    expect(page.locator("#runs li")).to_have_count(count + 1)
    expect(page.locator("#run h2")).to_have_text(text)
    page.wait_for_selector("#run .state:not(.running)")
    assert page.inner_text("#run .state") == state, page.inner_text("#run")


def fresh(page, studio, **scene):
    """A new table, at full speed."""
    studio.idle()
    studio.post("playground/speed", speed=0)
    studio.post("playground/scene", **scene)
    assert not studio.idle()["scene"]["error"]
    page.reload()
    expect(page.locator("#go")).to_be_enabled()


def untick_all(studio):
    for each in studio.idle()["runs"]:
        studio.post("playground/tick", run=each["number"], ticked=False)


def test_an_instruction_is_carried_out_and_kept(browser, studio):
    with tab(browser, studio, "playground") as page:
        page.select_option("#speed", "0")
        before = page.wait_for_selector("#live-front[src]").get_attribute("src")
        instruct(page, "put the red block on the blue one", "Goal met")
        assert page.inner_text("#goal").startswith("The blue block: on the table\nThe red block: on the blue")
        assert page.locator("#plan .done").count() == 2 and page.get_attribute("#live-front", "src") != before
        expect(page.locator("#request")).to_have_value("")

        page.dblclick("#save-episodes")
        page.dblclick("dialog .primary")
        expect(page.locator("#toast")).to_contain_text("Saved out/playground/my_episodes")
        expect(page.locator("dialog")).to_have_count(0)
        page.dblclick("text=Add this goal")
        page.dblclick("dialog .primary")
        holds(page, "Put {block1} on {block2}.")
        assert page.locator("#entry-weights .name").all_inner_texts() == ["my_stack"]
        assert page.locator("dialog").count() == 0
    run("verify", saved := studio.folder / "out/playground/my_episodes", "--replay")
    assert [row["skill"] for row in episodes_of(saved)] == ["stack"]


def test_what_cannot_be_done_keeps_its_text_and_gets_its_reason(browser, studio):
    with tab(browser, studio, "playground") as page:
        instruct(page, text := "put the pink block on the red one", "Not possible")
        assert page.inner_text("#verdict").startswith("There is no pink block.")
        assert page.input_value("#request") == text
        instruct(page, MARKUP, "Not understood")
        assert page.locator("#run .example").count() > 3 and page.input_value("#request") == MARKUP
        instruct(page, "put green on the table", "Nothing to do")
        expect(page.locator("#understood")).to_contain_text(re.compile("Understood as: .*green.* the table"))
        instruct(page, "spell ADD", "Not possible")
        page.dblclick("text=Lay out blocks for ADD")
        expect(page.locator("#examples button").first).to_have_text("Spell ADD")


def test_a_strange_word_is_marked_and_the_nearest_sentence_is_a_button(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        instruct(page, text := "put red on blue zzgrh", "Not understood")
        assert page.inner_text("#run mark") == "zzgrh" and page.input_value("#request") == text
        nearest = page.inner_text("#nearest")
        page.dblclick("#nearest")
        expect(page.locator("#run .state")).to_have_text("Goal met")
        assert page.inner_text("#understood") == f"Understood as: {nearest}" and "blue" in nearest

        instruct(page, "undo", "Goal met")
        assert page.locator("#runs li").first.locator("input").count() == 0
        assert (
            "no dataset or recipe" in page.inner_text("#verdict") and not page.locator("#run button").count()
        )
        assert "cannot state" in studio.get("playground/entry", run=studio.idle()["run"]["number"]).text

        instruct(page, "Don't put red on blue", "Not understood")
        assert page.inner_text("#run mark") == "Don't" and not page.locator("#nearest").count()


def test_stop_drops_the_rest_of_a_sentence_and_says_so(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        studio.post("playground/speed", speed=1)
        page.fill("#request", text := "spell CAT, then put red on blue")
        page.click("#go")
        expect(page.locator("#then")).to_contain_text("Once that is done: Put the red block on")
        page.click("#stop")
        expect(page.locator("#then")).to_contain_text("Left undone: Put the red block on")
        studio.post("playground/speed", speed=0)
        assert studio.idle()["run"]["instruction"] == text == page.input_value("#request")


def test_a_double_click_does_what_one_click_does(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        before = studio.idle()
        page.fill("#request", "put green on yellow")
        page.dblclick("#go", delay=100)
        expect(page.locator("#run .state")).to_have_text("Goal met")
        page.fill("#request", "dance")  # which ends before a second click comes
        page.dblclick("#go", delay=150)
        expect(page.locator("#run .state")).to_have_text("Not understood")
        page.dblclick("#examples button", delay=100)
        expect(page.locator("#runs li")).to_have_count(len(before["runs"]) + 3)
        page.dblclick("#new-scene", delay=150)
        wait_until(lambda: studio.idle()["scene"]["number"] > before["scene"]["number"])
        after = studio.idle()
        assert [each["state"] for each in after["runs"][len(before["runs"]) :]] == [
            "success",
            "unknown",
            "success",
        ]
        assert after["scene"]["number"] == before["scene"]["number"] + 1
        expect(page.locator("#toast")).to_be_hidden()


def test_the_goal_that_is_added_is_that_of_the_episode_just_clicked(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        for text in ("put green next to purple", "put yellow on red"):
            instruct(page, text, "Goal met")
        studio.idle()
        held = []
        page.route(re.compile(r"api/playground\?"), lambda route: held.append(route))
        wait_until(lambda: page.evaluate("1") and held)
        page.click("#runs >> text=put green next to purple")
        page.click("text=Add this goal")  # before the server has said anything about that episode
        expect(page.locator("dialog pre")).to_contain_text("next to")
        wait_until(lambda: page.evaluate("1") and held[1:])
        for route in reversed(held):  # the stale answer comes last
            route.continue_()
        page.unroute_all(behavior="ignoreErrors")
        expect(page.locator("#goal")).to_contain_text("The purple block: where it is now")
        page.click("dialog .primary")
        holds(page, "{block1: green, block2: purple}")
        assert page.text_content("#run h2") == "put green next to purple"


@pytest.mark.slow
def test_ticks_last_and_cancel_stops_a_save(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        untick_all(studio)
        for text in ("put purple on blue", "spell CAT"):
            instruct(page, text, "Goal met")
        page.uncheck("[aria-label='Save: put purple on blue']")
        wait_until(lambda: sum(each["ticked"] for each in studio.idle()["runs"]) == 1)
        page.reload()
        expect(page.locator("#runs :checked")).to_have_attribute("aria-label", "Save: spell CAT")

        before = sorted(studio.folder.rglob("*"))
        page.click("#save-episodes")
        expect(page.locator("dialog select")).to_have_text("1 episode of the Franka Panda")
        page.fill("dialog input", "unwanted")
        page.click("dialog .primary")
        wait_until(lambda: any(studio.folder.glob("out/playground/.unwanted*")))
        page.click("dialog >> text=Cancel")
        expect(page.locator("#toast")).to_have_text("Cancelled. Nothing was saved.")
        assert sorted(studio.folder.rglob("*")) == before and studio.idle()["saving"] is None


def test_a_cancel_counts_even_if_it_overtakes_its_save(studio):
    studio.idle()
    studio.post("playground/scene")
    done = studio.instruct("put red on blue")
    studio.post("playground/save/cancel", ticket="early")
    answer = studio.post("playground/save", name="late", runs=[done["number"]], ticket="early")
    assert answer.json() == {"name": None} and not any(studio.folder.rglob("*late*"))


def test_any_robot_takes_instructions_and_the_menus_show_what_is_on_the_table(browser, studio):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        page.select_option("#scene-robot", label="SO-101")
        wait_until(lambda: studio.idle()["scene"]["robot"] == "so101")
        page.select_option("#scene-source", label="Tableware")
        expect(page.locator("#examples")).to_contain_text("bowl")
        instruct(page, "put the cube in the bowl", "Goal met")
        assert page.inner_text("#goal") == "The red cube: in the blue bowl"
        page.reload()
        expect(page.locator("#scene-robot")).to_have_value("so101")
        expect(page.locator("#scene-source option:checked")).to_have_text("Tableware")


@pytest.mark.slow
def test_a_recipes_scene_brings_its_robot_takes_another_or_says_why_not(browser, studio):
    (studio.folder / "broken.yaml").write_text("skills: [juggle]")
    with tab(browser, studio, "playground") as page:
        fresh(page, studio, robot="droid")
        page.select_option("#scene-source", "stack_two")
        expect(page.locator("#scene-robot")).to_have_value("panda")
        page.select_option("#scene-robot", "so101")
        wait_until(
            lambda: [studio.idle()["scene"][key] for key in ("robot", "source")] == ["so101", "stack_two"]
        )
        page.select_option("#scene-source", "broken.yaml")
        expect(page.locator("#scene-fault")).to_contain_text("broken.yaml: skills.juggle")
        expect(page.locator("#scene-source")).to_have_value("stack_two")


@pytest.mark.slow
def test_a_robot_file_is_in_the_menu_and_its_goal_starts_a_recipe(browser, studio):
    (studio.folder / "ur5.yaml").write_text(ur5_text())
    with tab(browser, studio, "playground") as page:
        fresh(page, studio, starter="Tableware")
        page.select_option("#scene-robot", "ur5.yaml")
        wait_until(lambda: studio.idle()["scene"]["robot"] == "ur5.yaml")
        instruct(page, "put the cube in the bowl", "Goal met")
        page.click("text=Add this goal")
        page.click("dialog .primary")
        holds(page, "robot: ur5.yaml")


def test_the_whole_picture_is_in_the_window(browser, studio):
    with tab(browser, studio, "playground") as page:
        picture = page.wait_for_selector("#live-front[src]")
        for width, height in ((1366, 625), (1024, 768), (2200, 900)):
            page.set_viewport_size({"width": width, "height": height})
            box = picture.bounding_box()
            assert picture.evaluate("image => getComputedStyle(image).objectFit") == "contain"
            assert box["height"] > height / 2 and box["y"] + box["height"] < height
            assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


@pytest.mark.slow
def test_a_models_run_is_shown_as_text_scored_and_can_be_stopped(browser, studio, provider):
    with tab(browser, studio, "playground") as page:
        fresh(page, studio)
        page.select_option("#provider", "anthropic")
        provider.play(
            call("look"), call("solve_goal", goal="Put the green block on the yellow block"), MARKUP + KEY
        )
        instruct(page, "put green on yellow", "Goal met")
        assert page.inner_text("#transcript .text") == MARKUP + "[key]"
        assert page.locator("#transcript img").count() == 1

        provider.play(call("solve_goal", goal="put it on the table and then turn it upside down"), "Done.")
        instruct(page, "put it back on the table, and then flip it", "Not scored")
        assert "put green on yellow" in str(provider.requests[0])
        assert "Turn the green block upside down." in page.inner_text("#transcript .reply")

        provider.play(SILENCE)
        page.fill("#request", "take apart the tower")
        page.click("#go")
        page.click("#stop")
        expect(page.locator("#run .state")).to_have_text("Stopped")
    kept = [path.read_text() for path in sorted(studio.folder.glob("out/playground/transcripts/*"))]
    assert [json.loads(text)["state"] for text in kept] == [
        "success",
        "unscored",
        "stopped",
    ] and KEY not in "".join(kept)
