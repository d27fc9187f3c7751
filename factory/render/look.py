"""How a scene is lit and painted. Nothing here changes where anything is."""

from dataclasses import dataclass

from blockfactory.planner.geometry import Vector

type Color = tuple[int, int, int]  # sRGB


@dataclass(frozen=True)
class Look:
    """Lights multiply sRGB values, so a surface whose lights add up to 1 shows its own colour."""

    sun_direction: Vector = (0.42, -0.40, 0.82)  # toward the light that casts shadows, from above
    sun: Vector = (0.41, 0.39, 0.35)  # its red, green and blue on a surface that faces it
    sky: Vector = (0.68, 0.69, 0.72)  # the light from all around, on a surface that faces up
    table: Color = (196, 172, 142)
    table_grain: Color = (150, 122, 94)
    block_wood: Color = (232, 202, 156)  # bare, along the blocks' edges
    stand: Color = (104, 110, 120)
    wall: Color = (138, 152, 170)
    floor: Color = (98, 106, 118)
