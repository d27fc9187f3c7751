"""Blocks at given poses, and the questions that goals and primitives ask about them."""

import math
from dataclasses import dataclass, replace

from blockfactory.planner.geometry import Pose, Vector, angle_between, flat_distance, tilt, vertical_axis
from blockfactory.planner.scene import Scene

POSITION_TOLERANCE = 0.01
ANGLE_TOLERANCE = math.radians(10)
CONTACT_TOLERANCE = 0.003  # the largest gap between faces that count as touching
FINGER_ROOM = 0.06  # how far an open finger reaches from the middle of the hand, with a little air


@dataclass(frozen=True)
class Arrangement:
    scene: Scene
    poses: tuple[Pose, ...]

    @classmethod
    def at_start(cls, scene: Scene) -> "Arrangement":
        return cls(scene, tuple(block.pose for block in scene.blocks))

    @property
    def blocks(self) -> range:
        return range(len(self.poses))

    def with_pose(self, block: int, pose: Pose) -> "Arrangement":
        return replace(self, poses=(*self.poses[:block], pose, *self.poses[block + 1 :]))

    def height(self, block: int) -> float:
        return self.scene.blocks[block].size[vertical_axis(self.poses[block])]

    def bottom(self, block: int) -> float:
        return self.poses[block][2] - self.height(block) / 2

    def top(self, block: int) -> float:
        return self.poses[block][2] + self.height(block) / 2

    def radius(self, block: int) -> float:
        """Of the circle that holds the block's footprint at any yaw."""
        return math.sqrt(sum(edge**2 for edge in self.scene.blocks[block].size) - self.height(block) ** 2) / 2

    def lies_at(self, block: int, height: float) -> bool:
        """Whether the block lies flat with its underside at that height."""
        return (
            abs(self.bottom(block) - height) <= CONTACT_TOLERANCE
            and tilt(self.poses[block]) <= ANGLE_TOLERANCE
        )

    def on_table_at(self, block: int, x: float, y: float) -> Vector:
        """Where the block's centre would be if it lay there."""
        return x, y, self.scene.table_height + self.height(block) / 2

    def covering(self, block: int) -> list[int]:
        """The blocks that lie on this one, directly or not, from the top down."""
        above = [
            other
            for other in self.blocks
            if self.bottom(other) > self.top(block) - CONTACT_TOLERANCE
            and flat_distance(self.poses[other], self.poses[block])
            < (self.height(block) + self.height(other)) / 2
        ]
        return sorted(above, key=self.top, reverse=True)


def same_pose(first: Pose, second: Pose) -> bool:
    return (
        math.dist(first[:3], second[:3]) <= POSITION_TOLERANCE
        and angle_between(first, second) <= ANGLE_TOLERANCE
    )
