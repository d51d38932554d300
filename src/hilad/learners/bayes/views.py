"""Ways of looking at a row: by rank, by standard score, and with correlations undone."""

from typing import NamedTuple

import numpy as np

from hilad.archive import archived
from hilad.compute import Singles
from hilad.learners.bayes.linalg import product, transposed
from hilad.learners.bayes.warp import Warp, knots_and_ranks

WILD = 50.0  # features beyond this many spreads count no further towards a standard deviation
# Scaled by its own deviation, a flag that is rarely set would drown every other column.
LEAST_FLAG_SCALE = 0.4
LEAST_SCALE = 0.12
SOFT = 7.0  # standard scores are compressed from about here on
RANK_SHARE = 0.72
TAIL_SHARE = 0.43
RIDGE = 4e-3
GROUP = 64  # features are whitened in groups of at most this many, so that cost stays linear


class Seen(NamedTuple):
    """Some rows in each view."""

    ranked: Singles
    standard: Singles
    white: Singles


@archived()
class Views:
    """Fitted on a (features, rows) sample. Each view maps such an array to another."""

    def __init__(self, sample: Singles) -> None:
        knots, ranks = knots_and_ranks(sample)
        middle = knots.shape[1] // 2
        least, centre, most = knots[:, 1, None], knots[:, middle, None], knots[:, -2, None]
        flag = ((sample == least) | (sample == most)).all(axis=1, keepdims=True)
        deviation = np.clip(sample - centre, -WILD, WILD).std(axis=1, keepdims=True)
        scale = np.maximum(deviation, np.where(flag, LEAST_FLAG_SCALE, LEAST_SCALE))
        standard = (knots - centre) / scale
        # Ranks spread out a skewed column's crowded end, but alone they would flatten its tail.
        ranked = RANK_SHARE * (ranks - ranks[:, middle, None]) + TAIL_SHARE * np.arcsinh(standard)
        self.varying = max(int(np.count_nonzero(deviation)), 1)
        self.ranked = Warp(knots, ranked.astype(np.float32))
        self.standard = Warp(knots, (SOFT * np.arcsinh(standard / SOFT)).astype(np.float32))
        # Whitening must not blow up again what the least scales held down.
        ridges = (RIDGE + 1 - np.square(deviation / scale)).astype(np.float32)
        self.whiten_standard = Whitener(self.standard(sample), ridges)
        self.whiten_ranked = Whitener(self.ranked(sample), ridges)

    def __call__(self, columns: Singles) -> Seen:
        standard = self.standard(columns)
        return Seen(self.ranked(columns), standard, self.whiten_standard(standard))


@archived()
class Whitener:
    """The symmetric whitening, whose outputs stay closest to its inputs."""

    def __init__(self, sample: Singles, ridges: Singles) -> None:
        self._mean = sample.mean(axis=1, keepdims=True)
        self._matrices = list(map(_inverse_root, _groups(sample - self._mean), _groups(ridges)))

    def __call__(self, values: Singles) -> Singles:
        if len(self._matrices) == 1:
            return product(self._matrices[0], values - self._mean)
        return np.concatenate(list(map(product, self._matrices, _groups(values - self._mean))))


def _groups(values: Singles) -> list[Singles]:
    return [values] if len(values) <= GROUP else np.array_split(values, -(-len(values) // GROUP))


def _inverse_root(centred: Singles, ridges: Singles) -> Singles:
    covariance = product(centred, transposed(centred)).astype(np.float64) / centred.shape[1]
    variances, axes = np.linalg.eigh(covariance + np.diagflat(ridges))
    scaled = axes / np.sqrt(np.maximum(variances, RIDGE))
    return np.ascontiguousarray(np.einsum("ik,jk->ij", scaled, axes), np.float32)
