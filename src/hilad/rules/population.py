"""The rows that rules are judged on, each with its chance of being an anomaly."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from hilad.compute import Bools, Floats, Ints
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.features import Features
from hilad.rules.chances import unreviewed_chances
from hilad.table import Table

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
        if evidence.weights is not None:
            weights = np.where(verdicts == UNLABELLED, evidence.weights, 1)
        elif evidence.typical is not table and len(
            gone := _without(evidence.pool.background, evidence.pool.features)
        ):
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
        chances[queue] = unreviewed_chances(
            evidence, scores[queue], ranks[queue], usual, passed[-1]
        )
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


def _without(sample: Features, rows: Features) -> Ints:
    """Positions in the sample, less one copy for each of these rows."""
    copies, left = Counter(row.tobytes() for row in rows.rows), []
    for place, row in enumerate(sample.rows):
        copies[row.tobytes()] -= 1
        if copies[row.tobytes()] < 0:
            left.append(place)
    return np.array(left, np.int64)
