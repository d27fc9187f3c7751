"""Field types for what a recipe writes as a number, a `[low, high]` range or a list of choices.

Values arrive as the text that was typed, and the field's type decides what the text means.
"""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

MAX_CHOICES = 64
_DECIMAL = r"[-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SPAN = r"\b\w(?: *(?:-|\u2013|\.\.+) *| +(?i:to) +)\w\b"
# Letters may run together, as in ABC, but nobody means these that way.
_NOT_LETTERS = ("any", "auto", "default", "digits", "every", "lower", "random", "upper", "vowels")
_SYNONYMS = {"anticlockwise": "counterclockwise", "anti-clockwise": "counterclockwise"}
_PER_METRE = {"m": 1, "cm": 100, "mm": 1000}


class Fault(ValueError):
    """A value is wrong. `path` leads from the field being checked to the key or index at fault."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.path = path


def shown(value: Any) -> str:
    """A value as a message quotes it: short, on one line, with no control characters."""
    if isinstance(value, dict | list | tuple):
        return "a map" if isinstance(value, dict) else "a list"
    if value is None:
        return "an empty value"
    # The end is kept, as that of a path names the file.
    return repr(f"{value[:20]}...{value[-37:]}" if isinstance(value, str) and len(value) > 60 else value)


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that a mistyped one most likely means; None if none is close."""
    folded = {choice.casefold(): choice for choice in sorted(valid)}
    close = difflib.get_close_matches(unicodedata.normalize("NFKC", name[:100]).casefold(), folded, n=1)
    return folded[close[0]] if close else None


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Ends a message about an unknown name with the nearest valid one, and all of them."""
    choices = sorted(set(valid))
    close = nearest(name, choices)
    guess = f"did you mean {close!r}? " if close else ""
    return f"{guess}(valid: {', '.join(choices) or 'none'})"


def _why_not_a_number(text: str, metres: bool) -> str:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3})+", text):
        return "write thousands with no separator, and decimals with a point"
    if re.fullmatch(r"[-+]?\d+,\d+", text):
        return f"write decimals with a point ({text.replace(',', '.')}), and several numbers in brackets"
    if pair := re.fullmatch(rf"\(?({_DECIMAL}) *(?:-|\.\.+|to|,|;|:| ) *({_DECIMAL})\)?", text):
        return f"write one number or, where a range is allowed, [{pair[1]}, {pair[2]}]"
    if amount := re.fullmatch(rf"({_DECIMAL}) *([a-z]+|%|°)", text):
        if metres and amount[2] in _PER_METRE:
            return f"write metres with no unit: {float(amount[1]) / _PER_METRE[amount[2]]:g}"
        return "write it in digits alone, with no unit"
    return "write a finite number in digits, such as 3 or 0.25"


def read_number(value: Any, whole: bool, metres: bool = False) -> int | float:
    """The number that a recipe's value spells, or a `Fault` with advice. `metres` only shapes the advice."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Fault(f"expected a number, not {shown(value)}")
    text = re.sub("[\u2212\u2013]", "-", str(value).strip())
    if len(text) > 40:
        raise Fault(f"{shown(text)} is too long to be a number")
    if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", text):
        text = str(int(text, 0))
    if not re.fullmatch(_DECIMAL, text):
        raise Fault(f"{shown(text)} is not a number; {_why_not_a_number(text, metres)}")
    rounded = float(text) + 0.0  # adding zero turns -0.0 into 0.0
    if abs(rounded) > 1e30 or (not rounded and re.match("[^eE]*[1-9]", text)):
        raise Fault(f"{text} is too {'large' if rounded else 'small'} to be a number here")
    if not whole:
        return rounded
    number = Decimal(text if rounded else 0)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise Fault(f"{text} is ambiguous; write a whole number with no point, and no thousands separator")
    if number != int(number):
        raise Fault(f"expected a whole number, not {text}")
    return int(number)


def read_choice(value: Any, choices: Iterable[Any]) -> Any:
    """The choice that the value names, in any case."""
    by_name = {str(choice): choice for choice in choices}
    if value is None or isinstance(value, dict | list | tuple):
        raise Fault(f"expected one of {', '.join(by_name)}, not {shown(value)}")
    if all(type(choice) is int for choice in by_name.values()):
        value = read_number(value, whole=True)
    text = _SYNONYMS.get(str(value).strip().casefold(), str(value).strip())
    for name in sorted(by_name, key=lambda name: name != text):
        if name.casefold() == text.casefold():
            return by_name[name]
    raise Fault(f"{shown(value)} is not a choice here; {suggestion(text, by_name)}")


def read_as(kind: Any, value: Any) -> Any:
    """Reads a number or a `Literal`; a value of any other kind is left to pydantic."""
    if kind in (int, float):
        return read_number(value, whole=kind is int)
    return read_choice(value, get_args(kind)) if get_origin(kind) is Literal else value


def _written(values: Iterable[float]) -> str:
    texts = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


