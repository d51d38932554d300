"""Lines of bytes, and what the parsers of lines share."""

import re
from typing import NamedTuple

from hilad.table import limits
from hilad.table.rows import Malformed, Rows

LINE_ENDS = (b"\n", b"\r")
LONG_CELL = (
    f"a cell past the limit of {limits.MAX_CELL_BYTES:,} bytes; "
    "shorten it, or look for a quote that is never closed"
)
OPEN_QUOTE = "a quote that is not closed"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)?")


class Policy(NamedTuple):
    """What becomes of bad lines. Those that are neither filled nor refused are reported."""

    fills: bool  # a row with too few cells gets gaps
    refuses: bool


POLICIES = {"refuse": Policy(fills=True, refuses=True), "report": Policy(False, False)}


class Parsed(NamedTuple):
    """What some lines hold. They are named by their numbers, from 1.

    Attributes:
        held: the first line that has to come again with the next ones, as those may change it.
        end: the line after the last.
        last_row: the line on which the last row begins, at least if its line has no end.
    """

    rows: Rows
    malformed: list[Malformed]
    held: int
    end: int
    last_row: int | None


def line_at(data: bytes, start: int) -> bytes:
    """With its end, if it has one."""
    found = _LINE.match(data, start)
    return found[0] if found else b""


def count_lines(data: bytes) -> int:
    ends = data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)
    return ends + (bool(data) and not data.endswith(LINE_ENDS))


def skip_lines(data: bytes, count: int) -> int:
    """The offset after the first lines."""
    at = 0
    while count > 0 and at < len(data):
        at, count = at + len(line_at(data, at)), count - 1
    return at


def last_lines(data: bytes, count: int) -> int:
    """The offset of the last lines."""
    size = 4096
    while len(lines := data[-size:].splitlines(keepends=True)) <= count and size < len(data):
        size *= 8
    return len(data) - sum(map(len, lines[-count:])) if count else len(data)


def finished(data: bytes) -> int:
    """The offset after the last line end."""
    end = data.rfind(b"\n") + 1
    return max(end, data.rfind(b"\r", end) + 1)


def has_long_cell(cells: list[str], size: int) -> bool:
    """`size`: the bytes of their record, of which one may take four in UTF-8."""
    longest = limits.MAX_CELL_BYTES
    return size * 4 > longest and any(len(cell.encode()) > longest for cell in cells)
