"""Running statistics of one series' readings, which are in order of time.

With `causal`, a reading's result rests only on the readings up to it.
"""

import numpy as np

from hilad.compute import Floats, Ints, kernel
from hilad.features.selection import select

GROWTH = 1.125  # of a causal reference, from one refit to the next
SAMPLE = 1024  # the most values that a reference's quantile is taken from
CYCLES = 6  # the nearest days or weeks that say what is usual
BLOCK = 32  # readings, each lot of which has one peak
HIGH_PEAK, TOP_PEAK = 0.9, 0.97  # quantiles of the peaks
SEASONED = 800  # after so many readings, a record counts in full
SHARPNESS = 3.0
RIDGE = 0.01  # added to the variances of standardised columns


@kernel
def epochs(rows: int, causal: bool) -> Ints:
    """(first, stop, known) for each stretch of rows that is judged by the first `known` rows."""
    found, count, first = np.empty((256, 3), np.int64), 0, 0
    while first < rows:
        stop = min(rows, int(first * GROWTH) + 1) if causal else rows
        found[count, 0], found[count, 1] = first, stop
        found[count, 2] = first + 1 if causal else rows
        count, first = count + 1, stop
    return found[:count]


@kernel
def picks(known: int) -> Ints:
    """A sample of the first rows. Multiples of the golden ratio fall in step with no cycle."""
    rows = np.arange(min(known, SAMPLE))
    for pick in range(SAMPLE if known > SAMPLE else 0):
        rows[pick] = int(pick * 0.6180339887 % 1 * known)
    return rows


@kernel
def quantile(values: Floats, known: int, share: float) -> float:
    """Of the first values."""
    sample = values[picks(known)]
    return select(sample, len(sample), int(share * (len(sample) - 1) + 0.5))


@kernel
def centres(values: Floats, causal: bool) -> Floats:
    """The series' median, at each row."""
    out = np.empty(len(values))
    for first, stop, known in epochs(len(values), causal):
        out[first:stop] = quantile(values, known, 0.5)
    return out


@kernel
def usual_sizes(values: Floats, causal: bool) -> Floats:
    """The squared mean root of the sizes: near their median, but above 0 if any is."""
    out, total = np.empty(len(values)), 0.0
    for row in range(len(values)):
        total += np.sqrt(abs(values[row]))
        out[row] = (total / (row + 1)) ** 2
    if not causal and len(out):
        out[:] = out[-1]
    return out


