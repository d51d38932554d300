"""A set of rows as points."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hilad.compute import Ints, Singles
from hilad.features import Features
from hilad.learners.bayes.leads import Leads
from hilad.learners.bayes.space import BLOCK_ROWS, Space, in_blocks, side_of

MOST_HELD = 2**24  # numbers. Beyond that, points are made again whenever they are needed.


class Points:
    def __init__(self, space: Space, features: Features, oddness: Singles) -> None:
        self.space, self.features, self.oddness = space, features, oddness
        self.suspicion: Singles = oddness[-1]
        self.leads = Leads(features.side)
        self._small = len(self) * space.size <= MOST_HELD

    def __len__(self) -> int:
        return len(self.suspicion)

    def take(self, rows: Ints) -> Singles:
        some = self.features.take(rows)
        return self.space.points(
            some.columns, self.oddness.take(rows, axis=1), side_of(some, slice(None))
        )

    def apply(self, function: Callable[[Singles], Singles]) -> Singles:
        """One number for each row, from a function of points."""
        out, held = np.empty(len(self), np.float32), self._held if self._small else None

        def fill(block: slice) -> None:
            out[block] = function(held[block.start // BLOCK_ROWS] if held else self._block(block))

        in_blocks(fill, len(self))
        return out

    @cached_property
    def _held(self) -> list[Singles]:
        starts = range(0, len(self), BLOCK_ROWS)
        return [self._block(slice(start, start + BLOCK_ROWS)) for start in starts]

    def _block(self, block: slice) -> Singles:
        columns, side = self.features.columns[:, block], side_of(self.features, block)
        return self.space.points(columns, self.oddness[:, block], side)
