"""The `diff` command."""

from pathlib import Path
from typing import Annotated

import typer

from blockfactory.cli.options import Json, Workers, typed_path
from blockfactory.errors import InputError

_SOURCE = "A recipe, a dataset's folder, or ORG/NAME@release-X.Y.Z."


def diff(
    a: Annotated[str, typer.Argument(metavar="A", help=_SOURCE)],
    b: Annotated[
        str | None, typer.Argument(metavar="B", help="The same. With --set, it defaults to A.")
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Changes B's recipe. Repeatable.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(parser=typed_path, metavar="FILE", help="Also writes a page with plots.")
    ] = None,
    no_estimate: Annotated[
        bool, typer.Option("--no-estimate", help="Counts the work, and makes no episodes to time it.")
    ] = False,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Compare two recipes, datasets or releases."""
    from blockfactory.cli import diff_reports, terminal
    from blockfactory.compare.comparison import compare
    from blockfactory.compare.subjects import load_subject

    if b is None and not overrides:
        raise InputError("name a second recipe, dataset or release, or change the first with --set KEY=VALUE")
    if html:
        from blockfactory.compare import page

        page.check_target(html)
    with terminal.working("Comparing"):
        sides = load_subject(a), load_subject(a if b is None else b, overrides or ())
        found = compare(*sides, not no_estimate, workers)
    result = diff_reports.compared(found)
    if html:
        page.write_comparison(found, html)
        result += terminal.Result({"html": str(html)}, [f"Wrote {html}"])
    terminal.show(result, as_json)
