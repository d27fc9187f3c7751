"""From a name or a path, and overrides, to a recipe that can be built."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import dropwhile
from pathlib import Path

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
from blockfactory.recipe.files import (
    SHIPPED,
    folder_of,
    is_shipped,
    is_stored,
    keys_of,
    layers_of,
    lone_layer,
    merged,
    source_name,
)
from blockfactory.recipe.like.matching import with_like
from blockfactory.recipe.mixture import skills, standing_in
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.skill_files import with_skill_files
from blockfactory.recipe.source import Source
from blockfactory.recipe.yaml.document import read_document
from blockfactory.recipe.yaml.layers import override, override_place
from blockfactory.recipe.yaml.node import Location, Node
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.ranges import Fault, suggestion

type Check = Callable[[], None]  # raises `InputError`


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
    layers = layers_of(source)
    recipe, check = _loaded(layers, source, overrides)
    origin = Source(source_name(Path(layers[0].place.source)), _stated(recipe, overrides))
    return recipe.coming_from(origin), check


def _stated(recipe: Recipe, overrides: Sequence[str]) -> int | None:
    is_changed = any(text.partition("=")[0].strip() == "episodes" for text in overrides)
    return None if is_changed else recipe.episodes


def _keep_scenes(overrides: Sequence[str]) -> bool:
    return not any(
        re.match(r"\s*(cameras|domain|holdout|like|regions|robot|skills)\b", text) for text in overrides
    )


def load_draft(text: str, path: Path, permit: Callable[[Path], None], thorough: bool = True) -> Recipe:
    """Like `load_recipe`, for unsaved text at `path`. `permit` may refuse each file that it names."""
    layers = layers_of(path, text, permit)
    for layer in layers:
        file = Path(layer.place.source)
        try:
            permit(file)
        except InputError:
            if is_shipped(layer.place.source):  # and out of the user's reach, so it is ours
                continue
            raise
        permit_named(layer, folder_of(file), permit)
    recipe, check = _loaded(layers, path, ())
    if thorough:
        check()
    return recipe


def typed_draft(text: str, path: Path, permit: Callable[[Path], None]) -> Node:
    """A draft's keys over those that it inherits, before any file that they name is read."""
    return merged(layers_of(path, text, permit))


def liked_dataset(text: str, path: Path, permit: Callable[[Path], None]) -> tuple[str, Path] | None:
    """The dataset under a draft's `like` as it was typed, and the folder from which that is a path."""
    node = typed_draft(text, path, permit).find(["like", "dataset"])
    return (node.value, folder_of(Path(node.place.source))) if node and isinstance(node.value, str) else None


def _loaded(layers: list[Node], source: str | Path, overrides: Sequence[str]) -> tuple[Recipe, Check]:
    root = merged(layers)
    folders = {layer.place.source: folder_of(Path(layer.place.source)) for layer in layers}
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
        if not is_shipped(str(error)) or not (overrides or layers[1:]):
            raise
        changed_in = "the options" if is_shipped(layers[0].place.source) else source
        inherited = str(error).removeprefix(f"{SHIPPED}{os.sep}")
        raise InputError(printable(f"{changed_in}: the changes do not go with {inherited}")) from None


def load_stored(text: str, name: str, overrides: Sequence[str] = (), meta: Path | None = None) -> Recipe:
    """Like `load_recipe`, for the text of a dataset's recipe. `meta` is the folder with its `assets`."""
    root = with_skill_files(_overridden(lone_layer(text, name), overrides), {}, [name])
    root = with_assets(root, {name: meta} if meta else {}, stored=name)
    if (dataset := root.find(["like", "dataset"])) and dataset.place.source != name:
        root = with_like(root, {}, [name, *(override_place(text).source for text in overrides)])
    recipe = _well_formed(root, overrides, name)
    _check(recipe, root, is_built=_keep_scenes(overrides))
    return recipe.coming_from(Source(name, _stated(recipe, overrides)))


def parse_recipe(text: str, name: str) -> Recipe:
    """Reads a recipe that stands alone, as in a dataset. It opens no file and does not check feasibility."""
    return _validate(lone_layer(text, name))


def parse_stored(text: str, name: str, meta: Path | None = None) -> Recipe:
    """Like `parse_recipe`, for a recipe that has been built. Its plug-ins need not be installed.

    `meta` is the dataset's folder of that name, which holds a user's own robot.
    """
    if meta:
        keep_assets_of(meta)
    with standing_in(stand_ins(keys_of(text, name).plain())):
        return parse_recipe(text, name)


def peek_recipe(name: str) -> Recipe:
    """A shipped recipe, without the check of feasibility, which may have to compile kernels."""
    return _validate(merged(layers_of(name)))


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