@dataclass(frozen=True)
class Limits:
    """Annotates a number, or a pair that is an inclusive range."""

    low: float
    high: float
    metres: bool = False

    def _allow(self, values: Iterable[float]) -> bool:
        return all(self.low <= value <= self.high for value in values)

    def _read(self, typed: Iterable[Any], whole: bool) -> tuple[float, ...]:
        values = tuple(read_number(value, whole, self.metres) for value in typed)
        if self._allow(values):
            return values
        cause = f"{_written(values)} is not within {_written([self.low])} to {_written([self.high])}"
        if self.metres:
            cause += " metres"
            for unit, scale in (("centimetres", 100), ("millimetres", 1000)):
                if self._allow(scaled := [value / scale for value in values]) and max(map(abs, values)) >= 1:
                    cause += f"; if these are {unit}, write {_written(scaled)}"
        raise Fault(cause)

    def _read_range(self, value: Any, whole: bool) -> tuple[float, float]:
        if isinstance(value, dict):
            raise Fault("expected [low, high] or one number, not a map")
        typed = value if isinstance(value, list | tuple) else [value]
        if len(typed) not in (1, 2):
            hint = "; write decimals with a point, not a comma" if len(typed) in (3, 4) and not whole else ""
            raise Fault(f"expected [low, high] or one number, not {len(typed)} values{hint}")
        low, high = self._read((typed[0], typed[-1]), whole)
        if low > high:
            raise Fault(f"the range is reversed; write {_written([high, low])}")
        return low, high

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def read(value: Any) -> Any:
            if get_origin(source) is tuple:
                return self._read_range(value, whole=get_args(source)[0] is int)
            return self._read([value], whole=source is int)[0]

        return core_schema.no_info_before_validator_function(read, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        plain = handler(schema)
        limits = {"minimum": self.low, "maximum": self.high}
        if "prefixItems" not in plain:
            return plain | limits
        number = plain["prefixItems"][0] | limits
        return {"anyOf": [number, {"type": "array", "items": number, "minItems": 1, "maxItems": 2}]}


@dataclass(frozen=True)
class Choices:
    """Annotates a tuple of distinct values, which is kept sorted so that the typed order changes nothing."""

    valid: tuple[str, ...] = ()
    fewest: int = 1

    @property
    def _single_characters(self) -> bool:
        return {len(choice) for choice in self.valid} == {1}

    def _listed(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return [choice for item in value for choice in self._span(item) or [item]]
        if not isinstance(value, str) or not self.valid or value.casefold() in ("true", "false"):
            return [value]
        if value.strip().casefold() == "all":
            return list(self.valid)
        if value.strip().casefold() == "none" and not self.fewest:
            return []
        if not self._single_characters:
            return re.findall(r"[^\s,]+", value)
        parts = re.findall(rf"{_SPAN}|[^\s,]+", value)
        if len(parts) == 1 and not self._span(parts[0]) and parts[0].casefold() not in _NOT_LETTERS:
            return list(parts[0])
        return self._listed(parts)

    def _span(self, item: Any) -> list[str]:
        """The characters that `A-F` or `A to F` stands for; none for anything else."""
        if not (self._single_characters and isinstance(item, str) and re.fullmatch(_SPAN, item.strip())):
            return []
        first, last = item.strip()[0].upper(), item.strip()[-1].upper()
        return [c for c in self.valid if first <= c <= last] if {first, last} <= {*self.valid} else []

    def _read(self, value: Any, kind: Any) -> tuple[Any, ...]:
        items = self._listed(value)
        if not self.fewest <= len(items) <= MAX_CHOICES:
            raise Fault(f"expected {self.fewest} to {MAX_CHOICES} values, not {len(items)}")
        for index, item in enumerate(items):
            try:
                items[index] = read_choice(item, self.valid) if self.valid else read_as(kind, item)
            except Fault as fault:
                raise Fault(str(fault), index) from None
        return tuple(items)

    @staticmethod
    def _sorted(items: tuple[Any, ...]) -> tuple[Any, ...]:
        ordered = tuple(sorted(items))
        for item, following in pairwise(ordered):
            if item == following:
                raise Fault(f"{shown(item)} is listed twice; list each choice once")
        return ordered

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        kind = get_args(source)[0]
        read = core_schema.no_info_before_validator_function(lambda v: self._read(v, kind), handler(source))
        return core_schema.no_info_after_validator_function(self._sorted, read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        item = single = {"enum": list(self.valid)} if self.valid else handler(schema)["items"]
        if self.valid:
            single = {"enum": [*self.valid, "all", *["none"] * (not self.fewest)]}
        if self._single_characters:
            characters = "".join(self.valid)
            item = {"enum": sorted(set(characters + characters.lower()))}
            single = {"type": "string", "pattern": f"^([{''.join(item['enum'])}, -]+|all|none)$"}
            if digits := [int(character) for character in characters if character.isdigit()]:
                item, single = {"enum": item["enum"] + digits}, single | {"type": ["string", "integer"]}
        several = {"type": "array", "items": item, "minItems": self.fewest, "maxItems": MAX_CHOICES}
        return {"anyOf": [single, several | {"uniqueItems": True}]}


def lengths(low: float, high: float) -> Limits:
    """Annotates metres, one number or an inclusive range, that must lie within the given limits."""
    return Limits(low, high, metres=True)


def numbers(low: float, high: float) -> Limits:
    """Annotates one plain number, or an inclusive range of them, that must lie within the given limits."""
    return Limits(low, high)


def one_or_more(valid: Iterable[str] = ()) -> Choices:
    """Annotates a list of distinct choices, which may be written as a single value."""
    return Choices(tuple(sorted(valid)))


def any_of(valid: Iterable[str]) -> Choices:
    """Like `one_or_more`, for a list that may be empty, which can be written `none`."""
    return Choices(tuple(sorted(valid)), fewest=0)


class _ChanceLimits(Limits):
    """`Annotated` shares equal annotations, so a chance must differ from any other number from 0 to 1."""


CHANCE = _ChanceLimits(0, 1)
Chance = Annotated[float, CHANCE]
