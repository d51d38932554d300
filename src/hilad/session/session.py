"""The one loop. Every face and every evaluation drives it through these methods."""

import getpass
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hilad.compute import Floats, Ints
from hilad.drift import DriftReport
from hilad.errors import HiladError, InputError, SettingsError, choose
from hilad.evidence import Evidence
from hilad.learners.registry import Factory, learner_factory, method_name
from hilad.queries import STRATEGIES
from hilad.session.answers import Answers, Ids, as_answers, as_ids, as_remark
from hilad.session.events import Added, Event, Flushed, Labelled, Skipped, Undone
from hilad.session.history import Verdict
from hilad.session.intake import Intake
from hilad.session.log import Log
from hilad.session.reports import Report
from hilad.session.settings import Settings, whole_number
from hilad.session.state import State
from hilad.session.store import Store, already_exists
from hilad.table import ReadOptions, Rows, Schema, Source, Table, read_rows, read_table

if TYPE_CHECKING:
    from hilad.explain import Explanation
    from hilad.rules import Rule


class Session:
    """Ask for the most suspicious rows, tell it the verdicts, and it learns.

    A row's id is its position from 0 in order of arrival. Higher scores are more anomalous. One
    object serves one thread at a time; any number of them can share a session file.

    Args:
        table: an array, a data frame or a file's path. A stream may start with none.
        method: a method's name, or a subclass of `hilad.Learner`.
        window: makes a stream, which retains at most this many unlabelled rows.
        path: a new session file. Every label is in it before `label` returns.
        labels: verdicts known beforehand, by id.
        ensemble: what the `hilad` and `unsupervised` methods weigh.
        query: how a batch is chosen.
        retain: which rows a stream keeps, `anomalous` or `newest`.
        drift: which trees a stream replaces, `kl`, `fixed` or `none`.
        origin: any text that names where the rows came from; see `origins`.
        reading: `ignore`, `types` and the other fields of `hilad.table.ReadOptions`.
    """

    def __init__(
        self,
        table: Source | None = None,
        *,
        method: str | Factory = "bayes",
        seed: int = 0,
        window: int | None = None,
        path: str | os.PathLike[str] | None = None,
        labels: Mapping[int, bool | str] | None = None,
        ensemble: str = "iforest",
        query: str = "top",
        retain: str = "anomalous",
        drift: str = "kl",
        origin: str | None = None,
        **reading: Any,
    ) -> None:
        factory = learner_factory(method, ensemble)
        for option in reading:
            choose("option", option, ReadOptions.__dataclass_fields__)
        settings = Settings(
            method=method_name(method),
            ensemble=ensemble,
            seed=seed,
            window=window,
            retain=retain,
            drift=drift,
            query=query,
            reading=ReadOptions(**reading),
        )
        if path is not None and Path(path).exists():
            raise already_exists(Path(path))
        first = None if table is None else Added(read_rows(table, settings.reading), origin)
        if first is not None and not len(first.rows):
            first = None
        if first is None and window is None:
            raise InputError("the table has no rows; give at least one")
        known = as_answers(list(labels or ()), list((labels or {}).values()))
        # The rows are typed first, so that bad input leaves no file behind.
        intake = Intake(settings.reading, settings.window)
        cut = intake.adding(first.rows) if first else (intake, [])
        log = Log() if path is None else Store.create(Path(path), settings, first, cut[0].schema)
        self._begin(settings, factory, log)
        try:
            if first:
                self._state.apply(1, first, cut)
            if self._state.holding:
                _ = self._state.learner
            self.label(list(known), list(known.values()))
        except HiladError:
            if path is not None:
                log.close()
                Path(path).unlink()
            raise

    def _begin(self, settings: Settings, factory: Factory, log: Log) -> None:
        self.settings, self._state = settings, State(settings, factory, log)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, method: str | Factory | None = None) -> Self:
        """Resume a session file. One made with your own learner needs that `method` again."""
        store = Store.open(Path(path))
        settings = store.settings()
        if method is None and ":" in settings.method:  # a file never chooses code to import
            raise SettingsError(
                f"{path} was made with the learner {settings.method!r}; "
                "open it with Session.open(path, method=ThatClass)"
            )
        if method is not None and method_name(method) != settings.method:
            raise SettingsError(
                f"{path} was made with {settings.method!r}; open it with that method"
            )
        session = cls.__new__(cls)
        session._begin(
            settings, learner_factory(method or settings.method, settings.ensemble), store
        )
        session._current()
        return session

    def close(self) -> None:
        self._state.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        rows, labels = self._state.closed_rows, len(self._state.history.verdicts)
        return f"<Session: {self.settings.method}, {rows:,} rows, {labels:,} labels>"

    def _current(self) -> State:
        """The state, after whatever others wrote to the same file."""
        state = self._state
        for number, event in state.log.events_after(state.applied):
            state.apply(number, event)
        return state

    def _record(self, make: Callable[[State], Event | None]) -> tuple[int, Report]:
        """Check an event against the latest state, make it durable, and only then apply it."""
        state = self._current()  # the slow part of catching up, before others are shut out
        with state.log.writing():
            event, number = make(self._current()), state.applied + 1
            if event is None:
                return state.applied, Report([], [])
            cut = state.cut(event) if isinstance(event, Added | Flushed) else None
            state.log.append(number, event, cut and cut[0].schema)
        return number, state.apply(number, event, cut)

    # Asking

    def next(self, count: int = 1, *, query: str | None = None) -> list[int]:
        """The ids to look at next; fewer once the rows run out. Asking changes nothing."""
        count, query = whole_number("the count", count, least=0), query or self.settings.query
        choose("query strategy", query, STRATEGIES)
        state = self._current()
        if state.holding is None:
            return []
        ids: list[int] = state.holding.ids[
            state.ranking.queue(state.learner, count, query)
        ].tolist()
        state.offer(ids)
        return ids

    def scores(self) -> Floats:
        """The score of every row held, in the order of `ids`."""
        state = self._current()
        return (
            np.empty(0) if state.holding is None else state.ranking.lifted(state.learner.scores())
        )

    def score(self, table: Source) -> Floats:
        """The scores of other rows, whose columns are matched by name."""
        state = self._current()
        rows = read_table(table, self.settings.reading, state.held.table.schema)
        return state.ranking.score(state.learner, rows) if len(rows) else np.empty(0)

    def explain(self, row: int) -> "Explanation":
        """Why a row stands out, in the table's own columns and units."""
        from hilad.explain import explain_row

        cells = self.rows(row)
        return explain_row(self.evidence(), int(row), cells)

    def rules(self, kind: str = "best") -> "list[Rule]":
        """Short rules for the anomalies found so far; none until one is labelled."""
        from hilad.rules import find_rules

        return find_rules(self.evidence(), kind) if self._current().holding else []

    def evidence(self) -> Evidence:
        """What rules and explanations are made from. It holds until the session next changes."""
        state = self._current()
        return state.ranking.evidence(state.learner)

    # Telling

    def label(
        self,
        ids: Ids,
        anomaly: Answers,
        *,
        note: str | None = None,
        tag: str | None = None,
        who: str | None = None,
    ) -> int:
        """Give or change verdicts, as one update and one step of undo. Returns its number."""
        answers, stamp = as_answers(ids, anomaly), _stamp(who)
        remarks = as_remark("a note", note), as_remark("a tag", tag)
        event = Labelled(list(answers), list(answers.values()), *stamp, *remarks)
        return self._record(lambda state: event if state.check(event.ids) else None)[0]

    def skip(self, ids: Ids, *, who: str | None = None) -> int:
        """Take rows out of the queue without a verdict. Returns the step's number."""
        event = Skipped(as_ids(ids), *_stamp(who))
        return self._record(lambda state: event if state.check(event.ids) else None)[0]

    def undo(self, action: int | None = None, *, who: str | None = None) -> list[int]:
        """Take back the last `label` or `skip`, or the one with this number. Returns its ids."""
        ids: list[int] = []

        def undone(state: State) -> Undone:
            actions = state.history.actions
            number = max(actions, default=None) if action is None else action
            if number is None or number not in actions:
                raise InputError("there is nothing to undo")
            ids.extend(actions[number].ids)
            return Undone(int(number), *_stamp(who))

        self._record(undone)
        return ids

    def add(
        self, table: Source, *, origin: str | None = None, first_id: int | None = None
    ) -> Report:
        """Take in more rows.

        So that several writers never add the same rows twice, nothing is added if `origin` was
        given before, or if `first_id` is not the id that the first of these rows would get.
        """
        event = Added(read_rows(table, self.settings.reading), origin)

        def added(state: State) -> Added | None:
            fresh = origin not in state.origins and first_id in (None, state.arrived)
            return event if fresh and (len(event.rows) or origin is not None) else None

        return self._record(added)[1]

    def flush(self) -> Report:
        """Close a stream's partly filled window."""
        return self._record(lambda state: Flushed() if state.intake.waiting else None)[1]

    # Looking

    @property
    def ids(self) -> Ints:
        """The ids of the rows held, ascending."""
        holding = self._current().holding
        return np.empty(0, np.int64) if holding is None else holding.ids.copy()

    @property
    def table(self) -> Table:
        """The rows held, in the order of `ids`."""
        return self._current().held.table

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def rows(self, ids: Ids) -> Table:
        """Rows by id, also those that a stream offered and has since let go."""
        state = self._current()
        return state.rows(state.check(as_ids(ids)))

    def row(self, row: int) -> dict[str, Any]:
        """One row's cells, by column."""
        return self.rows(row).row(0)

    def copies(self, row: int) -> list[int]:
        """The other unlabelled rows that equal this one in every column learned from."""
        state = self._current()
        state.check(as_ids(row))
        held = state.held
        if not held.holds(row):
            return []
        same: list[int] = held.ids[held.table.copies(int(held.positions([row])[0]))].tolist()
        return [other for other in same if other not in state.history.verdicts]

    @property
    def labels(self) -> list[Verdict]:
        """The verdicts that stand, in the order in which their rows were first labelled."""
        return list(self._current().history.verdicts.values())

    @property
    def skipped(self) -> list[int]:
        return list(self._current().history.skipped)

    @property
    def alerts(self) -> list[DriftReport]:
        """The latest windows that drifted."""
        return list(self._current().alerts)

    @property
    def notices(self) -> list[str]:
        """The latest plain remarks on the rows, such as cells that did not fit their column."""
        return list(self._current().notices)

    @property
    def origins(self) -> list[str]:
        """Each `origin` given with rows, in order."""
        return list(self._current().origins)

    @property
    def arrived(self) -> int:
        """How many rows have arrived, which is the next row's id."""
        return self._current().arrived

    def arrivals(self) -> Iterator[Rows]:
        """The cells of all rows so far, in order. A stream with no file has only those it holds."""
        state = self._current()
        if state.log.keeps_rows:
            return state.log.pieces()
        tables = ([state.holding.table] if state.holding else []) + list(state.intake.typed)
        return iter([*(table.rows for table in tables), *state.intake.untyped])

    @property
    def waiting(self) -> int:
        """How many rows are in the window being filled."""
        return self._current().intake.waiting

    @property
    def version(self) -> int:
        """A number that grows with every change, whoever made it."""
        return self._current().applied


def _stamp(who: str | None) -> tuple[str, str]:
    return as_remark("who", who) or _user(), datetime.now(UTC).isoformat(timespec="seconds")


@cache
def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return "unknown"
