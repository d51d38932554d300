"""What the verdicts say about the latent score."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, Singles, kernel
from hilad.learners.bayes import sites
from hilad.learners.bayes.covariance import Bumps, Covariance
from hilad.learners.bayes.linalg import product, solve, solve_transposed, substitute, subtract_rows
from hilad.learners.bayes.sites import Factor, chance, inverse_root, site
from hilad.learners.bayes.space import prior_mean


@archived()
@dataclass(frozen=True)
class Mean:
    """The posterior mean: the prior, a linear trend, and kernels anchored on labelled points."""

    covariance: Covariance
    trend: Singles
    anchors: Singles
    amounts: Singles
    linked: bool = True

    def __call__(self, points: Singles) -> Singles:
        points = np.ascontiguousarray(points)
        out = product(self.trend, points)
        out += prior_mean(points)
        for bumps in self._bumps:
            bumps.add(out, points)
        if self.linked:
            self.covariance.add_linked(out[0], self.anchors, self.amounts, points)
        return out.ravel()

    @cached_property
    def _bumps(self) -> list[Bumps]:
        return self.covariance.bumps(self.anchors, self.amounts)

    def sketch(self, most: int) -> "Mean":
        """The closest mean without links that greedy choice finds with at most so many anchors."""
        if len(self.amounts) <= most:
            return replace(self, linked=False)
        local = self.covariance.local(self.anchors, self.anchors)
        chosen, basis, heights = _pursue(local, product(self.amounts[None], local)[0], most)
        amounts = solve_transposed(basis.T[chosen], heights)
        return replace(
            self, anchors=self.anchors.take(chosen, axis=1), amounts=amounts, linked=False
        )


class Posterior:
    """A fit to some verdicts, with room to take more, each at the cost of one triangular solve.

    Attributes:
        kept: the numbers of the verdicts that it was fitted to.
        chances: where there are links, each verdict's row's chance of being an anomaly given the
            other verdicts, or given the earlier ones if it came after the fit.
    """

    def __init__(self, covariance: Covariance, points: Singles, factor: Factor, room: int) -> None:
        self.covariance, self.points = covariance, points
        self.kept, self.chances = np.arange(len(self)), np.zeros(len(self) + room)
        self.lower, self.residuals = (
            np.pad(factor.lower, (0, room)),
            np.pad(factor.residuals, (0, room)),
        )
        self._mean: Mean | None = None
        self._fitted = self._inverted = len(self)

    def __len__(self) -> int:
        return int(self.points.shape[1])

    def twin(self) -> "Posterior":
        """One to extend on trial. It writes in the same room, and holds until this one does."""
        return copy(self)

    def extend(self, points: Singles, anomaly: Bools, *, supposed: float = 0.0) -> None:
        """Verdicts that are only `supposed` have that weight, or less where a find is likely."""
        self.points = np.concatenate([self.points, points], axis=1)
        between = self.covariance(points, self.points)
        _extend(
            self.lower,
            self.residuals,
            self.chances,
            between,
            prior_mean(points),
            anomaly,
            supposed,
            sites.SLIPS,
        )

    def held_out_means(self) -> Floats:
        """The mean at each verdict's row, given all the other verdicts."""
        root, count = self._inverse_root, len(self)
        for i in range(self._inverted, count):  # one by one, so that no bit depends on when
            root[i, i] = 1
            substitute(self.lower, root, i, i + 1)
        self._inverted, root, residuals = count, root[:count], self.residuals[:count]
        shift = (
            product(residuals[None], root)[0, :count] / np.einsum("ij,ij->j", root, root)[:count]
        )
        fitted = np.einsum("ij,j->i", self.lower[:count, :count], residuals)
        return np.asarray(prior_mean(self.points) + fitted - shift, float)

    @cached_property
    def _inverse_root(self) -> Singles:
        """Of `lower`, as far as `_inverted`."""
        fitted = self.lower[: self._fitted, : self._fitted].copy()
        return np.pad(inverse_root(fitted), (0, len(self.lower) - self._fitted))

    def mean(self, count: int | None = None) -> Mean:
        """The mean given the first `count` verdicts, or all."""
        anchors, mean = self.points[:, :count], self._mean
        if mean is None or len(mean.amounts) != anchors.shape[1]:
            amounts = solve_transposed(self.lower, self.residuals[: anchors.shape[1]])
            trend = self.covariance.trend(anchors, amounts)
            mean = self._mean = Mean(self.covariance, trend, anchors.copy(), amounts)
        return mean


@kernel
def _extend(
    lower: Singles,
    residuals: Singles,
    chances: Floats,
    between: Singles,
    prior: Singles,
    anomaly: Bools,
    supposed: float,
    slips: Singles,
) -> None:
    for new in range(len(prior)):
        i = between.shape[1] - len(prior) + new
        row = between[new, :i]
        solve(lower, row)
        mean, variance = np.float64(prior[new]), np.float64(between[new, i])
        for k in range(i):
            lower[i, k] = row[k]
            mean += row[k] * residuals[k]
            variance -= row[k] * row[k]
        chances[i] = chance(mean, max(variance, 0.0))
        step, noise = site(anomaly[new], mean, max(variance, 0.0), slips)
        weight = supposed * max(1 - chances[i], 0.01) if supposed else 1.0
        lower[i, i] = math.sqrt(max(variance, 0.0) + noise) / weight
        residuals[i] = step / lower[i, i]


def _pursue(local: Singles, values: Singles, most: int) -> tuple[Ints, Singles, Singles]:
    """A Cholesky factorisation that pivots on the point that explains most of `values`."""
    chosen, (heights, weights) = np.empty(most, np.int64), np.empty((2, most), np.float32)
    basis, left = np.empty((most, len(values)), np.float32), local.diagonal().copy()
    _pivot(chosen, basis, heights, local, values, left, weights)
    return chosen, basis, heights


@kernel
def _pivot(
    chosen: Ints,
    basis: Singles,
    heights: Singles,
    local: Singles,
    values: Singles,
    left: Singles,
    weights: Singles,
) -> None:
    jitter, zero = local[0, 0] * np.float32(1e-3), np.float32(0)
    for step in range(len(chosen)):
        best, most, row = 0, np.float32(-1), basis[step]
        for j in range(len(values)):
            explained = values[j] * values[j] / (left[j] + jitter)
            if explained > most:
                best, most = j, explained
        for j in range(len(row)):
            row[j] = local[best, j]
        for k in range(step):
            weights[k] = basis[k, best]
        subtract_rows(row, weights[:step], basis)
        pivot = np.sqrt(left[best] + jitter)
        height = values[best] / pivot
        for j in range(len(row)):
            row[j] /= pivot
            values[j] -= height * row[j]
            left[j] = max(left[j] - row[j] * row[j], zero)
        chosen[step], heights[step] = best, height
        row[best], values[best], left[best] = pivot, 0, np.inf
