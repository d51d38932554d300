"""Find the column names among the first rows of a text file or sheet."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from hilad.errors import InputError
from hilad.table.schema import counted, listing, quoted
from hilad.table.words import is_gap

Record = list[str]

TITLE_ROWS = 50
_ALIKE_ROWS = 8
# Loose on purpose: it only tells a number or date from a name.
_VALUE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?|-?inf|\d+\W\w{3}\W\d+[\d\W]*")


class Header(NamedTuple):
    """The names, or None if there are none, and how many records come before the data."""

    names: Record | None
    skipped: int
    notes: list[str]


def is_value(cell: str) -> bool:
    return len(cell) < 400 and bool(_VALUE.fullmatch(cell.strip()))


def filled(record: Record) -> int:
    return sum(1 for cell in record if cell.strip())


def usual_width(records: list[Record]) -> tuple[int, float]:
    """The commonest number of cells in a record, and the share of records that have it."""
    widths = Counter(len(record) for record in records if any(map(str.strip, record)))
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    return width, widths[width] / max(1, widths.total())


def value_columns(records: list[Record]) -> list[int]:
    """The columns that hold numbers or dates in the last of these records."""
    last = [record for record in records[len(records) // 2 :] if any(record)][-7:]
    found = []
    for position in range(max(map(len, last), default=0)):
        cells = [r[position] for r in last if position < len(r) and not is_gap(r[position])]
        if sum(map(is_value, cells)) * 2 > len(cells):
            found.append(position)
    return found


def data_has_begun(records: list[Record]) -> bool:
    """Whether a stream's first records show that the header is not still to come.

    They do if a row of values follows a full first one, or once most of them are alike.
    """
    rows = [record for record in records if filled(record)]
    if len(rows) == 2:
        first, second = rows
        # Export details come as pairs such as "Date,2024-01-31", which look like rows at first.
        valued = any(map(is_value, second if len(second) > 2 else second[:1]))
        return valued and filled(first) == len(first) <= len(second) < 2 * len(first)
    run = rows[-max(_ALIKE_ROWS, len(rows) // 2 + 1) :]
    alike = len(run) >= _ALIKE_ROWS and len(set(map(len, run))) == 1
    return alike and filled(run[0]) * 2 > len(run[0])


def is_units(top: list[Record]) -> bool:
    """Whether the first row has words above the numbers, and nothing above anything else."""
    first = [cell.strip() for cell in top[0]]
    if any(map(is_value, first)):
        return False
    values = set(value_columns(top[1:]))
    named = [p for p, cell in enumerate(first) if not is_gap(cell)]
    return (
        len(values) > 1 and bool(named) and all(p in values or first[p][0] in "[(" for p in named)
    )


def find_header(records: list[Record], header_row: int | None) -> Header:
    if header_row == 0:
        return Header(None, 0, [])
    if header_row is not None:
        if header_row > len(records) or not filled(records[header_row - 1]):
            raise InputError(f"row {header_row} is empty; give another --header-row")
        return Header(records[header_row - 1], header_row, [])
    values = value_columns(records)
    at = _header_position(records, values)
    titles = [cell.strip() for record in records[:at] for cell in record if cell.strip()]
    notes = (
        [f"skipped {counted(at, 'row')} above the table: {listing(titles, 3)}"] if titles else []
    )
    if _is_data(records[at], records[at + 1 :], values):
        note = (
            "the first row holds values, so columns are called x0, x1, …; if not, set --header-row"
        )
        return Header(None, at, [*notes, note])
    return Header(records[at], at + 1, notes)


def _cells(record: Record, positions: list[int]) -> Record:
    return [record[p].strip() if p < len(record) else "" for p in positions]


def _header_position(records: list[Record], values: list[int]) -> int:
    """The first row that is mostly filled, unless a fuller one names the columns of values."""
    top = records[:TITLE_ROWS]
    # An index column has no name.
    counts = [filled(r) + (len(r) > 1 and not r[0] and all(r[1:])) for r in top]
    full = min(max(counts), usual_width(records)[0])

    def mostly_filled(at: int) -> bool:
        commented = top[at][:1] and top[at][0].startswith(("# ", "```")) and counts[at] < full
        return counts[at] * 2 > full and not commented

    best = next(filter(mostly_filled, range(len(top))), 0)
    for at in range(best, len(top) if values else 0):
        cells = _cells(top[at], values)
        if at > best and min(counts[at - 1 : at + 1]) >= full and any(map(is_value, cells)):
            break  # the data has begun
        names = not any(is_gap(cell) or is_value(cell) for cell in cells)
        after_preamble = at > best and not counts[at - 1] and top[at] != top[best]
        if names and counts[at] + after_preamble > counts[best]:
            best = at
    return best


def _is_data(record: Record, below: list[Record], values: list[int]) -> bool:
    cells = [cell for cell in _cells(record, values) if not is_gap(cell)]
    if not cells or not all(map(is_value, cells)):
        return False
    others = [(p, c) for p, c in enumerate(record) if not is_gap(c) and not is_value(c)]
    if len(cells) > 1 and all(cell.isdecimal() for cell in cells):
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if steps == {1} and (int(cells[0]) in (0, bool(others)) or 1800 < int(cells[0]) < 2200):
            return False  # numbered columns, or years
    if not others or any(r[p : p + 1] == [cell] for p, cell in others for r in below):
        return True
    raise InputError(
        f"cannot tell whether the row with {quoted(others[0][1])} and {quoted(cells[0])} names the "
        "columns; give its number with --header-row, or --header-row 0 if there is no header"
    )
