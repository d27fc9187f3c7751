"""Checks the robot and a held block against the table, the blocks and the robot itself, as boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array, Pose, Vector, matrix
from blockfactory.planner.ik import grip_matrix
from blockfactory.planner.kinematics import compose, link_poses
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.robots.station import TABLE_DEPTH, TABLE_THICKNESS, TABLE_WIDTH
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.form import Form
from blockfactory.planner.world import World

THE_TABLE, THE_ROBOT = -1, -2
MIN_MARGIN = 0.002
# A held block is checked this far above its place, so that it may rest on what is under it.
_HELD_LIFT = 2 * MIN_MARGIN


class _Boxes(NamedTuple):
    links: Array
    poses: Array  # in their links' frames
    halves: Array


def collisions(
    world: World, angles: Array, opening: Array | float, margin: Array | float, ignored: int | None = None
) -> list[int]:
    """The blocks, and THE_TABLE, that come within `margin` at any of the [n, arm joints] angles.

    `opening` is each finger's distance from the middle; it and `margin` may have a value for each row.
    If the arm would touch itself, the result is THE_ROBOT alone. What is held is not checked if it is
    flexible, since its shape will change.
    """
    return CollisionChecker(world, ignored).hits(angles, opening, margin)


class CollisionChecker:
    """Gives `collisions` for one world again and again, and sets out its obstacles once."""

    def __init__(self, world: World, ignored: int | None = None) -> None:
        self.world, arrangement = world, world.arrangement
        own = arrangement.scene.with_links(block for block in (world.held, ignored) if block is not None)
        solid = (block for block in arrangement.blocks if not arrangement.form(block).shape.is_decal)
        self._names = [*(block for block in solid if block not in own), THE_TABLE]
        owners, poses, halves = obstacles(arrangement, self._names)
        self._owners, self._standing = np.array(owners), (poses, halves)

    def hits(self, angles: Array, opening: Array | float, margin: Array | float) -> list[int]:
        """As `collisions`."""
        hits = set(self._each_hit(angles, opening, margin))
        return [name for name in (THE_ROBOT, *self._names) if name in hits]

    def is_free(self, angles: Array, opening: Array | float, margin: Array | float) -> bool:
        """Whether there are no `hits`. It stops at the first."""
        return next(self._each_hit(angles, opening, margin), None) is None

    def _each_hit(self, angles: Array, opening: Array | float, margin: Array | float) -> Iterator[int]:
        robot, arrangement, held = self.world.robot, self.world.arrangement, self.world.held
        frames = link_poses(robot, robot.with_opening(angles, opening))
        if _folds(frames, *_robot_boxes(robot, with_base=True), _own_pairs(robot)):
            yield THE_ROBOT
            return
        margins, moving = np.full(len(angles), margin), _robot_boxes(robot)
        near = set(self._owners[_hits(frames, *moving, *self._standing, margins)].tolist())
        yield from (name for name in near if _really_hit(arrangement, name, frames, moving, margins))
        if held is not None and not arrangement.form(held).shape.link:
            x, y, z, *turn = arrangement.poses[held]
            lifted = arrangement.form(held), (x, y, z + _HELD_LIFT, *turn)
            carried = frames[:, robot.hand] @ self._into_hand
            yield from _hit_by(arrangement, *lifted, carried, margins, self._owners, *self._standing)

    @cached_property
    def _into_hand(self) -> Array:
        return np.linalg.inv(grip_matrix(self.world.robot, self.world.grip))


def _hit_by(
    arrangement: Arrangement,
    form: Form,
    pose: Pose,
    moves: Array,
    margins: Array,
    owners: Array,
    poses: Array,
    halves: Array,
) -> set[int]:
    """The owners of those boxes that an object comes near, as the [n, 4, 4] `moves` take it from its pose."""
    placed, size = form.box(pose)
    frames, moving = (
        moves[:, None].copy(),
        _Boxes(np.zeros(1, int), matrix(placed)[None], np.array([size]) / 2),
    )
    near = _hits(frames, *moving, poses, halves, margins)
    hits = set(owners[near].tolist())
    for name in () if form.shape.is_box else sorted(hits):
        # As the object sees it, the boxes move past its points.
        its, still = near & (owners == name), (moving.poses[0], moving.halves[0], form.points(pose).T)
        if not _touches(
            np.linalg.inv(frames), np.zeros(its.sum(), int), poses[its], halves[its], *still, margins
        ):
            hits.remove(name)
    return {name for name in hits if _really_hit(arrangement, name, frames, moving, margins)}


def _really_hit(arrangement: Arrangement, block: int, frames: Array, moving: _Boxes, margins: Array) -> bool:
    """A box leaves much air around a round or irregular object, so points on its surface decide."""
    if block == THE_TABLE or (form := arrangement.form(block)).shape.is_box or form.is_hollow:
        return True
    pose = arrangement.poses[block]
    poses, halves = form.obstacles(pose)
    return _touches(frames, *moving, poses[0], halves[0], form.points(pose).T, margins)


def swept(arrangement: Arrangement, block: int, poses: Sequence[Pose], margin: float) -> list[int]:
    """The other blocks that come within `margin` of this one at any of the poses."""
    names = [other for other in arrangement.blocks if other != block]
    if not (poses and names):
        return []
    moves, (owners, *standing) = np.array(list(map(matrix, poses))), obstacles(arrangement, names)
    moving = arrangement.form(block), poses[0], moves @ np.linalg.inv(moves[0]), np.full(len(poses), margin)
    return sorted(_hit_by(arrangement, *moving, np.array(owners), *standing))


def hiding(
    arrangement: Arrangement, block: int, points: Array, eye: Array, robot: tuple[Robot, Array] | None
) -> list[int]:
    """The other blocks that lie between the eye and any of the [n, 3] points.

    Given a robot and its joint positions, the result has THE_ROBOT too if a link is in the way.
    """
    names, crossed = lines_of_sight(arrangement, block, points, eye, robot)
    return list(dict.fromkeys(compress(names, crossed.any(axis=1))))


def lines_of_sight(
    arrangement: Arrangement, block: int, points: Array, eye: Array, robot: tuple[Robot, Array] | None
) -> tuple[list[int], Array]:
    """`hiding` in full: whose each box is, and for [boxes, points] whether the box is in the way."""
    names, poses, halves = obstacles(arrangement, [other for other in arrangement.blocks if other != block])
    if robot:
        boxes = _robot_boxes(robot[0], with_base=True)
        names += [THE_ROBOT] * len(boxes.links)
        links = link_poses(robot[0], robot[1][None])[0, boxes.links]
        poses, halves = np.concatenate([poses, links @ boxes.poses]), np.concatenate([halves, boxes.halves])
    starts, ways = (points - poses[:, None, :3, 3]) @ poses[:, :3, :3], (eye - points) @ poses[:, :3, :3]
    with np.errstate(divide="ignore"):
        sides = [(sign * halves[:, None] - starts) / ways for sign in (-1, 1)]
    return names, np.maximum(np.minimum(*sides).max(axis=2), 0) < np.maximum(*sides).min(axis=2)


def table_box(scene: Scene) -> tuple[Pose, Vector]:
    """The pose and size of the table's top."""
    pose = (*scene.table.centre, scene.table_height - TABLE_THICKNESS / 2, 0, 0, 0, 1)
    return pose, (TABLE_DEPTH, TABLE_WIDTH, TABLE_THICKNESS)


