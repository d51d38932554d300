"""Where the scores of a review's own rows lay."""

from collections.abc import Callable

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats
from hilad.model.fences import NEW_LEVEL

LEAP = 10  # from the highest tame score to the lowest wild one, in widths of the range
STEPS = 256

Weighted = tuple[Floats, Floats]  # scores, and how many rows each stands for


@archived()
class ScoreRange:
    """It takes a pass over the rows held, so it is found on first use.

    Attributes:
        typical: scores that stand for all rows, finest at the top, and each one's share of them.
    """

    def __init__(
        self, scores: Callable[[], Floats], typical: Callable[[], Weighted] | None = None
    ) -> None:
        self._scores: Callable[[], Floats] | None = scores
        self._typical = typical
        self._ends = 0.0, 0.0
        self.typical: Weighted = np.empty(0), np.empty(0)

    def settled(self) -> "ScoreRange":
        """With no tie left to the learner."""
        self._span()
        if self._typical:
            self.typical, self._typical = _summarised(*self._typical()), None
        return self

    def _span(self) -> tuple[float, float]:
        if self._scores:
            scores, self._scores = self._scores(), None
            self._ends = float(scores.min()), float(scores.max())
        return self._ends

    def raised(self, scores: Floats, excess: Floats, new_level: float | None) -> Floats:
        """With wild rows so high that no tame one comes near. Their own scores break ties.

        A row whose only excess is a new level rises just to `new_level`, if that is given, so that
        a new branch or product does not bury the rows that are like the finds.
        """
        lowest, highest = self._span()
        ties = (scores - highest) / 100
        raised = highest + LEAP * (highest - lowest or 1.0) * excess + ties
        if new_level is not None:
            raised = np.where(excess == NEW_LEVEL, np.maximum(scores, new_level + ties), raised)
        return np.where(excess > 0, raised, scores)

    def are_wild(self, scores: Floats) -> Bools:
        lowest, highest = self._span()
        return np.asarray(scores > highest + 0.8 * LEAP * (highest - lowest or 1.0) * NEW_LEVEL)


def _summarised(scores: Floats, weights: Floats) -> Weighted:
    order = np.argsort(-scores)
    starts = np.unique(np.geomspace(1, len(scores), STEPS).astype(np.int64)) - 1
    middles = (starts + np.append(starts[1:], len(scores))) // 2
    return scores[order[middles]], np.add.reduceat(weights[order], starts) / weights.sum()
