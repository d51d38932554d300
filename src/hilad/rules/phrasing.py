"""Put a division of a table's rows into the simplest condition that makes the same division."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Floats, Ints
from hilad.expr import Among, Comparison, Missing, Predicate
from hilad.expr.values import fixed_levels, is_ordered, levels_of
from hilad.table import Column, Kind, Table
from hilad.table.numbers import LARGEST_EXACT
from hilad.table.times import DAY

DIGIT_PRICE = 0.0005  # the F1 that each digit of a threshold must add, from the third on
LONG_PRICE = 0.01  # and more, from the fourth on
UNCLEAR_PRICE = 0.05  # of a threshold that rounding errors straddle

_LARGEST = Fraction(sys.float_info.max)
_TIME_STEPS = (*map(Fraction, (DAY, 3600, 900, 60, 1)), Fraction(1, 1000))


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
    operator, threshold = _between(column, values, low.item(), high.item(), above)
    return Comparison(column, operator, threshold, or_gap=bool(np.any(inside & gaps)))


def rounded(
    condition: Comparison, table: Table, rows: Ints, gains: Floats, found: Bools
) -> Comparison:
    """The condition with a rounder threshold, if that loses less F1 than the digits cost.

    Of the `rows` that it decides on, each `gains` by passing, and one of those `found` must pass.
    """
    column, threshold = condition.column, condition.threshold
    every = table.numbers(column.name)
    steps = list(_priced_steps(column, every, threshold)) if threshold else []
    own = next((at for at, (step, _) in enumerate(steps) if _near(threshold, step)), len(steps) - 1)
    clear = is_clear(column, every, threshold)
    if not steps or (clear and not steps[own][1]):
        return condition
    values, above = every[rows], condition.operator.startswith(">")
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values, (gained, kept) = (
        values[order],
        (np.cumsum(np.append(0, x[order])) for x in (gains, found)),
    )

    def worth(operator: str, threshold: float) -> float:
        cut = np.searchsorted(values, threshold, "right" if operator in (">", "<=") else "left")
        gain, anomalies = (sums[-1] - sums[cut] if above else sums[cut] for sums in (gained, kept))
        return float(gain) if anomalies else -math.inf

    operators = dict.fromkeys([condition.operator, *((">=", ">") if above else ("<", "<="))])
    if column.kind is Kind.TIME:  # an hour begins at its first instant
        operators = {">=" if above else "<": None}
    best = condition
    most = worth(condition.operator, threshold) - steps[own][1] - UNCLEAR_PRICE * (not clear)
    for step, price in steps[: own + 2 * (not clear)]:
        below = math.floor(Fraction(threshold) / step) * step
        for end in sorted((below, below + step), key=lambda end: abs(end - Fraction(threshold))):
            new = int(end) if every.dtype.kind == "i" else float(min(end, _LARGEST))
            for operator in operators:
                value = worth(operator, new) - price
                if value > most + 1e-12 and is_clear(column, every, new):
                    best, most = replace(condition, operator=operator, threshold=new), value
    return best


def is_clear(column: Column, values: NDArray[Any], threshold: float) -> bool:
    """Whether no row's side of the threshold depends on how a program rounds."""
    if values.dtype.kind == "i":
        return True
    with np.errstate(all="ignore"):
        distances = np.abs(values - threshold)
        if _is_inexact(column, values):
            size = np.max(np.abs(values), where=np.isfinite(values), initial=1)
            return not np.any(distances <= 1e-12 * size)
        near = (distances <= 4e-15 * abs(threshold)) | (values == float(np.float32(threshold)))
        return not np.any(distances[near]) or abs(threshold) > 2**24  # which singles skip


def _is_inexact(column: Column, values: NDArray[Any]) -> bool:
    """Whether the values are computed, so that their last digits depend on the order of sums."""
    return column.gauge and bool(np.any(np.floor(values) < values))


def _near(threshold: float, step: Fraction) -> bool:
    return bool(type(threshold)(round(Fraction(threshold) / step) * step) == threshold)


def _priced_steps(
    column: Column, values: NDArray[Any], threshold: float
) -> Iterator[tuple[Fraction, float]]:
    """Ever finer steps, each with the F1 that a multiple of it must add.

    Leading digits that most values share, as of a latitude, cost nothing.
    """
    if column.kind is Kind.TIME:
        steps, digits = iter(_TIME_STEPS), count(1.0)
    else:
        some = values[:: 1 + len(values) // 1024].astype(np.float64)
        with np.errstate(all="ignore"):
            reach = np.sort(np.abs(some[np.isfinite(some)] - threshold))
        typical = reach[len(reach) * 3 // 4] if len(reach) else 0
        shared = math.log10(abs(threshold) / typical) if 0 < typical < abs(threshold) else 0
        steps, digits = _steps(abs(Fraction(threshold))), count(1 - math.floor(shared), 0.5)
    for step, digit in zip(steps, digits, strict=False):
        yield step, DIGIT_PRICE * max(digit - 2, 0) + LONG_PRICE * max(digit - 3, 0)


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


def _between(
    column: Column, values: NDArray[Any], low: float, high: float, above: bool
) -> tuple[str, float]:
    """The roundest threshold near the middle; between whole numbers or dates, a whole one."""
    start, stop = _finite(low, high), _finite(high, low)
    middle, leeway = (start + stop) / 2, (stop - start) / 4
    unit = DAY if (timed := column.kind is Kind.TIME) else 1
    whole = start % unit == 0 and stop % unit == 0 and not _is_inexact(column, values)
    for step in _TIME_STEPS if timed else _steps(max(abs(start), abs(stop))):
        if whole and step < unit:
            break
        nearest = round(middle / step) * step
        threshold = int(nearest) if isinstance(low, int) else float(nearest)
        fits = abs(nearest - middle) <= leeway and low < threshold < high
        if fits and is_clear(column, values, threshold):
            return (">=" if timed else ">") if above else "<", threshold
    if timed:  # as text, a time can be trusted to sort only at or after its own shorter spellings
        return ">=" if above else "<", high
    ends = [(">=", high), (">", low)] if above else [("<=", low), ("<", high)]
    return min(ends, key=lambda end: (math.isinf(end[1]), len(repr(end[1])) > 12))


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
