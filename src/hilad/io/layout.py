"""What the first rows of a file made for people tell: its titles, names, units and margins."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from hilad.errors import InputError
from hilad.io.formulas import unguarded
from hilad.table import arrow, limits
from hilad.table.schema import counted, listing, quoted
from hilad.table.words import is_gap

Record = list[str]

HEAD_ROWS = 200
TITLE_ROWS = 50
_ALIKE_ROWS = 8
_TOP_ROWS = 12  # below the header, in which units are looked for
# Loose on purpose: it only tells a number or date from a name.
_VALUE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?|-?inf|\d+\W\w{3}\W\d+[\d\W]*")
_RULE = re.compile(r"[-=+:]{6,}")


class Layout(NamedTuple):
    """What the first rows tell.

    Attributes:
        header: the names as they are written, if there are any.
        skipped: how many records come before the data.
        margins: the columns that have no name, and no cell so far.
        starts_with_values: the first of the other columns holds numbers or dates.
    """

    header: Record | None
    skipped: int
    width: int
    margins: list[int]
    starts_with_values: bool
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


def _value_columns(records: list[Record]) -> list[int]:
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


def find_layout(records: list[Record], header_row: int | None) -> Layout:
    limits.check_shape(0, max(map(len, records)))
    header, skipped, notes = _find_header(records, header_row)
    below = [(at, record) for at, record in enumerate(records) if at >= skipped and filled(record)]
    if header:
        header = [name.strip() for name in unguarded(arrow.from_texts(header)).to_pylist()]
        header = _with_row_names(header, [record for _, record in below], notes)
    width = len(header) if header else max(map(len, records[skipped:]))
    unnamed = (p for p in range(width) if not (header and header[p]))
    margins = [p for p in unnamed if not any(filled(record[p : p + 1]) for _, record in below)]
    if not header:  # columns go by position, so only the last can be left out
        margins = [p for later, p in enumerate(reversed(margins)) if p == width - 1 - later][::-1]
    used = sorted(set(range(width)).difference(margins))
    top = [_cells(record, used) for _, record in below[:_TOP_ROWS]]
    if header and len(used) > 1 and len(top) > 2:
        ruled = _RULE.fullmatch("".join(top[0]))
        if ruled or _is_units(top):
            what = "a ruled line" if ruled else f"a row of units: {quoted_cells(top[0])}"
            skipped = below[0][0] + 1
            notes.append(f"skipped {what} (row {skipped} of the file)")
    return Layout(header, skipped, width, margins, 0 in _value_columns(top), notes)


def _find_header(
    records: list[Record], header_row: int | None
) -> tuple[Record | None, int, list[str]]:
    """The names, the number of records before the data, and notes."""
    if header_row == 0:
        return None, 0, []
    if header_row is not None:
        if header_row > len(records) or not filled(records[header_row - 1]):
            raise InputError(f"row {header_row} is empty; give another --header-row")
        return records[header_row - 1], header_row, []
    values = _value_columns(records)
    at = _header_position(records, values)
    titles = [cell.strip() for record in records[:at] for cell in record if cell.strip()]
    notes = note_on_titles(at, titles)
    if _is_data(records[at], records[at + 1 :], values):
        note = (
            "the first row holds values, so columns are called x0, x1, …; if not, set --header-row"
        )
        return None, at, [*notes, note]
    return records[at], at + 1, notes


def note_on_titles(rows: int, titles: list[str]) -> list[str]:
    return [f"skipped {counted(rows, 'row')} above the table: {listing(titles, 3)}"] * bool(titles)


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


def _with_row_names(header: Record, below: list[Record], notes: list[str]) -> Record:
    """R writes row names below no header cell at all, so every row is one cell longer."""
    if below and all(len(record) == len(header) + 1 for record in below):
        if not any(record[-1].strip() for record in below):
            return [*header, ""]
        labels = [record[0] for record in below]
        counting = labels == [str(number + 1) for number in range(len(below))]
        if (counting and len(below) > 1) or (
            len(set(labels)) == len(below) > 2 and not any(map(is_value, labels))
        ):
            notes.append("the header is one cell short, so the first column has no name")
            return ["", *header]
    return header


def _is_units(top: list[Record]) -> bool:
    """Whether the first row has words above the numbers, and nothing above anything else."""
    first = [cell.strip() for cell in top[0]]
    if any(map(is_value, first)):
        return False
    values = set(_value_columns(top[1:]))
    named = [p for p, cell in enumerate(first) if not is_gap(cell)]
    return (
        len(values) > 1 and bool(named) and all(p in values or first[p][0] in "[(" for p in named)
    )


def quoted_cells(record: Record) -> str:
    return listing([cell for cell in record if cell], 3)
