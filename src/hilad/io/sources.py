"""From whatever a user gives to rows, and on to a table."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.addresses import Address
from hilad.io.databases import Database
from hilad.io.databases.connection import batch_rows
from hilad.io.databases.feeds import read_database
from hilad.io.datasets import Dataset
from hilad.io.delta_dataset import is_delta
from hilad.io.file_feed import read_file
from hilad.io.registry import place_of, read_all, whole_feed
from hilad.io.values import from_values
from hilad.table import limits
from hilad.table.convert import apply_schema
from hilad.table.infer import infer_schema
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Schema
from hilad.table.spellings import given_spellings, spelled
from hilad.table.table import Table


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = (
    str
    | os.PathLike[str]
    | Address
    | Database
    | Dataset
    | Table
    | Rows
    | Frame
    | ArrayLike
    | Iterable[Any]
)


def read_table(
    source: Source, options: ReadOptions = DEFAULTS, schema: Schema | None = None
) -> Table:
    """Read a source and type its columns, by `schema` if one is given."""
    if isinstance(source, Table) and (
        source.schema == schema or (not schema and options == DEFAULTS)
    ):
        return source
    rows = read_rows(source, options, schema)
    return apply_schema(schema or infer_schema(rows, options), rows)


def read_rows(
    source: Source, options: ReadOptions = DEFAULTS, schema: Schema | None = None
) -> Rows:
    """A snapshot of an array, frame, file, database, cursor, list or dict, as yet untyped.

    With the `schema` of earlier rows, a file may show that it has another decimal mark or date
    order. Other sources are spelled as the options say, or else as the schema does.
    """
    if isinstance(source, np.ndarray) and source.dtype.kind in "fiu":
        return frames.from_array(source)
    if isinstance(source, Rows):
        return source
    if isinstance(source, Table):
        return source.rows
    if isinstance(source, str | os.PathLike | Address):
        source = place_of(source)
    if isinstance(source, str | os.PathLike) and not is_delta(source):
        return read_file(source, options, schema)
    try:
        rows = _from_object(source)
    except (pa.ArrowException, UnicodeError, OverflowError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read the table ({cause}); use plain columns") from error
    if schema and (options.decimal or options.date_order):
        return spelled(rows, schema, given_spellings(schema, options))
    return rows


def _from_object(source: Any) -> Rows:
    if type(source) is list:
        return _from_list(source)
    if isinstance(source, Dataset):
        return source.whole()
    if isinstance(source, Database):
        return read_database(source)
    if isinstance(source, str | os.PathLike | Address):
        rows = read_all(whole_feed(source, DEFAULTS)).rows
        assert rows
        return rows
    if isinstance(source, np.ndarray):
        return frames.from_array(source)
    if (rows := frames.from_frame(source)) is not None:
        return rows
    if hasattr(source, "description") and hasattr(source, "fetchmany"):
        return _from_cursor(source)
    if isinstance(source, Mapping):
        return frames.from_columns(source)
    if hasattr(source, "toarray"):  # a sparse matrix
        limits.check_shape(source.shape[0], source.shape[-1])
        return frames.from_array(source.toarray())
    if hasattr(source, "__array__"):
        return frames.from_array(np.asarray(source))
    if not isinstance(source, Iterable) or isinstance(source, bytes) or hasattr(source, "read"):
        raise InputError(
            f"cannot read a table from {type(source).__name__}; "
            "give an array, a data frame, a list of rows or a file's path"
        )
    return _from_list(list(source))


def _from_cursor(cursor: Any) -> Rows:
    """The rows that a DB-API cursor has left."""
    if not cursor.description:
        raise InputError("the cursor has no result; execute a SELECT on it first")
    names = [str(column[0]) for column in cursor.description]
    parts, count = [frames.from_cells(names, [pa.nulls(0)] * len(names))], 0
    while batch := _fetched(cursor, batch_rows(len(names))):
        limits.check_shape(count := count + len(batch), len(names))
        cells = ([row[n] for n in names] if isinstance(row, Mapping) else row for row in batch)
        parts.append(frames.from_cells(names, list(map(from_values, zip(*cells, strict=True)))))
    return Rows.concat(parts)


def _fetched(cursor: Any, count: int) -> Any:
    try:
        return cursor.fetchmany(count)
    except Exception as error:  # each driver has its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"the cursor failed ({cause}); execute the query again") from error


def _from_list(items: list[Any]) -> Rows:
    if items and all(hasattr(item, "keys") for item in items):  # dicts, series or database rows
        return frames.from_dicts([item if type(item) is dict else dict(item) for item in items])
    widths = {len(i) if hasattr(i, "__len__") and not isinstance(i, str) else -1 for i in items}
    if len(widths) > 1 or any(isinstance(item, Mapping) for item in items):
        raise InputError("the rows differ in length or type; fill the short ones with None")
    if items and hasattr(items[0], "_fields"):
        return frames.from_columns(
            dict(zip(items[0]._fields, zip(*items, strict=True), strict=True))
        )
    cells = np.array(items, object)
    if set(map(type, cells.flat)) <= {float, np.float64}:
        return frames.from_array(cells.astype(np.float64))
    return frames.from_array(cells)
