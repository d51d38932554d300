"""When finds dry up, look where many rows are far from every label."""

import numpy as np

from hilad.compute import Bools, Ints, Singles, fast_kernel, generator, top
from hilad.learners.bayes.cloud import Cloud
from hilad.learners.bayes.linalg import distances

SIZE = 1024
LEANING = 0.5  # how strongly the sample leans towards rows that the detectors suspect


class Scout:
    """Greedy facility location on a sample: the next label should bring most rows closest."""

    def __init__(self, cloud: Cloud, seed: int) -> None:
        luck = generator(seed, "scout").gumbel(size=len(cloud))
        self._cloud, self._rows = cloud, np.sort(top(LEANING * cloud.suspicion + luck, SIZE))
        self._sample = self._ranked(self._rows)
        self._between = self._squares(self._sample)
        self._nearest, self._seen = self._between.max(axis=0), 0

    def propose(self, labelled: Ints, allowed: Bools) -> Ints:
        """One row or none. `labelled` must begin with the rows that it held the last time."""
        for start in range(self._seen, len(labelled), SIZE):
            squares = self._squares(self._ranked(labelled[start : start + SIZE]))
            self._nearest = np.minimum(self._nearest, squares.min(axis=0))
        self._seen = len(labelled)
        return self._rows[top(_gains(self._between, self._nearest), 1, allowed[self._rows])]

    def _ranked(self, rows: Ints) -> Singles:
        return self._cloud.points(rows)[: self._cloud.space.width].copy()

    def _squares(self, points: Singles) -> Singles:
        return np.square(distances(points, self._sample, np.ones(len(points), np.float32)))


@fast_kernel
def _gains(between: Singles, nearest: Singles) -> Singles:
    gains = np.empty(len(between), np.float32)
    for i in range(len(between)):
        row, total = between[i], np.float32(0)
        for j in range(len(row)):
            total += max(nearest[j] - row[j], np.float32(0))
        gains[i] = total
    return gains