@kernel
def running_medians(values: Floats, width: int) -> Floats:
    """The median of the last `width` values, or of all so far."""
    out, ordered = np.empty(len(values)), np.empty(width)
    for row in range(len(values)):
        value, size, place = values[row], min(row + 1, width), row
        if row >= width:
            place, leaving = 0, values[row - width]
            for index in range(width):
                place += ordered[index] < leaving
        while place > 0 and ordered[place - 1] > value:
            ordered[place] = ordered[place - 1]
            place -= 1
        while place < size - 1 and ordered[place + 1] < value:
            ordered[place] = ordered[place + 1]
            place += 1
        ordered[place] = value
        out[row] = ordered[(size - 1) // 2] / 2 + ordered[size // 2] / 2
    return out


@kernel
def lagged(values: Floats, lag: int) -> Floats:
    """The value `lag` rows earlier, or else the first."""
    out = np.empty(len(values))
    for row in range(len(values)):
        out[row] = values[max(row - lag, 0)]
    return out


@kernel
def run_lengths(values: Floats) -> Floats:
    """How many readings in a row have repeated the one before."""
    out = np.zeros(len(values))
    for row in range(1, len(values)):
        out[row] = out[row - 1] + 1 if values[row] == values[row - 1] else 0
    return out


@kernel
def seasonal_medians(
    times: Floats, values: Floats, period: float, slack: float, causal: bool
) -> Floats:
    """The median reading at this point of the nearest other cycles, if two or more have one."""
    out, ordered = np.empty(len(times)), np.empty(CYCLES)
    cursors = np.zeros(2 * CYCLES, np.int64)
    for row in range(len(times)):
        size = 0
        for turn in range(0, 2 * CYCLES, 2 if causal else 1):
            wanted = times[row] + (turn // 2 + 1) * (period if turn % 2 else -period)
            at = cursors[turn]
            while at < len(times) - 1 and times[at] < wanted - slack:
                at += 1
            cursors[turn] = at
            if abs(times[at] - wanted) <= slack:
                value = values[at]
                for place in range(size):
                    ordered[place], value = min(ordered[place], value), max(ordered[place], value)
                ordered[size], size = value, size + 1
                if size == CYCLES:
                    break
        out[row] = ordered[(size - 1) // 2] / 2 + ordered[size // 2] / 2 if size > 1 else np.nan
    return out


@kernel
def novelties(signal: Floats, noise: Floats, causal: bool) -> Floats:
    """How far each value's size exceeds the series' other peaks and its record so far, or 0.

    `noise` is added to both sides of each ratio, so that twice nothing is nothing.
    """
    out, peaks = np.zeros(len(signal)), np.zeros(len(signal) // BLOCK + 1)
    for row in range(len(signal)):
        peaks[row // BLOCK] = max(peaks[row // BLOCK], abs(signal[row]))
    record = 0.0
    for first, stop, known in epochs(len(signal), causal):
        blocks = (known - 1) // BLOCK if causal else (known + BLOCK - 1) // BLOCK
        high = quantile(peaks, blocks, HIGH_PEAK) if blocks else np.inf
        top = quantile(peaks, blocks, TOP_PEAK) if blocks else np.inf
        for row in range(first, stop):
            # The latest readings set no record, as they may be part of the same event.
            record = max(record, abs(signal[row - BLOCK])) if row >= BLOCK else 0.0
            size, floor = abs(signal[row]), noise[row]
            if blocks and size > min(high, record):
                # Early records are cheap, so the top peaks stand in for them at first.
                best = record + max(1 - row / SEASONED, 0) * max(top - record, 0)
                over_peaks = np.arcsinh(SHARPNESS * np.log((size + floor) / (high + floor)))
                over_record = np.arcsinh(SHARPNESS * np.log((size + floor) / (best + floor)))
                out[row] = max((over_peaks + over_record) / 2, 0)
    return out


@kernel
def breakouts(values: Floats, reach: Floats) -> Floats:
    """How far each value lies outside the range of all before it, as a share of that range.

    A tenth of `reach` is added to the range, which may be none.
    """
    out, low, high = np.zeros(len(values)), np.inf, -np.inf
    for row in range(len(values)):
        if row and not low <= values[row] <= high:
            out[row] = max(values[row] - high, low - values[row]) / (high - low + reach[row] / 10)
        low, high = min(low, values[row]), max(high, values[row])
    return out


@kernel
def disagreements(columns: Floats, causal: bool) -> Floats:
    """How far the worst column is from what the others imply, in that miss's standard deviations.

    `columns` is (columns, rows), each centred, of about unit spread and with no gap.
    """
    width, rows = columns.shape
    out = np.zeros(rows)
    for first, stop, known in epochs(rows, causal):
        if known <= 4 * width:
            continue
        sample, inverse = picks(known), np.zeros((width, width))
        for row in sample:
            shrink = 1.0  # a far-out row must not decide how the columns go together
            for one in range(width):
                shrink = max(shrink, columns[one, row] ** 2 / 25)
            for one in range(width):
                for other in range(width):
                    inverse[one, other] += columns[one, row] * columns[other, row] / shrink
        for one in range(width):
            for other in range(width):
                inverse[one, other] = inverse[one, other] / len(sample) + RIDGE * (one == other)
        _invert(inverse)
        for one in range(width):
            scale = np.sqrt(inverse[one, one])
            for row in range(first, stop):
                miss = 0.0
                for other in range(width):
                    miss += inverse[one, other] * columns[other, row]
                out[row] = max(out[row], abs(miss) / scale)
    return out


@kernel
def _invert(matrix: Floats) -> None:
    """Gauss-Jordan in place. A positive definite matrix needs no pivoting."""
    for pivot in range(len(matrix)):
        scale, matrix[pivot, pivot] = matrix[pivot, pivot], 1
        for column in range(len(matrix)):
            matrix[pivot, column] /= scale
        for row in range(len(matrix)):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]
