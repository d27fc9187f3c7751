"""The space inside a container."""

import math
from dataclasses import dataclass

from blockfactory.planner.geometry import Array, interpolate


@dataclass(frozen=True)
class Cavity:
    """It is open toward +z. Lengths are in metres, in the container's frame."""

    levels: tuple[float, ...]  # rising values of z, from the floor to the rim
    radii: tuple[float, ...]  # at each, from the middle to the wall along y
    longer: float | None = None  # by how much more a rectangular one reaches along x; None if it is round
    centre: tuple[float, float] = (0.0, 0.0)

    @property
    def floor(self) -> float:
        return self.levels[0]

    @property
    def rim(self) -> float:
        return self.levels[-1]

    @property
    def area(self) -> float:
        """Of its opening."""
        radius = self.radii[-1]
        return math.pi * radius**2 if self.longer is None else 4 * radius * (radius + self.longer)

    def off_centre(self, x: float, y: float) -> float:
        """The radius at which the wall would pass through a point."""
        x, y = x - self.centre[0], y - self.centre[1]
        return math.hypot(x, y) if self.longer is None else max(abs(x) - self.longer, abs(y))

    def inset(self, x: float, y: float, z: float) -> float:
        """How far a point is inside the wall at its height, or at the nearer of floor and rim."""
        return interpolate(z, self.levels, self.radii) - self.off_centre(x, y)

    def admits(self, points: Array, clearance: float) -> bool:
        """Whether all the [n, 3] points are that far inside the wall."""
        return all(self.inset(*point) >= clearance for point in points[:: len(points) // 100 + 1].tolist())

    def level_for(self, radius: float) -> float:
        """The lowest z at which the wall is that far from the middle."""
        return self.floor if radius <= self.radii[0] else interpolate(radius, self.radii, self.levels)
