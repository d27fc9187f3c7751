"""Makes two small releases in a private scratch repository on the Hub, and reads both back."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from datasets import load_dataset
from lerobot.datasets import LeRobotDataset

from blockfactory import CameraFrames

CAMERA = "observation.images.front"


def blockfactory(*arguments: str) -> dict:
    program = Path(sys.executable).with_name("blockfactory")
    done = subprocess.run([program, *arguments, "--json"], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"FAILED: blockfactory {' '.join(arguments)}\n{done.stdout}")
    return json.loads(done.stdout)


def check(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")
    print(f"ok: {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", metavar="ORG/NAME")
    repo = parser.parse_args().repo
    with tempfile.TemporaryDirectory() as scratch:
        release = "release", "smoke", "--repo", repo, "--private", "--out", f"{scratch}/dataset"
        first, second = blockfactory(*release, "--grow", "1"), blockfactory(*release, "--grow", "1")
        check(second["change"] == "minor", "growing is a minor release")
        check(blockfactory(*release)["status"] == "unchanged", "nothing new is no release")
        check(blockfactory("verify", f"{repo}@{second['tag']}")["ok"], "the download verifies")
        rebuilt = blockfactory("build", f"{repo}@{second['tag']}", "--out", f"{scratch}/rebuilt")
        check(rebuilt["matches"], "a rebuild has the same hashes")
    for revision, episodes in ((first["tag"], first["episodes"]), (None, second["episodes"])):
        name, dataset = revision or "the default revision", LeRobotDataset(repo, revision=revision)
        check(dataset.num_episodes == episodes, f"LeRobot gets {episodes} episodes from {name}")
        rows = list(load_dataset(repo, revision=revision, split="train", streaming=True))
        check(len(rows) == len(dataset), f"load_dataset streams the same rows from {name}")
        theirs = dataset[len(rows) - 1][CAMERA].permute(1, 2, 0).numpy() * 255
        ours = CameraFrames(repo, revision)(rows[-1])[CAMERA]
        check(np.abs(ours - theirs).mean() < 2, f"CameraFrames gives LeRobot's picture from {name}")
    print(f"All checks passed. {repo} can be deleted.")


if __name__ == "__main__":
    main()
