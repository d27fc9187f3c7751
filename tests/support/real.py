"""Stand-ins for a real Franka's dataset, from LeRobot's own writer."""

import json

import numpy as np

from support.datasets import picture

CAMERAS = {"observation.images.exterior_image_1": "front", "observation.images.hand_cam": "wrist"}
NAMES = [*(f"panda_joint{number}.pos" for number in range(1, 8)), "gripper.pos"]
POSTURE = np.array([0, -0.5, 0, -2.2, 0, 1.8, 0.8])
EPISODES, FRAMES, FIRST_NUMBER = 2, 9, 40  # their pictures count episodes from there


def write_real(root, codec="libsvtav1", fps=30):
    """Its state has the gripper's width in metres, and its action 1 for open and -1 for closed."""
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets import LeRobotDataset

    vector = {"dtype": "float32", "shape": (8,), "names": NAMES}
    video = {"dtype": "video", "shape": (64, 96, 3), "names": ["height", "width", "channels"]}
    features = {"action": vector, "observation.state": vector} | {key: dict(video) for key in CAMERAS}
    dataset = LeRobotDataset.create(
        "lab/real",
        fps,
        features,
        root=root,
        robot_type="franka_fr3",
        rgb_encoder=RGBEncoderConfig(vcodec=codec),
    )
    for episode in range(EPISODES):
        for frame in range(FRAMES):
            joints, is_open = POSTURE + 0.01 * frame, frame < 4
            row = {
                "observation.state": np.append(joints, 0.0795 if is_open else 0.03).astype(np.float32),
                "action": np.append(joints + 0.01, 1 if is_open else -1).astype(np.float32),
            }
            pictures = {key: picture(FIRST_NUMBER + episode, frame, name) for key, name in CAMERAS.items()}
            dataset.add_frame(row | pictures | {"task": "Wipe the table."})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return root


def edit_meta(root, name, change):
    path = root / "meta" / name
    change(data := json.loads(path.read_text()))
    path.write_text(json.dumps(data))
