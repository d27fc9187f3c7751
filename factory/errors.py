"""Failures that are reported as a message, without a traceback."""


class BlockfactoryError(Exception):
    """Something went wrong, and the message says what. The command line exits with 1."""


class InputError(BlockfactoryError):
    """A recipe, an argument or a path is at fault. The command line exits with 2."""
