"""Fit the weights in `hilad/model/calibration.py`: python -m benchmarks.fit_calibration DATA_DIR

Run it after a change to the default learner. It leaves out the tables in check/, and uses other
seeds than the benchmarks do.
"""

import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.corpus import EVENTS, answer, every_table, generated, halves, thinned
from benchmarks.discovery import CHECK
from hilad import Session
from hilad.model.calibration import logistic

MARKS = (0, 5, 10, 20, 35, 50, 75, 100, 150, 200, 250)  # answers
AHEAD = 50
RUNS = [("bayes", seed) for seed in range(100, 104)] + [
    ("hilad", 100),
    ("hilad", 104),
    ("online", 101),
]
SCARCE = [(("bayes", 101), 1), (("bayes", 104), 15), (("hilad", 101), 3)]
MOST_ROWS = 80_000
HEAD = 200  # ranks that weigh in full; below them each doubling of the rank weighs alike


def down_the_ranking(standing, scores, truth, rng):
    """The terms, truth and weights of ever fewer rows down the ranking."""
    order = np.argsort(-scores)
    shares = np.minimum(1, 60 / np.arange(1, len(order) + 1))
    ranks = np.flatnonzero(rng.random(len(order)) < shares)
    rows = order[ranks]
    return standing.row_terms(scores[rows]), truth[rows], 1 / shares[ranks] / (ranks + HEAD)


def observe(data, method, seed, rows, queues):
    rng = np.random.default_rng(seed)
    ours, others = (part[:MOST_ROWS] for part in halves(data, seed))
    if seed % 3 == 2 and len(data.truth) < MOST_ROWS:
        ours, others = np.arange(len(data.truth)), others[:0]
    truth = data.truth[ours]
    session = Session(data.rows.take(ours), method=method, seed=seed, **vars(data.reading))
    asked, terms = [], {}
    for mark in MARKS:
        asked += answer(session, truth, mark - len(asked))
        memory = session._memory
        learner, left = memory.learner, np.setdiff1d(np.arange(len(ours)), asked)
        outlook = memory.ranking.outlook(learner)
        rows[learner.probit].append(
            down_the_ranking(outlook.standing, learner.scores()[left], truth[left], rng)
        )
        if len(others) and mark % 50 == 0:
            scores = session.score(data.rows.take(others))
            rows[learner.probit].append(
                down_the_ranking(outlook.standing, scores, data.truth[others], rng)
            )
        queue = outlook.queue_scores(memory.ranking.ahead(learner, AHEAD))
        terms[mark] = outlook.standing.queue_terms(*queue)
    asked += answer(session, truth, AHEAD)
    for mark in MARKS:
        queues[learner.probit].append((terms[mark], truth[asked[mark : mark + AHEAD]].sum(), mark))


def fit_rows(terms, truth, weights):
    fitted = np.zeros(terms.shape[1])
    for _ in range(15):
        chances = logistic(terms @ fitted)
        curvature = (terms.T * weights * chances * (1 - chances)) @ terms
        fitted += np.linalg.solve(curvature, terms.T @ (weights * (truth - chances)))
    return fitted


def fit_queues(terms, finds, marks):
    """Least absolute error of the sum, smoothed within two finds. Early forecasts weigh less."""
    fitted, weights = np.zeros(terms.shape[2]), np.where(marks < 50, 0.3, 1)
    for _ in range(40):
        chances = logistic(terms @ fitted)
        errors = finds - chances.sum(axis=1)
        slopes = np.einsum("ij,ijk->ik", chances * (1 - chances), terms)
        trust = weights / np.hypot(errors, 2)
        curvature = (slopes.T * trust) @ slopes + 0.01 * np.eye(len(fitted))
        fitted += 0.7 * np.linalg.solve(curvature, slopes.T @ (trust * errors))
    return fitted


def main(folder):
    rows, queues = defaultdict(list), defaultdict(list)
    for data in chain(every_table(folder), map(generated, range(100, 108))):
        for method, seed in RUNS if data.name not in CHECK else ():
            observe(data, method, seed, rows, queues)
        # Every public table has anomalies to find. Users' tables may have few, or none.
        if data.name not in (*CHECK, *EVENTS):
            for (method, seed), anomalies in SCARCE:
                observe(thinned(data, anomalies, 5000), method, seed, rows, queues)
    for probit, seen in queues.items():
        fitted = fit_rows(*map(np.concatenate, zip(*rows[probit], strict=True)))
        print("ROW_WEIGHTS", probit, fitted.round(2).tolist())
        terms, finds, marks = map(np.array, zip(*seen, strict=True))
        terms[..., -1] *= probit  # other scores have no fixed scale
        print("QUEUE_WEIGHTS", probit, fit_queues(terms, finds, marks).round(2).tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
