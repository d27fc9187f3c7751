"""The values that pass from simulation to filming to the exporter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import Scene, State


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One successful attempt. State i comes before action i, so there is one more state than frames."""

    key: str  # the dataset's `episode_key`
    scene: Scene
    instruction: str
    goal: list[dict[str, Any]]  # predicates, as JSON
    plan: list[dict[str, Any]]  # the primitives that ran, as JSON: `primitive`, `block`, `start_frame`, ...
    failures: tuple[str, ...]  # the cause of each failed attempt before this one
    joints: Array  # float64 [frames + 1, 9]: the arm, then both fingers
    block_poses: Array  # float64 [frames + 1, blocks, 7]
    actions: Array  # float32 [frames, 8]
    rewards: Array  # float32 [frames], after each action
    successes: Array  # bool [frames], after each action
    noise: Array  # float32 [frames, 7]: radians that were added to the joints' targets, and not to `actions`
    knocks: Array  # float32 [frames, 4]: a block's slot, or -1, and the force on it during each action
    contact_forces: Array  # float32 [frames, 9], before each action: on each finger and the rest of the robot
    drawn: dict[str, Any]  # the skill's parameters and `distractors`, as they were drawn
    later_goals: list[dict[str, Any]]  # those after the first: `instruction`, `goal` and `start_frame`

    @property
    def frames(self) -> int:
        return len(self.actions)

    def state(self, frame: int) -> State:
        return State(self.joints[frame], self.block_poses[frame])


@dataclass(frozen=True, eq=False)
class Clip:
    """One camera's film of one trajectory."""

    mp4: bytes  # one picture for each frame, from time zero
    histogram: Array  # int64 [3, 256]: how often each value of red, green and blue occurs


@dataclass(frozen=True, eq=False)
class Episode:
    entry: str  # its name under the recipe's `skills`
    skill: str
    region: str
    trajectory: Trajectory
    clips: Mapping[str, Clip]  # by camera name
