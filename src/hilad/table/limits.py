"""The largest table that is read into memory at once."""

import pyarrow as pa
import pyarrow.compute as pc

from hilad.errors import InputError
from hilad.table import arrow
from hilad.table.schema import quoted

MAX_ROWS = 100_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 2_000_000_000
MAX_CELL_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
MAX_TEXT_BYTES = 16 << 30
MAX_WORKBOOK_BYTES = 2 << 30
# Each key of a record is a whole column. Past both of these, a hundredth of the cells must be set.
MAX_SPARSE_KEYS = 500
MAX_SPARSE_CELLS = 250_000


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns and the limit is {MAX_COLUMNS:,}; "
            "select fewer, or transpose it if each column is a record"
        )
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are past the limit of {MAX_ROWS:,} rows or "
            f"{MAX_CELLS:,} cells in memory; scan the table as Parquet, or stream it"
        )


def check_fill(rows: int, keys: int, present: int) -> None:
    if keys > MAX_SPARSE_KEYS and rows * keys > max(MAX_SPARSE_CELLS, 100 * present):
        raise InputError(
            f"{rows:,} rows have {keys:,} different keys and fill under 1% of their cells; the "
            f"limit for such rows is {MAX_SPARSE_KEYS} keys, so write a rare key as a value, "
            'as in {"key": "a17", "value": 3}'
        )


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"the file holds more than the limit of {limit >> 30} GiB; "
            "scan the table as Parquet, or stream it"
        )


def check_cells(table: pa.Table) -> None:
    check_shape(table.num_rows, table.num_columns)
    if table.get_total_buffer_size() <= MAX_CELL_BYTES:
        return
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if arrow.is_text(cells) and cells.get_total_buffer_size() > MAX_CELL_BYTES:
            longest = pc.max(pc.binary_length(cells)).as_py() or 0
            if longest > MAX_CELL_BYTES:
                raise InputError(
                    f"column {quoted(name)} has a cell of {longest:,} bytes and the limit is "
                    f"{MAX_CELL_BYTES:,}; shorten it, or look for a quote that is never closed"
                )
