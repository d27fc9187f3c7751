"""What the release stored opens in the studio."""

from io import BytesIO

import pytest
from PIL import Image
from released.frozen import DATASETS, column, instructions, read_json, unpack

from support.studio import chromium, serving_studio, tab


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with serving_studio(unpack(tmp_path_factory.mktemp("studio"))) as studio:
        yield studio


def get(studio, route, **query):
    answer = studio.get(route, **query)
    assert answer.status_code == 200, answer.text
    return answer


def test_all_is_listed(studio):
    found = get(studio, "datasets").json()
    assert {f"datasets/{name}" for name in DATASETS} <= set(found["dataset"])
    assert found["evaluation"] == [f"evaluations/{name}.json" for name in ("oracle", "random", "trained")]
    assert found["page"] == ["experiment/report.html"]


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_opens_with_its_episodes_and_every_camera(studio, name):
    folder, name, last = studio.folder / "datasets" / name, f"datasets/{name}", DATASETS[name][0] - 1
    overview = get(studio, "dataset", name=name).json()
    assert (overview["episodes"], overview["frames"]) == (last + 1, len(column(folder, "index")))
    assert get(studio, "dataset/episodes", name=name).json()["total"] == last + 1
    episode = get(studio, "dataset/episode", name=name, episode=last).json()
    assert episode["goals"][0]["instruction"] == instructions(folder)[-1]
    assert episode["plan"] and all(step["sentence"] for step in episode["plan"])
    assert len(overview["cameras"]) == len(list(folder.glob("videos/*")))
    for camera in overview["cameras"]:
        strip = get(studio, "dataset/strip", name=name, episode=last, camera=camera["name"], count=2)
        assert Image.open(BytesIO(strip.content)).size == (camera["width"], 2 * camera["height"])


def test_evaluations_and_the_experiment_open(studio):
    everything = "\n".join(get(studio, "datasets").json()["evaluation"])
    assert all(name in get(studio, "report", name=everything).text for name in ("oracle", "random"))
    assert not get(studio, "report/about", name=everything).json()["left_out"]
    name = "evaluations/random.json"
    filmed, _ = get(studio, "report/about", name=name).json()["failures"]
    assert filmed["failure"] == read_json(studio.folder / name)["episodes"][0]["failure"]
    video = get(studio, "report/video", name=name, video=filmed["video"]).content
    assert video == (studio.folder / "evaluations" / filmed["video"]).read_bytes()
    page = "experiment/report.html"
    assert get(studio, "report", name=page).content == (studio.folder / page).read_bytes()


@pytest.mark.slow
def test_a_browser_plays_an_episode_and_shows_the_experiment(studio):
    from playwright.sync_api import expect

    with chromium() as browser, tab(browser, studio, "datasets?name=datasets/rich") as page:
        expect(page.locator("#found")).to_have_text("4 episodes")
        page.click('[data-episode="3"]')
        expect(page.locator("#episode-about")).to_contain_text("Episode 3")
        page.select_option("#footage", "depth")
        expect(page.locator("#cameras figcaption")).to_have_text(["front_depth", "side_depth"])
        page.wait_for_function(
            "() => document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[3]"
        )
        page.click("#shelf a[href*='report.html']")
        expect(page.frame_locator("#report-page").locator("body")).to_contain_text("whole")
