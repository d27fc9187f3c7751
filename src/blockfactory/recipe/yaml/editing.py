"""Changes one value in a recipe's text, and leaves every other character as it was typed.

A round trip through ruamel.yaml would keep comments too, but sets its own indentation and spacing.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

from blockfactory.errors import InputError
from blockfactory.recipe.yaml.document import read_document
from blockfactory.recipe.yaml.node import Location
from blockfactory.recipe.yaml.text import tidy

_WIDTH = 76  # past which a new value takes several lines
_WEIGHT = "weight"


@dataclass
class _Span:
    """Where a value stands in the text."""

    start: int
    end: int
    kind: str  # scalar, blank, alias, list or map
    text: str = ""
    is_flow: bool = False
    parts: list["_Span"] = field(default_factory=list)  # a list's items; a map's keys and values in turn

    @property
    def pairs(self) -> list[tuple["_Span", "_Span"]]:
        return list(zip(self.parts[::2], self.parts[1::2], strict=True)) if self.kind == "map" else []

    def pair(self, key: str) -> tuple["_Span", "_Span"] | None:
        return next((pair for pair in self.pairs if pair[0].text == key), None)

    def find(self, keys: Sequence[str]) -> "_Span | None":
        if not keys:
            return self
        pair = self.pair(keys[0])
        return pair[1].find(keys[1:]) if pair else None

    def scalars(self) -> Iterator["_Span"]:
        yield from (
            [self] if self.kind == "scalar" else (each for part in self.parts for each in part.scalars())
        )


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """The text with `value` set at `keys`. A map is merged, and `weight` also reaches `stack: 2`."""
    text, root = _parsed(_unshared(text, keys if isinstance(value, dict) else keys[:-1]))
    return _set(text, root, list(keys), value, ())


def without(text: str, keys: Sequence[str]) -> str:
    """The text with the value at `keys` removed. Comments stay, and so does an inherited value."""
    try:
        read_document(left := _removed(text, keys), Location("the recipe", 1))
    except InputError as error:  # such as an alias whose anchor would go
        raise InputError(f"{keys[-1]} cannot be removed: {error}") from None
    return left


def with_item(text: str, keys: Sequence[str], item: Any, others: Sequence[Any]) -> str:
    """The text with one more item in the list at `keys`. `others` are written too if it has no such list."""
    text, root = _parsed(text)
    if (at := root.find(keys)) and at.kind == "list":
        return _appended(text, at, _flow(item))
    return with_value(text, keys, [*others, item])


def without_item(text: str, keys: Sequence[str], name: str, others: Sequence[Any]) -> str:
    """The text without an item of the list at `keys`. If it is not typed there, the list becomes `others`."""
    text, root = _parsed(text)
    at = root.find(keys)
    for item in at.parts if at and at.kind == "list" and others else ():
        if at and name in (each.text for each in item.scalars()):
            return _cut(text, at, item.start, item.end)
    return with_value(text, keys, list(others))


def _removed(text: str, keys: Sequence[str]) -> str:
    text, root = _parsed(text)
    if (owner := root.find(keys[:-1])) is None:
        return text
    members = [(k.text, k.start, v.end) for k, v in owner.pairs]
    if owner.kind == "list":
        members = [((item.parts or [item])[0].text, item.start, item.end) for item in owner.parts]
    if (found := next((each for each in members if each[0] == keys[-1]), None)) is None:
        return text
    if len(members) == 1 and not owner.is_flow:
        return _spliced(text, owner, owner.start, owner.end, "{}")
    return _cut(text, owner, *found[1:])


def _unshared(text: str, keys: Sequence[str]) -> str:
    """With the values along `keys` typed in their own place, where an alias or a merge key gave them.

    A merge key takes no notice of a map that is typed beside it, so setting `x` there would lose `y`.
    """
    text, at = _parsed(text)
    node = read_document(text, Location("the recipe", 1))
    for key in keys:
        if at.kind == "list" and isinstance(node.value, list):
            items = zip(at.parts, node.value, strict=True)
            at, node = next((item for item in items if item[0].pair(key)), (at, node))
        if (inner := node.find([key])) is None:
            break
        if (pair := at.pair(key)) is None:
            return _unshared(_added(text, at, key, inner.plain()), keys)
        at, node = pair[1], inner
        if at.kind == "alias":
            own = (
                f"{{<<: {text[at.start : at.end]}}}" if isinstance(node.value, dict) else _flow(node.plain())
            )
            return _unshared(_spliced(text, at, at.start, at.end, own), keys)
    return text


def _cut(text: str, owner: _Span, start: int, end: int) -> str:
    """Without one member of a map or a list."""
    if owner.is_flow:
        before, after = re.search(r", *$", text[:start]), re.match(r" *, *", text[end:])
        start, end = (start, end + after.end()) if after else (before.start() if before else start, end)
        return _spliced(text, owner, start, end, "")
    start, end = text.rfind("\n", 0, start) + 1, _line_end(text, end)
    indent = " " * _indent(text, start)
    return (
        text[:start]
        + "".join(f"{indent}{each}\n" for each in _comments(text, owner, start, end))
        + text[end + 1 :]
    )


def _parsed(text: str) -> tuple[str, _Span]:
    read_document(text, Location("the recipe", 1))  # which refuses bad syntax, and keeps the limits
    text = tidy(text)
    stream = YAML(typ="safe", pure=True).parse(text)
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    if first is None or (root := _span(text, first, stream)).kind != "map":
        raise Location("the recipe", 1).error((), "a recipe is a map of keys, such as `skills: {stack: 1}`")
    return text, root


def _span(text: str, event: Any, stream: Iterator[Any]) -> _Span:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return _Span(start, end, "alias")
    if event.anchor:  # it stays when the value is replaced
        start += re.match(r"&\S+\s*", text[start:]).end()  # type: ignore[union-attr]
    if isinstance(event, events.ScalarEvent):
        kind = "scalar" if event.value or event.style else "blank"
        return _Span(start, start + len(text[start:end].rstrip()), kind, event.value)
    kind = "map" if isinstance(event, events.MappingStartEvent) else "list"
    span = _Span(start, end, kind, is_flow=bool(event.flow_style))
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        part = _span(text, event, stream)
        if part.kind == "blank" and kind == "map" and len(span.parts) % 2:
            part.start = part.end = span.parts[-1].end  # its key's colon, if it has one, follows
            part.end += len(re.match(r"( *:)?", text[part.end :])[0])  # type: ignore[index]
        span.parts.append(part)
    has_brackets = text[start : start + 1] in ("[", "{")  # the pair in `[stack: 2]` has none
    span.end = event.end_mark.index if has_brackets else span.parts[-1].end
    return span


def _set(text: str, at: _Span, keys: list[str], value: Any, path: tuple[str, ...]) -> str:
    if not keys:
        return _replaced(text, at, value, path)
    key, rest = keys[0], keys[1:]
    if at.kind == "map":
        if pair := at.pair(key):
            return _set(text, pair[1], rest, value, (*path, key))
        return _added(text, at, key, _nested(rest, value, (*path, key)))
    if path == ("skills",) and at.kind in ("list", "scalar") and at.text != "null":
        return _set_listed(text, at, key, rest, value)
    new = _nested(keys, value, path)
    is_weight = (
        at.kind == "scalar" and len(path) == 2 and at.text != "null" and path[0] in ("skills", "regions")
    )
    if is_weight and keys == [_WEIGHT]:
        new = value
    elif is_weight:
        return _spliced(
            text, at, at.start, at.end, f"{{{_WEIGHT}: {text[at.start : at.end]}, {_flow(new)[1:]}"
        )
    return _replaced(text, at, new, path)


def _set_listed(text: str, at: _Span, name: str, rest: list[str], value: Any) -> str:
    """`[stack, move]` replaces what is inherited where a map would merge, so it stays a list."""
    if at.kind == "scalar":
        return with_value(
            f"{text[: at.start]}[{text[at.start : at.end]}]{text[at.end :]}", ["skills", name, *rest], value
        )
    pair = f"{_flow(name)}: {_flow(_nested(rest, value, ('skills', name)))}"
    for item in at.parts:
        if found := item.pair(name):
            return _set(text, found[1], rest, value, ("skills", name))
        if item.text == name:
            return _spliced(text, item, item.start, item.end, pair)
    return _appended(text, at, pair)


def _appended(text: str, at: _Span, item: str) -> str:
    """With one more item in a list, or one more pair in a map in braces."""
    if at.is_flow:
        end = at.parts[-1].end if at.parts else at.start + 1
        return f"{text[:end]}{', ' * bool(at.parts)}{item}{text[end:]}"
    end = _line_end(text, at.end)
    return f"{text[:end]}\n{' ' * _indent(text, at.start)}- {item}{text[end:]}"


def _nested(keys: Sequence[str], value: Any, path: tuple[str, ...]) -> Any:
    if not keys or (list(keys) == [_WEIGHT] and len(path) == 2 and path[0] == "skills"):
        return value
    return {keys[0]: _nested(keys[1:], value, (*path, keys[0]))}


def _replaced(text: str, at: _Span, value: Any, path: tuple[str, ...]) -> str:
    if isinstance(value, dict) and value and at.kind == "map":
        for key, each in value.items():
            text = with_value(text, [*path, key], each)
        return text
    if (
        isinstance(value, list)
        and at.kind == "list"
        and [part.kind for part in at.parts] == ["scalar"] * len(value)
    ):
        for part, each in reversed(list(zip(at.parts, value, strict=True))):
            text = _replaced(text, part, each, ())
        return text
    if at.kind == "scalar" and re.fullmatch(r"-?\d+(\.\d+)?", at.text) and float(at.text) == value:
        return text  # 0.50 stays as it was typed
    if at.kind == "map" and not at.is_flow and (key := re.search(r"(?m)^[^#\n]*:(\s*)\Z", text[: at.start])):
        return _spliced(text, at, key.start(1), at.end, f" {_flow(value)}")
    is_below_its_key = at.kind == "list" and not at.is_flow  # whose dashes need not be indented
    return _spliced(
        text, at, at.start, at.end, (": " if at.kind == "blank" else "  " * is_below_its_key) + _flow(value)
    )


def _added(text: str, at: _Span, key: str, value: Any) -> str:
    if at.is_flow:
        return _appended(text, at, f"{_flow(key)}: {_flow(value)}")
    end, indent = _line_end(text, at.end), _indent(text, at.parts[0].start)
    lines = _block(key, value, indent, always=not indent)
    return text[:end] + "".join(f"\n{line}" for line in lines) + text[end:]


def _block(key: str, value: Any, indent: int, always: bool = False) -> Iterator[str]:
    head = f"{' ' * indent}{_flow(key)}:"
    if not (isinstance(value, dict | list) and value and (always or len(head + _flow(value)) > _WIDTH)):
        yield f"{head} {_flow(value)}"
    elif isinstance(value, dict):
        yield from (head, *(line for name, each in value.items() for line in _block(name, each, indent + 2)))
    else:
        items = (
            _flow(each)[1:-1] if isinstance(each, dict) and len(each) == 1 else _flow(each) for each in value
        )
        yield from (head, *(f"{' ' * indent}  - {item}" for item in items))


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if (
        isinstance(value, str)
        and re.fullmatch(r"(\.*/)*\w[\w./-]*|-[\d.]+", value, re.ASCII)
        and value.lower() != "null"
    ):
        return value
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False
    )


def _spliced(text: str, around: _Span, start: int, end: int, new: str) -> str:
    """Comments within the replaced text go on lines of their own above it."""
    line = text.rfind("\n", 0, start) + 1
    kept = "".join(f"{' ' * _indent(text, start)}{each}\n" for each in _comments(text, around, start, end))
    return text[:line] + kept + text[line:start] + new + text[end:]


def _comments(text: str, around: _Span, start: int, end: int) -> list[str]:
    characters = list(text[start:end])
    for scalar in around.scalars():
        if start <= scalar.start and scalar.end <= end:
            characters[scalar.start - start : scalar.end - start] = " " * (scalar.end - scalar.start)
    return re.findall("#.*", "".join(characters))


def _line_end(text: str, index: int) -> int:
    return len(text) if (end := text.find("\n", index)) < 0 else end


def _indent(text: str, index: int) -> int:
    line = text[text.rfind("\n", 0, index) + 1 : _line_end(text, index)]
    return len(line) - len(line.lstrip(" "))
