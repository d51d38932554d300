"""Rising piecewise-linear maps that give skewed and heavy-tailed numbers a common scale."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Singles, kernel
from hilad.lanes import LANES, if_less, load, spread, store

LEVELS = np.array([NormalDist().cdf(z) for z in np.linspace(-3, 3, 11)])  # where a map may bend
REACH = 16.0  # a map goes on rising this many of the sample's ranges beyond either end


@archived()
class Warp(NamedTuple):
    """One map for each row of an array. It is level outside its knots."""

    knots: Singles
    heights: Singles

    def __call__(self, values: Singles, out: Singles | None = None) -> Singles:
        out = np.empty(values.shape, np.float32) if out is None else out
        plain = np.ascontiguousarray
        _interpolate(out, plain(self.knots), plain(self.heights), plain(values))
        return out


def knots_and_ranks(sample: Singles) -> tuple[Singles, Floats]:
    """For each row of `sample`, rising knots and the normal scores of their mid-ranks."""
    ordered, size = np.sort(sample, axis=1), sample.shape[1]
    inner = ordered[:, np.r_[0, (LEVELS * size).astype(np.int64), size - 1]].copy()
    ranks = [
        np.searchsorted(row, at, "left") + np.searchsorted(row, at, "right")
        for row, at in zip(ordered, inner, strict=True)
    ]
    scores = np.vectorize(NormalDist().inv_cdf)(np.array(ranks) / (2 * size))
    low, high = inner[:, :1], inner[:, -1:]
    reach = REACH * np.where(high > low, high - low, 1 / REACH)
    knots = np.hstack([low - reach, inner, high + reach]).astype(np.float32)
    return knots, np.hstack([scores[:, :1] - 3, scores, scores[:, -1:] + 3])


def normal_scores(sample: Singles) -> Warp:
    knots, ranks = knots_and_ranks(sample)
    return Warp(knots, ranks.astype(np.float32))


@kernel
def _interpolate(out: Singles, knots: Singles, heights: Singles, values: Singles) -> None:
    for row in range(len(values)):
        for start in range(0, values.shape[1], LANES):
            given, height = load(values, row, start), spread(heights[row, 0])
            for k in range(knots.shape[1] - 1):
                low, high, base = knots[row, k], knots[row, k + 1], heights[row, k]
                if high > low:
                    slope = (heights[row, k + 1] - base) / (high - low)
                    # Measured from the inner knot, because the outer one may be vastly far away.
                    origin, level = (high, heights[row, 1]) if k == 0 else (low, base)
                    line = (if_less(given, high, given, high) - origin) * slope + level
                    height = if_less(low, given, line, height)
            store(out, row, start, height)
