"""The folders that the studio was given: what they hold, and whether a path lies in them."""

import difflib
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from blockfactory.dataset.layout import BUILD, INFO
from blockfactory.errors import InputError
from blockfactory.experiment.folder import MARK
from blockfactory.experiment.page import PAGE
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.yaml.text import read_text
from blockfactory.runtime.shelf import PAGE_MARK, has_mark
from blockfactory.skills.axes.objects import MESH_SUFFIXES

_DEEPEST, _MOST_ENTRIES = 6, 50_000  # of a search
_NOT_OURS = {"node_modules", "site-packages", "__pycache__"}
_NAME = r"\w[\w.-]{0,59}"
YAML = (".yaml", ".yml")
_WORKS = ("recipe", "dataset", "evaluation", "page")


class Folders:
    """The only folders that the studio may read or write. Every path from a request is checked here."""

    def __init__(self, roots: Sequence[Path]) -> None:
        for root in roots:
            if not os.path.isdir(root):  # noqa: PTH112 (takes any text)
                raise InputError(f"{root} is not a folder")
        self.roots = list(dict.fromkeys(root.resolve() for root in roots))

    @property
    def home(self) -> Path:
        """Where new files go."""
        return self.roots[0]

    def out(self, *names: str) -> Path:
        """Where a result goes. `out` may be a link to another of the folders."""
        return self.path(self.home.joinpath("out", *names))

    def permit(self, path: Path) -> None:
        """Raises unless the path, with its links followed, lies in the folders and is not hidden."""
        with suppress(ValueError, OSError):
            real = Path(os.path.realpath(path))
            inside = (real.relative_to(root).parts for root in self.roots if real.is_relative_to(root))
            if any(not any(part.startswith(".") for part in parts) for parts in inside):
                return
        raise InputError("is hidden, or leads outside the studio's folders; start it with that folder too")

    def path(self, name: str | Path) -> Path:
        """The real path for a name from a request. Raises unless it is permitted."""
        try:
            self.permit(Path(name))
        except InputError as error:
            raise InputError(f"{str(name)[:200]!r} {error}") from None
        return Path(os.path.realpath(name))

    def name_of(self, path: Path) -> str:
        """A path as one would type it where the studio was started."""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def search(self, kinds: Sequence[str] = _WORKS) -> dict[str, list[Path]]:
        """The paths of each of these kinds, as `kind_of` names them."""
        found: dict[str, list[Path]] = {kind: [] for kind in kinds}
        for path in dict.fromkeys(self._walk()):
            with suppress(OSError, InputError):
                self.permit(path)
                if (kind := kind_of(path)) in found:
                    found[kind].append(path)
        return {kind: sorted(paths) for kind, paths in found.items()}

    def _walk(self) -> Iterator[Path]:
        """Breadth first, so that a huge folder hides only what lies deep."""
        pending, seen = deque((root, 0) for root in self.roots), 0
        while pending and seen < _MOST_ENTRIES:
            folder, depth = pending.popleft()
            with suppress(OSError):
                if kind_of(folder):
                    yield folder
                    continue
                if (folder / MARK).exists():  # its runs have recipes and results of no use alone
                    yield folder / PAGE
                    continue
                for entry in [] if (folder / "pyvenv.cfg").exists() else list(os.scandir(folder)):
                    seen += 1
                    if entry.name.startswith(".") or entry.name in _NOT_OURS or not entry.name.isprintable():
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        pending += [(Path(entry.path), depth + 1)] * (depth < _DEEPEST)
                    elif entry.name.lower().endswith((*YAML, *MESH_SUFFIXES, ".json", ".html")):
                        yield Path(entry.path)


def kind_of(path: Path) -> str | None:
    """Whether a path is a `recipe`, `robot`, `mesh`, `dataset`, `evaluation` or `page`; else None."""
    if not path.is_file():
        return "dataset" if any((path / name).is_file() for name in (BUILD, INFO)) else None
    suffix = path.suffix.lower()
    if suffix in YAML:
        return _kind_of_yaml(path)
    if suffix in MESH_SUFFIXES:
        return "mesh"
    if suffix == ".json":
        return "evaluation" if has_mark(path, b'"format": "blockfactory-eval"') else None
    return "page" if suffix == ".html" and has_mark(path, PAGE_MARK) else None


def _kind_of_yaml(path: Path) -> str | None:
    """It goes by the keys alone, so that a file with a fault is listed, and opening it says what to do."""
    try:
        text = read_text(path)
    except InputError:  # such as one that is not Unicode
        return "recipe" if has_mark(path, b"skills") or has_mark(path, b"extends") else None
    if re.search(r"(?m)(^ *|[{,] *)\"?(skills|extends)\"? *:", text):
        return "recipe"
    keys = {key.lower() for key in re.findall(r"(?m)^[\"']?(\w{1,40})[\"']?(?: *:|$)", text)}
    if {"urdf", "flange"} & keys:
        return "robot"
    is_misspelt = any(difflib.get_close_matches(key, keys, cutoff=0.8) for key in ("skills", "extends"))
    own = keys & Recipe.model_fields.keys()
    return "recipe" if is_misspelt or (len(own) > len(keys) / 2 and own != {"version"}) else None


def checked_name(name: str) -> str:
    """The name for a new file or folder, stripped. Raises unless it is short and plain."""
    if not re.fullmatch(_NAME, name := name.strip()):
        raise InputError(
            "A name has up to 60 letters, digits, _, - and dots, and starts with a letter or digit."
        )
    return name
