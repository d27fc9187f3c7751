"""The dataset card: README.md, with the front matter that the Hub and `load_dataset` read."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML

from blockfactory.dataset.features import CAMERA_PREFIX, Info
from blockfactory.dataset.layout import BUILD, RECIPE
from blockfactory.dataset.markdown import fenced, part, plain, table
from blockfactory.dataset.summary import Summary
from blockfactory.recipe.model import Recipe

USAGE = "usage"  # the part that publishing replaces
CONFIGS = [
    {"config_name": "default", "data_files": "data/*/*.parquet"},
    {"config_name": "episodes", "data_files": "meta/episodes/*/*.parquet"},
]

_MEANINGS = {
    "observation.state": "joint angles, and the gripper from 0 (open) to 1 (closed), before the action",
    "action": "absolute targets for the same joints",
    "next.reward": "progress toward the goal after the action",
    "next.success": "whether the goal is met after the action",
    "next.done": "true in an episode's last frame",
    "privileged.block_pose": "x, y, z, qx, qy, qz, qw for each of 16 slots; zeros where unused",
    "privileged.block_count": "how many slots are used",
    "privileged.action_noise": "radians that were added to the joints' targets, and not to the action",
    "privileged.disturbance": "the slot of a block that is knocked, or -1, and the force on it in newtons",
    "privileged.contact_force": "newtons on each finger and on the rest of the robot, before the action",
    "label.skill": "the skill that the episode shows",
    "label.episode_key": "identifies the trajectory across datasets",
    "timestamp": "seconds since the episode began",
    "frame_index": "the frame's number in its episode",
    "episode_index": "the episode's number",
    "index": "the frame's number in the dataset",
    "task_index": "the instruction's row in meta/tasks.parquet",
}


def dataset_card(recipe: Recipe, info: Info, summary: Summary) -> str:
    minutes = summary.frames / recipe.fps / 60
    blocks = [
        _front_matter(recipe),
        f"# {plain(recipe.publish.repo or 'Block manipulation demonstrations')}",
        *(plain(words) for words in re.split(r"\n\s*\n", recipe.description) if words.strip()),
        f"{summary.episodes:,} demonstrations by a simulated Franka Panda: {summary.frames:,} frames "
        f"({minutes:,.1f} minutes) at {recipe.fps} fps, in the LeRobot {info.codebase_version} format. "
        f"blockfactory ran each one in contact physics ({recipe.backend}), and kept it only if it met its "
        "goal. Transfer to real robots is unmeasured.",
        part(
            USAGE,
            "## Loading",
            "Run these in the dataset's folder. LeRobot decodes the pictures:",
            fenced(_lerobot_snippet(recipe), "python"),
            "`datasets` reads the tables, without the pictures:",
            fenced(_DATASETS_SNIPPET, "python"),
            "## Rebuilding",
            f"`{BUILD}` names the versions that made this dataset, and holds each file's hash.",
            fenced(f"blockfactory build {RECIPE} --out ../rebuilt", "sh"),
        ),
        "## Mixture",
        "Trainers sample frames, so a skill with long episodes weighs more than its share of episodes.",
        _mixture(recipe, summary),
        "## Regions",
        "Metres and radians, in the robot's base frame with z up. Ranges are inclusive.",
        _regions(recipe),
        "## Yields",
        "The episodes kept, out of all attempts.",
        _yields(summary),
        "## Features",
        "`privileged.*` and `label.*` are the simulator's truth, and not meant as a policy's input.",
        _features(info),
        "## Recipe",
        fenced(recipe.to_yaml(), "yaml"),
        "## Licence",
        f"The dataset is under the licence {plain(recipe.publish.license)}. Its pictures show the Panda"
        " meshes of the `example-robot-data` package (Apache-2.0), and letters in Fredoka One"
        " (SIL Open Font License).",
    ]
    return "\n\n".join(blocks) + "\n"


_DATASETS_SNIPPET = """import os

from datasets import load_dataset

frames = load_dataset(os.getcwd(), split="train")
episodes = load_dataset(os.getcwd(), "episodes", split="train")
print(frames[0]["action"], episodes[0]["tasks"])"""


def _lerobot_snippet(recipe: Recipe) -> str:
    repo, camera = recipe.publish.repo or "local/blocks", CAMERA_PREFIX + min(recipe.cameras)
    return f"""from lerobot.datasets import LeRobotDataset

dataset = LeRobotDataset({json.dumps(repo)}, root=".")
frame = dataset[0]
print(frame["task"], frame["action"], frame[{json.dumps(camera)}].shape)"""


def _front_matter(recipe: Recipe) -> str:
    yaml, text = YAML(), io.StringIO()
    matter = {
        "license": recipe.publish.license,
        "task_categories": ["robotics"],
        "tags": ["LeRobot", "blockfactory", "simulation"],
        "configs": CONFIGS,
    }
    yaml.dump(matter, text)
    return f"---\n{text.getvalue()}---"


def _mixture(recipe: Recipe, summary: Summary) -> str:
    built = {(cell.entry, cell.region): (cell.episodes, cell.frames) for cell in summary.cells}
    rows = []
    for cell in recipe.cells():
        episodes, frames = built.get((cell.entry, cell.region), (0, 0))
        counts = _share(episodes, summary.episodes), _share(frames, summary.frames)
        rows.append((cell.entry, cell.skill.name, cell.region, f"{float(cell.share):.1%}", *counts))
    return table(("entry", "skill", "region", "asked", "episodes", "frames"), rows)


def _regions(recipe: Recipe) -> str:
    domains = {cell.region: cell.domain for cell in recipe.cells()}
    axes = {region: _flat(domains[region].model_dump(mode="json")) for region in sorted(domains)}
    rows = [(axis, *(values[axis] for values in axes.values())) for axis in next(iter(axes.values()))]
    return table(("axis", *axes), rows)


def _flat(value: Any, name: str = "") -> dict[str, str]:
    if isinstance(value, dict):
        return {k: v for key in value for k, v in _flat(value[key], f"{name} {key}".strip()).items()}
    items = value if isinstance(value, list) else [value]
    is_range = len(items) == 2 and not isinstance(items[0], str)
    return {name: (" to " if is_range else ", ").join(dict.fromkeys(map(str, items)))}


def _yields(summary: Summary) -> str:
    rows = [
        (
            cell.entry,
            cell.region,
            str(cell.attempts),
            f"{cell.episodes / cell.attempts:.1%}",
            ", ".join(f"{cause} ({count})" for cause, count in cell.failures.items()) or "none",
        )
        for cell in summary.cells
    ]
    return table(("entry", "region", "attempts", "yield", "failures"), rows)


def _features(info: Info) -> str:
    rows = []
    for key, feature in info.features.items():
        meaning = "the camera's picture before the action" if feature.dtype == "video" else _MEANINGS[key]
        rows.append((key, feature.dtype, " x ".join(map(str, feature.shape)), meaning))
    return table(("column", "type", "shape", "content"), rows)


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})"
