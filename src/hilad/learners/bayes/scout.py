"""When finds dry up, look far from every label."""

import numpy as np

from hilad.compute import Bools, Ints, Singles, generator, highest, top
from hilad.learners.bayes.city_block import distances
from hilad.learners.bayes.detectors import VOTES
from hilad.learners.bayes.linalg import product
from hilad.learners.bayes.points import Points

FAVOURITES = 96  # of each detector
DISSENT = 0.4  # how much of the detectors' vote, which has had its chance, is taken off each
FAR = 3.0  # the worth of the logarithm of the distance to the nearest label, in normal scores
WIDENING = 4  # the number of labels from which that worth grows
ROTA = 3  # one turn in so many is a detector's
CROWD = 1024  # rows drawn at random, as a family can hide among every detector's runners-up
LEANING, STEEPEST = 0.6, 2.5  # of that draw towards the vote, and the vote at which it levels off
REMOTE = 2.0  # the normal score of the distance to neighbours, beyond which rows are mostly strays
FAMILY = (1.2, 1.3, -1.5, -2.1, 2.1)  # weights of `Scout.terms`, from benchmarks/fit_scout.py
LABELS_AT_ONCE = 512


class Scout:
    """Each detector in turn names a row that it suspects more than the others do. Between their
    turns, the scout looks for a family in the crowd.

    Attributes:
        crowd: the positions of a random sample of the rows, which leans towards the odd ones.
    """

    def __init__(self, points: Points, seed: int, scope: Bools | None = None) -> None:
        guides = points.oddness[:-1] - np.float32(DISSENT) * points.suspicion
        luck = generator(seed, "scout").gumbel(size=len(points))
        self.crowd = highest(LEANING * points.suspicion.clip(max=STEEPEST) + luck, CROWD, scope)
        favourites = np.setdiff1d([highest(each, FAVOURITES, scope) for each in guides], self.crowd)
        self._points, self._rows = points, np.concatenate([self.crowd, favourites])
        self._guides, self._signs = guides[:, self._rows], _signs(points.oddness[:, self.crowd])
        self._candidates = self._ranked(self._rows)
        self._nearest, self._seen = np.full(len(self._rows), np.inf, np.float32), 0

    def propose(self, labelled: Ints, supposed: Ints, allowed: Bools, turn: int) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        if turn % ROTA:
            rows = self.crowd
            worth = product(np.array([FAMILY], np.float32), self.terms(labelled, supposed))[0]
        else:
            rows, guide = self._rows, self._guides[turn // ROTA % len(self._guides)]
            far = FAR * max(1 - WIDENING / (len(labelled) + len(supposed)), 0)
            worth = guide + far * self._log_distances(labelled, supposed)
        return rows[top(worth, 1, allowed[rows])]

    def terms(self, labelled: Ints, supposed: Ints) -> Singles:
        """For each row of the crowd: the signs of a family, and how far it is from every label."""
        return np.vstack([self._signs, self._log_distances(labelled, supposed)[: len(self.crowd)]])

    def _log_distances(self, labelled: Ints, supposed: Ints) -> Singles:
        for start in range(self._seen, len(labelled), LABELS_AT_ONCE):
            self._nearest = self._nearer(labelled[start : start + LABELS_AT_ONCE])
        self._seen = len(labelled)
        nearest = self._nearer(supposed) if len(supposed) else self._nearest
        return np.asarray(np.log(nearest + np.float32(1e-9)))

    def _ranked(self, rows: Ints) -> Singles:
        return self._points.take(rows)[: self._points.space.width]

    def _nearer(self, rows: Ints) -> Singles:
        weights = np.ones(len(self._candidates), np.float32)
        apart = distances(self._ranked(rows), self._candidates, weights)
        return np.asarray(np.minimum(self._nearest, apart.min(axis=0)))


def _signs(oddness: Singles) -> Singles:
    """A family is odd by the vote, or by some one detector. But unlike strays, its rows are neither
    quickly isolated nor remote from their neighbours."""
    *each, vote = oddness.clip(-3, 4)
    named = dict(zip(VOTES, each, strict=True))
    remoteness = (named["distance"] - REMOTE).clip(0)
    return np.array([vote, np.max(each, axis=0), named["isolation"], remoteness], np.float32)
