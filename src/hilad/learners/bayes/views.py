"""Two ways of looking at a row: column by column, and with the columns' correlations undone."""

import numpy as np

from hilad.compute import Singles
from hilad.learners.bayes.linalg import product, transposed
from hilad.learners.bayes.warp import Warp, knots_and_ranks

WILD = 50.0  # features beyond this many spreads count no further towards a standard deviation
LEAST_DEVIATION = 1 / 64
SOFT = 3.0  # standard scores are compressed from about here on
RANK_SHARE = 0.57
TAIL_SHARE = 0.57
RIDGE = 2e-3
GROUP = 64  # features are whitened in groups, so that cost is linear in their number


class Views:
    """Fitted on a (features, rows) sample; each method maps such an array to another."""

    def __init__(self, sample: Singles) -> None:
        knots, ranks = knots_and_ranks(sample)
        middle = knots.shape[1] // 2
        centre = knots[:, middle, None]
        deviation = np.clip(sample - centre, -WILD, WILD).std(axis=1, keepdims=True)
        standard = (knots - centre) / np.maximum(deviation, LEAST_DEVIATION)
        ranked = RANK_SHARE * (ranks - ranks[:, middle, None]) + TAIL_SHARE * np.arcsinh(standard)
        self.varying = max(int(np.count_nonzero(deviation)), 1)
        self.ranked = Warp(knots, ranked.astype(np.float32))
        """Half normal score and half compressed standard score, with the median at 0."""
        heights = (SOFT * np.arcsinh(standard / SOFT)).astype(np.float32)
        self.standard = Warp(knots, heights - Warp(knots, heights)(sample).mean(1, keepdims=True))
        """Standard scores with compressed tails, which keep linear relations between columns."""
        scores = self.standard(sample)
        self._groups = np.array_split(np.arange(len(sample)), -(-len(sample) // GROUP))
        self._whiteners = [_whitener(scores[group]) for group in self._groups]

    def whitened(self, standard: Singles) -> Singles:
        parts = zip(self._groups, self._whiteners, strict=True)
        return np.vstack([product(matrix, standard[at[0] : at[-1] + 1]) for at, matrix in parts])


def _whitener(centred: Singles) -> Singles:
    """The symmetric one, whose outputs stay closest to the columns."""
    covariance = product(centred, transposed(centred)).astype(np.float64) / centred.shape[1]
    variances, axes = np.linalg.eigh(covariance)
    scaled = axes / np.sqrt(np.maximum(variances, 0) + RIDGE)
    return np.einsum("ik,jk->ij", scaled, axes).astype(np.float32, order="C")
