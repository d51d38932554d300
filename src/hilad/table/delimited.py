"""CSV and TSV, with every cell kept as text.

Arrow reads a regular file. One with ragged rows goes through Python's slower reader, which can
fill them up and name the line that is wrong.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.table import arrow, limits
from hilad.table.formulas import unguarded
from hilad.table.header import Header, Record, filled, find_header, is_value, usual_width
from hilad.table.options import ReadOptions
from hilad.table.rows import Rows
from hilad.table.schema import counted
from hilad.table.text import TextFile
from hilad.table.tidy import tidy

# Among equally good delimiters the comma comes last, as it is also a decimal mark.
_DELIMITERS = "\t;|,"
_BATCH_CELLS = 500_000


def records(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    """Python's reader, whose `line_num` tells how far it has come."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _head_records(head: str, delimiter: str) -> list[Record]:
    return list(records(io.StringIO(head, newline=""), delimiter))


def find_delimiter(head: str) -> str:
    """The delimiter that splits the most lines alike."""
    if stated := re.match(r'"?sep=([!-~\t])"?\s*$', head.partition("\n")[0]):
        return stated[1]

    def fit(delimiter: str) -> tuple[float, int]:
        try:
            found = _head_records(head, delimiter)
        except csv.Error:
            return 0.0, 0
        width, share = usual_width(found)
        if width < 2:
            return 0.0, len(found[0]) - 1
        return share, width if len(found) == 1 else 0

    present = [delimiter for delimiter in _DELIMITERS if delimiter in head]
    fits = {delimiter: fit(delimiter) for delimiter in present}
    return max((d for d in present if any(fits[d])), key=fits.__getitem__, default="\t")


def read_delimited(text: TextFile, options: ReadOptions) -> Rows:
    try:
        return _read(text, options)
    except csv.Error as error:
        raise InputError(
            f"a cell is longer than the limit of {limits.MAX_CELL_BYTES:,} bytes; "
            "shorten it, or look for a quote that is never closed"
        ) from error


def _read(text: TextFile, options: ReadOptions) -> Rows:
    delimiter = options.delimiter or _delimiter(text.head)
    top = _head_records(text.head, delimiter)
    if options.header_row and options.header_row >= len(top):
        top = list(islice(records(text.lines(), delimiter), options.header_row + 8))
    limits.check_shape(0, max(map(len, top)))
    header = _with_row_names(find_header(top, options.header_row), top)
    width = len(header.names) if header.names else max(map(len, top[header.skipped :]))
    regular = delimiter != " " and f'{delimiter} "' not in text.head
    body = _read_regular(text, delimiter, width, header.skipped) if regular else None
    if body is None:
        body, notes = _read_ragged(text, delimiter, width, header.skipped)
        header.notes.extend(notes)
    header.notes.extend(_check_quotes(text, delimiter, body, header))
    body = pa.Table.from_arrays(list(map(unguarded, body.columns)), body.column_names)
    if header.names:
        header = header._replace(names=unguarded(arrow.from_texts(header.names)).to_pylist())
    return replace(tidy(body, header), delimiter=delimiter)


def _delimiter(head: str) -> str:
    delimiter = find_delimiter(head)
    lines = [line for line in head.splitlines() if line.strip()]
    if delimiter == "," and "," not in lines[0]:
        if all(re.fullmatch(r"-?[\d.]+(,\d+)?", line.strip()) for line in lines[1:]):
            return ";"  # one column, with decimal commas
    elif delimiter not in head:
        cells = [line.split() for line in lines]
        if len(set(map(len, cells))) == 1 < len(cells[0]) and all(map(_is_float, cells[-1])):
            return " "
    return delimiter


def _is_float(cell: str) -> bool:
    return bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", cell))


def _with_row_names(header: Header, top: list[Record]) -> Header:
    """R writes row names below no header cell at all, so every row is one cell longer."""
    below = [record for record in top[header.skipped :] if filled(record)]
    if header.names and below and all(len(r) == len(header.names) + 1 for r in below):
        if not any(record[-1].strip() for record in below):
            return header._replace(names=[*header.names, ""])
        labels = [record[0] for record in below]
        counting = labels == [str(number + 1) for number in range(len(below))]
        if counting or (len(set(labels)) == len(below) > 2 and not any(map(is_value, labels))):
            header.notes.append("the header is one cell short, so the first column has no name")
            return header._replace(names=["", *header.names])
    return header


def text_options(width: int, delimiter: str, **reading: object) -> dict[str, Any]:
    """Arrow's options for reading every cell as text, and an empty line as a row."""
    names = list(map(str, range(width)))
    return {
        "read_options": arrow_csv.ReadOptions(
            column_names=names, block_size=limits.MAX_LINE_BYTES, **reading
        ),
        "parse_options": arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
        ),
        "convert_options": arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    }


def _read_regular(text: TextFile, delimiter: str, width: int, skipped: int) -> pa.Table | None:
    above = records(text.lines(), delimiter)
    for _ in islice(above, skipped):
        pass
    encoding = text.codec.removesuffix("-sig")
    options = text_options(width, delimiter, skip_rows=above.line_num, encoding=encoding)
    try:
        with text.stream() as stream:
            if not text.gzipped:
                return arrow_csv.read_csv(stream, **options)
            return _within_limits(arrow_csv.open_csv(stream, **options), width)
    except pa.ArrowInvalid:
        return None


def _within_limits(batches: Iterable[pa.RecordBatch], width: int) -> pa.Table:
    """Gather batches, stopping early where the file's size did not tell how much it holds."""
    gathered, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        limits.check_shape(rows, width)
        limits.check_bytes(size, limits.MAX_TEXT_BYTES)
        gathered.append(batch)
    return pa.Table.from_batches(gathered, pa.schema((str(i), pa.string()) for i in range(width)))


def _read_ragged(
    text: TextFile, delimiter: str, width: int, skipped: int
) -> tuple[pa.Table, list[str]]:
    reader = records(text.lines(), delimiter)
    short: list[int] = []

    def fitted(record: Record) -> Record:
        if filled(record[width:]):
            _check_closed(text, delimiter)
            raise InputError(
                f"line {reader.line_num} has {len(record)} cells but the header has {width}; put "
                f"quotes round cells that hold {delimiter!r}, or set --delimiter or --header-row"
            )
        if len(record) < width and filled(record):
            short.append(reader.line_num)
        return (record + [""] * width)[:width]

    def batches() -> Iterator[pa.RecordBatch]:
        body = (r if len(r) == width else fitted(r) for r in islice(reader, skipped, None))
        while batch := list(islice(body, 1 + _BATCH_CELLS // width)):
            columns = [arrow.from_texts(cells) for cells in zip(*batch, strict=True)]
            yield pa.RecordBatch.from_arrays(columns, list(map(str, range(width))))

    table = _within_limits(batches(), width)
    places = ", ".join(map(str, short[:5])) + ", …" * (len(short) > 5)
    note = f"{counted(len(short), 'line')} with too few cells, read as gaps at the end: {places}"
    return table, [note] if short else []


def _check_quotes(text: TextFile, delimiter: str, body: pa.Table, header: Header) -> list[str]:
    """A quote that is never closed swallows the rows after it. Look for cells that hold rows."""
    mark = rf"\x{ord(delimiter):02x}"
    like_a_row = rf"[\r\n]([^\r\n{mark}]*{mark}){{{min(body.num_columns - 1, 20)}}}"
    for cells in (arrow.from_texts(header.names or []), *body.columns):
        if arrow.mentions(cells, b"\r\n") and arrow.matches(cells, like_a_row).any():
            _check_closed(text, delimiter)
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
