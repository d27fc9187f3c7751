"""What is on the table when an episode starts, and where everything is at one instant."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from blockfactory.planner.geometry import Array, Pose, Rectangle, Vector
from blockfactory.planner.robot import FIRST_ROBOT, panda, robot_named
from blockfactory.planner.robots.description import Robot, Servos
from blockfactory.planner.shapes.form import Form, form_of
from blockfactory.planner.shapes.registry import DEFAULT_SHAPE
from blockfactory.planner.shapes.shape import Traits

MAX_BLOCKS = 16

# Colour names and their sRGB values.
COLORS: dict[str, tuple[int, int, int]] = {
    "red": (208, 36, 36),
    "orange": (244, 124, 20),
    "yellow": (246, 208, 30),
    "green": (36, 150, 60),
    "blue": (30, 84, 208),
    "purple": (124, 52, 176),
    "pink": (246, 130, 184),
    "cyan": (40, 196, 214),
    "black": (34, 34, 38),
    "white": (242, 242, 238),
}


POSITION_TOLERANCE = 0.01  # metres, at a station's `scale` of 1
FULL_SPEED = 0.5  # m/s: the peak of each of the hand's strokes


@dataclass(frozen=True)
class Block:
    """One rigid object of a scene, whatever its shape."""

    size: Vector  # the edges in metres of the box around it, along its own axes
    color: str  # a key of COLORS; empty for a mesh with colours of its own
    faces: tuple[str, ...]  # any glyphs, on +x, -x, +y, -y, +z, -z; on the four sides their top is +z
    mass: float  # kg
    friction: float  # against the table and other objects
    pose: Pose  # of that box's centre, at the start
    shape: str = DEFAULT_SHAPE
    material: str | None = None  # a container's
    traits: Traits | None = None  # of equipment, such as a rack's rows

    @cached_property
    def form(self) -> Form:
        return form_of(self.shape, self.size, self.traits)


@dataclass(frozen=True)
class Dynamics:
    """How one episode's arm departs from its robot's servo model: a draw of the axis `dynamics`."""

    gains: float = 1.0  # a factor on the stiffness
    delay: float = 0.0  # more seconds
    friction: float = 1.0  # a factor
    calibration_offset: tuple[float, ...] = ()  # radians by which each joint is beyond its reading


@dataclass(frozen=True)
class Style:
    """How one episode's demonstrator moves: a draw of the axis `style`."""

    speed: float = 1.0  # a factor on its moves through the air
    approach_speed: float = FULL_SPEED  # m/s at most, at the end of each
    start_spread: float = 0.0  # it has had its effect on `Scene.arm_start`
    grasp_offset: float = 0.0  # metres along the pads; lengths and speeds are for a `scale` of 1
    grasp_depth: float = 0.0
    jaw_clearance: float = 0.0
    grasp_tilt: float = 0.0  # degrees
    carry_height: float = 0.0
    missed_grasp: bool = False
    slip: bool = False
    misaligned: bool = False


@dataclass(frozen=True)
class Takeover:
    """Where a policy left everything, at rest, for an episode that starts there."""

    joints: tuple[float, ...]  # the arm's angles, then the positions of the gripper's joints
    gripper: float  # its command, which squeezes what it holds
    poses: tuple[Pose, ...]  # one for each block

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Takeover":
        return cls(tuple(data["joints"]), data["gripper"], tuple(map(tuple, data["poses"])))


