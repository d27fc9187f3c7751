"""Apart from the registry, so that the command line can catch it without loading any skill."""


class BadPlugin(Exception):
    """Another package's skill cannot be used."""
