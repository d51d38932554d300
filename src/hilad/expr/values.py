"""A column's values as conditions see them: ordered numbers, or a set of levels."""

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints
from hilad.table import Column, Kind, Table, format_value
from hilad.table.times import format_time

Level = str | None  # None stands for the gaps

_ALL = slice(None)


def is_ordered(column: Column) -> bool:
    return column.kind in (Kind.NUMBER, Kind.TIME)


def fixed_levels(column: Column) -> tuple[str, ...]:
    """All the levels of a column that can have no others, such as a boolean, in their order."""
    if column.kind is Kind.BOOLEAN:
        return tuple(format_value(column, truth) for truth in (0, 1))
    return tuple(column.derivation.scale) if column.derivation else ()


def levels_of(
    column: Column, table: Table, rows: Ints | slice = _ALL
) -> tuple[NDArray[np.int32], list[Level]]:
    """Each row's place in a list of levels, whose first entry is the gap."""
    if column.kind is Kind.BOOLEAN:
        codes = np.fmax(table.numbers(column.name)[rows] + 1, 0).astype(np.int32)
        return codes, [None, *fixed_levels(column)]
    codes, names = table.categories(column.name)
    return codes[rows] + 1, [None, *names]


def exact_text(column: Column, number: float) -> str:
    """A number in the column's own terms, with every digit that it has."""
    if column.kind is not Kind.TIME:
        return repr(number).removesuffix(".0")
    text = format_time(number, column.clock)
    return text.removesuffix(":00") if text.count(":") == 2 else text
