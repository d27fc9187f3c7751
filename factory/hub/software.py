"""Which software made a release, and how the installed software differs from it."""

import json
import subprocess
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from blockfactory.build.provenance import provenance, runs
from blockfactory.hub.history import Entry
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.text import printable


def source_commit() -> str | None:
    """Of the installed blockfactory, if it came from git and has no local changes."""
    origin = json.loads(distribution("blockfactory").read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return origin.get("vcs_info", {}).get("commit_id")

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(Path(__file__).parents[2]), "--git-dir=.git", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        return (
            None if git("status", "--porcelain", "factory", "planner", "skills") else git("rev-parse", "HEAD")
        )
    except (OSError, subprocess.CalledProcessError):
        return None


def described(run: dict[str, Any], history: list[Entry]) -> str:
    """One sentence on a run of episodes, as `runs` gives them."""
    versions, until = _versions(run), run.get("until_episode")
    source = next((e for e in reversed(history) if until in (None, e.episodes) and e.source), None)
    program = f"blockfactory {versions.pop('blockfactory', '?')}"
    if source:
        program += f" (commit {source.source})"
    libraries = ", ".join(f"{name}=={version}" for name, version in versions.items())
    what = "Made" if until is None else f"Episodes before number {until} were kept from a release made"
    return printable(f"{what} by {program} on {run.get('platform')}, with {libraries}.")


def advice(recorded: dict[str, Any], recipe: Recipe, history: list[Entry]) -> list[str]:
    """What to install to get a release's very bytes; nothing if that is what is installed."""
    here, made = provenance(recipe), runs(recorded)
    if made == [here]:
        return []
    theirs, ours = _versions(made[-1]), _versions(here)
    differing = [f"{name} {version}" for name, version in ours.items() if theirs.get(name) != version]
    if made[-1].get("platform") != here["platform"]:
        differing.append(f"the platform {here['platform']}")
    if not differing and made[-1].get("fingerprints") != here["fingerprints"]:
        differing.append("other source code of blockfactory")
    lines = [described(run, history) for run in made]
    if differing:
        lines.append(
            f"This machine has {', '.join(differing)}. For the same hashes, install those versions:"
            " check out that blockfactory, and `make dataset` sets up its locked libraries."
        )
    if len(made) > 1:
        lines.append(
            "It grew across versions, so no one version gives every file; the episodes' digests count."
        )
    return lines


def _versions(run: dict[str, Any]) -> dict[str, Any]:
    return dict(run["versions"]) if isinstance(run.get("versions"), dict) else {}