def obstacles(arrangement: Arrangement, names: Sequence[int]) -> tuple[list[int], Array, Array]:
    """Boxes that cover those blocks and THE_TABLE: whose each is, their 4x4 poses and their half sizes."""
    if not names:
        return [], np.empty((0, 4, 4)), np.empty((0, 3))
    poses, halves = zip(*(_boxes_of(arrangement, name) for name in names), strict=True)
    owners = [owner for name, own in zip(names, halves, strict=True) for owner in [name] * len(own)]
    return owners, np.concatenate(poses), np.concatenate(halves)


def _boxes_of(arrangement: Arrangement, name: int) -> tuple[Array, Array]:
    if name == THE_TABLE:
        pose, size = table_box(arrangement.scene)
        return matrix(pose)[None], np.array([size]) / 2
    return arrangement.form(name).obstacles(arrangement.poses[name])


@cache
def _robot_boxes(robot: Robot, with_base: bool = False) -> _Boxes:
    """A box around each collision shape of each link that moves, and on request of the base."""
    boxes = []
    for index, link in enumerate(robot.links):
        for shape in link.collisions if _joints_to(robot, index) or with_base else ():
            centre = np.eye(4)
            centre[:3, 3] = shape.centre
            boxes.append((index, shape.origin @ centre, shape.size / 2))
    return _Boxes(*(np.array(column) for column in zip(*boxes, strict=True)))


def _joints_to(robot: Robot, link: int) -> int:
    """How many of the arm's joints lie between the base and a link."""
    return sum(each.joint != "fixed" for each in robot.links[: min(link, robot.hand) + 1])


@cache
def _own_pairs(robot: Robot) -> Array:
    """[n, 2] boxes that could meet: three or more joints apart, on links whose boxes are apart at rest."""
    boxes = _robot_boxes(robot, with_base=True)
    resting = link_poses(robot, robot.with_opening(robot.rest[None], 0.0))
    pairs = [np.empty((0, 2), int)]
    for first, second in combinations(np.unique(boxes.links).tolist(), 2):
        found = np.argwhere((boxes.links == first)[:, None] & (boxes.links == second))
        found = np.ascontiguousarray(found)
        if _joints_to(robot, second) - _joints_to(robot, first) >= 3 and not _folds(resting, *boxes, found):
            pairs.append(found)
    return np.concatenate(pairs)


