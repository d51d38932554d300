"""When finds dry up, look far from every label."""

import numpy as np

from hilad.compute import Bools, Ints, Singles, generator, highest, top
from hilad.learners.bayes.city_block import distances
from hilad.learners.bayes.detectors import VOTES
from hilad.learners.bayes.points import Points

FAVOURITES = 96  # of each detector
DISSENT = 0.4  # how much of the detectors' vote, which has had its chance, is taken off each
FAR = 3.0  # the worth of the logarithm of the distance to the nearest label, in normal scores
WIDENING = 4  # the number of labels from which that worth grows
CROWD = 640  # rows drawn at random, for a family can hide among every detector's runners-up
LEANING, STEEPEST = 0.8, 2.5  # of that draw towards the vote, and the vote at which it levels off
REMOTE = 2.0  # the normal score of the distance to neighbours, beyond which rows are mostly strays
FAMILY = (1.2, 1.3, -1.5, -2.1, 2.1)  # from benchmarks/fit_scout.py: see `signs`, then the distance
LABELS_AT_ONCE = 512


def signs(oddness: Singles) -> Singles:
    """What tells a family from strays: it is odd by the vote, or by some one detector, and yet is
    neither quickly isolated nor remote from its neighbours."""
    *each, vote = oddness.clip(-3, 4)
    named = dict(zip(VOTES, each, strict=True))
    remoteness = (named["distance"] - REMOTE).clip(0)
    return np.array([vote, np.max(each, axis=0), named["isolation"], remoteness])


class Scout:
    """Every other turn is one detector's, in rotation. The rest look for a family.

    Attributes:
        rows: the positions that it chooses from.
    """

    def __init__(self, points: Points, seed: int, scope: Bools | None = None) -> None:
        guides = points.oddness[:-1] - np.float32(DISSENT) * points.suspicion
        luck = generator(seed, "scout").gumbel(size=len(points))
        crowd = highest(LEANING * points.suspicion.clip(max=STEEPEST) + luck, CROWD, scope)
        self._points = points
        self.rows = np.union1d(crowd, [highest(guide, FAVOURITES, scope) for guide in guides])
        self._guides, self._signs = guides[:, self.rows], signs(points.oddness[:, self.rows])
        self._candidates = self._ranked(self.rows)
        self._nearest, self._seen = np.full(len(self.rows), np.inf, np.float32), 0

    def propose(self, labelled: Ints, supposed: Ints, allowed: Bools, turn: int) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        terms = self.terms(labelled, supposed)
        if turn % 2:
            worth = sum(weight * term for weight, term in zip(FAMILY, terms, strict=True))
        else:
            far = FAR * max(1 - WIDENING / (len(labelled) + len(supposed)), 0)
            worth = self._guides[turn // 2 % len(self._guides)] + far * terms[-1]
        return self.rows[top(np.asarray(worth), 1, allowed[self.rows])]

    def terms(self, labelled: Ints, supposed: Ints) -> Singles:
        """What `FAMILY` weighs, for each of `rows`."""
        for start in range(self._seen, len(labelled), LABELS_AT_ONCE):
            self._nearest = self._nearer(labelled[start : start + LABELS_AT_ONCE])
        self._seen = len(labelled)
        nearest = self._nearer(supposed) if len(supposed) else self._nearest
        return np.vstack([self._signs, np.log(nearest + np.float32(1e-9))])

    def _ranked(self, rows: Ints) -> Singles:
        return self._points.take(rows)[: self._points.space.width]

    def _nearer(self, rows: Ints) -> Singles:
        weights = np.ones(len(self._candidates), np.float32)
        apart = distances(self._ranked(rows), self._candidates, weights)
        return np.asarray(np.minimum(self._nearest, apart.min(axis=0)))
