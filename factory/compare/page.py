"""A comparison as one page."""

import os
from pathlib import Path

from blockfactory.compare import plots, words
from blockfactory.compare.comparison import Comparison
from blockfactory.dataset.layout import BUILD
from blockfactory.errors import InputError
from blockfactory.pages.layout import write_page


def check_target(path: Path) -> None:
    """A slip in the arguments must not overwrite a recipe, or add a file to a dataset."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html takes a file name that ends in .html, and not {path}")
    for folder in Path(os.path.realpath(path)).parents:
        if os.path.isfile(folder / BUILD):  # noqa: PTH113 (pathlib's raises on an unreadable folder)
            raise InputError(f"{path} lies in the dataset {folder}, which must stay as built")


def write_comparison(found: Comparison, path: Path) -> None:
    write_page(path, "diff.html", found=found, plots=plots.plots(found), words=words)
