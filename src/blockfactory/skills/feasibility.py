"""Refuses, before any work, a skill and a domain that cannot make problems together."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

import numpy as np

from blockfactory.planner.geometry import Rectangle
from blockfactory.planner.ik import solve, tilt_at
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.robots.description import Robot
from blockfactory.planner.scene import MAX_BLOCKS
from blockfactory.planner.shapes.form import Handling
from blockfactory.skills.axes.appearance import UNPAINTED
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.naming import listed
from blockfactory.skills.objects import graspable_rests
from blockfactory.skills.painting import Wish
from blockfactory.skills.primitives.flip import LEAST_FRICTION
from blockfactory.skills.primitives.pick import MOST_TILT, widest_grasp
from blockfactory.skills.skill import NoProblem, Skill, Streams

_HEADROOM = 0.05  # above the highest block, for the hand to come and go
_TRIALS, _HARD_TRIALS = 12, 2
_SNUG = 0.85  # of the widest rim
STEADY = 0.75  # of the friction that would tip a sliding block over


@dataclass(frozen=True)
class SkillKey:
    """A skill as a key, since its parameters may hold maps."""

    kind: type[Skill]
    parameters: str
    skill: Skill = field(compare=False)

    @classmethod
    def of(cls, skill: Skill) -> "SkillKey":
        return cls(type(skill), skill.model_dump_json(), skill)


def check_feasible(skill: Skill, domain: Domain) -> None:
    """Raises `NoProblem`, naming the key at fault, if the skill cannot make problems in the domain."""
    count = skill.most_blocks + domain.distractors[1]
    if count > MAX_BLOCKS:
        raise NoProblem(
            "distractors",
            f"{domain.distractors[1]} distractors and the {skill.most_blocks} block(s) of `{skill.name}`"
            f" make {count}; a scene holds at most {MAX_BLOCKS}",
        )
    _check_robot(domain)
    _check_physics(skill, domain)
    _check_trials(SkillKey.of(skill), domain)


@lru_cache(maxsize=1024)  # most edits in the studio, and most arms of an experiment, leave the scenes alone
def _check_trials(key: SkillKey, domain: Domain) -> None:
    skill = key.skill
    if not (equipment := skill.equipment(domain)):
        _check_meshes(skill, domain)
    check_reach(skill, domain)
    crowded = domain.model_copy(
        update={"distractors": (min(domain.distractors[0], 1), domain.distractors[1])}
    )
    for trial in range(_TRIALS):
        skill.draw(domain, _Crowded(f"feasibility {trial}"))
        if skill.handles != "graspable" and not (skill.own_shapes or equipment):
            _check_room(crowded, skill.handles, skill.most_blocks, trial)
    for (narrow, its_domain), trial in product(skill.hardest(domain), range(_HARD_TRIALS)):
        narrow.draw(its_domain, Streams(f"feasibility {trial}"))


class _Crowded(Streams):
    """Always gives the most distractors."""

    def integer(self, name: str, span: tuple[int, int]) -> int:
        return super().integer(name, (span[1], span[1]) if name == "distractors" else span)


@lru_cache(maxsize=1024)  # entries share their regions
def _check_room(domain: Domain, kind: Handling, blocks: int, trial: int) -> None:
    """Blocks that start in a tower need room to lie apart too."""
    largest = {axis: (getattr(domain, axis)[1],) * 2 for axis in ("block_size", "block_aspect")}
    wishes = [Wish(among=kind, named=False)] * blocks
    draw_scene(domain.model_copy(update=largest), _Crowded(f"feasibility {trial}"), [1] * blocks, 0, wishes)


def _check_meshes(skill: Skill, domain: Domain) -> None:
    """A mesh comes in one size, so one that does not suit would be left out without a word."""
    robot, widest = domain.robot, widest_grasp(domain.robot)
    rims = [cavity.radii[-1] for name in skill.own_shapes if (cavity := domain.extreme(name, 1).cavity)]
    for form in (domain.extreme(name, 1) for name in domain.objects):
        if not form.is_fixed or not form.is_among(skill.handles):
            continue
        what = f"the {form.shape.noun} ({' x '.join(f'{100 * edge:.1f}' for edge in form.size)} cm)"
        rests = graspable_rests(form, robot)
        if skill.handles == "flat tops":
            rests = [rest for rest in rests if rest == form.shape.rests(form.size)[0]]
        if not rests and not skill.only_pushes:
            width = sorted(form.size)[1]
            fix = (
                f"Multiply its `scale` by {0.9 * widest / width:.2f}"
                if width > widest
                else "Try another `up`"
            )
            raise NoProblem(
                "objects",
                f"the {robot.title} finds no grasp on {what}: its fingers need two facing sides that are at"
                f" most {100 * widest:.1f} cm apart. {fix}, list it under `clutter`, or only `push` it",
            )
        if rims and rests and min(form.radius(rest.pose) for rest in rests) > max(rims) * _SNUG:
            kinds = listed(skill.own_shapes, "or")
            raise NoProblem(
                "objects", f"{what} fits in no {kinds}; raise container_width, or lower its `scale`"
            )
        if rims and skill.most_blocks == 2:
            _check_alone(skill, domain, form.shape.name)


def _check_alone(skill: Skill, domain: Domain, shape: str) -> None:
    """Whether some container of a skill about one object suits that one, which others would stand in for."""
    alone = domain.model_copy(update={"objects": (shape,), "distractors": (0, 0)})
    try:
        skill.draw(alone, Streams("feasibility"))
    except NoProblem as error:
        if error.axis == "containers":
            raise


def _check_robot(domain: Domain) -> None:
    robot, station = domain.robot, domain.robot.station
    if station.is_on_table and domain.table_height[1] > 0:
        cause = f"the {robot.title} stands on the table, which cannot be above its base"
        raise NoProblem("table_height", f"{cause}; below 0, it stands on a riser")
    if (nearest := min(box.x[0] for box in domain.boxes)) < (least := station.nearest_and_farthest[0]):
        raise NoProblem("workspace", f"x = {nearest:g} is off the table or at its edge; start from {least:g}")
    if domain.dynamics.friction != (1, 1) and not any(domain.servo_model.friction):
        cause = f"the {robot.title}'s joints have no dry friction to multiply"
        raise NoProblem("dynamics.friction", f"{cause}; give them some with `robot.friction`, in N·m")
    if domain.look.robot_color != (UNPAINTED,) and not robot.is_painted:
        raise NoProblem("look.robot_color", f"the {robot.title} has no printed parts to colour")


def _check_physics(skill: Skill, domain: Domain) -> None:
    widest = widest_grasp(domain.robot)
    if skill.must_grasp and domain.block_size[1] > widest:
        raise NoProblem(
            "block_size",
            f"`{skill.name}` lifts blocks here, and the hand cannot grasp one wider than {widest:.3g} m;"
            " lower block_size, or use it with skills that keep blocks on the table",
        )
    if skill.flips and domain.friction[0] < LEAST_FRICTION:
        raise NoProblem(
            "friction",
            f"`{skill.name}` flips blocks, and with a friction below {LEAST_FRICTION:g} a block slides away"
            f" instead of tipping; raise friction from {domain.friction[0]:g}",
        )


def check_reach(skill: Skill, domain: Domain) -> None:
    """Reach is a ring about the base, so each box's corners and its nearest point decide."""
    levels = max(skill.most_levels, 2 if skill.covered else 1)
    lowest = domain.table_height[0] + domain.block_size[0] / 2
    stacked = (domain.extreme(name, 1) for name in domain.objects)
    edge = max(
        [domain.block_size[1], *(f.heights[0] for f in stacked if f.is_fixed and f.is_among(skill.handles))]
    )
    top = domain.table_height[1] + levels * edge
    robot, highest = domain.robot, top + _HEADROOM * domain.robot.station.scale
    points = [point for box in domain.boxes for point in _extremes(box)]
    for (x, y), z in product(points, (lowest, highest)):
        tower = f" above a tower of {levels}" if z == highest and levels > 1 else ""
        _reach(robot, "workspace", Grip(x, y, z, 0.0), tower)
    start = domain.start_ranges
    for (x, y), z, yaw in product(_extremes(Rectangle(start.x, start.y)), set(start.z), set(start.yaw)):
        _reach(robot, "arm_start", Grip(x, y, z, yaw), f" and yaw {yaw:g}")
    for x, y in points:
        if (tilt := tilt_at(robot, Grip(x, y, lowest, 0.0))) > MOST_TILT:
            raise NoProblem("workspace", _too_tilted(robot, tilt, f"a block at x = {x:g}, y = {y:g}"))
    for x, y in (box.centre for box in domain.boxes):
        if (tilt := tilt_at(robot, Grip(x, y, top - domain.block_size[1] / 2, 0.0))) > MOST_TILT:
            tower = f"the top of a tower of {levels}, at height {top:.2f}"
            raise NoProblem("block_size", _too_tilted(robot, tilt, tower) + "; use fewer or smaller blocks")


