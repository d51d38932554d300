"""How a CSV file or stream is laid out, as far as its first lines tell."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from hilad.errors import InputError
from hilad.io.formulas import unguarded
from hilad.io.header import Header, Record, filled, find_header, is_value, usual_width
from hilad.table import arrow, limits
from hilad.table.options import ReadOptions

# Among equally good delimiters the comma comes last, as it is also a decimal mark.
_DELIMITERS = "\t;|,"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


class Layout(NamedTuple):
    """`lines_above` counts the lines before the data, and `width` the cells of a row."""

    delimiter: str
    header: Header
    lines_above: int
    width: int

    def arrow_options(self, **reading: object) -> dict[str, Any]:
        """For reading every cell as text, and an empty line as a row."""
        names = list(map(str, range(self.width)))
        types = dict.fromkeys(names, pa.string())
        return {
            "read_options": arrow_csv.ReadOptions(
                column_names=names, block_size=limits.MAX_LINE_BYTES, **reading
            ),
            "parse_options": arrow_csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            "convert_options": arrow_csv.ConvertOptions(column_types=types),
        }

    def is_spaced(self, text: str) -> bool:
        """Whether spaces stand where only Python's reader passes over them."""
        return self.delimiter == " " or f'{self.delimiter} "' in text


def records(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    """Python's reader, whose `line_num` tells how far it has come."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


@contextmanager
def cell_limit() -> Iterator[None]:
    """Name the one thing that Python's reader refuses unless it is strict."""
    try:
        yield
    except csv.Error as error:
        raise InputError(
            f"a cell is longer than the limit of {limits.MAX_CELL_BYTES:,} bytes; "
            "shorten it, or look for a quote that is never closed"
        ) from error


def head_records(head: str, delimiter: str) -> Any:
    return records(io.StringIO(head, newline=""), delimiter)


def find_layout(head: str, options: ReadOptions) -> Layout:
    delimiter = options.delimiter or find_delimiter(head)
    top = list(head_records(head, delimiter))
    limits.check_shape(0, max(map(len, top)))
    header = find_header(top, options.header_row)
    if header.names:
        names = unguarded(arrow.from_texts(header.names)).to_pylist()
        header = _with_row_names(header._replace(names=names), top)
    above = head_records(head, delimiter)
    list(islice(above, header.skipped))
    width = len(header.names) if header.names else max(map(len, top[header.skipped :]))
    return Layout(delimiter, header, above.line_num, width)


def find_delimiter(head: str) -> str:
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
        try:
            found = list(head_records(head, delimiter))
        except csv.Error:
            return 0.0, 0
        width, share = usual_width(found)
        if width < 2:
            return 0.0, max(0, len(found[0]) - 1)
        return share, width if len(found) == 1 else 0

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS if delimiter in head}
    return max((d for d in fits if any(fits[d])), key=fits.__getitem__, default="\t")


def _with_row_names(header: Header, top: list[Record]) -> Header:
    """R writes row names below no header cell at all, so every row is one cell longer."""
    below = [record for record in top[header.skipped :] if filled(record)]
    if header.names and below and all(len(r) == len(header.names) + 1 for r in below):
        if not any(record[-1].strip() for record in below):
            return header._replace(names=[*header.names, ""])
        labels = [record[0] for record in below]
        counting = labels == [str(number + 1) for number in range(len(below))]
        if (counting and len(below) > 1) or (
            len(set(labels)) == len(below) > 2 and not any(map(is_value, labels))
        ):
            header.notes.append("the header is one cell short, so the first column has no name")
            return header._replace(names=["", *header.names])
    return header
