"""From whatever a user gives to `Rows`."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from hilad.compute import in_parallel
from hilad.errors import InputError
from hilad.table.infer import infer_schema
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Schema
from hilad.table.table import Table, apply_schema

Source: TypeAlias = Any


def read_table(
    source: Source, options: ReadOptions = DEFAULTS, schema: Schema | None = None
) -> Table:
    rows = read_rows(source, options)
    return apply_schema(schema or infer_schema(rows, options), rows)


def read_rows(source: Source, options: ReadOptions = DEFAULTS) -> Rows:
    if isinstance(source, Rows):
        return source
    if isinstance(source, Table):
        return source.rows
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.is_file():
            raise InputError(f"there is no file {str(path)!r}; check the path")
        if path.suffix == ".parquet":
            from pyarrow import parquet

            return _of(parquet.ParquetFile(path).read())
        from pyarrow import csv

        names = csv.open_csv(path).schema.names
        as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        return _of(csv.read_csv(path, convert_options=as_text))
    if hasattr(source, "__arrow_c_stream__"):
        table = pa.table(source)
        return _of(table).compact()
    if isinstance(source, list) and source and isinstance(source[0], dict):
        return _of(pa.Table.from_pylist(source))
    array = np.asarray(source, np.float64)
    array = array[:, None] if array.ndim == 1 else array
    block = np.empty(array.shape[::-1])

    def copy(start: int, stop: int) -> None:
        for first in range(start, stop, 512):
            block[:, first : first + 512] = array[first : first + 512].T

    in_parallel(copy, len(array), 16384)
    return Rows(tuple(f"x{i}" for i in range(len(block))), block, positional=True)


def _of(table: pa.Table) -> Rows:
    plain = [c.cast(pa.string()) if "string" in str(c.type) else c for c in table.columns]
    return Rows(tuple(table.column_names), pa.Table.from_arrays(plain, table.column_names))
