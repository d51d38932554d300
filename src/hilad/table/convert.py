"""Turn cells into values, by a schema."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hilad.compute import in_parallel
from hilad.table import words
from hilad.table.numbers import exact_integers, read_numbers
from hilad.table.rows import Rows
from hilad.table.schema import Kind, Schema
from hilad.table.table import Table
from hilad.table.times import read_times, seconds_in

_CELLS_PER_THREAD = 200_000
_SIGNS_IN_A_PIECE = 3


def apply_schema(schema: Schema, rows: Rows, *, piece: bool = False) -> Table:
    """Type rows by a schema. Cells that do not fit their column become gaps, and are noted.

    Rows may show that they were saved with another decimal mark or date order. In a `piece` of a
    stream that takes several cells, so that a typing error reads alike wherever the stream is cut.
    """
    rows = rows.conform(schema)
    if rows.block is not None and schema.all_numbers:
        return Table(schema, rows, rows.block, {})
    columns = [schema[name] for name in schema.numeric]
    block = np.empty((len(columns), len(rows)))
    signs = _SIGNS_IN_A_PIECE if piece else 1
    exact = {}
    new_marks: set[str | None] = set()

    def fill(start: int, stop: int) -> None:
        for column, values in zip(columns[start:stop], block[start:stop], strict=True):
            cells = rows.cells(schema.position(column.name))
            if column.kind is Kind.TIME:
                values[:] = read_times(cells, column, signs)
            elif column.kind is Kind.BOOLEAN:
                values[:] = words.read_booleans(cells)
            elif pa.types.is_temporal(cells.type):
                values[:] = seconds_in(cells)
            else:
                new_marks.add(read_numbers(cells, column, values, signs))
                if (whole := exact_integers(cells, values)) is not None:
                    exact[column.name] = whole

    if len(rows):
        grain = 1 + _CELLS_PER_THREAD // len(rows)
        in_parallel(fill, len(columns), grain)
        if len(marks := list(filter(None, new_marks))) == 1:
            # Saved with the other decimal mark, which then also holds where cells do not show it.
            columns = [replace(column, decimal=marks[0]) for column in columns]
            in_parallel(fill, len(columns), grain)
    return Table(schema, rows, block, exact)
