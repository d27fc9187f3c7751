"""From a name or a path, and overrides, to a recipe that can be built."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import dropwhile
from pathlib import Path

from blockfactory import recipes
from blockfactory.errors import InputError, printable
from blockfactory.recipe.absent import stand_ins
from blockfactory.recipe.assets.kept import keep_assets_of
from blockfactory.recipe.assets.named_files import permit_named
from blockfactory.recipe.assets.store import with_assets
from blockfactory.recipe.checks import (
    check_cells,
    check_corrections,
    check_engines,
    check_renders_differ,
    check_takes_effect,
    check_weights,
)
from blockfactory.recipe.faults import within
from blockfactory.recipe.like.matching import with_like
from blockfactory.recipe.migration import migrated, version_of
from blockfactory.recipe.mixture import skills, standing_in
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.skill_files import with_skill_files
from blockfactory.recipe.source import Source
from blockfactory.recipe.splits import TRAIN
from blockfactory.recipe.yaml.document import read_document
from blockfactory.recipe.yaml.layers import merge, override, override_place
from blockfactory.recipe.yaml.node import Location, Node
from blockfactory.recipe.yaml.text import read_text
from blockfactory.runtime.paths import spellings
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.ranges import Fault, nearest, shown, suggestion

MAX_FILES = 16
_STORED = "meta", "recipe.yaml"
_SHIPPED = Path(recipes.__file__).parent

type Check = Callable[[], None]  # raises `InputError`


def shipped_recipes() -> dict[str, Path]:
    """The recipes that come with blockfactory, by name."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def recipe_name(source: str | Path) -> str:
    """A folder name for the recipe's dataset: one plain word that is not hidden and not an option."""
    if Path(source).parts[-2:] == _STORED:
        return f"{recipe_name(Path(source).absolute().parents[1])}-rebuilt"
    stem = re.sub(r"\.(ya?ml|json)$", "", Path(source).name, flags=re.IGNORECASE)
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:50].rstrip(".") or "recipe"


def with_split(name: str, recipe: Recipe) -> str:
    """The folder name for the recipe's split, so that building one split never replaces another."""
    if recipe.split == TRAIN:
        return name
    split = f"-holdout-{recipe.held_out}" if recipe.held_out else f"-{recipe.split}"
    # A stored recipe is named after its dataset's folder, which may say the split already.
    return name if name.endswith(f"{split}-rebuilt") else name + split


def load_recipe(
    source: str | Path, overrides: Sequence[str] = (), known: Callable[[Recipe], bool] | None = None
) -> Recipe:
    """Reads a shipped recipe or a file, applies `KEY=VALUE` overrides, and checks that it can be built.

    A recipe for which `known` is true is taken to be feasible, which saves drawing trial scenes.
    """
    recipe, check = load_unchecked(source, overrides)
    if not (known and known(recipe)):
        check()
    return recipe


def load_unchecked(source: str | Path, overrides: Sequence[str] = ()) -> tuple[Recipe, Check]:
    """`load_recipe` in two halves: the recipe, and the slow checks that it must still pass."""
    layers = _chain(source)
    recipe, check = _loaded(layers, source, overrides)
    origin = Source(source_name(Path(layers[0].place.source)), _stated(recipe, overrides))
    return recipe.coming_from(origin), check


def source_name(file: Path) -> Path | str:
    """A shipped recipe goes by its name, which is the same in every installation."""
    return file.stem if file.resolve().parent == _SHIPPED.resolve() else file.resolve()


def _stated(recipe: Recipe, overrides: Sequence[str]) -> int | None:
    is_changed = any(text.partition("=")[0].strip() == "episodes" for text in overrides)
    return None if is_changed else recipe.episodes


def files_of(source: str | Path) -> list[Path]:
    """A recipe's file, and then each one that it extends."""
    return [Path(layer.place.source) for layer in _chain(source)]


