"""A leaderboard as one self-contained page."""

from pathlib import Path

from blockfactory.dataset.staging import check_outside_datasets
from blockfactory.errors import InputError
from blockfactory.evaluate.leaderboard import Leaderboard
from blockfactory.evaluate.results import METRICS
from blockfactory.pages.layout import write_page


def write_leaderboard(leaderboard: Leaderboard, out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):  # or a slip could replace a file of results
        raise InputError(f"--out is the page's file, and ends in .html; it cannot be {out}")
    check_outside_datasets(out, out)
    metrics = {key: metric for key, metric in METRICS.items() if key not in ("success", "goal_met")}
    write_page(out, "leaderboard.html", leaderboard=leaderboard, metrics=metrics)
