"""The datasets view, in headless Chromium."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from blockfactory.dataset.merge.commands import merge
from support.datasets import make_dataset, make_episodes, make_recipe, read_picture, survey_map
from support.program import wait_until
from support.real import edit_meta
from support.studio import MARKUP, tab

PIXELS = "all => all.map(each => [...each.getContext('2d').getImageData(0, 0, 96, 64).data])"


@pytest.fixture(scope="module")
def page(browser, studio):
    make_dataset(studio.folder / "coded", make_recipe(episodes=60))
    make_dataset(studio.folder / "small", make_recipe(episodes=3))
    with tab(browser, studio, "datasets") as page:
        yield page


@pytest.fixture
def visit(page, studio):
    def visit(query):
        page.set_viewport_size({"width": 1366, "height": 768})
        page.goto(f"{studio.address}#datasets?{query}")

    return visit


def pictures(page):
    return np.reshape(page.locator("#cameras canvas").evaluate_all(PIXELS), (-1, 64, 96, 4))


def is_at(page, episode):
    expect(page.locator("#episode-about")).to_have_text(re.compile(rf"Episode {episode}\b"))
    expect(page.locator("#episode-about")).to_be_visible()


def finds(page, count):
    expect(page.locator("#found")).to_have_text(f"{count} episodes")


def seek(page, frame):
    page.fill("#frame", str(frame))
    expect(page.locator("#clock")).to_contain_text(f"frame {frame} of")


def test_the_address_keeps_the_episode_the_filters_and_the_page(page, visit):
    visit("name=coded")
    is_at(page, 0)
    page.click("#later")
    page.click('[data-episode="58"]')
    is_at(page, 58)
    page.click("#top >> text=Recipes")
    expect(page.locator("#datasets")).to_be_hidden()
    page.click("#top >> text=Datasets")
    is_at(page, 58)
    page.reload()
    expect(page.locator('[data-episode="58"][aria-current]')).to_be_in_viewport()
    expect(page.locator("#page")).to_have_value("2")

    page.click("#earlier")
    page.fill("#filter-words", "ä PUT")
    page.select_option("#filter-skill", label="stack")
    found = page.locator("#episode-list button")
    expect(page.locator("#filter-skill")).to_have_value("skill=stack")
    finds(page, 8)
    listed = found.all_inner_texts()
    page.reload()
    expect(found).to_have_text(listed, use_inner_text=True)
    expect(page.locator("#filter-words")).to_have_value("ä PUT")
    is_at(page, 58)

    visit("name=coded&episode=0&page=2")
    is_at(page, 0)
    expect(page.locator("#page")).to_have_value("2")


def test_next_and_previous_cross_pages_and_keep_to_the_filter(page, visit):
    visit("name=coded&episode=48")
    is_at(page, 48)
    page.locator("#next-episode").evaluate("button => [1, 2, 3].forEach(() => button.click())")
    is_at(page, 51)
    expect(page.locator("#page")).to_have_value("2")
    page.fill("#filter-words", "tower")  # every fifth, from 2
    page.click("#previous-episode")
    is_at(page, 47)
    visit("name=coded&episode=57&words=tower")
    is_at(page, 57)
    expect(page.locator("#next-episode")).to_be_disabled()


@pytest.mark.parametrize("episode", ["99", "first"])
def test_an_episode_that_is_not_there_leaves_the_rest_open(page, visit, episode):
    visit(f"name=small&episode={episode}&page=7")
    expect(page.locator("#episode-fault")).to_contain_text(re.compile(f"no episode .?{episode}"))
    expect(page.locator("#cameras")).to_be_hidden()
    page.click('[data-episode="1"]')
    is_at(page, 1)
    expect(page.locator("#episode-fault")).to_be_hidden()


def test_the_menus_show_and_clear_what_the_mixture_sets(page, visit):
    visit("name=coded")
    chosen, pressed = page.locator("#filter-skill :checked"), page.locator("#mixture [aria-pressed=true]")
    for entry, count, label in (("turn", 20, "turn (entry)"), ("stack", 40, "stack")):
        page.click(f"#mixture [value={entry}]")
        finds(page, count)
        expect(chosen).to_have_text(label)
    page.select_option("#filter-skill", label="rotate")
    expect(pressed).to_have_text("turn 33%")
    page.click("#mixture [value=far]")
    finds(page, 5)
    expect(page.locator("#filter-region")).to_have_value("far")
    page.click("#mixture [value=turn]")
    expect(chosen).to_have_text("turn (entry)")
    page.select_option("#filter-skill", "")
    finds(page, 15)
    visit("name=coded&skill=gone")
    expect(chosen).to_have_text("gone")
    page.click("#filter-clear")
    finds(page, 60)
    expect(pressed).to_have_count(0)


@pytest.mark.slow
def test_a_dataset_that_is_rebuilt_or_removed_is_never_shown_as_it_was(page, visit, studio, tmp_path):
    folder, recipe = shutil.copytree(studio.folder / "small", studio.folder / "live"), make_recipe(episodes=6)
    episodes = [
        replace(each, trajectory=replace(each.trajectory, instruction=MARKUP))
        for each in make_episodes(recipe)
    ]
    make_dataset(tmp_path / "new", recipe, episodes[3:] + episodes[:3])
    visit("name=live&episode=1")
    is_at(page, 1)
    old = {"name": "live", "version": studio.get("datasets/version", name="live").json(), "episode": 1}
    assert studio.get("dataset/strip", **old, camera="front").is_success

    folder.rename(tmp_path / "old")
    (tmp_path / "new").rename(folder)
    for route in ("dataset", "dataset/episodes", "dataset/episode", "dataset/strip"):
        assert "changed on disk" in studio.get(route, **old, camera="front").json()["error"]
    expect(page.locator("#instruction")).to_have_text(MARKUP)
    finds(page, 6)
    assert read_picture(pictures(page)[0]) == (4, 0, "front")

    shutil.rmtree(folder)
    expect(page.locator("#dataset-error")).to_contain_text("live is not there")
    expect(page.locator("#dataset")).to_be_hidden()
    expect(page.locator('#shelf [title="live"]')).to_have_count(0)
    (tmp_path / "old").rename(folder)
    is_at(page, 1)
    assert read_picture(pictures(page)[0]) == (1, 0, "front")


def test_a_slow_answer_does_not_replace_a_later_one(page, visit):
    visit("name=coded&episode=0")
    is_at(page, 0)
    held = []
    page.route(re.compile(r"dataset/episode\?.*episode=3$"), lambda route: held.append(route), times=1)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("episode=3")):
        with page.expect_request(re.compile(r"dataset/episode\?.*episode=3$")):
            page.click('[data-episode="3"]')
        page.click('[data-episode="4"]')
    is_at(page, 4)
    assert held and {read_picture(each)[0] for each in pictures(page)} == {4}


def test_a_video_that_cannot_be_decoded_is_named_and_the_rest_still_shows(page, visit, studio):
    folder = shutil.copytree(studio.folder / "small", studio.folder / "torn")
    next(folder.glob("videos/*wrist/chunk-000/file-000.mp4")).write_bytes(b"oops")
    visit("name=torn")
    expect(page.locator("#episode-fault")).to_contain_text("wrist/chunk-000/file-000.mp4 that is damaged")
    seek(page, 5)
    front, wrist = pictures(page)
    assert read_picture(front) == (0, 5, "front") and not wrist.any()
    expect(page.locator("#episode-fault")).to_be_visible()


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1366, 625), (800, 600)])
def test_the_playhead_the_plots_and_their_legends_fit_the_window(page, visit, width, height):
    visit("name=coded&episode=5")
    is_at(page, 5)
    page.set_viewport_size({"width": width, "height": height})
    seek(page, 19)  # the last
    head, card = (page.locator(each).bounding_box() for each in ("#playhead", "#player"))
    for track in page.locator("#tracks svg, #timeline").all():
        box = track.bounding_box()
        assert box["x"] + box["width"] == pytest.approx(head["x"] + head["width"] / 2, abs=1)
    for reading in page.locator("#tracks .legend > span").all():
        box = reading.bounding_box()
        assert box["x"] + box["width"] < card["x"] + card["width"] < width


def test_depth_has_a_scale_and_segmentation_a_key_in_the_pictures_colours(page, visit, studio, monkeypatch):
    def halves(episode, frame, camera, kind, width, height):
        values = (0.2, 1.0) if kind == "depth" else (2, 3)
        return np.tile(np.repeat(values, width // 2), (height, 1)).astype(
            survey_map(0, 0, camera, kind).dtype
        )

    def shown_colors():
        wait_until(lambda: pictures(page)[..., 3].all())
        return pictures(page)[0, 32, [24, 72], :3]

    def colors_in(css):
        return np.array(re.findall(r"rgb\((\d+), (\d+), (\d+)\)", css), int)

    monkeypatch.setattr("support.datasets.survey_map", halves)
    make_dataset(studio.folder / "maps", make_recipe(episodes=3, more="include: [depth, segmentation]"))
    visit("name=maps")
    expect(page.locator("#dataset-name")).to_have_text("maps")
    seek(page, 4)
    page.select_option("#footage", "depth")
    expect(page.locator("#cameras figcaption")).to_have_text(["front_depth", "wrist_depth"])
    expect(page.locator("#clock")).to_contain_text("frame 4 of")
    scale = page.locator("#video-key .scale")
    bar, stops = (
        scale.bounding_box(),
        colors_in(scale.evaluate("bar => getComputedStyle(bar).backgroundImage")),
    )
    for label, color in zip(("0.2 m", "1 m"), shown_colors(), strict=True):
        tick = scale.get_by_text(label, exact=True).bounding_box()
        along = (tick["x"] + tick["width"] / 2 - bar["x"]) / bar["width"]
        due = [np.interp(along, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
        assert color == pytest.approx(due, abs=8)

    page.select_option("#footage", "segmentation")
    page.reload()
    expect(page.locator("#video-key > span")).to_have_text(
        ["room", "table", "robot", re.compile(r"red block \([A-F]\)")]
    )
    swatches = page.locator("#video-key .swatch").evaluate_all(
        "all => all.map(each => getComputedStyle(each).backgroundColor)"
    )
    assert shown_colors() == pytest.approx(colors_in("".join(swatches[2:])), abs=8)


def test_a_recorded_and_a_merged_dataset_show_their_robot_and_sources(page, visit, studio):
    visit("name=small")
    expect(page.locator("#dataset-robot")).to_have_text("Franka Panda")
    expect(page.locator("#tracks .legend b")).to_have_text(["Action, radians", "Contact force, N"])

    real = shutil.copytree(studio.folder / "small", studio.folder / "real")
    for name in ("build.json", "recipe.yaml"):
        (real / "meta" / name).unlink()
    merge([str(real), str(studio.folder / "small")], studio.folder / "both")
    visit("name=both")
    page.click("#mixture [value=real]")
    finds(page, 3)
    expect(page.locator("#filter-source")).to_have_value("real")
    page.select_option("#filter-source", "small")
    page.click('[data-episode="4"]')
    expect(page.locator("#episode-about")).to_contain_text("Episode 4 · small")
    expect(page.locator("#timeline")).to_contain_text("pick")

    def as_recorded(info):
        info["robot_type"] = "my_arm"
        del info["features"]["privileged.contact_force"]

    edit_meta(real, "info.json", as_recorded)
    visit("name=real")
    expect(page.locator("#dataset-robot")).to_have_text("my_arm")
    expect(page.locator("#tracks .legend b")).to_have_text(["Action", "State"])
    expect(page.locator("#timeline")).to_be_hidden()
    expect(page.locator("#filter-skill")).to_be_hidden()