def is_stored(file: Path) -> bool:
    """Whether it is a dataset's recipe."""
    return _STORED in (file.absolute().parts[-2:], file.resolve().parts[-2:])


def _keep_scenes(overrides: Sequence[str]) -> bool:
    return not any(
        re.match(r"\s*(cameras|domain|holdout|like|regions|robot|skills)\b", text) for text in overrides
    )


def load_draft(text: str, path: Path, permit: Callable[[Path], None], thorough: bool = True) -> Recipe:
    """Like `load_recipe`, for unsaved text at `path`. `permit` may refuse each file that it names."""
    layers = _chain(path, text, permit)
    for layer in layers:
        file = Path(layer.place.source)
        try:
            permit(file)
        except InputError:
            if _is_shipped(layer.place.source):  # and out of the user's reach, so it is ours
                continue
            raise
        permit_named(layer, _folder_of(file), permit)
    recipe, check = _loaded(layers, path, ())
    if thorough:
        check()
    return recipe


def liked_dataset(text: str, path: Path, permit: Callable[[Path], None]) -> tuple[str, Path] | None:
    """The dataset under a draft's `like` as it was typed, and the folder from which that is a path."""
    node = _merged(_chain(path, text, permit)).find(["like", "dataset"])
    return (node.value, _folder_of(Path(node.place.source))) if node and isinstance(node.value, str) else None


def _is_shipped(text: str) -> bool:
    """Whether a source or a message starts with a shipped recipe's path."""
    return text.startswith(tuple(map(str, shipped_recipes().values())))


def _loaded(layers: list[Node], source: str | Path, overrides: Sequence[str]) -> tuple[Recipe, Check]:
    root = _merged(layers)
    folders = {layer.place.source: _folder_of(Path(layer.place.source)) for layer in layers}
    with _blaming_changes(layers, source, overrides):
        sources = [*reversed(folders), *(override_place(text).source for text in overrides)]
        stored = list(dropwhile(lambda name: not is_stored(Path(name)), folders))  # and what that extends
        root = with_skill_files(_overridden(root, overrides), folders, stored)
        root = with_like(with_assets(root, folders), folders, sources)
        recipe = _well_formed(root, overrides, str(source))
    is_built = len(layers) == len(stored) == 1 and _keep_scenes(overrides)
    return recipe, _blaming_changes(layers, source, overrides)(partial(_check, recipe, root, is_built))


