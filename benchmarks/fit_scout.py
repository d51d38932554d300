"""Fit `SIGNS` in `hilad/learners/bayes/scout.py`: python -m benchmarks.fit_scout

On each task, the scout asks until its first find. The weights are those under which a random choice
by worth would most often have hit an anomaly. They change what is asked, so this is done again.
`SPREAD` is not fitted: a random choice spreads by itself, and so would underrate it.
"""

from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.corpus import answer_until_a_find
from benchmarks.tasks import tasks
from hilad import Session
from hilad.learners.bayes import scout

SEEDS, ROUNDS, LONGEST_WAIT = 3, 2, 90
UNLIKELY = 0.002  # a chance of a hit that is as good as none
RIDGE = 2.0


def turns(seed):
    """The terms and the truth of the crowd's open rows, at some of the scout's turns."""
    seen, terms, rng = [], scout.Scout.terms, np.random.default_rng(seed)

    def noting(self, labelled, supposed):
        found, open_ = terms(self, labelled, supposed), ~np.isin(self.crowd, labelled)
        if rng.random() < 0.3:
            seen.append((found[:, open_], truth[self.crowd[open_]]))
        return found

    with patch.object(scout.Scout, "terms", noting):
        for rows, truth in tasks(seed):
            answer_until_a_find(Session(rows, seed=seed), truth, LONGEST_WAIT)
    return seen


def cost(weights, seen):
    total, slope = RIDGE * weights @ weights, 2 * RIDGE * weights
    for terms, truth in seen:
        chances = softmax(np.append(weights, scout.SPREAD) @ terms)
        hit = chances @ truth
        total -= np.log(hit + UNLIKELY)
        slope -= terms[:-1] @ (chances * (truth - hit)) / (hit + UNLIKELY)
    return total, slope


def main():
    for _ in range(ROUNDS):
        seen = [turn for seed in range(SEEDS) for turn in turns(seed)]
        fitted = minimize(cost, scout.SIGNS, (seen,), "L-BFGS-B", jac=True).x
        scout.SIGNS = tuple(fitted.round(1).tolist())
        print("SIGNS", scout.SIGNS, f"from {len(seen):,} turns")


if __name__ == "__main__":
    main()
