"""HiLAD (Das et al., 2024): reweight an ensemble so that anomalies score above its τ quantile."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Bools, Ints, Singles, generator, positions_in
from hilad.learners.base import Arrival, Pool
from hilad.learners.hinge import Problem, descend
from hilad.learners.unsupervised import Unsupervised

TAU = 0.03
SETTLING_AT_START = 20
SETTLING_AFTER_DRIFT = 10

Vectors = tuple[NDArray[np.uint32], Singles]


@archived("_vectors")
class Hilad(Unsupervised):
    """`start` other than "prior" drops the prior, and starts from uniform or random weights."""

    feedback = True

    def __init__(
        self, ensemble: str = "iforest", start: Literal["prior", "uniform", "random"] = "prior"
    ) -> None:
        super().__init__(ensemble)
        self._start = start

    def fit(self, pool: Pool) -> None:
        super().fit(pool)
        self._rows, self._anomaly = np.empty(0, np.int64), np.empty(0, bool)
        self._vectors: Vectors | None = None
        self._unsettled = False
        if self._start == "random":
            weights = generator(pool.seed, "start").uniform(-1, 1, self.ensemble.size)
            self.set_weights(weights / np.sqrt(np.sum(weights**2)))

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        updates = 1 if len(self._rows) else min(SETTLING_AT_START, len(rows))
        earlier = self._vectors or self._vectors_of(self._rows)
        self._rows = np.concatenate([self._rows, rows])
        self._anomaly = np.concatenate([self._anomaly, anomaly])
        members, values = self._vectors_of(rows)
        self._vectors = np.concatenate([earlier[0], members]), np.concatenate([earlier[1], values])
        for _ in range(updates):
            self._update(self._vectors)

    def snapshot(self) -> Self:
        twin = super().snapshot()
        twin._vectors = None  # they grow with the labels, and are quick to look up again
        return twin

    def admit(self, arrival: Arrival) -> None:
        super().admit(arrival)
        self._unsettled = bool(arrival.replaced)

    def retain(self, pool: Pool, kept: Ints) -> None:
        super().retain(pool, kept)
        self._rows = positions_in(kept, self._rows)
        if self._unsettled and len(self._rows):
            self._vectors = self._vectors_of(self._rows)
            for _ in range(SETTLING_AFTER_DRIFT):
                self._update(self._vectors)

    def _vectors_of(self, rows: Ints) -> Vectors:
        members, values = self.ensemble.vectors(self.votes.take(rows))
        return members.astype(np.uint32), values.astype(np.float32)

    def _update(self, vectors: Vectors) -> None:
        labels = len(self._rows)
        adaptive = not (self.pool.stream or self.ensemble.fixed_prior)
        strength = 0.0 if self._start != "prior" else 1 / labels if adaptive else 1.0
        quantile, anchor = self._anchors()
        members, values = self._vectors_of(anchor)
        # Shuffled in memory, so that every epoch reads the rows straight through.
        order = generator(self.pool.seed, "order", labels).permutation(labels)
        shuffled = vectors[0].take(order, 0), vectors[1].take(order, 0), self._anomaly[order]
        problem = Problem(*shuffled, members[0], values[0], quantile, self.ensemble.costs, strength)
        weights = descend(problem, self.weights.astype(np.float32)).astype(np.float64)
        length = np.sqrt(np.sum(weights**2))
        if 0 < length < np.inf:  # otherwise the last good weights stay
            self.set_weights(weights / length)

    def _anchors(self) -> tuple[float, Ints]:
        """The score q_τ, and the position of the row at that rank."""
        scores = self.scores()
        found = self._anomaly.sum() / len(scores)
        tau = found + 0.01 if self.pool.stream and found >= TAU else TAU
        above = min(round(tau * len(scores)), len(scores) - 1)
        rank = len(scores) - 1 - above
        ordered = np.partition(scores, rank)
        level = ordered[rank]
        step = ordered[rank + 1 :].min() - level if above else 0.0
        return float(level + step * above / len(scores)), np.argmax(scores == level, keepdims=True)
