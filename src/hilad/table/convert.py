"""Turn cells into values, by a schema."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hilad.compute import Floats, in_parallel
from hilad.table import arrow, words
from hilad.table.arrow import Cells
from hilad.table.numbers import LARGEST_EXACT, exact_integers, read_numbers
from hilad.table.rows import SPELLINGS, Codes, Rows
from hilad.table.schema import Column, Kind, Schema
from hilad.table.table import Table
from hilad.table.times import read_times, seconds_in

_CELLS_PER_THREAD = 200_000
_FEW_ROWS = 1024  # of so many, a column costs more to reach than to copy
_STORED_NUMBERS = (pa.float64().id, pa.int64().id)


def apply_schema(schema: Schema, rows: Rows) -> Table:
    """Type rows by a schema. Cells that do not fit their column become gaps, and are noted.

    A value depends on its own cell, its column and the spelling that its row carries, if any.
    """
    rows = rows.conform(schema)
    if schema.all_numbers and (numbers := rows.block) is not None:
        return Table(schema, rows, numbers, {})
    block, exact = np.empty((len(schema.numeric), len(rows))), {}
    done = _copy_stored_numbers(schema, rows, block) if len(rows) <= _FEW_ROWS else set()
    left = [(name, place) for name, place in schema.numeric.items() if place not in done]

    def fill(start: int, stop: int) -> None:
        for name, place in left[start:stop]:
            column, cells, values = schema[name], rows.cells(schema.position(name)), block[place]
            if (spellings := rows.spellings.get(column.name)) is None:
                _read(cells, column, values)
            else:
                _read_as_spelled(cells, column, spellings, values)
            if column.kind is Kind.NUMBER and (whole := exact_integers(cells, values)) is not None:
                exact[column.name] = whole

    if len(rows):
        in_parallel(fill, len(left), 1 + _CELLS_PER_THREAD // len(rows))
    return Table(schema, rows, block, exact)


def _copy_stored_numbers(schema: Schema, rows: Rows, block: Floats) -> set[int]:
    """Fill the columns that need no parsing, all in one call. Returns their places."""
    pairs = schema.number_positions
    if rows.block is None:
        types = rows.data.schema.types
        pairs = tuple(pair for pair in pairs if types[pair[1]].id in _STORED_NUMBERS)
    if not pairs:
        return set()
    places, positions = map(list, zip(*pairs, strict=True))
    if rows.block is None:
        numbers = arrow.float_block(rows.data.select(positions))
    else:
        numbers = rows.block[positions]
    block[places] = numbers
    if np.count_nonzero(long := np.abs(numbers) >= LARGEST_EXACT):  # they may have been rounded
        return {place for place, some in zip(places, long, strict=True) if not some.any()}
    return set(places)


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
