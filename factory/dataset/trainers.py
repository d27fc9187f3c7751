"""The part of a card that links the trainers which can use the dataset as it is."""

from blockfactory.dataset.features import CODEBASE_VERSION, GOAL_VECTOR, Info, video_keys

_LEROBOT = "https://huggingface.co/docs/lerobot"
_ACT = f"[ACT]({_LEROBOT}/act)"
_DIFFUSION = (
    "[Diffusion Policy](https://github.com/huggingface/lerobot/tree/main/src/lerobot/policies/diffusion)"
)
_SMOLVLA, _PI = f"[SmolVLA]({_LEROBOT}/smolvla)", f"[pi0.5]({_LEROBOT}/pi05)"
_OPENPI = "[openpi](https://github.com/Physical-Intelligence/openpi)"
_GROOT = "[Isaac-GR00T](https://github.com/NVIDIA/Isaac-GR00T)"
_PRETRAINED_CAMERAS = 3


def training_blocks(info: Info) -> list[str]:
    manual = "blockfactory's `docs/training.md` has a command or config for each."
    if info.codebase_version != CODEBASE_VERSION:
        fits = f"{_OPENPI} and {_GROOT} read this format; `meta/modality.json` is for the latter."
        return [
            "## Training",
            f"{fits} Today's LeRobot needs the dataset that it was exported from. {manual}",
        ]
    shapes, said = [info.features[key].shape for key in video_keys(info.features)], []
    blind = [_ACT, *[_DIFFUSION] * (len(set(shapes)) == 1)]  # it stacks the cameras' pictures
    if len(shapes) <= _PRETRAINED_CAMERAS and all(shape[2] == 3 for shape in shapes):
        said.append(f"`lerobot-train` can fine-tune {_SMOLVLA} and {_PI} on it, which read the instruction.")
    if GOAL_VECTOR in info.features or info.total_tasks == 1:
        said.append(
            f"A policy that reads no language can tell the goal here, so it suits {' and '.join(blind)}."
        )
    else:
        said.append(
            "ACT and Diffusion Policy read no language, so they cannot tell these episodes' goals apart."
        )
    said.append("openpi and Isaac-GR00T need it exported, with `blockfactory export --format v2.1`.")
    return ["## Training", " ".join([*said, manual])]
