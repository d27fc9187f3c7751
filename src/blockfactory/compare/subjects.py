"""One side of a comparison: a recipe, or a dataset or release with the recipe that made it."""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from blockfactory.compare.contents import Contents, read_contents
from blockfactory.dataset.catalog import catalog_files
from blockfactory.dataset.extras import check_not_exported
from blockfactory.dataset.layout import BUILD, RECIPE, existing_file
from blockfactory.dataset.manifest import read_build, read_text
from blockfactory.dataset.sources import NO_RECIPE
from blockfactory.errors import InputError, printable
from blockfactory.hub.names import Reference
from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.load import load_recipe, load_stored, parse_stored
from blockfactory.recipe.model import Recipe
from blockfactory.recordings.files import REPO_PATTERN

if TYPE_CHECKING:
    from blockfactory.hub.state import Release

type Loader = Callable[[Sequence[str]], Recipe]  # takes `KEY=VALUE` overrides, and finds users' textures


@dataclass(frozen=True)
class Subject:
    """One side of a comparison. Only a dataset or a release has `contents`."""

    name: str
    kind: Literal["recipe", "dataset", "release"]
    recipe: Recipe
    contents: Contents | None = None  # what was really drawn
    buildable: Callable[[], Recipe] | None = field(default=None, repr=False)  # where `recipe` is only parsed


def load_subject(source: str, overrides: Sequence[str] = ()) -> Subject:
    """Loads a recipe, dataset or release. With overrides, the last two stand for their recipes alone."""
    found = _locate(source)
    load = _loader(found)
    name = printable(source if isinstance(found, str | Path) else found.name)
    if overrides or isinstance(found, str):
        return Subject(printable(" ".join([name, *overrides])), "recipe", load(overrides))
    try:
        if isinstance(found, Path):
            check_not_exported(found)
            recipe = parse_stored(read_text(found, RECIPE), RECIPE, found / "meta")
            return Subject(name, "dataset", recipe, _of_folder(found, recipe), partial(load, ()))
        if found.build.export:
            raise InputError("it is an export; give the release or dataset that it was made from")
        recipe = parse_stored(found.recipe_text(), RECIPE)
        return Subject(name, "release", recipe, _of_release(found, recipe), partial(load, ()))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def recipe_loader(source: str) -> Loader:
    """A loader for a recipe's name or path, a dataset's folder, or ORG/NAME@release-X.Y.Z."""
    return _loader(_locate(source))


def _locate(source: str) -> "str | Path | Release":
    if reference := Reference.parse(source):
        from blockfactory.hub.fetch import find

        return find(reference)
    path = os.path.expanduser(source)  # noqa: PTH111 (unlike pathlib, os.path takes any text)
    if source in shipped_recipes() or os.path.isfile(path):  # noqa: PTH113
        return source
    if os.path.isdir(path):  # noqa: PTH112
        if not (Path(path) / BUILD).exists():
            raise InputError(
                printable(f"{source} is not a dataset that blockfactory made: it has no {BUILD}")
            )
        if read_build(Path(path)).sources:
            raise InputError(printable(f"{source} {NO_RECIPE}"))
        return Path(path)
    if re.fullmatch(REPO_PATTERN, source) and not re.search(r"\.(ya?ml|json)$", source):
        raise InputError(
            f"there is no file or folder {source}; for a release on the Hub, write {source}@latest"
        )
    return source  # `load_recipe` will refuse it, and suggest the nearest name


def _loader(found: "str | Path | Release") -> Loader:
    if isinstance(found, str):
        return partial(load_recipe, found)
    if isinstance(found, Path):
        return lambda changes: load_stored(
            read_text(found, RECIPE), str(found / RECIPE), changes, found / "meta"
        )
    return lambda changes: load_stored(found.recipe_text(), found.name, changes, found.meta_folder())


def _of_folder(folder: Path, recipe: Recipe) -> Contents:
    build = read_build(folder)
    size = sum(existing_file(folder, name).stat().st_size for name in build.files)
    return read_contents(folder, catalog_files(folder), recipe, build, size)


def _of_release(release: "Release", recipe: Recipe) -> Contents:
    """Only the table of episodes is downloaded: no frame and no video."""
    snapshot = release.snapshot
    names = sorted(name for name in snapshot.ours if name.startswith("meta/episodes/"))
    size = sum(blob.size for name, blob in snapshot.ours.items() if name in release.build.files)
    with tempfile.TemporaryDirectory(prefix="blockfactory-diff-") as scratch:
        for name in names:
            snapshot.remote.download(snapshot.commit, name, Path(scratch))
        return read_contents(Path(scratch), names, recipe, release.build, size)
