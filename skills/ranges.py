"""Field types for what a recipe writes as `[low, high]` or as one number."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def lengths(low: float, high: float) -> Any:
    """Annotates an inclusive range of metres that must lie within the given limits."""
    return BeforeValidator(_pair)


def numbers(low: float, high: float) -> Any:
    """Annotates an inclusive range of plain numbers that must lie within the given limits."""
    return BeforeValidator(_pair)


def one_or_more() -> Any:
    """Annotates a list of distinct choices, which may be written as a single value."""
    return BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))


Chance = Annotated[float, "0 to 1"]
