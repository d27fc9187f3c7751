"""A plain dataset shows LeRobot only the columns of a real robot's. Ours lie in meta/extras."""

from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from blockfactory.dataset.features import Feature, Info, data_schema
from blockfactory.dataset.layout import DATA_PATH, EXTRAS, INFO, ShardLimits, existing_file
from blockfactory.dataset.manifest import read_build, read_json
from blockfactory.dataset.tables import ParquetShards
from blockfactory.errors import InputError
from blockfactory.recipe.model import Recipe

WHOLE_INFO = f"{EXTRAS}info.json"  # what meta/info.json would be with all columns
_BATCH_ROWS = 4096


def read_info(folder: Path) -> Info:
    """The dataset's `Info` with all of its columns, including any that lie in meta/extras."""
    return read_json(folder, WHOLE_INFO if (folder / WHOLE_INFO).exists() else INFO, Info)


def check_not_exported(folder: Path) -> None:
    """Raises an `InputError` if the folder holds an export, and not a dataset as it was built."""
    if layout := read_build(folder).export:
        raise InputError(
            f"{folder} is an export in the format {layout}; give the dataset that it was made from"
        )


def shown_info(whole: Info, recipe: Recipe) -> dict[str, Any]:
    """The content of meta/info.json. With `like`, its robot type and features are the real dataset's."""
    info = shown_columns(whole, recipe).model_dump(mode="json")
    return (
        info | {"robot_type": recipe.like.robot_type, "features": recipe.like.features}
        if recipe.like
        else info
    )


def shown_keys(declared: Mapping[str, Feature], recipe: Recipe | None) -> list[str] | None:
    """The features that LeRobot is shown; None if those are all."""
    if not (recipe and recipe.is_plain):
        return None
    if recipe.like:
        return list(recipe.like.features)
    return [key for key in declared if not key.startswith(("next.", "privileged.", "label."))]


def shown_columns(whole: Info, recipe: Recipe | None) -> Info:
    """The `Info` without the columns that lie in meta/extras."""
    if (keys := shown_keys(whole.features, recipe)) is None:
        return whole
    features = {key: each for key, each in whole.features.items() if key in keys}
    return whole.model_copy(update={"features": features})


def extras_name(data_name: str) -> str:
    """The file in meta/extras that holds the remaining columns of a file under data/."""
    return EXTRAS + data_name.removeprefix("data/")


class DataShards:
    """The files under data/, and beside each one with the columns that are not `shown`."""

    def __init__(
        self, folder: Path, features: Mapping[str, Any], shown: Collection[str] | None, limits: ShardLimits
    ) -> None:
        self.schema = data_schema(features)
        parts = {DATA_PATH: self.schema}
        if shown is not None:
            parts = {
                DATA_PATH: data_schema({key: features[key] for key in shown}),
                extras_name(DATA_PATH): data_schema({k: v for k, v in features.items() if k not in shown}),
            }
        self.parts = [ParquetShards(folder, name, parts[name], limits.data_bytes, limits) for name in parts]

    def append(self, table: pa.Table) -> None:
        size = table.nbytes  # each part is told the whole size, so that they end together
        for part in self.parts:
            part.append(table.select(part.schema.names) if self.parts[1:] else table, size)

    def close(self) -> None:
        for part in self.parts:
            part.close()


class DataFile:
    """One file under data/ and its extras, as one. A column that both have is read from the extras."""

    def __init__(self, files: list[pq.ParquetFile]) -> None:
        self._files = files
        self.schema = pa.schema([field for file in files for field in file.schema_arrow])
        self.lengths, *others = (
            [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            for file in files
        )
        if any(other != self.lengths for other in others):
            raise ValueError(f"its part in {EXTRAS} has other rows")
        self.starts = list(accumulate(self.lengths, initial=0))  # each row group's first row, then the end

    def batch_from(self, group: int) -> range:
        """The row groups to read together with this one, as each read has a high fixed cost."""
        return range(group, bisect(self.starts, self.starts[group] + _BATCH_ROWS, group, len(self.lengths)))

    def read(self, groups: Iterable[int], names: Collection[str] | None = None) -> pa.Table:
        """The row groups with these numbers, with the named columns or else all of them."""
        columns: dict[str, pa.ChunkedArray] = {}
        for file in self._files:
            if own := [name for name in file.schema_arrow.names if names is None or name in names]:
                table = file.read_row_groups(groups, columns=own, use_threads=False)
                columns |= zip(own, table.columns, strict=True)
        return pa.Table.from_arrays(list(columns.values()), names=list(columns))


@contextmanager
def open_data(folder: Path, name: str) -> Iterator[DataFile]:
    """Opens a file under data/ together with its part in meta/extras, if it has one."""
    has_extras = any((folder / each).exists() for each in (WHOLE_INFO, extras_name(name)))
    names = [name, extras_name(name)] if has_extras else [name]
    with ExitStack() as files:
        yield DataFile([files.enter_context(open_table(folder, each)) for each in names])


def open_table(folder: Path, name: str) -> pq.ParquetFile:
    """Opens one of a dataset's parquet files. A missing or damaged one raises an `InputError`."""
    path = existing_file(folder, name)
    try:
        return pq.ParquetFile(path)
    except pa.ArrowInvalid as error:
        raise InputError(f"{name}: has no valid parquet footer; it is cut short or damaged") from error
