"""Episodes and the videos of failures play, in headless Chromium and in Firefox."""

import numpy as np
import pytest

from blockfactory.evaluate.evaluation import evaluate_policy
from blockfactory.evaluate.options import EvalOptions
from support.datasets import make_dataset, make_episodes, make_recipe, make_trajectory, read_picture
from support.firefox import firefox_tab
from support.program import wait_until
from support.studio import tab
from support.trials import recipe_of

FRAMES = 41  # more than one strip
CODECS = "h264", "av1"

# Notes what is on screen each time that the clock changes.
WATCH = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const pixel = (canvas, tile) =>
        [...canvas.getContext("2d").getImageData((tile % 4) * 24 + 12, (tile >> 2) * 16 + 8, 1, 1).data];
    const [playhead, plot] = [all("#playhead")[0], all("#action-plot svg")[0]];
    window.seen = [];
    window.watcher?.disconnect();
    window.watcher = new MutationObserver(() => {
        const [head, box] = [playhead.getBoundingClientRect(), plot.getBoundingClientRect()];
        window.seen.push({
            frame: Number(all("#clock")[0].textContent.match(/frame (\\d+)/)[1]),
            along: (head.x + head.width / 2 - box.x) / box.width,
            tiles: all("#cameras canvas").map((canvas) => [...Array(16).keys()].map((n) => pixel(canvas, n))),
            action: all("#action-plot .legend .muted").map((each) => Number(each.textContent)),
        });
    });
    window.watcher.observe(all("#clock")[0], { childList: true });
}"""


@pytest.fixture(scope="module", autouse=True)
def files(studio):
    for codec in CODECS:
        recipe = make_recipe(episodes=3, codec=codec, fps=40)
        make_dataset(studio.folder / codec, recipe, make_episodes(recipe, FRAMES))
    options = EvalOptions(episodes=1, max_seconds=0.3, workers=1, videos=1, out=studio.folder / "random.json")
    evaluate_policy("random", recipe_of(), options)


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def page(request, studio):
    is_firefox = request.param == "firefox"
    with (
        firefox_tab(studio)
        if is_firefox
        else tab(request.getfixturevalue("browser"), studio, "datasets") as page
    ):
        yield page


def text(page, selector):
    return page.evaluate("(selector) => document.querySelector(selector)?.innerText ?? ''", selector)


@pytest.mark.parametrize("codec", CODECS)
def test_the_pictures_are_the_playheads_frame_and_play_reaches_the_end(page, studio, codec):
    page.goto(f"{studio.address}#datasets?name={codec}&episode=2")
    wait_until(lambda: text(page, "#dataset-name") == codec and "frame 0 of" in text(page, "#clock"))
    page.evaluate(WATCH)
    page.click("#play")
    wait_until(lambda: "frame 40 of 40" in text(page, "#clock") and text(page, "#play") == "Play")
    page.click("#action-plot svg")  # in its middle
    wait_until(lambda: "frame 20 of" in text(page, "#clock"))

    seen = page.evaluate("() => window.seen")
    *played, _ = (each["frame"] for each in seen)
    assert played == sorted(played) and played[-1] == FRAMES - 1
    actions = make_trajectory(2, FRAMES).actions
    for each in seen:
        pictures, frame = np.reshape(each["tiles"], (2, 4, 4, 4)), each["frame"]
        assert list(map(read_picture, pictures)) == [(2, frame, "front"), (2, frame, "wrist")]
        assert each["along"] * (FRAMES - 1) == pytest.approx(frame, abs=0.2)
        assert each["action"] == pytest.approx(actions[frame], abs=0.006)


def test_a_failures_video_plays_to_its_end(page, studio):
    page.goto(f"{studio.address}#datasets?report=random.json")
    video = "document.querySelector('#failures video')"
    wait_until(lambda: "Out of time" in text(page, "#failures"))
    page.evaluate(f"() => void Object.assign({video}, {{ muted: true }}).play()")
    wait_until(lambda: page.evaluate(f"() => {video}.ended"))
    assert page.evaluate(f"() => {video}.videoWidth") > 224
