"""Forests as ensembles: every leaf of every tree is a member."""

from typing import Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints
from hilad.ensembles.forest import Forest, Leaves, sum_leaves, weigh_leaves
from hilad.ensembles.growing import PAPER_DEPTH, grow_space
from hilad.ensembles.votes import CellEnsemble, Votes
from hilad.features.encoder import Features

FEEDBACK_TREES = 50
ORIGINAL_DEPTH = 15


class LeafEnsemble(CellEnsemble):
    def __init__(self, forest: Forest, values: Floats) -> None:
        self.forest, self.values = forest, values
        self.starts, self.size, self.owners = forest.starts, forest.size, np.arange(forest.size)

    def vote(self, features: Features) -> Votes:
        return Votes(self.forest.route(features.columns), np.ones(len(features)))


@archived()
class IsolationEnsemble(LeafEnsemble):
    """A leaf votes minus its depth, and z has unit length."""

    def __init__(self, forest: Forest) -> None:
        super().__init__(forest, -forest.depth.astype(np.float64))

    def vote(self, features: Features) -> Votes:
        return self.vote_routed(features, self.forest.route(features.columns))

    def vote_routed(self, features: Features, leaves: Leaves) -> Votes:
        squares = sum_leaves(self.starts, leaves, self.values**2)
        return Votes(leaves, np.sqrt(np.maximum(squares, 1.0)))

    def renewed(
        self, forest: Forest, replaced: tuple[int, ...], window: Features
    ) -> tuple[Self, Ints]:
        return type(self)(forest), forest.origins(self.forest, replaced)


@archived()
class SpaceEnsemble(LeafEnsemble):
    """HS-Trees and RS-Forest: a leaf votes minus its density, in logarithms under feedback."""

    def __init__(self, forest: Forest, counts: Floats, *, logarithmic: bool) -> None:
        self._logarithmic = logarithmic
        shares = counts * forest.trees / counts.sum()
        if logarithmic:
            super().__init__(forest, forest.log_share - np.log(shares + 1e-16))
        else:
            super().__init__(forest, -shares * np.exp(-forest.log_share))

    def renewed(
        self, forest: Forest, replaced: tuple[int, ...], window: Features
    ) -> tuple[Self, Ints]:
        """The cuts stay, and the window's rows are counted into the leaves."""
        counts = weigh_leaves(self.starts, self.vote(window).cells, np.ones(len(window)))
        return type(self)(self.forest, counts, logarithmic=self._logarithmic), self.owners


def space_ensemble(
    features: Features, rng: np.random.Generator, *, halves: bool, feedback: bool
) -> SpaceEnsemble:
    """The paper's shallow trees for feedback, or else each method's original deep ones."""
    trees = FEEDBACK_TREES if feedback else 25 if halves else 30
    depth = PAPER_DEPTH if feedback else ORIGINAL_DEPTH
    forest = grow_space(features.columns, rng, trees, depth, halves=halves)
    return SpaceEnsemble(forest, forest.sampled.astype(np.float64), logarithmic=feedback)
