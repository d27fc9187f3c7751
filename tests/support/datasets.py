"""Synthetic episodes whose pictures say which episode, frame and camera they are, and datasets of them."""

from dataclasses import replace

import numpy as np

from blockfactory.build.schedule import schedule
from blockfactory.dataset.layout import ShardLimits
from blockfactory.dataset.stats import stat_block, stats_in
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.episode import Episode, Trajectory, video_streams
from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import Block, Scene
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.recipe.load import parse_recipe
from blockfactory.render.encode import encode_clip
from blockfactory.render.video.camera_labels import camera_labels
from blockfactory.render.video.lossless import LosslessEncoder

EPISODES = 12
PROVENANCE = {"versions": {"blockfactory": "0.1.0"}, "fingerprints": {"render": "abc", "physics": "def"}}

# Each kind of file rolls over at other episodes than the rest, and each fills more than one chunk.
SMALL_SHARDS = ShardLimits(data_bytes=21_000, video_frames=45, episode_rows=5, chunk_files=2)

_GRID = 4  # a picture is 4 x 4 tiles, each one bit: 6 of the episode, 9 of the frame, 1 of the camera
_CAMERAS = ("front", "wrist")
# Not in alphabetical order, and each is used again later.
_INSTRUCTIONS = ("Stack the red block.", "Put Ä on “B”.", "Build a tower.", "Turn it left.", "Add one more.")


def make_recipe(episodes=EPISODES, codec="h264", fps=20, more=""):
    text = f"""
episodes: {episodes}
fps: {fps}
skills: {{stack: 2, turn: {{skill: rotate}}}}
regions: {{near: {{weight: 3, workspace: {{x: [0.35, 0.5]}}}}, far: {{workspace: {{x: [0.5, 0.65]}}}}}}
cameras: {{front: {{width: 96, height: 64}}, wrist: {{width: 96, height: 64}}}}
video: {{codec: {codec}}}
{more}
"""
    return parse_recipe(text, "test.yaml")


