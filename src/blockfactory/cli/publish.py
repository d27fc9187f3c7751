"""`blockfactory publish`: releases a built dataset on the Hub."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blockfactory.cli.shared import options, publishing, terminal
from blockfactory.cli.shared.sources import default_out, in_split, recipe_of
from blockfactory.errors import InputError

if TYPE_CHECKING:
    from blockfactory.recipe.model import Recipe


def publish(
    source: Annotated[
        str,
        typer.Argument(metavar="DIR", help="A dataset's folder, or a recipe that was built into out/NAME."),
    ],
    repo: publishing.Repo = None,
    private: publishing.Private = False,
    dry_run: publishing.DryRun = False,
    version: publishing.Number = None,
    adopt: publishing.Adopt = False,
    allow_shrink: publishing.AllowShrink = False,
    holdout: options.Holdout = None,
    validation: options.Validation = False,
    as_json: options.Json = False,
) -> None:
    """Verify a dataset, and release it on the Hub."""
    from blockfactory.dataset.manifest import read_build
    from blockfactory.hub import publish as hub

    settings = publishing.settings(private, adopt, allow_shrink, dry_run, version)
    folder, recipe = _built(source, holdout, validation)
    if repo is None and recipe and read_build(folder).export:
        raise InputError("an export needs a repository of its own: pass --repo ORG/NAME (REPO= to make)")
    remote = publishing.remote_for(repo, recipe)
    terminal.show(publishing.report(remote, hub.publish(folder, remote, settings), dry_run), as_json)


def _built(source: str, holdout: str | None, validation: bool) -> tuple[Path, "Recipe | None"]:
    """The dataset's folder, and its recipe if it was built from one."""
    from blockfactory.dataset.layout import BUILD, INFO, is_foreign
    from blockfactory.dataset.manifest import read_build
    from blockfactory.dataset.reader import read_recipe
    from blockfactory.recipe.files import shipped_recipes

    folder = options.typed_path(source)
    is_ours = os.path.isfile(folder / BUILD)  # noqa: PTH113 (takes any text)
    if is_foreign(folder) or (is_ours and read_build(folder).sources):
        if holdout is not None or validation:
            raise InputError(
                f"--holdout and --validation choose a recipe's split, and {source} has no recipe"
            )
        return folder, None
    if is_ours:
        recipe = read_recipe(folder)
        if (asked := in_split(recipe, holdout, validation)).split != recipe.split:
            raise InputError(f"{source} holds the split {recipe.split}, not {asked.split}")
        return folder, recipe
    if source not in shipped_recipes() and not os.path.isfile(folder):  # noqa: PTH113
        lacking = BUILD if os.path.isfile(folder / INFO) else INFO  # noqa: PTH113
        raise InputError(f"{source} is not a dataset: it has no {lacking}")
    asked = in_split(recipe_of(source, None), holdout, validation)
    folder = default_out(source, recipe=asked)
    if not (folder / BUILD).is_file():
        raise InputError(f"{source} is not built in {folder}; run `make dataset` first, or use `release`")
    recipe, flags = read_recipe(folder), {"episodes", "backend", "renderer"}
    if recipe.model_dump(exclude=flags) != asked.model_dump(exclude=flags):
        raise InputError(
            f"{folder} was built from another recipe than {source} is now; build it again, or name the folder"
        )
    return folder, recipe
