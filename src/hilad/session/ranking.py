"""Rank rows: wild ones first, then as the learner and the query strategy say."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hilad.compute import Bools, Floats, Ints, top
from hilad.errors import SettingsError
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.features.encoder import Features
from hilad.learners.base import Learner
from hilad.queries import SHORTLIST, STRATEGIES
from hilad.scan.scorer import Scorer, above
from hilad.session.history import History
from hilad.session.holding import Holding
from hilad.table import ReadOptions, Table


class Ranking:
    """Made for one set of rows held, and then told of each verdict."""

    def __init__(self, holding: Holding, history: History, reading: ReadOptions) -> None:
        self._holding, self._history, self._reading = holding, history, reading
        self.verdicts = np.full(len(holding.ids), UNLABELLED, np.int8)
        self.allowed: Bools = np.ones(len(holding.ids), bool)
        self._suspects = np.flatnonzero(holding.fences.held_excess(holding.table))
        self._dismissed: Ints | None = None
        self.note_skips(list(history.skipped))
        self.note_labels(list(history.verdicts), [v.anomaly for v in history.verdicts.values()])

    def note_labels(self, ids: list[int], anomaly: list[bool]) -> None:
        positions = self._holding.positions(ids)
        self.verdicts[positions] = np.where(anomaly, ANOMALY, NOMINAL)
        self.allowed[positions] = False

    def note_skips(self, ids: list[int]) -> None:
        held = [row for row in ids if self._holding.holds(row)]
        self.allowed[self._holding.positions(held)] = False

    @cached_property
    def _derived(self) -> tuple[Table, Table]:
        held = self._holding
        table = held.derived(held.table)
        return table, table if held.typical is held.table else held.derived(held.typical)

    def evidence(self, learner: Learner) -> Evidence:
        held, order = self._holding, tuple(self._history.verdicts)
        table, typical = self._derived
        rows = held.ids, table, self.verdicts, typical, held.pool
        last_batch = len(self._history.lessons[-1]) if order else 0
        return Evidence(
            *rows, learner, order, last_batch, self._reading, held.derivers, held.weights
        )

    def wild(self) -> tuple[Ints, Floats]:
        """The positions of rows beyond the fences, and by how much."""
        dismissed = self._suspects[self.verdicts[self._suspects] == NOMINAL]
        if self._dismissed is None or not np.array_equal(dismissed, self._dismissed):
            table, self._fences = self._holding.table, self._holding.fences
            if len(dismissed):
                self._fences = self._fences.dismissing(table.take(dismissed))
            excess = self._fences.held_excess(table.take(self._suspects))
            self._wild = self._suspects[excess > 0], excess[excess > 0]
            self._dismissed = dismissed
        return self._wild

    def queue(self, learner: Learner, count: int, query: str) -> Ints:
        first, allowed = self._suspects[:0], self.allowed
        if len(self._suspects):
            wild, excess = self.wild()
            first = wild[top(excess, count, allowed[wild])]
        if len(first):
            count, allowed = count - len(first), allowed.copy()
            allowed[first] = False
        count = min(count, int(np.count_nonzero(allowed)))
        if not count:
            return first
        wanted = count if query == "top" else max(SHORTLIST, 3 * count)
        rows = np.asarray(learner.propose(wanted, allowed), np.int64)
        if not allowed[rows].all() or len(set(rows.tolist())) < max(len(rows), count):
            raise SettingsError(f"{type(learner).__name__}.propose must give {count} allowed rows")
        return np.concatenate([first, STRATEGIES[query](self.evidence(learner), rows, count)])

    def lifted(self, scores: Floats) -> Floats:
        """A copy of one number per row held, with the wild rows above all others."""
        wild, excess = self.wild()
        lifted = np.array(scores, np.float64)
        if len(wild):
            lifted[wild] = above(scores, excess)
        return lifted

    def score(self, learner: Learner, table: Table) -> Floats:
        return self._scorer(learner.score, learner.scores)(table)

    def scorer(self, learner: Learner) -> Scorer:
        """`score` as it is now, with no tie to the session."""
        scores = learner.scores()
        return self._scorer(learner.scorer(), np.array([scores.min(), scores.max()]).copy)

    def _scorer(self, model: Callable[[Features], Floats], scores: Callable[[], Floats]) -> Scorer:
        self.wild()
        held = self._holding
        return Scorer(held.table.schema, held.derivers, held.encoder, self._fences, model, scores)
