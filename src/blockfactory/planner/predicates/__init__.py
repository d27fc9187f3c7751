"""The facts that goals are made of. Each can be tested, and can suggest how to make itself true."""

from blockfactory.planner.predicates.base import (
    Glyph,
    Goal,
    Point,
    Predicate,
    Slot,
    aimed,
    goal_from_json,
    goal_to_json,
    held_at_end,
)
from blockfactory.planner.predicates.changes import InPlaceOf, Inverted, Oriented, Shifted
from blockfactory.planner.predicates.containing import In, OutOf
from blockfactory.planner.predicates.facing import (
    Aligned,
    Flipped,
    Found,
    ReadsTop,
    Shows,
    Spells,
    SpellsFound,
    Turned,
    Unflipped,
)
from blockfactory.planner.predicates.figures import InCircle, InRow
from blockfactory.planner.predicates.holding import Lifted
from blockfactory.planner.predicates.laying import EndOn, LaidIn
from blockfactory.planner.predicates.places import (
    SIDES,
    Across,
    At,
    Beside,
    Clear,
    InArea,
    NextTo,
    Offset,
    On,
    OnTable,
    Side,
    Stays,
    Ungrasped,
)
from blockfactory.planner.predicates.relations import Atop, Bridges, Grouped, NearArea, PutBack, ToSide
from blockfactory.planner.predicates.slotting import InSlot
