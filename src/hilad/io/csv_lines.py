"""CSV from a live stream. Each line is checked on its own, so that a bad one spoils no other."""

import csv
from dataclasses import replace

import pyarrow as pa
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.io import frames
from hilad.io.formulas import unguarded
from hilad.io.header import TITLE_ROWS, Record, data_has_begun, filled, is_units
from hilad.io.layout import (
    Layout,
    cell_limit,
    find_delimiter,
    find_layout,
    head_records,
    records,
)
from hilad.io.totals import called_totals
from hilad.io.values import distinct_names
from hilad.table import limits
from hilad.table.options import ReadOptions
from hilad.table.rows import Chunk, Malformed, Rows
from hilad.table.schema import counted

_QUOTED_LINES = 100

Line = tuple[int, str]  # with its number


class CsvLines:
    """Holds the first lines back until they show the layout, which is then found as in a file."""

    def __init__(self, options: ReadOptions) -> None:
        self._first_number = options.header_row or 1
        self._options = replace(options, header_row=1) if options.header_row else options
        self._held: list[Line] = []
        self._unreadable: list[Malformed] = []
        self._body: _Body | None = None

    def parse(self, lines: list[str], first_number: int, unreadable: list[Malformed]) -> Chunk:
        self._unreadable += unreadable
        for number, line in enumerate(lines, first_number):
            if self._body:
                self._body.take(number, line)
            elif number >= self._first_number and (self._held or line.strip()):
                self._held.append((number, line))
                if self._shows_layout():
                    self._body = self._started()
        return self._chunk()

    def finish(self) -> Chunk:
        if self._held and not self._body:
            self._body = self._started()
        if self._body:
            self._body.finish()
        return self._chunk()

    def _head(self) -> str:
        return "".join(f"{line}\n" for _, line in self._held)

    @cell_limit()
    def _shows_layout(self) -> bool:
        head = self._head()
        if len(self._held) > 2 * TITLE_ROWS or len(head) > limits.MAX_CELL_BYTES:
            return True
        delimiter = self._options.delimiter or find_delimiter(head)
        return data_has_begun(list(head_records(head, delimiter)))

    @cell_limit()
    def _started(self) -> "_Body":
        layout = find_layout(self._head(), self._options)
        above, below = self._held[: layout.lines_above], self._held[layout.lines_above :]
        for bad in self._unreadable:
            if self._first_number <= bad.number < self._held[0][0] + len(above):
                raise InputError(f"line {bad.number} is {bad.reason}")  # it may be the header
        top: list[Record] = [next(records([line], layout.delimiter), []) for _, line in below]
        body = _Body(layout, above[-1][1] if layout.header.names else "", top)
        if layout.header.names and len(top) > 1 and is_units(top):
            body.notes.append(f"skipped a row of units (line {below.pop(0)[0]})")
        for number, line in below:
            body.take(number, line)
        return body

    def _chunk(self) -> Chunk:
        if not self._body:
            return Chunk(None, [])
        rows, malformed = self._body.chunk()
        unreadable, self._unreadable = self._unreadable, []
        return Chunk(rows, sorted(malformed + unreadable))


class _Body:
    """Gathers the lines that are rows, for Arrow to parse together."""

    def __init__(self, layout: Layout, header_line: str, top: list[Record]) -> None:
        names = [name.strip() for name in layout.header.names or [""] * layout.width]
        # A separator at the end of each line starts no column.
        while any(names) and not names[-1] and not any(filled(r[len(names) - 1 :]) for r in top):
            names.pop()
        self._names = distinct_names(names)[0] if header_line else frames.array_names(len(names))
        self._layout = layout._replace(width=len(names))
        self._header_line = header_line
        self._open: list[Line] = []  # the lines of a quoted cell that goes on
        self._good: list[str] = []
        self._malformed: list[Malformed] = []
        self.notes = list(layout.header.notes)

    def take(self, number: int, line: str) -> None:
        delimiter, width = self._layout.delimiter, self._layout.width
        if self._open:
            self._continue_quote(number, line)
        elif not line.strip(f" \t{delimiter}") or line == self._header_line:
            pass
        elif line.count(delimiter) + 1 == width and '"' not in line and delimiter != " ":
            self._good.append(line)
        elif (cells := self._cells(line)) is None:
            self._open.append((number, line))
        elif len(cells) == width:
            self._keep(cells)
        else:
            reason = f"{counted(len(cells), 'cell')}, not {width}" if cells else "a misplaced quote"
            self._malformed.append(Malformed(number, line, reason))

    def _cells(self, text: str) -> Record | None:
        """None while a quote is open, and no cells if one is misplaced."""
        try:
            cells: Record = next(records([text], self._layout.delimiter, strict=True), [])
        except csv.Error as error:
            return None if "end of data" in str(error) else []
        return cells if filled(cells[self._layout.width :]) else cells[: self._layout.width]

    def _keep(self, cells: Record) -> None:
        between = f'"{self._layout.delimiter}"'
        self._good.append('"' + between.join([cell.replace('"', '""') for cell in cells]) + '"')

    def _continue_quote(self, number: int, line: str) -> None:
        self._open.append((number, line))
        text = "\n".join(line for _, line in self._open)
        cells = self._cells(text) if len(text) * 4 <= limits.MAX_CELL_BYTES else []
        is_a_row = len(self._cells(line) or []) == self._layout.width > 1
        if cells and len(cells) == self._layout.width:
            self._keep(cells)
            self._open = []
        elif cells is not None or is_a_row or len(self._open) > _QUOTED_LINES:
            self._give_up_quote()

    def _give_up_quote(self) -> None:
        (first, *rest), self._open = self._open, []
        self._malformed.append(Malformed(*first, "a quote that is not closed"))
        for number, line in rest:
            self.take(number, line)

    def finish(self) -> None:
        while self._open:
            self._give_up_quote()

    def chunk(self) -> Chunk:
        good, malformed, self._good, self._malformed = self._good, self._malformed, [], []
        if not good:
            return Chunk(None, malformed)
        data = pa.BufferReader("\n".join([*good, ""]).encode())
        table = arrow_csv.read_csv(data, **self._layout.arrow_options(use_threads=False))
        table = pa.Table.from_arrays(list(map(unguarded, table.columns)), self._names)
        notes, self.notes = self.notes, []
        if len(called_totals(table)):
            notes.append("a line that is called a total is read as a row")
        positional = not self._header_line
        rows = Rows(tuple(self._names), table, positional, tuple(notes), self._layout.delimiter)
        return Chunk(rows, malformed)
