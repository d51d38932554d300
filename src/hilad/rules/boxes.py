"""Fit one box to binned rows, each of which gains or loses by being inside."""

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Bools, Floats, Ints, kernel

Bins = NDArray[np.uint8]  # (axes, rows)
Box = Ints  # (cuts, 3): an axis, and the first and last bin that pass

GAP_BIN, FIRST_BIN, LAST_BIN = 0, 1, 255  # a gap passes no cut
LONGEST = 6
RANGE_SURCHARGE = 1.0  # on a range's second bound: a thin slice of any column singles out a row


@kernel
def inside(bins: Bins, box: Box, without: int) -> Bools:
    """Which rows pass the box's cuts, leaving out the one at `without`."""
    passed = np.ones(bins.shape[1], np.bool_)
    for cut in range(len(box)):
        if cut != without:
            values, first, last = bins[box[cut, 0]], np.uint8(box[cut, 1]), np.uint8(box[cut, 2])
            for row in range(len(passed)):
                passed[row] &= (values[row] >= first) & (values[row] <= last)
    return passed


def grow(bins: Bins, gains: Floats, axes: Ints, seed: int) -> Box:
    """A box around a row that gains, each cut the most informative one left (as in FOIL)."""
    box, rows = np.empty((LONGEST, 3), np.int64), np.flatnonzero(gains)
    for length, cut in enumerate(box):
        if not most_informative_cut(bins, rows, gains[rows], axes, seed, cut):
            return box[:length]
        values = bins[cut[0]].take(rows)
        rows = rows[(values >= cut[1]) & (values <= cut[2])]
    return box


def price(box: Box, prices: Floats) -> float:
    """`prices` has one entry per axis."""
    axes = box[:, 0].tolist()
    return float(
        sum(prices[a] * (1 + RANGE_SURCHARGE * (a in axes[:i])) for i, a in enumerate(axes))
    )


def polish(bins: Bins, gains: Floats, box: Box, prices: Floats) -> Box:
    """Drop, move, swap and add cuts, one at a time, until none of that pays. One cut stays."""
    cut, live = np.zeros(3, np.int64), gains != 0
    value, place, idle = -np.inf, len(box) - 1, 0
    while len(box) and idle <= len(box):
        place %= len(box) + 1  # the place after the last is for a new cut
        rows = np.flatnonzero(inside(bins, box, place) & live)
        held, trial = gains[rows], np.concatenate([box[:place], box[place + 1 :]])
        gain = float(held.sum()) if len(trial) else -np.inf
        paid, asked = price(trial, prices), prices.copy()
        asked[trial[:, 0]] *= 1 + RANGE_SURCHARGE
        if len(trial) < LONGEST and (most := best_cut(bins, rows, held, asked, cut)) > gain:
            trial, gain = np.concatenate([box[:place], cut[None], box[place + 1 :]]), most
        place, idle = place - 1, idle + 1
        if gain - paid > value + 1e-9:
            box, value, idle = trial, gain - paid, 0
    return box


@kernel
def most_informative_cut(
    bins: Bins, rows: Ints, gains: Floats, axes: Ints, seed: int, cut: Ints
) -> float:
    """Write to `cut` the one that keeps the seed and most raises the share of gain, weighted by
    the gain kept. Returns that information, or 0 if no cut gives any."""
    sums, all_good, all_bad, most = np.empty((LAST_BIN + 1, 2)), 0.0, 0.0, 0.0
    for gain in gains:
        all_good += max(gain, 0.0)
        all_bad += max(-gain, 0.0)
    for axis in axes:
        values, own = bins[axis], np.int64(bins[axis, seed])
        if own == GAP_BIN or all_bad == 0:
            continue
        sums[:] = 0
        for i in range(len(rows)):
            sums[values[np.uint64(rows[i])], np.uint8(gains[i] < 0)] += abs(gains[i])
        for step in range(-1, 2, 2):
            good, bad, at = 0.0, 0.0, FIRST_BIN if step > 0 else LAST_BIN
            while FIRST_BIN <= at <= LAST_BIN:
                good, bad = good + sums[at, 0], bad + sums[at, 1]
                if sums[at, 0] > 0 and (at - own) * step >= 0:
                    lift = good / (good + bad) * (all_good + all_bad) / all_good
                    information = good * np.log(lift)
                    if information > most + 1e-9:
                        most, cut[0] = information, axis
                        cut[1], cut[2] = (FIRST_BIN, at) if step > 0 else (at, LAST_BIN)
                at += step
    return most


@kernel
def _sum_four(bins: Bins, axis: int, rows: Ints, gains: Floats, sums: Floats) -> None:
    """The gains in each bin of four axes. With one, each sum would wait for the one before."""
    last = len(bins) - 1
    first, second = bins[axis], bins[min(axis + 1, last)]
    third, fourth = bins[min(axis + 2, last)], bins[min(axis + 3, last)]
    sums[:] = 0
    for i in range(len(rows)):
        row, gain = np.uint64(rows[i]), gains[i]
        sums[0, first[row]] += gain
        sums[1, second[row]] += gain
        sums[2, third[row]] += gain
        sums[3, fourth[row]] += gain


@kernel
def best_cut(bins: Bins, rows: Ints, gains: Floats, prices: Floats, cut: Ints) -> float:
    """Write to `cut` the one that keeps the most gain, less its axis's price, and return that."""
    lot, most, uncut = np.empty((4, LAST_BIN + 1)), -np.inf, 0.0
    for gain in gains:
        uncut += gain
    for axis in range(len(bins)):
        if axis % 4 == 0:
            _sum_four(bins, axis, rows, gains, lot)
        sums = lot[axis % 4]
        below, above = -prices[axis], uncut - sums[GAP_BIN] - prices[axis]
        for at in range(FIRST_BIN, LAST_BIN + 1):
            below += sums[at]
            if sums[at] > 0 and max(above, below) > most + 1e-9:
                most, cut[0] = max(above, below), axis
                cut[1], cut[2] = (at, LAST_BIN) if above > below else (FIRST_BIN, at)
            above -= sums[at]
    return most