@kernel()
def _folds(link_frames: Array, links: Array, offsets: Array, halves: Array, pairs: Array) -> bool:
    poses, scratch = np.empty((len(links), 4, 4)), np.empty((4, 3))
    radii = np.empty(len(links))
    for box in range(len(links)):
        radii[box] = _radius(halves[box])
    for sample in range(len(link_frames)):
        for box in range(len(links)):
            compose(link_frames[sample, links[box]], offsets[box], poses[box])
        for pair in range(len(pairs)):
            a, b, squared = pairs[pair, 0], pairs[pair, 1], 0.0
            for axis in range(3):
                squared += (poses[a, axis, 3] - poses[b, axis, 3]) ** 2
            if squared < (radii[a] + radii[b]) ** 2 and _near(
                poses[a], halves[a], poses[b], halves[b], 0.0, scratch
            ):
                return True
    return False


@kernel()
def _hits(
    link_frames: Array,
    links: Array,
    offsets: Array,
    halves: Array,
    poses: Array,
    sizes: Array,
    margins: Array,
) -> Array:
    hits, tops = np.empty(len(poses), np.bool_), np.empty(len(poses))
    pose, scratch = np.empty((4, 4)), np.empty((4, 3))
    for other in range(len(poses)):
        hits[other], tops[other] = False, poses[other, 2, 3]
        for axis in range(3):
            tops[other] += abs(poses[other, 2, axis]) * sizes[other, axis]
    for sample in range(len(link_frames)):
        for box in range(len(links)):
            compose(link_frames[sample, links[box]], offsets[box], pose)
            reach = _radius(halves[box]) + margins[sample]
            for other in range(len(poses)):
                if hits[other] or pose[2, 3] - reach > tops[other]:
                    continue
                # The ball around the box settles most pairs, at a fraction of the full test's cost.
                outside = -math.inf
                for k in range(3):
                    along = 0.0
                    for i in range(3):
                        along += poses[other, i, k] * (pose[i, 3] - poses[other, i, 3])
                    outside = max(outside, abs(along) - sizes[other, k])
                if outside <= reach:
                    hits[other] = _near(
                        poses[other], sizes[other], pose, halves[box], margins[sample], scratch
                    )
    return hits


@kernel()
def _touches(
    link_frames: Array,
    links: Array,
    offsets: Array,
    halves: Array,
    around: Array,
    around_half: Array,
    points: Array,
    margins: Array,
) -> bool:
    pose, scratch = np.empty((4, 4)), np.empty((4, 3))
    for sample in range(len(link_frames)):
        for box in range(len(links)):
            compose(link_frames[sample, links[box]], offsets[box], pose)
            if not _near(around, around_half, pose, halves[box], margins[sample], scratch):
                continue
            for point in range(len(points[0])):
                x, y, z = (
                    points[0, point] - pose[0, 3],
                    points[1, point] - pose[1, 3],
                    points[2, point] - pose[2, 3],
                )
                outside = -math.inf
                for k in range(3):
                    along = pose[0, k] * x + pose[1, k] * y + pose[2, k] * z
                    outside = max(outside, abs(along) - halves[box, k])
                if outside <= margins[sample]:
                    return True
    return False


@kernel(_nrt=False)
def _radius(half: Array) -> float:
    return math.sqrt(half[0] * half[0] + half[1] * half[1] + half[2] * half[2])


@kernel(_nrt=False)
def _near(a: Array, a_half: Array, b: Array, b_half: Array, margin: float, scratch: Array) -> bool:
    """The separating axis test: false if some axis shows a gap wider than the margin."""
    turn, shift = scratch[:3], scratch[3]  # b's axes and centre in a's frame
    for i in range(3):
        shift[i] = (
            a[0, i] * (b[0, 3] - a[0, 3]) + a[1, i] * (b[1, 3] - a[1, 3]) + a[2, i] * (b[2, 3] - a[2, 3])
        )
        reach = a_half[i] + margin
        for j in range(3):
            turn[i, j] = a[0, i] * b[0, j] + a[1, i] * b[1, j] + a[2, i] * b[2, j]
            reach += b_half[j] * abs(turn[i, j])
        if abs(shift[i]) > reach:
            return False
    for j in range(3):
        along, reach = 0.0, b_half[j] + margin
        for i in range(3):
            along += shift[i] * turn[i, j]
            reach += a_half[i] * abs(turn[i, j])
        if abs(along) > reach:
            return False
    for i in range(3):
        i1, i2 = (i + 1) % 3, (i + 2) % 3
        for j in range(3):
            j1, j2 = (j + 1) % 3, (j + 2) % 3
            reach = a_half[i1] * abs(turn[i2, j]) + a_half[i2] * abs(turn[i1, j])
            reach += b_half[j1] * abs(turn[i, j2]) + b_half[j2] * abs(turn[i, j1])
            # The small constant keeps parallel edges, whose cross product is rounding noise, from counting.
            reach += margin * math.hypot(turn[i1, j], turn[i2, j]) + 1e-9
            if abs(shift[i2] * turn[i1, j] - shift[i1] * turn[i2, j]) > reach:
                return False
    return True
