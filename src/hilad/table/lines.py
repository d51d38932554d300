"""CSV or JSON Lines from a live stream: rows as soon as they arrive, going on past bad lines."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.table import arrow, frames, limits
from hilad.table.delimited import find_delimiter, records, text_options
from hilad.table.formulas import unguarded
from hilad.table.header import find_header
from hilad.table.jsonl import Malformed, parse_json_lines
from hilad.table.options import DEFAULTS, ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import counted
from hilad.table.text import codec
from hilad.table.values import distinct_names

_READ_BYTES = 1 << 20
# One limit for lines and cells, so that no line can end the stream.
_LONGEST_LINE = limits.MAX_CELL_BYTES
_QUOTED_LINES = 100
_REMEMBERED_KEYS = 5000


class Chunk(NamedTuple):
    """What one read brought. `rows` is None if it brought only malformed lines."""

    rows: Rows | None
    malformed: list[Malformed]


def read_lines(stream: IO[bytes], options: ReadOptions = DEFAULTS) -> Iterator[Chunk]:
    """Read until the stream ends. It is JSON Lines if it starts with `{`, and else CSV."""
    table: _CsvLines | None = None
    is_json: bool | None = None
    fields = Rows((), pa.Table.from_arrays([], []))
    number = 1
    for lines in _batches(stream, options.encoding):
        unreadable = _blank_unreadable(lines, number, options.encoding)
        if is_json is None and (first := list(islice(filter(None, map(str.strip, lines)), 2))):
            # The first line may be the tail of one, or broken.
            is_json = first[0][0] == "{" or first[0][-1] == "}" or first[-1].startswith('{"')
            table = None if is_json else _CsvLines(options)
        if (
            unreadable
            and not is_json
            and not (table and table.comes_before(unreadable[0], lines, number))
        ):
            raise InputError(f"line {unreadable[0].number} is {unreadable[0].reason}")
        rows, malformed = table.parse(lines, number) if table else parse_json_lines(lines, number)
        number += len(lines)
        if is_json and rows is not None:
            # A key that these lines leave out is a gap, not a missing column.
            rows = Rows.concat([fields, rows])
            if len(fields.names) < len(rows.names) <= _REMEMBERED_KEYS:
                fields = rows.take([])
        if rows is not None or malformed or unreadable:
            yield Chunk(rows, sorted(malformed + unreadable))
    if table and (rest := table.finish()) != (None, []):
        yield rest


def _batches(stream: IO[bytes], encoding: str | None) -> Iterator[list[str]]:
    """The whole lines that each read completes. An endless line is cut, so memory is bounded."""
    read = getattr(stream, "read1", stream.read)
    decoder = codecs.getincrementaldecoder(codec(encoding))("surrogateescape")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    unfinished = ""
    while True:
        data = read(_READ_BYTES)
        try:
            lines = newlines.decode(data, final=not data).split("\n")
        except UnicodeError as error:
            raise InputError(f"the stream is not {encoding}; set --encoding") from error
        lines[0] = (unfinished + lines[0])[: _LONGEST_LINE + 1]
        unfinished = lines.pop()
        if not data:
            yield [*lines, unfinished]
            return
        if lines:
            yield lines


def _blank_unreadable(lines: list[str], first_number: int, encoding: str | None) -> list[Malformed]:
    """Blank the lines that are too long or no text, and report them."""
    found = []
    for index, line in enumerate(lines):
        if line.isascii() and len(line) <= _LONGEST_LINE:
            continue
        try:
            if len(line.encode()) <= _LONGEST_LINE:
                continue
            reason = f"longer than the limit of {_LONGEST_LINE:,} bytes"
        except UnicodeError:
            reason = f"not {encoding or 'UTF-8'} text; set --encoding"
        shown = line[:200].encode(errors="replace").decode()
        found.append(Malformed(first_number + index, shown, reason))
        lines[index] = ""
    return found


class _CsvLines:
    """Checks each line on its own, so that a bad one spoils no other, then parses the rest."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._names: list[str] = []
        self._header_line = ""
        self._delimiter = ","
        self._open: list[tuple[int, str]] = []  # the lines of a quoted cell that goes on
        self._good: list[str] = []
        self._malformed: list[Malformed] = []

    def comes_before(self, bad: Malformed, lines: list[str], first_number: int) -> bool:
        """Whether the header stands before this line, which otherwise may have been it."""
        return bool(self._names) or any(map(str.strip, lines[: bad.number - first_number]))

    def parse(self, lines: list[str], first_number: int) -> Chunk:
        for number, line in enumerate(lines, first_number):
            if self._names or self._start(number, line):
                self._take(number, line)
        return self._chunk()

    def finish(self) -> Chunk:
        while self._open:
            self._give_up_quote()
        return self._chunk()

    def _start(self, number: int, line: str) -> bool:
        """Take the columns from this line if it is the first. True if it is also a row."""
        wanted = self._options.header_row
        if not line.strip() or number < (wanted or 0):
            return False
        if wanted is None and line.startswith(("# ", "sep=")):
            return False
        self._delimiter = self._options.delimiter or find_delimiter(line)
        cells = next(records([line], self._delimiter))
        limits.check_shape(0, len(cells))
        header = find_header([cells], None if wanted is None else min(wanted, 1))
        if header.names is None:
            self._names = list(frames.array_names(len(cells)))
            return True
        names = unguarded(arrow.from_texts([name.strip() for name in cells])).to_pylist()
        self._names, self._header_line = distinct_names(names)[0], line
        return False

    def _width(self, text: str) -> int | None:
        """The number of cells; None while a quote is open, and 0 if one is misplaced."""
        if '"' not in text:
            return text.count(self._delimiter) + 1
        try:
            return len(next(csv.reader([text], delimiter=self._delimiter, strict=True)))
        except csv.Error as error:
            return None if "end of data" in str(error) else 0

    def _take(self, number: int, line: str) -> None:
        if self._open:
            self._continue_quote(number, line)
            return
        width = self._width(line)
        if not line.strip(f" \t{self._delimiter}") or line == self._header_line:
            return
        if width == len(self._names):
            self._good.append(line)
        elif width is None:
            self._open.append((number, line))
        else:
            reason = (
                f"{counted(width, 'cell')}, not {len(self._names)}"
                if width
                else "a misplaced quote"
            )
            hint = "; if a title came first, set --header-row" * (len(self._names) == 1)
            self._malformed.append(Malformed(number, line, reason + hint))

    def _continue_quote(self, number: int, line: str) -> None:
        self._open.append((number, line))
        text = "\n".join(line for _, line in self._open)
        width = self._width(text) if len(text) * 4 <= _LONGEST_LINE else 0
        is_a_row = self._width(line) == len(self._names) > 1
        if width == len(self._names):
            self._good.append(text)
            self._open = []
        elif width is not None or is_a_row or len(self._open) > _QUOTED_LINES:
            self._give_up_quote()

    def _give_up_quote(self) -> None:
        (first, *rest), self._open = self._open, []
        self._malformed.append(Malformed(*first, "a quote that is not closed"))
        for number, line in rest:
            self._take(number, line)

    def _chunk(self) -> Chunk:
        good, malformed, self._good, self._malformed = self._good, self._malformed, [], []
        if not good:
            return Chunk(None, malformed)
        options = text_options(len(self._names), self._delimiter, use_threads=False)
        table = arrow_csv.read_csv(pa.BufferReader("\n".join([*good, ""]).encode()), **options)
        table = pa.Table.from_arrays(list(map(unguarded, table.columns)), self._names)
        rows = Rows(tuple(self._names), table, not self._header_line, (), self._delimiter)
        return Chunk(rows, malformed)
