"""A dataset from a real build, in the hands of `verify` and of other people's tools."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

from blockfactory.dataset.verify import verify_files
from support.offline import offline_environment


def run(tool, *arguments, home):
    command = [Path(sys.executable).with_name(tool), *arguments]
    return subprocess.run(command, env=offline_environment(home), cwd=home, capture_output=True, text=True)


def test_it_verifies(smoke_dataset):
    assert verify_files(smoke_dataset) == []


def test_lerobot_doctor_finds_no_failure(smoke_dataset, tmp_path):
    done = run("lerobot-doctor", "check", smoke_dataset, "--json", home=tmp_path)
    checks = json.loads(done.stdout)["checks"]
    assert len(checks) >= 10
    assert [check for check in checks if check["severity"] not in ("PASS", "WARN")] == []


@pytest.mark.parametrize("streaming", ["false", "true"])
def test_lerobot_train_runs_act_steps(smoke_dataset, tmp_path, streaming):
    settings = {
        "dataset.repo_id": "local/smoke",
        "dataset.root": smoke_dataset,
        "dataset.streaming": streaming,
        "policy.type": "act",
        "policy.device": "cpu",
        "policy.pretrained_backbone_weights": "null",
        "policy.push_to_hub": "false",
        "policy.dim_model": 32,
        "policy.dim_feedforward": 64,
        "policy.n_encoder_layers": 1,
        "policy.n_vae_encoder_layers": 1,
        "policy.chunk_size": 10,
        "policy.n_action_steps": 10,
        "trackio.enable": "false",
        "num_workers": 0,
        "batch_size": 2,
        "steps": 3,
        "log_freq": 1,
        "save_checkpoint": "false",
        "output_dir": tmp_path / "run",
    }
    done = run("lerobot-train", *(f"--{key}={value}" for key, value in settings.items()), home=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    losses = [float(loss) for loss in re.findall(r"\bloss:(\S+)", done.stdout + done.stderr)]
    assert len(losses) == 3
    assert all(0 < loss < math.inf for loss in losses)
