"""Records what a release's stored recipes mean, its options, and the samples in its docs.

Run it after make_fixtures.py, with that release's Python, from its checkout.
"""

import json
import re
import tempfile
from pathlib import Path

import frozen

from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe, parse_recipe

# Holdouts that name one parameter of an entry whose others are not the defaults.
HOLDOUTS = """\
skills:
  stack: {levels: 2, covered: 0.5}
  spell: {words: [CAT], layout: tower, start: visible}
  show_face: {side: up, upright: 1}
  rotate: {degrees: 90, direction: clockwise}
holdout:
  tall: {skills: {stack: {levels: 3}}}
  words: {skills: {spell: {words: [DOG]}}}
  renamed: {skills: {other: {skill: spell, words: [SUN]}}}
  front: {skills: {show_face: {side: front}}}
  far_round: {skills: {rotate: {degrees: 180}}, block_size: [0.05, 0.06]}
  pushing: {skills: push}
"""
# A holdout stores only the parameters that were typed, so these stand for every skill's defaults.
DEFAULTS = """\
skills:
  custom: {goal: [{at: [it, 0.5, 0]}], instructions: ["Put {it} in the middle."]}
holdout:
  all: {skills: [arrange, flip, move, play, push, rotate, search, show_face, sort, spell, stack, unstack]}
"""


def stored_recipes():
    """Those in the fixtures, and what a build of each shipped recipe would store."""
    with tempfile.TemporaryDirectory() as name:
        folder = frozen.unpack(Path(name))
        texts = {
            each: (folder / "datasets" / each / "meta/recipe.yaml").read_text() for each in frozen.DATASETS
        }
        texts["evaluation"] = frozen.read_json(folder / "evaluations/trained.json")["recipe_yaml"]
        texts["experiment"] = next(folder.glob("experiment/runs/whole-*/recipe.yaml")).read_text()
    for name, text in (("holdouts", HOLDOUTS), ("defaults", DEFAULTS)):
        texts[name] = parse_recipe(text, name).to_yaml()
    return texts | {name: load_recipe(name).to_yaml() for name in shipped_recipes()}


def samples(page):
    text = page.read_text()
    fence = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
    for number, (language, sample) in enumerate(fence.findall(text)):
        yield f"==> {page.stem}/{number} {language or 'text'}\n{sample}"
    prose = fence.sub("", text).replace("\\\n", "")
    inline = re.findall(r"`((?:blockfactory|make) [^`]*)`", prose) + re.findall(
        r"(?m)^    (blockfactory .*)", prose
    )
    # Whole commands only: no placeholder, and no bare name of a command that needs arguments.
    partial = re.compile(
        r"\.\.\.|\*|[A-Z]{3,}( |\]|$)| A B|^blockfactory (eval|node|preview|verify --replay)$"
    )
    if whole := [line for line in dict.fromkeys(inline) if not partial.search(line)]:
        yield f"==> {page.stem}/inline sh\n" + "".join(f"{line}\n" for line in whole)


def write_json(path, data):
    """A line for each key."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_json(
        frozen.MEANINGS,
        {
            name: {"text": text, "meaning": frozen.meaning(parse_recipe(text, name))}
            for name, text in stored_recipes().items()
        },
    )
    write_json(frozen.OPTIONS, frozen.options())
    pages = [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]
    frozen.SAMPLES.write_text("".join(sample for page in pages for sample in samples(page)))
