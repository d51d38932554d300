"""Set aside what surrounds the data in a file made for people, and say so."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints
from hilad.io import frames, totals
from hilad.io.header import Header, Record, filled, is_units, value_columns
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.rows import Rows
from hilad.table.schema import counted, listing

_EDGE_ROWS = 12
_PLACES_SHOWN = 5
_RULE = re.compile(r"[-=+:]{6,}")


def tidy(body: pa.Table, header: Header, short: Sequence[int] = ()) -> Rows:
    """Rows from the cells below the header: without blank rows, units, totals or empty margins.

    `short` holds the positions of the rows that were filled up to the header's width.
    """
    given = [name.strip() for name in header.names or [""] * body.num_columns]
    used = [i for i, name in enumerate(given) if name or not _empty(body.column(i)).all()]
    body, names = body.select(used), [given[i] for i in used]
    sieve = _Sieve(body, header.skipped + 1)
    sieve.skip_blank_rows()
    if header.names and len(names) > 1:
        repeats = _rows_where(body, lambda i, cells: _equals(cells, names[i]))
        sieve.skip(repeats, "the repeated header")
    if len(names) > 1:
        sieve.skip_edges(named=bool(header.names))
    sieve.note_kept(np.array(short, np.int64), "with too few cells, read as gaps at the end")
    if not header.names:
        names = list(frames.array_names(len(names)))
    rows = frames.from_cells(names, sieve.kept().columns, positional=not header.names)
    return rows.noting(*header.notes, *sieve.notes)


class _Sieve:
    """Keeps track of the rows that stay, with a note on each that goes or is in doubt."""

    def __init__(self, body: pa.Table, first_line: int) -> None:
        self._body, self._first_line = body, first_line
        self._keep = np.ones(len(body), np.bool_)
        self.notes: list[str] = []

    def _note(self, text: str, positions: Ints) -> None:
        if len(positions):
            places = ", ".join(str(self._first_line + p) for p in positions[:_PLACES_SHOWN])
            more = ", …" * (len(positions) > _PLACES_SHOWN)
            self.notes.append(f"{text} (row {places}{more} of the file)")

    def skip(self, positions: Ints, what: str) -> None:
        self._note(f"skipped {what}", positions[self._keep[positions]])
        self._keep[positions] = False

    def note_kept(self, positions: Ints, doubt: str) -> None:
        kept = positions[self._keep[positions]]
        self._note(f"kept {counted(len(kept), 'row')} {doubt}", kept)

    def skip_blank_rows(self) -> None:
        blank = _rows_where(self._body, lambda _, cells: _empty(cells))
        last = blank == np.arange(len(self._body) - len(blank), len(self._body))
        self.skip(blank[~last], counted(int(np.count_nonzero(~last)), "blank row"))
        self._keep[blank] = False

    def skip_edges(self, named: bool) -> None:
        """Units below the header, and totals and footers below the data."""
        kept, doubtful = np.flatnonzero(self._keep), totals.called_totals(self._body)
        if len(kept) > 2:
            top = _records(self._body, kept[:_EDGE_ROWS])
            if named and _RULE.fullmatch("".join(top[0])):
                self.skip(kept[:1], "a ruled line")
            elif named and is_units(top):
                self.skip(kept[:1], f"a row of units: {_quoted_cells(top[0])}")
            last = kept[2:][-_EDGE_ROWS:]
            records = _records(self._body, last)
            after_blank = ~self._keep[last - 1]
            going = totals.below_data(self._body, last, records, after_blank, value_columns(top))
            for position, record, goes in zip(last, records, going, strict=True):
                if goes:
                    self.skip(np.array([position]), f"a total or footer: {_quoted_cells(record)}")
            if totals.is_labelled(records[-1]) or filled(records[-1]) == 1 < len(top[0]) - 1:
                doubtful = np.union1d(doubtful, last[-1:])
        self.note_kept(doubtful, "that may be a total or footer; if so, remove it")

    def kept(self) -> pa.Table:
        count = int(np.count_nonzero(self._keep))
        if self._keep[:count].all():
            return self._body[:count]
        return self._body.filter(arrow.from_numpy(self._keep))


def _quoted_cells(record: Record) -> str:
    return listing([cell for cell in record if cell], 3)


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
    columns = (arrow.as_text(cells).to_pylist() for cells in arrow.take(table, positions).columns)
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]
