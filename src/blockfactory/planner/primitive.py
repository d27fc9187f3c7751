"""What the search and the demonstrator need from a primitive."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from blockfactory.planner.arm import Arm
from blockfactory.planner.geometry import Array, Pose, Vector
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction
from blockfactory.planner.network import Wait
from blockfactory.planner.subgoals import Subgoal
from blockfactory.planner.timing import Motion
from blockfactory.planner.world import World

type Plan = tuple["Step", ...]

_SAME_CHOICE = 0.015  # how far a grip may shift, with 10 degrees counting as 1 cm, and stay the planned one


class Choice(NamedTuple):
    """One way to do a primitive."""

    grip: Grip  # where the motion planner brings the hand
    face: int = -1  # the side of the block that it works on, if it has one
    pose: Pose = ()  # where it leaves the block, if that does not follow from the grip
    spread: float | None = None  # each finger's distance from the middle, where it cannot open fully
    pinch: float | None = None  # and once they hold an object that is no box
    slide: float = 0.0  # metres by which a moving jaw pushes the object, beyond what it always does


@dataclass(frozen=True)
class Step:
    """A primitive with all its choices made."""

    primitive: "Primitive"
    subgoal: Subgoal
    choice: Choice
    motion: Motion
    before: World
    after: World  # as predicted

    @property
    def grip(self) -> Grip:
        return self.choice.grip

    @property
    def destination(self) -> Vector | None:
        """Where the step leaves its block's centre, in the base frame; None if it stays in the hand."""
        x, y, z = self.after.arrangement.poses[self.subgoal.block][:3]
        return (float(x), float(y), float(z)) if self.after.held is None else None


class Primitive(ABC):
    """One kind of step, such as a pick or a push: how to choose, plan, control, check and describe it."""

    name: ClassVar[str]
    length: ClassVar[int] = 1  # for a time limit: how many picks or places it takes as long as

    @property
    def weights_hash(self) -> str | None:
        """Names the network of a learned controller."""
        return None

    @abstractmethod
    def sample(self, world: World, subgoal: Subgoal, run: Plan) -> Iterator[Choice]:
        """Ways to do it, best first; none if its preconditions fail. `run` is the subgoal's steps so far."""

    @abstractmethod
    def attempt(self, world: World, subgoal: Subgoal, choice: Choice) -> Step | Obstruction:
        """Plans the motion and predicts the effects."""

    @abstractmethod
    def control(self, step: Step, arm: Arm) -> Iterator[Array | Wait]:
        """The actions that carry it out."""

    @abstractmethod
    def check(self, step: Step, world: World) -> bool:
        """Whether the world that was observed afterwards shows that it worked."""

    @abstractmethod
    def describe(self, step: Step) -> str:
        """A sentence that, with the destination, says all that was chosen. `{0}` stands for block 0."""

    def again(self, step: Step, world: World) -> Choice | None:
        """The same choice, made from where the blocks really are; None if it has become impossible."""
        nearest, least = None, _SAME_CHOICE
        for choice in self.sample(world, step.subgoal, ()):
            turn = math.degrees(abs(choice.grip.yaw - step.grip.yaw))
            shift = math.dist(choice.grip[:3], step.grip[:3]) + turn / 1000
            if shift <= least and (choice.spread is None) == (step.choice.spread is None):
                nearest, least = choice, shift
                # Only a mesh's grasps, and those in a container, lie so close that another could be nearer.
                if shift < _SAME_CHOICE / 10 or not (choice.pinch or choice.spread):
                    break
        return nearest

    def play(self, step: Step) -> float | None:
        """Metres to each side within which the step must find a hole, if it feels for one."""
        return None

    def first_possible(self, world: World, subgoal: Subgoal) -> Choice | None:
        """For an `again` to which any choice is as good as the planned one."""
        choices, draft = self.sample(world, subgoal, ()), replace(world, is_draft=True)
        return next((each for each in choices if isinstance(self.attempt(draft, subgoal, each), Step)), None)

    def is_in(self, run: Plan) -> bool:
        """Whether any of those steps uses this primitive."""
        return any(step.primitive.name == self.name for step in run)
