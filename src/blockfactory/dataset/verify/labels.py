"""Checks of an episode's labels: against its plan and goals, against each other, and among its renders."""

import json
from collections.abc import Mapping

import numpy as np

from blockfactory.dataset.catalog import Row
from blockfactory.dataset.columns import COUNTERS, instructions_of, step_columns
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import (
    CAMERA_LABELS,
    CAMERA_PREFIX,
    DESTINATION,
    GOAL_VECTOR,
    POSE_NAMES,
    Info,
    cameras_of,
)
from blockfactory.dataset.layout import TASKS
from blockfactory.episode import goals_by_frame
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import ee_poses
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.recipe.model import Recipe
from blockfactory.render.video.camera_labels import NO_PIXEL, is_inside, projected, step_points

type Columns = Mapping[str, Array]

# What rounding to float32 can change.
_PIXEL_TOLERANCE = 0.1
_POSE_TOLERANCE = 1e-5


def check_values(columns: Columns, due: Columns, where: str, faults: Faults, tolerance: float = 0) -> None:
    """Reports, for each column in `due`, the first frame that differs by more than `tolerance`."""
    for key, values in due.items():
        differs = np.abs(columns[key] - values) > tolerance if tolerance else columns[key] != values
        if differs.any():
            frame = np.argwhere(differs)[0, 0]
            found, expected = (" ".join(str(each[frame]).split()) for each in (columns[key], values))
            faults.add(f"{where}: {key} of frame {frame} is {found}, not {expected}")


def check_task(row: Row, numbers: Array, tasks: list[str], where: str, faults: Faults) -> None:
    """Checks that each frame's `task_index`, in `numbers`, leads to the instruction of its goal."""
    later_goals = json.loads(row["later_goals"])
    instructions = instructions_of(row["tasks"][0], later_goals)
    if row["tasks"] != list(dict.fromkeys(instructions)):
        faults.add(f"{where}: its tasks are not the instructions of its goals")
    goals = goals_by_frame(later_goals, len(numbers))
    for goal, number in set(zip(goals.tolist(), numbers.tolist(), strict=True)):
        if not (0 <= number < len(tasks) and tasks[number] == instructions[goal]):
            faults.add(f"{where}: its task_index does not lead to its own sentence in {TASKS}")


def check_hand(scene: Scene, columns: Columns, recipe: Recipe, where: str, faults: Faults) -> None:
    """Recomputes the hand's pose from the state, as well as the encoders' steps allow."""
    states, robot = recipe.state_units.own(columns["observation.state"]) + scene.offsets, scene.robot
    tolerance = _POSE_TOLERANCE + robot.arm_joints * robot.resolution / 2
    check_values(columns, {"privileged.ee_pose": ee_poses(robot, states)}, where, faults, tolerance)


def check_labels(row: Row, columns: Columns, info: Info, where: str, faults: Faults) -> None:
    """Recomputes the labels of steps and pixels, and checks those that the dataset has."""
    steps = step_columns(json.loads(row["plan"]), row["length"])
    check_values(columns, {key: steps[key] for key in steps if key in columns}, where, faults)
    targets, count = columns["label.target_block"], columns["privileged.block_count"]
    for key, slots in (
        ("label.target_block", targets),
        ("privileged.disturbance", columns["privileged.disturbance"][:, 0]),
    ):
        if ((slots < -1) | (slots >= count) | (slots % 1 != 0)).any():
            faults.add(f"{where}: {key} names a block that its scene does not have")
            return
    poses = columns["privileged.block_pose"].reshape(-1, MAX_BLOCKS, len(POSE_NAMES))
    if GOAL_VECTOR in columns:
        _check_goal_vector(row, columns[GOAL_VECTOR], poses, info, where, faults)
    points = step_points(poses, targets, steps[DESTINATION])
    for camera in cameras_of(info.features):
        if own := {
            key: points[label] for label in points if (key := CAMERA_LABELS[label] + camera) in columns
        }:
            check_values(columns, _pixels_due(own, camera, columns, info), where, faults, _PIXEL_TOLERANCE)


def _pixels_due(points: Columns, camera: str, columns: Columns, info: Info) -> Columns:
    """By the key of its column, where the camera sees each frame's point."""
    height, width, _ = info.features[CAMERA_PREFIX + camera].shape
    pose, intrinsics = (
        np.concatenate([columns[CAMERA_LABELS[name] + camera]] * len(points))
        for name in ("pose", "intrinsics")
    )
    pixels = projected(np.concatenate(list(points.values())), pose.astype(float), intrinsics)
    # At the picture's very edge, rounding decides whether the point is in it.
    is_unlabelled = (np.concatenate([columns[key] for key in points]) == NO_PIXEL).all(axis=1)
    is_well_inside = is_inside(pixels, width, height, _PIXEL_TOLERANCE)
    is_about_inside = is_inside(pixels, width, height, -_PIXEL_TOLERANCE)
    pixels[~np.where(is_unlabelled, is_well_inside, is_about_inside)] = NO_PIXEL
    return dict(zip(points, pixels.reshape(len(points), -1, 2), strict=True))


def _check_goal_vector(
    row: Row, vectors: Array, poses: Array, info: Info, where: str, faults: Faults
) -> None:
    """Checks only what does not depend on the planner's prediction of where the blocks end."""
    later_goals = json.loads(row["later_goals"])
    starts = np.array([0, *(later["start_frame"] for later in later_goals)])
    if (vectors != vectors[starts[goals_by_frame(later_goals, len(vectors))]]).any():
        faults.add(f"{where}: {GOAL_VECTOR} changes while its goal stays")
    names = info.features[GOAL_VECTOR].names or []
    named, x = (names.index(f"block0.{field}") for field in ("named", "from_x"))
    goals = [json.loads(row["goal"]), *(later["goal"] for later in later_goals)]
    scene = Scene.from_json(json.loads(row["scene"]))
    if scene.takeover:  # its goal was set before its first frame
        poses = poses.copy()
        poses[0, : len(scene.blocks)] = [block.pose for block in scene.blocks]
    for start, goal in zip(starts, goals, strict=True):
        slots = vectors[start].reshape(MAX_BLOCKS, -1)
        is_named = slots[:, named] == 1
        if slots[~is_named].any() or not all(is_named[predicate["block"]] for predicate in goal):
            faults.add(f"{where}: {GOAL_VECTOR} of frame {start} does not name the blocks of its goal")
        elif (np.abs(slots[:, x : x + 3] - poses[start, :, :3])[is_named] > _POSE_TOLERANCE).any():
            faults.add(f"{where}: {GOAL_VECTOR} of frame {start} does not start where the blocks lie")


def check_same_trajectory(columns: Columns, before: Columns, where: str, faults: Faults) -> None:
    """Checks that a further render differs from the episode before it in its cameras alone."""
    own = (*COUNTERS, *CAMERA_LABELS.values())
    for key in columns:
        if not key.startswith(own) and not np.array_equal(columns[key], before[key]):
            faults.add(f"{where}: is a further render of the episode before it, but has another {key}")
