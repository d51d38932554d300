"""Search for the union of boxes with the best expected F1, less a price for each condition.

At an F1 of f, covering a row helps exactly if its chance of being an anomaly exceeds f / 2. So
each row has a gain, and a box is worth the sum of the gains of the rows that no other box covers.
"""

from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats
from hilad.rules.boxes import Bins, Box, grow, inside, polish, price

PRICE = 0.005  # the F1 that a condition must add
LEAST_F1 = 0.3  # hoped for from the start, so that the first box is not a loose one
PATIENCE = 2  # boxes grown in vain before a round ends
AXIS_SHARE = 0.7  # that a box may grow along; the chance keeps the rounds different
STALE_ROUNDS = 6  # for each box held: the rounds without a gain that end the search


class Cover(NamedTuple):
    box: Box
    inside: Bools


class Search:
    """Takes a box or two out, grows others around anomalies left over, and keeps what is better.

    Args:
        lengths: how many conditions a cut on each axis is priced as.
        chances: of each row being an anomaly; 1 only where it is labelled so.
    """

    def __init__(
        self,
        bins: Bins,
        lengths: Floats,
        weights: Floats,
        chances: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._bins, self._prices, self._weights, self._rng = bins, PRICE * lengths, weights, rng
        self._anomalies = weights * chances
        self._total = float(self._anomalies.sum())
        self._found = np.flatnonzero(chances == 1)

    def run(self, start: list[Box], rounds: int) -> list[Box]:
        best = self._refitted([self._cover(box) for box in start])
        highest, stale = self._value(best), 0
        for _ in range(rounds):
            kept = self._rng.permutation(len(best))[self._rng.integers(1, 3) :]
            trial = self._extended([best[place] for place in kept], highest)
            if self._value(trial) > highest - 2 * PRICE:
                trial = self._refitted(trial)
            stale += 1
            if (value := self._value(trial)) > highest + 1e-9:
                best, highest, stale = trial, value, 0
            if stale > STALE_ROUNDS * max(len(best), 1):
                break
        return [cover.box for cover in best]

    def _cover(self, box: Box) -> Cover:
        return Cover(box, inside(self._bins, box, len(box)))

    def _union(self, covers: list[Cover]) -> Bools:
        union = np.zeros(len(self._weights), bool)
        for cover in covers:
            union |= cover.inside
        return union

    def _f1(self, covers: list[Cover]) -> tuple[float, float]:
        """The expected F1, and the gain that raises it by 1."""
        rows = np.flatnonzero(self._union(covers))
        unit = (float(self._weights[rows].sum()) + self._total) / 2
        return float(self._anomalies[rows].sum()) / unit, unit

    def _value(self, covers: list[Cover]) -> float:
        """Chances alone justify no rule: each box needs a labelled anomaly of its own."""
        found = np.array([cover.inside[self._found] for cover in covers])
        if not covers or not found[:, found.sum(axis=0) == 1].any(axis=1).all():
            return -np.inf
        return self._f1(covers)[0] - sum(price(cover.box, self._prices) for cover in covers)

    def _gains(self, others: list[Cover], f1: float) -> Floats:
        return (self._anomalies - self._weights * (f1 / 2)) * ~self._union(others)

    def _extended(self, covers: list[Cover], aim: float) -> list[Cover]:
        failures, value = 0, self._value(covers)
        while failures < PATIENCE and len(left := self._found[~self._union(covers)[self._found]]):
            f1, unit = self._f1(covers)
            gains = self._gains(covers, max(f1, aim, LEAST_F1))
            axes = np.flatnonzero(self._rng.random(len(self._bins)) < AXIS_SHARE)
            box = grow(self._bins, gains, axes, int(self._rng.choice(left)))
            # Polishing may lead away from the labelled anomalies, to rows that only look like some.
            choices = polish(self._bins, gains, box, self._prices * unit), box
            longer = max(([*covers, self._cover(choice)] for choice in choices), key=self._value)
            if (new := self._value(longer)) > value:
                covers, value = longer, new
            else:
                failures += 1
        return covers

    def _refitted(self, covers: list[Cover]) -> list[Cover]:
        """Each box in turn is fitted again to the rows that the others leave, or dropped."""
        for _ in range(len(covers)):
            f1, unit = self._f1(covers)
            first, *others = covers
            box = polish(self._bins, self._gains(others, f1), first.box, self._prices * unit)
            covers = max(others, [*others, first], [*others, self._cover(box)], key=self._value)
        return covers
