"""What a session holds, and the learner that is fitted to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hilad import archive
from hilad.compute import Ints
from hilad.errors import InputError
from hilad.io.datasets import Dataset
from hilad.learners.base import Learner
from hilad.learners.registry import Factory
from hilad.session.events import Decision, Labelled, Revised, RowEvent, Skipped, Undone
from hilad.session.labels import Labels
from hilad.session.learner_cache import LearnerCache
from hilad.session.log import Log
from hilad.session.ranking import Fitted, Ranking
from hilad.session.records import Fingerprinter, Fingerprints
from hilad.session.reports import Report
from hilad.session.settings import Settings
from hilad.table import Rows, Schema, Table, apply_schema, infer_schema


class Prepared(NamedTuple):
    """What an event would do: the columns that there are after it, and its rows, typed."""

    schema: Schema | None
    work: Any = None


class Memory(ABC):
    """Every memory keeps these promises, and `tests/session/test_memory_contract.py` checks them.

    It holds every labelled row. `prepare` may refuse an event and changes nothing, and `apply`
    then does not fail. Reading changes nothing. One restored from `save` goes on like the original.
    """

    _saved: ClassVar[tuple[str, ...]]  # the attributes that a checkpoint holds
    _cached: ClassVar[tuple[str, ...]] = ("ids", "table", "fitted")  # until the rows change

    def __init__(self, settings: Settings, factory: Factory, labels: Labels, log: Log) -> None:
        self._settings, self._labels, self.log = settings, labels, log
        self.schema = self.first_schema = log.schema()
        self.blank: tuple[str, ...] = ()  # the columns that have had no cell yet
        self.arrived = 0  # how many rows there are, held or not, which is the next one's id
        self.replaced: Ints = np.empty(0, np.int64)  # rows of which a newer version has come
        self.learners = LearnerCache(factory, labels)
        self._ranking: Ranking | None = None
        self._copies: tuple[tuple[Table, int], Ints] | None = None

    @property
    def settings(self) -> Settings:
        """With the value column as it was last revised."""
        return self._settings

    def move_to(self, log: Log) -> None:
        """Go on in another log, which holds the same events."""
        self.log = log

    # The rows

    @property
    @abstractmethod
    def ids(self) -> Ints:
        """Of the rows held, ascending."""

    @property
    @abstractmethod
    def table(self) -> Table:
        """The rows held, without derived columns. It fits nothing."""

    @property
    @abstractmethod
    def fitted(self) -> Fitted: ...

    @property
    def waiting(self) -> int:
        """How many of the last rows cannot be reviewed yet."""
        return 0

    @property
    def dataset(self) -> Dataset | None:
        """Where rows that are not held can be fetched from."""
        return None

    @property
    def reaches_all(self) -> bool:
        """Whether every row that has arrived can still be shown."""
        return (
            self.log.keeps_rows
            or bool(self.dataset)
            or len(self.ids) + self.waiting == self.arrived
        )

    def positions(self, ids: list[int]) -> Ints:
        return np.searchsorted(self.ids, np.array(ids, np.int64))

    def absent(self, ids: list[int]) -> list[int]:
        """Those of these rows that are not held."""
        if not len(self.ids):
            return ids
        found = self.ids.take(self.positions(ids), mode="clip").tolist()
        return [row for row, held in zip(ids, found, strict=True) if row != held]

    def check(self, ids: list[int]) -> list[int]:
        """Refuse ids that name no row within reach."""
        for row in ids:
            if not 0 <= row < self.arrived:
                span = f"ids run from 0 to {self.arrived - 1}" if self.arrived else "add rows first"
                raise InputError(f"there is no row {row}; {span}")
        return ids

    def rows(self, ids: list[int]) -> Table:
        """Rows that passed `check`, whether or not they are held."""
        if not (absent := sorted(set(self.absent(ids)))):
            return self.table.take(self.positions(ids))
        held = sorted(set(ids).difference(absent))
        places = {row: place for place, row in enumerate([*held, *absent])}
        both = Table.concat([self.table.take(self.positions(held)), self._fetch(absent)])
        return both.take([places[row] for row in ids])

    def derived_rows(self, ids: list[int]) -> Table:
        """Those that are no longer held get theirs anew, from what history is still known."""
        if self.absent(ids):
            return self.fitted.derivers.applied(self.rows(ids))
        return self.fitted.table.take(self.positions(ids))

    def copies(self, row: int) -> Ints:
        """The other current rows held that equal one. The queue and the card ask in turn."""
        if self.absent([row]):
            return self.ids[:0]
        if self._copies is None or self._copies[0] != (self.table, row):
            same = self.ids[self.table.copies(int(self.positions([row])[0]))]
            self._copies = (self.table, row), same
        same = self._copies[1]
        return np.setdiff1d(same, self.replaced) if len(same) else same

    def _fetch(self, ids: list[int]) -> Table:
        """Rows within reach that are not held. The ids ascend."""
        raise KeyError(ids)

    def offer(self, ids: list[int]) -> None:  # noqa: B027
        """These rows were put to a reviewer, and must stay within reach for a while."""

    @abstractmethod
    def arrivals(self, first: int = 0) -> Iterator[tuple[Ints, Table]]:
        """Every row within reach from this id on, in order, a bounded piece at a time."""

    def typed(self, rows: Rows) -> Table:
        """Rows as they would be if they arrived."""
        return apply_schema(self.schema or infer_schema(rows, self._settings.reading), rows)

    def fingerprints(
        self, of: Fingerprinter, first: int = 0
    ) -> Iterator[tuple[Ints, Fingerprints]]:
        return ((ids, of(table)) for ids, table in self.arrivals(first))

    # Events

    def prepare(self, event: RowEvent) -> Prepared:
        return Prepared(event.schema) if isinstance(event, Revised) else self._prepare(event)

    def apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report:
        self.first_schema = self.first_schema or prepared.schema
        if not isinstance(event, Revised):
            return self._apply(number, event, prepared)
        self._settings, self._ranking = replace(self._settings, value=event.value), None
        if event.schema != self.schema:
            self.schema = event.schema
            self._revise(event)
            self._refit()
        return Report([], [])

    @abstractmethod
    def _prepare(self, event: RowEvent) -> Prepared: ...

    @abstractmethod
    def _apply(self, number: int, event: RowEvent, prepared: Prepared) -> Report: ...

    @abstractmethod
    def _revise(self, event: Revised) -> None:
        """Read the rows held by the new `schema`. The last add can no longer be taken back."""

    @property
    def undoable(self) -> tuple[int, range] | None:
        """The number and the ids of the add that can be taken back, if there is one."""
        return None

    def decide(self, number: int, decision: Decision) -> bool:
        """Fold a decision into the labels, and keep the ranking and the learner in step.

        Returns whether the rows held have changed.
        """
        before = self.ids
        if isinstance(decision, Labelled):
            self._hold(decision.ids)
            if self._ranking:
                self._ranking.note_labels(decision.ids, decision.anomaly, bool(decision.condition))
        elif isinstance(decision, Skipped):
            if self._ranking:
                self._ranking.pass_over(decision.ids)
        elif isinstance(decision, Undone):
            self._ranking = None
            self._take_back(decision.action)
        if (changed := self._labels.apply(number, decision)) is not None:
            self._rewind(changed)
        return self.ids is not before

    def _hold(self, ids: list[int]) -> None:  # noqa: B027
        """These rows are about to be labelled."""

    @abstractmethod
    def _take_back(self, action: int) -> None:
        """An action is about to be undone. Let go of any rows that it brought."""

    def _rewind(self, lesson: int) -> None:
        self.learners.rewind(lesson)

    def _refit(self) -> None:
        """The rows held have changed, and all is to be fitted anew when it is next needed."""
        for cached in self._cached:
            vars(self).pop(cached, None)
        self._ranking = self._copies = None
        self.learners.clear()

    # Ranking

    @property
    def ranking(self) -> Ranking:
        if self._ranking is None:
            held, taught = self.fitted, partial(self.learners.taught, self.fitted)
            self._ranking = Ranking(held, self._labels, self.replaced, self._settings, taught)
        return self._ranking

    @property
    def learner(self) -> Learner:
        return self.learners.learner(self.fitted)

    # Checkpoints

    def save(self, without: str = "") -> bytes:
        """Raises `ArchiveError` if a user's learner stands in the way."""
        names = ("arrived", "replaced", "blank", *self._saved)
        own = {name: getattr(self, name) for name in names if name != without}
        state = self.schema, self._settings.value, own, self.learners.save(lambda: self.fitted.pool)
        return archive.dumps(state, {"schema": self.first_schema})

    def restore(self, saved: bytes) -> None:
        self.schema, value, own, learners = archive.loads(saved, {"schema": self.first_schema})
        self._settings = replace(self._settings, value=value)
        self._refit()
        vars(self).update(own)
        self.learners.restore(learners)
