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
_WEIGHTS = np.array(list(VOTES.values()), np.float32)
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
        out = np.empty((COUNT, columns.shape[1]), np.float32)
        each = self._each(self._raw(columns, seen, leaves), out[:-1])
        self._overall(_vote(each), out[-1:])
        return out

    @cached_property
    def _panels(self) -> Panels:
        return Panels.of(transposed(self._references), self._radii)

    @cached_property
    def _heights(self) -> Floats:
        return -self._forest.depth.astype(np.float64)

    def _raw(self, columns: Singles, seen: Seen, leaves: Leaves | None) -> Singles:
        forest, near = self._forest, self._panels.search(seen.standard)
        leaves = forest.route(columns) if leaves is None else leaves
        depths = sum_leaves(forest.starts, leaves, self._heights)
        out = np.zeros((len(VOTES), len(depths)), np.float32)
        _gather(out, self._views.whiten_ranked(seen.ranked), seen.ranked, seen.white, near, depths)
        return out


def _vote(scores: Singles) -> Singles:
    out = np.empty((1, scores.shape[1]), np.float32)
    _add_votes(out, scores, _WEIGHTS, SHARP)
    return out


@kernel
def _add_votes(out: Singles, scores: Singles, votes: Singles, sharp: float) -> None:
    for start in range(0, out.shape[1], LANES):
        total = spread(0)
        for k in range(len(votes)):
            score = load(scores, k, start)
            total += (score + if_less(score, 0, 0, score * score) * sharp) * votes[k]
        store(out, 0, start, total)


@kernel
def _gather(
    out: Singles, unlinked: Singles, ranked: Singles, white: Singles, near: Singles, depths: Floats
) -> None:
    """Fill zeros with the detectors' scores, in the order of `VOTES`."""
    copula, huddle, ratio, tails, spike, isolation, distance = 0, 1, 2, 3, 4, 5, 6
    for k in range(len(ranked)):
        for j in range(len(depths)):
            out[copula, j] += unlinked[k, j] * unlinked[k, j]
        for j in range(len(depths)):
            out[tails, j] += ranked[k, j] * ranked[k, j]
        for j in range(len(depths)):
            square = white[k, j] * white[k, j]
            out[spike, j] += square * square
    for j in range(len(depths)):
        out[copula, j], out[tails, j] = np.sqrt(out[copula, j]), np.sqrt(out[tails, j])
        out[spike, j], out[isolation, j] = np.sqrt(np.sqrt(out[spike, j])), depths[j]
        out[distance, j], out[ratio, j], out[huddle, j] = near[0, j], near[1, j], near[2, j]
