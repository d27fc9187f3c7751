"""The commands and their options. Each imports what it needs when it runs, which keeps `--help` quick."""

import io
import os
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blockfactory.build.processes import preload_workers
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.skills.errors import BadPlugin

if TYPE_CHECKING:
    from blockfactory.recipe.model import Recipe

app = typer.Typer(
    help="Builds robot demonstration datasets from YAML recipes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Source = Annotated[str, typer.Argument(metavar="RECIPE", help="A shipped recipe's name, or a path.")]
Episodes = Annotated[
    int | None, typer.Option(min=1, help="How many episodes, in place of the recipe's number.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Changes a key, as in skills.stack.levels=4. Repeatable."
    ),
]
Backend = Annotated[str | None, typer.Option(help="mujoco or isaaclab, in place of the recipe's.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes.  [default: one for each core]")]
Renderer = Annotated[str | None, typer.Option(help="embedded or isaaclab.  [default: the back end's own]")]
Device = Annotated[
    str | None,
    typer.Option(
        help="For Isaac Lab: cpu, cuda, or a list such as cuda:0,cuda:2.  [default: all GPUs, or cpu]"
    ),
]
Envs = Annotated[
    int | None, typer.Option(min=1, max=16384, help="Worlds that run side by side on each device.")
]
Json = Annotated[bool, typer.Option("--json", help="Prints one JSON object.")]


@app.command()
def build(
    source: Source,
    out: Annotated[Path | None, typer.Option(help="The dataset's folder.  [default: out/NAME]")] = None,
    episodes: Episodes = None,
    overrides: Overrides = None,
    backend: Backend = None,
    renderer: Renderer = None,
    workers: Workers = None,
    device: Device = None,
    envs: Envs = None,
    as_json: Json = False,
) -> None:
    """Make a dataset."""
    if workers != 1:
        preload_workers()
    from blockfactory.build.batches import Crew
    from blockfactory.build.pipeline import build_with
    from blockfactory.cli import reports, terminal
    from blockfactory.recipe.load import recipe_name

    recipe = _load(source, overrides, episodes, backend, renderer)
    out = out or Path("out", recipe_name(source))
    crew = Crew.for_recipe(recipe, workers, device, envs)
    for stage, engines in (("Physics", crew.physics), ("Cameras", crew.cameras)):
        for engine in dict.fromkeys(engines):
            print(
                f"{stage}: {engine.name} on {engine.device}, {engine.worlds} world(s) at once",
                file=sys.stderr,
            )
    if any(engine.device == "cpu" for engine in crew.cameras):
        print(
            "On a CPU these take minutes an episode; --renderer embedded takes a second.",
            file=sys.stderr,
        )
    with terminal.progress(recipe.episodes) as advance:
        report = build_with(crew, recipe, out, advance)
    terminal.show(reports.built(recipe, out, report), as_json)


@app.command()
def plan(
    source: Source,
    episodes: Episodes = None,
    overrides: Overrides = None,
    backend: Backend = None,
    renderer: Renderer = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Show what a build would make, reuse and cost."""
    from blockfactory.build.forecast import forecast
    from blockfactory.cli import reports, terminal

    recipe = _load(source, overrides, episodes, backend, renderer)
    terminal.show(reports.planned(forecast(recipe, workers)), as_json)


@app.command()
def preview(
    source: Annotated[str, typer.Argument(metavar="RECIPE_OR_DIR", help="A recipe, or a dataset's folder.")],
    out: Annotated[
        Path | None, typer.Option(help="The pictures' folder.  [default: out/NAME-preview]")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=50, help="How many episodes to show.")] = 6,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Make a contact sheet and a short clip."""
    from blockfactory.build import samples
    from blockfactory.cli import terminal
    from blockfactory.dataset.layout import BUILD
    from blockfactory.dataset.reader import read_recipe
    from blockfactory.recipe.load import recipe_name, shipped_recipes
    from blockfactory.render.preview import write_preview

    is_dataset = os.path.isdir(source) and source not in shipped_recipes()  # noqa: PTH112 (takes any text)
    if is_dataset and not Path(source, BUILD).exists():
        raise InputError(f"{source} is not a dataset that blockfactory made: it has no {BUILD}")
    if is_dataset and overrides:
        raise InputError(f"--set changes a recipe, and {source} is a dataset")
    out = out or Path("out", f"{recipe_name(Path(source).resolve() if is_dataset else source)}-preview")
    if dataset := next(
        (folder for folder in (out / "_").resolve().parents if (folder / BUILD).exists()), None
    ):
        raise InputError(
            f"{out} lies in the dataset {dataset}, which must stay as built; choose another --out"
        )
    if is_dataset:
        recipe, chosen = read_recipe(Path(source)), samples.of_dataset(Path(source), episodes)
    else:
        recipe = _load(source, overrides)
        chosen = samples.of_recipe(recipe, episodes)
    files = [str(path) for path in write_preview(chosen, out, recipe.fps)]
    terminal.show(terminal.Result({"files": files}, [f"Wrote {name}" for name in files]), as_json)


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A dataset's folder.")],
    replay: Annotated[
        bool, typer.Option("--replay", help="Also simulates the stored actions again.")
    ] = False,
    device: Device = None,
    envs: Envs = None,
    as_json: Json = False,
) -> None:
    """Check a dataset."""
    from blockfactory.cli import reports, terminal
    from blockfactory.dataset.reader import read_recipe
    from blockfactory.dataset.verify import verify_files

    faults, replayed = verify_files(folder), None
    if replay and not faults:
        from blockfactory.build.replay import replay as replay_dataset

        # What a simulator prints must not spoil `--json`.
        with terminal.progress(read_recipe(folder).episodes) as advance, redirect_stdout(sys.stderr):
            replayed = replay_dataset(folder, lambda: advance("Replaying"), device, envs)
        faults = replayed.faults
    terminal.show(reports.verified(folder, faults, replayed), as_json)
    raise typer.Exit(1 if faults else 0)


@app.command(name="list")
def list_all(as_json: Json = False) -> None:
    """List the skills, their parameters, and the shipped recipes."""
    from blockfactory.cli import reports, terminal

    terminal.show(reports.listed(), as_json)


@app.command()
def schema(
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: it is JSON.")] = True,
) -> None:
    """Print the JSON Schema of recipes, for editors."""
    from blockfactory.cli import terminal
    from blockfactory.recipe.schema import json_schema

    terminal.show(terminal.Result(json_schema(), []), as_json)


def _load(
    source: str,
    overrides: list[str] | None,
    episodes: int | None = None,
    backend: str | None = None,
    renderer: str | None = None,
) -> "Recipe":
    from blockfactory.recipe.load import load_recipe

    given = {"episodes": episodes, "backend": backend, "renderer": renderer}
    flags = [f"{key}={value}" for key, value in given.items() if value]
    return load_recipe(source, [*(overrides or ()), *flags])


def main() -> None:
    # A scheduler's SIGTERM unwinds like Ctrl-C, so that workers stop and half-made folders go.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text in an ASCII locale
    try:
        app()
    except (BlockfactoryError, BadPlugin, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
