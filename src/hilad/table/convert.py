"""Turn cells into values, by a schema."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hilad.compute import Floats, in_parallel
from hilad.table import arrow, words
from hilad.table.arrow import Cells
from hilad.table.numbers import exact_integers, read_numbers
from hilad.table.rows import SPELLINGS, Codes, Rows
from hilad.table.schema import Column, Kind, Schema
from hilad.table.table import Table
from hilad.table.times import read_times, seconds_in

_CELLS_PER_THREAD = 200_000


def apply_schema(schema: Schema, rows: Rows) -> Table:
    """Type rows by a schema. Cells that do not fit their column become gaps, and are noted.

    A value depends on its own cell, its column and the spelling that its row carries, if any.
    """
    rows = rows.conform(schema)
    if rows.block is not None and schema.all_numbers:
        return Table(schema, rows, rows.block, {})
    columns = [schema[name] for name in schema.numeric]
    block = np.empty((len(columns), len(rows)))
    exact = {}

    def fill(start: int, stop: int) -> None:
        for column, values in zip(columns[start:stop], block[start:stop], strict=True):
            cells = rows.cells(schema.position(column.name))
            if (spellings := rows.spellings.get(column.name)) is None:
                _read(cells, column, values)
            else:
                _read_as_spelled(cells, column, spellings, values)
            if column.kind is Kind.NUMBER and (whole := exact_integers(cells, values)) is not None:
                exact[column.name] = whole

    if len(rows):
        in_parallel(fill, len(columns), 1 + _CELLS_PER_THREAD // len(rows))
    return Table(schema, rows, block, exact)


def _read(cells: Cells, column: Column, out: Floats) -> None:
    if column.kind is Kind.TIME:
        out[:] = read_times(cells, column)
    elif column.kind is Kind.BOOLEAN:
        out[:] = words.read_booleans(cells)
    elif pa.types.is_temporal(cells.type):
        out[:] = seconds_in(cells)
    else:
        read_numbers(cells, column, out)


def _read_as_spelled(cells: Cells, column: Column, codes: Codes, out: Floats) -> None:
    for code in np.flatnonzero(np.bincount(codes)):
        spelling, chosen = SPELLINGS[code], np.flatnonzero(codes == code)
        if spelling in (".", ","):
            spelled = replace(column, decimal=spelling)
        else:
            spelled = replace(column, date_order=spelling or column.date_order)
        values = np.empty(len(chosen))
        _read(cells if len(chosen) == len(cells) else arrow.take(cells, chosen), spelled, values)
        out[chosen] = values
