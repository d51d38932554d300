"""Feedback-guided isolation forest (Siddiqui et al., 2018): one gradient step for each label.

A row's cost is the sum of the node weights on its paths. Only that sum matters, so it is kept per
leaf, and a step adds to each leaf what it changes in the nodes shared with the labelled row.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, generator, kernel, positions_in
from hilad.ensembles.forest import Forest, Leaves, sum_leaves, weigh_leaves
from hilad.ensembles.growing import PAPER_TREES, SAMPLE_ROWS, grow_isolation
from hilad.features.encoder import Features
from hilad.learners.base import Arrival, Pool, StreamLearner


@archived("_routed", "_scores")
class Online(StreamLearner):
    def __init__(self, loss: Literal["linear", "loglik"] = "linear") -> None:
        self._loss = loss

    def fit(self, pool: Pool) -> None:
        self.pool = pool
        rng = generator(pool.seed, "online")
        self._start(grow_isolation(pool.background.columns, rng, PAPER_TREES, SAMPLE_ROWS))

    def _start(self, forest: Forest) -> None:
        self.forest = forest
        self._routed: Leaves | None = forest.route(self.pool.features.columns)
        self._rows, self._anomaly = np.empty(0, np.int64), np.empty(0, bool)
        self._set_costs(np.where(forest.depth > 0, forest.depth - 1.0 + forest.sampled, 0.0))

    @property
    def _leaves(self) -> Leaves:
        if self._routed is None:
            self._routed = self.forest.route(self.pool.features.columns)
        return self._routed

    def _set_costs(self, costs: Floats) -> None:
        self.costs = costs
        self._scores: Floats | None = None

    def learn(self, rows: Ints, anomaly: Bools) -> None:
        self._rows = np.concatenate([self._rows, rows])
        self._anomaly = np.concatenate([self._anomaly, anomaly])
        for row, found in zip(rows, anomaly, strict=True):
            leaves = self._leaves[:, row].astype(np.int64)
            change = _path_sums(self.forest, leaves, self._leaf_probabilities())
            self._set_costs(self.costs - change if found else self.costs + change)

    def _leaf_probabilities(self) -> Floats:
        if self._loss == "linear":
            return np.zeros(self.forest.size)
        likelihoods = np.exp(self.scores() - self.scores().max())
        likely = np.flatnonzero(likelihoods)  # costs differ by hundreds, so most rows underflow
        leaves = self._leaves.take(likely, axis=1)
        return weigh_leaves(self.forest.starts, leaves, likelihoods[likely] / likelihoods.sum())

    def score(self, features: Features) -> Floats:
        return self.scorer()(features)

    def scorer(self) -> Callable[[Features], Floats]:
        return OnlineScorer(self.forest, self.costs)

    def scores(self) -> Floats:
        if self._scores is None:
            self._scores = sum_leaves(self.forest.starts, self._leaves, -self.costs)
        return self._scores

    def snapshot(self) -> Self:
        twin = copy(self)
        twin._scores = None
        return twin

    def admit(self, arrival: Arrival) -> None:
        held, self.pool = self._leaves, arrival.pool
        if not arrival.replaced:
            arrived = self.forest.route(arrival.window.columns)
            self._routed, self._scores = np.concatenate([held, arrived], axis=1), None
            return
        rng = generator(self.pool.seed, "online", arrival.number)
        fresh = grow_isolation(arrival.window.columns, rng, len(arrival.replaced), SAMPLE_ROWS)
        rows, anomaly = self._rows, self._anomaly
        self._start(self.forest.replaced(arrival.replaced, fresh))
        self.learn(rows, anomaly)

    def retain(self, pool: Pool, kept: Ints) -> None:
        self._routed, self._scores = self._leaves.take(kept, axis=1), None
        self.pool, self._rows = pool, positions_in(kept, self._rows)


@archived()
@dataclass(frozen=True)
class OnlineScorer:
    forest: Forest
    costs: Floats

    def __call__(self, features: Features) -> Floats:
        return sum_leaves(self.forest.starts, self.forest.route(features.columns), -self.costs)


@kernel
def _path_sums(forest: Forest, leaves: Ints, probabilities: Floats) -> Floats:
    """For each leaf, Σ multiplicity · (1 - probability) over the nodes it shares with `leaves`."""
    sums = np.zeros(len(probabilities))
    shared = np.empty(SAMPLE_ROWS, np.int64)  # the depth of the last node in common
    totals = np.empty(SAMPLE_ROWS + 1)
    for tree in range(len(leaves)):
        base, size = forest.starts[tree], forest.starts[tree + 1] - forest.starts[tree]
        leaf = leaves[tree]
        depth = forest.depth[base + leaf]
        shared[:size] = -1
        shared[leaf] = depth
        while leaf:
            shared[forest.parent[base + leaf]] = forest.cut_depth[base + leaf]
            leaf = forest.parent[base + leaf]
        totals[: depth + 1] = 0.0
        for other in range(size):
            if shared[other] < 0:
                entry = base + other
                shared[other] = min(forest.cut_depth[entry], shared[forest.parent[entry]])
            totals[shared[other]] += probabilities[base + other]
        for level in range(depth - 1, 0, -1):
            totals[level] += totals[level + 1]
        totals[0] = 0.0
        for level in range(1, depth + 1):
            multiplicity = forest.sampled[base + leaves[tree]] if level == depth else 1
            totals[level] = totals[level - 1] + multiplicity * (1 - totals[level])
        for other in range(size):
            sums[base + other] = totals[shared[other]]
    return sums
