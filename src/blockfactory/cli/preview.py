"""`blockfactory preview`: renders a few episodes of a recipe or a dataset."""

import os
from pathlib import Path
from typing import Annotated

import typer

from blockfactory.cli.shared import options, terminal
from blockfactory.cli.shared.sources import default_out, in_split, recipe_of, released
from blockfactory.errors import InputError
from blockfactory.runtime.shelf import PICTURE_MARK, check_free


def preview(
    source: Annotated[str, typer.Argument(metavar="RECIPE_OR_DIR", help="A recipe, or a dataset's folder.")],
    out: Annotated[
        Path | None,
        typer.Option(
            parser=options.typed_path,
            metavar="DIR",
            help="The pictures' folder.  [default: out/NAME-preview]",
        ),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=50, help="How many episodes to show.")] = 6,
    overrides: options.Overrides = None,
    device: options.Device = None,
    replace: options.Replace = False,
    holdout: options.Holdout = None,
    validation: options.Validation = False,
    as_json: options.Json = False,
) -> None:
    """Make a contact sheet and a short clip."""
    from blockfactory.build import samples
    from blockfactory.dataset.layout import INFO
    from blockfactory.dataset.write.staging import check_outside_datasets
    from blockfactory.recipe.files import shipped_recipes
    from blockfactory.recordings.dataset import Recordings
    from blockfactory.render.preview import CLIP, SHEET, write_preview

    folder = options.typed_path(source)
    is_dataset = os.path.isdir(folder) and source not in shipped_recipes()  # noqa: PTH112 (takes any text)
    if is_dataset and not (folder / INFO).exists():
        raise InputError(f"{source} is not a dataset: it has no {INFO}")
    for flag, given in (("set", overrides), ("holdout", holdout is not None), ("validation", validation)):
        if is_dataset and given:
            raise InputError(f"--{flag} changes a recipe, and {source} is a dataset")
    origin = str(folder.resolve()) if is_dataset else released(source) or source
    recipe = None if is_dataset else in_split(recipe_of(origin, overrides), holdout, validation)
    # Earlier versions left no mark, so in the default folder such pictures are kept, and not refused.
    replace, out = (
        replace or out is None,
        out or default_out(origin, "-preview", recipe),
    )
    check_outside_datasets(out / SHEET, out)
    for name in (SHEET, CLIP):
        check_free(out / name, PICTURE_MARK, "--out", replace)
    with terminal.working("Rendering", compiles=not is_dataset):
        chosen = (
            samples.of_recipe(recipe, episodes, device) if recipe else samples.of_dataset(folder, episodes)
        )
        fps = recipe.fps if recipe else max(1, round(Recordings.at(folder).fps))
        files = [str(path) for path in write_preview(chosen, out, fps, terminal.say)]
    terminal.show(terminal.Result({"files": files}, [f"Wrote {name}" for name in files]), as_json)
