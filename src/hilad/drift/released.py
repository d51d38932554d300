"""The KL test as Das et al. released it, which is the one behind their published results."""

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, Singles
from hilad.drift.divergence import divergences, drifted_trees, leaf_counts, ordered_threshold
from hilad.drift.monitor import DriftReport, Monitor
from hilad.features import Derivers, Features
from hilad.table import Table

BACKLOG_ROWS = 65_536  # the release has no limit, and none of the paper's streams reaches this one


@archived()
class ReleasedMonitor(Monitor):
    """Tests a window's later half alone, against a threshold that ignores the window's length.

    New trees grow on all the rows that came since the last replacement.
    """

    def __init__(self, table: Table, features: Features, derivers: Derivers, seed: int) -> None:
        super().__init__(table, features, derivers, seed, "kl")
        self._backlog = features.columns[:, :0].copy()

    def check(self, table: Table, features: Features, window: int) -> DriftReport:
        self._backlog = np.hstack([self._backlog, features.columns])[:, -BACKLOG_ROWS:]
        report = super().check(table, features, window)
        if report.trees:
            self._backlog = self._backlog[:, :0].copy()
        return report

    def _training_rows(self, features: Features) -> Singles:
        return np.ascontiguousarray(self._backlog)

    def _test(self, features: Features) -> Ints:
        reference = self._reference_leaves
        limit = ordered_threshold(self.forest, reference, reference.shape[1] // 2)
        later_half = leaf_counts(self.forest, self.leaves[:, len(features) // 2 :].copy())
        return drifted_trees(divergences(self.forest, self._counts, later_half), limit)
