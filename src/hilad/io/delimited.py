"""CSV and TSV files, with every cell kept as text.

Arrow reads regular rows. Ragged ones go through Python's slower reader, which can fill them up and
name the line that is wrong.
"""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.io.formulas import unguarded
from hilad.io.header import Record, filled
from hilad.io.layout import Layout, cell_limit, find_layout, records
from hilad.io.text import TextFile
from hilad.io.tidy import tidy
from hilad.table import arrow, limits
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows

_BATCH_CELLS = 500_000

Body = tuple[pa.Table, list[int]]  # the cells, and the positions of the rows that had too few


@cell_limit()
def read_delimited(text: TextFile, options: ReadOptions) -> Rows:
    layout = find_layout(text.head, options)
    found = None if layout.is_spaced(text.head) else _read_regular(text, layout)
    reader = records(text.lines(), layout.delimiter)
    body, short = found or _read_ragged(text, reader, layout.header.skipped, layout)
    notes = _check_quotes(text, body, layout)
    body = pa.Table.from_arrays(list(map(unguarded, body.columns)), body.column_names)
    return replace(tidy(body, layout.header, short), delimiter=layout.delimiter).noting(*notes)


def _read_regular(text: TextFile, layout: Layout) -> Body | None:
    encoding = text.codec.removesuffix("-sig")
    options = layout.arrow_options(skip_rows=layout.lines_above, encoding=encoding)
    footer = _ragged_end(text, layout)
    try:
        with text.stream() as stream:
            if text.gzipped:
                return _within_limits(arrow_csv.open_csv(stream, **options), layout.width), []
            size = stream.size() - len("".join(footer).encode(encoding))
            body = arrow_csv.read_csv(stream.get_stream(0, size), **options)
    except pa.ArrowInvalid:
        return None
    if not footer:
        return body, []
    last, short = _read_ragged(text, records(footer, layout.delimiter), 0, layout)
    return pa.concat_tables([body, last]), [len(body) + position for position in short]


def _ragged_end(text: TextFile, layout: Layout) -> list[str]:
    """The last lines if any is short, so that a footer does not slow down the whole file."""
    lines = text.last_lines()
    widths = [len(record) for record in records(lines, layout.delimiter) if record]
    if any(line.count('"') % 2 for line in lines) or not widths:
        return []
    return lines if min(widths) < layout.width >= max(widths) else []


def _within_limits(batches: Iterable[pa.RecordBatch], width: int) -> pa.Table:
    """Gather batches, stopping early where the file's size did not tell how much it holds."""
    gathered, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        limits.check_shape(rows, width)
        limits.check_bytes(size, limits.MAX_TEXT_BYTES)
        gathered.append(batch)
    return pa.Table.from_batches(gathered, pa.schema((str(i), pa.string()) for i in range(width)))


def _read_ragged(text: TextFile, reader: Any, skipped: int, layout: Layout) -> Body:
    width, delimiter = layout.width, layout.delimiter
    short: list[int] = []

    def fitted(position: int, record: Record) -> Record:
        if filled(record[width:]):
            _check_closed(text, delimiter)
            raise InputError(
                f"line {reader.line_num} has {len(record)} cells but the header has {width}; put "
                f"quotes round cells that hold {delimiter!r}, or set --delimiter or --header-row"
            )
        if len(record) < width:
            short.append(position)
        return (record + [""] * width)[:width]

    def batches() -> Iterator[pa.RecordBatch]:
        numbered = enumerate(islice(reader, skipped, None))
        body = (r if len(r) == width else fitted(position, r) for position, r in numbered)
        while batch := list(islice(body, 1 + _BATCH_CELLS // width)):
            columns = [arrow.from_texts(cells) for cells in zip(*batch, strict=True)]
            yield pa.RecordBatch.from_arrays(columns, list(map(str, range(width))))

    return _within_limits(batches(), width), short


def _check_quotes(text: TextFile, body: pa.Table, layout: Layout) -> list[str]:
    """A quote that is never closed swallows the rows after it. Look for cells that hold rows."""
    mark = rf"\x{ord(layout.delimiter):02x}"
    like_a_row = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(layout.width - 1, 20)}}}"
    for cells in (arrow.from_texts(layout.header.names or []), *body.columns):
        if arrow.mentions(cells, b"\r\n") and arrow.matches(cells, like_a_row).any():
            _check_closed(text, layout.delimiter)
            return ["a quoted cell holds lines that look like rows; they are read as its text"]
    return []


def _check_closed(text: TextFile, delimiter: str) -> None:
    reader = records(text.lines(), delimiter, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            next(reader)
        except StopIteration:
            return
        except csv.Error:
            if reader.line_num > line:
                raise InputError(
                    f"line {line} opens a quote that is not closed; close it, "
                    "or put the cell in quotes and double the quote inside"
                ) from None
