"""The forest's leaves as candidate regions for describing some rows (Das et al., 2024)."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from hilad.compute import Bools, Floats, Ints, Singles
from hilad.evidence import ANOMALY, NOMINAL, Evidence
from hilad.expr import Comparison, Missing, Predicate
from hilad.expr.values import is_ordered
from hilad.features import Role
from hilad.learners.base import Pool
from hilad.rules.phrasing import separate
from hilad.rules.population import Known
from hilad.table import Column, Table

LEAVES_PER_ROW = 5

_RANGES: WeakKeyDictionary[Table, tuple[Floats, Floats]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Regions:
    """Leaves, each a box of encoded features: a row is inside if lower < x <= upper."""

    evidence: Evidence
    lower: Singles  # (regions, features)
    upper: Singles

    @classmethod
    def around(cls, evidence: Evidence, rows: Ints, without: Collection[str] = ()) -> "Regions":
        """The most relevant leaves of each of these rows, less their bounds on some columns."""
        leaves, pool = _leaves(evidence, rows), evidence.pool
        order = -_relevance(evidence)[leaves], _unreadable(pool)[leaves]
        best = np.lexsort(order, axis=1)[:, :LEAVES_PER_ROW]
        members = np.unique(np.take_along_axis(leaves, best, axis=1))
        lower, upper = pool.forest.boxes(members, len(pool.features.layout))
        unbounded = [feature.column in without for feature in pool.features.layout]
        lower[:, unbounded], upper[:, unbounded] = -np.inf, np.inf
        return cls(evidence, lower, upper)

    @property
    def lengths(self) -> Ints:
        return np.asarray(np.sum([np.isfinite(self.lower), np.isfinite(self.upper)], axis=(0, 2)))

    def log_volumes(self) -> Floats:
        """Each box is clipped to the range of the rows held. A side of no length counts as 1."""
        if self.evidence.table not in _RANGES:
            columns = self.evidence.pool.features.columns
            low, high = columns.min(axis=1), columns.max(axis=1)
            _RANGES[self.evidence.table] = low.astype(np.float64), high.astype(np.float64)
        low, high = _RANGES[self.evidence.table]
        sides = np.minimum(self.upper, high) - np.maximum(self.lower, low)
        return np.asarray(np.log(np.where(sides > 0, sides, 1)).sum(axis=1))

    def coverage(self, rows: Ints) -> Bools:
        """(rows, regions): whether the row lies in the region."""
        inside = np.ones((len(self.lower), len(rows)), bool)
        columns = self.evidence.pool.features.take(rows).columns
        for values, lower, upper in zip(columns, self.lower.T, self.upper.T, strict=True):
            cut = np.flatnonzero(np.isfinite(lower) | np.isfinite(upper))
            inside[cut] &= (lower[cut, None] < values) & (values <= upper[cut, None])
        return inside.T

    def phrased(self, chosen: Ints) -> list[list[Predicate]]:
        """The bounds of some regions in the table's own terms. Each selects the same rows."""
        # The rows held may be too odd to show where a bound lies among usual ones.
        pool, (table, unheld, _) = self.evidence.pool, Known.of(self.evidence)
        columns = pool.features.columns
        if len(unheld):
            columns = pool.features.followed_by(pool.background.take(unheld)).columns
        rules = []
        for lower, upper in zip(self.lower[chosen], self.upper[chosen], strict=True):
            cuts: dict[object, tuple[Column, Bools]] = {}
            for axis, below in np.argwhere(np.isfinite([lower, upper]).T):
                column = table.schema[pool.features.layout[axis].column]
                passing = columns[axis] <= upper[axis] if below else columns[axis] > lower[axis]
                key = (axis, below) if is_ordered(column) else column  # one condition lists levels
                cuts[key] = column, (passing & cuts[key][1] if key in cuts else passing)
            phrases = (separate(column, table, rows, ~rows) for column, rows in cuts.values())
            rules.append(_gaps_settled([phrase for phrase in dict.fromkeys(phrases) if phrase]))
        return rules


def _gaps_settled(conditions: list[Predicate]) -> list[Predicate]:
    """Where a leaf says whether a number is missing, that number's bounds need not."""
    present = {c.column.whole: c.negated for c in conditions if isinstance(c, Missing)}
    bounded = {c.column.whole for c in conditions if isinstance(c, Comparison)}
    settled: list[Predicate] = []
    for condition in conditions:
        name = condition.column.whole
        if isinstance(condition, Comparison) and name in present:
            settled += [replace(condition, or_gap=False)] if present[name] else []
        elif not (isinstance(condition, Missing) and condition.negated and name in bounded):
            settled.append(condition)
    return settled


def _unreadable(pool: Pool) -> Bools:
    """The leaves that divide a column of many levels: their rules would list hundreds."""
    forest, layout = pool.forest, pool.features.layout
    unreadable = np.zeros(forest.size, bool)
    if wordy := {feature.column for feature in layout if feature.role is Role.TAG}:
        listing = [f.column in wordy and f.role is not Role.LEVEL for f in layout]
        for first, last in pairwise(forest.starts.tolist()):
            for leaf in range(first + 1, last):
                parent = first + forest.parent[leaf]
                unreadable[leaf] = unreadable[parent] = (
                    unreadable[parent] or listing[forest.feature[leaf]]
                )
    return unreadable


def _leaves(evidence: Evidence, rows: Ints) -> Ints:
    forest = evidence.pool.forest
    return forest.members(forest.route(evidence.pool.features.take(rows).columns))


def _relevance(evidence: Evidence) -> Floats:
    """The learner's own, or else each leaf's share of anomalies, with shallow leaves ahead."""
    if (relevance := evidence.learner.relevance()) is not None:
        return relevance
    forest = evidence.pool.forest
    anomalies, nominals = (
        np.bincount(
            _leaves(evidence, np.flatnonzero(evidence.verdicts == v)).ravel(), None, forest.size
        )
        for v in (ANOMALY, NOMINAL)
    )
    return np.asarray((anomalies + 1) / (anomalies + nominals + forest.sampled + forest.depth + 1))
