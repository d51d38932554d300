"""Settle how to read 1,234 and 01/02/2024.

A column's own cells come first, then the options, then the table's other columns. What is still
open after that is an error, never a guess.
"""

from dataclasses import replace

from hilad.errors import InputError
from hilad.table import arrow, numbers, times
from hilad.table.arrow import Cells
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, quoted

SAMPLE = 512
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def settle_spellings(
    columns: list[Column], rows: Rows, samples: list[Cells], options: ReadOptions
) -> list[Column]:
    written = [i for i, sample in enumerate(samples) if arrow.is_text(sample)]
    amounts = [i for i in written if columns[i].kind is Kind.NUMBER and not columns[i].duration]
    dates = [i for i in written if columns[i].kind is Kind.TIME and not columns[i].clock]
    settled = list(columns)
    commas_likely = rows.delimiter == ";" or options.decimal == ","
    if commas_likely or any(arrow.mentions(rows.cells(i), b",") for i in amounts):
        marks = {i: _marks(rows.cells(i), samples[i]) for i in amounts}
        usual = options.decimal or _agreed({found.shown for found in marks.values()})
        for i, found in marks.items():
            settled[i] = _with_decimal(columns[i], found, usual, commas_likely)
    orders = {i: _orders(rows.cells(i), samples[i]) for i in dates}
    shown = _agreed({found.best[0] for found in orders.values() if len(found.best) == 1})
    for i, order in orders.items():
        settled[i] = _with_order(columns[i], order, options.date_order, shown)
    return settled


def _agreed(votes: set[str | None]) -> str | None:
    votes.discard(None)
    return votes.pop() if len(votes) == 1 else None


def _marks(cells: Cells, sample: Cells) -> numbers.Marks:
    found = numbers.marks(sample.to_pylist())
    if found.shown or len(sample) == len(cells) or not arrow.mentions(cells, b".,"):
        return found
    marked = cells.filter(arrow.from_numpy(arrow.matches(cells, "[.,]")))
    return numbers.marks(arrow.sample(marked, SAMPLE).to_pylist())


def _with_decimal(
    column: Column, found: numbers.Marks, usual: str | None, commas_likely: bool
) -> Column:
    mark, cell = found.shown or usual, found.open_cell
    if not mark and cell and (commas_likely or "," in cell):
        return _left_open(
            column,
            cell,
            "has decimals or thousands",
            "give the decimal mark with --decimal . or --decimal , (decimal= in Python)",
        )
    if mark == ",":
        return replace(column, decimal=mark, why=f"{column.why}, decimal comma")
    return column


def _orders(cells: Cells, sample: Cells) -> times.Orders:
    found = times.orders(sample)
    return times.orders(cells) if found.open_cell and len(sample) < len(cells) else found


def _with_order(
    column: Column, found: times.Orders, given: str | None, shown: str | None
) -> Column:
    order = found.best[0] if len(found.best) == 1 else given or shown
    if found.open_cell and not given and order not in found.best:
        names = " or ".join(_ORDER_NAMES[order] for order in found.best)
        flags = " or ".join(f"--date-order {order}" for order in found.best)
        mend = f"give {flags} (date_order= in Python), or --type if these are no dates"
        return _left_open(column, found.open_cell, f"is {names}", mend)
    if order and (len(found.best) == 1 or found.open_cell):
        return replace(column, date_order=order, why=f"{column.why}, {_ORDER_NAMES[order]}")
    return replace(column, date_order=order)


def _left_open(column: Column, cell: str, doubt: str, mend: str) -> Column:
    why = f"nothing shows whether {quoted(cell)} {doubt}"
    if column.ignored:
        return Column(column.name, Kind.TEXT, ignored=True, why=why)
    raise InputError(f"column {quoted(column.name)}: {why}; {mend}")
