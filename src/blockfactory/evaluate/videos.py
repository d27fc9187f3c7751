"""Chooses which failures get a video, and renders those afterwards from their states."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from blockfactory.build.episodes import renderer_for
from blockfactory.evaluate.observing import Eye
from blockfactory.evaluate.problems import Trial
from blockfactory.evaluate.results import NO_STRESS, EpisodeResult
from blockfactory.evaluate.scoring import Score
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import State
from blockfactory.render.encode import encode_clip
from blockfactory.render.preview import PreviewEpisode, captioned_panel, fitted_picture
from blockfactory.runtime.files import write_file

type Place = tuple[int, int, int]  # an episode's stress, split and index, as numbers
type Group = tuple[str, str, str]  # its stress, split and entry

_LEAST_SIDE = 224  # pixels; a recipe's pictures may be too small for people
_PREFIX = "failure-"


@dataclass(frozen=True, eq=False)
class FailedRollout:
    """What it takes to render a failure: [frames, joints] positions and [frames, blocks, 7] poses."""

    trial: Trial
    joints: Array
    block_poses: Array
    goal_frames: list[int]

    @classmethod
    def of(cls, score: Score) -> "FailedRollout":
        joints, poses = zip(*((state.joints, state.block_poses) for state in score.states), strict=True)
        return cls(replace(score.trial, plan=()), np.array(joints), np.array(poses), score.goal_frames)


def videos_folder(results: Path) -> Path:
    """The folder beside a file of results that holds its videos of failures."""
    return results.with_name(f"{results.stem}-videos")


class FailureVideos:
    """Picks up to `most` failures, spread over the stresses, and within each over splits and entries."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._failures: dict[Group, dict[Place, tuple[EpisodeResult, FailedRollout]]] = defaultdict(dict)

    def offer(self, place: Place, result: EpisodeResult, rollout: FailedRollout) -> None:
        alike = self._failures[result.stress, result.split, result.entry]
        alike[place] = result, rollout
        if len(alike) > self._most:
            del alike[max(alike)]

    def write(self, results: Path) -> dict[Place, str]:
        """Renders the videos into `videos_folder`, and gives their paths relative to the results' file."""
        folder = videos_folder(results)
        written = {}
        for place, result, rollout in islice(self._in_turn(), self._most):
            stress = "" if result.stress == NO_STRESS else f"-{result.stress}"
            path = folder / f"{_PREFIX}{result.split}-{result.index}-{result.entry}{stress}.mp4"
            pictures = _pictures(result, rollout)
            first = next(pictures)
            height, width, _ = first.shape
            clip = encode_clip(chain([first], pictures), width, height, rollout.trial.spec.fps, "h264")
            write_file(path, clip.mp4)
            written[place] = os.path.relpath(path, results.parent)
        return written

    def _in_turn(self) -> Iterator[tuple[Place, EpisodeResult, FailedRollout]]:
        """The first is under stress if any is, since those are what `--stress` asks about."""
        waiting = {group: sorted(alike) for group, alike in self._failures.items()}
        taken = Counter[object]()

        def urgency(group: Group) -> tuple[object, ...]:
            stress = group[0]
            return (
                taken[stress],
                taken[group],
                not taken and stress == NO_STRESS,
                taken[group[1:]],
                waiting[group],
            )

        while groups := [group for group, places in waiting.items() if places]:
            group = min(groups, key=urgency)
            taken.update([group[0], group, group[1:]])
            place = waiting[group].pop(0)
            yield place, *self._failures[group][place]


def _pictures(result: EpisodeResult, rollout: FailedRollout) -> Iterator[Array]:
    """The cameras side by side, as stress left them, under the cause and the current sentence."""
    spec, fps = rollout.trial.spec, rollout.trial.spec.fps
    cameras = {}
    for name, camera in spec.cameras.items():
        scale = max(1, _LEAST_SIDE // min(camera.width, camera.height))
        cameras[name] = camera.model_copy(
            update={"width": camera.width * scale, "height": camera.height * scale}
        )
    score = Score(replace(rollout.trial, spec=replace(spec, cameras=cameras)))
    score.states = list(map(State, rollout.joints, rollout.block_poses))
    eye, renderer = Eye(score), renderer_for("embedded")
    goals = dict(zip(rollout.goal_frames, (task.instruction for task in rollout.trial.tasks), strict=False))
    said = {round(time * fps): sentence for time, sentence in result.subtasks}
    words = {
        frame: " > ".join(texts[max(f for f in texts if f <= frame)] for texts in (goals, said) if texts)
        for frame in (*goals, *said)
    }
    under = f", {result.stress}" * (result.stress != NO_STRESS)
    cause = result.failure
    if result.mistake:
        cause = f"{result.mistake.replace('_', ' ')} at {result.mistake_seconds:.1f} s; {cause}"
    captions = PreviewEpisode(f"{result.entry}{under}: {cause}", result.instruction, 0, {}, words)
    for frame in range(len(score.states)):
        pictures = renderer.render([eye.shot(name, frame) for name in cameras])
        seen = [
            fitted_picture(eye.sensors.spoiled(picture, "color", name, eye.views[name], frame))
            for name, picture in zip(cameras, pictures, strict=True)
        ]
        panel = np.asarray(captioned_panel(seen, captions, frame, lines=2))
        yield np.pad(panel, ((0, len(panel) % 2), (0, panel.shape[1] % 2), (0, 0)), "edge")
