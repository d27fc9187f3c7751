"""What the planner knows at one point of a plan: the blocks, the hand, and what it holds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Array, rotation, rotation_rows
from blockfactory.planner.kinematics import Grip, grip_of, link_poses
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.shapes.grasps import PAD_BELOW, pinched_runs

PINCH_GAP = 0.002  # a finger nearer to a block than this is holding it
SIDE_GAP = 0.004  # the least room between an open finger and a block
_PAD_GAP, _THINNEST = 0.0025, 0.0008  # the same for an object that is known by points; half its least width
_INNER = 0.4  # of the pads' width


@dataclass(frozen=True)
class World:
    """A state of the search: the blocks' poses, the hand's grip, and the block that it holds, if any."""

    arrangement: Arrangement
    grip: Grip
    held: int | None = None
    closed: bool = False  # the fingers are shut on nothing, as for a push
    pinch: float | None = None  # half the width at which it holds an object that is no box
    is_draft: bool = False  # its motions are planned again before they run, so their timing may be rough

    @property
    def robot(self) -> Robot:
        return self.arrangement.scene.robot

    @property
    def opening(self) -> float:
        """Each finger's distance from the middle, in metres."""
        if self.held is not None:
            return self.pinch or half_width(self.arrangement, self.held, self.grip.yaw)
        return 0.0 if self.closed else self.robot.jaws.travel

    @classmethod
    def at_start(cls, scene: Scene) -> "World":
        """As the problem was set, before any `takeover`."""
        return cls(Arrangement.at_start(scene), grip_of(scene.robot, np.array(scene.arm_start)))

    @classmethod
    def observed(cls, scene: Scene, state: State) -> "World":
        """From a simulator's state. A block counts as held when the fingers touch its sides."""
        return Observation(scene, state).world


class Observation:
    """A simulator's state, worked out only as far as it is asked for: finding what is held is costly."""

    def __init__(self, scene: Scene, state: State) -> None:
        self.arrangement = Arrangement(scene, tuple(map(tuple, state.block_poses.tolist())))
        self._robot, self._joints = scene.robot, state.joints
        self._pinched: dict[int, bool] = {}

    @cached_property
    def world(self) -> World:
        is_box = self.held is None or self.arrangement.form(self.held).shape.is_box
        return World(self.arrangement, self._grip, self.held, pinch=None if is_box else self._opening)

    @cached_property
    def held(self) -> int | None:
        """The first object whose sides both fingers touch."""
        held = next(filter(self._is_pinched, self.arrangement.blocks), None)
        return held and self.arrangement.scene.links_of(held)[0]

    def holds_any(self, blocks: Iterable[int]) -> bool:
        """Whether `held` is among them. The other objects are looked at only if one of these is pinched."""
        links_of = self.arrangement.scene.links_of
        return any(any(map(self._is_pinched, links_of(block))) and self.held == block for block in blocks)

    @cached_property
    def _grip(self) -> Grip:
        return grip_of(self._robot, self._joints)

    @cached_property
    def _opening(self) -> float:
        return self._robot.opening(self._joints)

    @cached_property
    def _middle(self) -> Grip:
        return beside(self._grip, self._robot.jaws.middle(self._opening))

    @cached_property
    def _axes(self) -> Array:
        """The hand's own x, y and z as rows, since a tilted hand tilts what it holds."""
        return link_poses(self._robot, self._joints[None])[0, self._robot.hand, :3, :3].T

    def _is_pinched(self, block: int) -> bool:
        if block not in self._pinched:
            form, place = self.arrangement.form(block), self.arrangement.poses[block][:3]
            self._pinched[block] = math.dist(place, self._grip[:3]) <= math.hypot(*form.size) and (
                self._pinches_box(block) if form.shape.is_box else self._pinches_points(block)
            )
        return self._pinched[block]

    def _pinches_box(self, block: int) -> bool:
        arrangement, grip, opening = self.arrangement, self._grip, self._opening
        pose, size = arrangement.poses[block], arrangement.size(block)
        if not min(size) / 2 - PINCH_GAP < opening < half_width(arrangement, block, grip.yaw) + PINCH_GAP:
            return False
        # Opening fingers pass the width of the block under the one that they held.
        is_far = math.dist(pose[:3], self._middle[:3]) >= math.hypot(*size) / 2
        if is_far or grip.z - arrangement.top(block) > PAD_BELOW:
            return False
        shares, halves = np.abs(self._axes[:2] @ rotation(pose)), np.divide(size, 2)
        length, width = (shares @ halves).tolist()
        along = abs(self._axes[0] @ np.subtract(pose[:3], self._middle[:3]))
        if along > length + self._robot.jaws.half_thickness / 2:
            return False
        # A swinging jaw's pad is askew, and holds a block that is not square to the hand by its faces.
        return bool(halves[shares[1].argmax()] - PINCH_GAP < opening < width + PINCH_GAP)

    def _pinches_points(self, block: int) -> bool:
        jaws, opening = self._robot.jaws, self._opening
        if not _THINNEST < opening < jaws.travel - _PAD_GAP / 2:
            return False
        middle = self._grip[:3] + jaws.middle(opening) * self._axes[1]
        along, across = _between_pads(
            self.arrangement, block, middle, self._axes, jaws.slim_length - PAD_BELOW
        )
        # Closed fingers that push touch it with their edges alone.
        inner = across[np.abs(along) <= _INNER * jaws.half_thickness]
        return bool((np.abs(inner) < opening + _PAD_GAP).any()) and all(
            (np.abs(across - pad) < min(_PAD_GAP, opening)).any() for pad in (-opening, opening)
        )


