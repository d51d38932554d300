"""An ensemble with uniform weights: the baseline that ignores verdicts."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import ClassVar, Self

import numpy as np

from hilad.compute import Bools, Floats, Ints, generator
from hilad.ensembles.registry import ENSEMBLES, Recipe
from hilad.ensembles.trees import IsolationEnsemble
from hilad.ensembles.votes import Ensemble
from hilad.features.encoder import Features
from hilad.learners.base import Arrival, Pool, StreamLearner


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
        self.votes = self.ensemble.vote(pool.features)
        self.set_weights(self.uniform())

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
        return partial(_score, self.ensemble, self.weights)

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
        self.pool, weights = arrival.pool, self.weights
        if arrival.replaced:
            renewal = self.ensemble.renewed(self.pool.forest, arrival.replaced, arrival.window)
            self.ensemble, origins = renewal
            self.votes = self.ensemble.vote(self.pool.features)
            weights = np.where(self.feedback & (origins >= 0), weights[origins], self.uniform())
            weights /= np.sqrt(np.sum(weights**2))
        else:
            arrived = self.ensemble.vote_routed(arrival.window, arrival.leaves)
            self.votes = self.votes.followed_by(arrived)
        self.set_weights(weights)

    def retain(self, pool: Pool, kept: Ints) -> None:
        self.pool, self.votes = pool, self.votes.take(kept)
        self._scores = None if self._scores is None else self._scores[kept]


def _score(ensemble: Ensemble, weights: Floats, features: Features) -> Floats:
    return ensemble.scores(ensemble.vote(features), weights)
