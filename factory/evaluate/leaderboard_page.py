"""A leaderboard as one self-contained page."""

from pathlib import Path

from blockfactory.dataset.staging import check_outside_datasets
from blockfactory.errors import InputError
from blockfactory.evaluate.leaderboard import Leaderboard
from blockfactory.evaluate.results import METRICS
from blockfactory.pages.files import write_file
from blockfactory.pages.layout import render_page


def write_leaderboard(leaderboard: Leaderboard, out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):  # or a slip could replace a file of results
        raise InputError(f"--out is the page's file, and ends in .html; it cannot be {out}")
    check_outside_datasets(out, out)
    write_file(out, leaderboard_page(leaderboard))


def leaderboard_page(leaderboard: Leaderboard) -> bytes:
    metrics = {key: metric for key, metric in METRICS.items() if key not in ("success", "goal_met")}
    return render_page("leaderboard.html", leaderboard=leaderboard, metrics=metrics)
