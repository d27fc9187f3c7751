"""Runs the commands and snippets of a card or a page of the docs, in order and in this process."""

import logging
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from blockfactory.build import pipeline
from blockfactory.build.executors import local
from blockfactory.cli.main import app

# All that is added to a command. It keeps a training small and offline, and has no bearing on its data.
TRAINING_ADDITIONS = [
    *("--steps=1", "--batch_size=2", "--num_workers=0"),
    *("--policy.device=cpu", "--policy.pretrained_backbone_weights=null"),
]
SMALL_ACT = [
    *("--policy.dim_model=32", "--policy.dim_feedforward=64"),
    *("--policy.n_encoder_layers=1", "--policy.n_vae_encoder_layers=1"),
]


@dataclass
class Training:
    inputs: set[str]  # of the policy
    episodes: list[int]  # that it was trained on


def blocks(markdown, *languages):
    return [token for token in MarkdownIt().parse(markdown) if token.info in languages]


def commands(script):
    """A line that is indented continues the one before."""
    script = script.replace('"$PWD"', shlex.quote(str(Path.cwd())))
    lines = (shlex.split(line, comments=True) for line in re.sub(r"\\?\n +", " ", script).splitlines())
    return [words for words in lines if words]


def follow(markdown, names=None, save_checkpoint=False):
    """Gives the trainings that it made. The snippets' variables go into `names`."""
    from lerobot.datasets import video_utils

    video_utils._default_decoder_cache.clear()  # it knows videos by their paths, and a card's are relative
    trainings, names = [], {} if names is None else names
    for block in blocks(markdown, "python", "sh"):
        if block.info == "python":
            exec(block.content, names)
            continue
        for program, *arguments in commands(block.content):
            if program == "lerobot-train":
                trainings.append(train([*arguments, f"--save_checkpoint={str(save_checkpoint).lower()}"]))
            else:
                assert program == "blockfactory"
                blockfactory(arguments)
    return trainings


def blockfactory(arguments):
    with pytest.MonkeyPatch.context() as patch:
        # Starting a worker takes longer than these builds.
        patch.setattr(
            pipeline, "make_all", lambda todo, cache, _, *rest: local.make_all(todo, cache, None, *rest)
        )
        patch.setattr("blockfactory.runtime.processes.preload_workers", lambda: None)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def train(arguments):
    from lerobot.scripts import lerobot_train

    seen, root = {}, logging.getLogger()

    def watch(name):
        function = getattr(lerobot_train, name)
        patch.setattr(lerobot_train, name, lambda *a, **k: seen.setdefault(name, function(*a, **k)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["lerobot-train", *arguments, *TRAINING_ADDITIONS, *SMALL_ACT])
        patch.setattr(root, "handlers", [])  # it sets up logging for the whole process
        patch.setattr(root, "level", root.level)
        for name in ("make_train_eval_datasets", "make_policy", "update_policy"):
            watch(name)
        lerobot_train.main()
    assert 0 < seen["update_policy"][0].loss.avg < float("inf")
    dataset = seen["make_train_eval_datasets"][0]
    episodes = sorted({int(each) for each in dataset.hf_dataset["episode_index"]})
    return Training(set(seen["make_policy"].config.input_features), episodes)
