"""The one description of a robot that the planner, physics and the renderers all read."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from blockfactory.planner.geometry import Array, Vector, interpolate
from blockfactory.planner.robots.station import Station

LEFT, RIGHT, BODY = range(3)  # the parts of a robot whose contact forces are told apart
BELOW_GRIP = 0.0095  # from the grip down to the tips of the closed fingers, for every robot


@dataclass(frozen=True, eq=False)
class LinkShape:
    """A mesh or a box, fixed to a link."""

    origin: Array  # 4x4, in the link's frame
    mesh: Path | Array | None  # a file, or [triangles, 3, 3] corners
    size: Array  # the edge lengths in metres of the box, or of the box around the mesh
    centre: Array  # of that box, in the shape's own frame
    color: Vector | None = None  # red, green and blue from 0 to 1, unless the file has colours
    painted: bool = False  # `look.robot_color` replaces its colour


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body of the robot, with the joint that attaches it to its parent. Units are SI."""

    name: str
    parent: int  # an index into Robot.links; -1 for the base
    origin: Array  # 4x4, in the parent's frame, with the joint at zero
    joint: Literal["fixed", "revolute", "prismatic"]
    axis: Array
    mass: float
    centre_of_mass: Array
    inertia: Array  # xx, yy, zz, xy, xz, yz, about the centre of mass
    visuals: tuple[LinkShape, ...]
    collisions: tuple[LinkShape, ...]


@dataclass(frozen=True)
class Servos:
    """Position servos, with a value for each joint. Units are SI: N·m and radians, or N and metres."""

    stiffness: tuple[float, ...]
    damping: tuple[float, ...]  # the controller's, which counts toward `max_torque`
    viscous_friction: tuple[float, ...]  # the motor's, which with `max_torque` sets the top speed
    friction: tuple[float, ...]
    max_torque: tuple[float, ...]
    delay: float = 0.0  # seconds before a command takes effect
    backlash: float = 0.0  # how far a target moves back before the joint follows

    @property
    def lag(self) -> Array:
        """The time constant with which each joint follows its target, in seconds."""
        return np.add(self.damping, self.viscous_friction) / self.stiffness


@dataclass(frozen=True, eq=False)
class Jaws:
    """A gripper with two fingers, which close along the hand's y axis. Its z axis points out between them.

    A command runs from 0 (open) to 1 (closed), and moves all the gripper's joints in proportion.
    """

    grip_offset: float  # from the hand's origin to the grip, which is BELOW_GRIP short of the closed tips
    open: Array  # each of its joints' positions at the command 0
    closed: Array
    servos: Servos
    armature: Array  # the motors' inertia as felt at each joint
    coupled: bool  # a mechanism keeps the joints in proportion, even under load
    sides: tuple[int, ...]  # LEFT, RIGHT or BODY, for each link after the hand
    pads: Array  # [commands, 2]: the y of the left and the right pad, at evenly spaced commands
    speed: float  # m/s at which each pad closes on the middle
    half_thickness: float  # of the closed tips, along the hand's x axis
    half_width: float  # and along y
    slim_length: float  # further from the tips, the fingers thicken
    room: float  # how far an open finger reaches from the middle of a block, with a little air
    lowest: float = 0.012  # the grip's least height above a block's underside, so that the tips stay clear
    friction: float = 1.0  # of the fingers, against anything
    ready: float = 0.0  # the command to which a demonstration opens it
    command_speed: float | None = None  # strokes a second at which a demonstration closes it; None for a jump

    @cached_property
    def _table(self) -> list[list[float]]:
        """Commands, and the opening and middle at each."""
        left, right = self.pads.T
        return [
            each.tolist() for each in (np.linspace(0, 1, len(left)), (left - right) / 2, (left + right) / 2)
        ]

    @cached_property
    def _by_opening(self) -> Array:
        return np.array(self._table)[:, ::-1].copy()

    @cached_property
    def travel(self) -> float:
        """How far each pad is from the middle when a demonstration has opened them, in metres."""
        return self.opening_at(self.ready)

    @property
    def couplings(self) -> list[tuple[float, float]]:
        """For each later joint, an offset and a factor on the first's position; none if uncoupled."""
        factors = (self.closed - self.open) / (self.closed[0] - self.open[0])
        pairs = zip((self.open - factors * self.open[0]).tolist(), factors.tolist(), strict=True)
        return list(pairs)[1:] if self.coupled else []

    def opening_at(self, command: float) -> float:
        """Half the gap between the pads, in metres."""
        return float(interpolate(command, *self._table[:2]))

    def command_for(self, opening: Array | float) -> Array:
        """The inverse of `opening_at`."""
        return np.asarray(np.interp(opening, self._by_opening[1], self._by_opening[0]))

    def middle(self, opening: float) -> float:
        """The y midway between the pads at that opening. It is zero unless one jaw is fixed."""
        _, openings, middles = self._table
        return float(interpolate(opening, openings[::-1], middles[::-1]))

    def seconds(self, distance: float) -> float:
        """How long after a command each pad has moved that many metres."""
        return self.servos.delay + distance / self.speed


