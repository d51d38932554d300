"""A column's values as floats, and those floats as text that loses nothing a statement rests on."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hilad.compute import Bools, Floats, Ints
from hilad.expr.values import Level, exact_text, fixed_levels, is_ordered
from hilad.table import Column, Kind, Table
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.rows import Rows
from hilad.table.times import DAY

TYPED_DIGITS, ALL_DIGITS = 12, 17
UNKNOWN = -1.0  # a level that the scale's own table lacks


def text_of(value: object) -> str | None:
    """A cell of `Table.row` as text. A number loses digits only if nobody can have typed them."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        typed = f"{value:.{TYPED_DIGITS}g}"
        if float(typed) == value:
            return typed
        return f"{value:.3f}" if 1e3 <= abs(value) < 1e15 else f"{value:.6g}"
    return None if value is None else str(value)


@dataclass(frozen=True)
class Scale:
    """A gap is NaN, and a level is its place among `levels`.

    Attributes:
        ordered: whether one value can be higher than another. A card's number cannot.
        origin: is taken from whole numbers too long for floats, to keep their last digits.
        rows: the table's cells, if the column is a given one.
    """

    column: Column
    ordered: bool
    levels: list[str] | None = None
    origin: int = 0
    rows: Rows | None = None

    @classmethod
    def of(cls, column: Column, table: Table, entity: bool = False) -> "Scale":
        if not column.kind.numeric:
            return cls(column, False, table.categories(column.name)[1])
        first = table.numbers(column.name)[0].item()
        origin = first if isinstance(first, int) and abs(first) >= LARGEST_EXACT else 0
        rows = None if column.derivation else table.rows
        return cls(column, is_ordered(column) and not entity, None, origin, rows)

    @cached_property
    def _single(self) -> bool:
        """Whether the cells are 32-bit floats, in which 0.1 is held as 0.10000000149."""
        if self.rows is None or self.rows.block is not None:
            return False
        return bool(self.rows.cells(self.rows.names.index(self.column.name)).type == pa.float32())

    def read(self, table: Table, rows: Ints | slice) -> Floats:
        """Of any table of the same schema."""
        if self.levels is None:
            numbers = table.numbers(self.column.name)[rows]
            if self.origin:
                numbers = np.array([number - self.origin for number in numbers.tolist()], float)
            return numbers.astype(np.float64, copy=False)
        codes, names = table.categories(self.column.name)
        if names is self.levels:
            return np.where((codes := codes[rows]) < 0, np.nan, codes)
        places = [self.levels.index(name) if name in self.levels else UNKNOWN for name in names]
        return np.asarray(np.array([*places, np.nan])[codes[rows]])

    def level(self, value: float) -> Level:
        if math.isnan(value):
            return None
        levels = fixed_levels(self.column) if self.levels is None else self.levels
        return levels[int(value)] if levels else self.text(value)

    def text(self, number: float) -> str:
        """With every digit that it has."""
        if not math.isfinite(number):
            return str(number)
        if self.origin:
            return str(self.origin + round(number))
        return exact_text(self.column, float(str(np.float32(number))) if self._single else number)

    def within(self, values: Floats, ends: tuple[float, float]) -> Bools:
        low, high = np.array(ends, np.float32 if self._single else np.float64)
        return np.asarray((values >= low) & (values <= high))

    def between(self, low: float, high: float) -> str:
        return self.text(low) if low == high else f"{self.text(low)} to {self.text(high)}"

    def widened(self, low: float, high: float, outside: float = math.nan) -> tuple[float, float]:
        """Round numbers around a range, which still leave out a value that it left out."""
        span = high - low
        if not 0 < span < math.inf:
            return low, high
        if self.origin:
            return math.floor(low), math.ceil(high)
        if self.column.kind is Kind.TIME:
            steps = (step for step in (DAY, 60, 1) if span >= 10 * step)
            ranges = ((low // step * step, -(-high // step) * step) for step in steps)
            ranges = (ends for ends in ranges if not (self.column.clock and ends[1] >= DAY))
        else:
            ranges = (
                (
                    _rounded(low, span, digits, ROUND_FLOOR),
                    _rounded(high, span, digits, ROUND_CEILING),
                )
                for digits in range(3, ALL_DIGITS)
            )
        inside = low <= outside <= high
        return next((r for r in ranges if inside or not r[0] <= outside <= r[1]), (low, high))

    def shown(self, cell: Any, apart_from: tuple[float, ...] = ()) -> str:
        """A cell as the card's table has it, with more digits if it would blur into these."""
        if not isinstance(cell, float):
            return "missing" if (text := text_of(cell)) is None else text
        first = f"{float(f'{cell:.3g}'):.12g}" if self.column.derivation else str(text_of(cell))
        texts = [first, *(f"{cell:.{digits}g}" for digits in range(6, ALL_DIGITS + 1))]
        sides = [np.sign(cell - end) for end in apart_from]
        clear = (t for t in texts if [np.sign(float(t) - end) for end in apart_from] == sides)
        return next(clear, first)


def in_order(values: Floats) -> Floats:
    """Ascending, without the gaps."""
    ascending = np.sort(values)
    return ascending[: ascending.searchsorted(np.nan)]


def runs(ascending: Floats) -> tuple[Floats, Ints]:
    """The different values, and how many there are of each."""
    starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))[: len(ascending)]
    return ascending[starts], np.diff(np.append(starts, len(ascending)))


def same(values: Floats, value: float) -> Bools:
    return np.asarray(np.isnan(values) if np.isnan(value) else values == value)


def _rounded(number: float, span: float, digits: int, rounding: str) -> float:
    """To so many digits, and those more that it takes to tell the ends of the span apart."""
    digits += max(0, math.floor(math.log10(abs(number) or span) - math.log10(span)))
    return float(Context(digits, rounding).create_decimal(repr(float(number))))