def picture(episode, frame, camera, width=96, height=64):
    code = episode % 64 << 10 | frame << 1 | _CAMERAS.index(camera)
    bits = (code >> np.arange(_GRID**2) & 1).reshape(_GRID, _GRID)
    # Red carries the bits. Green and blue differ between episodes and cameras, as real scenes do.
    tile = np.stack(
        np.broadcast_arrays(40 + 170 * bits, 60 + episode * 47 % 140, 70 + 90 * (code & 1)), axis=-1
    )
    return tile.astype(np.uint8).repeat(height // _GRID, axis=0).repeat(width // _GRID, axis=1)


def read_picture(rgb):
    """The episode, frame and camera in a [height, width, 3] picture of 0..255."""
    height, width, _ = rgb.shape
    red = (
        np.asarray(rgb, float)[..., 0]
        .reshape(_GRID, height // _GRID, _GRID, width // _GRID)
        .mean(axis=(1, 3))
    )
    code = sum(int(bit) << place for place, bit in enumerate(red.ravel() > 125))
    return code >> 10, code >> 1 & 511, _CAMERAS[code & 1]


def survey_map(episode, frame, camera, kind, width=96, height=64):
    """Depth from 0.05 m to past the far limit, or ids below 4, with edges at every pixel."""
    random = np.random.default_rng([episode, frame, _CAMERAS.index(camera)])
    if kind == "depth":
        return (0.05 * 220 ** random.random((height, width))).astype(np.float32)
    return random.integers(0, 4, (height, width), np.uint8)


def _swings(random, rows, columns):
    waves = 1 - np.cos(np.arange(rows)[:, None] * random.uniform(0.05, 0.12, columns))
    return waves * random.choice([-1, 1], columns)


def make_trajectory(index, frames=None, chained=False):
    """A `chained` one has three goals, of which the last has the first's instruction."""
    random, robot = np.random.default_rng(index), panda()
    frames, count = frames or 9 + index * 7 % 12, 1 + index % 4
    poses = random.normal(size=(frames + 1, count, 7))
    blocks = tuple(
        Block((0.04, 0.04, 0.04), "red", tuple("ABCDEF"), 0.05, random.uniform(0.5, 1), tuple(pose.tolist()))
        for pose in poses[0]
    )
    joints = random.uniform(robot.lower, robot.upper, (frames + 1, 9))
    # From rest, and within the arm's limits at any frame rate.
    joints[:, :7] = joints[0, :7] + 0.1 * _swings(random, frames + 1, 7)
    # Episodes sit far apart, so that quantiles taken from theirs are far from the true ones.
    joints[:, 0] = index**2 / 50 + 0.02 * _swings(random, frames + 1, 1)[:, 0]
    return Trajectory(
        key=f"{index:04x}" * 8,
        scene=Scene(blocks, 0.01, Rectangle((0.35, 0.65), (-0.25, 0.25)), tuple(joints[0, :7].tolist())),
        instruction=_INSTRUCTIONS[index % len(_INSTRUCTIONS)],
        goal=[{"predicate": "on", "block": 0, "support": index}],
        plan=[
            {"primitive": "pick", "block": 0, "start_frame": 0, "end_frame": 3, "sentence": "Pick it up."},
            {
                "primitive": "place",
                "block": count - 1,
                "start_frame": 4,
                "end_frame": 7,
                "sentence": "Put Ä.",
            },
        ],
        failures=("no plan", "dropped")[: index % 3],
        joints=joints,
        block_poses=poses,
        actions=robot.observe(joints[1:]).astype(np.float32),
        rewards=np.linspace(0, 1, frames, dtype=np.float32),
        successes=np.arange(frames) >= frames - 2,
        noise=(0.01 * _swings(random, frames, 7)).astype(np.float32),
        disturbances=np.tile(np.array([-1, 0, 0, 0], np.float32), (frames, 1)),
        gripper_noise=np.zeros(frames, np.float32),
        contact_forces=random.normal(size=(frames, 9)).astype(np.float32),
        drawn={"distractors": count - 1},
        later_goals=[
            {
                "instruction": _INSTRUCTIONS[(index + step) % len(_INSTRUCTIONS)],
                "goal": [],
                "start_frame": start,
            }
            for step, start in ((2, 4), (0, 8))
            if chained
        ],
    )


def make_clip(recipe, index, frames, camera):
    width, height = recipe.cameras[camera].width, recipe.cameras[camera].height
    pictures = (picture(index, frame, camera, width, height) for frame in range(frames))
    return encode_clip(pictures, width, height, recipe.fps, recipe.video.codec, recipe.video.compression)


def make_survey(recipe, index, frames, stream):
    width, height = recipe.cameras[stream.camera].width, recipe.cameras[stream.camera].height
    encoder = LosslessEncoder(stream.kind, width, height, recipe.fps)
    for frame in range(frames):
        encoder.add(survey_map(index, frame, *stream, width, height))
    return encoder.finish()


def make_pinhole(recipe, camera, render=0):
    """So wide that it sees a good part of the random blocks."""
    mount, settings = np.eye(4), recipe.cameras[camera]
    mount[2, 3] = -1 - render
    return Pinhole(settings.width, settings.height, 30.0, mount, panda().hand if camera == "wrist" else None)


def make_episodes(recipe, frames=None, chained=False):
    """The pictures carry the episode's number, and so differ between the renders of a trajectory."""
    for number, slot in enumerate(schedule(recipe)):
        cell, trajectory = slot.cell, make_trajectory(number, frames, chained)
        for render in range(recipe.renders_per_episode):
            index, clips = number * recipe.renders_per_episode + render, {}
            for stream in video_streams(recipe.cameras, recipe.include):
                if stream.kind == "color":
                    labels = camera_labels(trajectory, make_pinhole(recipe, stream.camera, render))
                    clip = make_clip(recipe, index, trajectory.frames, stream.camera)
                    clips[stream.name] = replace(clip, labels=labels)
                else:
                    clips[stream.name] = make_survey(recipe, index, trajectory.frames, stream)
            yield Episode(cell.entry, cell.skill.name, cell.region, trajectory, clips, render, {"sun": index})


def make_dataset(folder, recipe=None, episodes=None, limits=SMALL_SHARDS):
    recipe = recipe or make_recipe()
    folder.mkdir(exist_ok=True)
    write_dataset(folder, recipe, make_episodes(recipe) if episodes is None else episodes, PROVENANCE, limits)
    return folder


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def array_stats(values):
    return stats_in(stat_block(values.reshape(len(values), -1).T.astype(np.float64, order="C")))
