"""The unsupervised scores that the prior is made of."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Singles, kernel
from hilad.ensembles.forest import Forest, sum_leaves
from hilad.learners.bayes.linalg import TILE, add_gaps, product, transposed
from hilad.learners.bayes.views import Views
from hilad.learners.bayes.warp import normal_scores

VOTES = {
    "copula": 0.5,  # Mahalanobis distance between ranks: columns that disagree
    "huddle": 0.35,  # how much farther a wide circle of neighbours is: small groups, set apart
    "ratio": 0.65,  # the distance to neighbours, over the neighbours' own
    "tails": 0.3,  # how extreme the columns are, one by one
    "spike": 0.3,  # the 4-norm of whitened columns: a few that are far off, among many
    "isolation": 0.9,
    "distance": 0.9,  # to neighbours
}
COUNT = len(VOTES) + 1
SHARP = 0.2  # one loud vote counts for more than several mild ones
PANELS = 8
REFERENCES = (256, 2048)  # the fewest and the most rows that neighbours are sought among
SEARCH_WORK = 10**10  # rows x references x features
WIDE_REFERENCES = 128
TOUCHING = 1e-2  # added to distances, which are 0 between copies


@archived()
class Detectors:
    """Fitted on a (features, rows) sample in random order, to score about `rows` rows."""

    def __init__(self, sample: Singles, views: Views, forest: Forest, rows: int) -> None:
        self._views, self._forest = views, forest
        references = np.clip(SEARCH_WORK // (rows * len(sample)), *REFERENCES)
        chosen = views.standard(sample[:, :references].copy())
        self._references = transposed(chosen)
        self._radii = _neighbours(self._references, np.ones(chosen.shape[1], np.float32), chosen)[0]
        raw = self._raw(sample)
        self._each = normal_scores(raw)
        self._overall = normal_scores(_vote(self._each(raw)))

    def __call__(self, columns: Singles) -> Singles:
        """(COUNT, rows) normal scores: each detector's, and last that of their vote."""
        each = self._each(self._raw(columns))
        return np.vstack([each, self._overall(_vote(each))])

    def _raw(self, columns: Singles) -> Singles:
        views, forest = self._views, self._forest
        standard, ranked = views.standard(columns), views.ranked(columns)
        distance, ratio = _neighbours(self._references, self._radii, standard)
        wide, _ = _neighbours(self._references[:WIDE_REFERENCES], self._radii, standard)
        depth = sum_leaves(forest.starts, forest.route(columns), forest.depth.astype(np.float64))
        scores = {
            "copula": _lengths(views.whiten_ranked(ranked)),
            "huddle": wide / distance,
            "ratio": ratio,
            "tails": _lengths(ranked),
            "spike": np.sqrt(_lengths(np.square(views.whiten_standard(standard)))),
            "isolation": -depth,
            "distance": distance,
        }
        return np.array([scores[name] for name in VOTES], np.float32)


def _vote(scores: Singles) -> Singles:
    votes = np.array([list(VOTES.values())], np.float32)
    loudness: Singles = np.square(scores.clip(min=0))
    return product(votes, scores + loudness * np.float32(SHARP))


def _lengths(columns: Singles) -> Singles:
    return np.sqrt(product(np.ones((1, len(columns)), np.float32), columns * columns).ravel())


@kernel
def _neighbours(references: Singles, radii: Singles, points: Singles) -> Singles:
    """Each point's mean distance to its neighbours, and that over the mean of their radii.

    The references are dealt into panels, and a point's neighbours are its nearest in each: nearly
    the k nearest, found without sorting. The very nearest is left out, as it may be the point.
    """
    out = np.empty((2, points.shape[1]), np.float32)
    panels, weights = min(PANELS, len(references)), np.ones(len(points), np.float32)
    for start in range(0, points.shape[1], TILE):
        size = min(TILE, points.shape[1] - start)
        nearest = np.full((panels, size), np.inf, np.float32)
        radius, gaps = np.ones((panels, size), np.float32), np.zeros(size, np.float32)
        for index in range(len(references)):
            add_gaps(gaps, references[index], weights, points, start)
            best, around, own = nearest[index % panels], radius[index % panels], radii[index]
            for j in range(size):
                around[j] = own if gaps[j] < best[j] else around[j]
                best[j] = min(gaps[j], best[j])
                gaps[j] = 0
        for j in range(size):
            total, least, usual = 0.0, np.inf, 0.0
            for panel in range(panels):
                total += nearest[panel, j]
                least = min(least, nearest[panel, j])
                usual += radius[panel, j]
            distance = (total - least) / max(panels - 1, 1) + TOUCHING
            out[0, start + j], out[1, start + j] = distance, distance * panels / usual
    return out
