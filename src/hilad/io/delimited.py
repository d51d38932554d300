"""CSV and TSV, with every cell kept as text.

Arrow reads regular stretches of lines. The others go through Python's slower reader, which gives
the same cells but can fill rows up and name the line that is wrong.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.content import codec, wrong_encoding
from hilad.io.formulas import unguarded
from hilad.io.layout import Record, data_has_begun, filled, find_layout, usual_width
from hilad.io.sieve import Sieve
from hilad.io.text import (
    LINE_ENDS,
    LONG_CELL,
    OPEN_QUOTE,
    Parsed,
    Policy,
    count_lines,
    has_long_cell,
    last_lines,
    line_at,
    skip_lines,
)
from hilad.io.totals import Earlier
from hilad.table import arrow, limits
from hilad.table.options import ReadOptions
from hilad.table.rows import Malformed
from hilad.table.schema import counted

# Among equally good delimiters the comma comes last, as it is also a decimal mark.
_DELIMITERS = "\t;|,"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
# Once a stretch is this short, Arrow is not tried on its parts.
_IRREGULAR_BYTES = 32 << 10
_FOOTER_LINES = 16
_THREAD_BYTES = 2 << 20
# Where bad lines are reported, a quote that has swallowed this many rows is taken for a stray.
_QUOTED_ROWS = 20
_UNCLOSED = (
    OPEN_QUOTE,
    "opens a quote that is not closed; "
    "close it, or put the cell in quotes and double the quote inside",
)
_LONG = LONG_CELL, f"has {LONG_CELL}"
_ROWS_IN_A_CELL = "a quoted cell holds lines that look like rows; they are read as its text"


class _Stretch(NamedTuple):
    """The cells of some records, the first line of each, and the line after the last."""

    cells: pa.Table
    lines: Ints
    end: int


class Delimited:
    """Parses the lines below a `head`, which gives the delimiter and the layout."""

    def __init__(self, head: bytes, options: ReadOptions, policy: Policy) -> None:
        self._encoding, self._policy = options.encoding, policy
        self._codec = codec(options.encoding)
        text = head.decode(self._codec, "replace")
        if text.count("\0") * 4 > len(text):  # UTF-16 without a byte-order mark is valid UTF-8
            raise InputError(f"the text is {wrong_encoding(self._encoding)}")
        self._delimiter = options.delimiter or _find_delimiter(text)
        records, ends = _records(text, self._delimiter)
        if not any(map(filled, records)):
            raise InputError(f"line {ends[-1] + 1} has {LONG_CELL}")
        layout = find_layout(records, options.header_row)
        self._above = ends[layout.skipped]
        for number, line in enumerate(head.splitlines()[: self._above], 1):
            try:
                line.decode(self._codec)
            except UnicodeError:
                raise InputError(f"line {number} is {wrong_encoding(self._encoding)}") from None
        if not layout.header and not policy.fills:  # a late column would end the stream
            layout = layout._replace(width=layout.width - len(layout.margins), margins=[])
        self._width, self._needed = layout.width, layout.width - len(layout.margins)
        self._names = list(map(str, range(self._width)))
        self._as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(self._names, pa.string())
        )
        self._sieve = Sieve(layout, self._above + 1, policy.fills, options.keep_totals)
        mark = rf"\x{ord(self._delimiter):02x}"
        self._marks_in_a_row = min(self._needed - 1, 20)
        self._like_a_row = rf"[\r\n]([^\r\n{mark}]*{mark}){{{self._marks_in_a_row}}}"
        self._spaced_quote = re.compile(rf'{mark} +"'.encode())

    def resume(self) -> None:
        self._sieve.resume()

    def parse(self, data: bytes, first: int, last: bool, earlier: Earlier | None) -> Parsed:
        at, number = skip_lines(data, self._above + 1 - first), max(first, self._above + 1)
        found, stretches = _Findings(), []
        begun, step = number, max(1, self._before_footer(data) - at)
        while at < len(data):
            stop = _record_end(data, at, at + step)
            stretch = self._regular(data[at:stop], number)
            if stretch is None and min(step, stop - at) > _IRREGULAR_BYTES:
                step = min(step, stop - at) // 8
                continue
            if stretch is None:
                stretch, stop = self._irregular(data, at, stop, number, last, found)
            else:
                step *= 2
            stretches.append(stretch)
            at, number = stop, stretch.end
        stretches = stretches or [self._stretch([], [], number)]
        body = pa.concat_tables(stretch.cells for stretch in stretches)
        if b"'" in data:
            body = pa.Table.from_arrays(list(map(unguarded, body.columns)), body.column_names)
        lines = np.concatenate([stretch.lines for stretch in stretches])
        short = np.zeros(len(lines), np.bool_)
        short[np.searchsorted(lines, [number for number, _, _ in found.short])] = True
        rows, kept, rejected, stop = self._sieve.sift(body, lines, short, last, earlier)
        held = found.open_from or number
        if stop < len(lines):
            held = int(lines[stop])
        last_row = int(lines[kept[-1]]) if len(kept) else None
        if number > begun and not data.endswith(LINE_ENDS) and last_row != found.latest(lines):
            held = min(held, found.latest(lines))
        malformed = [line for line in found.bad if last or line.number < held]
        if len(rejected):
            refused = set(lines[rejected].tolist())
            malformed += [
                Malformed(line, self._shown(text), self._miscount(cells))
                for line, text, cells in found.short
                if line in refused
            ]
        rows = replace(rows, delimiter=self._delimiter).noting(*found.notes)
        return Parsed(rows, sorted(malformed), held, number + found.open_lines, last_row)

    def _before_footer(self, data: bytes) -> int:
        """Where short last lines begin, so that a footer does not slow down the rows above it."""
        if len(data) <= _IRREGULAR_BYTES:
            return len(data)
        start, mark = last_lines(data, _FOOTER_LINES), self._delimiter.encode()
        short = any(line.count(mark) < self._width - 1 for line in data[start:].splitlines())
        return start if short and start > len(data) // 2 else len(data)

    def _regular(self, data: bytes, number: int) -> _Stretch | None:
        """None unless every line is plainly part of a row with all its cells."""
        quoted = b'"' in data
        if self._delimiter == " " or data.startswith(codecs.BOM_UTF8):
            return None
        if quoted and b' "' in data and self._spaced_quote.search(data):
            return None
        lines = count_lines(data) if quoted else 0
        if quoted:  # Arrow closes an open quote at the end, and would then swallow this row
            ending = (
                "\n" * (not data.endswith(LINE_ENDS)) + "\1" + self._delimiter * (self._width - 1)
            )
            data += f"{ending}\n".encode()
        block = max(_THREAD_BYTES, 1 + len(data) // pa.cpu_count())
        try:
            cells = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=self._names,
                    block_size=block,
                    use_threads=len(data) > block,
                    encoding=self._codec,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=quoted, ignore_empty_lines=False
                ),
                self._as_text,
            )
            limits.check_cells(cells)
        except (pa.ArrowInvalid, UnicodeError, InputError):
            return None
        if quoted:
            if cells.column(0)[-1].as_py() != "\1":
                return None
            cells = cells[:-1]
        if lines <= len(cells):
            return _Stretch(cells, np.arange(number, number + len(cells)), number + len(cells))
        heights = np.ones(len(cells), np.int64)
        for column in cells.columns:
            if arrow.mentions(column, b"\r\n"):
                if arrow.matches(column, self._like_a_row).any():
                    return None
                heights += arrow.to_numpy(
                    pc.count_substring_regex(column, r"\r\n?|\n"), np.int32, 0
                )
        return _Stretch(cells, number + np.cumsum(heights) - heights, number + int(heights.sum()))

    def _irregular(
        self, data: bytes, at: int, stop: int, number: int, last: bool, found: "_Findings"
    ) -> tuple[_Stretch, int]:
        """The records that begin between two offsets, and the offset after them."""
        records: list[Record] = []
        starts: list[int] = []
        while at < stop:
            line = line_at(data, at)
            try:
                cells = self._alone(line)
                record = (cells, 1, len(line)) if cells else self._quoted(data, at, last, found)
                if record is None:  # the rest lies inside a quote
                    found.open_from, found.open_lines = number, count_lines(data[at:])
                    if last:
                        self._reject(found, number, data[at:], *_UNCLOSED)
                    return self._stretch(records, starts, number), len(data)
                cells, height, size = record
                if len(cells) != self._width or size * 4 > limits.MAX_CELL_BYTES:
                    cells = self._fitted(cells, data[at : at + size], number, found)
                records.append(cells)
                starts.append(number)
            except _BadLineError as error:
                height, size = 1, len(line)
                self._reject(found, number, line, *error.args)
            except UnicodeError:
                height, size, advice = 1, len(line), wrong_encoding(self._encoding)
                self._reject(found, number, line, advice, f"is {advice}")
            at, number = at + size, number + height
        return self._stretch(records, starts, number), at

    def _alone(self, line: bytes) -> Record:
        """The cells of a line, if it plainly is a whole record."""
        text = line.decode(self._codec)
        if self._delimiter == " " or ' "' in text:
            return []
        if '"' not in text:
            return text.rstrip("\r\n").split(self._delimiter)
        try:
            return next(csv.reader([text], delimiter=self._delimiter, strict=True))
        except csv.Error:
            return []

    def _quoted(
        self, data: bytes, at: int, last: bool, found: "_Findings"
    ) -> tuple[Record, int, int] | None:
        """A record with quotes, its lines and its bytes. None if it may yet be finished."""
        taken: list[str] = []
        size = rows = 0
        ended = False

        def lines() -> Iterator[str]:
            nonlocal size, rows, ended
            while line := line_at(data, at + size):
                taken.append(line.decode(self._codec, "replace"))
                size += len(line)
                rows += len(taken) > 1 and taken[-1].count(self._delimiter) >= self._marks_in_a_row
                if rows > _QUOTED_ROWS and not self._policy.fills:
                    raise _BadLineError(*_UNCLOSED)
                yield taken[-1]
            ended = True

        first = line_at(data, at)
        spaced = self._delimiter == " " or bool(self._spaced_quote.search(first))
        try:
            cells = next(_reader(lines(), self._delimiter, spaced))
        except csv.Error:
            raise _BadLineError(*(_UNCLOSED if len(taken) > 1 else _LONG)) from None
        if ended and not (last and rows):
            return None
        if ended:
            raise _BadLineError(*_UNCLOSED)
        if len(taken) > 1:
            holds_rows = any(re.search(self._like_a_row, cell) for cell in cells)
            if holds_rows or filled(cells[self._width :]):
                try:
                    next(_reader(taken, self._delimiter, spaced, strict=True))
                except csv.Error:
                    raise _BadLineError(*_UNCLOSED) from None
            found.notes = (_ROWS_IN_A_CELL,) if holds_rows else found.notes
        data[at : at + size].decode(self._codec)  # raises if it is no text
        return cells, len(taken), size

    def _fitted(self, cells: Record, text: bytes, number: int, found: "_Findings") -> Record:
        if has_long_cell(cells, len(text)):
            raise _BadLineError(*_LONG)
        if len(cells) > self._width and filled(cells[self._width :]):
            raise _BadLineError(
                self._miscount(len(cells)),
                f"has {len(cells)} cells but the header has {self._needed}; put quotes round cells "
                f"that hold {self._delimiter!r}, or set --delimiter or --header-row",
            )
        if len(cells) < self._needed:
            found.short.append((number, text, len(cells)))
        return (cells + [""] * self._width)[: self._width]

    def _miscount(self, cells: int) -> str:
        return f"{counted(cells, 'cell')}, not {self._needed}"

    def _reject(
        self, found: "_Findings", number: int, text: bytes, reason: str, refusal: str
    ) -> None:
        if self._policy.refuses:
            raise InputError(f"line {number} {refusal}")
        found.bad.append(Malformed(number, self._shown(text), reason))

    def _shown(self, text: bytes) -> str:
        return text[: limits.MAX_CELL_BYTES].decode(self._codec, "replace").rstrip("\r\n")

    def _stretch(self, records: list[Record], starts: list[int], end: int) -> _Stretch:
        columns = list(zip(*records, strict=True)) or [()] * self._width
        cells = pa.Table.from_arrays(list(map(arrow.from_texts, columns)), self._names)
        return _Stretch(cells, np.array(starts, np.int64), end)


class _BadLineError(Exception):
    """Has the reason to report, and what follows the line's number in a refusal."""


