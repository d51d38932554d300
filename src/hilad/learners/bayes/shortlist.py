"""The few rows whose posterior mean and variance are kept up to date, label by label."""

from copy import copy

import numpy as np

from hilad.compute import Bools, Ints, Singles, highest, kernel
from hilad.learners.bayes.linalg import substitute
from hilad.learners.bayes.points import Points
from hilad.learners.bayes.posterior import Mean, Posterior
from hilad.learners.bayes.sites import chance
from hilad.learners.bayes.space import prior_mean

SIZE = 2048
ODD_SHARE = 0.25  # of the places, for the rows that the detectors suspect most
FEWEST_ANCHORS = 24
SKETCH_WORK = 2 * 10**8  # anchors x rows x features
SCREENED = 2 * SIZE
FOLLOWED = 256  # the latest finds, whose leads are screened too
FRESH = 12  # and those whose leads get a list of their own, renewed at each find


def choose(points: Points, mean: Mean, unlabelled: Bools, finds: Ints) -> Ints:
    """Positions, ascending. A sketch of the mean screens the pool, so that one pass is cheap."""
    if np.count_nonzero(unlabelled) <= SIZE:
        return np.flatnonzero(unlabelled)
    # A feature is in two views, and a vector in one.
    cells = points.features.columns.size + len(points) * sum(points.space.vectors) // 2
    sketch = mean.sketch(max(FEWEST_ANCHORS, SKETCH_WORK // cells))
    screened = highest(points.apply(sketch), SCREENED, unlabelled)
    if len(leads := points.leads.near(finds[-FOLLOWED:])):
        screened = np.union1d(screened, leads[unlabelled[leads]])
    odd = highest(points.suspicion, int(ODD_SHARE * SIZE), unlabelled)
    likely = highest(mean(points.take(screened)), SIZE - len(odd), ~np.isin(screened, odd))
    return np.union1d(screened[likely], odd)


class Shortlist:
    def __init__(self, rows: Ints, points: Singles, posterior: Posterior) -> None:
        self.rows, self._points, self._posterior = rows, points, posterior
        self._means, self._variances = prior_mean(points), posterior.covariance.variances(points)
        self._shares = np.empty((len(posterior.lower), len(rows)), np.float32)
        self._taken = 0

    def twin(self, posterior: Posterior) -> "Shortlist":
        """One that follows a twin of the posterior."""
        self._catch_up()
        twin = copy(self)
        twin._means, twin._variances = self._means.copy(), self._variances.copy()
        twin._posterior = posterior
        return twin

    def upper_bounds(self, boldness: float) -> Singles:
        """Each row's upper confidence bound: its mean, plus this many standard deviations."""
        self._catch_up()
        return np.asarray(self._means + np.float32(boldness) * np.sqrt(self._variances))

    def chances(self, rows: Ints) -> list[float]:
        """Of being an anomaly, for those of the rows that are listed."""
        self._catch_up()
        at = np.isin(self.rows, rows)
        return list(map(chance, self._means[at].tolist(), self._variances[at].tolist()))

    def _catch_up(self) -> None:
        posterior, first, last = self._posterior, self._taken, len(self._posterior)
        if first < last:
            news = posterior.points[:, first:last]
            self._shares[first:last] = posterior.covariance(news, self._points)
            substitute(posterior.lower, self._shares, first, last)
            shares, residuals = self._shares[first:last], posterior.residuals[first:last]
            _absorb(self._means, self._variances, shares, residuals)
            self._taken = last


@kernel
def _absorb(means: Singles, variances: Singles, shares: Singles, residuals: Singles) -> None:
    for i in range(len(shares)):
        row, residual = shares[i], residuals[i]
        for j in range(len(row)):
            means[j] += residual * row[j]
            variances[j] = max(variances[j] - row[j] * row[j], np.float32(0))
