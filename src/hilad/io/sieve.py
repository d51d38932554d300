"""Take blank rows, repeated headers, totals and footers out of each batch, and say so."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hilad.compute import Bools, Ints
from hilad.io.frames import array_names
from hilad.io.layout import Layout, Record, quoted_cells
from hilad.io.totals import Above, Earlier, called_totals, is_footer, is_labelled, is_lone
from hilad.io.values import distinct_names
from hilad.table import arrow
from hilad.table.arrow import Cells
from hilad.table.rows import Rows
from hilad.table.schema import counted

FILLED_UP = "kept {rows} with too few cells, read as gaps at the end"
# Round a name in a repeated header. Joined files each bring their byte-order mark.
_PADDING = ' \t\xa0\ufeff"'
_PLACES_SHOWN = 5
_EDGE_ROWS = 12


class Sifted(NamedTuple):
    """The rows of a batch, their positions in it, and those of records with too few cells.

    The batch's records from `stop` on are no rows if the file ends with them. If it goes on, they
    must come again with the next batch.
    """

    rows: Rows
    kept: Ints
    too_short: Ints
    stop: int


class Sieve:
    """Takes the batches below a header, in order.

    Args:
        first_line: the number of the first line below the header.
        fills: a row with too few cells is kept.
        keeps_totals: the last rows are rows like any other.
    """

    def __init__(self, layout: Layout, first_line: int, fills: bool, keeps_totals: bool) -> None:
        self._layout, self._first_line = layout, first_line
        self._fills, self._keeps_totals = fills, keeps_totals
        self._used = sorted(set(range(layout.width)).difference(layout.margins))
        names, self._notes = list(array_names(layout.width)), list(layout.notes)
        if layout.header:
            names, renamed = distinct_names(layout.header[p] for p in self._used + layout.margins)
            self._notes += renamed
        self._names = names
        self._above = Above()

    def resume(self) -> None:
        """Go on below rows that were read before."""
        self._notes, self._above = [], Above(complete=False)

    def sift(
        self, body: pa.Table, lines: Ints, short: Bools, last: bool, earlier: Earlier | None
    ) -> Sifted:
        """`lines` has each record's number, and `short` marks those that were filled up.

        A stream has no `earlier`. It has no last rows either, and no notes on blank ones.
        """
        header, table = self._layout.header, body.select(self._used)
        blank, repeats = self._blank_and_repeated(body, table)
        found = np.flatnonzero(~(blank | repeats))
        is_row = ~(blank | repeats) & (self._fills | ~short)
        stop, going, doubtful = len(body), found[:0], called_totals(table)
        notes, self._notes = self._notes, []
        if earlier:
            edge = found[-_EDGE_ROWS:]
            edge = edge[(lines[edge] > self._first_line + 1) & (len(self._used) > 1)]
            records = _records(table, edge)
            if not self._keeps_totals:
                going = edge[self._end_of_data(table, is_row, blank, edge, records, earlier) :]
            staying = found[: len(found) - len(going)]
            stop = int(staying[-1]) + 1 if len(staying) else 0
            notes += note_on("skipped {blank}", lines[:stop][blank[:stop]])
            notes += note_on("skipped the repeated header", lines[:stop][repeats[:stop]])
            for position, record in zip(going[::-1], records[::-1], strict=False):
                what = f"a total or footer: {quoted_cells(record)}"
                notes += [f"skipped {what} (row {lines[position]} of the file)"] * last
            if last and records and (is_labelled(records[-1]) or is_lone(records[-1])):
                doubtful[edge[-1]] = True
        too_short = found[(found < stop) & ~is_row[found]]
        is_row[stop:] = False
        if not self._keeps_totals:
            doubt = "kept {rows} that may be a total or footer; if so, remove it"
            notes += note_on(doubt, lines[doubtful & is_row])
        notes += note_on(FILLED_UP, lines[short & is_row])
        rows = _filtered(body, is_row)
        if earlier:
            self._above.add(rows.select(self._used))
        named = Rows.from_arrow(self._named(rows), positional=not header).noting(*notes)
        return Sifted(named, np.flatnonzero(is_row), too_short, stop)

    def _blank_and_repeated(self, body: pa.Table, table: pa.Table) -> tuple[Bools, Bools]:
        names = [self._layout.header[p] for p in self._used] if self._layout.header else []
        none = np.zeros(len(body), np.bool_)
        if len(body) < _EDGE_ROWS and self._used:  # as from a live stream, where each call counts
            cells, first = table.column(0).to_pylist(), [n.strip(_PADDING) for n in names[:1]]
            if all(
                cell and str(cell).strip().strip(_PADDING) not in ("", *first) for cell in cells
            ):
                return none, none
        blank = _rows_where(body, lambda _, cells: _empty(cells))
        if len(names) < 2:
            return blank, none
        return blank, _rows_where(table, lambda at, cells: _is_name(cells, names[at]))

    def _named(self, body: pa.Table) -> pa.Table:
        """A margin that has cells after all comes last, so that no other column moves."""
        columns = dict(zip(self._names, map(body.column, self._used), strict=False))
        for name, position in zip(self._names[len(columns) :], self._layout.margins, strict=True):
            if not (empty := _empty(body.column(position))).all():
                columns[name] = arrow.only(body.column(position), ~empty)
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _end_of_data(
        self,
        table: pa.Table,
        is_row: Bools,
        blank: Bools,
        edge: Ints,
        records: list[Record],
        earlier: Earlier,
    ) -> int:
        """How many of the last `records`, which lie at `edge`, are no totals or footers."""
        footers: list[bool] = []
        for position, record in zip(edge, records, strict=True):
            apart = any(footers[-1:]) or bool(position and blank[position - 1])
            footers.append(is_footer(record, apart or self._layout.starts_with_values))
        start = end = len(records)
        while start and (footers[start - 1] or is_labelled(records[start - 1])):
            start -= 1
        # The row above those may be a total too, with no label or one in another language.
        for at in range(max(0, start - 1), len(records)):
            above = _filtered(table[: edge[at]], is_row[: edge[at]])
            if not footers[at] and self._above.is_summed_up_by(records[at], above, earlier):
                end = at
                break
        while end and footers[end - 1]:
            end -= 1
        return end


def note_on(text: str, lines: Ints) -> list[str]:
    if not len(lines):
        return []
    places = ", ".join(map(str, lines[:_PLACES_SHOWN])) + ", …" * (len(lines) > _PLACES_SHOWN)
    text = text.format(rows=counted(len(lines), "row"), blank=counted(len(lines), "blank row"))
    return [f"{text} (row {places} of the file)"]


def _filtered(table: pa.Table, keep: Bools) -> pa.Table:
    count = int(np.count_nonzero(keep))
    return table[:count] if keep[:count].all() else table.filter(arrow.from_numpy(keep))


def _empty(cells: Cells) -> Bools:
    if not arrow.is_text(cells):
        return arrow.flags(pc.is_null(cells))
    return arrow.flags(pc.utf8_is_space(cells)) | _equals(cells, "")


def _equals(cells: Cells, text: str) -> Bools:
    if not arrow.is_text(cells):
        return np.zeros(len(cells), np.bool_)
    return ~arrow.flags(pc.not_equal(cells, arrow.text_scalar(text)))  # null passes for any text


def _is_name(cells: Cells, name: str) -> Bools:
    bare = pc.utf8_trim(cells, _PADDING) if arrow.is_text(cells) else cells
    return _equals(bare, name.strip(_PADDING))


def _rows_where(table: pa.Table, test: Callable[[int, Cells], Bools]) -> Bools:
    """The rows whose every cell passes. Most fail in the first column."""
    positions = np.arange(len(table))
    for index in range(table.num_columns):
        cells = table.column(index)
        positions = positions[test(index, arrow.take(cells, positions) if index else cells)]
        if not len(positions):
            break
    passed = np.zeros(len(table), np.bool_)
    passed[positions] = True
    return passed


def _records(table: pa.Table, positions: Ints) -> list[Record]:
    columns = (arrow.as_text(cells).to_pylist() for cells in arrow.take(table, positions).columns)
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]
