"""Text whose header declares the columns, and may do so again further down."""

import csv
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.io.content import codec, wrong_encoding
from hilad.io.layout import note_on_titles
from hilad.io.sieve import FILLED_UP, note_on
from hilad.io.text import LINE_ENDS, LONG_CELL, OPEN_QUOTE, Parsed, Policy, has_long_cell
from hilad.io.totals import Earlier
from hilad.io.values import distinct_names
from hilad.table import arrow, limits
from hilad.table.arrow import Cells
from hilad.table.options import ReadOptions
from hilad.table.rows import Malformed, Rows, declaring
from hilad.table.schema import counted, listing

_BATCH_CELLS = 500_000
_NO_HEADER = "the header is cut short, or names no columns; mend it, or set --header-row"


@dataclass(frozen=True)
class Header(ABC):
    """What one header declares. Each format is a subclass.

    Attributes:
        kinds: for each column what `declaring` takes, or "" if its cells have to show it.
        gap: the cell that stands for no value.
    """

    # Lines that are no rows, each with the line feed before it. They may be cut short.
    LINES: ClassVar[re.Pattern[bytes]]

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    separator: str
    gap: str

    @classmethod
    @abstractmethod
    def of(cls, text: str) -> Self | None:
        """From a match of `LINES`. None if it names no columns, as a comment does not."""

    @abstractmethod
    def cells(self, line: str) -> list[str]:
        """Raises a `ValueError` that says what the line has instead."""

    @abstractmethod
    def as_csv(self, lines: bytes) -> arrow_csv.ParseOptions | None:
        """How Arrow's far quicker reader gets the same cells, if it plainly can."""

    def decoded(self, position: int, cells: Cells) -> Cells:
        """A column without the spellings that only this format has."""
        return cells


