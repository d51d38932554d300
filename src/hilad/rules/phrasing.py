"""Put a division of a table's rows into the simplest condition that makes the same division."""

import math
import sys
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from hilad.compute import Bools
from hilad.rules.conditions import Among, Bound, Condition, Gap
from hilad.rules.measures import Measure
from hilad.table import Table
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.times import DAY

_TIME_STEPS = (DAY, 3600, 900, 60, 1, Fraction(1, 1000))


def separate(measure: Measure, table: Table, inside: Bools, outside: Bools) -> Condition | None:
    """A condition that the rows inside pass and those outside fail; None if none is needed.

    On an ordered measure, the numbers inside must all lie to one side of those outside.
    """
    if not outside.any():
        return None
    if not measure.ordered:
        codes, levels = measure.levels(table)
        passing, failing = (
            [levels[code] for code in np.flatnonzero(np.bincount(codes[rows]))]
            for rows in (inside, outside)
        )
        return Among.separating(measure, passing, failing, table)
    values = measure.numbers(table)
    gaps = np.isnan(values)
    within, without = values[inside & ~gaps], values[outside & ~gaps]
    if not (len(within) and len(without)):
        return Gap(Measure(measure.column), missing=not len(within))
    above = bool(within[0] > without[0])
    low, high = (without.max(), within.min()) if above else (within.max(), without.min())
    operator, threshold = _between(low.item(), high.item(), above, measure.timed)
    return Bound(measure, operator, threshold, or_gap=bool(np.any(inside & gaps)))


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
