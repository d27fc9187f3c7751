"""Draws a scene from a domain: the blocks that a skill needs first, then the distractors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Array, Pose, Rectangle, moved, rotation
from blockfactory.planner.ik import solve
from blockfactory.planner.scene import MAX_BLOCKS, Dynamics, Scene, Style
from blockfactory.planner.shapes.cavity import Cavity
from blockfactory.planner.shapes.orientations import up_face
from blockfactory.planner.shapes.registry import shape_named
from blockfactory.planner.sight import is_seen, legible
from blockfactory.planner.world import World
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.naming import can_name
from blockfactory.skills.objects import bare_objects, clutter_options, clutter_shapes, goal_shapes
from blockfactory.skills.painting import Wish, paint
from blockfactory.skills.skill import NoProblem, Streams

_GAP = 0.01  # the least room between the circles that hold two blocks
_FROM_WALL = 0.025  # and between a container's and an object's, for a finger
_BASE_REACH = 0.085  # no robot's base reaches further along x
_OFF_CENTRE = 0.3  # of the floor's radius: how far from a container's middle an object in it may start
_LAYOUT_TRIES, _SPOT_TRIES = 20, 200
_SIGHT_TRIES, _TRIES_WITH_SIZES, _TRIES_FOR_TOPS = 200, 10, 20
_WITH_ALL, _CROWDED_TRIES = 2, 20  # layouts that may fail before a distractor goes, and once none can


class _NoRoom(NoProblem):
    """The containers and the other objects do not fit on the table."""


def with_shapes(domain: Domain, streams: Streams, wishes: Sequence[Wish], covered: float = 0.0) -> list[Wish]:
    """The wishes with one shape drawn for each, which then holds for every scene that is drawn from them."""
    alone = _stackable(list(wishes), [[block] for block in range(len(wishes))], covered > 0)
    shapes = goal_shapes(domain, streams, alone)
    return [replace(wish, shapes=(shape,)) for wish, shape in zip(wishes, shapes, strict=True)]


def draw_scene(
    domain: Domain,
    streams: Streams,
    piles: Sequence[int],
    covered: float = 0.0,
    wishes: Sequence[Wish] = (),
    others: Wish = Wish(),  # noqa: B008 (it is frozen)
    tumbled: bool = False,
    inside: Mapping[int, int] = {},
) -> Scene:
    """A scene whose first blocks stand in piles of the given heights, each listed from the bottom up.

    A pile whose first block is a key of `inside` stands in that container. With the chance `covered`, the
    first distractor lies on top of one of the piles. `wishes` are for the first blocks, and `others` for the
    distractors, of which there are fewer if containers leave no room. `tumbled` blocks lie on any face, and
    not on -z. The front camera shows each of the first blocks, and enough of it for words to single it out.
    """
    needed, numbers = sum(piles), iter(range(MAX_BLOCKS + sum(piles)))
    towers = [[next(numbers) for _ in range(height)] for height in piles]
    wishes = _stackable([*wishes, *[Wish()] * (needed - len(wishes))], towers, covered > 0)
    shapes = goal_shapes(domain, streams, wishes)
    clutter = clutter_options(domain, shapes, others)
    count = needed + streams.integer("distractors", domain.distractors if clutter else (0, 0))
    if count > MAX_BLOCKS:
        raise NoProblem("distractors", f"{count} blocks in one scene are more than the {MAX_BLOCKS} allowed")
    groups, wishes = [list(tower) for tower in towers], [*wishes, *[others] * (count - needed)]
    if covers := streams.chance("covered", covered * (count > needed)):
        flat = [group for group in groups if not shape_named(shapes[group[-1]]).is_container]
        streams.choice("covered pile", flat).append(next(numbers))
        wishes[needed] = replace(others, among="flat tops")
    groups += [[block] for block in range(needed + covers, count)]
    shapes += clutter_shapes(domain, streams, clutter, count - needed, covers)

    scene = empty_scene(domain, streams)

    def with_new_sizes() -> Scene:
        return replace(scene, blocks=bare_objects(domain, streams, wishes, shapes, towers, tumbled))

    fewest = needed + max(domain.distractors[0], covers)
    for tries in range(_SIGHT_TRIES):
        # A large block hides a small one under it in any layout, so sizes are drawn again too.
        # That is done seldom, or small blocks would become rare.
        if tries % _TRIES_WITH_SIZES == 0:
            scene = with_new_sizes()
        failures = 0
        while True:
            try:
                start = _laid_out(Arrangement.at_start(scene), groups, inside, streams)
                break
            except _NoRoom:
                if (failures := failures + 1) >= _WITH_ALL and len(wishes) > fewest:
                    wishes, shapes, groups, failures = wishes[:-1], shapes[:-1], groups[:-1], 0
                    streams.drawn["distractors"] = len(wishes) - needed
                elif failures == _CROWDED_TRIES:
                    raise
                scene = with_new_sizes()
        plain = replace(start.as_scene(), arm_start=arm_start(domain, streams, start))
        # A demonstration can look at a hidden top first, so a crowded table need not show them all.
        tops = [block for block, wish in enumerate(wishes) if wish.tops and tries < _TRIES_FOR_TOPS]
        if not _is_in_view(plain, needed, tops):
            continue
        painted = zip(plain.blocks, paint(domain, streams, wishes, needed, plain), strict=True)
        drawn = replace(
            plain, blocks=tuple(replace(b, color=color, faces=faces) for b, (color, faces) in painted)
        )
        named = (b for b in range(needed) if wishes[b].named or drawn.blocks[b].faces)
        if all(can_name(drawn, block) for block in named):
            return drawn
    if _is_in_view(plain, needed, ()):
        has_faces = any(shape_named(shape).has_glyphs for shape in shapes[:needed])
        cure = "colors, letters, digits or icons" if has_faces else "colors or objects"
        cure += ", or lower distractors" * (len(wishes) > needed)
        raise NoProblem("colors", f"what is in view cannot tell the objects apart; add {cure}")
    raise NoProblem(
        "workspace",
        f"in none of {_SIGHT_TRIES} scenes can the front camera read the goal's {needed} block(s),"
        " past the others and the arm; widen the workspace, lower distractors, or raise arm_start",
    )


def empty_scene(domain: Domain, streams: Streams) -> Scene:
    """The table, the robot and the style, with no objects and no `arm_start` yet."""
    boxes = domain.boxes
    xs, ys = [x for box in boxes for x in box.x], [y for box in boxes for y in box.y]
    return Scene(
        (),
        float(streams["table_height"].uniform(*domain.table_height)),
        Rectangle((min(xs), max(xs)), (min(ys), max(ys))),
        (),
        domain.table_height,
        boxes if len(boxes) > 1 else (),
        domain.eye,
        domain.robot,
        domain.servo_model,
        _dynamics(domain, streams),
        _style(domain, streams),
    )


def _dynamics(domain: Domain, streams: Streams) -> Dynamics:
    ranges, offsets = domain.dynamics, []
    gains, delay, friction = (
        low if low == high else float(streams[f"dynamics.{key}"].uniform(low, high))
        for key, (low, high) in ranges
        if key != "calibration_offset"
    )
    if any(ranges.calibration_offset):
        random = streams["dynamics.calibration_offset"]
        offsets = random.uniform(*ranges.calibration_offset, domain.robot.arm_joints).tolist()
    return Dynamics(gains, delay, friction, tuple(offsets))


def _style(domain: Domain, streams: Streams) -> Style:
    drawn: dict[str, Any] = dict(domain.style)
    for key, value in drawn.items():
        if isinstance(value, tuple):
            drawn[key] = value[0] if value[0] == value[1] else float(streams[f"style.{key}"].uniform(*value))
        elif isinstance(getattr(Style, key), bool):
            drawn[key] = bool(value and streams[f"style.{key}"].random() < value)
    return Style(**drawn)


def _stackable(wishes: list[Wish], towers: list[list[int]], may_be_covered: bool) -> list[Wish]:
    """What lies on or under another object needs a flat top, unless that other is a container."""
    for tower in towers:
        stacked = [
            b for b in tower if not any(shape_named(name).is_container for name in wishes[b].shapes or ())
        ]
        for block in stacked if stacked[1:] or may_be_covered else ():
            if wishes[block].among in ("graspable", "anything"):
                wishes[block] = replace(wishes[block], among="flat tops")
    return wishes


def _is_in_view(scene: Scene, needed: int, tops: Sequence[int]) -> bool:
    """Whether the front camera shows each needed object, and reads each of the tops, unless covered."""
    world = World.at_start(scene)
    start = world.arrangement
    return all(is_seen(world, block) for block in range(needed)) and all(
        start.covering(block) or up_face(start.poses[block]) in legible(start, block, world)
        for block in tops
        if start.form(block).shape.has_glyphs
    )


def _laid_out(
    unplaced: Arrangement, groups: list[list[int]], inside: Mapping[int, int], streams: Streams
) -> Arrangement:
    # Containers go first, since nothing that large fits between scattered objects.
    free = sorted((g for g in groups if g[0] not in inside), key=lambda g: not unplaced.form(g[0]).cavity)
    walls = sum(bool(unplaced.form(group[0]).cavity) for group in free)
    radii = [max(map(unplaced.radius, group)) for group in free]
    poses: dict[int, Pose] = {}

    def pile_up(group: list[int], x: float, y: float, floor: float) -> None:
        yaw = float(streams["yaw"].uniform(-math.pi, math.pi))
        for block in group:
            poses[block] = moved(unplaced.poses[block], (x, y, floor + unplaced.rise(block)), yaw)
            yaw, floor = yaw + float(streams["yaw"].uniform(-0.1, 0.1)), floor + unplaced.height(block)
        held = [each for each in groups if inside.get(each[0]) == group[0]]
        if held and (cavity := unplaced.form(group[0]).cavity):
            widest = max(unplaced.radius(block) for each in held for block in each)
            places = _places_in(cavity, len(held), widest, streams["contents"])
            for each, place in zip(held, places, strict=True):
                pile_up(each, *(rotation(poses[group[0]]) @ place + poses[group[0]][:3]).tolist())

    for group, (x, y) in zip(free, _scatter(unplaced.scene, radii, walls, streams), strict=True):
        pile_up(group, x, y, unplaced.scene.table_height)
    return replace(unplaced, poses=tuple(poses[block] for block in unplaced.blocks))


def _places_in(cavity: Cavity, count: int, radius: float, random: np.random.Generator) -> Array:
    """[count, 3] points on a container's floor, in its frame: one near the middle, or several in a ring."""
    if count == 1:
        offsets = random.uniform(-1, 1, (1, 2)) * cavity.radii[0] * _OFF_CENTRE
    else:
        angles = math.tau * (random.random() + np.arange(count) / count)
        offsets = np.column_stack([np.cos(angles), np.sin(angles)]) * radius / math.sin(math.pi / count)
    return np.column_stack([offsets + cavity.centre, np.full(count, cavity.floor)])


