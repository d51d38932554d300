"""A set of rows as points."""

from collections.abc import Callable

import numpy as np

from hilad.compute import Ints, Singles
from hilad.features import Features
from hilad.learners.bayes.leads import Leads
from hilad.learners.bayes.space import Space, in_blocks, side_of

MOST_HELD = 2**24  # numbers. Beyond that, points are made again whenever they are needed.


class Points:
    def __init__(self, space: Space, features: Features, oddness: Singles) -> None:
        self.space, self.features, self.oddness = space, features, oddness
        self.suspicion: Singles = oddness[-1]
        self.leads = Leads(features.side)
        self._held: dict[tuple[int, int], Singles] = {}

    def __len__(self) -> int:
        return len(self.suspicion)

    def take(self, rows: Ints) -> Singles:
        some = self.features.take(rows)
        return self.space.points(
            some.columns, self.oddness.take(rows, axis=1), side_of(some, slice(None))
        )

    def apply(self, function: Callable[[Singles], Singles]) -> Singles:
        """One number for each row, from a function of points."""
        out = np.empty(len(self), np.float32)

        def fill(block: slice) -> None:
            out[block] = function(self._block(block))

        in_blocks(fill, len(self))
        return out

    def _block(self, block: slice) -> Singles:
        if (points := self._held.get((block.start, block.stop))) is None:
            columns, side = self.features.columns[:, block], side_of(self.features, block)
            points = self.space.points(columns, self.oddness[:, block], side)
            if len(self) * self.space.size <= MOST_HELD:
                self._held[block.start, block.stop] = points
        return points
