"""The `look` axis: what lights, surfaces and cameras are drawn from. Physics never depends on it."""

from blockfactory.skills.settings import Settings


class LookRanges(Settings):
    """How episodes are lit and filmed."""