def _scatter(scene: Scene, radii: list[float], containers: int, streams: Streams) -> list[list[float]]:
    """Uniform centres for circles that must not touch. The first are those of so many containers."""
    nearest, sizes = max(scene.table.x[0], _BASE_REACH), np.array(radii)
    gaps = np.maximum(_GAP, _FROM_WALL * scene.scale * (np.arange(len(radii)) < containers))
    for _ in range(_LAYOUT_TRIES * (1 + 2 * containers)):
        centres = np.empty((len(radii), 2))
        for number, radius in enumerate(radii):
            x, y = (points := points_in(scene.workspace_boxes, streams["workspace"])).T
            apart = radius + sizes[:number] + (_GAP if number < containers else gaps[:number])
            distances = np.hypot(x - centres[:number, :1], y - centres[:number, 1:])
            is_free = (distances >= apart[:, None]).all(axis=0)
            if number < containers:
                inner = scene.table.shrunk(radius / 2)
                is_free &= (x - radius >= nearest) & (x == x.clip(*inner.x)) & (y == y.clip(*inner.y))
            if not is_free.any():
                break
            centres[number] = points[is_free.argmax()]
        else:
            return list(centres.tolist())
    if containers:
        raise _NoRoom(
            "workspace",
            f"{containers} container(s) of up to {2 * max(radii):.2g} m and {len(radii) - containers} other"
            " object(s) do not fit in the workspace; widen it, or lower container_width or distractors",
        )
    raise NoProblem(
        "workspace",
        f"{len(radii)} blocks of up to {max(radii) * math.sqrt(2):.3g} m do not fit in the workspace;"
        " widen it, or lower block_size or distractors",
    )


