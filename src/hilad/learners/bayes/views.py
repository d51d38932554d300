"""Ways of looking at a row: by rank, by standard score, and with correlations undone."""

import numpy as np

from hilad.compute import Singles
from hilad.learners.bayes.linalg import product, transposed
from hilad.learners.bayes.warp import Warp, knots_and_ranks

WILD = 50.0  # features beyond this many spreads count no further towards a standard deviation
LEAST_DEVIATION = 1 / 64
SOFT = 7.0  # standard scores are compressed from about here on
RANK_SHARE = 0.57
TAIL_SHARE = 0.57
RIDGE = 3e-3
GROUP = 64  # features are whitened in groups of at most this many, so that cost stays linear


class Views:
    """Fitted on a (features, rows) sample. Each view maps such an array to another."""

    def __init__(self, sample: Singles) -> None:
        knots, ranks = knots_and_ranks(sample)
        middle = knots.shape[1] // 2
        centre = knots[:, middle, None]
        deviation = np.clip(sample - centre, -WILD, WILD).std(axis=1, keepdims=True)
        standard = (knots - centre) / np.maximum(deviation, LEAST_DEVIATION)
        # Ranks spread out a skewed column's crowded end, but alone they would flatten its tail.
        ranked = RANK_SHARE * (ranks - ranks[:, middle, None]) + TAIL_SHARE * np.arcsinh(standard)
        self.varying = max(int(np.count_nonzero(deviation)), 1)
        self.ranked = Warp(knots, ranked.astype(np.float32))
        self.standard = Warp(knots, (SOFT * np.arcsinh(standard / SOFT)).astype(np.float32))
        self.whiten_standard = Whitener(self.standard(sample))
        self.whiten_ranked = Whitener(self.ranked(sample))


class Whitener:
    """The symmetric whitening, whose outputs stay closest to its inputs."""

    def __init__(self, sample: Singles) -> None:
        self._mean, self._groups = sample.mean(axis=1, keepdims=True), -(-len(sample) // GROUP)
        self._matrices = [_inverse_root(group) for group in self._split(sample)]

    def __call__(self, values: Singles) -> Singles:
        return np.concatenate(list(map(product, self._matrices, self._split(values))))

    def _split(self, values: Singles) -> list[Singles]:
        centred, size = values - self._mean, -(-len(values) // self._groups)
        return [centred[start : start + size] for start in range(0, len(values), size)]


def _inverse_root(centred: Singles) -> Singles:
    covariance = product(centred, transposed(centred)).astype(np.float64) / centred.shape[1]
    variances, axes = np.linalg.eigh(covariance)
    scaled = axes / np.sqrt(np.maximum(variances, 0) + RIDGE)
    return np.ascontiguousarray(np.einsum("ik,jk->ij", scaled, axes), np.float32)