@dataclass(frozen=True)
class Scene:
    """All that physics depends on, apart from the actions."""

    blocks: tuple[Block, ...]
    table_height: float  # z of the table top
    workspace: Rectangle  # where the centres of blocks start and are put
    arm_start: tuple[float, ...]  # joint angles; the gripper starts open, unless its command follows them
    table_range: tuple[float, float] = (0.0, 0.0)  # what the table's height was drawn from
    boxes: tuple[Rectangle, ...] = ()  # the parts of a workspace that has several; `workspace` bounds them
    eye: Vector | None = None  # the camera that faces are read from; by default one that frames this scene
    robot: Robot = field(default_factory=panda)
    servo_model: Servos | None = None  # of the arm; by default the robot's own
    dynamics: Dynamics = field(default_factory=Dynamics)
    style: Style = field(default_factory=Style)
    # A correction's first state. `blocks` and `arm_start` stay the problem's, which goals count from.
    takeover: Takeover | None = None
    finger_friction: float | None = None  # in place of the gripper's own

    @property
    def table(self) -> Rectangle:
        return self.robot.station.table

    @property
    def scale(self) -> float:
        """The factor on clearances and tolerances that suits the robot."""
        return self.robot.station.scale

    @property
    def tolerance(self) -> float:
        """Metres within which a block counts as being at a place."""
        return POSITION_TOLERANCE * self.scale

    @property
    def servos(self) -> Servos:
        """The arm's servos as they are in this episode."""
        model, drawn = self.servo_model or self.robot.servos, self.dynamics
        return replace(
            model,
            stiffness=tuple(each * drawn.gains for each in model.stiffness),
            friction=tuple(each * drawn.friction for each in model.friction),
            delay=model.delay + drawn.delay,
        )

    @property
    def offsets(self) -> Array:
        """[arm joints + 1]: a true joint-space state less its reading, and a target less its command."""
        return np.array([*(self.dynamics.calibration_offset or [0.0] * self.robot.arm_joints), 0.0])

    @property
    def start(self) -> Array:
        """The true joint-space state as an episode starts."""
        if self.takeover:
            return np.array([*self.takeover.joints[: self.robot.arm_joints], self.takeover.gripper])
        return np.array([*self.arm_start, self.robot.jaws.ready][: self.robot.arm_joints + 1])

    @property
    def first_joints(self) -> Array:
        """Every joint's position as an episode starts, the gripper's too."""
        return np.array(self.takeover.joints) if self.takeover else self.robot.joint_targets(self.start)

    @property
    def first_blocks(self) -> tuple[Block, ...]:
        """The blocks at the poses of an episode's first frame."""
        if self.takeover is None:
            return self.blocks
        return tuple(replace(b, pose=pose) for b, pose in zip(self.blocks, self.takeover.poses, strict=True))

    def links_of(self, block: int) -> range:
        """The slots of the whole object that a block belongs to. A rigid one has one."""
        link = self.blocks[block].form.shape.link
        first = block - link.number if link else block
        return range(first, first + (link.links if link else 1))

    @property
    def objects(self) -> list[int]:
        """A slot for each object. Of a flexible one it is the first link's."""
        return [block for block in range(len(self.blocks)) if block == self.links_of(block)[0]]

    def middle_of(self, block: int) -> int:
        """The slot that tells where a block's object is: its own, or a flexible one's middle link."""
        links = self.links_of(block)
        return links[len(links) // 2]

    def with_links(self, blocks: Iterable[int]) -> set[int]:
        """Those blocks, and the other links of any that is flexible."""
        return {link for block in blocks for link in self.links_of(block)}

    def sensed(self, joints: Array) -> Array:
        """What the encoders read at true [..., joints] positions: the arm, then the gripper from 0 to 1."""
        states = self.robot.observe(joints)
        return self.robot.quantised(states - self.offsets if self.dynamics.calibration_offset else states)

    @property
    def workspace_boxes(self) -> tuple[Rectangle, ...]:
        """The workspace's parts, or the whole as its one part."""
        return self.boxes or (self.workspace,)

    def outside_workspace(self, x: float, y: float) -> float:
        """How many metres a point lies outside the workspace; zero inside it."""
        return min(box.distance(x, y) for box in self.workspace_boxes)

    def to_json(self) -> dict[str, Any]:
        named: dict[str, Any] = asdict(replace(self, robot=cast(Robot, self.robot.name)))  # or it is copied
        if self.dynamics == Dynamics():
            del named["dynamics"]
        if self.style == Style():
            del named["style"]
        blocks = (block | {"traits": block["traits"] and dict(block["traits"])} for block in named["blocks"])
        return _without_none(named | {"blocks": list(map(_without_none, blocks))})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Scene":
        blocks = tuple(Block(**_with_tuples(block)) for block in data["blocks"])
        return cls(
            blocks,
            data["table_height"],
            Rectangle.from_json(data["workspace"]),
            tuple(data["arm_start"]),
            tuple(data["table_range"]),
            tuple(map(Rectangle.from_json, data.get("boxes", ()))),
            tuple(data["eye"]) if "eye" in data else None,
            robot_named(data.get("robot", FIRST_ROBOT)),
            Servos(**_with_tuples(data["servo_model"])) if "servo_model" in data else None,
            Dynamics(**_with_tuples(data.get("dynamics", {}))),
            Style(**data.get("style", {})),
            Takeover.from_json(data["takeover"]) if "takeover" in data else None,
            data.get("finger_friction"),
        )


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    items = (
        (key, list(value.items()) if isinstance(value, dict) else value) for key, value in values.items()
    )
    return {key: tuple(value) if isinstance(value, list) else value for key, value in items}


@dataclass(frozen=True, eq=False)
class State:
    """Where everything is at one instant."""

    joints: Array  # the arm's angles, then the positions of the gripper's joints
    block_poses: Array  # one pose for each of the scene's blocks
    # What a running simulation also tells, in newtons: `Readings.touch` and `Readings.peak_push`.
    touch: Array = field(default_factory=lambda: np.zeros(9))
    push: float = 0.0