def points_in(boxes: Sequence[Rectangle], random: np.random.Generator) -> Array:
    """Uniform over the boxes together: where they overlap, only the first counts."""
    lows, highs = np.array([(box.x, box.y) for box in boxes]).transpose(2, 0, 1)
    if len(boxes) == 1:
        return random.uniform(lows[0], highs[0], (_SPOT_TRIES, 2))
    areas = np.prod(highs - lows + 1e-6, axis=1)  # a line or a point has a share too
    chosen = random.choice(len(boxes), _SPOT_TRIES, p=areas / areas.sum())
    points = random.uniform(lows[chosen], highs[chosen])
    inside = ((points[:, None] >= lows) & (points[:, None] <= highs)).all(axis=2)
    return np.asarray(points[inside.argmax(axis=1) == chosen])


def arm_start(domain: Domain, streams: Streams, start: Arrangement) -> tuple[float, ...]:
    """The joint angles at which the episode begins, with the hand above all objects."""
    x, y, z, yaw = (float(streams["arm_start"].uniform(*span)) for _, span in domain.start_ranges)
    raised = max(z, max(map(start.top, start.blocks)) + domain.robot.station.hand_above)
    angles = solve(domain.robot, np.array([[x, y, raised, yaw]]))
    if angles is None and raised > z:
        raise NoProblem(
            "table_height", "the hand cannot start above the tallest tower; lower it or the table"
        )
    if angles is None:
        raise NoProblem(
            "arm_start", f"the hand cannot reach x = {x:.2f}, y = {y:.2f}, z = {z:.2f} at yaw {yaw:.2f}"
        )
    return tuple(angles[0].tolist())
