"""The release, recipe, split and output folder that a command's arguments name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from blockfactory.errors import InputError

if TYPE_CHECKING:
    from blockfactory.hub.state import Release
    from blockfactory.recipe.load import Check
    from blockfactory.recipe.model import Recipe


def released(source: str) -> "Release | None":
    """The release on the Hub that the argument names, if it names one."""
    from blockfactory.hub.names import Reference

    if (reference := Reference.parse(source)) is None:
        return None
    from blockfactory.hub.fetch import find

    return find(reference)


def recipe_of(source: "str | Release", overrides: list[str] | None, /, **flags: int | str | None) -> "Recipe":
    """Loads a recipe with `--set` and the flags applied. An error names the flag that caused it."""
    recipe, check = unchecked_recipe_of(source, overrides, **flags)
    check()
    return recipe


def unchecked_recipe_of(
    source: "str | Release", overrides: list[str] | None, /, **flags: int | str | None
) -> "tuple[Recipe, Check]":
    """`recipe_of` in two halves, as `load_unchecked` is."""
    from blockfactory.recipe.load import load_stored, load_unchecked

    given = {key: value for key, value in flags.items() if value}
    changes = [*(overrides or ()), *(f"{key}={value}" for key, value in given.items())]
    with _naming_flags(given):
        if not isinstance(source, str):
            return load_stored(source.recipe_text(), source.name, changes, source.meta_folder()), lambda: None
        recipe, check = load_unchecked(source, changes)
    return recipe, _naming_flags(given)(check)


@contextmanager
def _naming_flags(given: Mapping[str, object]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        for key, value in given.items():
            if (cause := str(error).removeprefix(f"--set {key}={value}: {key}")) != str(error):
                raise InputError(f"--{key}{cause}") from None
        raise


def in_split(recipe: "Recipe", holdout: str | None, validation: bool) -> "Recipe":
    """The recipe of the split that `--holdout` or `--validation` asks for."""
    if holdout is not None and validation:
        raise InputError("--holdout and --validation each make a dataset of their own; choose one")
    try:
        if holdout is not None:
            return recipe.for_holdout(holdout)
        return recipe.for_validation() if validation else recipe
    except InputError as error:
        raise InputError(f"--{'validation' if validation else 'holdout'}: {error}") from None


def default_out(source: "str | Release", suffix: str = "", recipe: "Recipe | None" = None) -> Path:
    """The folder under out/ that is named for the source and for the recipe's split."""
    from blockfactory.recipe.naming import recipe_name, with_split

    if isinstance(source, str):
        name = recipe_name(source)
    else:
        name = f"{source.snapshot.remote.repo.partition('/')[2]}-{source.version.tag}"
    return Path("out", (with_split(name, recipe) if recipe else name) + suffix)
