"""A set of rows as points."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hilad.compute import Ints, Singles
from hilad.learners.bayes.space import BLOCK_ROWS, Space, in_blocks

MOST_HELD = 2**24  # numbers. Beyond that, points are made again whenever they are needed.


class Points:
    def __init__(self, space: Space, columns: Singles, oddness: Singles) -> None:
        self.space, self.columns, self.oddness = space, columns, oddness
        self.suspicion: Singles = oddness[-1]
        self._small = len(self) * sum(space.blocks) <= MOST_HELD

    def __len__(self) -> int:
        return len(self.suspicion)

    def take(self, rows: Ints) -> Singles:
        return self.space.points(self.columns.take(rows, axis=1), self.oddness.take(rows, axis=1))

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
        return self.space.points(self.columns[:, block], self.oddness[:, block])
