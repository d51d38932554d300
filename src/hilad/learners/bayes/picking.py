"""Pick the rows of one round, each as if those before it had turned out nominal.

So a round does not stake all its rows on one guess. But where a row is likely to be an anomaly the
supposition counts for little, and a round stays with a family that is being found.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hilad.compute import Bools, Ints, top
from hilad.learners.bayes.pacing import Pace
from hilad.learners.bayes.points import Points
from hilad.learners.bayes.posterior import Posterior
from hilad.learners.bayes.scout import Scout
from hilad.learners.bayes.shortlist import Shortlist

MOST_SUPPOSED = 64
HOPEFUL = 0.5  # the weight of a supposed miss, until there has been a real one
UNLIKELY = 0.15  # a pick with a lower chance counts as a miss, which brings the scout's turn nearer
LIKELY = 0.35  # and one with a higher chance goes before the scout's


@dataclass
class Picker:
    """It leaves all that it is given as it was."""

    points: Points
    posterior: Posterior
    lists: list[Shortlist]
    scout: Callable[[], Scout]
    pace: Pace
    labelled: Ints
    verdicts: tuple[Ints, Bools]  # those of the posterior, in its order
    allowed: Bools

    def pick(self, count: int, pending: Ints, jointly: bool) -> Ints:
        """Fewer if the shortlists run out. Past `MOST_SUPPOSED`, the rest are merely ranked."""
        supposed, missed = pending[: MOST_SUPPOSED // 2], not self.verdicts[1].all()
        weight = 1.0 if missed else HOPEFUL
        others = len(supposed)
        if others or count > 1:
            self.allowed, self.posterior = self.allowed.copy(), self.posterior.twin()
            self.lists = [each.twin(self.posterior) for each in self.lists]
        if others:
            self._suppose(supposed, weight)
        if count <= 1:
            return self._next(supposed, others)
        places = min(count, MOST_SUPPOSED - others if jointly else 1)
        while len(row := self._next(supposed, others)):
            supposed, self.allowed[row] = np.append(supposed, row), False
            if (picked := len(supposed) - others) == places:
                return np.append(supposed[others:], self._best(count - picked))
            self._suppose(row, weight)
            chance = self.posterior.chances[len(self.posterior) - 1]
            if self.pace.scouting or (missed and chance < UNLIKELY):
                self.pace = self.pace.after(0)
        return supposed[others:]

    def _next(self, supposed: Ints, others: int) -> Ints:
        """One row or none: at a lead, or the scout's if it is its turn, or the model's."""
        if self.points.leads:
            chances = self.posterior.chances[: len(self.posterior)]
            if len(row := self.points.leads.propose(*self.verdicts, chances, self.allowed)):
                return row
        best = self._best(1)
        if not self.pace.scouting or (self.pace.finds and self._is_likely(best)):
            return best
        turn, found = self.pace.scouted + others, self.pace.finds > 0
        row = self.scout().propose(self.labelled, supposed, self.allowed, turn, found)
        return row if len(row) else best

    def _is_likely(self, row: Ints) -> bool:
        """So a find is followed up, though the rest of its round were misses."""
        return any(p > LIKELY for each in self.lists for p in each.chances(row))

    def _best(self, count: int) -> Ints:
        rows = np.concatenate([each.rows for each in self.lists])
        bounds = np.concatenate([each.upper_bounds(self.pace.boldness) for each in self.lists])
        return np.asarray(rows[top(bounds, count, self.allowed[rows])])

    def _suppose(self, rows: Ints, weight: float) -> None:
        nominal, (known, anomaly) = np.zeros(len(rows), bool), self.verdicts
        self.posterior.extend(self.points.take(rows), nominal, supposed=weight)
        self.verdicts = np.append(known, rows), np.append(anomaly, nominal)
