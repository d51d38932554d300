"""The one loop. Every face and every evaluation drives it through these methods."""

import getpass
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hilad.compute import Floats, Ints
from hilad.drift import DriftReport
from hilad.errors import InputError, SettingsError, choose
from hilad.evidence import Evidence
from hilad.io import Source, read_rows, read_table
from hilad.learners.registry import Factory, learner_factory, method_name
from hilad.queries import STRATEGIES
from hilad.scan import ParquetSource, Scorer, scored, to_scan
from hilad.session.answers import Answers, Ids, as_answers, as_ids, as_remark, as_remarks
from hilad.session.events import Added, Flushed, Labelled, Scanned, Skipped, Undone
from hilad.session.history import Verdict
from hilad.session.intake import Intake
from hilad.session.log import Log
from hilad.session.reports import Report
from hilad.session.scanner import Scanner, first_sample
from hilad.session.settings import Settings, whole_number
from hilad.session.state import Cut, State
from hilad.session.store import Store, already_exists
from hilad.table import ReadOptions, Rows, Schema, Table

if TYPE_CHECKING:
    from hilad.explain import Explanation
    from hilad.rules import Rule


class Session:
    """Ask for the most suspicious rows, tell it the verdicts, and it learns.

    A row's id is its position from 0 in order of arrival. Higher scores are more anomalous. One
    object serves one thread at a time; any number of them can share a session file.

    Args:
        table: an array, a data frame or a file's path. A stream may start with none. A folder
            or glob of Parquet files, or a very large one, is scanned rather than read whole.
        method: a method's name, or a subclass of `hilad.Learner`.
        window: makes a stream, which retains at most this many unlabelled rows.
        path: a new session file. Every label is in it before `label` returns.
        labels: verdicts known beforehand, by id.
        ensemble: what the `hilad` and `unsupervised` methods weigh.
        query: how a batch is chosen.
        retain: which rows a stream keeps, `anomalous` or `newest`.
        drift: which trees a stream replaces, `kl`, `fixed` or `none`.
        origin: any text that names where the rows came from; see `origins`.
        scan: whether to scan, whatever the size.
        candidates: how many of the best rows a scan takes from each pass.
        rescan: `auto` lets `label` call `rescan` when that is likely to pay; or `manual`.
        executor: where the pieces of a scan are worked on, such as `hilad.cluster.connect` gives.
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
        scan: bool | None = None,
        candidates: int | None = None,
        rescan: str = "auto",
        executor: Executor | None = None,
        **reading: Any,
    ) -> None:
        factory = learner_factory(method, ensemble)
        for option in reading:
            choose("option", option, ReadOptions.__dataclass_fields__)
        source = to_scan(table, scan, candidates, window)
        settings = Settings(
            method=method_name(method),
            ensemble=ensemble,
            seed=seed,
            window=window,
            retain=retain,
            drift=drift,
            query=query,
            reading=ReadOptions(**reading),
            scan=source is not None,
            candidates=candidates,
            rescan=rescan,
        )
        if path is not None and Path(path).exists():
            raise already_exists(Path(path))
        known = as_answers(list(labels or ()), list((labels or {}).values()))
        # The rows are typed first, so that bad input leaves no file behind.
        first: Added | Scanned | None
        schema: Schema | None
        if source:
            (first, schema), cut = first_sample(source, settings, executor), None
        else:
            first, cut = _first_rows(table, settings, origin)
            schema = cut[0].schema
        log = Log() if path is None else Store.create(Path(path), settings, first, schema)
        self._begin(settings, State(settings, factory, log, schema), executor)
        try:
            if first:
                self._state.apply(1, first, cut)
            if self._state.holding:
                _ = self._state.learner
            self._tell(Labelled(list(known), list(known.values()), *_stamp(None)))
            if source:
                self.rescan()
        except BaseException:
            if path is not None:
                log.close()
                Path(path).unlink()
            raise

    def _begin(self, settings: Settings, state: State, executor: Executor | None) -> None:
        self.settings, self._state = settings, state
        self.scanner = Scanner(settings, state, executor)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        method: str | Factory | None = None,
        executor: Executor | None = None,
        replayed: Callable[[str | None, Report], None] | None = None,
    ) -> Self:
        """Resume a session file. One made with your own learner needs that `method` again.

        `replayed` is called with the origin and report of each earlier `add`, in order.
        """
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
        factory = learner_factory(method or settings.method, settings.ensemble)
        session._begin(settings, State(settings, factory, store, store.schema()), executor)
        session._state.listener = replayed
        session._state.current().listener = None
        return session

    def close(self) -> None:
        self.scanner.stop()
        self._state.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        rows, labels = self._state.closed_rows, len(self._state.history.verdicts)
        return f"<Session: {self.settings.method}, {rows:,} rows, {labels:,} labels>"

    # Asking

    def next(self, count: int = 1, *, query: str | None = None) -> list[int]:
        """The ids to look at next; fewer once the rows run out. Asking changes nothing."""
        count, query = whole_number("the count", count, least=0), query or self.settings.query
        choose("query strategy", query, STRATEGIES)
        state = self._state.current()
        if state.holding is None:
            return []
        positions = state.ranking.queue(state.learner, count, query)
        ids: list[int] = state.holding.ids[positions].tolist()
        state.offer(ids)
        return ids

    def scores(self) -> Floats:
        """The score of every row held, in the order of `ids`."""
        state = self._state.current()
        return state.ranking.lifted(state.learner.scores()) if state.holding else np.empty(0)

    def score(self, table: Source) -> Floats:
        """The scores of other rows, whose columns are matched by name."""
        state = self._state.current()
        if source := to_scan(table):
            batches = scored(source, self.scorer(), self.scanner.executor)
            return np.concatenate([np.empty(0), *(scores for _, _, scores in batches)])
        rows = read_table(table, self.settings.reading, state.held.table.schema)
        return state.ranking.score(state.learner, rows) if len(rows) else np.empty(0)

    def scorer(self) -> Scorer:
        """The model as it is now. It can be pickled, and later labels leave it alone."""
        state = self._state.current()
        return state.ranking.scorer(state.learner)

    def explain(self, row: int) -> "Explanation":
        """Why a row stands out, in the table's own columns and units."""
        from hilad.explain import explain_row

        cells, evidence = self.rows(row), self.evidence()
        return explain_row(evidence, int(row), evidence.derivers.derive(cells)[0])

    def rules(self, kind: str = "best") -> "list[Rule]":
        """Short rules for the anomalies found so far; none until one is labelled."""
        from hilad.rules import find_rules

        return find_rules(self.evidence(), kind) if self._state.current().holding else []

    def evidence(self) -> Evidence:
        """What rules and explanations are made from. It holds until the session next changes."""
        state = self._state.current()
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
        remarks: Mapping[int, Mapping[str, str]] | None = None,
    ) -> int:
        """Give or change verdicts, as one update and one step of undo. Returns its number.

        `remarks` gives rows, by id, a `note`, `tag`, `who` or `at` of their own.
        """
        answers, stamp = as_answers(ids, anomaly), _stamp(who)
        shared = as_remark("a note", note), as_remark("a tag", tag)
        own = [as_remarks(remarks.get(row, {})) for row in answers] if remarks else []
        number = self._tell(Labelled(list(answers), list(answers.values()), *stamp, *shared, own))
        if answers and self.settings.scan:
            self.scanner.after_label(number)
        return number

    def _tell(self, event: Labelled) -> int:
        def checked(state: State) -> Labelled | None:
            if state.scan and state.scan.lacking(event.ids):
                raise InputError("another program took a rescan back meanwhile; label again")
            return event if state.check(event.ids) else None

        if self.settings.scan:
            self.scanner.fetch(event.ids)
        return self._state.record(checked)[0]

    def skip(self, ids: Ids, *, who: str | None = None) -> int:
        """Take rows out of the queue without a verdict. Returns the step's number."""
        event = Skipped(as_ids(ids), *_stamp(who))
        return self._state.record(lambda state: event if state.check(event.ids) else None)[0]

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

        self._state.record(undone)
        return ids

    def add(
        self, table: Source, *, origin: str | None = None, first_id: int | None = None
    ) -> Report:
        """Take in more rows.

        So that several writers never add the same rows twice, nothing is added if `origin` was
        given before, or if `first_id` is not the id that the first of these rows would get.
        """
        if self.settings.scan:
            raise InputError("a scan grows by Parquet files; give them to rescan")
        event = Added(read_rows(table, self.settings.reading), origin)

        def added(state: State) -> Added | None:
            fresh = origin not in state.origins and first_id in (None, state.arrived)
            return event if fresh and (len(event.rows) or origin is not None) else None

        return self._state.record(added)[1]

    def flush(self) -> Report:
        """Close a stream's partly filled window."""
        return self._state.record(lambda state: Flushed() if state.intake.waiting else None)[1]

    def rescan(self, source: str | os.PathLike[str] | None = None) -> int:
        """Search a scanned source with what has been learned. Returns how many rows are new.

        `source` names Parquet files that are to join it, or the new place of those that moved.
        """
        return self.scanner.rescan(source)

    # Looking

    @property
    def source(self) -> ParquetSource | None:
        """The files of a scan. `source.locate(id)` gives a row's file and its position there."""
        scan = self._state.current().scan
        return scan.source if scan else None

    @property
    def ids(self) -> Ints:
        """The ids of the rows held, ascending."""
        holding = self._state.current().holding
        return np.empty(0, np.int64) if holding is None else holding.ids.copy()

    @property
    def table(self) -> Table:
        """The rows held, in the order of `ids`."""
        return self._state.current().held.table

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def rows(self, ids: Ids) -> Table:
        """Rows by id, also those that a stream offered and has since let go."""
        state = self._state.current()
        return state.rows(state.check(as_ids(ids)))

    def row(self, row: int) -> dict[str, Any]:
        """One row's cells, by column."""
        return self.rows(row).row(0)

    def copies(self, row: int) -> list[int]:
        """The other unlabelled rows that equal this one in every column learned from."""
        state = self._state.current()
        state.check(as_ids(row))
        held = state.held
        if not held.holds(row):
            return []
        same: list[int] = held.ids[held.table.copies(int(held.positions([row])[0]))].tolist()
        return [other for other in same if other not in state.history.verdicts]

    @property
    def labels(self) -> list[Verdict]:
        """The verdicts that stand, in the order in which their rows were first labelled."""
        return list(self._state.current().history.verdicts.values())

    @property
    def skipped(self) -> list[int]:
        return list(self._state.current().history.skipped)

    @property
    def alerts(self) -> list[DriftReport]:
        """The latest windows that drifted."""
        return list(self._state.current().alerts)

    @property
    def notices(self) -> list[str]:
        """The latest plain remarks on the rows, such as cells that did not fit their column."""
        return list(self._state.current().notices)

    @property
    def origins(self) -> list[str]:
        """Each `origin` given with rows, in order."""
        return list(self._state.current().origins)

    @property
    def arrived(self) -> int:
        """How many rows have arrived, which is the next row's id."""
        return self._state.current().arrived

    def arrivals(self) -> Iterator[Rows]:
        """The cells of all rows so far, in order. With no file, or of a scan, only those held."""
        state = self._state.current()
        if state.log.keeps_rows and not state.scan:
            return state.log.pieces()
        tables = ([state.holding.table] if state.holding else []) + list(state.intake.typed)
        return iter([*(table.rows for table in tables), *state.intake.untyped])

    @property
    def waiting(self) -> int:
        """How many rows are in the window being filled."""
        return self._state.current().intake.waiting

    @property
    def version(self) -> int:
        """A number that grows with every change, whoever made it."""
        return self._state.current().applied


def _first_rows(
    table: Source | None, settings: Settings, origin: str | None
) -> tuple[Added | None, Cut]:
    intake = Intake(settings.reading, settings.window)
    if table is not None and len(rows := read_rows(table, settings.reading)):
        return Added(rows, origin), intake.adding(rows)
    if settings.window is None:
        raise InputError("the table has no rows; give at least one")
    return None, (intake, [])


def _stamp(who: str | None) -> tuple[str, str]:
    return as_remark("who", who) or _user(), datetime.now(UTC).isoformat(timespec="seconds")


@cache
def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return "unknown"
