"""Watch window after window, and keep the isolation forest fit for the latest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilad.archive import archived
from hilad.compute import Ints, generator
from hilad.drift.columns import ColumnShift, moved_columns
from hilad.drift.divergence import divergences, drifted_trees, leaf_counts, threshold
from hilad.ensembles.growing import SAMPLE_ROWS, grow_isolation
from hilad.features.encoder import Features
from hilad.table import Table

FEWEST_TESTED = 32


def _oldest_fifth(born: Ints) -> Ints:
    return np.sort(np.argsort(born, kind="stable")[: len(born) // 5])


# Which trees to replace, given those that drifted and the window in which each tree was grown.
POLICIES: dict[str, Callable[[Ints, Ints], Ints]] = {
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

    def __str__(self) -> str:
        if not self.drifted:
            return f"window {self.window}: no drift"
        moved = "; ".join(map(str, self.columns[:3])) or "columns now combine in other ways"
        return f"window {self.window} drifted: {moved}"

    def to_dict(self) -> dict[str, Any]:
        columns = [vars(shift) for shift in self.columns]
        return vars(self) | {"trees": list(self.trees), "columns": columns}


@archived()
class Monitor:
    """`forest` is the current forest, and `leaves` are the latest window's leaves in it."""

    def __init__(self, table: Table, features: Features, seed: int, policy: str = "kl") -> None:
        self._seed, self._policy = seed, policy
        self.forest = grow_isolation(features.columns, generator(seed, "forest"))
        self.leaves = self.forest.route(features.columns)
        self._born = np.zeros(self.forest.trees, np.int64)
        self._refer_to(table, features, 0)

    def _refer_to(self, table: Table, features: Features, window: int) -> None:
        self._reference, self._since, self._reference_leaves = table, window, self.leaves
        self._counts = leaf_counts(self.forest, self.leaves)
        self._thresholds: dict[int, float] = {}
        self._constant = np.flatnonzero(np.ptp(features.columns, axis=1) == 0)
        self._constants = features.columns[self._constant, :1]

    def check(
        self, table: Table, features: Features, window: int, only: Iterable[str] | None = None
    ) -> DriftReport:
        """Test a window against the reference, then replace trees as the policy says.

        Given `only` some columns, it is drift just if one of those moved.
        """
        known, rows = len(self._reference), len(table)
        self.leaves = self.forest.route(features.columns)
        drifted = self._test(features) if min(known, rows) >= FEWEST_TESTED else self._born[:0]
        names = dict.fromkeys((f.column for f in features.layout) if only is None else only)
        columns = moved_columns(self._reference, table, names) if len(drifted) else ()
        # A first window cut short is no basis for the rest of the stream.
        outgrown = known < SAMPLE_ROWS and rows >= 2 * known
        stale = np.arange(self.forest.trees) if outgrown else drifted
        trees: list[int] = []
        if rows >= max(min(known, SAMPLE_ROWS), known // 2):
            if trees := POLICIES[self._policy](stale, self._born).tolist():
                self._regrow(trees, features, window)
            if trees or len(stale):
                self._refer_to(table, features, window)
        return DriftReport(
            window, bool(len(drifted) if only is None else columns), tuple(trees), columns
        )

    def _regrow(self, trees: list[int], features: Features, window: int) -> None:
        rng = generator(self._seed, "forest", window)
        fresh = grow_isolation(features.columns, rng, len(trees))
        self.forest = self.forest.replaced(trees, fresh)
        self.leaves[trees], self._born[trees] = fresh.route(features.columns), window

    def _test(self, features: Features) -> Ints:
        # No tree cuts a feature that was constant, so its change shows in no divergence.
        changed = np.mean(features.columns[self._constant] != self._constants, axis=1)
        if self.forest.size == self.forest.trees:
            return np.arange(self.forest.trees if changed.any() else 0)
        part = min(len(features), len(self._reference))
        if part not in self._thresholds:
            rng = generator(self._seed, "calibration", self._since, part)
            self._thresholds[part] = threshold(self.forest, self._reference_leaves, part, rng)
        per_tree = divergences(self.forest, self._counts, leaf_counts(self.forest, self.leaves))
        drifted = drifted_trees(per_tree, self._thresholds[part])
        return _oldest_fifth(self._born) if not len(drifted) and np.any(changed > 0.5) else drifted
