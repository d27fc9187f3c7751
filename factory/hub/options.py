"""What the user asks of a publish."""

from collections.abc import Callable
from dataclasses import dataclass

from blockfactory.hub.names import Version


@dataclass(frozen=True)
class Options:
    private: bool = False
    adopt: bool = False  # publish although the repository has content that is not ours
    dry_run: bool = False
    version: Version | None = None
    say: Callable[[str], None] = lambda line: None  # is told each step
