"""When finds dry up, look far from every label."""

from functools import cached_property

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
COVER_FROM = 45  # the turn from which another one in so many covers the crowd
CROWD = 1024  # rows drawn at random, as a family can hide among every detector's runners-up
LEANING, STEEPEST = 0.6, 2.5  # of that draw towards the vote, and the vote at which it levels off
REMOTE = 2.0  # the normal score of the distance to neighbours, beyond which rows are mostly strays
SIGNS = (1.1, 2.0, -1.8, -2.3)  # the weights of a family's signs, from benchmarks/fit_scout.py
SPREAD = 2.1  # and that of the logarithm of the distance to the nearest label
LABELS_AT_ONCE = 512


class Scout:
    """Each detector in turn names a row that it suspects more than the others do. Between their
    turns, the scout looks for a family in the crowd. If that fails it also covers the crowd's dense
    regions, for a family need show no sign at all.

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

    def propose(
        self, labelled: Ints, supposed: Ints, allowed: Bools, turn: int, found: bool
    ) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        # A find before the scout's first turns speaks for the detectors, so they get those turns.
        skipped = (ROTA - 1) * min(turn, len(self._guides) - 1) if found else 0
        rows, (lap, place) = self.crowd, divmod(turn + skipped, ROTA)
        if place == 0:
            far = FAR * max(1 - WIDENING / (len(labelled) + len(supposed)), 0)
            guide = self._guides[lap % len(self._guides)]
            rows, worth = self._rows, guide + far * _log(self._apart(labelled, supposed))
        elif place == 1 or turn < COVER_FROM:
            weights = np.array([[*SIGNS, SPREAD]], np.float32)
            worth = product(weights, self.terms(labelled, supposed))[0]
        else:  # how much closer a label there would bring the crowd to a label
            savings = self._apart(labelled, supposed)[: len(rows)] - self._within
            worth = savings.clip(0).sum(axis=1)
        return rows[top(worth, 1, allowed[rows])]

    def terms(self, labelled: Ints, supposed: Ints) -> Singles:
        """For each row of the crowd: the signs of a family, and how far it is from every label."""
        return np.vstack([self._signs, _log(self._apart(labelled, supposed)[: len(self.crowd)])])

    def _apart(self, labelled: Ints, supposed: Ints) -> Singles:
        """Each candidate's distance to the nearest of these rows."""
        for start in range(self._seen, len(labelled), LABELS_AT_ONCE):
            self._nearest = self._nearer(labelled[start : start + LABELS_AT_ONCE])
        self._seen = len(labelled)
        return self._nearer(supposed) if len(supposed) else self._nearest

    def _nearer(self, rows: Ints) -> Singles:
        return np.asarray(np.minimum(self._nearest, self._distances(rows).min(axis=0)))

    @cached_property
    def _within(self) -> Singles:
        return self._distances(self.crowd)[:, : len(self.crowd)]

    def _ranked(self, rows: Ints) -> Singles:
        return self._points.take(rows)[: self._points.space.width]

    def _distances(self, rows: Ints) -> Singles:
        weights = np.ones(len(self._candidates), np.float32)
        return distances(self._ranked(rows), self._candidates, weights)


def _log(apart: Singles) -> Singles:
    return np.asarray(np.log(apart + np.float32(1e-9)))


def _signs(oddness: Singles) -> Singles:
    """A family is odd by the vote, or by some one detector. But unlike strays, its rows are neither
    quickly isolated nor remote from their neighbours."""
    *each, vote = oddness.clip(-3, 4)
    named = dict(zip(VOTES, each, strict=True))
    remoteness = (named["distance"] - REMOTE).clip(0)
    return np.array([vote, np.max(each, axis=0), named["isolation"], remoteness], np.float32)
