"""The files that loading a recipe would open, so that a caller can refuse them first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from blockfactory.errors import InputError
from blockfactory.paths import spellings
from blockfactory.recipe.image_files import images_at
from blockfactory.recipe.node import Keys, Node
from blockfactory.recipe.real_dataset import files_read
from blockfactory.skills.learned.weights import WEIGHTS_FILE
from blockfactory.skills.ranges import shown

_PATH_KEYS = {"backdrop", "controller", "like", "table"}  # under which a value may name a file


def permit_named(node: Node, folder: Path, permit: Callable[[Path], None], keys: Keys = ()) -> None:
    if isinstance(node.value, dict | list):
        for key, each in node.value.items() if isinstance(node.value, dict) else enumerate(node.value):
            permit_named(each, folder, permit, (*keys, key))
    elif node.value and _PATH_KEYS.intersection(keys):
        try:
            for path in spellings(node.value, folder):
                for file in _opened_for(path, keys):
                    permit(file)
        except InputError as error:
            raise node.place.error(keys, f"{shown(node.value)} {error}") from None


def _opened_for(path: Path, keys: Keys) -> Iterator[Path]:
    """The path, and then what is read inside it, since any of that may be a link."""
    yield path
    if keys[0] == "like":
        yield from files_read(path)
    if "controller" in keys:
        yield path / WEIGHTS_FILE
    if "look" in keys:
        with suppress(InputError, OSError):  # loading names the cause
            yield from images_at(path)
