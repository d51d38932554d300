"""Kernels that set a row beside its entity's other rows.

Each takes rows in order of entity and time, with entity e at `starts[e]:starts[e + 1]`, and fills
`out` for those entities. If `causal`, only rows up to the one in hand count.
"""

import cmath
import math
from typing import Any

import numpy as np

from hilad.compute import Bools, Floats, Ints, kernel
from hilad.features.selection import select
from hilad.table.times import DAY

FEWEST_ROWS = 4  # that show what is usual, the row itself included
RECENT_ROWS = 64  # that show it where only earlier ones count
NEIGHBOURS = 7  # on each side of a row
POOLED_ROWS = 4  # how many rows the spread of all entities counts for in that of one
BURST_ROWS = 4
MOST_FAMILIAR = 31


@kernel
def _most_rows(starts: Ints) -> int:
    """Of any one entity. A loop, as `np.diff` takes Numba seconds to compile."""
    most = 0
    for entity in range(len(starts) - 1):
        most = max(most, starts[entity + 1] - starts[entity])
    return most


@kernel
def _median(values: Floats, count: int) -> float:
    """Of the first `count` values, which it reorders."""
    middle = count // 2
    below = select(values, count, middle)
    if count % 2 == 0:
        below = values[0]
        for at in range(middle):
            below = max(below, values[at])
    return float(below / 2 + values[middle] / 2)


@kernel
def _usual(values: Floats, pooled: float, room: Floats) -> tuple[float, float]:
    """The centre, and what to divide by: the median itself, or a spread if `pooled` is one."""
    count: Any = np.int64(0)  # for a literal, Numba would compile `_median` once more
    for value in values:
        room[count] = value
        count += value == value
    if count < FEWEST_ROWS:
        return np.nan, np.nan
    median = _median(room, count)
    if not pooled:
        return 0.0, median if median > 0 else np.nan
    for at in range(count):
        room[at] = abs(room[at] - median)
    own = 1.4826 * _median(room, count)
    return median, (count * own + POOLED_ROWS * pooled) / (count + POOLED_ROWS)


@kernel
def against_usual(
    values: Floats, pooled: float, starts: Ints, causal: bool, wanted: Bools, out: Floats
) -> None:
    """A value over its entity's median or, given the `pooled` spread, its spreads from that."""
    room = np.empty(_most_rows(starts) + 1)
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        if not causal:
            centre, scale = _usual(values[start:stop], pooled, room)
            for row in range(start, stop):
                out[row] = (values[row] - centre) / scale
            continue
        ahead = stop + 2 * NEIGHBOURS  # the next wanted row, whose neighbours are wanted too
        for row in range(stop - 1, start - 1, -1):
            ahead, out[row] = row if wanted[row] else ahead, np.nan
            if ahead - row <= 2 * NEIGHBOURS:
                recent = values[max(start, row + 1 - RECENT_ROWS) : row + 1]
                centre, scale = _usual(recent, pooled, room)
                out[row] = (values[row] - centre) / scale


@kernel
def nearby_mean(values: Floats, starts: Ints, causal: bool, out: Floats) -> None:
    """Over a row and its neighbours in time, where the entity has other rows besides."""
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        for row in range(start, stop):
            first = max(start, row - (2 * NEIGHBOURS if causal else NEIGHBOURS))
            last = row + 1 if causal else min(stop, row + NEIGHBOURS + 1)
            total, count = 0.0, 0
            for value in values[first:last]:
                total += value if value == value else 0.0
                count += value == value
            enough = (last if causal else stop) - start > 2 * NEIGHBOURS + 1
            out[row] = total / count if enough else np.nan


@kernel
def hours_off(times: Floats, starts: Ints, causal: bool, out: Floats) -> None:
    """From -12 to 12: the time of day less the entity's mean one, which may be midnight."""
    hands = np.empty(_most_rows(starts), np.complex128)
    for entity in range(len(starts) - 1):
        start, rows, total = starts[entity], starts[entity + 1] - starts[entity], 0j
        for row in range(rows):
            hands[row] = cmath.rect(1.0, times[start + row] % DAY * (math.tau / DAY))
            total += hands[row]
        for row in range(rows):
            if causal:
                total = 0j
                for recent in range(max(0, row + 1 - RECENT_ROWS), row + 1):
                    total += hands[recent]
            out[start + row] = cmath.phase(hands[row] * total.conjugate()) * (24 / math.tau)


@kernel
def count(starts: Ints, causal: bool, out: Floats) -> None:
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        for row in range(start, stop):
            out[row] = min(row + 1 - start, RECENT_ROWS) if causal else stop - start


@kernel
def since_last(times: Floats, unit: float, starts: Ints, out: Floats) -> None:
    for entity in range(len(starts) - 1):
        out[starts[entity]] = np.nan
        for row in range(starts[entity] + 1, starts[entity + 1]):
            out[row] = (times[row] - times[row - 1]) / unit


@kernel
def pace(times: Floats, tick: float, starts: Ints, causal: bool, out: Floats) -> None:
    """How many times faster than the entity's mean pace came the quickest `BURST_ROWS`
    successive rows that include this one. `tick` is the least time that the clock tells apart."""
    steps = BURST_ROWS - 1
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        for row in range(start, stop):
            last = row if causal else stop - 1
            first = max(start, row + 1 - RECENT_ROWS) if causal else start
            if last - first < BURST_ROWS:
                out[row] = np.nan
                continue
            quickest = math.inf
            for end in range(max(row, first + steps), min(row + steps, last) + 1):
                quickest = min(quickest, times[end] - times[end - steps])
            usual = (times[last] - times[first] + tick) / (last - first)
            out[row] = steps * usual / (quickest + tick)


@kernel
def rarity(
    codes: Ints, times: Floats, apart: float, starts: Ints, causal: bool, out: Floats
) -> None:
    """One in how many of the entity's rows has a level as unfamiliar to it as this row's.

    A level is as familiar as the number of the entity's rows that have it at least `apart` in time
    away, so a spree does not vouch for itself. `codes` number the levels, with -1 for a gap.
    """
    last_level = -1
    for code in codes:
        last_level = max(last_level, code)
    counts = np.zeros(last_level + 2, np.int32)  # the last is for gaps
    familiar, at_most = np.empty(_most_rows(starts), np.int32), np.empty(MOST_FAMILIAR + 1)
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        before, after = start, start  # rows up to the first, and from the second on, count
        for row in range(start, start if causal else stop):
            counts[codes[row]] += 1
        for row in range(start, stop):
            while (
                not causal and after < stop and (after <= row or times[after] < times[row] + apart)
            ):
                counts[codes[after]] -= 1
                after += 1
            while before < row and times[before] <= times[row] - apart:
                counts[codes[before]] += 1
                before += 1
            familiar[row - start] = min(counts[codes[row]], MOST_FAMILIAR)
        for row in range(start, stop):
            counts[codes[row]] = 0
        rows = 0
        for times_seen in range(MOST_FAMILIAR + 1):
            at_most[times_seen] = 0
        for row in range(start, start if causal else stop):
            at_most[familiar[row - start]] += codes[row] >= 0
            rows += codes[row] >= 0
        for times_seen in range(MOST_FAMILIAR):
            at_most[times_seen + 1] += at_most[times_seen]
        for row in range(start, stop):
            if causal and codes[row] >= 0:
                for times_seen in range(familiar[row - start], MOST_FAMILIAR + 1):
                    at_most[times_seen] += 1
                rows += 1
            known = codes[row] >= 0 and rows >= FEWEST_ROWS
            out[row] = rows / at_most[familiar[row - start]] if known else np.nan
