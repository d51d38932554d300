"""Rank rows: wild ones first, then as the learner and the query strategy say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hilad.compute import Bools, Floats, Ints, top
from hilad.errors import SettingsError
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.features import Derivers, Encoder
from hilad.learners.base import Learner, Pool
from hilad.model import Fences, Model, ScoreRange
from hilad.queries import SHORTLIST, STRATEGIES
from hilad.session.answers import MOST_ASKED
from hilad.session.deferral import Deferral
from hilad.session.episodes import Episodes, free_part
from hilad.session.labels import Labels
from hilad.table import ReadOptions, Table


@dataclass(frozen=True)
class Fitted:
    """The rows held, and all that is fitted to them without a label."""

    ids: Ints  # ascending
    table: Table  # with its derived columns
    typical: Table  # `table` itself, or a uniform sample of all rows
    derivers: Derivers
    encoder: Encoder
    fences: Fences
    pool: Pool
    weights: Floats | None = None  # how many rows each stands for, where some are a sample

    @cached_property
    def episodes(self) -> Episodes | None:
        return Episodes.of(self.table, self.derivers, thinned=self.typical is not self.table)


class Ranking:
    """Made for one set of rows held, and then told of each verdict."""

    def __init__(self, held: Fitted, labels: Labels, replaced: Ints, reading: ReadOptions) -> None:
        self._held, self._labels, self._reading = held, labels, reading
        self.verdicts = np.full(len(held.ids), UNLABELLED, np.int8)
        self.allowed: Bools = np.ones(len(held.ids), bool)
        self._suspects = np.flatnonzero(held.fences.held_excess(held.table))
        self._dismissed: Ints | None = None
        self.pass_over(labels.skipped)
        self.pass_over(replaced)
        self.note_labels(list(labels.verdicts), [v.anomaly for v in labels.verdicts.values()])

    def note_labels(self, ids: list[int], anomaly: list[bool]) -> None:
        positions = self._held.ids.searchsorted(ids)
        self.verdicts[positions] = np.where(anomaly, ANOMALY, NOMINAL)
        self.allowed[positions] = False

    def pass_over(self, ids: list[int] | Ints) -> None:
        """Take rows out of the queue. A stream may no longer hold them."""
        if len(ids):
            positions = self._held.ids.searchsorted(ids).clip(max=len(self.allowed) - 1)
            self.allowed[positions[self._held.ids[positions] == ids]] = False

    def evidence(self, learner: Learner) -> Evidence:
        held = self._held
        self.wild()
        return Evidence(
            ids=held.ids,
            table=held.table,
            verdicts=self.verdicts,
            typical=held.typical,
            pool=held.pool,
            learner=learner,
            order=tuple(self._labels.verdicts),
            imported=self._labels.lately_imported,
            reading=self._reading,
            derivers=held.derivers,
            encoder=held.encoder,
            fences=self._fences,
            weights=held.weights,
        )

    def wild(self) -> tuple[Ints, Floats]:
        """The positions of rows beyond the fences, and by how much."""
        dismissed = self._suspects[self.verdicts[self._suspects] == NOMINAL]
        if self._dismissed is None or not np.array_equal(dismissed, self._dismissed):
            table, self._fences = self._held.table, self._held.fences
            if len(dismissed):
                self._fences = self._fences.dismissing(table.take(dismissed))
            excess = self._fences.held_excess(table.take(self._suspects))
            self._wild = self._suspects[excess > 0], excess[excess > 0]
            self._dismissed = dismissed
        return self._wild

    def episode(self, row: int) -> Ints:
        """Positions in order of time. A labelled row's episode is what its verdict covers."""
        episodes, ids, verdicts = self._held.episodes, self._held.ids, self._labels.verdicts
        if episodes is None:
            return np.array([row])
        if given := verdicts.get(int(ids[row])):
            step = (verdicts[other] for other in self._labels.actions[given.action].ids)
            same = [v.id for v in step if (v.action, v.lead) == (given.action, given.lead)]
            return next(run for run in episodes.runs(ids.searchsorted(same)) if row in run)
        rows = episodes.extent(row)
        return free_part(rows, row, self.verdicts[rows] == UNLABELLED)

    @cached_property
    def _deferral(self) -> Deferral | None:
        held = self._held
        return Deferral(held.episodes, held.ids, self._labels) if held.episodes else None

    def queue(self, learner: Learner, count: int, query: str) -> Ints:
        if self._deferral is None:
            return self._ranked(learner, count, query, self.allowed)
        waiting = self._deferral.waiting(self.verdicts)
        allowed = self.allowed & (waiting.ages < 0)
        if len(later := np.flatnonzero(self.allowed & ~allowed)) and len(
            rival := self._ranked(learner, 1, "top", allowed)
        ):
            wild = later[np.isin(later, self.wild()[0])]
            allowed[wild] = allowed[self._deferral.separate(waiting, later, rival[0])] = True
        rows = self._one_an_episode(learner, count, query, allowed)
        rest = self.allowed.copy()
        rest[rows] = False
        return np.concatenate([rows, self._ranked(learner, count - len(rows), query, rest)])

    def _one_an_episode(self, learner: Learner, count: int, query: str, allowed: Bools) -> Ints:
        """Each place in a batch goes to another episode. A long list is for export, not review."""
        if not 1 < count <= MOST_ASKED:
            return self._ranked(learner, count, query, allowed)
        chosen: list[int] = []
        while len(rows := self._ranked(learner, count - len(chosen), query, allowed)):
            for row in rows.tolist():
                if allowed[row]:
                    chosen.append(row)
                    allowed[self.episode(row)] = False
        return np.array(chosen, np.int64)

    def _ranked(self, learner: Learner, count: int, query: str, allowed: Bools) -> Ints:
        first = self._suspects[:0]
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

    def wild_first(self, scores: Floats) -> Floats:
        """A copy of one number per row held, with the wild rows above all others."""
        wild, excess = self.wild()
        ranked = np.array(scores, np.float64)
        if len(wild):
            ranked[wild] = ScoreRange(lambda: scores).above(excess)
        return ranked

    def model(self, learner: Learner, *, frozen: bool) -> Model:
        """Unless `frozen`, it is quick to make and holds only until the session next changes."""
        self.wild()
        held, span = self._held, ScoreRange(learner.scores)
        scorer, span = (learner.scorer(), span.settled()) if frozen else (learner.score, span)
        schema = held.table.given.schema
        return Model(self._reading, schema, held.derivers, held.encoder, self._fences, scorer, span)
