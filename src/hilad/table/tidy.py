"""Set aside what surrounds the data in a file made for people, and say so."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints
from hilad.table import arrow, frames
from hilad.table.arrow import Cells
from hilad.table.header import Header, Record, filled, is_value, value_columns
from hilad.table.numbers import read_numbers, spelled
from hilad.table.rows import Rows
from hilad.table.schema import Column, Kind, counted, listing
from hilad.table.words import is_gap

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale|somme|suma):?", re.I)
_FOOTER = re.compile(r"```|# |\(\d+ rows?\b")
_EDGE_ROWS = 12


def tidy(body: pa.Table, header: Header) -> Rows:
    """Rows from the cells below the header: without blank rows, units, totals or empty margins."""
    width, first_line = body.num_columns, header.skipped + 1
    names = [name.strip() for name in header.names or ()]
    names += [""] * (width - len(names))
    keep = np.ones(len(body), np.bool_)
    notes = list(header.notes)

    def skip(positions: Ints, what: str) -> None:
        if len(positions):
            keep[positions] = False
            places = ", ".join(str(first_line + p) for p in positions[:5])
            more = ", …" * (len(positions) > 5)
            notes.append(f"skipped {what} (row {places}{more} of the file)")

    blank = _rows_where(body, lambda _, cells: _empty(cells))
    keep[blank] = False
    end = len(body) - int(np.argmax(keep[::-1])) if keep.any() else 0
    skip(blank[blank < end], counted(int(np.count_nonzero(blank < end)), "blank row"))
    if header.names and width > 1:
        repeats = _rows_where(body, lambda i, cells: _equals(cells, names[i]))
        skip(repeats[keep[repeats]], "the repeated header")
    kept = np.flatnonzero(keep)
    if header.names and len(kept) > 2 and _is_units(top := _records(body, kept[:_EDGE_ROWS])):
        skip(kept[:1], f"a row of units: {listing([c for c in top[0] if c], 3)}")
    for position in kept[:1:-1][:_EDGE_ROWS]:
        record = _records(body, np.array([position]))[0]
        if not (_is_footer(record, not keep[position - 1]) or _is_total(record, body[:position])):
            break
        skip(np.array([position]), f"a total or footer: {listing([c for c in record if c], 3)}")
    if not keep.all():
        body = (
            body[: int(keep.sum())]
            if keep[: keep.sum()].all()
            else body.filter(arrow.from_numpy(keep))
        )
    used = [i for i in range(width) if names[i] or not _empty(body.column(i)).all()]
    names = [names[i] for i in used] if header.names else list(frames.array_names(len(used)))
    rows = frames.from_cells(names, [body.column(i) for i in used], positional=not header.names)
    return rows.noting(*notes)


def _empty(cells: Cells) -> Bools:
    if not arrow.is_text(cells):
        return arrow.flags(pc.is_null(cells))
    return arrow.flags(pc.utf8_is_space(cells)) | _equals(cells, "")


def _equals(cells: Cells, text: str) -> Bools:
    if not arrow.is_text(cells):
        return np.zeros(len(cells), np.bool_)
    return ~arrow.flags(pc.not_equal(cells, arrow.text_scalar(text)))  # null passes for any text


def _rows_where(table: pa.Table, test: Callable[[int, Cells], Bools]) -> Ints:
    """Positions of the rows whose every cell passes. Most fail in the first column."""
    positions = np.arange(len(table))
    for index in range(table.num_columns):
        cells = table.column(index)
        positions = positions[test(index, arrow.take(cells, positions) if index else cells)]
        if not len(positions):
            break
    return positions


def _records(table: pa.Table, positions: Ints) -> list[Record]:
    first = int(positions[0])
    span = table.slice(first, int(positions[-1]) + 1 - first)
    columns = [arrow.as_text(cells).to_pylist() for cells in span.columns]
    return [[(column[p - first] or "").strip() for column in columns] for p in positions]


def _is_units(top: list[Record]) -> bool:
    """Whether the first row has words above the numbers, and nothing above anything else."""
    first = top[0]
    if any(map(is_value, first)):
        return False
    values = set(value_columns(top[1:]))
    named = [p for p, cell in enumerate(first) if not is_gap(cell)]
    return (
        len(values) > 1 and bool(named) and all(p in values or first[p][0] in "[(" for p in named)
    )


def _is_footer(record: Record, after_blank: bool) -> bool:
    if len(record) < 2 or filled(record) != 1 or not record[0] or is_value(record[0]):
        return False
    return bool(_FOOTER.match(record[0])) or (after_blank and " " in record[0])


def _is_total(record: Record, above: pa.Table) -> bool:
    """Whether a row is called a total and holds a column's sum, or nothing else."""
    if not _TOTAL.fullmatch(next(filter(None, record))) or len(record) < 2:
        return False
    values = np.empty(len(above))
    for position, cell in enumerate(record):
        if number := spelled(cell):
            for mark, total in number.values.items():
                column = Column("", Kind.NUMBER, decimal=mark, unit=number.unit)
                read_numbers(above.column(position), column, values)
                if total and np.isclose(np.nansum(values), total, rtol=1e-4):
                    return True
    return filled(record) == 1
