"""How far out values lie in their columns, in standard deviations, whatever the columns' shapes."""

from functools import cache
from statistics import NormalDist

import numpy as np

from hilad.compute import Floats

FARTHEST = 1e6
_NORMAL = NormalDist()
_DEPTHS = np.array([0.675, 0.9, 1.25])  # a side's shape is read at each, and at twice each
_LEAST_BEND, _MOST_BEND = 0.3, 3.0  # less is sampling noise
_BULK_TRUST = 2.5  # times what its rank says: a long tail is no sign of an anomaly


@cache
def _normal_quantiles() -> tuple[Floats, Floats]:
    scores = np.linspace(-6, 6, 241)
    return np.array([_NORMAL.cdf(score) for score in scores]), scores


def normal_score(share: Floats | float) -> Floats:
    return np.asarray(np.interp(share, *_normal_quantiles()))


class Tails:
    """Fitted to a sample of shape (columns, rows), with NaN for gaps.

    Each side of a column has a unit and a bend, read off its quantiles: no bend for a normal
    column, and that of a logarithm for a log-normal one. So outliers do not hide each other.
    """

    def __init__(self, sample: Floats) -> None:
        finite = np.isfinite(sample)
        self.ordered = np.sort(np.where(finite, sample, np.nan), axis=1)
        self.counts = np.count_nonzero(finite, axis=1)
        self.centre = self._quantile(0)
        near, far = (np.array(list(map(self._reach, depths))) for depths in (_DEPTHS, 2 * _DEPTHS))
        # A long tail shows at every depth. What shows at some only is a cluster.
        growth = np.min(np.log(far / near - 1) / _DEPTHS[:, None, None], axis=0)
        self._shaped = far[0] > 0
        self._bend = np.where(growth > _LEAST_BEND, np.minimum(growth, _MOST_BEND), 0.0)
        unit = far[0] / _unbent(2 * _DEPTHS[:1], self._bend)
        # One unit for two straight sides, so that a linear relation between columns stays so.
        unit = np.where((self._shaped & (self._bend == 0)).all(axis=0), unit.mean(axis=0), unit)
        ends = self._reach(9) / 3
        for other in (far[-1] / (2 * _DEPTHS[-1]), ends, ends.max(axis=0), abs(self.centre), 1):
            unit = np.where(unit > 0, unit, other)
        self._unit, self._outer = unit, far[-1]
        self._slope = np.maximum((far[-1] - near[-1]) / _DEPTHS[-1], unit / 2)

    def _quantile(self, score: float) -> Floats:
        """Each column's value at the rank of a normal score; 0 for a column of gaps."""
        ranks = np.rint(_NORMAL.cdf(score) * np.maximum(self.counts - 1, 0)).astype(np.int64)
        return np.where(self.counts, self.ordered[np.arange(len(ranks)), ranks], 0)

    def _reach(self, score: float) -> Floats:
        """(2, columns): how far below and above the centre the quantiles at ±score lie."""
        return np.abs([self._quantile(-score), self._quantile(score)] - self.centre)

    def straighten(self, values: Floats) -> Floats:
        """(columns, rows) of values, on a scale on which each column's bulk is standard normal."""
        offsets = values - self.centre[:, None]
        above = offsets > 0
        offsets /= np.where(above, self._unit[1, :, None], self._unit[0, :, None])
        bent = np.flatnonzero(self._bend.any(axis=0))
        bend = np.where(above[bent], self._bend[1, bent, None], self._bend[0, bent, None])
        logs = np.copysign(np.log1p(bend * abs(offsets[bent])) / bend, offsets[bent])
        offsets[bent] = np.where(bend > 0, logs, offsets[bent])
        return np.clip(offsets, -FARTHEST, FARTHEST, out=offsets)

    def value_at(self, column: int, scores: Floats) -> Floats:
        """The inverse of `straighten` for one column."""
        side = (scores > 0).astype(np.int64)
        offsets = self._unit[side, column] * _unbent(abs(scores), self._bend[side, column])
        return np.asarray(self.centre[column] + np.sign(scores) * offsets)

    def surprise(self, values: Floats) -> Floats:
        """For one value in each column: the mean of what its rank says and what the bulk says."""
        bulk = abs(self.straighten(values[:, None])[:, 0])
        side = (values > self.centre).astype(np.int64), np.arange(len(values))
        places = [
            ordered.searchsorted(value) + ordered.searchsorted(value, "right")
            for ordered, value in zip(self.ordered, values.tolist(), strict=True)
        ]
        ranked = abs(normal_score((np.array(places) + 1) / (2 * self.counts + 2)))
        # Ranks run out with the sample. From there on, distance counts, by the tail's own slope.
        past = np.clip(
            (abs(values - self.centre) - self._outer[side]) / self._slope[side], 0, FARTHEST
        )
        ranked = np.maximum(ranked, (past > 0) * (2 * _DEPTHS[-1] + 2 * np.log1p(past / 2)))
        # The last row of a column that just ends, as dates do, is no outlier.
        blended = np.minimum((ranked + np.minimum(bulk, _BULK_TRUST * ranked)) / 2, bulk + past)
        return np.asarray(np.nan_to_num(np.where(self._shaped[side], blended, ranked)))


def _unbent(scores: Floats, bend: Floats) -> Floats:
    return np.where(bend > 0, np.expm1(bend * scores) / bend, scores)
