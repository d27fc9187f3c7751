"""Random access through `LeRobotDataset`: our output against the official writer's, of the same episodes."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

_WARM_UP = 20


def read_seconds(folders: Mapping[str, Path], reads: int) -> tuple[dict[str, np.ndarray], str]:
    """The time of each read, and the decoder. Each frame is read from all datasets, in a shuffled turn."""
    import torch
    from lerobot.datasets.lerobot_dataset import LeRobotDataset, get_safe_default_video_backend

    torch.set_num_threads(1)  # as in a DataLoader's worker
    datasets = {name: LeRobotDataset("local/dataset", root=folder) for name, folder in folders.items()}
    random, seconds = np.random.default_rng(0), {name: np.zeros(_WARM_UP + reads) for name in folders}
    for number, index in enumerate(
        random.integers(min(map(len, datasets.values())), size=_WARM_UP + reads).tolist()
    ):
        actions = []
        for name in random.permutation(list(datasets)):
            began = time.perf_counter()
            item = datasets[name][index]
            seconds[name][number] = time.perf_counter() - began
            actions.append(item["action"])
        assert all(map(actions[0].equal, actions)), f"the datasets differ at frame {index}"
    return {name: times[_WARM_UP:] for name, times in seconds.items()}, get_safe_default_video_backend()
