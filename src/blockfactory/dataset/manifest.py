"""meta/build.json: what made a dataset, its yields, and the hash of each file."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from blockfactory.dataset.axis_yield import AxisYield
from blockfactory.dataset.features import FORMAT_VERSION, StoredModel
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.layout import BUILD, CARD, PREVIEW, existing_file, file_hash, is_litter, list_files
from blockfactory.dataset.sources import Convention, Source
from blockfactory.dataset.summary import CellSummary, DatasetSummary
from blockfactory.errors import InputError
from blockfactory.recipe.yaml.text import decoded

UNHASHED = (BUILD, CARD, PREVIEW)  # publishing adds to the card, and makes the preview

MAX_JSON_BYTES = 64 << 20  # the hashes of some 400,000 files
_FIRST_FORMAT = 2


class NewerFormat(InputError):
    """A later blockfactory wrote the dataset."""


class Header(StoredModel):
    """The part of meta/build.json that every format version has."""

    generator: Literal["blockfactory"]
    format_version: int


class Build(Header):
    """The content of meta/build.json."""

    split: str = "train"  # or `validation`, or a holdout's name
    # The LeRobot format that `export` has rewritten it in.
    export: Literal["v2.1"] | None = Field(default=None, exclude_if=lambda export: export is None)
    provenance: dict[str, Any]  # tool versions and stage fingerprints
    yields: tuple[CellSummary, ...]
    coverage: tuple[AxisYield, ...] = ()
    # A dataset that was merged or selected has these in place of a recipe.
    sources: tuple[Source, ...] = Field(default=(), exclude_if=lambda sources: not sources)
    convention: Convention | None = Field(default=None, exclude_if=lambda convention: convention is None)
    files: dict[str, str]  # SHA-256 by relative name

    @property
    def episodes(self) -> int:
        """As a recipe counts them, without further renders; of a merged dataset, all."""
        return sum(each.episodes for each in self.sources or self.yields)


def write_build(
    folder: Path,
    provenance: Mapping[str, Any],
    summary: DatasetSummary,
    split: str,
    hashes: FileHashes | None = None,
    **others: Any,
) -> Build:
    """Hashes the folder's files and writes meta/build.json. `others` set further fields of `Build`."""
    names = [name for name in list_files(folder) if name not in UNHASHED and not is_litter(name)]
    with nullcontext(hashes) if hashes else closing(FileHashes(folder)) as known:
        for name in names:
            known.start(name)
        files = {name: known[name] for name in names}
    build = Build(
        generator="blockfactory",
        format_version=FORMAT_VERSION,
        split=split,
        provenance=json.loads(json.dumps(dict(provenance), sort_keys=True, default=dict)),
        yields=summary.cells,
        files=files,
    ).model_copy(update=others)
    write_json(folder / BUILD, build.model_dump())
    return build


def add_coverage(folder: Path, coverage: Iterable[AxisYield]) -> None:
    """Adds the yields along each axis to meta/build.json. They are measured after it is written."""
    build = read_build(folder).model_copy(update={"coverage": tuple(coverage)})
    write_json(folder / BUILD, build.model_dump())


def all_hashes(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file of a new dataset, by relative name. The card, being editable, has none."""
    return {BUILD: file_hash(folder / BUILD)} | read_build(folder).files


def plugins_in(provenance: Mapping[str, Any]) -> str:
    """The plug-ins that made a dataset, in words; empty if there are none."""
    plugins = provenance.get("plugins")
    return (
        ", ".join(f"{name} from {its}" for name, its in plugins.items()) if isinstance(plugins, dict) else ""
    )


def read_build(folder: Path) -> Build:
    """Reads the meta/build.json of the dataset in a folder. It raises as `parse_build` does."""
    return parse_build(read_text(folder, BUILD))


def parse_build(text: str) -> Build:
    """Raises `NewerFormat` for a later format, and `InputError` for any other text it cannot read."""
    version = parse_json(text, BUILD, Header).format_version
    if version > FORMAT_VERSION:
        raise NewerFormat(
            f"{BUILD}: the dataset has format version {version}, and this blockfactory reads up to "
            f"{FORMAT_VERSION}; upgrade blockfactory"
        )
    if version < _FIRST_FORMAT:
        raise InputError(f"{BUILD}: format version {version} was never released; build the dataset again")
    return parse_json(text, BUILD, Build)


def write_json(path: Path, value: Any) -> None:
    """Writes indented JSON with the same bytes on every platform. NaN and infinity are refused."""
    path.write_bytes(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def read_text(folder: Path, name: str) -> str:
    """The text of a dataset's file. One that is missing, too large or unreadable is an `InputError`."""
    try:
        path = existing_file(folder, name)
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{name}: is larger than {MAX_JSON_BYTES >> 20} MB")
        return text_of(path.read_bytes(), name)
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error}") from error


def text_of(content: bytes, name: str) -> str:
    """Decodes a file's bytes and normalises its line ends. `name` is for the error message."""
    try:
        return re.sub("\r\n?", "\n", decoded(content))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def read_json[T: BaseModel](folder: Path, name: str, model: type[T]) -> T:
    """Reads one of a dataset's JSON files into a model. Any fault is an `InputError`."""
    return parse_json(read_text(folder, name), name, model)


def parse_json[T: BaseModel](text: str, name: str, model: type[T]) -> T:
    """Validates JSON text against a model. An `InputError` names the file and the first bad key."""
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{name}: {place}{first['msg']}") from error
