"""Registers the commands, and turns errors into a message and an exit status."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from blockfactory.cli.build import build
from blockfactory.cli.cache import cache
from blockfactory.cli.calibrate import calibrate
from blockfactory.cli.diff import diff
from blockfactory.cli.eval import evaluate
from blockfactory.cli.experiment import experiment
from blockfactory.cli.export import export
from blockfactory.cli.leaderboard import leaderboard
from blockfactory.cli.list_all import list_all
from blockfactory.cli.mcp import mcp
from blockfactory.cli.merge import merge
from blockfactory.cli.node import node
from blockfactory.cli.plan import plan
from blockfactory.cli.preview import preview
from blockfactory.cli.publish import publish
from blockfactory.cli.recover import recover
from blockfactory.cli.release import release
from blockfactory.cli.releases import releases
from blockfactory.cli.schema import schema
from blockfactory.cli.select import select
from blockfactory.cli.studio import studio
from blockfactory.cli.train_primitive import train_primitive
from blockfactory.cli.verify import verify
from blockfactory.errors import OUT_OF_MEMORY, BlockfactoryError, InputError
from blockfactory.runtime.signals import unwind_on_signals
from blockfactory.skills.errors import BadPlugin, BadWeights

app = typer.Typer(
    help="Builds robot demonstration datasets from YAML recipes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"blockfactory {version('blockfactory')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Prints the version.")
    ] = False,
) -> None:
    pass


# In the order of `--help`.
app.command()(build)
app.command()(plan)
app.command()(preview)
app.command()(verify)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(node)
app.command(name="list")(list_all)
app.command()(schema)
app.command()(cache)
app.command()(publish)
app.command()(release)
app.command()(releases)
app.command()(leaderboard)
app.command(name="eval")(evaluate)
app.command()(recover)
app.command()(diff)
app.command()(calibrate)
app.command()(experiment)
app.command()(merge)
app.command()(select)
app.command()(export)
app.command()(train_primitive)
app.command()(studio)
app.command()(mcp)


def main() -> None:
    """Runs the command line. Exits with 2 for bad input, and with 1 for any other failure."""
    unwind_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text in an ASCII locale
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Our matrices are tiny, and OpenBLAS's idle threads spin on the cores that the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own holds on to memory for each thread
    try:
        app()
    except (BlockfactoryError, BadPlugin, OSError, MemoryError) as error:
        print(f"error: {OUT_OF_MEMORY if isinstance(error, MemoryError) else error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | BadWeights) else 1)
    finally:
        gc.freeze()  # or Python searches all its objects for cycles on the way out
