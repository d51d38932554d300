"""Fit the posterior afresh: which columns matter, which verdicts to keep, which to doubt."""

from collections.abc import Callable

import numpy as np

from hilad.compute import Bools, Ints, Singles, highest
from hilad.learners.bayes.covariance import Covariance
from hilad.learners.bayes.linalg import product, transposed
from hilad.learners.bayes.posterior import Posterior
from hilad.learners.bayes.sites import Sites, factorise, inverse_root, left_out_chances, reconsider
from hilad.learners.bayes.space import Space, prior_mean

MOST_KEPT = 1024  # verdicts in the posterior: half evenly spaced, half those that surprise
MOST_STUDIED = 256  # verdicts that the covariance's settings are learned from
STEPS = 4
CAUTION = 0.65  # stands in for the evidence's curvature, as a share of its cost term


def fit(space: Space, points_of: Callable[[Ints], Singles], anomaly: Bools, room: int) -> Posterior:
    """`points_of` gives the points of the verdicts with the given numbers."""
    studied = _spaced(len(anomaly), MOST_STUDIED)
    covariance, sites = _study(space, points_of(studied), anomaly[studied])
    kept = np.arange(len(anomaly))
    if len(anomaly) > MOST_KEPT:
        kept = _spaced(len(anomaly), MOST_KEPT // 2)
        rough = _settle(covariance, points_of(kept), anomaly[kept], None, 0).mean()
        blocks = np.array_split(np.arange(len(anomaly)), len(anomaly) // MOST_KEPT)
        means = np.concatenate([rough(points_of(block)) for block in blocks])
        surprise = np.where(anomaly, -means, means)
        surprise[kept] = np.inf
        kept = highest(surprise, MOST_KEPT)
    start = sites if len(kept) == len(studied) else None
    posterior = _settle(covariance, points_of(kept), anomaly[kept], start, room)
    posterior.kept = kept
    return posterior


def _spaced(count: int, most: int) -> Ints:
    size = min(count, most)
    return np.arange(size) * count // max(size, 1)


def _study(space: Space, points: Singles, anomaly: Bools) -> tuple[Covariance, Sites | None]:
    """Climb the evidence for the covariance's settings, improving the sites on the way."""
    covariance, sites, prior = Covariance(space), None, prior_mean(points)
    stiffness = covariance.doubts**-2
    for _ in range(STEPS if len(anomaly) else 0):
        factor = factorise(covariance(points, points), prior, anomaly, sites)
        root = inverse_root(factor.lower)
        amounts = product(factor.residuals[None], root)
        gain = covariance.gradient(points, amounts.T * amounts) / 2
        cost = covariance.gradient(points, product(transposed(root), root)) / 2
        slope = gain - cost - stiffness * covariance.stretch
        step = np.clip(slope / (stiffness + CAUTION * np.abs(cost)), -1, 1)
        covariance = Covariance(space, covariance.stretch + step)
        sites = reconsider(factor, root, prior, anomaly)
    return covariance, sites


def _settle(
    covariance: Covariance, points: Singles, anomaly: Bools, sites: Sites | None, room: int
) -> Posterior:
    between, prior = covariance(points, points), prior_mean(points)
    factor = factorise(between, prior, anomaly, sites)
    sites = reconsider(factor, root := inverse_root(factor.lower), prior, anomaly)
    posterior = Posterior(covariance, points, factorise(between, prior, anomaly, sites), room)
    if covariance.links:
        posterior.chances[: len(prior)] = left_out_chances(factor, root, prior)
    return posterior
