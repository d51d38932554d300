"""Rank rows: wild ones first, then as the learner and the query strategy say."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hilad.compute import Bools, Floats, Ints, highest, top
from hilad.errors import SettingsError
from hilad.evidence import ANOMALY, NOMINAL, UNLABELLED, Evidence
from hilad.features import Derivers, Encoder
from hilad.learners.base import Learner, Pool, Round
from hilad.model import Fences, Model, ScoreRange
from hilad.model.fences import NEW_LEVEL
from hilad.queries import SHORTLIST, STRATEGIES
from hilad.session.answers import MOST_ASKED
from hilad.session.deferral import Deferral
from hilad.session.episodes import Episodes, free_part
from hilad.session.labels import Labels
from hilad.session.outlook import LEADING, Outlook
from hilad.session.settings import Settings
from hilad.session.slices import Masks, Where
from hilad.table import Table

VALUED = 1024  # rows of the learner's, and as many of the most valuable, whose worth is reckoned


@dataclass(frozen=True)
class Fitted:
    """The rows held, and all that is fitted to them without a label."""

    ids: Ints  # ascending
    table: Table  # with its derived columns
    typical: Table  # `table` itself, or a uniform sample of all rows
    typical_ids: Ints
    derivers: Derivers
    encoder: Encoder
    fences: Fences
    pool: Pool
    weights: Floats | None = None  # how many rows each stands for, where some are a sample

    @cached_property
    def episodes(self) -> Episodes | None:
        return Episodes.of(self.table, self.derivers, thinned=self.typical is not self.table)

    @cached_property
    def masks(self) -> Masks:
        return Masks(self.table)


class Ranking:
    """Made for one set of rows held, and then told of each verdict."""

    def __init__(
        self,
        held: Fitted,
        labels: Labels,
        replaced: Ints,
        settings: Settings,
        taught: Callable[[], list[int]],
    ) -> None:
        self._held, self._labels, self._settings, self._taught = held, labels, settings, taught
        self.verdicts = np.full(len(held.ids), UNLABELLED, np.int8)
        self.allowed: Bools = np.ones(len(held.ids), bool)
        self._suspects = np.flatnonzero(held.fences.held_excess(held.table))
        self._dismissed: Ints | None = None
        self._outlook: Outlook | None = None
        self._scopes: dict[int, tuple[Bools | None, Bools]] = {}
        self.pass_over(labels.skipped)
        self.pass_over(replaced)
        self.note_labels(list(labels.verdicts), [v.anomaly for v in labels.verdicts.values()])

    def note_labels(self, ids: list[int], anomaly: list[bool], by_condition: bool = False) -> None:
        positions = self._held.ids.searchsorted(ids)
        self.verdicts[positions] = np.where(anomaly, ANOMALY, NOMINAL)
        self.allowed[positions], self._outlook = False, None
        if by_condition:
            self._scopes = {}

    def pass_over(self, ids: list[int] | Ints) -> None:
        """Take rows out of the queue."""
        if len(ids):
            self.allowed[self._positions_held(ids)] = False

    def _positions_held(self, ids: list[int] | Ints) -> Ints:
        """A stream may no longer hold them all."""
        positions = self._held.ids.searchsorted(ids).clip(max=len(self.allowed) - 1)
        return np.asarray(positions[self._held.ids[positions] == ids])

    def evidence(self, learner: Learner) -> Evidence:
        held = self._held
        self.wild()
        return Evidence(
            ids=held.ids,
            table=held.table,
            verdicts=self.verdicts,
            typical=held.typical,
            typical_ids=held.typical_ids,
            pool=held.pool,
            learner=learner,
            order=tuple(self._taught()),
            calibration=lambda: self.outlook(learner).calibration,
            reading=self._settings.reading,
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

    def queue(
        self, learner: Learner, count: int, query: str, where: Where | None, without: Ints
    ) -> Ints:
        """Positions. `without` are ids that are being asked elsewhere."""
        scope = self._scope(where)
        open_ = self.allowed if scope is None else self.allowed & scope
        pending = self._positions_held(without)
        if len(pending := pending[self.allowed[pending]]):
            open_ = open_.copy()
            open_[pending] = False
        asked = Round(count, open_, scope, pending, jointly=count <= MOST_ASKED)
        if self._deferral:
            asked = asked._replace(allowed=self._undeferred(learner, asked))
        rows = self._one_of_a_kind(learner, query, asked)
        if len(rows) == count:
            return rows
        rest = asked._replace(allowed=open_)
        return np.concatenate([rows, self._ranked(learner, query, _after(rows, rest))])

    def _scope(self, where: Where | None) -> Bools | None:
        """The rows of a slice, less those that a condition's verdict covers. None means all."""
        mask = None if where is None else self._held.masks[where]
        if not self._labels.conditions:
            return mask
        if id(mask) not in self._scopes:
            scope = np.ones(len(self.allowed), bool) if mask is None else mask.copy()
            for action in self._labels.conditions.values():
                scope[self._held.ids.searchsorted(action.ids)] = False
            self._scopes = dict([*self._scopes.items(), (id(mask), (mask, scope))][-4:])
        return self._scopes[id(mask)][1]

    def _undeferred(self, learner: Learner, asked: Round) -> Bools:
        assert self._deferral
        waiting = self._deferral.waiting(self.verdicts)
        allowed = asked.allowed & (waiting.ages < 0)
        if len(later := np.flatnonzero(asked.allowed & ~allowed)) and len(
            rival := self._ranked(learner, "top", asked._replace(size=1, allowed=allowed))
        ):
            wild = later[np.isin(later, self.wild()[0])]
            allowed[wild] = allowed[self._deferral.separate(waiting, later, rival[0])] = True
        return np.asarray(allowed)

    def _one_of_a_kind(self, learner: Learner, query: str, asked: Round) -> Ints:
        """An episode, or a set of copies, gets one place in a batch. A long list is for export."""
        if not 1 < asked.size <= MOST_ASKED:
            return self._ranked(learner, query, asked)
        table, allowed = self._held.table.given, asked.allowed.copy()
        asked = asked._replace(allowed=allowed)
        chosen: list[int] = []
        while len(rows := self._ranked(learner, query, _after(np.array(chosen, np.int64), asked))):
            # Copies are sought among all rows only once two have met in the batch.
            batch = table.take([*chosen, *rows])
            for place, row in enumerate(rows.tolist(), len(chosen)):
                if not allowed[row]:
                    continue
                twins = batch.copies(place)
                if not len(twins) or twins[0] > place:
                    chosen.append(row)
                allowed[self.episode(row)] = False
                if len(twins):
                    allowed[table.copies(row)] = False
        return np.array(chosen, np.int64)

    def _ranked(self, learner: Learner, query: str, asked: Round) -> Ints:
        first = self._suspects[:0]
        if len(self._suspects):
            wild, excess = self.wild()
            first = wild[top(excess, asked.size, asked.allowed[wild])]
        asked = _after(first, asked)
        if not (count := min(asked.size, int(np.count_nonzero(asked.allowed)))):
            return first
        wanted = count if query == "top" else max(SHORTLIST, 3 * count)
        if self._settings.value is None:
            jointly = asked.jointly and query == "top"
            rows = _proposed(learner, asked._replace(size=wanted, jointly=jointly), count)
        else:
            many = asked._replace(size=max(wanted, VALUED), jointly=False)
            likely = _proposed(learner, many, count)
            rows = self._by_expected_value(learner, likely, asked.allowed)[:wanted]
        if query != "top":
            rows = STRATEGIES[query](self.evidence(learner), rows, count)
        return np.concatenate([first, rows[:count]])

    @cached_property
    def _worth(self) -> Floats:
        """A refund is as much at stake as a payment, and a gap as much as a middling row."""
        assert self._settings.value
        sizes = np.abs(self._held.table.numbers(self._settings.value).astype(np.float64))
        known = np.isfinite(sizes)
        return np.where(known, sizes, np.median(sizes[known]) if known.any() else 1.0)

    def _by_expected_value(self, learner: Learner, likely: Ints, allowed: Bools) -> Ints:
        dearest = highest(self._worth, VALUED, allowed)
        rows = np.concatenate([likely, dearest[~np.isin(dearest, likely)]])
        chances = self.outlook(learner).calibration(learner.scores_at(rows))
        return rows[top(chances * self._worth[rows], len(rows))]

    def outlook(self, learner: Learner) -> Outlook:
        if self._outlook is None or self._outlook.learner is not learner:
            judged = self.verdicts[self._suspects]
            wild = judged[judged != UNLABELLED] == ANOMALY
            self._outlook = Outlook(self._held, self._labels, learner, self._taught(), wild)
        return self._outlook

    def probabilities(self, learner: Learner, rows: Ints | None = None) -> Floats:
        """Of all rows or a few. One with a verdict has 0 or 1."""
        calibration, every = self.outlook(learner).calibration, rows is None
        rows = np.arange(len(self.verdicts)) if rows is None else rows
        if every or self._any_new_level(rows):
            scores = self.scores(learner)[rows]
            chances = calibration(scores, ScoreRange(learner.scores).are_wild(scores))
        else:
            chances = calibration(learner.scores_at(rows), np.isin(rows, self.wild()[0]))
        return np.where(self.verdicts[rows] == UNLABELLED, chances, self.verdicts[rows])

    def _any_new_level(self, rows: Ints) -> bool:
        """Where such a row stands depends on the scores of all the others."""
        wild, excess = self.wild()
        return bool(np.isin(wild[excess <= NEW_LEVEL], rows).any())

    def by_score(self, learner: Learner, rows: Ints) -> Ints:
        """The order of some positions, highest first. A few take no pass over all rows."""
        if 4 * len(rows) > len(self.verdicts) or self._any_new_level(rows):
            return np.argsort(-self.scores(learner)[rows], kind="stable")
        (wild, excess), beyond = self.wild(), np.zeros(len(rows))
        _, ours, theirs = np.intersect1d(rows, wild, return_indices=True)
        beyond[ours] = excess[theirs]
        return np.lexsort([-learner.scores_at(rows), -beyond])

    def forecast(self, learner: Learner, count: int, where: Where | None) -> float:
        return self.outlook(learner).forecast(self.ahead(learner, count, where), count)

    def ahead(self, learner: Learner, count: int, where: Where | None = None) -> Ints:
        """The rows that a forecast goes by."""
        scope = self._scope(where)
        allowed = self.allowed if scope is None else self.allowed & scope
        asked = Round(max(count, 5 * LEADING), allowed, scope, jointly=False)
        return self._ranked(learner, "top", asked)

    def wild_first(self, scores: Floats, new_level: float | None = None) -> Floats:
        """A copy of one number per row held, with the wild rows raised above the others."""
        wild, excess = self.wild()
        ranked = np.array(scores, np.float64)
        if len(wild):
            ranked[wild] = ScoreRange(lambda: scores).raised(ranked[wild], excess, new_level)
        return ranked

    def scores(self, learner: Learner) -> Floats:
        levels = NEW_LEVEL in self.wild()[1]
        floor = self.outlook(learner).calibration.new_level if levels else None
        return self.wild_first(learner.scores(), floor)

    def model(self, learner: Learner, *, frozen: bool) -> Model:
        """Unless `frozen`, it is quick to make and holds only until the session next changes."""
        self.wild()
        held, span = self._held, ScoreRange(learner.scores, partial(self._typical_scores, learner))
        scorer, span = (learner.scorer(), span.settled()) if frozen else (learner.score, span)
        reading = self._settings.reading, held.table.given.schema, held.derivers, held.encoder
        return Model(*reading, self._fences, scorer, span, self.outlook(learner).calibration)

    def _typical_scores(self, learner: Learner) -> tuple[Floats, Floats]:
        held = self._held
        scores = learner.score(held.pool.background) if held.pool.stream else learner.scores()
        if held.weights is None:
            return scores, np.ones(len(scores))
        return scores, np.where(self.verdicts == UNLABELLED, held.weights, 1)


def _after(chosen: Ints, asked: Round) -> Round:
    """What is left of a round once some of its rows are chosen."""
    if not len(chosen):
        return asked
    allowed = asked.allowed.copy()
    allowed[chosen] = False
    pending = np.concatenate([chosen, asked.pending])
    return asked._replace(size=asked.size - len(chosen), allowed=allowed, pending=pending)


def _proposed(learner: Learner, asked: Round, least: int) -> Ints:
    rows = np.asarray(learner.propose_round(asked), np.int64)
    if not asked.allowed[rows].all() or len(set(rows.tolist())) < max(len(rows), least):
        raise SettingsError(f"{type(learner).__name__}.propose must give {least} allowed rows")
    return rows
