"""Watch window after window, and keep the isolation forest fit for the latest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, Singles, generator
from hilad.drift.columns import ColumnShift
from hilad.drift.divergence import divergences, drifted_trees, leaf_counts, threshold
from hilad.drift.reference import Reference
from hilad.drift.watched import watched
from hilad.ensembles.forest import BLOCK_ROWS
from hilad.ensembles.growing import SAMPLE_ROWS, grow_isolation
from hilad.features import Derivers, Features
from hilad.features.clock import Clock
from hilad.table import Table
from hilad.table.schema import listing

FEWEST_TESTED = 32
DESCRIBED, LISTED = 5, 40  # columns, in a line of text


def _oldest_fifth(born: Ints) -> Ints:
    return np.sort(np.argsort(born, kind="stable")[: len(born) // 5])


# Which trees to replace, given those that drifted and the window in which each tree was grown.
TO_REPLACE: dict[str, Callable[[Ints, Ints], Ints]] = {
    "kl": lambda drifted, born: drifted,
    "fixed": lambda drifted, born: _oldest_fifth(born),
    "none": lambda drifted, born: drifted[:0],
}


@archived()
@dataclass(frozen=True)
class DriftReport:
    window: int  # counted from 0
    drifted: bool = False
    trees: tuple[int, ...] = ()  # those replaced
    columns: tuple[ColumnShift, ...] = ()  # those that moved, most first
    ids: range = range(0)  # of the window's rows
    times: tuple[str, ...] = ()  # the first and the last, if the rows have a time
    flagged: int = 0  # the trees that the KL test found changed, whether or not they were replaced

    def __str__(self) -> str:
        if not self.drifted:
            return f"window {self.window}: no drift"
        moved = "; ".join(map(str, self.columns[:DESCRIBED])) or "columns now combine in other ways"
        if others := [shift.column for shift in self.columns[DESCRIBED:]]:
            moved += f"; also {listing(others, LISTED)}"
        return f"window {self.window} drifted: {moved}"

    def of_rows(self, ids: range, table: Table, clock: Clock | None) -> "DriftReport":
        return replace(self, ids=ids, times=clock.extent(table) if clock else ())

    def to_dict(self) -> dict[str, Any]:
        first_time, last_time = self.times or (None, None)
        return {
            "window": self.window,
            "drifted": self.drifted,
            "trees": list(self.trees),
            "columns": [vars(shift) for shift in self.columns],
            "first_id": self.ids.start,
            "last_id": self.ids.stop - 1,
            "first_time": first_time,
            "last_time": last_time,
        }


@archived()
class Monitor:
    """`forest` is the current forest, and `leaves` are the latest window's leaves in it.

    The trees must follow any change in the features, also the passing of time and of ids. An alert
    must not, so it has a reference of its own: the latest window that drifted, or the first.
    """

    def __init__(
        self, table: Table, features: Features, derivers: Derivers, seed: int, policy: str = "kl"
    ) -> None:
        self._seed, self._policy = seed, policy
        self.forest = grow_isolation(features.columns, generator(seed, "forest"))
        self.leaves = self.forest.route(features.columns)
        self._born = np.zeros(self.forest.trees, np.int64)
        self._reference = Reference(table, features, watched(table, derivers))
        self._count_leaves(features, 0)

    def _count_leaves(self, features: Features, window: int) -> None:
        self._since, self._reference_leaves = window, self.leaves
        self._counts = leaf_counts(self.forest, self.leaves)
        self._thresholds: dict[int, float] = {}
        self._constant = np.flatnonzero(np.ptp(features.columns, axis=1) == 0)
        self._constants = features.columns[self._constant, :1]

    def check(self, table: Table, features: Features, window: int) -> DriftReport:
        """Test a window against the reference, then replace trees as the policy says."""
        known, rows = self._reference_leaves.shape[1], len(table)
        self.leaves = self.forest.route(features.columns, grain=BLOCK_ROWS)
        flagged = self._test(features) if min(known, rows) >= FEWEST_TESTED else self._born[:0]
        columns = self._moved(table, features, len(flagged) > 0, window)
        stale = np.arange(self.forest.trees) if _outgrows(rows, known) else flagged
        trees: list[int] = []
        if _can_replace(rows, known):
            if trees := TO_REPLACE[self._policy](stale, self._born).tolist():
                self._regrow(trees, features, window)
            if trees or len(stale):
                self._count_leaves(features, window)
        drifted = columns is not None
        return DriftReport(window, drifted, tuple(trees), columns or (), flagged=len(flagged))

    def _moved(
        self, table: Table, features: Features, suspect: bool, window: int
    ) -> tuple[ColumnShift, ...] | None:
        known, rows, columns = len(self._reference.table), len(table), None
        if min(known, rows) >= FEWEST_TESTED:
            rng = generator(self._seed, "alert", window)
            columns = self._reference.compare(table, features, suspect, rng)
        if _outgrows(rows, known) or (columns is not None and _can_replace(rows, known)):
            self._reference = replace(self._reference, table=table, features=features)
        return columns

    def _regrow(self, trees: list[int], features: Features, window: int) -> None:
        rng = generator(self._seed, "forest", window)
        fresh = grow_isolation(self._training_rows(features), rng, len(trees))
        self.forest = self.forest.replaced(trees, fresh)
        self.leaves[trees], self._born[trees] = fresh.route(features.columns), window

    def _training_rows(self, features: Features) -> Singles:
        return features.columns

    def _test(self, features: Features) -> Ints:
        # No tree cuts a feature that was constant, so its change shows in no divergence.
        changed = np.mean(features.columns[self._constant] != self._constants, axis=1)
        if self.forest.size == self.forest.trees:
            return np.arange(self.forest.trees if changed.any() else 0)
        part = min(len(features), self._reference_leaves.shape[1])
        if part not in self._thresholds:
            rng = generator(self._seed, "calibration", self._since, part)
            self._thresholds[part] = threshold(self.forest, self._reference_leaves, part, rng)
        per_tree = divergences(self.forest, self._counts, leaf_counts(self.forest, self.leaves))
        drifted = drifted_trees(per_tree, self._thresholds[part])
        return _oldest_fifth(self._born) if not len(drifted) and np.any(changed > 0.5) else drifted


def _outgrows(rows: int, known: int) -> bool:
    """A first window cut short is no basis for the rest of the stream."""
    return known < SAMPLE_ROWS and rows >= 2 * known


def _can_replace(rows: int, known: int) -> bool:
    return rows >= max(min(known, SAMPLE_ROWS), known // 2)
