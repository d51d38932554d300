"""When finds dry up, look far from every label, and let each detector in turn say where."""

import numpy as np

from hilad.compute import Bools, Ints, Singles, generator, top
from hilad.learners.bayes.cloud import Cloud
from hilad.learners.bayes.detectors import VOTES
from hilad.learners.bayes.linalg import distances

FAVOURITES = 96  # of each detector
SAMPLED = 512
LEANING = 0.3  # of the sample, towards rows that the detectors suspect
FAR = 2.5  # the worth of the logarithm of the distance to the nearest label, in normal scores
CROWDED = 0.5
CROWD_TURN = 3
LABELS_AT_ONCE = 512


class Scout:
    def __init__(self, cloud: Cloud, seed: int) -> None:
        luck = generator(seed, "scout").gumbel(size=len(cloud))
        favourites = [top(scores, FAVOURITES) for scores in cloud.oddness[:-1]]
        sampled = top(LEANING * cloud.suspicion + luck, SAMPLED)
        self._cloud, self._rows = cloud, np.unique(np.concatenate([sampled, *favourites]))
        self._candidates = self._ranked(self._rows)
        # One turn goes to crowded places, where a family can hide from every detector.
        self._guides = list(cloud.oddness[:-1, self._rows])
        self._guides.insert(CROWD_TURN, -CROWDED * self._guides[list(VOTES).index("distance")])
        self._nearest, self._seen = np.full(len(self._rows), np.inf, np.float32), 0

    def propose(self, labelled: Ints, allowed: Bools, turn: int) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        weights = np.ones(len(self._candidates), np.float32)
        for start in range(self._seen, len(labelled), LABELS_AT_ONCE):
            news = self._ranked(labelled[start : start + LABELS_AT_ONCE])
            nearest = distances(news, self._candidates, weights).min(axis=0)
            self._nearest = np.minimum(self._nearest, nearest)
        self._seen = len(labelled)
        worth = self._guides[turn % len(self._guides)] + FAR * np.log(self._nearest + 1e-9)
        return self._rows[top(worth, 1, allowed[self._rows])]

    def _ranked(self, rows: Ints) -> Singles:
        return self._cloud.points(rows)[: self._cloud.space.width]
