"""Recipes for the tests of loading, the schema and the schedule."""

import pytest

from blockfactory.errors import InputError
from blockfactory.recipe.load import load_recipe, parse_recipe

EXAMPLE = """\
version: 1
description: Mostly stacking, with some of everything else.
extends: base              # a shipped name or a relative path
seed: 0
episodes: 100
skills:                    # weights count episodes, on any scale
  stack: {weight: 5, levels: [2, 3]}
  tall: {skill: stack, weight: 1, levels: 5, regions: [near]}
  unstack: 2
  rotate: 1
domain:
  workspace: {x: [0.35, 0.65], y: [-0.25, 0.25]}
  block_size: [0.03, 0.05]
  table_height: [-0.02, 0.02]
  friction: [0.5, 1.0]
  distractors: [0, 3]
regions:
  near: {weight: 3, workspace: {x: [0.35, 0.50]}}
  far: {weight: 1, workspace: {x: [0.50, 0.65]}}
holdout:
  big_blocks: {block_size: [0.05, 0.06]}
backend: mujoco
fps: 20
cameras: {front: {width: 224, height: 224}, wrist: {width: 224, height: 224}}
video: {codec: h264}
publish: {repo: my-org/stack-heavy, license: apache-2.0}
"""


def parse(text):
    return parse_recipe(text, "r.yaml")


def refusal(text):
    with pytest.raises(InputError) as error:
        parse(text)
    return str(error.value)


def load_refusal(source, *overrides):
    with pytest.raises(InputError) as error:
        load_recipe(source, overrides)
    return str(error.value)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
