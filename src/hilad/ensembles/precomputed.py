"""Other detectors' scores as an ensemble: each column is a member, higher meaning stranger."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Floats, Ints
from hilad.ensembles.votes import Ensemble, Votes
from hilad.errors import InputError
from hilad.features.encoder import Features, Role


@archived()
class Precomputed(Ensemble):
    def __init__(self, features: Features) -> None:
        for feature in features.layout:
            if feature.role not in (Role.VALUE, Role.GAP):
                raise InputError(
                    f"column {feature.column!r} does not hold detector scores; "
                    "with the precomputed ensemble, ignore every column that is not a score"
                )
        layout = features.layout
        self._scored = [index for index, each in enumerate(layout) if each.role is Role.VALUE]
        self._scales = np.array([layout[index].scale for index in self._scored])
        self._centres = np.array([layout[index].centre for index in self._scored])
        self.size = len(self._scored)

    def vote(self, features: Features) -> Votes:
        """The scores count as given, so the encoding is undone."""
        given = features.columns[self._scored] * self._scales[:, None] + self._centres[:, None]
        return Votes(given, np.ones(len(features)))

    def scores(self, votes: Votes, weights: Floats) -> Floats:
        # Member by member: a matrix product would round a row by its place in the batch.
        total = np.zeros(len(votes.lengths))
        for weight, given in zip(weights, votes.cells, strict=True):
            total += weight * given
        return total

    def vectors(self, votes: Votes) -> tuple[Ints, Floats]:
        return np.tile(np.arange(self.size), (len(votes.lengths), 1)), votes.cells.T.copy()
