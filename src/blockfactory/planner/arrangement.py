"""Blocks at given poses, and the questions that goals and primitives ask about them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from blockfactory.planner.geometry import (
    QUARTER_TURN,
    Pose,
    Vector,
    angle_between,
    flat_distance,
    heading,
    rotation_rows,
    vertical_axis,
)
from blockfactory.planner.rods import unstrained
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.form import Form
from blockfactory.planner.support import rests_on

ANGLE_TOLERANCE = math.radians(10)
CONTACT_TOLERANCE = 0.003  # the largest gap between faces that count as touching
_SPILLING = math.radians(20)
_SUNK, _LEANING = 0.01, 0.01


@dataclass(frozen=True)
class Arrangement:
    """A scene's blocks at one instant, real or predicted. Lengths are in metres, in the base frame."""

    scene: Scene
    poses: tuple[Pose, ...]

    @classmethod
    def at_start(cls, scene: Scene) -> "Arrangement":
        return cls(scene, tuple(block.pose for block in scene.blocks))

    def as_scene(self) -> Scene:
        """The scene whose blocks start here."""
        blocks = zip(self.scene.blocks, self.poses, strict=True)
        placed = tuple(replace(block, pose=pose) for block, pose in blocks)
        return replace(self.scene, blocks=placed, takeover=None)

    @property
    def blocks(self) -> range:
        return range(len(self.poses))

    def with_pose(self, block: int, pose: Pose) -> "Arrangement":
        return Arrangement(self.scene, (*self.poses[:block], pose, *self.poses[block + 1 :]))

    def with_object(self, block: int, pose: Pose) -> "Arrangement":
        """Like `with_pose`, but the other links of a flexible object follow, in its unstrained shape."""
        links = self.scene.links_of(block)
        laid = unstrained(self.scene.blocks[links.start : links.stop], block - links.start, pose)
        return replace(self, poses=(*self.poses[: links.start], *laid, *self.poses[links.stop :]))

    def link_near(self, block: int, point: Sequence[float]) -> int:
        """Of a flexible object, the link that is nearest to a point; else the block itself."""
        return min(self.scene.links_of(block), key=lambda link: math.dist(self.poses[link][:3], point[:3]))

    def size(self, block: int) -> Vector:
        return self.scene.blocks[block].size

    def form(self, block: int) -> Form:
        return self.scene.blocks[block].form

    def box(self, block: int) -> tuple[Pose, Vector]:
        """The pose and size of the box around it as it lies."""
        return self.scene.blocks[block].form.box(self.poses[block])

    def height(self, block: int) -> float:
        """The block's vertical extent as it lies."""
        pose, size = self.box(block)
        return size[vertical_axis(pose)]

    def bottom(self, block: int) -> float:
        """The z of the block's underside."""
        pose, size = self.box(block)
        return pose[2] - size[vertical_axis(pose)] / 2

    def top(self, block: int) -> float:
        """The z of the block's top face."""
        pose, size = self.box(block)
        return pose[2] + size[vertical_axis(pose)] / 2

    def rise(self, block: int) -> float:
        """How far its centre is above its underside."""
        return self.height(block) / 2 + (self.poses[block][2] - self.box(block)[0][2])

    def tilt(self, block: int) -> float:
        """Radians by which it is off lying flat."""
        return self.form(block).tilt(self.poses[block])

    def radius(self, block: int) -> float:
        """The radius of the circle that holds the block's footprint at any yaw."""
        return self.form(block).radius(self.poses[block])

    def room(self, block: int) -> float:
        """How far from its centre others must keep, for it to be put down and let go."""
        return max(self.scene.robot.jaws.room, self.radius(block) + self.scene.tolerance)

    def reach(self, block: int, direction: float) -> float:
        """How far a lying block extends from its centre, in a direction given as a yaw."""
        pose, size = self.box(block)
        first, second = (edge for axis, edge in enumerate(size) if axis != vertical_axis(pose))
        angle = direction - heading(pose)
        return (first * abs(math.cos(angle)) + second * abs(math.sin(angle))) / 2

    def lies_at(self, block: int, height: float) -> bool:
        """Whether the block lies flat with its underside at that height."""
        return abs(self.bottom(block) - height) <= CONTACT_TOLERANCE and self.tilt(block) <= ANGLE_TOLERANCE

    def lies_on_table(self, block: int) -> bool:
        return self.lies_at(block, self.scene.table_height)

    def on_table_at(self, block: int, x: float, y: float) -> Vector:
        """Where the block's centre would be if it lay there."""
        return x, y, self.scene.table_height + self.rise(block)

    def covering(self, block: int) -> list[int]:
        """The blocks that lie on or in this one, directly or not, from the top down."""
        level = self.top(block) - CONTACT_TOLERANCE
        others = (other for other in self.blocks if other != block)  # a decal is thinner than the tolerance
        above = [other for other in others if self.bottom(other) > level and self.overlap(block, other)]
        if self.form(block).cavity:
            above += [other for other in self.contents(block) if other not in above]
        return sorted(above, key=self.top, reverse=True)

    def contents(self, container: int) -> list[int]:
        """What lies in an upright container: on its floor, against its wall, or on other contents."""
        over = self._over_floor(container, self.blocks)
        found: list[int] = []
        for lowest, block in sorted((self.form(block).lowest(self.poses[block]), block) for block in over):
            deepest, sunk = self._depths(container)
            if lowest >= deepest and (lowest <= sunk or self._is_heaped(block, lowest, found)):
                found.append(block)
        return found

    def contains(self, container: int, block: int) -> bool:
        """Whether the block is among its `contents`. Most often that needs no look at the others."""
        if not self._over_floor(container, [block]):
            return False
        lowest, (deepest, sunk) = self.form(block).lowest(self.poses[block]), self._depths(container)
        return lowest >= deepest and (lowest <= sunk or block in self.contents(container))

    def _over_floor(self, container: int, blocks: Iterable[int]) -> list[int]:
        """Those whose centres are inside the wall of an upright container, or would be if it were higher."""
        cavity, pose = self.form(container).cavity, self.poses[container]
        if cavity is None or self.tilt(container) > _SPILLING:
            return []
        (a, b, c), (d, e, f), (g, h, i) = rotation_rows(pose)

        def inset(own: Pose) -> float:
            x, y, z = own[0] - pose[0], own[1] - pose[1], own[2] - pose[2]
            return cavity.inset(a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z)

        return [block for block in blocks if block != container and inset(self.poses[block]) > 0]

    def _depths(self, container: int) -> tuple[float, float]:
        """The lowest z that contents can reach, and a z that what lies on the rim stays above."""
        cavity, height = self.form(container).cavity, self.poses[container][2]
        assert cavity
        floor, rim = height + cavity.floor, height + cavity.rim
        return floor - CONTACT_TOLERANCE, rim - min((rim - floor) / 4, _SUNK)

    def _is_heaped(self, block: int, lowest: float, contents: list[int]) -> bool:
        """Whether it lies on those contents, and not just over them on a rim."""

        def bears(other: int) -> bool:
            return other != block and rests_on(
                self.form(block), self.poses[block], self.form(other), self.poses[other]
            )

        if not any(self.overlap(each, block) and lowest <= self.top(each) + _LEANING for each in contents):
            return False
        # A planned place on a heap is only about right, so there the block may touch nothing at all.
        return any(map(bears, contents)) or not any(map(bears, self.blocks))

    def overlap(self, block: int, other: int) -> bool:
        """Whether the footprints of their boxes overlap, by the separating axis test."""
        first, second = self.poses[block], self.poses[other]
        distance, toward = (
            flat_distance(first, second),
            math.atan2(second[1] - first[1], second[0] - first[0]),
        )
        axes = (heading(pose) + turn for pose in (first, second) for turn in (0, QUARTER_TURN))
        return all(
            distance * abs(math.cos(toward - axis)) < self.reach(block, axis) + self.reach(other, axis)
            for axis in axes
        )


def displaced_blocks(scene: Scene) -> set[int]:
    """The blocks that a policy had moved before a correction starts. They no longer count as bystanders."""
    pairs = enumerate(zip(scene.blocks, scene.first_blocks, strict=True))
    return {block for block, (was, now) in pairs if not same_pose(was.pose, now.pose, scene.tolerance / 2)}


def same_pose(first: Pose, second: Pose, tolerance: float) -> bool:
    """Whether two poses agree within `tolerance` metres and ANGLE_TOLERANCE."""
    return math.dist(first[:3], second[:3]) <= tolerance and angle_between(first, second) <= ANGLE_TOLERANCE
