"""Work out each series' signals, and from them how novel each reading is."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Floats, Ints, kernel
from hilad.features.signals import (
    SEASONED,
    breakouts,
    centres,
    disagreements,
    lagged,
    novelties,
    run_lengths,
    running_medians,
    seasonal_medians,
    usual_sizes,
)

# Widths of running medians, in readings. For Python's integers, Numba would compile one for each.
RECENT, LEVEL, EARLIER, ROUGH = np.array([5, 9, 65, 15], np.int64)
FEW = 6.0  # so many repeats or missed readings are little news
LONG_PAUSE = 1.7  # the most novelty of a gap: a week without readings is no more news than a day
RANGE_NOISE = 0.05  # a signal this small beside the series' largest deviation is little news
CYCLE_GAIN = 0.95  # a cycle must cut the misses to this share to be used
SIZE, HALF_SIZE = 5.0, 2.0  # the most that size alone adds to novelty, and where it adds half
SPREAD = 1.5  # a standard deviation, in usual sizes
RECORDS = 3.0  # the weight in novelty of outdoing the series' other peaks
BREAKOUT = 3.0  # the most that a new high or low adds to that; a third of the range nearly does
WARMING_UP = 0.5  # the share of that weight that a series' first reading has

DEVIATION, SEASONAL, JUMP, SHIFT, ROUGHNESS, REPEATS, MISSED = range(7)
DISAGREEMENT, NOVELTY = 7, 8


class _Tally(NamedTuple):
    """What the measured columns of one series have shown so far, for each of its rows."""

    first: Floats  # the highest novelty of any signal,
    second: Floats  # and the next
    size: Floats  # the largest jump or seasonal deviation, beside the usual
    breakout: Floats


@kernel
def derive_signals(
    times: Floats,
    readings: Floats,
    starts: Ints,
    step: float,
    periods: Floats,
    causal: bool,
    places: Ints,
    out: Floats,
) -> None:
    """`places[column, signal]` is the row of `out` that takes it, or -1."""
    for series in range(len(starts) - 1):
        start, stop = starts[series], starts[series + 1]
        own, rows = times[start:stop], stop - start
        steps, every = centres(own - lagged(own, 1), causal), np.arange(rows)
        tally = _Tally(np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows))
        deviations = np.zeros((len(readings), rows))
        for column in range(len(readings)):
            values = readings[column, start:stop]
            missed, present = _missed(own, values, steps), every[values == values]
            _note(missed, start, every, places[column, MISSED], out)
            pauses = novelties(missed, usual_sizes(missed, causal) + FEW, causal)
            _rank(np.minimum(pauses, LONG_PAUSE), every, tally)
            shown = _study(own[present], values[present], step, periods, causal, present, tally)
            for signal in range(MISSED):
                _note(shown[signal], start, present, places[column, signal], out)
            for at in range(len(present)):
                deviations[column, present[at]] = shown[DEVIATION, at]
        if len(readings) > 1:
            apart = disagreements(deviations, causal)
            _note(apart, start, every, places[0, DISAGREEMENT], out)
            _rank(novelties(apart, usual_sizes(apart, causal), causal), every, tally)
            for row in range(rows):
                tally.size[row] = max(tally.size[row], SPREAD * apart[row])
        _note(_novelty(tally), start, every, places[0, NOVELTY], out)


@kernel
def _study(
    times: Floats,
    values: Floats,
    step: float,
    periods: Floats,
    causal: bool,
    rows: Ints,
    tally: _Tally,
) -> Floats:
    """One column's signals, each beside its usual size. They are added to the tally of `rows`."""
    signals, own = _signals(times, values, step, periods, causal)
    reach = _reach(signals[DEVIATION], causal)
    for signal in range(MISSED):
        found, noise = signals[signal], usual_sizes(signals[signal], causal)
        for at, row in enumerate(rows):
            if signal != REPEATS:
                found[at] = found[at] / noise[at] if noise[at] > 0 else 0
            if signal in (SEASONAL, JUMP) and noise[at] > 0:
                tally.size[row] = max(tally.size[row], abs(own[signal, at]) / noise[at])
            noise[at] += FEW if signal == REPEATS else RANGE_NOISE * reach[at]
        _rank(novelties(own[signal], noise, causal), rows, tally)
    beyond = breakouts(values, reach)
    for at, row in enumerate(rows):
        tally.breakout[row] = max(tally.breakout[row], beyond[at])
    return signals


