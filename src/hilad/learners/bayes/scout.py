"""When finds dry up, look far from every label."""

import numpy as np

from hilad.compute import Bools, Ints, Singles, generator, highest, top
from hilad.learners.bayes.city_block import distances
from hilad.learners.bayes.points import Points

FAVOURITES = 96  # of each detector
DISSENT = 0.4  # how much of the detectors' vote, which has had its chance, is taken off each
FAR = 3.0  # the worth of the logarithm of the distance to the nearest label, in normal scores
CROWD = 512
LEANING = 0.3  # of the crowd, towards rows that the detectors suspect
WIDENING = 4  # the number of labels from which that worth grows
CROWD_FROM = 14  # the turn from which every other one is the crowd's
LABELS_AT_ONCE = 512


class Scout:
    """The detectors take turns to say where. If they fail, a random crowd of rows gets turns
    too, for a large family can hide from every detector."""

    def __init__(self, points: Points, seed: int, scope: Bools | None = None) -> None:
        guides = points.oddness[:-1] - np.float32(DISSENT) * points.suspicion
        luck = generator(seed, "scout").gumbel(size=len(points))
        crowd = highest(LEANING * points.suspicion + luck, CROWD, scope)
        self._points = points
        self._rows = np.union1d(crowd, [highest(guide, FAVOURITES, scope) for guide in guides])
        self._guides, self._crowd = guides[:, self._rows], np.searchsorted(self._rows, crowd)
        self._candidates = self._ranked(self._rows)
        self._within = self._distances(crowd)[:, self._crowd]
        self._nearest, self._seen = np.full(len(self._rows), np.inf, np.float32), 0

    def propose(self, labelled: Ints, allowed: Bools, turn: int) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        for start in range(self._seen, len(labelled), LABELS_AT_ONCE):
            nearest = self._distances(labelled[start : start + LABELS_AT_ONCE]).min(axis=0)
            self._nearest = np.minimum(self._nearest, nearest)
        self._seen = len(labelled)
        if turn < CROWD_FROM or turn % 2:
            guide = self._guides[turn % len(self._guides)]
            far = FAR * max(1 - WIDENING / len(labelled), 0)
            rows, worth = self._rows, guide + far * np.log(self._nearest + 1e-9)
        else:  # how much closer a label there would bring the crowd to a label
            savings = np.maximum(self._nearest[self._crowd] - self._within, 0)
            rows, worth = self._rows[self._crowd], savings.sum(axis=1)
        return rows[top(worth, 1, allowed[rows])]

    def _ranked(self, rows: Ints) -> Singles:
        return self._points.take(rows)[: self._points.space.width]

    def _distances(self, rows: Ints) -> Singles:
        weights = np.ones(len(self._candidates), np.float32)
        return distances(self._ranked(rows), self._candidates, weights)
