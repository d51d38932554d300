"""The rows that rules are judged on, each with its chance of being an anomaly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Ints
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.table import Table

FULLY_SAMPLED = 2048  # ranks
NEEDED_HEIGHT, STEEPNESS, SHORT_REVIEW = 0.8, 8.0, 200
MOST_CROWDING = 1.2
KINSHIP = 3.0  # times the odds: a row in a box with finds is likelier than its score alone says


def held_weights(evidence: Evidence) -> Floats:
    """How many rows each one held stands for. A labelled row stands only for itself."""
    unlabelled = 1.0 if evidence.weights is None else evidence.weights
    return np.where(evidence.verdicts == UNLABELLED, unlabelled, 1.0)


class Known(NamedTuple):
    """The rows held, and then typical ones that stand for whatever rows those do not."""

    table: Table
    unheld: Ints  # the typical rows' positions
    weights: Floats  # how many of the rows that arrived each one stands for

    @classmethod
    def of(cls, evidence: Evidence) -> "Known":
        table, weights = evidence.table, held_weights(evidence)
        others = evidence.ids[-1] + 1 - weights.sum()
        sampled = evidence.typical_ids if others >= 1 else evidence.ids[:0]
        unheld = np.flatnonzero(~np.isin(sampled, evidence.ids))
        if len(unheld):
            table = Table.concat([table, evidence.typical.take(unheld)])
            weights = np.append(weights, np.full(len(unheld), max(1.0, others / len(unheld))))
        return cls(table, unheld, weights)


@dataclass(frozen=True)
class Population:
    table: Table
    weights: Floats
    chances: Floats
    ranks: Floats  # among the unreviewed rows by score, or among the rows of one verdict

    @classmethod
    def of(cls, evidence: Evidence) -> "Population":
        table, unheld, weights = Known.of(evidence)
        verdicts = np.append(evidence.verdicts, np.full(len(unheld), UNLABELLED))
        scores = evidence.learner.scores()
        if len(unheld):
            scores = np.append(
                scores, evidence.learner.score(evidence.pool.background.take(unheld))
            )

        order = np.argsort(-scores, kind="stable")
        queue = order[verdicts[order] == UNLABELLED]
        ranks, chances = np.zeros(len(table)), (verdicts == ANOMALY).astype(np.float64)
        ranks[queue] = np.cumsum(weights[queue]) - weights[queue]
        if len(queue):
            passed = np.cumsum(weights[order])
            usual = scores[order[passed.searchsorted(passed[-1] / 2)]]
            found, left = scores[verdicts == ANOMALY], scores[queue]
            like = _resemblance(found - usual, left - usual, ranks[queue], len(evidence.order))
            alone = evidence.calibration()(left)
            chances[queue] = np.minimum(KINSHIP * alone / (1 + (KINSHIP - 1) * alone), like)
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


def _resemblance(found: Floats, scores: Floats, ranks: Floats, labels: int) -> Floats:
    """A rule describes the finds, so a row counts for it only as far as it scores like them.

    Scores are heights above the usual one, and fall. A short review cannot show how far a family
    reaches, and where scores crowd, the ranking has left the finds for the tail of the bulk.
    """
    if not (height := np.median(found)) > 0:
        return np.zeros(len(scores))
    needed = NEEDED_HEIGHT * SHORT_REVIEW / (SHORT_REVIEW + labels)
    high = 0.5 + 0.5 * np.tanh(STEEPNESS * (scores / height - needed) / 2)
    return np.asarray(np.minimum(high, MOST_CROWDING / _crowding(found, scores, ranks).clip(1)))


def _crowding(found: Floats, scores: Floats, ranks: Floats) -> Floats:
    """How many times denser than the finds the unreviewed rows lie, around each score."""
    first, last = ranks / 2, np.minimum(2 * ranks + len(found), ranks[-1])
    span = np.interp(first, ranks, scores) - np.interp(last, ranks, scores)
    middle_half = np.subtract(*np.quantile(found, [0.75, 0.25]))
    crowding = (last - first) * middle_half / (len(found) / 2)
    return np.asarray(np.divide(crowding, span, out=np.ones_like(span), where=span > 0))
