"""What the routes refuse, and what they never lose."""

import re
import shutil
import subprocess
import sys

import psutil
import pytest

from blockfactory import InputError
from blockfactory.experiment.folder import MARK
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.folders import Folders
from support.datasets import make_dataset
from support.program import run, wait_until
from support.provider import KEY, Status, call


@pytest.fixture(scope="module")
def outside(tmp_path_factory, studio):
    folder = tmp_path_factory.mktemp("outside")
    (folder / "theirs.yaml").write_text("description: not for the page\nskills: [stack]")
    make_dataset(folder / "data")
    (studio.folder / "link").symlink_to(folder)
    (studio.folder / "linked.yaml").symlink_to(folder / "theirs.yaml")
    return folder


def refusal(response):
    assert response.status_code == 400, response.text
    return response.json()["error"]


def test_it_listens_on_loopback_alone(studio):
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    port = studio.client.base_url.port
    assert [each.laddr.ip for each in sockets if each.laddr.port == port and not each.raddr] == ["127.0.0.1"]


def test_a_port_that_is_taken_or_a_missing_folder_is_named(studio):
    assert "in use" in run("studio", "--port", studio.client.base_url.port, "--no-browser", code=2).stderr
    assert "is not a folder" in run("studio", studio.folder / "none", code=2).stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_its_own_page_may_ask(studio, headers, status):
    assert studio.client.post("api/playground/stop", json={}, headers=headers).status_code == status


def test_bad_requests_name_their_cause(studio):
    assert studio.post("recipe/outline", source="", text="#" * (3 << 20)).status_code == 413
    assert "text" in refusal(studio.post("recipe/outline", source=""))
    assert "steps" in refusal(studio.post("playground/instruct", text="Go", steps=10**6))
    assert "no run 9" in refusal(studio.post("playground/save", name="x", runs=[9]))


def test_nothing_outside_its_folders_is_listed_or_read(studio, outside):
    for folder in (outside, f"../{outside.name}", "link"):
        for response in (
            studio.get("recipe", source=f"{folder}/theirs.yaml"),
            studio.get("dataset", name=f"{folder}/data"),
            studio.get("report", name=f"{folder}/theirs.yaml"),
            studio.post("recipe/outline", source="", text=f"extends: {folder}/theirs.yaml"),
            studio.post("recipe/outline", source="", text=f"skills: [move]\nlike: {folder}/data"),
            studio.post(
                "recipe/outline", source="", text=f"cameras:\n  a:\n    background: {folder}/theirs.yaml"
            ),
            studio.post("recipe/save", source=f"{folder}/theirs.yaml", text="", stamp="", name="new"),
        ):
            assert "outside the studio's folders" in refusal(response)
    assert "outside" in refusal(studio.get("recipe", source="linked.yaml"))
    assert not re.search("link|theirs", studio.get("recipes").text + studio.get("datasets").text)
    assert studio.client.get("%2e%2e/server.py").status_code == 404
    assert "A name has" in refusal(studio.post("recipe/save", source="", text="", stamp="", name="../up"))


@pytest.mark.parametrize(
    ("key", "inside"),
    [
        ("like", "meta/info.json"),
        ("like", "meta/stats.json"),
        ("domain.look.table", "wood.png"),
        ("controller.flip", "weights.safetensors"),
    ],
)
def test_a_link_inside_a_named_folder_is_not_followed_out(studio, outside, key, inside):
    folder = studio.folder / inside.replace("/", "-").replace(".", "-")
    (folder / inside).parent.mkdir(parents=True)
    (folder / inside).symlink_to(outside / "theirs.yaml")
    text = "skills: [flip]\n" + key.replace(".", ": {") + f": {folder.name}" + "}" * key.count(".")
    assert "outside the studio's folders" in refusal(studio.post("recipe/outline", source="", text=text))


@pytest.mark.parametrize("name", ["recipes_v2/mine.yaml", "recipes/more/mine.yaml", "recipes/mine.yaml"])
def test_a_recipe_near_the_shipped_ones_stays_in_the_folders_too(tmp_path, outside, monkeypatch, name):
    monkeypatch.setattr("blockfactory.recipe.files.SHIPPED", tmp_path / "recipes")
    (path := tmp_path / name).parent.mkdir(parents=True)
    path.write_text(f"skills: [move]\nlike: {outside}/data")
    drafts = Drafts(Folders([tmp_path]))
    for source, text in ((str(path), path.read_text()), ("", f"extends: {name}")):
        with pytest.raises(InputError, match="outside the studio's folders"):
            drafts.load(Draft(source=source, text=text))


def test_saving_keeps_line_ends_and_never_overwrites_what_the_page_has_not_seen(studio):
    (path := studio.folder / "windows.yaml").write_bytes(b"skills:\r\n  stack: 1\r\n")
    opened = studio.get("recipe", source=path.name).json()
    asked = {"source": path.name, "stamp": opened["stamp"], "text": opened["text"] + "  faulty: [\n"}
    assert studio.post("recipe/save", **asked).is_success
    assert path.read_bytes() == b"skills:\r\n  stack: 1\r\n  faulty: [\r\n"
    assert "has changed" in refusal(studio.post("recipe/save", **asked | {"text": ""}))
    assert "no file of its own" in refusal(studio.post("recipe/save", **asked | {"source": "smoke"}))


def test_a_damaged_dataset_says_so(studio, outside):
    shutil.copytree(outside / "data", folder := studio.folder / "damaged")
    next(folder.glob("data/chunk-000/file-000.parquet")).write_bytes(b"oops")
    assert "blockfactory verify" in refusal(studio.get("dataset/episode", name="damaged", episode=0))
    assert "no episode 12" in refusal(studio.get("dataset/episode", name="damaged", episode=12))