class _Findings:
    """What is irregular in a batch."""

    def __init__(self) -> None:
        self.bad: list[Malformed] = []
        self.short: list[tuple[int, bytes, int]] = []  # line number, text and cells
        self.notes: tuple[str, ...] = ()
        self.open_from = self.open_lines = 0  # the last lines, if they are inside a quote

    def latest(self, lines: Ints) -> int:
        """The line on which the last record begins, be it good or bad."""
        return max([self.open_from, *lines[-1:].tolist(), *(b.number for b in self.bad[-1:])])


def shows_layout(head: bytes, options: ReadOptions) -> bool:
    """Whether the header is not still to come after these lines."""
    text = head.decode(codec(options.encoding), "replace")
    records, _ = _records(text, options.delimiter or _find_delimiter(text))
    return data_has_begun(records[max(0, (options.header_row or 0) - 1) :])


def _record_end(data: bytes, start: int, near: int) -> int:
    """A line end from `near` on, and one outside quotes if a few lines have such."""
    if near >= len(data):
        return len(data)
    end, quotes = start, 0
    for _ in range(_QUOTED_ROWS):
        start, end = end, max(end, near)
        end += len(line_at(data, end))
        quotes += data.count(b'"', start, end)
        if quotes % 2 == 0:
            break
    return end