def beside(grip: Grip, distance: float) -> Grip:
    """The grip moved along the hand's y axis, along which the fingers close."""
    return grip._replace(x=grip.x + distance * math.sin(grip.yaw), y=grip.y - distance * math.cos(grip.yaw))


def sidestep(robot: Robot, opening: float) -> float:
    """How far a hand that holds something must move along -y, to take a fixed jaw off it. Often 0."""
    middle = robot.jaws.middle
    return round(middle(opening + SIDE_GAP) - middle(opening), 6)


def half_width(arrangement: Arrangement, block: int, yaw: float) -> float:
    """How far each finger is from the middle when a hand at that yaw holds a box."""
    sine, cosine, (xs, ys, _) = math.sin(yaw), math.cos(yaw), rotation_rows(arrangement.poses[block])
    return (
        sum(
            abs(cosine * y - sine * x) * edge
            for x, y, edge in zip(xs, ys, arrangement.size(block), strict=True)
        )
        / 2
    )


@lru_cache(maxsize=1024)
def pinched_span(arrangement: Arrangement, block: int, middle: Grip) -> tuple[float, float]:
    """From where to where along the hand's y lies what fingers close on, around that point between them.

    Around a gap, such as a mug's inside, it is the walls on both sides.
    """
    sine, cosine = math.sin(middle.yaw), math.cos(middle.yaw)
    downward = np.array([(cosine, sine, 0.0), (sine, -cosine, 0.0), (0.0, 0.0, -1.0)])
    runs = pinched_runs(_between_pads(arrangement, block, np.array(middle[:3]), downward, math.inf)[1])
    low = max((low for low, _ in runs if low < _PAD_GAP), default=0.0)
    return low, min((high for _, high in runs if high > -_PAD_GAP), default=low)


def _between_pads(
    arrangement: Arrangement, block: int, middle: Array, axes: Array, above: float
) -> tuple[Array, Array]:
    """The hand's x and y of the object's points that the pads sweep, up to `above` their `middle`.

    The rows of `axes` are the hand's x, y and z.
    """
    pose = arrangement.poses[block]
    x, y, z = axes @ rotation(pose) @ arrangement.form(block).sample_rows
    dx, dy, dz = (axes @ (pose[:3] - middle)).tolist()
    half = arrangement.scene.robot.jaws.half_thickness
    swept = ((x >= -half - dx) & (x <= half - dx) & (z <= PAD_BELOW - dz) & (z >= -above - dz)).nonzero()
    return x[swept] + dx, y[swept] + dy
