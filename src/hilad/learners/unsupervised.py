"""An ensemble with uniform weights: the baseline that ignores verdicts."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, generator
from hilad.ensembles.registry import ENSEMBLES, Recipe
from hilad.ensembles.trees import IsolationEnsemble
from hilad.ensembles.votes import Ensemble, Votes
from hilad.features.encoder import Features
from hilad.learners.base import Arrival, Pool, StreamLearner


@archived("_votes", "_scores")
class Unsupervised(StreamLearner):
    """Scores w·z. Attributes are replaced and never changed in place, so copies can share them."""

    feedback: ClassVar[bool] = False

    def __init__(self, ensemble: str = "iforest") -> None:
        self._name = ensemble

    def fit(self, pool: Pool) -> None:
        self.pool = pool
        rng = generator(pool.seed, "ensemble")
        self.ensemble = ENSEMBLES[self._name](
            Recipe(pool.background, pool.forest, rng, self.feedback)
        )
        self._votes: Votes | None = self.ensemble.vote(pool.features)
        self.set_weights(self.uniform())

    @property
    def votes(self) -> Votes:
        self._votes = self._votes or self.ensemble.vote(self.pool.features)
        return self._votes

    def uniform(self) -> Floats:
        return np.full(self.ensemble.size, self.ensemble.size**-0.5)

    def set_weights(self, weights: Floats) -> None:
        self.weights = weights
        self._scores: Floats | None = None

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        pass

    def score(self, features: Features) -> Floats:
        return self.scorer()(features)

    def scorer(self) -> Callable[[Features], Floats]:
        return EnsembleScorer(self.ensemble, self.weights)

    def scores(self) -> Floats:
        if self._scores is None:
            self._scores = self.ensemble.scores(self.votes, self.weights)
        return self._scores

    def relevance(self) -> Floats | None:
        if not isinstance(self.ensemble, IsolationEnsemble):
            return None
        return self.weights * self.ensemble.values

    def snapshot(self) -> Self:
        twin = copy(self)
        if self.feedback:  # each lesson makes new scores, which would pile up
            twin._scores = None
        return twin

    def admit(self, arrival: Arrival) -> None:
        weights = self.weights
        if arrival.replaced:
            renewal = self.ensemble.renewed(arrival.pool.forest, arrival.replaced, arrival.window)
            self.ensemble, origins = renewal
            self._votes = self.ensemble.vote(arrival.pool.features)
            weights = np.where(self.feedback & (origins >= 0), weights[origins], self.uniform())
            weights /= np.sqrt(np.sum(weights**2))
        else:
            arrived = self.ensemble.vote_routed(arrival.window, arrival.leaves)
            self._votes = self.votes.followed_by(arrived)
        self.pool = arrival.pool
        self.set_weights(weights)

    def retain(self, pool: Pool, kept: Ints) -> None:
        self.pool, self._votes = pool, self.votes.take(kept)
        self._scores = None if self._scores is None else self._scores[kept]


@archived()
@dataclass(frozen=True)
class EnsembleScorer:
    ensemble: Ensemble
    weights: Floats

    def __call__(self, features: Features) -> Floats:
        return self.ensemble.scores(self.ensemble.vote(features), self.weights)