@dataclass(frozen=True)
class Columns:
    """How LeRobot datasets of the real robot name and store its joints."""

    robot_type: str
    names: tuple[str, ...]  # the arm's joints, then the gripper
    aliases: tuple[str, ...] = ()  # words that other datasets of it have in their `robot_type`
    degrees: bool = False
    gripper: tuple[float, float] = (0.0, 1.0)  # open and closed
    # LeRobot's recorder makes them. The gripper's range is then fixed, and a dataset shows no other columns.
    plain: bool = False


@dataclass(frozen=True, eq=False)
class Robot:
    """A robot's links, limits, servos, gripper and defaults, in SI units.

    Arrays with a value for each joint list the arm's joints, then the gripper's, in link order.
    """

    name: str  # as a recipe has it
    title: str  # as a sentence has it
    links: tuple[Link, ...]  # the gripper's follow the hand, and the arm's precede it
    hand: int  # the link that carries the fingers
    jaws: Jaws
    servos: Servos  # of the arm's joints, as are the next six
    armature: Array  # the motors' inertia as felt at each joint
    limits: Array  # [2, arm joints]: lower and upper
    max_velocity: Array
    max_acceleration: Array
    rest: Array  # the posture, with the hand down, that inverse kinematics starts from
    spare: Array  # 1 for the joints that inverse kinematics keeps near the posture
    swing: Array  # how far that posture turns each joint for each radian of the grip's bearing from the base
    max_contact_force: float  # newtons: on each finger, on the rest of the robot, and on all together
    columns: Columns
    station: Station
    credit: str = ""  # for its meshes, as a dataset's card gives it
    sags: bool = False  # its controller does not make up for gravity
    resolution: float = 0.0  # radians in one step of its encoders and targets; 0 if they are continuous
    pace: float = 1.0  # of a demonstration, as a share of the fastest
    cruise: float = math.inf  # rad/s that no joint passes in a demonstration
    press: float = 0.001  # metres by which the tips are sent into a block, to press on it
    learned: bool = False  # the shipped learned primitives were trained with it

    def __reduce__(self) -> tuple[object, tuple[str]]:
        """A plan that comes from another process refers to this process's description, not to a copy."""
        from blockfactory.planner.robot import robot_named

        return robot_named, (self.name,)

    def __deepcopy__(self, _: object) -> "Robot":
        return self

    @cached_property
    def arm_joints(self) -> int:
        return len(self.rest)

    @cached_property
    def lower(self) -> Array:
        """Every joint's lowest position."""
        return np.append(self.limits[0], np.minimum(self.jaws.open, self.jaws.closed))

    @cached_property
    def upper(self) -> Array:
        """Every joint's highest position."""
        return np.append(self.limits[1], np.maximum(self.jaws.open, self.jaws.closed))

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """LEFT, RIGHT or BODY, for each link."""
        return (BODY,) * (self.hand + 1) + self.jaws.sides

    @property
    def is_painted(self) -> bool:
        """Whether a recipe can choose its colour."""
        return any(shape.painted for link in self.links for shape in link.visuals)

    def observe(self, joints: Array) -> Array:
        """Joint positions in the action's terms: the arm, then the gripper from 0 (open) to 1 (closed)."""
        jaws, arm = self.jaws, self.arm_joints
        shares = ((joints[..., arm:] - jaws.closed) / (jaws.open - jaws.closed)).mean(axis=-1, keepdims=True)
        return np.concatenate([joints[..., :arm], np.clip(1 - shares, 0, 1)], axis=-1)

    def opening(self, joints: Array) -> float:
        """Half the gap between the pads in one configuration, in metres."""
        jaws = self.jaws
        fingers = zip(
            joints.tolist()[self.arm_joints :], jaws.open.tolist(), jaws.closed.tolist(), strict=True
        )
        shares = [(now - opened) / (closed - opened) for now, opened, closed in fingers]
        return jaws.opening_at(sum(shares) / len(shares))

    def joint_targets(self, actions: Array) -> Array:
        """Every joint's position, the gripper's too, for joint-space actions: the inverse of `observe`."""
        jaws, arm = self.jaws, self.arm_joints
        fingers = jaws.closed + (1 - actions[..., arm:].astype(float)) * (jaws.open - jaws.closed)
        return np.concatenate([actions[..., :arm], fingers], axis=-1)

    def with_opening(self, angles: Array, opening: Array | float) -> Array:
        """[n, joints] positions, for [n, arm joints] angles and one opening or one for each row."""
        jaws, arm, joints = self.jaws, self.arm_joints, np.empty((len(angles), len(self.lower)))
        joints[:, :arm] = angles
        joints[:, arm:] = jaws.closed + (1 - jaws.command_for(opening)[..., None]) * (jaws.open - jaws.closed)
        return joints

    def quantised(self, rows: Array) -> Array:
        """Joint-space states or actions, rounded to the steps of the robot's encoders."""
        if not self.resolution:
            return rows
        return (np.rint(rows / self._steps) * self._steps + 0.0).astype(rows.dtype, copy=False)

    @cached_property
    def _steps(self) -> Array:
        stroke = abs(self.jaws.open[0] - self.jaws.closed[0])
        return np.array([*[self.resolution] * self.arm_joints, 1 / round(stroke / self.resolution)])