@contextmanager
def _blaming_changes(layers: list[Node], source: str | Path, overrides: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # A shipped recipe is sound by itself, so the fault comes with the user's changes.
        if not _is_shipped(str(error)) or not (overrides or layers[1:]):
            raise
        changed_in = "the options" if _is_shipped(layers[0].place.source) else source
        inherited = str(error).removeprefix(f"{_SHIPPED}{os.sep}")
        raise InputError(printable(f"{changed_in}: the changes do not go with {inherited}")) from None


def load_stored(text: str, name: str, overrides: Sequence[str] = (), meta: Path | None = None) -> Recipe:
    """Like `load_recipe`, for the text of a dataset's recipe. `meta` is the folder with its `assets`."""
    root = with_skill_files(_overridden(_alone(text, name), overrides), {}, [name])
    root = with_assets(root, {name: meta} if meta else {}, stored=name)
    if (dataset := root.find(["like", "dataset"])) and dataset.place.source != name:
        root = with_like(root, {}, [name, *(override_place(text).source for text in overrides)])
    recipe = _well_formed(root, overrides, name)
    _check(recipe, root, is_built=_keep_scenes(overrides))
    return recipe.coming_from(Source(name, _stated(recipe, overrides)))


def parse_recipe(text: str, name: str) -> Recipe:
    """Reads a recipe that stands alone, as in a dataset. It opens no file and does not check feasibility."""
    return _validate(_alone(text, name))


def parse_stored(text: str, name: str, meta: Path | None = None) -> Recipe:
    """Like `parse_recipe`, for a recipe that has been built. Its plug-ins need not be installed.

    `meta` is the dataset's folder of that name, which holds a user's own robot.
    """
    if meta:
        keep_assets_of(meta)
    with standing_in(stand_ins(_keys(text, name).plain())):
        return parse_recipe(text, name)


def peek_recipe(name: str) -> Recipe:
    """A shipped recipe, without the check of feasibility, which may have to compile kernels."""
    return _validate(_merged(_chain(name)))


def _merged(layers: list[Node]) -> Node:
    root = merge(None, layers[-1])
    for layer in reversed(layers[:-1]):
        root = merge(_without_repo(root), layer)
    return root


def _without_repo(root: Node) -> Node:
    """A repository belongs to one recipe. Another that extended it would release over its dataset."""
    publish = root.find(["publish"])
    if not (publish and isinstance(publish.value, dict) and isinstance(root.value, dict)):
        return root
    others = {key: node for key, node in publish.value.items() if key != "repo"}
    return replace(root, value=root.value | {"publish": replace(publish, value=others)})


def _overridden(root: Node, overrides: Sequence[str]) -> Node:
    for text in overrides:
        root = override(root, text)
    return root


def _well_formed(root: Node, overrides: Sequence[str], source: str) -> Recipe:
    recipe = _validate(root)
    if recipe.origin:
        cause = "these episodes were instructed in the playground, and no recipe gives them again"
        raise root.error(["origin"], cause)
    # Spelling out defaults and merging files can take the stored form past a limit that each file kept.
    read_document(recipe.to_yaml(), Location(f"{source}, with every default spelled out"))
    check_takes_effect(root, [root.place.source, *(o.source for o in map(override_place, overrides))])
    check_renders_differ(recipe, root)
    return recipe


def _check(recipe: Recipe, root: Node, is_built: bool) -> None:
    check_engines(recipe, root)
    check_weights(recipe, root)
    check_cells(recipe, root, is_built)
    check_corrections(recipe, root)


def _alone(text: str, name: str) -> Node:
    layer, parent = _layer(text, name)
    if parent:
        raise parent.place.error(["extends"], "a stored recipe cannot extend another")
    return merge(None, layer)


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


@lru_cache(maxsize=1)  # a stored recipe is looked at twice, and the parser is slow
def _keys(text: str, name: str) -> Node:
    root = read_document(text, Location(name, 1))
    if not isinstance(root.value, dict):
        found = "this file is empty" if root.value is None else f"found {shown(root.value)}"
        raise root.place.error((), f"a recipe is a map of keys, such as `skills: {{stack: 1}}`; {found}")
    return root


def _layer(text: str, name: str) -> tuple[Node, Node | None]:
    """A file's keys, and apart from them its `extends`."""
    root = _keys(text, name)
    assert isinstance(root.value, dict)
    version_of(root)  # which refuses a later one, before any of its keys can be
    keys = dict(root.value)
    parent = keys.pop("extends", None)
    if parent and parent.value is not None:
        return replace(root, value=keys), parent
    return migrated(replace(root, value=keys)), None


def _chain(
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
        folder = _folder_of(path)


def _folder_of(file: Path) -> Path:
    """Where the paths in a recipe start."""
    return (file.resolve() if file.is_symlink() else file).parent


def _validate(root: Node) -> Recipe:
    data = root.plain()
    try:
        if unknown := [key for key in data if key not in Recipe.model_fields]:
            raise Fault(f"unknown key; {_top_level_hint(unknown[0])}", unknown[0])
        with within():
            return Recipe.model_validate(data)
    except Fault as fault:
        raise root.error(fault.path, str(fault)) from None


def _top_level_hint(key: str) -> str:
    for parent, names in (("domain", Domain.model_fields), ("skills", skills())):
        if key in names:
            return f"it belongs under `{parent}`, as {parent}.{key}"
    return suggestion(key, [*Recipe.model_fields, "extends"])
