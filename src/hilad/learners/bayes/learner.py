"""The learner: it notes verdicts at once, and works out what they mean only when asked."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Self

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles, positions_in, top
from hilad.features.encoder import Features
from hilad.learners.base import Arrival, Pool, StreamLearner
from hilad.learners.bayes.cloud import Cloud
from hilad.learners.bayes.fitting import fit
from hilad.learners.bayes.pacing import Pace
from hilad.learners.bayes.posterior import Mean, Posterior
from hilad.learners.bayes.scout import Scout
from hilad.learners.bayes.shortlist import Shortlist, choose
from hilad.learners.bayes.space import Space, in_blocks


class Bayes(StreamLearner):
    """The state is the cloud, the verdicts and the pace. The rest are caches of functions of it."""

    _posterior: Posterior | None
    _shortlist: Shortlist | None
    _scout: Scout | None
    _scores: Floats | None

    def fit(self, pool: Pool) -> None:
        self._rows, self._anomaly = np.empty(0, np.int64), np.empty(0, bool)
        self._pace = Pace()
        self._survey(pool)

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        before = self._pace
        self._rows = np.concatenate([self._rows, rows])
        self._anomaly = np.concatenate([self._anomaly, anomaly])
        for verdict in anomaly.tolist():
            self._pace = self._pace.after(verdict)
        self._scores = None
        if self._pace.fitted != before.fitted:
            self._posterior = None
        if self._pace.listed != before.listed:
            self._shortlist = None

    def score(self, features: Features) -> Floats:
        return self.scorer()(features)

    def scorer(self) -> Callable[[Features], Floats]:
        return partial(_score, self._cloud.space, self._current().mean())

    def scores(self) -> Floats:
        if self._scores is None:
            self._scores = self._cloud.apply(self._current().mean()).astype(np.float64)
        return self._scores

    def propose(self, count: int, allowed: Bools) -> Ints:
        shortlist = self._listed()
        hopes = shortlist.hopes(self._pace.boldness)
        rows = shortlist.rows[top(hopes, count, allowed[shortlist.rows])]
        if self._pace.scouting:
            self._scout = self._scout or Scout(self._cloud, self.pool.seed)
            scouted = self._scout.propose(self._rows, allowed, self._pace.scouted)
            rows = np.concatenate([scouted, rows[~np.isin(rows, scouted)]])[:count]
        if len(rows) < count:
            others = allowed.copy()
            others[rows] = False
            rows = np.concatenate([rows, top(self.scores(), count - len(rows), others)])
        return rows

    def priorities(self) -> Floats:
        """A run of finds does not show where a family ends, so odd rows then get more room."""
        return np.asarray(self.scores() + self._pace.hit_rate**2 * self._cloud.suspicion.clip(0))

    def snapshot(self) -> Self:
        twin = copy(self)
        twin._forget()
        return twin

    def admit(self, arrival: Arrival) -> None:
        # The background is still filling up in the first windows.
        doubled = arrival.number & (arrival.number - 1) == 0
        if arrival.replaced or doubled:
            self._survey(arrival.pool)
        else:
            news = self._cloud.space.oddness(arrival.window.columns)
            self._hold(arrival.pool, np.concatenate([self._cloud.oddness, news], axis=1))

    def retain(self, pool: Pool, kept: Ints) -> None:
        self._rows = positions_in(kept, self._rows)
        self._hold(pool, self._cloud.oddness.take(kept, axis=1))

    def _survey(self, pool: Pool) -> None:
        space, columns = Space(pool), pool.features.columns
        self.pool = pool
        self._cloud = Cloud(space, columns, pool.memo("oddness", lambda: space.oddness(columns)))
        self._forget()

    def _hold(self, pool: Pool, oddness: Singles) -> None:
        """Other rows in the same space: the posterior stands."""
        self.pool, self._cloud = pool, Cloud(self._cloud.space, pool.features.columns, oddness)
        self._pace = self._pace._replace(listed=self._pace.told)
        self._shortlist = self._scout = self._scores = None

    def _forget(self) -> None:
        self._posterior = self._shortlist = self._scout = self._scores = None

    def _current(self) -> Posterior:
        pace, cloud, rows = self._pace, self._cloud, self._rows
        if self._posterior is None:
            fitted = self._anomaly[: pace.fitted]
            self._posterior = fit(cloud.space, lambda at: cloud.points(rows[at]), fitted, pace.gap)
            self._taken = pace.fitted
        if self._taken < pace.told:
            self._posterior.extend(cloud.points(rows[self._taken :]), self._anomaly[self._taken :])
            self._taken = pace.told
        return self._posterior

    def _listed(self) -> Shortlist:
        posterior, pace = self._current(), self._pace
        if self._shortlist is None:
            unlabelled = np.ones(len(self._cloud), bool)
            unlabelled[self._rows[: pace.listed]] = False
            mean = posterior.mean(len(posterior) - (pace.told - pace.listed))
            rows = choose(self._cloud, mean, unlabelled)
            self._shortlist = Shortlist(rows, self._cloud.points(rows), posterior)
        return self._shortlist


def _score(space: Space, mean: Mean, features: Features) -> Floats:
    scores = np.empty(len(features))

    def fill(block: slice) -> None:
        columns = features.columns[:, block]
        scores[block] = mean(space.points(columns, space.oddness(columns)))

    in_blocks(fill, len(features))
    return scores