def _reader(lines: Iterable[str], delimiter: str, spaced: bool, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=strict)


def _records(head: str, delimiter: str) -> tuple[list[Record], list[int]]:
    """The records, and the number of lines before each and after the last."""
    reader = _reader(io.StringIO(head, newline=""), delimiter, spaced=True)
    records, ends = [], [0]
    with suppress(csv.Error):  # a cell past the limit, which parsing will tell of
        for record in reader:
            records.append(record)
            ends.append(reader.line_num)
    return records, ends


def _find_delimiter(head: str) -> str:
    lines = [line.strip() for line in head.splitlines() if line.strip()] or [""]
    if stated := re.match(r'"?sep=([!-~\t])"?\s*$', head.partition("\n")[0]):
        return stated[1]
    delimiter = _most_even_delimiter(head)
    if delimiter == "," and "," not in lines[0]:
        if all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
            return ";"  # one column, with decimal commas
    elif delimiter not in head:
        cells = [line.split() for line in lines]
        even = len(set(map(len, cells))) == 1 < len(cells[0])
        if even and all(map(_PLAIN_NUMBER.fullmatch, cells[-1])):
            return " "
    return delimiter


def _most_even_delimiter(head: str) -> str:
    """The delimiter that splits the most lines alike."""

    def fit(delimiter: str) -> tuple[float, int]:
        found, _ = _records(head, delimiter)
        width, share = usual_width(found)
        if width < 2:
            return 0.0, max(0, len(found[0]) - 1) if found else 0
        return share, width if len(found) == 1 else 0

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS if delimiter in head}
    return max((d for d in fits if any(fits[d])), key=fits.__getitem__, default="\t")
