"""An ensemble maps a row to a vector z of its members' votes. A learner scores it as w·z."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Floats, Ints
from hilad.ensembles.forest import Forest, Leaves, number_leaves, sum_leaves
from hilad.features.encoder import Features


class Costs(NamedTuple):
    """The weights of the loss's three kinds of hinge."""

    anomaly: float = 1.0
    nominal: float = 1.0
    pairwise: float = 1.0


@dataclass(frozen=True)
class Votes:
    """Rows as an ensemble stores them."""

    cells: NDArray[Any]  # (voters, rows): each row's leaf, bin or given score
    lengths: Floats  # what each row's z is divided by

    def take(self, positions: Ints) -> "Votes":
        return Votes(self.cells.take(positions, axis=1), self.lengths[positions])

    def followed_by(self, later: "Votes") -> "Votes":
        cells = np.concatenate([self.cells, later.cells], axis=1)
        return Votes(cells, np.concatenate([self.lengths, later.lengths]))


class Ensemble(ABC):
    size: int  # the length of z
    costs = Costs()
    fixed_prior = False  # whether the prior keeps its strength as labels pile up

    @abstractmethod
    def vote(self, features: Features) -> Votes: ...

    def vote_routed(self, features: Features, leaves: Leaves) -> Votes:
        """`vote`, for rows whose leaves in the loop's isolation forest are already known."""
        return self.vote(features)

    @abstractmethod
    def scores(self, votes: Votes, weights: Floats) -> Floats:
        """w·z for every row."""

    @abstractmethod
    def vectors(self, votes: Votes) -> tuple[Ints, Floats]:
        """The members and values of each z's non-zeros, as (rows, voters). For a few rows."""

    def renewed(
        self, forest: Forest, replaced: tuple[int, ...], window: Features
    ) -> tuple[Self, Ints]:
        """The ensemble after drift, and each member's former number, or -1 if it is new."""
        return self, np.arange(self.size)


class CellEnsemble(Ensemble):
    """Each voter puts a row in one of its cells, and the cell's value is the vote."""

    starts: Ints  # voter v owns the cells `starts[v]:starts[v + 1]`
    values: Floats  # per cell
    owners: Ints  # per cell: the member whose weight it takes

    def scores(self, votes: Votes, weights: Floats) -> Floats:
        sums = sum_leaves(self.starts, votes.cells, self.values * weights[self.owners])
        sums /= votes.lengths
        return sums

    def vectors(self, votes: Votes) -> tuple[Ints, Floats]:
        cells = number_leaves(self.starts, votes.cells)
        return self.owners[cells], self.values[cells] / votes.lengths[:, None]