def _too_tilted(robot: Robot, tilt: float, what: str) -> str:
    return (
        f"the {robot.title} must tilt its hand by {math.degrees(tilt):.0f} degrees to reach {what}, and"
        f" beyond {math.degrees(MOST_TILT):.0f} it cannot set a block down flat"
    )


def _extremes(box: Rectangle) -> list[tuple[float, float]]:
    return list(dict.fromkeys([box.nearest(0, 0), *product(box.x, box.y)]))


def _reach(robot: Robot, axis: str, grip: Grip, where: str) -> None:
    if solve(robot, np.array([grip])) is None:
        is_near = np.hypot(grip.x, grip.y) < 0.9 * robot.station.workspace.centre[0]
        fault = "too near the base" if is_near else "too far from the base"
        raise NoProblem(
            axis,
            f"the arm cannot reach x = {grip.x:g}, y = {grip.y:g} at height {grip.z:.2f}{where} with its hand"
            f" pointing down: it is {fault}",
        )


def check_disturbable(domain: Domain) -> None:
    """Raises `NoProblem` if a disturbance would roll every block, however it lay and was pushed."""
    shortest, longest = domain.block_aspect
    most = STEADY * max(math.hypot(longest, 1), math.sqrt(2) / shortest)
    if domain.friction[0] > most:
        cause = f"above {most:.2f} a disturbance would roll a block, and not slide it"
        raise NoProblem("friction", f"{cause}; lower it, or drop `disturbances`")
