"""A column's values as conditions see them: ordered numbers, or a set of levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.table import Column, Kind, Table, arrow, format_value
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.times import format_time

Level = str | None  # None stands for the gaps

_DECIMAL = r"^-?[0-9]+(\.[0-9]+)?$"
_LONGEST = 1e40


def is_ordered(column: Column) -> bool:
    return column.kind in (Kind.NUMBER, Kind.TIME)


def has_order(column: Column) -> bool:
    """Ids and codes that are numbers can be compared too."""
    return is_ordered(column) or column.numbered


def compared(column: Column, table: Table, number: float) -> NDArray[Any]:
    """Each row's number, for comparing with this one. It is exact however long they are.

    The gaps are NaN. Where floats cannot tell a cell from `number`, the cell's digits decide.
    """
    if column.kind.numeric:
        values = table.numbers(column.name)
    else:
        codes, texts = table.texts(column.name)
        plain = arrow.only(texts, arrow.matches(texts, _DECIMAL))
        values = np.append(arrow.floats(plain), np.nan)[codes]
    if values.dtype.kind == "i" or not LARGEST_EXACT <= abs(number) < _LONGEST or column.derivation:
        return values
    close = np.flatnonzero(values == float(number))
    cells = arrow.take(table.rows.cells(table.schema.position(column.name)), close)
    digits = (text.strip() for text in arrow.as_text(cells).to_pylist())
    exact = (int(text) if text.removeprefix("-").isdecimal() else number for text in digits)
    steps = np.array([(whole > number) - (whole < number) for whole in exact])
    values = values.copy()
    values[close] += steps * abs(np.spacing(float(number)))
    return values


def fixed_levels(column: Column) -> tuple[str, ...]:
    """All the levels of a column that can have no others, such as a boolean, in their order."""
    if column.kind is Kind.BOOLEAN:
        return tuple(format_value(column, truth) for truth in (0, 1))
    return tuple(column.derivation.scale) if column.derivation else ()


def levels_of(column: Column, table: Table) -> tuple[NDArray[np.int32], list[Level]]:
    """Each row's place in a list of levels, whose first entry is the gap."""
    if column.kind is Kind.BOOLEAN:
        codes = np.fmax(table.numbers(column.name) + 1, 0).astype(np.int32)
        return codes, [None, *fixed_levels(column)]
    codes, names = table.categories(column.name)
    return codes + 1, [None, *names]


def exact_text(column: Column, number: float) -> str:
    """A number in the column's own terms, with every digit that it has."""
    if column.kind is not Kind.TIME:
        return repr(number).removesuffix(".0")
    text = format_time(number, column.clock)
    return text.removesuffix(":00") if text.count(":") == 2 else text
