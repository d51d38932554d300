"""Tell totals and footers from rows of data."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hilad.compute import Bools, Floats, Ints
from hilad.io.header import Record, filled, is_value
from hilad.table import arrow
from hilad.table.numbers import read_numbers, spelled
from hilad.table.schema import Column, Kind
from hilad.table.words import is_gap

_TOTAL = r"^ *(grand |sub-? ?)?totals?\b|\b(sub)?totals?:? *$"
_LABEL = re.compile(
    rf"{_TOTAL}|^(sum|summe|gesamt\w*|totaal|totale|somme|suma|average|avg|mean|median|"
    r"min|minimum|max|maximum|count|std)\.?:?$",
    re.I,
)
_FOOTER = re.compile(
    r"```|[#*©] |\(?\d+ (rows?|records?)\b|(source|notes?):|page \d|end of |"
    r"(report |file )?(generated|exported|printed|downloaded|copyright)[ :]",
    re.I,
)
# Of a total as it is shown, which may be rounded.
_TOLERANCE = 1e-4


def called_totals(body: pa.Table) -> Ints:
    """Positions of the rows that one of the first two columns calls a total."""
    found = np.zeros(len(body), np.bool_)
    for cells in map(body.column, range(min(2, body.num_columns))):
        if arrow.is_text(cells) and arrow.mentions(cells, (b"otal", b"OTAL")):
            found |= arrow.matches(cells, f"(?i){_TOTAL}")
    return np.flatnonzero(found)


def is_labelled(record: Record) -> bool:
    return bool(_LABEL.search(next(filter(None, record), "")))


def below_data(
    body: pa.Table, positions: Ints, records: list[Record], after_blank: Bools, values: list[int]
) -> list[bool]:
    """Which of a table's last records are no data. `values` are its columns of numbers or dates."""
    going = [False] * len(records)
    start = len(records)
    for at in reversed(range(len(records))):
        going[at] = _is_footer(records[at], bool(after_blank[: at + 1].any()), 0 in values)
        if not going[at] and not is_labelled(records[at]):
            break
        start = at
    # The row above those may be a total too, with no label or one in another language.
    for at in range(max(0, start - 1), len(records)):
        if not going[at] and _sums_up(records[at], body[: positions[at]]):
            return going[:at] + [True] * (len(records) - at)
    return going


def _is_footer(record: Record, set_apart: bool, among_values: bool) -> bool:
    first = record[0]
    if is_gap(first) or is_value(first):
        return False
    if _FOOTER.match(first):
        return filled(record) * 2 <= len(record)
    prose = len(first.split()) > (1 if set_apart or among_values else 5)
    return filled(record) == 1 and (prose or is_labelled(record))


def _sums_up(record: Record, above: pa.Table) -> bool:
    """A row with a label needs one sum or mean. One without needs nothing but sums."""
    if is_labelled(record):
        return any(
            # With subtotals above, everything is counted twice.
            np.isclose([terms.sum(), terms.sum() / 2, terms.mean()], total, _TOLERANCE, 0).any()
            for readings in _readings(record, above)
            for total, terms in readings
        )
    if is_value(record[0]) and all(record):
        return False
    cells = ["", *record[1:]]  # the first may count the rows
    # In a short table, one number may be the sum of the others by chance.
    fewest = 10 if record[0] and sum(map(is_value, cells)) < 2 else 3
    sums = (
        any(np.count_nonzero(t) >= fewest and np.isclose(t.sum(), x, 1e-6, 0) for x, t in found)
        for found in _readings(cells, above)
    )
    return next(sums, False) and all(sums)


def _readings(record: Record, above: pa.Table) -> Iterator[list[tuple[float, Floats]]]:
    """For each number but 0 in a row: its value and those above it, under each decimal mark."""
    for position, cell in enumerate(record):
        if (number := spelled(cell)) and all(number.values.values()):
            found = []
            for mark, total in number.values.items():
                terms = np.empty(len(above))
                column = Column("", Kind.NUMBER, decimal=mark, unit=number.unit)
                read_numbers(above.column(position), column, terms)
                if len(terms := terms[np.isfinite(terms)]):
                    found.append((total, terms))
            yield found