def test_a_model_is_scored_by_the_goal_check_and_not_by_its_word(studio, provider):
    provider.play("The red block is on the blue one now.")
    done = studio.instruct("put the red block on the blue one", provider="openai", model="m")
    assert done["state"] == "failure" and "goal not met" in done["message"]
    assert studio.instruct("do a little dance", provider="openai", model="m")["state"] == "unscored"
    assert "met its goal" in refusal(studio.post("playground/save", name="x", runs=[done["number"]]))

    provider.play(call("describe_scene"))
    done = studio.instruct("spell CAT", provider="openai", model="m", steps=2)
    assert done["state"] == "failure" and "limit of 2 steps" in done["events"][-1]["text"]


def test_a_key_reaches_neither_the_page_nor_a_file(studio, provider):
    provider.play(Status(401, f"{KEY} is wrong"))
    done = studio.instruct(f"use {KEY}", provider="anthropic", model="m")
    assert done["state"] == "error" and "refused the key" in done["message"]
    seen = [studio.get(route).text for route in ("playground", "playground/models")]
    seen += [studio.post("playground/instruct", text="Go", provider="openai", model=KEY).text]
    assert KEY not in "".join([*seen, (studio.folder / done["transcript"]).read_text()])


@pytest.mark.slow
def test_an_experiment_is_listed_as_its_report_alone(studio):
    (runs := studio.folder / "trial/runs").mkdir(parents=True)
    (runs.parent / MARK).mkdir()
    (runs / "inner.yaml").write_text("skills: [stack]")
    run("diff", "smoke", "stack_two", "--html", runs.parent / "report.html")
    assert studio.get("datasets").json()["page"] == ["trial/report.html"]
    assert "inner" not in studio.get("recipes").text
    assert "sandbox" in studio.get("report", name="trial/report.html").headers["Content-Security-Policy"]


def test_a_build_asks_before_it_replaces_a_larger_dataset_and_stays_in_the_folders(studio, outside):
    shutil.copytree(outside / "data", studio.folder / "out/smoke")
    (studio.folder / "out/far").symlink_to(outside / "new")
    asked = {"source": "smoke", "text": "skills: [move]\nepisodes: 1"}
    assert "and this would leave 1" in studio.post("build/start", **asked).json()["why"]
    assert "outside the studio's folders" in refusal(studio.post("build/start", **asked, name="far"))
    assert studio.post("build/start", **asked, replace="smoke").json()["state"] == "running"
    assert studio.post("build/cancel").json()["state"] == "cancelled"


def test_a_build_keeps_a_recipe_that_was_never_saved_and_asks_about_another_files_dataset(studio):
    tiny = "episodes: 1\nfps: 5\nskills: move\ncameras: {front: {width: 32, height: 32}, wrist: null}\n"

    def built(text):
        assert studio.post("build/start", source="draft.yaml", text=text).json()["state"] == "running"
        wait_until(lambda: studio.get("build").json()["state"] != "running")
        return studio.get("build").json()["warnings"]

    (studio.folder / "draft.yaml").write_text(tiny)
    assert built(tiny + "description: Never saved.") == []
    [note] = built(tiny)
    assert "Never saved." in (studio.folder / note.split()[-1].strip("`.")).read_text()
    for source in ("", "other/draft.yaml"):
        answer = studio.post("build/start", source=source, text=tiny + "seed: 1", name="draft").json()
        assert answer["state"] == "taken" and answer["why"].endswith("/draft.yaml.")


def test_a_region_that_an_entry_needs_is_not_removed(studio):
    asked = {"source": "", "text": "extends: stack_heavy\nregions:\n  near: 5\n  far: 2\n", "value": None}
    assert "near stays" in refusal(studio.post("recipe/edit", **asked, keys=["regions", "near"]))
    assert (
        studio.post("recipe/edit", **asked, keys=["regions", "far"]).json()["text"].endswith("  far: null\n")
    )
    asked["text"] += "fps: quick\n"
    assert refusal(studio.post("recipe/edit", **asked, keys=["regions", "far"])).startswith("fps")


def test_browsing_does_not_wait_for_pandas(outside):
    script = (
        "import sys, pathlib; from blockfactory.studio.browsing import browse\n"
        "browser = browse(pathlib.Path(sys.argv[1]))\n"
        "[row, *_] = browser.episodes({}, '', 0)['rows']\n"
        "found = browser.episodes({'skill': row['skill']}, row['tasks'][0], 0)\n"
        "browser.episode(0)\n"
        "print(found['rows'][0] == row, 'pandas' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, outside / "data"], text=True)
    assert said.split() == ["True", "False"]


def test_whatever_was_saved_stays_listed_and_files_are_offered_from_the_recipes_folder(studio):
    for name, text in (("misspelt", "skils: [stack]"), ("emptied", "")):
        studio.post("recipe/save", source="", text=text, stamp="", name=name).raise_for_status()
    (studio.folder / "arm.yaml").write_text("urdf: arm.urdf")
    (studio.folder / "mug.STL").touch()
    own = studio.get("recipes").json()["own"]
    assert {"misspelt.yaml", "emptied.yaml"} <= {*own} and "arm.yaml" not in own
    choices = studio.post("recipe/choices", source="deeper/mine.yaml", text="").json()
    assert (choices["robot_files"], choices["mesh_files"]) == (["../arm.yaml"], ["../mug.STL"])
    assert list(choices["robots"]) == ["droid", "panda", "so101"]
