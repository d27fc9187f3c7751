import re
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from blockfactory import InputError, build_dataset, load_recipe
from blockfactory.cli.main import app
from blockfactory.dataset.reader import read_episodes
from support.releases import command, small


@pytest.mark.slow
def test_a_recipe_costs_what_its_build_then_does_and_its_dataset_holds_what_is_said(smoke_dataset, tmp_path):
    changes = ["episodes=5", "skills.rotate=0"]
    planned = command("diff", smoke_dataset, *(f"--set={each}" for each in changes))
    built = build_dataset(load_recipe("smoke", changes), tmp_path / "b", workers=1)
    assert (planned["cost"]["to_simulate"], planned["cost"]["to_render"]) == (2, 2)
    assert built.simulated <= 2  # other tests share the cache
    assert 0 < planned["cost"]["seconds"] < planned["cost"]["seconds_from_nothing"]
    assert planned["b"]["drawn"] is None

    found = command("diff", smoke_dataset, tmp_path / "b", "--no-estimate")
    assert found["episodes"] == planned["episodes"]
    assert [found["episodes"][key] for key in ("shared", "added", "dropped")] == [3, 2, 1]
    assert found["notes"] == []
    episodes, drawn = list(read_episodes(tmp_path / "b")), found["b"]["drawn"]
    starts = np.array([block.pose[:2] for episode in episodes for block in episode.scene.blocks])
    assert (
        drawn["block_starts"]
        == np.histogram2d(*starts.T, (found["grid"]["x"], found["grid"]["y"]))[0].tolist()
    )
    assert drawn["spreads"]["seconds"]["most"] == max(episode.frames for episode in episodes) / 20
    [stack] = (row["b"] for row in found["shares"]["skill"] if row["name"] == "stack")
    assert stack["of_frames"] == sum(e.frames for e in episodes if e.skill == "stack") / drawn["frames"]


def test_datasets_share_what_they_hold_whatever_their_recipes_say(tmp_path):
    def others(index, trajectory):
        return {"key": f"{index:032x}"[::-1].replace("0", "e"), "actions": trajectory.actions + (index == 1)}

    for name in "ab":
        (tmp_path / name).mkdir()
    found = command(
        "diff", small(tmp_path / "a", 3), small(tmp_path / "b", 3, change=others), "--no-estimate"
    )
    assert found["changes"] == []
    assert [found["episodes"][key] for key in ("shared", "added", "dropped")] == [2, 1, 1]
    assert "different software" in found["notes"][0]


def test_the_page_stands_alone_and_shows_users_text_as_text(smoke_dataset, tmp_path):
    odd, page = tmp_path / "<i>$a$[b].yaml", tmp_path / "diff.html"
    odd.write_text("extends: smoke\ndescription: <script>x()</script>\nskills: {stack: 5}")
    arguments = ["diff", str(smoke_dataset), str(odd), "--no-estimate", "--html", str(page)]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert "<i>$a$[b].yaml" in printed
    assert re.search(r"skills.stack +25% +62.5%", printed)
    html = page.read_text()
    assert html.count("<svg") == 3
    assert "&lt;script&gt;x()" in html
    assert not re.search(r"<script|<i>\$|(src|href)=\"(?!#|data:)", html)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["smoke"], "name a second recipe"),
        (["smoke", "smok"], "did you mean 'smoke'"),
        (["smoke", "."], "not a dataset that blockfactory made"),
        (["smoke", "lab/blocks"], "write lab/blocks@latest"),
        (["smoke", "base", "--html", "mine.yaml"], "ends in .html"),
        (["smoke", "base", "--html", "damaged/page.html"], "must stay as built"),
        (["smoke", "damaged"], "damaged: cannot read meta/episodes"),
    ],
)
def test_bad_input_is_named(arguments, message, smoke_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(smoke_dataset, "damaged")
    next((tmp_path / "damaged/meta/episodes").rglob("*.parquet")).write_bytes(b"PAR1")
    with pytest.raises(InputError, match=message):
        command("diff", *arguments)
