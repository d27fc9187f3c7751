"""What a case found, and the table of all cases."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Figure:
    """One row of the table. It has a target if it has a bound."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool | None:
        if self.at_least is not None:
            return bool(self.value >= self.at_least)
        return None if self.at_most is None else bool(self.value <= self.at_most)

    def __str__(self) -> str:
        row = f"{self.name:<62}{self.value:9.3f}"
        if self.is_met is None:
            return row
        target = f"<= {self.at_most:g}" if self.at_least is None else f">= {self.at_least:g}"
        return f"{row}  {target:<9}{'met' if self.is_met else 'MISSED'}"


@dataclass
class Result:
    """A case's figures, and the measurements that they come from."""

    figures: list[Figure] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None

    @property
    def is_met(self) -> bool:
        return self.failure is None and all(figure.is_met is not False for figure in self.figures)

    def note(self, name: str, **measured: Any) -> None:
        """Keeps measurements for the JSON file, and prints them."""
        self.details[name] = measured
        shown = (f"{key} {f'{it:.4g}' if isinstance(it, float) else it}" for key, it in measured.items())
        print(f"  {name}: {', '.join(shown)}", flush=True)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"figures": [asdict(each) | {"met": each.is_met} for each in self.figures]}


def table(results: Mapping[str, Result]) -> str:
    lines = [f"{'case':<18}{'figure':<62}{'value':>9}  target"]
    for name, result in results.items():
        rows = list(map(str, result.figures))
        if result.failure:
            rows.append(f"NOT MEASURED: {result.failure.splitlines()[0]}")
        lines += [f"{'' if number else name:<18}{row}" for number, row in enumerate(rows)]
    return "\n".join(lines)
