"""The list of what is wrong with a dataset."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import av
import pyarrow as pa

from blockfactory.errors import InputError

# What the libraries, and code that trusts a stored value's type, raise on a damaged file.
DAMAGE = (
    pa.ArrowException,
    av.FFmpegError,
    OSError,
    ValueError,
    TypeError,
    AttributeError,
    LookupError,
    ArithmeticError,
    RecursionError,
)

_MAX_KINDS = 200
_MAX_LENGTH = 400
_NUMBER = re.compile(r"-?\d[\d.e-]*")


@contextmanager
def damage_explained(what: str, *also: type[Exception]) -> Iterator[None]:
    """Turns an error from a damaged file into an `InputError`, for a reader that cannot go on."""
    faults = (*DAMAGE, *also)
    try:
        yield
    except faults as error:
        raise InputError(
            f"cannot read {what}: {error}; `blockfactory verify` lists what is damaged"
        ) from error


class Faults:
    """Collects what is wrong. Lines that differ only in their numbers are shown once, with a count."""

    def __init__(self) -> None:
        self.count = 0
        self._first: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, line: str) -> None:
        # Names from the dataset must not break the line, nor steer a terminal.
        line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.strip()[:_MAX_LENGTH])
        kind = _NUMBER.sub("#", line)
        self.count += 1
        if kind in self._first or len(self._first) < _MAX_KINDS:
            if self._first.get(kind) != line:
                self._counts[kind] += 1
            self._first.setdefault(kind, line)
        else:
            self._first[""] = "there are further faults"

    def extend(self, other: "Faults") -> None:
        """Adds what another check has found."""
        total = self.count + other.count
        for kind, line in other._first.items():
            self.add(line)
            if kind in self._counts:
                self._counts[kind] += max(0, other._counts[kind] - 1)
        self.count = total

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Catches an error from a damaged file inside the block, and records it as a fault of `what`."""
        try:
            yield
        except InputError as error:
            self.add(str(error))
        except DAMAGE as error:
            self.add(f"{what}: cannot be read: {' '.join(str(error).split()) or type(error).__name__}")

    def lines(self) -> list[str]:
        return [
            f"{line} (and {self._counts[kind] - 1} more like it)" if self._counts[kind] > 1 else line
            for kind, line in self._first.items()
        ]
