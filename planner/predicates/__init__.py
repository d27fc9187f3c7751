"""The facts that goals are made of. Each can be tested, and can suggest how to make itself true."""

from blockfactory.planner.predicates.base import (
    Glyph,
    Goal,
    Point,
    Predicate,
    Slot,
    goal_from_json,
    goal_to_json,
)
from blockfactory.planner.predicates.facing import Aligned, Flipped, Found, Shows, Spells, Turned
from blockfactory.planner.predicates.places import (
    SIDES,
    Across,
    At,
    Beside,
    InArea,
    NextTo,
    Offset,
    On,
    OnTable,
    Side,
    Stays,
    Ungrasped,
)

__all__ = [
    "SIDES",
    "Across",
    "Aligned",
    "At",
    "Beside",
    "Flipped",
    "Found",
    "Glyph",
    "Goal",
    "InArea",
    "NextTo",
    "Offset",
    "On",
    "OnTable",
    "Point",
    "Predicate",
    "Shows",
    "Side",
    "Slot",
    "Spells",
    "Stays",
    "Turned",
    "Ungrasped",
    "goal_from_json",
    "goal_to_json",
]
