"""Verdicts as Gaussian observations of the latent score, by expectation propagation.

A verdict's site is a target and a noise variance, chosen so that observing the target with that
noise moves the mean and variance of the row's latent score just as the verdict does.
"""

import math
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Singles, kernel
from hilad.learners.bayes.linalg import (
    BLOCK,
    add_product,
    product,
    substitute,
    subtract_rows,
    transposed,
)

SLIPS = np.array([0.004, 0.012])  # how often a nominal is called an anomaly, and the reverse
LEAST_WEIGHT = 3e-3  # keeps a site's noise positive, and small enough for float32
LEAST_CHANCE = 0.004
DAMPING = 0.3


class Sites(NamedTuple):
    targets: Singles  # less the prior mean
    noises: Singles


class Factor(NamedTuple):
    """`lower @ lower.T` is the covariance plus the noises, and `lower @ residuals` the targets."""

    sites: Sites
    lower: Singles
    residuals: Singles


def inverse_root(lower: Singles) -> Singles:
    root = np.eye(len(lower), dtype=np.float32)
    substitute(lower, root, 0, len(root), triangular=True)
    return root


def factorise(covariance: Singles, prior: Singles, anomaly: Bools, sites: Sites | None) -> Factor:
    """Without sites, each verdict's is chosen given the verdicts before it."""
    fresh = sites is None
    sites = sites or Sites(np.empty_like(prior), np.empty_like(prior))
    upper, residuals, means = covariance.copy(), np.empty_like(prior), np.zeros_like(prior)
    for first in range(0, len(prior), BLOCK):
        block = slice(first, first + BLOCK)
        add_product(upper[block], -upper[:first, block].T, upper, first)
        _factorise(upper, residuals, means, first, prior, anomaly, *sites, fresh, SLIPS)
    return Factor(sites, transposed(upper), residuals)


def reconsider(factor: Factor, root: Singles, prior: Singles, anomaly: Bools) -> Sites:
    """Choose each verdict's site again, given all the others. `root` is the factor's inverse."""
    amounts, precisions = product(factor.residuals[None], root)[0], (root * root).sum(axis=0)
    return Sites(*_reconsider(amounts, precisions, prior, anomaly, *factor.sites, SLIPS))


def left_out_chances(factor: Factor, root: Singles, prior: Singles) -> Floats:
    """Each row's chance of being an anomaly, given all verdicts but its own."""
    amounts, precisions = product(factor.residuals[None], root)[0], (root * root).sum(axis=0)
    means = prior + factor.sites.targets - amounts / precisions
    variances = (1 / precisions - factor.sites.noises).clip(0)
    return np.array(list(map(chance, means.tolist(), variances.tolist())))


@kernel
def chance(mean: float, variance: float) -> float:
    return max(math.erfc(-mean / math.sqrt(2 + 2 * variance)) / 2, LEAST_CHANCE)


@kernel
def site(anomaly: bool, mean: float, variance: float, slips: Singles) -> tuple[float, float]:
    """How far the target lies above `mean`, and its noise."""
    sign, spread = 1.0 if anomaly else -1.0, math.sqrt(1 + variance)
    z, honest = sign * mean / spread, 1 - slips[0] - slips[1]
    chance = slips[0 if anomaly else 1] + honest * math.erfc(-z / math.sqrt(2)) / 2
    ratio = honest * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
    weight = max(ratio * (ratio + z), LEAST_WEIGHT)
    return sign * ratio * spread / weight, (1 + variance) / weight - variance


@kernel
def _factorise(
    upper: Singles,
    residuals: Singles,
    means: Singles,
    first: int,
    prior: Singles,
    anomaly: Bools,
    targets: Singles,
    noises: Singles,
    fresh: bool,
    slips: Singles,
) -> None:
    """One block of rows, from which the rows before it have been taken off."""
    weights = np.empty(BLOCK, np.float32)
    for i in range(first, min(first + BLOCK, len(prior))):
        row, later = upper[i, i:], means[i:]
        for j in range(i):
            upper[i, j] = 0
        for k in range(first, i):
            weights[k - first] = upper[k, i]
        subtract_rows(row, weights[: i - first], upper[first:])
        variance = max(np.float64(row[0]), 0.0)
        if fresh:
            step, noises[i] = site(anomaly[i], np.float64(prior[i] + means[i]), variance, slips)
            targets[i] = means[i] + step
        pivot = np.float32(math.sqrt(variance + noises[i]))
        residual = residuals[i] = (targets[i] - means[i]) / pivot
        for j in range(len(row)):
            row[j] /= pivot
            later[j] += residual * row[j]
        row[0] = pivot


@kernel
def _reconsider(
    amounts: Singles,
    precisions: Singles,
    prior: Singles,
    anomaly: Bools,
    targets: Singles,
    noises: Singles,
    slips: Singles,
) -> tuple[Singles, Singles]:
    new_targets, new_noises = np.empty_like(targets), np.empty_like(noises)
    for i in range(len(prior)):
        mean = np.float64(targets[i] - amounts[i] / precisions[i])
        variance = max(1.0 / precisions[i] - noises[i], 0.0)
        step, noise = site(anomaly[i], prior[i] + mean, variance, slips)
        old, new = DAMPING / noises[i], (1 - DAMPING) / noise
        new_noises[i] = 1 / (old + new)
        new_targets[i] = (old * targets[i] + new * (mean + step)) / (old + new)
    return new_targets, new_noises
