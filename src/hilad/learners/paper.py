"""HiLAD (Das et al., 2024): reweight an ensemble so that anomalies score above its τ quantile."""

import os
from typing import Literal

import numpy as np

from hilad.compute import Bools, Floats, Ints, generator, positions_in
from hilad.learners.base import Arrival, Pool
from hilad.learners.hinge import Lessons, minimise
from hilad.learners.unsupervised import Unsupervised

TAU = 0.03
SETTLING_AT_START = 20
SETTLING_AFTER_DRIFT = 10
SWEEPS = int(os.environ.get("SW", 13))
MARGIN = float(os.environ.get("MG", 0))
TOLERANCE = 0.01  # of the scores' standard deviation


class Hilad(Unsupervised):
    """`start` other than "prior" drops the prior: each update then stays near the last weights."""

    feedback = True

    def __init__(
        self, ensemble: str = "iforest", start: Literal["prior", "uniform", "random"] = "prior"
    ) -> None:
        super().__init__(ensemble)
        self._start = start

    def fit(self, pool: Pool) -> None:
        super().fit(pool)
        self._rows, self._anomaly = np.empty(0, np.int64), np.empty(0, bool)
        self._multipliers = np.empty((0, 2))
        self._vectors = self.ensemble.vectors(self.votes.take(self._rows))
        self._unsettled = False
        if self._start == "random":
            weights = generator(pool.seed, "start").uniform(-1, 1, self.ensemble.size)
            self.set_weights(weights / np.sqrt(np.sum(weights**2)))

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        updates = 1 if len(self._rows) else min(SETTLING_AT_START, len(rows))
        self._rows = np.concatenate([self._rows, rows])
        self._anomaly = np.concatenate([self._anomaly, anomaly])
        self._multipliers = np.concatenate([self._multipliers, np.zeros((len(rows), 2))])
        members, values = self.ensemble.vectors(self.votes.take(rows))
        self._vectors = (
            np.concatenate([self._vectors[0], members]),
            np.concatenate([self._vectors[1], values]),
        )
        for _ in range(updates):
            self._update()

    def admit(self, arrival: Arrival) -> None:
        super().admit(arrival)
        self._unsettled = bool(arrival.replaced)

    def retain(self, pool: Pool, kept: Ints) -> None:
        super().retain(pool, kept)
        self._rows = positions_in(kept, self._rows)
        if self._unsettled and len(self._rows):
            self._vectors = self.ensemble.vectors(self.votes.take(self._rows))
            for _ in range(SETTLING_AFTER_DRIFT):
                self._update()

    def _update(self) -> None:
        scores = self.scores()
        quantile, anchor = self._anchors(scores)
        with_prior = self._start == "prior"
        centre = self.uniform() if with_prior else self.weights
        multipliers = self._multipliers.copy() if with_prior else np.zeros_like(self._multipliers)
        spread = float(scores[:: 1 + len(scores) // 1024].std())
        weights = minimise(
            self._lessons(),
            centre,
            anchor,
            quantile,
            MARGIN * spread,
            multipliers,
            SWEEPS,
            TOLERANCE * spread,
        )
        length = np.sqrt(np.sum(weights**2))
        if 0 < length < np.inf:  # otherwise the last good weights stay
            self._multipliers = multipliers
            self.set_weights(weights / length)

    def _anchors(self, scores: Floats) -> tuple[float, Floats]:
        """The score q_τ, and the dense vector z_τ of the row at that rank."""
        found = self._anomaly.sum() / len(scores)
        tau = found + 0.01 if self.pool.stream and found >= TAU else TAU
        above = min(round(tau * len(scores)), len(scores) - 1)
        rank = len(scores) - 1 - above
        ordered = np.partition(scores, rank)
        level = ordered[rank]
        quantile = (
            level + (ordered[rank + 1 :].min() - level) * above / len(scores) if above else level
        )
        members, values = self.ensemble.vectors(self.votes.take(np.argmax(scores == level)[None]))
        anchor = np.zeros(self.ensemble.size)
        anchor[members[0]] = values[0]
        return float(quantile), anchor

    def _lessons(self) -> Lessons:
        anomaly, costs = self._anomaly, self.ensemble.costs
        adaptive = not (self.pool.stream or self.ensemble.fixed_prior)
        strength = 1 / len(anomaly) if adaptive else 1.0
        found = int(anomaly.sum())
        by_class = np.array([[costs.nominal, costs.pairwise], [costs.anomaly, costs.pairwise]])
        by_class /= 2 * strength * np.maximum([[len(anomaly) - found], [found]], 1)
        return Lessons(*self._vectors, 2.0 * anomaly - 1, by_class[anomaly.view(np.uint8)])
