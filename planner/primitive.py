"""What the search and the demonstrator need from a primitive."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from blockfactory.planner.arm import Arm
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction
from blockfactory.planner.subgoals import Subgoal
from blockfactory.planner.timing import Motion
from blockfactory.planner.world import World


@dataclass(frozen=True)
class Step:
    """A primitive with all its choices made."""

    primitive: "Primitive"
    subgoal: Subgoal
    grip: Grip
    motion: Motion
    after: World  # as predicted


class Primitive(Protocol):
    name: str

    def sample(self, world: World, subgoal: Subgoal) -> Iterator[Grip]:
        """Grips at which to do it, best first; none where its preconditions do not hold."""

    def attempt(self, world: World, subgoal: Subgoal, grip: Grip) -> Step | Obstruction:
        """Plans the motion and predicts the effects."""

    def control(self, step: Step, arm: Arm) -> Iterator[Array]:
        """The actions that carry it out."""

    def check(self, step: Step, world: World) -> bool:
        """Whether the world that was observed afterwards shows that it worked."""
