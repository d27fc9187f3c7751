"""What the hand is doing with the objects, read from their poses and the joints alone."""

import math
from collections import deque

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Vector, rotation_rows
from blockfactory.planner.rest import is_at_rest, rest_frames
from blockfactory.planner.robots.description import BELOW_GRIP
from blockfactory.planner.world import PINCH_GAP, World, beside

NEAR = 0.03  # metres from the point between the fingertips to an object's surface
AIRBORNE = 0.01  # metres by which an object's lowest point has risen, at a station's `scale` of 1
_FIRM_SECONDS, _FIRM = 0.1, 0.001  # fingers that hold something move less than this in that time


class Handling:
    """Follows one hand. Give `watch` each frame's world.

    `World.held` is true of any instant at which the fingers are as far apart as an object is wide. Here a
    grasp must last, and an object that rises with the fingers is held however it hangs in them. A flexible
    object goes by its first link, whichever the hand is at.
    """

    def __init__(self, world: World, fps: int) -> None:
        self.world, self.scale = world, world.arrangement.scene.scale
        scene = world.arrangement.scene
        # The slots of each object that can be handled, by the first.
        self.objects = {
            block: links
            for block in world.arrangement.blocks
            if (links := scene.links_of(block))[0] == block and not scene.blocks[block].form.shape.is_decal
        }
        self.opening = 0.0  # each finger's distance from the middle
        self.held: int | None = None
        self.near: dict[int, float] = {}  # metres to each object that the hand is at, the nearest first
        self.lay = list(world.arrangement.poses)  # where each object last lay still, out of the hand
        self.still: set[int] = set()  # the objects that do so now
        self._openings: deque[float] = deque(maxlen=math.ceil(_FIRM_SECONDS * fps) + 1)
        self._recent = deque([world.arrangement.poses], maxlen=rest_frames(fps))
        self._grasp_opening = 0.0

    @property
    def now(self) -> Arrangement:
        return self.world.arrangement

    @property
    def at(self) -> int | None:
        """The object that the hand holds, or else the nearest that it is at."""
        return next(iter(self.near), None) if self.held is None else self.held

    @property
    def has_opened(self) -> bool:
        """Whether the fingers are wider apart than when they last held something."""
        return self.opening > self._grasp_opening + PINCH_GAP / 2

    def rise(self, block: int) -> float:
        """Metres by which its lowest point is higher than where it last lay; or that of the link in hand."""
        block = self.now.link_near(block, self.world.grip)
        form = self.now.form(block)
        return form.lowest(self.now.poses[block]) - form.lowest(self.lay[block])

    def watch(self, world: World, opening: float) -> None:
        self.world, self.opening, poses = world, opening, world.arrangement.poses
        self._openings.append(opening)
        self._recent.append(poses)
        middle = beside(world.grip, world.robot.jaws.middle(opening))
        tips = middle.x, middle.y, middle.z - BELOW_GRIP
        gaps = sorted((self._gap(self.now.link_near(block, tips), tips), block) for block in self.objects)
        self.near = {block: gap for gap, block in gaps if gap <= NEAR}
        self.held = self._holding()
        self.still = {
            block
            for block, links in self.objects.items()
            if block not in (self.held, world.held) and all(map(self._is_still, links))
        }
        for block in self.now.scene.with_links(self.still):
            self.lay[block] = poses[block]

    def _is_still(self, block: int) -> bool:
        poses = {each[block] for each in self._recent}
        return len(poses) == 1 or is_at_rest([[each[block]] for each in self._recent], None)

    def _holding(self) -> int | None:
        if self.held is not None:
            if self.world.held == self.held:
                self._grasp_opening = min(self._grasp_opening, self.opening)
                return self.held
            is_kept = abs(self.opening - self._grasp_opening) <= PINCH_GAP and self.held in self.near
            return self.held if is_kept and self.rise(self.held) > PINCH_GAP else None
        if len(self._openings) < 2 or max(self._openings) - min(self._openings) > _FIRM:
            return None
        risen = (
            block
            for block in self.near
            if self.opening > PINCH_GAP and self.rise(block) > AIRBORNE * self.scale and self._rises(block)
        )
        if (held := next(risen, None) if self.world.held is None else self.world.held) is not None:
            self._grasp_opening = self.opening
        return held

    def _rises(self, block: int) -> bool:
        """One that has just been let go, on a tower or above a bowl, is also higher than where it lay."""
        block = self.now.link_near(block, self.world.grip)
        heights = [each[block][2] for each in self._recent][-3:]
        return len(heights) == 3 and heights[0] + _FIRM < heights[1] < heights[2] - _FIRM

    def _gap(self, block: int, point: Vector) -> float:
        """From a point to the box around the object."""
        pose, size = self.now.poses[block], self.now.size(block)
        x, y, z = point[0] - pose[0], point[1] - pose[1], point[2] - pose[2]
        axes = zip(*rotation_rows(pose), size, strict=True)
        return math.hypot(*(max(abs(a * x + b * y + c * z) - edge / 2, 0) for a, b, c, edge in axes))
