"""Evaluations in the datasets view, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from blockfactory.evaluate.evaluation import evaluate_policy
from blockfactory.evaluate.options import EvalOptions
from support.studio import tab
from support.trials import recipe_of


@pytest.fixture(scope="module")
def results(studio):
    options = EvalOptions(episodes=3, max_seconds=0.1, workers=1, videos=3, out=studio.folder / "first.json")
    results = evaluate_policy("random", recipe_of(), options)
    for name, episodes in (("second", results.episodes), ("fewer", results.episodes[:2])):
        update = {"policy": name, "episodes": episodes, "planned": len(episodes)}
        results.model_copy(update=update).save(studio.folder / f"{name}.json")
    return results


@pytest.fixture(scope="module")
def page(browser, studio, results):
    with tab(browser, studio, "datasets") as page:
        yield page


def files_ranked(page):
    return page.frame_locator("#report-page").locator("details code")


def test_a_damaged_file_is_named_and_the_others_are_ranked(page, studio, results):
    (studio.folder / "torn.json").write_bytes((studio.folder / "first.json").read_bytes()[:300])
    results.model_copy(update={"episodes": []}).save(studio.folder / "empty.json")
    page.click("#shelf >> text=Leaderboard")
    expect(page.locator("#report-notice")).to_contain_text("torn.json cannot be read as JSON")
    expect(page.locator("#report-notice")).to_contain_text("empty.json has no finished episode")
    expect(files_ranked(page)).to_have_text(["first.json", "second.json", "fewer.json"])
    page.click("#shelf >> text=torn")
    expect(page.locator("#dataset-error")).to_contain_text("torn.json cannot be read")
    shutil.copy(studio.folder / "second.json", studio.folder / "torn.json")
    expect(files_ranked(page)).to_have_text(["torn.json"])


def test_two_results_are_ticked_and_compared(page):
    page.click("#shelf >> text=first")
    expect(files_ranked(page)).to_have_text(["first.json"])
    page.get_by_label("Compare fewer.json").check()
    report = page.frame_locator("#report-page").locator("body")
    expect(report).to_contain_text("2 groups that cannot be compared")
    page.check("#report-shared")
    expect(page.locator("#failures")).to_be_hidden()
    page.check("#report-failures")
    page.reload()
    expect(page.locator("#failures")).to_be_visible()
    expect(report).to_contain_text("2 problems of recipe")
    expect(files_ranked(page)).to_have_text(["fewer.json", "first.json"])
    expect(page.locator("#shelf input:checked")).to_have_count(2)
    expect(page.locator("#failures small").first).to_have_text("fewer · stack")
    expect(page.locator("#failures h2")).to_have_text("5 failures")


def test_a_video_that_is_missing_or_cannot_be_decoded_gives_way_to_the_reason(page, studio, results):
    missing, torn, _ = (studio.folder / each.video for each in results.episodes)
    missing.unlink()
    torn.write_bytes(b"oops")
    page.click("#shelf >> text=second")
    notices = page.locator("#failures .notice")
    expect(notices).to_contain_text([f"missing: first-videos/{missing.name}", "cannot play the video"])
    expect(page.locator("#failures video")).to_have_count(1)
    expect(page.locator("#failures .cause")).to_contain_text(["Out of time"] * 3)
    with page.expect_download() as download:
        notices.get_by_text("Download it").click()
    assert download.value.path().read_bytes() == b"oops"
    assert "no such video" in studio.get("report/video", name="first.json", video="second.json").text
