"""A model that stands apart from its session, so that it can score rows on any machine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hilad.compute import Floats
from hilad.features import Derivers, Encoder, Features
from hilad.model.fences import Fences
from hilad.table import Schema, Table


@dataclass(frozen=True)
class Scorer:
    schema: Schema
    derivers: Derivers
    encoder: Encoder
    fences: Fences
    model: Callable[[Features], Floats]
    held_scores: Callable[[], Floats]  # only their range counts, and only for wild rows

    def __call__(self, table: Table) -> Floats:
        scores, excess = self.merits(table)
        if excess.any():
            scores[excess > 0] = above(self.held_scores(), excess[excess > 0])
        return np.array(scores)

    def merits(self, table: Table) -> Floats:
        """Shape (2, rows): the learner's score, and how far the row lies beyond the fences."""
        features = self.encoder.encode(self.derivers.derive(table)[0])
        return np.array([self.model(features), self.fences.excess(table)], float)


def above(scores: Floats, excess: Floats) -> Floats:
    """Scores for wild rows: so far above those held that no tame row from elsewhere comes near."""
    highest = float(scores.max())
    return highest + 10 * (highest - float(scores.min()) or 1.0) * excess
