"""`blockfactory cache`: shows and prunes the cache."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from blockfactory.cli.shared import options, terminal
from blockfactory.errors import InputError

_BYTES = {"B": 1} | {
    f"{prefix}{suffix}": base ** (power + 1)
    for power, prefix in enumerate("KMGT")
    for suffix, base in (("B", 1000), ("", 1000), ("iB", 1024))
}
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def cache(
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Removes the least recently used beyond it, as in 20GB."),
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Removes what no build has used for so long, as in 30d.")
    ] = None,
    outdated: Annotated[
        bool, typer.Option("--outdated", help="Removes half-written files, and those that no build reads.")
    ] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Removes every entry.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Says what would go, and removes nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show the cache's size, or prune it."""
    most = None if max_size is None else int(_amount("--max-size", max_size, _BYTES, "500MB, 20GB or 1.5TiB"))
    age = (
        None if older_than is None else _amount("--older-than", older_than, _SECONDS, "90min, 12h, 30d or 2w")
    )
    from rich.filesize import decimal

    from blockfactory.build.cache.pruning import prune
    from blockfactory.build.cache.store import cache_root
    from blockfactory.runtime.prepared import prepared_dir

    root, prepared = cache_root(), prepared_dir()
    if root.exists() and not root.is_dir():
        raise InputError(f"the cache {root} is not a folder; set BLOCKFACTORY_CACHE to one")
    usage = prune(root, most, -math.inf if clear else age, outdated, dry_run)
    files, size = (sum(getattr(each, unit) for each in usage.kept.values()) for unit in ("files", "bytes"))
    prepared_size = _size_of(prepared)
    data = {"folder": str(root), "files": files, "bytes": size, "dry_run": dry_run} | asdict(usage)
    data["prepared"] = {"folder": str(prepared), "bytes": prepared_size}
    rows = ([kind, f"{each.files:,}", decimal(each.bytes)] for kind, each in usage.kept.items())
    removed = f"{usage.removed.files:,} file(s), {decimal(usage.removed.bytes)}"
    is_pruned = clear or outdated or most is not None or age is not None
    parts: terminal.Parts = [
        *([f"Would remove {removed}, and leave:\n" if dry_run else f"Removed {removed}.\n"] * is_pruned),
        terminal.table([""], ["files", "size"], rows),
        f"\n{decimal(size)} in {root}.",
        f"Kernels and meshes take {decimal(prepared_size)} in {prepared}; pruning leaves them.",
    ]
    terminal.show(terminal.Result(data, parts), as_json)


def _amount(option: str, text: str, units: Mapping[str, int], examples: str) -> float:
    """A number alone is refused, since to read 20 as bytes would empty the cache."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *([a-z]*)", text.strip().lower())
    scales = {unit.lower(): scale for unit, scale in units.items()}
    if found and (found[2] in scales or not (float(found[1]) or found[2])):
        return float(found[1]) * scales.get(found[2], 0)
    raise InputError(f"{option}: expected a number and a unit, such as {examples}; not {text[:100]!r}")


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in folder.walk():
        for name in names:
            with suppress(OSError):
                size += (parent / name).lstat().st_size
    return size
