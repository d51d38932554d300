"""How alike two rows are, in all that the learner sees of them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints, Singles
from hilad.features import Features
from hilad.features.encoder import Role

FARTHEST = 3.0  # features level off towards this, so that no column decides alone
VECTOR_WEIGHT = 4.0  # a text's or an embedding's vector counts as this many columns


class Likeness:
    """Knows a sample of rows, for how far apart rows usually are."""

    def __init__(self, sample: Features) -> None:
        self._sample, self._tamed = sample, tamed(sample.columns)
        # Two rows with different levels differ in two flags.
        self._weights = np.array(
            [1 - (f.role is Role.LEVEL) / 2 for f in sample.layout], np.float32
        )

    def distances(self, row: Features, others: Features | None = None) -> Singles:
        """From one row to others, or else to the sample."""
        apart = (self._tamed if others is None else tamed(others.columns)) - tamed(row.columns)
        total: Singles = np.einsum("f,fr->r", self._weights, np.abs(apart, out=apart))
        theirs = (self._sample if others is None else others).side
        if row.side and theirs:
            for vector in vector_slices(row):
                steps = theirs.values[vector] - row.side.values[vector]
                total += VECTOR_WEIGHT * np.sqrt(np.einsum("dr,dr->r", steps, steps))
        return total

    def share(self, row: Features, features: Ints) -> Singles:
        """What some features add to the distances to the sample."""
        apart = np.abs(self._tamed[features] - tamed(row.columns[features]))
        return np.asarray(np.einsum("f,fr->r", self._weights[features], apart))


def tamed(features: NDArray[np.floating[Any]]) -> Singles:
    out = np.abs(features, dtype=np.float32)
    out *= np.float32(1 / FARTHEST)
    out += 1
    np.divide(features, out, out=out)
    return np.asarray(out)


def vector_slices(features: Features) -> list[slice]:
    """Where each vector stands in the features' side."""
    if not (side := features.side):
        return []
    edges = (2 * side.entities + np.cumsum([0, *side.vectors])).tolist()
    return [slice(*ends) for ends in pairwise(edges)]
