"""The rows that rules are judged on, each with its chance of being an anomaly.

Rules that took every unreviewed row for nominal would cut out the anomalies yet to be found.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hilad.compute import Bools, Floats, Ints
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.table import Table

RECENT_SHARE, FEWEST_RECENT = 0.25, 10
LARGEST_ASKED, UNASKED_WORTH = 12, 3  # in labels

# A logistic model of the next verdicts, fitted once, over many reviews of many tables.
HEAD_SHARE = 0.03  # of the rows: the top of the ranking, where the rank tells nothing more
HEAD_LOG_ODDS = -1.35
HIT_RATE_WEIGHT = 1.2
RANK_WEIGHT = 1.25
FADING = 2.0  # how fast the hit rate is bound to fall, as the review goes on
NEEDED_LIKENESS, LIKENESS_WEIGHT, SHORT_REVIEW = 0.8, 8.0, 200

FULLY_SAMPLED = 2048  # ranks


@dataclass(frozen=True)
class Population:
    table: Table
    weights: Floats  # how many of the rows that arrived each one stands for
    chances: Floats
    ranks: Floats  # among the unreviewed rows by score, or among the rows of one verdict

    @classmethod
    def of(cls, evidence: Evidence) -> "Population":
        table, verdicts, scores = evidence.table, evidence.verdicts, evidence.learner.scores()
        weights = np.ones(len(table))
        if evidence.typical is not table and len(gone := _let_go(evidence)):
            each = max(1.0, (evidence.ids[-1] + 1 - len(table)) / len(gone))
            table = Table.concat([table, evidence.typical.take(gone)])
            verdicts = np.concatenate([verdicts, np.full(len(gone), UNLABELLED)])
            others = evidence.learner.score(evidence.pool.background.take(gone))
            scores = np.concatenate([scores, others])
            weights = np.concatenate([weights, np.full(len(gone), each)])

        order = np.argsort(-scores, kind="stable")
        queue = order[verdicts[order] == UNLABELLED]
        ranks, chances = np.zeros(len(table)), (verdicts == ANOMALY).astype(np.float64)
        ranks[queue] = np.cumsum(weights[queue]) - weights[queue]
        passed = np.cumsum(weights[order])
        usual = scores[order[np.searchsorted(passed, passed[-1] / 2)]]
        found = np.median(scores[verdicts == ANOMALY])
        likeness = (scores[queue] - usual) / (found - usual) if found > usual else 0 * ranks[queue]
        chances[queue] = _chances(evidence, likeness, ranks[queue], float(passed[-1]))
        for verdict in (NOMINAL, ANOMALY):
            labelled = np.flatnonzero(verdicts == verdict)
            ranks[labelled] = np.arange(len(labelled))
        return cls(table, weights, chances, ranks)

    def sample(self, tickets: Floats, closely: Bools | None = None) -> tuple[Ints, Floats]:
        """Positions and weights: the top rows, ever fewer of the rest, and those to see closely."""
        shares = np.minimum(1, FULLY_SAMPLED * self.weights / (self.ranks + 1))
        if closely is not None and closely.any():
            least = min(1, 2 * FULLY_SAMPLED / np.count_nonzero(closely))
            shares[closely] = np.maximum(shares[closely], least)
        rows = np.flatnonzero(tickets < shares)
        return rows, self.weights[rows] / shares[rows]


def _chances(evidence: Evidence, likeness: Floats, ranks: Floats, rows: float) -> Floats:
    """`likeness` is the score, from 0 for a usual row to 1 for the anomalies found."""
    labels = len(evidence.order)
    depth = np.log(np.maximum((labels + ranks) / (HEAD_SHARE * rows), 1))
    # Anomalies that were known beforehand promise no more. They show by coming in bulk, or by
    # scoring below rows that a review from the top would have reached first.
    if evidence.last_batch > LARGEST_ASKED or likeness.max(initial=0) > 1.01:
        labels = min(labels, UNASKED_WORTH)
    likeness = np.clip(likeness, 0, 1.25)
    recent = evidence.order[-min(labels, max(int(RECENT_SHARE * labels), FEWEST_RECENT)) :]
    hits = np.count_nonzero(evidence.verdicts[np.searchsorted(evidence.ids, recent)] == ANOMALY)
    lately = np.log((hits + 0.5) / (len(recent) - hits + 0.5))
    log_odds = np.minimum(
        HEAD_LOG_ODDS + HIT_RATE_WEIGHT * lately * likeness - RANK_WEIGHT * depth,
        lately - FADING * np.log1p(ranks / labels),
    )
    # A short review cannot show how far a family reaches, so its rules stay close to what it found.
    needed = NEEDED_LIKENESS * SHORT_REVIEW / (SHORT_REVIEW + labels)
    log_odds = np.minimum(log_odds, LIKENESS_WEIGHT * (likeness - needed))
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _let_go(evidence: Evidence) -> Ints:
    """Positions in the uniform sample of a stream or scan, of the rows that are not held."""
    held, gone = Counter(row.tobytes() for row in evidence.pool.features.rows), []
    for place, row in enumerate(evidence.pool.background.rows):
        held[row.tobytes()] -= 1  # one copy that is held accounts for one copy in the sample
        if held[row.tobytes()] < 0:
            gone.append(place)
    return np.array(gone, np.int64)
