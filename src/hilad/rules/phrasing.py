"""Put a division of a table's rows into the simplest condition that makes the same division."""

import math
import sys
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from hilad.compute import Bools
from hilad.expr import Among, Comparison, Missing, Predicate
from hilad.expr.values import fixed_levels, is_ordered, levels_of
from hilad.table import Column, Kind, Table
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.times import DAY

_TIME_STEPS = (DAY, 3600, 900, 60, 1, Fraction(1, 1000))


def separate(column: Column, table: Table, inside: Bools, outside: Bools) -> Predicate | None:
    """A condition that the rows inside pass and those outside fail; None if none is needed.

    On an ordered column, the numbers inside must all lie to one side of those outside.
    """
    if not outside.any():
        return None
    if not is_ordered(column):
        return _listing(column, table, inside, outside)
    values = table.numbers(column.name)
    gaps = np.isnan(values)
    within, without = values[inside & ~gaps], values[outside & ~gaps]
    if not (len(within) and len(without)):
        return Missing(table.schema[column.whole], negated=bool(len(within)))
    above = bool(within[0] > without[0])
    low, high = (without.max(), within.min()) if above else (within.max(), without.min())
    operator, threshold = _between(low.item(), high.item(), above, column.kind is Kind.TIME)
    return Comparison(column, operator, threshold, or_gap=bool(np.any(inside & gaps)))


def _listing(column: Column, table: Table, inside: Bools, outside: Bools) -> Among:
    """Lists the levels of whichever side has fewer, with the gap last."""
    codes, levels = levels_of(column, table)
    passing, failing = (
        [levels[code] for code in np.flatnonzero(np.bincount(codes[rows]))]
        for rows in (inside, outside)
    )
    negated = len(failing) < len(passing)
    places = {level: place for place, level in enumerate(fixed_levels(column))}
    listed = failing if negated else passing
    listed.sort(key=lambda level: (level is None, places.get(level or "", 0), level))
    return Among(column, tuple(listed), negated)


def _between(low: float, high: float, above: bool, timed: bool) -> tuple[str, float]:
    """The roundest threshold near the middle; between whole numbers or dates, a whole one."""
    start, stop = _finite(low, high), _finite(high, low)
    middle, leeway = (start + stop) / 2, (stop - start) / 4
    unit = DAY if timed else 1
    whole = start % unit == 0 and stop % unit == 0
    for step in _TIME_STEPS if timed else _steps(max(abs(start), abs(stop))):
        if whole and step < unit:
            break
        rounded = round(middle / step) * step
        threshold = int(rounded) if isinstance(low, int) else float(rounded)
        if abs(rounded - middle) <= leeway and low < threshold < high:
            return (">=" if timed else ">") if above else "<", threshold
    if timed:  # as text, a time can be trusted to sort only at or after its own shorter spellings
        return ">=" if above else "<", high
    if above:
        return (">=", high) if high < math.inf else (">", low)
    return ("<=", low) if low > -math.inf else ("<", high)


def _finite(end: float, other: float) -> Fraction:
    """An infinite end is taken to lie some way beyond the other."""
    if math.isfinite(end):
        return Fraction(end)
    reach = 4 * max(abs(other), 1) if math.isfinite(other) else 1
    return Fraction(math.copysign(min(reach, sys.float_info.max), end))


def _steps(size: Fraction) -> Iterator[Fraction]:
    """1000, 500, 100, 50 and so on, for as many digits as a number can hold."""
    first = math.floor(math.log10(size))
    for power in range(first, first - (16 if size < LARGEST_EXACT else 20), -1):
        yield Fraction(10) ** power
        yield Fraction(10) ** power / 2
