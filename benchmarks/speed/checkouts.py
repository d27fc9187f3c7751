"""Fresh copies of this repository: at its newest commit, and at the release that speed is compared with."""

import os
import shutil
from pathlib import Path

from benchmarks.speed.builds import Builder
from benchmarks.speed.processes import CannotMeasure, timed

ROOT = Path(__file__).parents[2]
RELEASE = "b5cb8e2"
_MADE = shutil.ignore_patterns(".git", ".venv", ".tools", "out", "__pycache__")
# They would lead a copy to this checkout's code, or pass on what was typed after `make`.
_NOT_INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "RECIPE", "EPISODES")


class Checkout:
    """A commit's files in `scratch`, with their own environment, kernels and cache.

    They come from git's history, or from `existing`, a folder that holds that commit and is not changed.
    """

    def __init__(self, commit: str, scratch: Path, existing: Path | None = None) -> None:
        self._commit, self._scratch, self._existing = commit, scratch, existing
        self._code = scratch / "code"
        self._environment = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED} | {
            "BLOCKFACTORY_PREPARED": str(scratch / "prepared"),
            "BLOCKFACTORY_CACHE": str(scratch / "cache"),
            "PATH": f"{os.environ['PATH']}{os.pathsep}{ROOT / '.tools/bin'}",  # for uv
        }
        self._builder = Builder(self._code / ".venv/bin/blockfactory", self._environment, scratch)

    def builder(self) -> Builder:
        self._install()
        return self._builder

    def first_dataset_seconds(self, episodes: int) -> float:
        """`make dataset` with no environment, no kernels and no episodes, but with packages downloaded."""
        self._install()
        shutil.rmtree(self._scratch)
        self._copy()
        os.sync()
        return self._make("dataset", f"EPISODES={episodes}")

    def _install(self) -> None:
        if not (self._code / ".venv/.runtime").exists():
            self._copy()
            self._make(".venv/.runtime")

    def _make(self, *words: str) -> float:
        return timed("make", *words, folder=self._code, environment=self._environment)[1]

    def _copy(self) -> None:
        shutil.rmtree(self._code, ignore_errors=True)
        if self._existing:
            shutil.copytree(self._existing, self._code, symlinks=True, ignore=_MADE)
            return
        try:
            commit, _ = timed("git", "rev-parse", "--verify", f"{self._commit}^{{commit}}", folder=ROOT)
        except (CannotMeasure, FileNotFoundError):
            fix = f"Run `git fetch --unshallow`, or name a checkout of {RELEASE} with RELEASED=FOLDER"
            fix = fix if self._commit == RELEASE else "Run this case in a clone"
            raise CannotMeasure(f"{ROOT} has no git history with {self._commit}. {fix}.") from None
        timed("git", "clone", "--quiet", "--no-checkout", ROOT, self._code)
        timed("git", "checkout", "--quiet", "--detach", commit, folder=self._code)