def csv_cells(line: str, delimiter: str) -> list[str]:
    """Of a format that has one record to a line."""
    try:
        cells = next(csv.reader([f"{line}\n"], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        raise ValueError(LONG_CELL) from None
    if cells and cells[-1].endswith("\n"):
        raise ValueError(OPEN_QUOTE)
    return cells


def csv_options(lines: bytes, delimiter: str) -> arrow_csv.ParseOptions | None:
    """Under which Arrow agrees with `csv_cells`."""
    spaced = lines.startswith(b" ") or b"\n " in lines or f"{delimiter} ".encode() in lines
    return None if spaced else arrow_csv.ParseOptions(delimiter=delimiter)


def header_lines(form: type[Header], data: bytes, last: bool) -> int | None:
    """How many lines reach to the end of the first header. None while that may still go on."""
    text = _with_feeds(data.splitlines())
    for found in form.LINES.finditer(text):
        if _is_last(found):
            break
        if form.of(found[0].decode(errors="replace")):
            return text.count(b"\n", 0, found.end())
    if len(data) > limits.MAX_LINE_BYTES:
        raise InputError(_NO_HEADER)
    return text.count(b"\n") if last else None


class Declared:
    """Parses each line by the header above it. Blank lines are passed over.

    Attributes:
        changed: the text of the header in force, if it declares other than the first.
    """

    def __init__(
        self, form: type[Header], head: bytes, options: ReadOptions, policy: Policy
    ) -> None:
        self._form, self._encoding, self._policy = form, options.encoding, policy
        self._codec = codec(options.encoding)
        matches = list(form.LINES.finditer(text := _with_feeds(head.splitlines())))
        self._titles = text[: matches[0].start() if matches else 0].split(b"\n")[1:]
        headers = (self._header_in(self._text(found[0])) for found in matches)
        self._first = self._header = next(filter(None, headers), None)
        if self._first is None and policy.refuses:
            raise InputError(_NO_HEADER)
        self.changed = ""

    def resume(self, changed: str) -> None:
        if changed != self.changed:
            self._header, self.changed = self._header_in(changed) or self._first, changed

    def parse(self, data: bytes, first: int, last: bool, earlier: Earlier | None) -> Parsed:
        lines, notes = data.splitlines(), []
        if first == 1 and self._titles:
            titles = [self._text(line).strip(' \t,;"') for line in self._titles]
            lines, first = lines[len(titles) :], first + len(titles)
            notes += note_on_titles(len(titles), list(filter(None, titles)))
        parts: list[Rows] = []
        malformed: list[Malformed] = []
        text, at, done = _with_feeds(lines), 0, 0
        held = end = first + len(lines)
        for found in self._form.LINES.finditer(text):
            start = done + text.count(b"\n", at, found.start())
            parts += self._rows(lines[done:start], first + done, malformed)
            if _is_last(found):  # more of it may follow
                held, done = first + start, len(lines)
                break
            notes += self._declare(self._text(found[0]), first + start)
            at, done = found.end(), start + found[0].count(b"\n")
        parts += self._rows(lines[done:], first + done, malformed)
        rows = Rows.concat(parts or [self._named(self._table([]))]).noting(*notes)
        if held < end or not lines or data.endswith(LINE_ENDS):
            return Parsed(rows, malformed, held, end, None)
        is_bad = bool(malformed) and malformed[-1].number == end - 1
        return Parsed(rows, malformed, end - (is_bad or self._is_blank(lines[-1])), end, end - 1)

    def _text(self, data: bytes) -> str:
        return data.decode(self._codec, "replace")

    def _header_in(self, text: str) -> Header | None:
        """Only the names have to be text. Comments and units are often in an older encoding."""
        header = self._form.of(text) if text else None
        if header and any("\ufffd" in name for name in header.names):
            raise InputError(f"the header is {wrong_encoding(self._encoding)}")
        limits.check_shape(0, len(header.names) if header else 0)
        return header

    def _declare(self, text: str, number: int) -> list[str]:
        """Go on with another header. Returns notes."""
        old, new = self._header, self._header_in(text)
        if new is None or new == old:
            return []
        self._header, self.changed = new, "" if new == self._first else text
        odd = sorted(set(old.names) ^ set(new.names)) if old else []
        note = f"the fields change at line {number}; rows without {listing(odd)} have gaps there"
        return [note] * bool(odd)

    @property
    def _width(self) -> int:
        return len(self._header.names) if self._header else 0

    def _is_blank(self, line: bytes) -> bool:
        """Windows pads a log that is still open with zero bytes."""
        return not line.strip(b"\0\t " + (self._header.separator if self._header else "").encode())

    def _rows(self, lines: list[bytes], first: int, malformed: list[Malformed]) -> Iterator[Rows]:
        limits.check_shape(len(lines), self._width)
        step, tables = 1 + _BATCH_CELLS // max(1, self._width), []
        short: list[int] = []
        for start in range(0, len(lines), step):
            batch = lines[start : start + step]
            table = self._regular(batch)
            if table is None:
                table = self._table(self._records(batch, first + start, malformed, short))
            tables.append(table)
        if any(map(len, tables)):
            notes = note_on(FILLED_UP, np.array(short, np.int64))
            yield self._named(pa.concat_tables(tables)).noting(*notes)

    def _regular(self, lines: list[bytes]) -> pa.Table | None:
        """None unless every line is plainly a row with all its cells."""
        data = b"\n".join([*lines, b""])
        if not self._header or self._width < 2 or not (options := self._header.as_csv(data)):
            return None
        names = list(map(str, range(self._width)))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=names,
                    use_threads=False,
                    block_size=len(data) + 1,
                    encoding=self._codec,
                ),
                options,
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            limits.check_cells(table)
        except (pa.ArrowInvalid, UnicodeError, InputError):
            return None
        if len(table) != len(lines) or "\n" in table.column(self._width - 1)[-1].as_py():
            return None  # a quote is open
        return None if arrow.matches(table.column(0), r"^[\x00\s]*$").any() else table

    def _records(
        self, lines: list[bytes], first: int, malformed: list[Malformed], short: list[int]
    ) -> list[list[str]]:
        records, width = [], self._width
        for number, line in enumerate(lines, first):
            if self._is_blank(line):
                continue
            try:
                cells = self._cells(line)
            except ValueError as error:
                is_text = not isinstance(error, UnicodeError)
                reason = str(error) if is_text else wrong_encoding(self._encoding)
                if self._policy.refuses:
                    what = f"has {reason}; mend or remove it" if is_text else f"is {reason}"
                    raise InputError(f"line {number} {what}") from None
                shown = self._text(line[: limits.MAX_CELL_BYTES])
                malformed.append(Malformed(number, shown, reason))
                continue
            short += [number] * (len(cells) < width)
            records.append(cells[:width] + [""] * (width - len(cells)))
        return records

    def _cells(self, line: bytes) -> list[str]:
        if self._header is None:
            raise ValueError("no header above it that names the fields")
        cells, width = self._header.cells(line.decode(self._codec)), self._width
        if any(cells[width:]) or (len(cells) < width and not self._policy.fills):
            raise ValueError(f"{counted(len(cells), 'cell')}, not {width}")
        if has_long_cell(cells, len(line)):
            raise ValueError(LONG_CELL)
        return cells

    def _table(self, records: list[list[str]]) -> pa.Table:
        cells = arrow.from_texts(list(chain.from_iterable(zip(*records, strict=True))))
        columns = [cells.slice(at * len(records), len(records)) for at in range(self._width)]
        return pa.Table.from_arrays(columns, list(map(str, range(self._width))))

    def _named(self, table: pa.Table) -> Rows:
        if (header := self._header) is None:
            return Rows.from_arrow(table)
        names, notes = distinct_names(header.names)
        gap = arrow.text_scalar(header.gap)
        columns = [
            header.decoded(at, arrow.only(cells, arrow.flags(pc.not_equal(cells, gap))))
            for at, cells in enumerate(table.columns)
        ]
        kinds = zip(names, header.kinds, strict=True)
        schema = pa.schema(pa.field(n, pa.string(), metadata=declaring(kind)) for n, kind in kinds)
        rows = Rows.from_arrow(pa.Table.from_arrays(columns, schema=schema)).noting(*notes)
        return replace(rows, delimiter=header.separator, sparse=True)


def _with_feeds(lines: list[bytes]) -> bytes:
    """A pattern that begins with a line feed is found far quicker than one with `^`."""
    return b"\n".join([b"", *lines])


def _is_last(found: re.Match[bytes]) -> bool:
    return bool(re.compile(rb"\s*\Z").match(found.string, found.end()))
