"""What a predicate is, and how a goal is stored."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any, ClassVar

from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Pose, Vector
from blockfactory.planner.scene import Scene
from blockfactory.planner.shapes.form import Handling

type Goal = tuple["Predicate", ...]
# In a goal that a recipe states, a Slot is written as a block's name, and a Glyph is painted on that block.
Slot = Annotated[int, "block"]
Glyph = Annotated[str, "glyph"]
Point = Annotated[tuple[float, float], "x, y"]  # a point, where a plain pair of floats is read as a range


@dataclass(frozen=True)
class Predicate(ABC):
    """A fact about `block`. Fields hold numbers, text and tuples of them, so that goals can be stored."""

    kinds: ClassVar[dict[str, type["Predicate"]]] = {}
    allows_grasp: ClassVar[bool] = True
    handles: ClassVar[Handling] = "boxes"  # what the blocks that it mentions must be
    in_hand: ClassVar[bool] = False  # it is met with the block still held
    is_loose: ClassVar[bool] = False  # the block may be let go above its place, and come to lie anyhow
    is_fitted: ClassVar[bool] = False  # the block goes into a hole that is barely wider
    needs_equipment: ClassVar[bool] = False  # which only its own skill brings, so a recipe cannot state it

    block: Slot

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_") and ABC not in cls.__bases__:
            Predicate.kinds[cls.__name__] = cls

    @property
    def references(self) -> tuple[int, ...]:
        """The blocks that must be in place first."""
        return ()

    @property
    def words(self) -> str | None:
        """Where or how it leaves the block, for a step's sentence. `{0}` stands for block 0."""
        return None

    def words_in(self, scene: Scene) -> str | None:
        """The same, for a fact whose words depend on the shapes."""
        return self.words

    @abstractmethod
    def holds(self, arrangement: Arrangement) -> bool:
        """Whether the fact is true with the blocks at these poses."""

    def aims(self, scene: Scene) -> Goal:
        """What a demonstration brings about to make it true: narrower facts, if it leaves much open."""
        return (self,)

    def hindrances(self, arrangement: Arrangement) -> Sequence[int]:
        """The other blocks that alone keep it from holding."""
        return ()

    def ups(self, arrangement: Arrangement) -> Collection[int] | None:
        """Which of the block's faces could be on top; None if this fact does not say."""
        return None

    def turns(self, arrangement: Arrangement) -> Sequence[float] | None:
        """With one of `ups` on top, the radians about the vertical to turn by; None if it does not say."""
        return None

    def positions(self, arrangement: Arrangement) -> Iterable[Vector] | None:
        """After one of `turns`, where the block's centre could go, best first; None if it does not say."""
        return None

    def first(self, arrangement: Arrangement) -> Sequence[Goal]:
        """Goals for the block, best first, of which one must be met before this fact can be worked on."""
        return ()

    def end_pose(self, arrangement: Arrangement) -> Pose | None:
        """Where the block would end, if no move and turn about the vertical can take it there."""
        return None


def aimed(goal: Goal, scene: Scene) -> Goal:
    """What the planner works toward. Success is judged by the goal itself, which accepts more."""
    return tuple(dict.fromkeys(aim for predicate in goal for aim in predicate.aims(scene)))


def held_at_end(goal: Goal) -> int | None:
    """The block that the hand must hold when the goal is met; None if it must be empty."""
    return next((predicate.block for predicate in goal if predicate.in_hand), None)


def goal_to_json(goal: Goal) -> list[dict[str, Any]]:
    """Each predicate as a map of its fields, with its class's name under `predicate`."""
    return [{"predicate": type(predicate).__name__, **asdict(predicate)} for predicate in goal]


def goal_from_json(data: list[dict[str, Any]]) -> Goal:
    """The inverse of `goal_to_json`. Raises `ValueError` for an unknown predicate."""

    def read(predicate: str, **fields: Any) -> Predicate:
        if predicate not in Predicate.kinds:
            raise ValueError(f"unknown predicate {predicate!r}")
        values: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
        return Predicate.kinds[predicate](**values)

    return tuple(read(**item) for item in data)
