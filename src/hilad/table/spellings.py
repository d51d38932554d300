"""Settle how to read 1,234 and 01/02/2024.

An option comes first, then a column's own cells, then the table's other columns. What is still
open after that is an error, never a guess. A later file that shows nothing follows the schema.
"""

from collections.abc import Mapping
from dataclasses import replace

from hilad.errors import InputError
from hilad.table import arrow, numbers, times
from hilad.table.arrow import Cells
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, Schema, quoted

SAMPLE = 512
_LATER_SAMPLE = 128
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def settle_spellings(
    columns: list[Column], rows: Rows, samples: list[Cells], options: ReadOptions
) -> list[Column]:
    written = [i for i, sample in enumerate(samples) if arrow.is_text(sample)]
    amounts = [i for i in written if _has_mark(columns[i])]
    dates = [i for i in written if _has_order(columns[i])]
    settled = list(columns)
    commas_likely = rows.delimiter == ";"
    if options.decimal:
        for i in amounts:
            settled[i] = _with_mark(columns[i], options.decimal)
    elif commas_likely or any(arrow.mentions(rows.cells(i), b",") for i in amounts):
        marks = {i: _marks(rows.cells(i), samples[i]) for i in amounts}
        usual = _agreed({found.shown for found in marks.values()})
        for i, found in marks.items():
            settled[i] = _with_decimal(columns[i], found, usual, commas_likely)
    orders = {i: _orders(rows.cells(i), samples[i]) for i in dates}
    shown = _agreed({found.best[0] for found in orders.values() if len(found.best) == 1})
    for i, order in orders.items():
        settled[i] = _with_order(columns[i], order, options.date_order, shown)
    return settled


def with_options(column: Column, options: ReadOptions) -> Column:
    """The options also hold for a column whose first cells are no text, as later ones may be."""
    if options.decimal and _has_mark(column):
        return replace(column, decimal=options.decimal)
    if options.date_order and _has_order(column):
        return replace(column, date_order=options.date_order)
    return column


def settled(rows: Rows, schema: Schema, options: ReadOptions) -> Rows:
    """A later file's rows, with the decimal marks and date orders that it was saved with."""
    return spelled(rows, schema, file_spellings(rows, schema, options, {}))


def spelled(rows: Rows, schema: Schema, spellings: Mapping[str, str]) -> Rows:
    """The rows, with those of the spellings that are not the schema's anyway."""
    usual = {c.name: c.decimal if _has_mark(c) else c.date_order for c in schema.columns}
    return rows.spelled({name: s for name, s in spellings.items() if s != usual.get(name, s)})


def given_spellings(schema: Schema, options: ReadOptions) -> dict[str, str]:
    marks = {c.name: options.decimal for c in schema.columns if options.decimal and _has_mark(c)}
    order = options.date_order
    return marks | {c.name: order for c in schema.columns if order and _has_order(c)}


def file_spellings(
    rows: Rows, schema: Schema, options: ReadOptions, so_far: Mapping[str, str]
) -> dict[str, str]:
    """`so_far`, and a spelling for each other column in which these rows make it matter."""
    found, rows = {**so_far, **given_spellings(schema, options)}, rows.conform(schema)
    marks, widely_shown = {}, set()
    for position, column in enumerate(schema.columns if rows.block is None else ()):
        if column.name in found or not arrow.is_text(cells := rows.cells(position)):
            continue
        if _has_order(column) and (order := times.shown_order(cells, column.date_order)):
            found[column.name] = order
        elif _has_mark(column) and arrow.mentions(cells, b".,"):
            sample = arrow.sample(cells, _LATER_SAMPLE)
            marks[column] = own = _marks(cells, sample)
            if own.shown != column.decimal and own.votes * 4 >= len(sample):
                widely_shown.add(own.shown)
    # A file that was saved with the other mark has it also where the cells do not show it.
    saved_with = _agreed(widely_shown)
    for column, own in marks.items():
        if own.shown or own.open_cell:
            found[column.name] = own.shown or saved_with or column.decimal
    if saved_with:
        return {c.name: saved_with for c in schema.columns if _has_mark(c)} | found
    return found


def _has_mark(column: Column) -> bool:
    return column.kind is Kind.NUMBER and not column.duration


def _has_order(column: Column) -> bool:
    return column.kind is Kind.TIME and not column.clock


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
    return _with_mark(column, mark)


def _with_mark(column: Column, mark: str | None) -> Column:
    if mark == ",":
        return replace(column, decimal=mark, why=f"{column.why}, decimal comma")
    return column


def _orders(cells: Cells, sample: Cells) -> times.Orders:
    found = times.orders(sample)
    return times.orders(cells) if found.open_cell and len(sample) < len(cells) else found


def _with_order(
    column: Column, found: times.Orders, given: str | None, shown: str | None
) -> Column:
    order = given or (found.best[0] if len(found.best) == 1 else shown)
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
