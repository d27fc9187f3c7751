"""How a robot is usually set up: its table, its blocks and its cameras. A recipe's defaults follow it."""

from dataclasses import dataclass
from functools import cached_property

from blockfactory.planner.geometry import Rectangle, Vector

TABLE_DEPTH, TABLE_WIDTH, TABLE_THICKNESS = 0.7, 1.2, 0.04


@dataclass(frozen=True)
class Station:
    """Lengths are in metres in the base frame, and angles in degrees. The defaults suit a full-size arm."""

    table_edge: float = 0.15  # the x of the table's back edge. Behind the base, the robot stands on the table
    workspace: Rectangle = Rectangle((0.35, 0.65), (-0.25, 0.25))  # noqa: RUF009 (it is frozen)
    table_height: tuple[float, float] = (-0.02, 0.02)
    block_size: tuple[float, float] = (0.03, 0.05)
    vials: tuple[int, ...] = (2, 5, 15, 50)  # millilitres: those that it can carry upright
    rack_clearance: tuple[float, float] = (0.002, 0.004)
    tubing_length: tuple[float, float] = (0.22, 0.28)
    start: Vector = (0.4, 0.0, 0.33)  # of the grip
    scale: float = 1.0  # a factor on the planner's clearances and the goals' tolerances
    levels: int = 5  # of the tower that the front camera always has room for
    fps: int = 20
    picture: tuple[int, int] = (224, 224)  # width and height
    front_fov: float = 20.0  # across the picture's shorter side, as are the others
    front_pitch: float = 29.0
    wrist_position: Vector = (0.06, 0.0, 0.036)  # in the hand's frame: beside it, away from the base
    wrist_tilt: float = 13.0
    wrist_fov: float = 88.0
    side_position: Vector | None = None  # of a second fixed camera, with the front one's lens
    camera_keys: tuple[tuple[str, str], ...] = ()  # the columns of the cameras that are not named after them

    @cached_property
    def table(self) -> Rectangle:
        edge = self.table_edge
        return Rectangle((edge, round(edge + TABLE_DEPTH, 9)), (-TABLE_WIDTH / 2, TABLE_WIDTH / 2))

    @property
    def nearest_and_farthest(self) -> tuple[float, float]:
        """The range of x that a workspace may have, clear of the table's edges and of the base."""
        return round(max(self.table_edge, 0) + 0.05, 9), round(self.table.x[1] - 0.05, 9)

    @property
    def is_on_table(self) -> bool:
        """If not, the robot has a stand of its own, and the table may be higher than its base."""
        return self.table_edge < 0

    @property
    def target(self) -> Vector:
        """What fixed cameras look at by default."""
        return *self.workspace.centre, 0.1 * self.scale

    @property
    def hand_above(self) -> float:
        """The hand starts higher than was drawn, rather than nearer than this to the tallest tower."""
        return round(0.08 * self.scale, 9)