@kernel
def _signals(
    times: Floats, values: Floats, step: float, periods: Floats, causal: bool
) -> tuple[Floats, Floats]:
    """(signals, rows) in the readings' unit, and as much of each as the row itself bears out.

    So neither the return from an event nor the ordinary rows just after it are news.
    """
    out, centre = np.empty((MISSED, len(values))), centres(values, causal)
    for row in range(len(values)):
        out[DEVIATION, row] = out[SEASONAL, row] = values[row] - centre[row]
    for period in periods:
        expected = seasonal_medians(times, values, period, step / 2, causal)
        _improve(out[SEASONAL], values - expected, causal)
    recent, level = running_medians(values, RECENT), running_medians(out[SEASONAL], LEVEL)
    earlier, steps = running_medians(out[SEASONAL], EARLIER), np.abs(values - lagged(values, 1))
    rough, repeats, own = running_medians(steps, ROUGH), run_lengths(values), out.copy()
    for row in range(len(values)):
        baseline = earlier[max(row - LEVEL, 0)]
        out[JUMP, row] = values[row] - recent[max(row - 1, 0)]
        out[SHIFT, row] = level[row] - baseline if row >= 2 * LEVEL else 0
        out[ROUGHNESS, row] = rough[row] if row >= LEVEL else 0
        out[REPEATS, row] = own[REPEATS, row] = repeats[row]
        away = abs(out[SEASONAL, row] - baseline)
        own[JUMP, row] = min(abs(out[JUMP, row]), 1.5 * away)
        own[SHIFT, row] = min(abs(out[SHIFT, row]), away)
        own[ROUGHNESS, row] = min(out[ROUGHNESS, row], steps[row])
    return out, own


@kernel
def _novelty(tally: _Tally) -> Floats:
    """Size alone still tells spikes from other readings where there are hundreds of them."""
    out = np.empty(len(tally.size))
    for row in range(len(out)):
        seasoned, size = min(row / SEASONED, 1), tally.size[row]
        records = tally.first[row] + tally.second[row]
        records += seasoned * BREAKOUT * np.tanh(3 * tally.breakout[row])
        weight = RECORDS * (WARMING_UP + (1 - WARMING_UP) * seasoned)
        # A stuck or missed reading has no size, and must not lose by that.
        plain = max(size / (size + HALF_SIZE), np.tanh(tally.first[row] / 2))
        out[row] = SIZE * plain + weight * records
    return out


@kernel
def _improve(misses: Floats, others: Floats, causal: bool) -> None:
    """Take the other misses, where there are any, if they are smaller on the whole."""
    gains, gain = np.empty(len(misses)), 0.0
    for row in range(len(misses)):
        if others[row] == others[row]:
            gain += CYCLE_GAIN * abs(misses[row]) - abs(others[row])
        gains[row] = gain
    for row in range(len(misses)):
        if (gains[row] if causal else gain) > 0 and others[row] == others[row]:
            misses[row] = others[row]


@kernel
def _missed(times: Floats, values: Floats, steps: Floats) -> Floats:
    """How many readings were due just before each one. An empty cell counts all since the last."""
    out, last = np.zeros(len(times)), np.nan
    for row in range(len(times)):
        came = values[row] == values[row]
        if last == last and steps[row] > 0:
            since = times[row - 1] if came else last
            out[row] = max(np.floor((times[row] - since) / steps[row] + 0.5) - came, 0)
        last = times[row] if came else last
    return out


@kernel
def _reach(values: Floats, causal: bool) -> Floats:
    out, largest = np.empty(len(values)), 0.0
    for row in range(len(values)):
        out[row] = largest = max(largest, abs(values[row]))
    if not causal:
        out[:] = largest
    return out


@kernel
def _note(values: Floats, first: int, rows: Ints, place: int, out: Floats) -> None:
    """Of the columns that share a place, the largest value stays."""
    for at in range(len(rows) if place >= 0 else 0):
        if not abs(out[place, first + rows[at]]) >= abs(values[at]):
            out[place, first + rows[at]] = values[at]


@kernel
def _rank(values: Floats, rows: Ints, tally: _Tally) -> None:
    first, second = tally.first, tally.second
    for at, row in enumerate(rows):
        if values[at] > second[row]:
            first[row], second[row] = max(first[row], values[at]), min(first[row], values[at])
