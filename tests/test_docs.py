"""The manual's links, and the source files that it names, exist; and the tutorial's recipe loads."""

import re

import pytest

from blockfactory.recipe.load import parse_recipe
from support.places import PACKAGE, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_files_that_are_named_exist(page):
    for name in re.findall(r"`((?:\w+/)+\w+\.py)`", prose(page)):
        if (PACKAGE / name.split("/")[0]).is_dir() or name.startswith(("src/blockfactory", "tests/")):
            assert (PACKAGE / name).exists() or (ROOT / name).exists(), name


@pytest.mark.parametrize("robot", ["so101", "droid", "panda"])
def test_the_tutorials_recipe_suits_each_robot(robot):
    text = re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text())[0]
    recipe = parse_recipe(text.replace("robot: so101", f"robot: {robot}"), "towers.yaml")
    assert recipe.embodiment.name == robot and recipe.holdout
