"""The learner: it notes verdicts at once, and works out what they mean only when asked."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, Singles, positions_in, top
from hilad.features.encoder import Features
from hilad.learners.base import Answer, Arrival, Lesson, Pool, Round, StreamLearner
from hilad.learners.bayes.fitting import fit
from hilad.learners.bayes.pacing import Pace
from hilad.learners.bayes.picking import MOST_SUPPOSED, Picker
from hilad.learners.bayes.points import Points
from hilad.learners.bayes.posterior import Mean, Posterior
from hilad.learners.bayes.scout import Scout
from hilad.learners.bayes.shortlist import FRESH, Shortlist, choose
from hilad.learners.bayes.space import Space, in_blocks, side_of

MOST_SCOPES = 4


@dataclass
class _Candidates:
    """Where to look among all rows, or those of a scope. Each part is made on first use."""

    scope: Bools | None
    shortlist: Shortlist | None = None
    leads: Shortlist | None = None
    scout: Scout | None = None


@archived("_pool_points", "_posterior", "_candidates", "_scores")
class Bayes(StreamLearner):
    """The state is the space, the verdicts and the pace. The rest are caches of functions of it."""

    probit = True

    _pool_points: Points | None
    _posterior: Posterior | None
    _candidates: list[_Candidates] | None
    _scores: Floats | None

    def fit(self, pool: Pool) -> None:
        self._rows, self._anomaly = np.empty(0, np.int64), np.empty(0, bool)
        self._pace = Pace()
        self._survey(pool)

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        self.study(Lesson(rows, anomaly, [Answer(1, found) for found in anomaly.tolist()]))

    def study(self, lesson: Lesson) -> None:
        before = self._pace
        self._rows = np.concatenate([self._rows, lesson.rows])
        self._anomaly = np.concatenate([self._anomaly, lesson.anomaly])
        for answer in lesson.answers:
            self._pace = self._pace.after(answer.finds, answer.rows, answer.drawn)
        self._scores = None
        if self._pace.fitted != before.fitted:
            self._posterior = None
        for each in self._candidates or ():
            if self._pace.listed != before.listed:
                each.shortlist = None
            if each.shortlist is None or lesson.anomaly.any():
                each.leads = None

    def score(self, features: Features) -> Floats:
        return self.scorer()(features)

    def scorer(self) -> Callable[[Features], Floats]:
        return BayesScorer(self._space, self._current().mean())

    def scores(self) -> Floats:
        if self._scores is None:
            self._scores = self._points.apply(self._current().mean()).astype(np.float64)
        return self._scores

    def scores_at(self, rows: Ints) -> Floats:
        return self._current().mean()(self._points.take(rows)).astype(np.float64)

    def held_out_scores(self, rows: Ints) -> Floats:
        scores, known = self.scores_at(rows), self._rows[self._in_posterior()]
        _, ours, theirs = np.intersect1d(rows, known, return_indices=True)
        scores[ours] = self._current().held_out_means()[theirs]
        return scores

    def _in_posterior(self) -> Ints:
        """The numbers of its verdicts, in its own order."""
        return np.append(self._current().kept, np.arange(self._pace.fitted, self._pace.told))

    def propose(self, count: int, allowed: Bools) -> Ints:
        return self.propose_round(Round(count, allowed))

    def propose_round(self, asked: Round) -> Ints:
        among, told = self._among(asked.scope), self._in_posterior()
        picker = Picker(
            points=self._points,
            posterior=self._current(),
            lists=[self._listed(among), *self._followed(among)],
            scout=partial(self._scout, among),
            pace=self._pace,
            labelled=self._rows,
            verdicts=(self._rows[told], self._anomaly[told]),
            allowed=asked.allowed,
        )
        rows = picker.pick(asked.size, asked.pending, asked.jointly)
        if len(rows) < asked.size:
            others = asked.allowed.copy()
            others[rows] = False
            rows = np.concatenate([rows, top(self.scores(), asked.size - len(rows), others)])
        return rows

    def priorities(self) -> Floats:
        """A run of finds does not show where a family ends, so odd rows then get more room."""
        return np.asarray(self.scores() + self._pace.hit_rate**2 * self._points.suspicion.clip(0))

    def snapshot(self) -> Self:
        twin = copy(self)
        twin._forget()
        return twin

    def admit(self, arrival: Arrival) -> None:
        # The background is still filling up in the first windows.
        doubled = arrival.number & (arrival.number - 1) == 0
        if arrival.replaced or doubled:
            self._survey(arrival.pool)
            return
        window, scores = arrival.window, self._scores
        news = Points(self._space, window, self._space.oddness(window.columns, arrival.leaves))
        if scores is not None:
            scores = np.append(scores, news.apply(self._current().mean()))
        self._hold(arrival.pool, np.hstack([self._points.oddness, news.oddness]), scores)

    def retain(self, pool: Pool, kept: Ints) -> None:
        self._rows = positions_in(kept, self._rows)
        scores = None if self._scores is None else self._scores[kept]
        self._hold(pool, self._points.oddness.take(kept, axis=1), scores)

    def _survey(self, pool: Pool) -> None:
        self.pool, self._space, self._pool_points = pool, Space(pool), None
        self._forget()
        _ = self._points  # now, so that snapshots share them

    @property
    def _points(self) -> Points:
        if self._pool_points is None:
            columns = self.pool.features.columns
            oddness = self.pool.memo("oddness", lambda: self._space.oddness(columns))
            self._pool_points = Points(self._space, self.pool.features, oddness)
        return self._pool_points

    def _hold(self, pool: Pool, oddness: Singles, scores: Floats | None) -> None:
        """Other rows in the same space: the posterior stands, and so does any row's score."""
        self.pool, self._pool_points = pool, Points(self._space, pool.features, oddness)
        self._pace = self._pace._replace(listed=self._pace.told)
        self._candidates, self._scores = None, scores

    def _forget(self) -> None:
        self._posterior = self._candidates = self._scores = None

    def _current(self) -> Posterior:
        pace, points, rows = self._pace, self._points, self._rows
        if self._posterior is None:
            fitted, room = self._anomaly[: pace.fitted], pace.gap + MOST_SUPPOSED
            self._posterior = fit(points.space, lambda at: points.take(rows[at]), fitted, room)
            self._taken = pace.fitted
        if self._taken < pace.told:
            self._posterior.extend(points.take(rows[self._taken :]), self._anomaly[self._taken :])
            self._taken = pace.told
        return self._posterior

    def _among(self, scope: Bools | None) -> _Candidates:
        known = self._candidates or []
        found = next((each for each in known if each.scope is scope), None) or _Candidates(scope)
        self._candidates = [found, *(each for each in known if each is not found)][:MOST_SCOPES]
        return found

    def _listed(self, among: _Candidates) -> Shortlist:
        posterior, pace, scope = self._current(), self._pace, among.scope
        if among.shortlist is None:
            unlabelled = np.ones(len(self._points), bool) if scope is None else scope.copy()
            unlabelled[self._rows[: pace.listed]] = False
            mean = posterior.mean(len(posterior) - (pace.told - pace.listed))
            rows = choose(self._points, mean, unlabelled, self._finds(slice(pace.listed)))
            among.shortlist = Shortlist(rows, self._points.take(rows), posterior)
        return among.shortlist

    def _scout(self, among: _Candidates) -> Scout:
        among.scout = among.scout or Scout(self._points, self.pool.seed, among.scope)
        return among.scout

    def _finds(self, verdicts: slice) -> Ints:
        return self._rows[verdicts][self._anomaly[verdicts]]

    def _followed(self, among: _Candidates) -> list[Shortlist]:
        """The leads of the latest finds, which the shortlist could not know of."""
        if among.leads is None and self._points.leads:
            near = self._points.leads.near(self._finds(slice(None))[-FRESH:])
            if len(rows := np.setdiff1d(near, self._listed(among).rows)):
                among.leads = Shortlist(rows, self._points.take(rows), self._current())
        return [among.leads] if among.leads else []


@archived()
@dataclass(frozen=True)
class BayesScorer:
    space: Space
    mean: Mean

    def __call__(self, features: Features) -> Floats:
        scores = np.empty(len(features))

        def fill(block: slice) -> None:
            points = self.space.points(features.columns[:, block], None, side_of(features, block))
            scores[block] = self.mean(points)

        in_blocks(fill, len(features))
        return scores
