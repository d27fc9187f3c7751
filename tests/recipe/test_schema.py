import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.schema import json_schema
from support.recipes import EXAMPLE, load_refusal, write

STACK = "skills: {stack: 1}\n"


@pytest.fixture(scope="module")
def fits():
    validator = Draft202012Validator(json.loads(json.dumps(json_schema())))
    return lambda text: validator.is_valid(YAML(typ="safe", pure=True).load(text))


def test_the_schema_is_valid_and_describes_every_key():
    schema = json_schema()
    Draft202012Validator.check_schema(schema)
    models = [
        schema,
        *(model for model in schema["$defs"].values() if model.get("additionalProperties") is False),
    ]
    assert len(models) > 10
    for model in models:
        assert [key for key, rule in model["properties"].items() if not rule.get("description")] == []


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_fit_as_typed_and_as_stored(fits, name):
    assert fits(shipped_recipes()[name].read_text())
    assert fits(load_recipe(name).to_yaml())


@pytest.mark.parametrize(
    "text",
    [
        EXAMPLE,
        "extends: base",
        "extends: stack_heavy\nskills: {stack: null}\nregions: {far: null}",
        "skills: [stack, {move: 2}]",
        "skills: stack",
        "skills:\n  stack:",
        "skills: {move: {skill: stack, levels: 4}}",
        "skills: {rotate: {degrees: 90, regions: default}}",
        STACK + "domain: {letters: abc, colors: [red, blue], friction: 1, block_size: null}",
        STACK + "regions: {a: 2, b: {letters: [x, Y, Z]}}",
        STACK + "cameras: {wrist: null}\nrenderer: isaaclab",
        STACK + "cameras: [front]",
        STACK + "cameras: [wrist, {top: {position: [0.5, 0, 1]}}]",
        STACK + "cameras: {front: null, palm: {mount: hand, position: [-0.08, 0, 0], fov: 100, roll: 180}}",
        STACK + "domain: {look: varied}\nregions: {a: {look: fixed}}",
        STACK + "domain: {look: {preset: varied, table: [cork, mat], light: {azimuth: [0, 90]}, noise: 0}}",
        STACK + "action_space: ee_delta\naction_noise: 0.02\ndisturbances: 0.3",
        STACK + "renders_per_episode: 2\ndomain: {look: varied}",
        STACK + "disturbances: {knocks: [1, 2], distance: 0.04}",
        STACK + "holdout: {a: {skills: {stack: {levels: 5}}}}",
        STACK + "holdout: {a: {mass: [0.2, 0.3], arm_start: {y: 0.1}, look: {noise: 0.1}}}\nsplit: a",
        STACK + "regions: {a: {workspace: [{y: [-0.25, -0.05]}, {y: [0.05, 0.25]}], icons: none}}",
        STACK + "holdout: {a: {skills: {spell: {words: [cat, 42]}, play: {skills: move}}}}",
        "skills: {custom: {goal: [on: [a, b]], instructions: 'Put {a} on {b}.', block_colors: {a: red}}}",
    ],
    ids=lambda text: text[-40:],
)
def test_what_loads_fits(fits, text, tmp_path):
    assert fits(text)
    assert fits(load_recipe(write(tmp_path / "r.yaml", text)).to_yaml())


@pytest.mark.parametrize(
    "text",
    [
        "seed: 1",
        "skills:",
        "skills: {}",
        "skills: {stak: 1}",
        "skills: [stak]",
        "skills: {stack: -1}",
        "skills: {stack: true}",
        "skills: {stack: {levels: 6}}",
        "skills: {stack: {levels: [2, 3, 4]}}",
        "skills: {stack: {degrees: 90}}",
        "skills: {stack: {skill: rotate, levels: 2}}",
        "skills: {tall: {levels: 5}}",
        "skills: {tall: {skill: stak}}",
        "skills: {a b: {skill: stack}}",
        "extends: [base]",
        "extends: base\nskills: {tall: {levles: 5}}",
        STACK + "version: 3",
        STACK + "episode: 5",
        STACK + "fps: 100",
        STACK + "domain: {weight: 1}",
        STACK + "domain: {block_size: [3, 5]}",
        STACK + "domain: {colors: [mauve]}",
        STACK + "domain: {letters: A1}",
        STACK + "regions: {a: {workspace: {z: 0}}}",
        STACK + "holdout: {a: {skills: {stack: {levels: 9}}}}",
        STACK + "holdout: {a: {arm_start: {w: 0}}}",
        STACK + "regions: {a: {workspace: []}}",
        STACK + "split: a b",
        STACK + "cameras: {top: {}}",
        STACK + "cameras: [top]",
        STACK + "cameras: {top: {position: [0.5, 1]}}",
        STACK + "cameras: {top_depth: {position: [0.5, 0, 1]}}",
        STACK + "cameras: {front: {fov: 1}}",
        STACK + "domain: {look: random}",
        STACK + "domain: {look: {preset: random}}",
        STACK + "domain: {look: {table: []}}",
        STACK + "domain: {look: {camera: {zoom: 5}}}",
        STACK + "action_space: torque",
        STACK + "action_noise: 1",
        STACK + "disturbances: {knocks: 4}",
        STACK + "cameras: {front: {width: 223}}",
        STACK + "video: {codec: hevc}",
        STACK + "publish: {repo: no-slash}",
    ],
)
def test_what_does_not_fit_does_not_load(fits, text, tmp_path):
    assert not fits(text)
    assert "r.yaml:" in load_refusal(write(tmp_path / "r.yaml", text))
