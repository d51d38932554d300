"""Gather what probabilities and forecasts are made from. None of it takes a pass over all rows."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hilad.compute import Bools, Floats, Ints, generator
from hilad.learners.base import Learner
from hilad.model.calibration import Calibration, Standing
from hilad.session.events import How
from hilad.session.labels import Labels, hits

if TYPE_CHECKING:
    from hilad.session.ranking import Fitted

SAMPLED = 2048  # rows that show how the scores spread
LATEST_FINDS = 512
MOST_UNCHOSEN = 20_000
LEADING = 10


class Outlook:
    """It holds until the session next changes.

    Args:
        taught: the ids that the learner was told of.
        wild: for each labelled row that lay beyond the fences, whether it is an anomaly.
    """

    def __init__(
        self, held: "Fitted", labels: Labels, learner: Learner, taught: list[int], wild: Bools
    ) -> None:
        self._held, self._labels, self.learner = held, labels, learner
        self._taught, self._wild = [labels.verdicts[row] for row in taught], wild

    @cached_property
    def standing(self) -> Standing:
        pool, learner = self._held.pool, self.learner
        size = len(pool.background)
        sample = np.sort(generator(pool.seed, "spread").choice(size, min(size, SAMPLED), False))
        if self._held.typical is self._held.table:
            typical = learner.scores_at(sample)
        else:
            typical = learner.score(pool.background.take(sample))
        finds = self._positions([v.id for v in self._taught if v.anomaly][-LATEST_FINDS:])
        found = learner.scores_at(finds) if len(finds) else np.empty(0)
        answers = np.array(hits(self._labels.answers()), bool)
        return Standing.of(typical, found, answers, learner.probit)

    @cached_property
    def calibration(self) -> Calibration:
        drawn = [v for v in self._taught if v.how is How.AUDIT]
        imported = [v for v in self._taught if v.how is How.IMPORTED]
        # A list of known anomalies says nothing of how common they are.
        fair = 2 * sum(verdict.anomaly for verdict in imported) < len(imported)
        unchosen = drawn + imported[:: len(imported) // MOST_UNCHOSEN + 1] * fair
        rows = self._positions([verdict.id for verdict in unchosen])
        scores = self.learner.held_out_scores(rows) if len(rows) else np.empty(0)
        wild = (int(self._wild.sum()) + 1) / (len(self._wild) + 2)
        return Calibration.of(self.standing, wild, scores, np.array([v.anomaly for v in unchosen]))

    def queue_scores(self, queue: Ints) -> tuple[Floats, float]:
        """The scores of these positions from the highest down, and the mean of the first few."""
        scores = -np.sort(-self.learner.scores_at(queue))
        return scores, float(scores[:LEADING].mean())

    def forecast(self, queue: Ints, count: int) -> float:
        """`queue` has at least `count` and `LEADING` positions, unless the rows run out."""
        if not len(queue):
            return 0.0
        scores, lead = self.queue_scores(queue)
        return float(self.standing.forecast(scores[:count], lead).sum())

    def _positions(self, ids: list[int]) -> Ints:
        return self._held.ids.searchsorted(np.array(ids, np.int64))
