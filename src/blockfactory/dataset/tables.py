"""Parquet files: arrays in and out of Arrow, numbered shards, and the table of tasks."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from blockfactory.dataset.layout import Shard, ShardLimits, shard_path
from blockfactory.planner.geometry import Array


# `pa.array` and `to_numpy` import pandas wherever it is installed, which costs half a second: more than all
# the rest of writing a small dataset's tables. So these two work on buffers.
def to_arrow(values: Any, kind: pa.DataType) -> pa.Array:
    """An array without nulls, of numbers, booleans, strings, or lists of them."""
    if isinstance(values, pa.Array):
        return values
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(to_arrow(np.ravel(values), kind.value_type), type=kind)
    if pa.types.is_list(kind):
        regular = isinstance(values, np.ndarray)
        items = values.reshape(-1, *values.shape[2:]) if regular else [x for row in values for x in row]
        return pa.ListArray.from_arrays(
            to_arrow(_offsets(values), pa.int32()), to_arrow(items, kind.value_type), type=kind
        )
    if pa.types.is_string(kind):
        encoded = list(map(str.encode, values))
        buffers = [_offsets(encoded), b"".join(encoded)]
    elif pa.types.is_boolean(kind):
        buffers = [np.packbits(values, bitorder="little")]
    else:
        buffers = [np.ascontiguousarray(values, _dtype(kind))]
    return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, buffers)])


def to_numpy(column: pa.ChunkedArray) -> Array:
    """A column without nulls, with one more axis if it holds vectors."""
    array = column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
    shape = [len(array)]
    if pa.types.is_fixed_size_list(array.type):
        shape.append(array.type.list_size)
        if array.null_count:
            raise ValueError("a column has nulls")
        array = array.values.slice(array.offset * shape[1], math.prod(shape))
    if array.null_count or len(array) != math.prod(shape):
        raise ValueError("a column has nulls")
    return _flat(array).reshape(shape)


def flattened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The items of a column of lists, in a row; any other column as it is."""
    if not hasattr(column.type, "value_field"):
        return column
    return pa.chunked_array([chunk.flatten() for chunk in column.chunks], column.type.value_type)


def numbers_of(column: pa.ChunkedArray, width: int) -> Array:
    """[rows, width] numbers, from scalars or from lists of any kind. Raises `ValueError` if it has others."""
    items = flattened(column)
    if not (pa.types.is_integer(items.type) or pa.types.is_floating(items.type) or items.type == pa.bool_()):
        raise ValueError(f"it holds {items.type}, not numbers")
    return to_numpy(items).reshape(len(column), width)


def lists_to_numpy(lists: pa.ListArray, width: int) -> Array:
    """[rows, width] numbers. A list that has another length, or a null in it, gives NaN."""
    offsets = _flat(lists.offsets)
    items = lists.values[offsets[0] : offsets[-1]]  # `flatten` would import all of pyarrow.compute
    if items.null_count or lists.null_count or (np.diff(offsets) != width).any():
        rows = lists.to_pylist()
        return np.array([row if row and len(row) == width else [None] * width for row in rows], np.float64)
    return _flat(items).reshape(-1, width)


def _flat(array: pa.Array) -> Array:
    kind, start = array.type, array.offset
    if pa.types.is_string(kind):
        return np.array(array.to_pylist())
    if pa.types.is_boolean(kind):
        bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
        return bits[start : start + len(array)].view(bool)
    return np.frombuffer(array.buffers()[1], _dtype(kind), start + len(array))[start:]


def to_table(columns: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """An Arrow table of the schema's columns, built without importing pandas."""
    return pa.Table.from_arrays([to_arrow(columns[f.name], f.type) for f in schema], schema=schema)


class ParquetShards:
    """Numbered files of one schema. A file is full when the sizes claimed in it reach `capacity`."""

    def __init__(
        self, folder: Path, template: str, schema: pa.Schema, capacity: int, limits: ShardLimits
    ) -> None:
        self.schema = schema
        self._folder, self._template, self._capacity, self._limits = folder, template, capacity, limits
        self._writer: pq.ParquetWriter | None = None
        self._number, self._size = 0, 0

    @property
    def shard(self) -> Shard:
        """Where the next row group goes."""
        return self._limits.shard(self._number)

    @property
    def room(self) -> int:
        """How much of `capacity` the current file has left."""
        return self._capacity - self._size

    def append(self, table: pa.Table, size: int) -> None:
        """Writes one row group, which counts as `size` toward the file's capacity."""
        if self._writer is None:
            path = self._folder / shard_path(self._template, self.shard)
            path.parent.mkdir(parents=True, exist_ok=True)
            # Dictionaries make floats larger, and readers skip row groups by the counters alone.
            self._writer = pq.ParquetWriter(
                path,
                self.schema,
                compression="snappy",
                use_dictionary=[field.name for field in self.schema if pa.types.is_string(field.type)],
                write_statistics=[field.name for field in self.schema if pa.types.is_integer(field.type)],
            )
        self._writer.write_table(table, row_group_size=table.num_rows)
        self._size += size
        if self.room <= 0:
            self.close()

    def close(self) -> None:
        if self._writer is not None:
            writer, self._writer = self._writer, None
            self._number, self._size = self._number + 1, 0
            writer.close()


def write_tasks(path: Path, tasks: Sequence[str]) -> None:
    """Writes meta/tasks.parquet, with the metadata that makes `task` the pandas index for LeRobot."""
    pandas = {
        "index_columns": ["task"],
        "column_indexes": [],
        "columns": [
            {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
            for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
        ],
    }
    schema = pa.schema([("task_index", pa.int64()), ("task", pa.string())], {"pandas": json.dumps(pandas)})
    pq.write_table(to_table({"task_index": np.arange(len(tasks)), "task": tasks}, schema), path)


def _offsets(rows: Any) -> Array:
    if isinstance(rows, np.ndarray) and rows.ndim > 1:
        return np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return np.fromiter(accumulate(map(len, rows), initial=0), np.int32, len(rows) + 1)


def _dtype(kind: pa.DataType) -> str:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return f"{letter}{kind.byte_width}"
