"""Finds a recipe's file and those that it extends, and merges their keys."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from blockfactory import recipes
from blockfactory.errors import InputError, printable
from blockfactory.recipe.migration import migrated, version_of
from blockfactory.recipe.yaml.document import read_document
from blockfactory.recipe.yaml.layers import merge
from blockfactory.recipe.yaml.node import Location, Node
from blockfactory.recipe.yaml.text import read_text
from blockfactory.runtime.paths import spellings
from blockfactory.skills.axes.ranges import nearest, shown

MAX_FILES = 16
STORED = "meta", "recipe.yaml"
SHIPPED = Path(recipes.__file__).parent


def shipped_recipes() -> dict[str, Path]:
    """The recipes that come with blockfactory, by name."""
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def source_name(file: Path) -> Path | str:
    """A shipped recipe goes by its name, which is the same in every installation."""
    return file.stem if file.resolve().parent == SHIPPED.resolve() else file.resolve()


def is_shipped(text: str) -> bool:
    """Whether a source or a message starts with a shipped recipe's path."""
    return text.startswith(tuple(map(str, shipped_recipes().values())))


def is_stored(file: Path) -> bool:
    """Whether it is a dataset's recipe."""
    return STORED in (file.absolute().parts[-2:], file.resolve().parts[-2:])


def files_of(source: str | Path) -> list[Path]:
    """A recipe's file, and then each one that it extends."""
    return [Path(layer.place.source) for layer in layers_of(source)]


def layers_of(
    source: str | Path, draft: str | None = None, permit: Callable[[Path], None] = lambda _: None
) -> list[Node]:
    """The file's keys, or those of its draft, and then those of each file that it extends."""
    layers: list[Node] = []
    seen: dict[Path, str] = {}
    folder, link = Path(), None
    while True:
        try:
            if draft is not None and not layers:
                path, text = Path(source), draft
            else:
                path = _locate(source, folder, permit)
                text = read_text(path)
        except InputError as error:
            if link:
                raise link.error(["extends"], f"{shown(source)} {error}") from None
            raise InputError(printable(f"{str(source)[:1000] or shown('')}: {error}")) from None
        if link and path.resolve() in seen:
            raise link.error(["extends"], f"these form a cycle: {' -> '.join([*seen.values(), str(path)])}")
        if link and len(layers) == MAX_FILES:
            raise link.error(["extends"], f"a chain of more than {MAX_FILES} files; that is the limit")
        seen[path.resolve()] = str(path)
        layer, parent = _layer(text, str(path))
        layers.append(layer)
        if parent is None:
            return layers
        if not isinstance(parent.value, str):
            raise parent.place.error(["extends"], f"expected one name or path, not {shown(parent.value)}")
        source, link = parent.value.strip(), parent.place
        folder = folder_of(path)


def folder_of(file: Path) -> Path:
    """Where the paths in a recipe start."""
    return (file.resolve() if file.is_symlink() else file).parent


def merged(layers: list[Node]) -> Node:
    """Each file's keys over those of the file that it extends."""
    root = merge(None, layers[-1])
    for layer in reversed(layers[:-1]):
        root = merge(_without_repo(root), layer)
    return root


def lone_layer(text: str, name: str) -> Node:
    """The keys of a recipe that may not extend another."""
    layer, parent = _layer(text, name)
    if parent:
        raise parent.place.error(["extends"], "a stored recipe cannot extend another")
    return merge(None, layer)


@lru_cache(maxsize=1)  # a stored recipe is looked at twice, and the parser is slow
def keys_of(text: str, name: str) -> Node:
    """The text's keys as typed, before any migration."""
    root = read_document(text, Location(name, 1))
    if not isinstance(root.value, dict):
        found = "this file is empty" if root.value is None else f"found {shown(root.value)}"
        raise root.place.error((), f"a recipe is a map of keys, such as `skills: {{stack: 1}}`; {found}")
    return root


def _layer(text: str, name: str) -> tuple[Node, Node | None]:
    """A file's keys, and apart from them its `extends`."""
    root = keys_of(text, name)
    assert isinstance(root.value, dict)
    version_of(root)  # which refuses a later one, before any of its keys can be
    keys = dict(root.value)
    parent = keys.pop("extends", None)
    if parent and parent.value is not None:
        return replace(root, value=keys), parent
    return migrated(replace(root, value=keys)), None


def _without_repo(root: Node) -> Node:
    """A repository belongs to one recipe. Another that extended it would release over its dataset."""
    publish = root.find(["publish"])
    if not (publish and isinstance(publish.value, dict) and isinstance(root.value, dict)):
        return root
    others = {key: node for key, node in publish.value.items() if key != "repo"}
    return replace(root, value=root.value | {"publish": replace(publish, value=others)})


def _locate(source: str | Path, folder: Path, permit: Callable[[Path], None]) -> Path:
    name, shipped = str(source), shipped_recipes()
    if name in shipped and not (isinstance(source, Path) and source.is_file()):
        return shipped[name]
    for path in spellings(name, folder):
        permit(path)
        if name and os.path.lexists(path):
            return path
    beside = [str(Path(name).parent / other.name) for other in _recipes_in(path.parent)]
    close = nearest(name, [*shipped, *beside])
    guess = f"did you mean {close!r}? " if close else ""
    raise InputError(f"is neither a file nor a shipped recipe; {guess}(shipped: {', '.join(shipped)})")


def _recipes_in(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix in (".yaml", ".yml")]
    except (OSError, ValueError):
        return []
