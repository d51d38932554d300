"""The unsupervised scores that the prior is made of."""

from functools import cached_property

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Singles, kernel
from hilad.ensembles.forest import Forest, Leaves, sum_leaves
from hilad.lanes import LANES, if_less, load, spread, store
from hilad.learners.bayes.linalg import transposed
from hilad.learners.bayes.neighbours import Panels
from hilad.learners.bayes.views import Seen, Views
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
REFERENCES = (256, 2048)  # the fewest and the most rows that neighbours are sought among
SEARCH_WORK = 10**10  # rows x references x features


@archived()
class Detectors:
    """Fitted on a (features, rows) sample in random order, to score about `rows` rows."""

    def __init__(self, sample: Singles, views: Views, forest: Forest, rows: int) -> None:
        self._views, self._forest = views, forest
        references = np.clip(SEARCH_WORK // (rows * len(sample)), *REFERENCES)
        chosen = views.standard(sample[:, :references].copy())
        self._references = transposed(chosen)
        self._radii = Panels.of(chosen, np.ones(chosen.shape[1], np.float32)).search(chosen)[0]
        raw = self._raw(sample, views(sample), None)
        self._each = normal_scores(raw)
        self._overall = normal_scores(_vote(self._each(raw)))

    def __call__(self, columns: Singles, seen: Seen, leaves: Leaves | None) -> Singles:
        """(COUNT, rows) normal scores: each detector's, and last that of their vote."""
        each = self._each(self._raw(columns, seen, leaves))
        return np.concatenate([each, self._overall(_vote(each))])

    @cached_property
    def _panels(self) -> Panels:
        return Panels.of(transposed(self._references), self._radii)

    @cached_property
    def _heights(self) -> Floats:
        return -self._forest.depth.astype(np.float64)

    def _raw(self, columns: Singles, seen: Seen, leaves: Leaves | None) -> Singles:
        forest, near = self._forest, self._panels.search(seen.standard)
        leaves = forest.route(columns) if leaves is None else leaves
        scores = {
            "copula": _lengths(self._views.whiten_ranked(seen.ranked)),
            "huddle": near[2],
            "ratio": near[1],
            "tails": _lengths(seen.ranked),
            "spike": np.sqrt(_lengths(np.square(seen.white))),
            "isolation": sum_leaves(forest.starts, leaves, self._heights),
            "distance": near[0],
        }
        return np.array([scores[name] for name in VOTES], np.float32)


def _vote(scores: Singles) -> Singles:
    out = np.empty((1, scores.shape[1]), np.float32)
    _add_votes(out, scores, np.array(list(VOTES.values()), np.float32), SHARP)
    return out


@kernel
def _add_votes(out: Singles, scores: Singles, votes: Singles, sharp: float) -> None:
    for start in range(0, out.shape[1], LANES):
        total = spread(0)
        for k in range(len(votes)):
            score = load(scores, k, start)
            total += (score + if_less(score, 0, 0, score * score) * sharp) * votes[k]
        store(out, 0, start, total)


def _lengths(columns: Singles) -> Singles:
    out = np.zeros(columns.shape[1], np.float32)
    _add_squares(out, columns)
    return np.sqrt(out)


@kernel
def _add_squares(out: Singles, columns: Singles) -> None:
    for k in range(len(columns)):
        for j in range(len(out)):
            out[j] += columns[k, j] * columns[k, j]
